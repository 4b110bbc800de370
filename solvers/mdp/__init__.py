"""Search for the witnesses that the MDP checker asks for."""
