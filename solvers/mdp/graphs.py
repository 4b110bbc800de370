"""Bulk graph passes on a model's arrays."""

from typing import NamedTuple

import numpy as np

from ...models.mdp.model import Mdp
from ...models.mdp.problems import ComponentsProblem, Witness
from ...models.numbers import Array
from ...models.run import Run
from ...models.sparse import run_numbers
from ...verify.mdp.structure import without
from ...verify.mdp.witness import keeps, lowers
from . import walks
from .compiled import is_large, run_loop

UNICHAIN_WORK = 2_000_000
"""Edges times cases. Telling unichain from multichain is NP-hard (Tsitsiklis, 2007)."""


def is_large_model(mdp: Mdp) -> bool:
    return is_large(mdp.size, len(mdp.successor))


def _incoming(size: int, successor: Array, by_edge: Array, used: Array) -> tuple[Array, Array]:
    """(first, items), with items[first[k]:first[k + 1]] for the used edges into node k."""
    first, items = np.zeros(size + 2, np.int32), np.empty(len(successor), np.int32)
    run_loop(walks.reverse, is_large(size, len(used)), successor, by_edge, used, first, items)
    return first, items


def _queue(seeds: Array) -> tuple[Array, int]:
    queue, count = np.empty(len(seeds), np.int32), int(np.count_nonzero(seeds))
    queue[:count] = np.flatnonzero(seeds)
    return queue, count


def attract(
    owner: Array, edge_choice: Array, successor: Array, seeds: Array, allowed: Array
) -> Array:
    """Ranks from 0 up: the seeds and the nodes with no allowed choice first, then each node once
    all its allowed choices have a ranked successor. The others, which can avoid the seeds for
    ever, get the number of nodes.
    """
    size, is_open = len(seeds), allowed & ~seeds[owner]
    waiting = np.bincount(owner[is_open], minlength=size)
    incoming = _incoming(size, successor, edge_choice, is_open[edge_choice])
    queue, count = _queue(waiting == 0)
    large = is_large(size, len(successor))
    count = run_loop(walks.attract, large, *incoming, owner, is_open, waiting, queue, count)
    rank = np.full(size, size)
    rank[queue[:count]] = np.arange(count)
    return rank


def forced_ranks(mdp: Mdp, seeds: Array, allowed: Array | None = None) -> Array:
    allowed = np.ones(mdp.choices, bool) if allowed is None else allowed
    return attract(mdp.owner, mdp.edge_choice, mdp.successor, seeds, allowed)


def endless(mdp: Mdp, allowed: Array) -> Array:
    """The allowed choices after which a run can surely go on for ever by allowed choices."""
    lasting = forced_ranks(mdp, np.zeros(mdp.size, bool), allowed) == mdp.size
    return allowed & mdp.stays_in(lasting)


def depths(
    size: int, source: Array, successor: Array, roots: Array, used: Array | None = None
) -> Array:
    """The fewest used edges from each node to a root, or `size` if there is no path."""
    used = np.ones(len(source), bool) if used is None else used
    depth = np.where(roots, 0, size).astype(np.int32)
    incoming = _incoming(size, successor, source, used)
    run_loop(walks.spread, is_large(size, len(used)), *incoming, depth, *_queue(roots))
    return depth.astype(np.intp)


def steps_to(mdp: Mdp, roots: Array, allowed: Array) -> Array:
    return depths(mdp.size, mdp.source, mdp.successor, roots, mdp.by_edge(allowed))


class Certainty(NamedTuple):
    """Where a target is surely reached, with the ranks and the policy that finite_part checks."""

    sure: Array
    rank: Array
    choices: Array


def sure_for_all(mdp: Mdp, stop: Array, rank: Array) -> Certainty:
    """`rank` is from forced_ranks, and is the number of states where the target can be avoided."""
    trapped = rank == mdp.size
    if not trapped.any():
        return Certainty(~trapped, rank, mdp.first_choice[:-1])
    distance = steps_to(mdp, trapped, ~stop[mdp.owner])
    sure = distance == mdp.size
    choices = mdp.first_where(
        np.where(trapped[mdp.owner], mdp.stays_in(trapped), lowers(mdp, distance))
    )
    return Certainty(
        sure, np.where(sure, rank, distance), np.where(choices < 0, mdp.first_choice[:-1], choices)
    )


def sure_for_some(mdp: Mdp, target: Array, stop: Array, run: Run) -> Certainty:
    """In turn, drop the states that cannot reach the target, and those that must risk them."""
    sure, rank, allowed = np.ones(mdp.size, bool), np.zeros(mdp.size, np.intp), ~stop[mdp.owner]
    looping = mdp.stopped_at(target)
    while (lost := sure & ((depth := steps_to(mdp, target, allowed)) == mdp.size)).any():
        run.check_time()
        forced = forced_ranks(looping, lost, allowed | target[mdp.owner])
        dropped = sure & (forced < mdp.size)
        rank[dropped] = rank.max() + 1 + np.where(lost, 0, 1 + forced)[dropped]
        sure &= ~dropped
        allowed &= mdp.stays_in(sure) & sure[mdp.owner]
    choices = mdp.first_where(allowed & lowers(mdp, depth))
    return Certainty(
        sure, np.where(sure, depth, rank), np.where(choices < 0, mdp.first_choice[:-1], choices)
    )


def as_mask(mdp: Mdp, choices: Array) -> Array:
    """The choices of a policy, in which -1 is no choice."""
    mask = np.zeros(mdp.choices, bool)
    mask[choices[choices >= 0]] = True
    return mask


def strong_order(mdp: Mdp, edges: Array) -> tuple[Array, Array]:
    """The states by strongly connected component, successors first, and where each one starts."""
    order, bounds = np.zeros(mdp.size, np.int32), np.zeros(mdp.size + 1, np.int32)
    graph = (mdp.first_edge[mdp.first_choice], mdp.successor, edges)
    scratch = np.zeros((4, mdp.size), np.int32)
    count = run_loop(walks.components, is_large_model(mdp), *graph, order, bounds, *scratch)
    return order, bounds[: count + 1]


def _strong_components(mdp: Mdp, edges: Array) -> Array:
    (order, bounds), group = strong_order(mdp, edges), np.empty(mdp.size, np.intp)
    group[order] = run_numbers(bounds)
    return group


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


def end_component_ranks(mdp: Mdp, allowed: Array) -> Array:
    """The choices of the end components keep these ranks, and the other allowed ones lower them."""
    group, inner = end_components(mdp, allowed)
    moves = group[mdp.owner], mdp.edge_choice, group[mdp.successor]
    return attract(*moves, np.zeros(mdp.size, bool), allowed & ~inner)[group]


def components_witness(problem: ComponentsProblem) -> Witness:
    mdp, source, successor = problem.mdp, problem.mdp.source, problem.mdp.successor
    if problem.closed:
        rank = end_component_ranks(mdp, np.ones(mdp.choices, bool))
        inner = keeps(mdp, rank)[mdp.edge_choice]
    else:
        rank = _strong_components(mdp, np.ones(len(source), bool))
        inner = rank[source] == rank[successor]
    roots = np.isin(np.arange(mdp.size), np.unique(rank, return_index=True)[1])
    return {
        "rank": rank,
        "way in": depths(mdp.size, source, successor, roots, inner),
        "way out": depths(mdp.size, successor, source, roots, inner),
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
