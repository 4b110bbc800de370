"""Shortest and most likely paths, by networkx's Dijkstra on exact numbers."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np

from ...models.mdp.problems import PathProblem, Witness
from ...models.mdp.scaled import Scaled
from ...models.numbers import Rational, zeros
from .graphs import depths

ORIGIN = -1


@dataclass(frozen=True, order=True)
class _Surprise:
    """Acts as -log(p) would, with no logarithm: a sum is a product, and less is likelier."""

    negated: Rational

    def __add__(self, other: "_Surprise") -> "_Surprise":
        return _Surprise(-self.negated * other.negated)

    def __radd__(self, zero: int) -> "_Surprise":
        return self


def path_witness(problem: PathProblem) -> Witness:
    mdp, likely = problem.mdp, problem.lengths is None
    weights: Any = [_Surprise(-p) for p in mdp.probabilities] if likely else problem.lengths
    graph: Any = nx.DiGraph()
    graph.add_weighted_edges_from(
        (ORIGIN, s, _Surprise(-p) if likely else 0) for s, p in mdp.start.items()
    )
    for edge, ends in enumerate(zip(mdp.source.tolist(), mdp.successor.tolist(), strict=True)):
        if not graph.has_edge(*ends) or weights[edge] < graph.edges[ends]["weight"]:
            graph.add_edge(*ends, weight=weights[edge], edge=edge)
    found: Any = nx.dijkstra_predecessor_and_distance(graph, ORIGIN)
    before, distances = found
    del distances[ORIGIN]
    scores = zeros(mdp.size)
    scores[list(distances)] = [d.negated if likely else Rational(d) for d in distances.values()]
    depth = depths(mdp.size, mdp.successor, mdp.source, mdp.start_vector != 0)
    witness = {"depth": np.where(depth < mdp.size, depth, -1), "scores": Scaled.of(scores)}
    if not (ends := [state for state in distances if problem.target[state]]):
        return witness
    path = [min(ends, key=distances.__getitem__)]
    while before[path[-1]][0] != ORIGIN:
        path.append(before[path[-1]][0])
    edges = [graph.edges[step]["edge"] for step in pairwise(reversed(path))]
    return witness | {"start": np.array(path[-1:]), "edges": np.array(edges, np.intp)}
