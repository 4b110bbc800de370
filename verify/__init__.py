"""The trusted checkers. Nothing else makes a verdict."""
