"""Writing reports, running a whole case, and checking a case's report again."""
