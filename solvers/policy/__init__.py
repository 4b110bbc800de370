"""The search for the actions that a policy network can take."""
