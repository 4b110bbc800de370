"""A controller in a continuous plant."""
