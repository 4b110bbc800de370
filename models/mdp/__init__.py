"""Markov decision processes, their objectives and policies, and their readers."""
