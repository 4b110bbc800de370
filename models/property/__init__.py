"""Properties of networks: linear conditions on inputs and outputs."""
