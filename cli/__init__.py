"""The command line: arguments in, a job's result out."""
