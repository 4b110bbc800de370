"""Checks that a path is a shortest or a most likely one, or that there is none."""

from dataclasses import dataclass

import numpy as np

from ...models.mdp.problems import PathProblem, Witness
from ...models.numbers import Array, Rational, zeros
from ..verdict import insist
from .witness import integers, numbers


@dataclass(frozen=True, eq=False)
class Route:
    reachable: Array
    states: list[int]
    """Empty if the target cannot be reached."""
    edges: list[int]
    score: Rational | None
    """The path's length, or its probability."""


def check_path(problem: PathProblem, witness: Witness) -> Route:
    """No edge improves on the scores, so no path does, and the path's own score matches them.

    A probability is scored by its negative, so that less is better either way.
    """
    mdp, target = problem.mdp, problem.target
    likely = problem.lengths is None
    weights = mdp.probabilities if problem.lengths is None else problem.lengths
    extend, initial = (np.multiply, -mdp.start_vector) if likely else (np.add, zeros(mdp.size))
    depth, starts = integers(witness, "depth", mdp.size), list(mdp.start)
    reached, scores = depth >= 0, numbers(witness, "scores", mdp.size).exact()
    live = np.flatnonzero(reached[mdp.source])
    here, there = mdp.source[live], mdp.successor[live]
    insist(
        reached[starts].all() and reached[there].all(), "a state that can be reached is left out"
    )
    entered = np.isin(np.arange(mdp.size), [*starts, *there[depth[here] < depth[there]]])
    insist(entered[reached].all(), "a state that is called reachable has no path")
    insist((scores[starts] <= initial[starts]).all(), "a start's score is too poor")
    insist((scores[there] <= extend(scores[here], weights[live])).all(), "an edge improves a score")
    if not (reached & target).any():
        return Route(reached, [], [], None)
    (first,) = integers(witness, "start", 1).tolist()
    edges = integers(witness, "edges", range(mdp.size), len(weights))
    states = [first, *mdp.successor[edges].tolist()]
    insist(
        first in mdp.start and mdp.source[edges].tolist() == states[:-1],
        "the path is not connected",
    )
    score = extend.reduce(np.append(initial[first], weights[edges]))
    insist(
        target[states[-1]] and score == scores[reached & target].min(), "the path is not a best one"
    )
    return Route(reached, states, edges.tolist(), -score if likely else score)
