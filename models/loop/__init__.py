"""A controller in a plant, and the loop unrolled into a network."""
