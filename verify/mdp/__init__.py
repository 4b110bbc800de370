"""The checker for Markov decision processes. docs/mdp-certificates.md has its theorems."""
