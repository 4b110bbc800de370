"""Checks of sets of states: components, what can be kept safe, and whether a model is unichain."""

import numpy as np

from ...models.certificate import MAX_ENTRIES
from ...models.mdp.model import Mdp
from ...models.mdp.problems import ComponentsProblem, ShieldProblem, Witness
from ...models.numbers import Array
from ...models.run import Run
from ..verdict import insist
from .witness import integers, keeps, lowers


def check_components(problem: ComponentsProblem, witness: Witness) -> tuple[Array, Array]:
    """Each state's component, named by its first state or -1, and which choices stay inside.

    States of equal rank form a group. The ranks show that no component is larger than a group,
    and two more show paths from every member to the first one and back.
    """
    mdp, source, successor = problem.mdp, problem.mdp.source, problem.mdp.successor
    rank = integers(witness, "rank", mdp.size)
    _, first, group = np.unique(rank, return_index=True, return_inverse=True)
    root, inside = first[group], keeps(mdp, rank)
    if problem.closed:
        insist((inside | lowers(mdp, rank)).all(), "an end component may be larger than claimed")
        inner, counted = inside[mdp.edge_choice], np.isin(root, root[mdp.owner[inside]])
    else:
        insist((rank[successor] <= rank[source]).all(), "a component may be larger than claimed")
        inner, counted = rank[successor] == rank[source], np.ones(mdp.size, bool)
    for name, here, there in (("way in", source, successor), ("way out", successor, source)):
        distance, linked = integers(witness, name, mdp.size), root == np.arange(mdp.size)
        linked[here[inner & (distance[there] < distance[here])]] = True
        insist(linked[counted].all(), "a component is not strongly connected")
    return np.where(counted, root, -1), inside


def check_shield(problem: ShieldProblem, witness: Witness) -> Array:
    """The states from which failure can be avoided for ever, which are those of the top rank.

    Each has an action that stays among them. Anywhere else every action may come nearer to
    failure.
    """
    mdp = problem.mdp
    rank = integers(witness, "rank", mdp.size, mdp.size + 1)
    safe = rank == mdp.size
    insist(not (safe & problem.failure).any(), "a failure state is called safe")
    insist(
        mdp.per_state(np.logical_or, mdp.stays_in(safe))[safe].all(), "a safe state cannot stay so"
    )
    doomed = mdp.per_state(np.logical_and, lowers(mdp, rank))
    insist((doomed | safe | problem.failure).all(), "a state that is called unsafe may be safe")
    return safe


def closed_core(mdp: Mdp, states: Array, run: Run) -> Array:
    """The largest subset in which every state has an action that stays in it."""
    while True:
        run.check_time()
        kept = states & mdp.per_state(np.logical_or, mdp.stays_in(states))
        if np.array_equal(kept, states):
            return kept
        states = kept


def without(mdp: Mdp, sets: tuple[Array, Array], state: int, run: Run) -> list[tuple[Array, Array]]:
    """Of two disjoint closed sets, one lacks `state`. These are the two cases, the first last."""
    first, second = (closed_core(mdp, each & (np.arange(mdp.size) != state), run) for each in sets)
    return [(sets[0], second), (first, sets[1])]


def check_unichain(mdp: Mdp, witness: Witness, run: Run) -> bool | None:
    """Some policy has two recurrent classes just when there are two disjoint closed sets.

    The witness is such a pair, or a tree of cases that rules it out, or empty for "undecided".
    """
    if "sides" in witness:
        sides = integers(witness, "sides", mdp.size)
        insist(all(closed_core(mdp, sides == k, run).any() for k in (1, 2)), "a set is not closed")
        return False
    if "cases" not in witness:
        return None
    states = integers(witness, "cases", range(MAX_ENTRIES), mdp.size).tolist()[::-1]
    stack = [(np.ones(mdp.size, bool), np.ones(mdp.size, bool))]
    while stack:
        if (sets := stack.pop())[0].any() and sets[1].any():
            insist(states, "a case is missing from the proof that the model is unichain")
            # Both sets then shrink, so the tree is no deeper than twice the number of states.
            insist((sets[0] & sets[1])[states[-1]], "a case takes out a state that a set lacks")
            stack += without(mdp, sets, states.pop(), run)
    return True
