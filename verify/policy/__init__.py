"""The checker that joins proofs about a network to values in an MDP."""
