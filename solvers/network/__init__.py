"""Attack, and branch and bound, for network properties."""
