"""Shows outcomes that a job hands over as plain data."""
