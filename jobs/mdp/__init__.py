"""The public functions on Markov decision processes."""
