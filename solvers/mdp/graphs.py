"""Bulk graph passes on a model's arrays."""

import numpy as np

from ...models.mdp.model import Mdp
from ...models.mdp.problems import ComponentsProblem, Witness
from ...models.numbers import Array
from ...models.run import Run
from ...verify.mdp.structure import without
from ...verify.mdp.witness import keeps

UNICHAIN_WORK = 2_000_000
"""Edges times cases. Telling unichain from multichain is NP-hard (Tsitsiklis, 2007)."""


def _incoming(size: int, successor: Array, by_edge: Array) -> tuple[list[int], list[int]]:
    """(first, items), with items[first[k]:first[k + 1]] for the edges into node k."""
    order = np.argsort(successor, kind="stable")
    return np.searchsorted(successor[order], np.arange(size + 1)).tolist(), by_edge[order].tolist()


def attract(size: int, owner: Array, edge_choice: Array, successor: Array, seeds: Array) -> Array:
    """Ranks from 0 up, the seeds first, then each node once every choice of its own has a ranked
    successor. The other nodes, which can avoid the seeds for ever, get the rank `size`.
    """
    first, users = _incoming(size, successor, edge_choice)
    owners, is_open = owner.tolist(), (~seeds[owner]).tolist()
    waiting = np.bincount(owner[np.unique(edge_choice)], minlength=size).tolist()
    ranked = np.flatnonzero(seeds).tolist()
    for node in ranked:
        for choice in users[first[node] : first[node + 1]]:
            if is_open[choice]:
                is_open[choice] = False
                waiting[owners[choice]] -= 1
                if not waiting[owners[choice]]:
                    ranked.append(owners[choice])
    rank = np.full(size, size)
    rank[ranked] = np.arange(len(ranked))
    return rank


def forced_ranks(mdp: Mdp, seeds: Array, allowed: Array | None = None) -> Array:
    """`attract` on the allowed choices. A state that has none counts as a seed."""
    allowed = np.ones(mdp.choices, bool) if allowed is None else allowed
    edges, seeds = allowed[mdp.edge_choice], seeds | ~mdp.per_state(np.logical_or, allowed)
    return attract(mdp.size, mdp.owner, mdp.edge_choice[edges], mdp.successor[edges], seeds)


def endless(mdp: Mdp, allowed: Array) -> Array:
    """The allowed choices after which a run can surely go on for ever by allowed choices."""
    lasting = forced_ranks(mdp, np.zeros(mdp.size, bool), allowed) == mdp.size
    return allowed & mdp.stays_in(lasting)


def depths(size: int, source: Array, successor: Array, roots: Array) -> Array:
    """The fewest edges from each node to a root, or `size` if there is no path."""
    first, before = _incoming(size, successor, source)
    depth, queue = np.where(roots, 0, size).tolist(), np.flatnonzero(roots).tolist()
    for node in queue:
        for other in before[first[node] : first[node + 1]]:
            if depth[other] == size:
                depth[other] = depth[node] + 1
                queue.append(other)
    return np.array(depth)


def steps_to(mdp: Mdp, roots: Array, allowed: Array) -> Array:
    edges = allowed[mdp.edge_choice]
    return depths(mdp.size, mdp.source[edges], mdp.successor[edges], roots)


def as_mask(mdp: Mdp, choices: Array) -> Array:
    """The choices of a policy, in which -1 is no choice."""
    mask = np.zeros(mdp.choices, bool)
    mask[choices[choices >= 0]] = True
    return mask


def _strong_components(mdp: Mdp, edges: Array) -> Array:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    ends = mdp.source[edges], mdp.successor[edges]
    graph = csr_array((np.ones(len(ends[0])), ends), shape=(mdp.size, mdp.size))
    return connected_components(graph, connection="strong")[1].astype(np.intp)


def end_components(mdp: Mdp, allowed: Array) -> tuple[Array, Array]:
    """Each state's group, and the allowed choices that lie in a maximal end component."""
    # A plain loop is an end component, but joins no other. Leaving loops out lets one pass peel
    # off a whole line of such states.
    loops = allowed & mdp.per_choice(np.logical_and, mdp.successor == mdp.source)
    allowed = allowed & ~loops
    while True:
        inner = endless(mdp, allowed)
        group = _strong_components(mdp, inner[mdp.edge_choice])
        allowed = inner & keeps(mdp, group)
        if np.array_equal(allowed, inner):
            return group, inner | loops


def _group_ranks(group: Array, owner: Array, edge_choice: Array, successor: Array) -> Array:
    """Ranks that are constant on groups, and that each of these choices lowers."""
    sinks = np.ones(len(group), bool)
    sinks[group[owner[edge_choice]]] = False
    return attract(len(group), group[owner], edge_choice, group[successor], sinks)[group]


def end_component_ranks(mdp: Mdp, allowed: Array) -> Array:
    """The choices of the end components keep these ranks, and the other allowed ones lower them."""
    group, inner = end_components(mdp, allowed)
    edges = (allowed & ~inner)[mdp.edge_choice]
    return _group_ranks(group, mdp.owner, mdp.edge_choice[edges], mdp.successor[edges])


def components_witness(problem: ComponentsProblem) -> Witness:
    mdp, source, successor = problem.mdp, problem.mdp.source, problem.mdp.successor
    if problem.closed:
        rank = end_component_ranks(mdp, np.ones(mdp.choices, bool))
        inner = keeps(mdp, rank)[mdp.edge_choice]
    else:
        group = _strong_components(mdp, np.ones(len(source), bool))
        inner = group[source] == group[successor]
        rank = _group_ranks(group, source, np.flatnonzero(~inner), successor[~inner])
    roots = np.isin(np.arange(mdp.size), np.unique(rank, return_index=True)[1])
    return {
        "rank": rank,
        "way in": depths(mdp.size, source[inner], successor[inner], roots),
        "way out": depths(mdp.size, successor[inner], source[inner], roots),
    }


def unichain_witness(mdp: Mdp, run: Run) -> Witness:
    group, inner = end_components(mdp, np.ones(mdp.choices, bool))
    if len(found := np.unique(group[mdp.owner[inner]])) > 1:
        return {"sides": 1 * (group == found[0]) + 2 * (group == found[1])}
    stack, cases = [(np.ones(mdp.size, bool), np.ones(mdp.size, bool))], []
    while stack:
        first, second = sets = stack.pop()
        if not (first.any() and second.any()):
            continue
        if not (shared := first & second).any():
            return {"sides": 1 * first + 2 * second}
        if len(cases) * (len(mdp.successor) + 400) > UNICHAIN_WORK:
            return {}
        # Taking out the state that the most edges enter shrinks the sets fastest.
        entering = np.bincount(mdp.successor[(first | second)[mdp.source]], minlength=mdp.size)
        cases.append(int(np.where(shared, entering, -1).argmax()))
        stack += without(mdp, sets, cases[-1], run)
    return {"cases": np.array(cases)}
