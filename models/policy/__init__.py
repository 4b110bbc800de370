"""Policy networks: how they are read, and how they meet an MDP."""
