"""Networks as graphs, their readers, and proofs about them as data."""
