"""Grading a policy network in a tabular environment."""
