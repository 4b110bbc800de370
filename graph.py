"""Paths, components and shields of an MDP, each checked. See docs/mdp-graphs.md."""

from .jobs.mdp.graph import components, end_components, path, shield, to_networkx

__all__ = ["components", "end_components", "path", "shield", "to_networkx"]
