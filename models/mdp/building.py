"""Putting an MDP together from its edges, for every reader. Bad rows are refused here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, excerpt
from ..numbers import Array, Rational
from .floats import NumberTable
from .model import REWARD, Mdp
from .names import Name, text
from .objectives import as_discount

MAX_EDGES = 50_000_000


def place(state: Name, action: Name) -> str:
    return f"state {excerpt(text(state))}, action {excerpt(text(action))}"


class Outcome(NamedTuple):
    """One result of an action, by name. Its numbers have passed `given_number`."""

    state: Name
    action: Name
    successor: Name
    probability: Any
    amounts: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Edges:
    """Outcomes by number, in any order. Probabilities and amounts are places in a table."""

    state: Array
    action: Array
    successor: Array
    probability: Array
    amounts: dict[str, Array]

    def __getitem__(self, which: Array) -> "Edges":
        amounts = {name: places[which] for name, places in self.amounts.items()}
        return Edges(
            self.state[which],
            self.action[which],
            self.successor[which],
            self.probability[which],
            amounts,
        )


def from_outcomes(
    states: Sequence[Name], outcomes: Sequence[Outcome], line: Callable[[int], str] = lambda k: ""
) -> Mdp:
    """`line` gives the start of a message about an outcome, such as 'line 7: '."""
    numbers, table = {name: number for number, name in enumerate(states)}, NumberTable()
    by_text = {text(name): number for name, number in numbers.items()}
    actions: dict[Name, int] = {}

    def where(k: int) -> str:
        return line(k) + place(*outcomes[k][:2])

    for k, outcome in enumerate(outcomes):
        if outcome.successor in numbers:
            continue
        if (number := by_text.get(text(outcome.successor))) is None:
            raise InputError(
                f"{where(k)}: there is no state {excerpt(text(outcome.successor))}; "
                "a terminal state must be listed too, with no action"
            )
        numbers[outcome.successor] = number
    names = dict.fromkeys([REWARD, *(name for outcome in outcomes for name in outcome.amounts)])
    edges = Edges(
        np.array([numbers[outcome.state] for outcome in outcomes], np.intp),
        np.array([actions.setdefault(o.action, len(actions)) for o in outcomes], np.intp),
        np.array([numbers[outcome.successor] for outcome in outcomes], np.intp),
        table.add([outcome.probability for outcome in outcomes]),
        {name: table.add([o.amounts.get(name, 0) for o in outcomes]) for name in names},
    )
    return from_edges(states, list(actions), edges, table, where)


def from_edges(
    states: Sequence[Name],
    actions: Sequence[Name],
    edges: Edges,
    table: NumberTable,
    where: Callable[[int], str],
) -> Mdp:
    """It starts in the first state. A state with no edges is terminal."""
    _check_names(states, actions)
    if len(edges.state) > MAX_EDGES:
        raise InputError(f"has more than the limit of {MAX_EDGES:,} transitions")
    edges = _with_terminals(edges, len(states), len(actions))
    # A state's actions keep the order in which they were first listed, because ties go by it.
    pairs = edges.state * (len(actions) + 1) + edges.action
    _, earliest, which = np.unique(pairs, return_index=True, return_inverse=True)
    order = np.lexsort((edges.successor, earliest[which], edges.state))
    edges, listed = edges[order], earliest[which][order]
    first = _starts(listed)

    def row_or_edge(k: int) -> str:
        return where(order[k] if table.values[edges.probability[k]] < 0 else listed[k])

    edges = replace(edges, probability=table.distributions(edges.probability, first, row_or_edge))
    edges = _merged(edges[(np.array(table.values, object) != 0)[edges.probability]], table)
    first_edge = _starts(edges.state, edges.action)
    return Mdp(
        tuple(states),
        (*actions, None),
        _starts(edges.state[first_edge[:-1]]),
        edges.action[first_edge[:-1]],
        first_edge,
        edges.successor,
        np.array(table.values, object),
        edges.probability,
        edges.amounts,
        {0: Rational(1)},
        notes=table.notes("the model"),
    )


def outcomes_of(mdp: Mdp, number: Callable[[Any], Any]) -> Iterator[Outcome]:
    """Its edges by name, with `number` applied to each number. A terminal state has none."""
    for edge, choice in enumerate(mdp.edge_choice.tolist()):
        if (action := mdp.action_of(choice)) is not None:
            amounts = {name: number(mdp.table[k[edge]]) for name, k in mdp.amounts.items()}
            state, successor = mdp.states[mdp.source[edge]], mdp.states[mdp.successor[edge]]
            yield Outcome(state, action, successor, number(mdp.probabilities[edge]), amounts)


def completed(mdp: Mdp, discount: Any, start: Any, labels: Mapping[str, Any] | None) -> Mdp:
    mdp = (mdp if start is None else mdp.starting_at(start)).labelled(labels or {})
    return mdp if discount is None else replace(mdp, discount=as_discount(discount))


def _check_names(states: Sequence[Name], actions: Sequence[Name]) -> None:
    if not len(states):
        raise InputError("has no states")
    for kind, names in (("state", states), ("action", [*actions, None])):
        seen: set[str] = set()
        for name in map(text, names):
            if name in seen:
                raise InputError(f"the {kind} name {excerpt(name)} is already taken")
            seen.add(name)


def _starts(*keys: Array) -> Array:
    """Where each run of equal keys starts, and where the last one ends."""
    changes = np.any([np.diff(key, prepend=-1) != 0 for key in keys], axis=0)
    return np.append(np.flatnonzero(changes), len(keys[0]))


def _with_terminals(edges: Edges, size: int, no_action: int) -> Edges:
    terminal = np.flatnonzero(np.bincount(edges.state, minlength=size) == 0)
    return Edges(
        np.append(edges.state, terminal),
        np.append(edges.action, np.full_like(terminal, no_action)),
        np.append(edges.successor, terminal),
        np.append(edges.probability, np.ones_like(terminal)),
        {name: np.append(places, 0 * terminal) for name, places in edges.amounts.items()},
    )


def _merged(edges: Edges, table: NumberTable) -> Edges:
    """Repeats of a successor become one edge, with their mean amounts."""
    first = _starts(edges.state, edges.action, edges.successor)
    merged = edges[first[:-1]]
    for edge in np.flatnonzero(np.diff(first) > 1).tolist():
        run = slice(first[edge], first[edge + 1])
        weights = [table.values[k] for k in edges.probability[run]]
        total = sum(weights, Rational(0))
        merged.probability[edge] = table.put(total)
        for name, places in edges.amounts.items():
            if len(set(places[run])) > 1:
                terms = (w * table.values[k] for w, k in zip(weights, places[run], strict=True))
                merged.amounts[name][edge] = table.put(sum(terms, Rational(0)) / total)
    return merged
