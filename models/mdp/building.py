"""Putting an MDP together from its edges, for every reader. Bad rows are refused here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, case_hint, excerpt
from ..numbers import Array, Rational
from ..sparse import blocks, distinct_runs, offsets, run_numbers, run_starts, runs_of
from .floats import AT_ONCE, NumberTable
from .model import REWARD, STEPS, Mdp
from .names import Name, Names, text
from .objectives import as_discount

MAX_STATES, MAX_EDGES = 10_000_000, 50_000_000
MAX_AMOUNTS, MAX_AMOUNT_ENTRIES = 1_000, 1 << 29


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


@dataclass(frozen=True, eq=False)
class Rows:
    """Choices in the order of their states, of which each has some. None lacks edges."""

    state: Array
    action: Array
    first_edge: Array
    successor: Array
    probability: Array
    amounts: dict[str, Array]
    """By choice or by edge."""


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
            hint = case_hint(outcome.successor, by_text)
            raise InputError(
                f"{where(k)}: there is no state {excerpt(text(outcome.successor))}"
                + (hint or "; a terminal state must be listed too, with no action")
            )
        numbers[outcome.successor] = number
    names = dict.fromkeys([REWARD, *(name for outcome in outcomes for name in outcome.amounts)])
    check_amounts(len(names), len(outcomes))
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
    check_names(states, actions)
    edges = _with_terminals(edges, len(states), len(actions))
    # A state's actions keep the order in which they were first listed, because ties go by it.
    pairs = edges.state * (len(actions) + 1) + edges.action
    _, earliest, which = np.unique(pairs, return_index=True, return_inverse=True)
    order = np.lexsort((earliest[which], edges.state))
    edges = edges[order]
    first = run_starts(edges.state, edges.action)
    rows = Rows(
        edges.state[first[:-1]],
        edges.action[first[:-1]],
        first,
        edges.successor,
        edges.probability,
        edges.amounts,
    )
    return from_rows(states, actions, rows, table, lambda edge: where(order[edge]))


def from_rows(
    states: Sequence[Name],
    actions: Sequence[Name],
    rows: Rows,
    table: NumberTable,
    where: Callable[[int], str],
) -> Mdp:
    """It starts in the first state. `where` names the position of an edge."""
    check_size(len(states), len(rows.successor))
    if STEPS in rows.amounts:
        raise InputError(f"the name {STEPS} is kept for the number of steps")
    rows = replace(rows, probability=table.distributions(rows.probability, rows.first_edge, where))
    rows = _tidied(rows, len(states), table)
    columns = rows.first_edge, rows.successor, rows.probability
    first_edge, successor, probability = (c.astype(np.intp, copy=False) for c in columns)
    return Mdp(
        states if isinstance(states, range | Names) else tuple(states),
        (*actions, None),
        run_starts(rows.state),
        rows.action,
        first_edge,
        successor,
        table,
        probability,
        {name: _by_choice_if_even(places, rows) for name, places in rows.amounts.items()},
        {0: Rational(1)},
        notes=table.notes("the model"),
    )


def check_size(states: int, edges: int) -> None:
    for count, most, what in ((states, MAX_STATES, "states"), (edges, MAX_EDGES, "transitions")):
        if count > most:
            raise InputError(f"has more than the limit of {most:,} {what}")


def check_amounts(count: int, edges: int) -> None:
    """Each reward or cost may take a place for every edge."""
    if count > (most := min(MAX_AMOUNTS, MAX_AMOUNT_ENTRIES // max(edges, 1))):
        raise InputError(f"has more than the limit of {most:,} rewards and costs")


def outcomes_of(mdp: Mdp, number: Callable[[Any], Any]) -> Iterator[Outcome]:
    """Its edges by name, with `number` applied to each number. A terminal state has none."""
    by_edge = {name: mdp.edge_amounts(name) for name in mdp.amounts}
    for edge, choice in enumerate(mdp.edge_choice.tolist()):
        if (action := mdp.action_of(choice)) is not None:
            amounts = {name: number(values[edge]) for name, values in by_edge.items()}
            state, successor = mdp.states[mdp.source[edge]], mdp.states[mdp.successor[edge]]
            yield Outcome(state, action, successor, number(mdp.probabilities[edge]), amounts)


def completed(mdp: Mdp, discount: Any, start: Any, labels: Mapping[str, Any] | None) -> Mdp:
    mdp = (mdp if start is None else mdp.starting_at(start)).labelled(labels or {})
    return mdp if discount is None else replace(mdp, discount=as_discount(discount))


def check_names(states: Sequence[Name], actions: Sequence[Name]) -> None:
    if not len(states):
        raise InputError("has no states")
    for kind, names in (("state", states), ("action", [*actions, None])):
        seen: set[str] = set()
        for name in () if isinstance(names, range) else map(text, names):
            if name in seen:
                raise InputError(f"the {kind} name {excerpt(name)} is already taken")
            seen.add(name)


def _with_terminals(edges: Edges, size: int, no_action: int) -> Edges:
    terminal = np.flatnonzero(np.bincount(edges.state, minlength=size) == 0)
    return Edges(
        np.append(edges.state, terminal),
        np.append(edges.action, np.full_like(terminal, no_action)),
        np.append(edges.successor, terminal),
        np.append(edges.probability, np.ones_like(terminal)),
        {name: np.append(places, 0 * terminal) for name, places in edges.amounts.items()},
    )


def _by_choice_if_even(places: Array, rows: Rows) -> Array:
    if len(places) == len(rows.state):
        return places
    leading = places[rows.first_edge[:-1]]
    return leading if (np.repeat(leading, np.diff(rows.first_edge)) == places).all() else places


def _tidied(rows: Rows, size: int, table: NumberTable) -> Rows:
    """Successors in order, with none of probability 0. Repeats of a successor become one edge,
    with their mean amounts.
    """
    rises = np.append(True, rows.successor[1:] > rows.successor[:-1])
    rises[rows.first_edge[:-1]] = True
    if rises.all() and table.floats(rows.probability).all():
        return rows
    varying = {name: p for name, p in rows.amounts.items() if len(p) != len(rows.state)}
    columns, lengths, filled = [rows.successor, rows.probability, *varying.values()], [], 0
    found = [np.empty(len(column), np.intp) for column in columns]
    for start, stop in blocks(rows.first_edge, AT_ONCE):
        first = rows.first_edge[start : stop + 1]
        parts = [column[first[0] : first[-1]] for column in columns]
        counts, parts = _merged(first - first[0], size, table, *parts)
        for whole, part in zip(found, parts, strict=True):
            whole[filled : filled + len(part)] = part
        lengths.append(counts)
        filled += len(parts[0])
    successor, probability, *amounts = (whole[:filled] for whole in found)
    amounts = rows.amounts | dict(zip(varying, amounts, strict=True))
    return Rows(
        rows.state, rows.action, offsets(np.concatenate(lengths)), successor, probability, amounts
    )


def _merged(
    first_edge: Array, size: int, table: NumberTable, successor: Array, *numbers: Array
) -> tuple[Array, list[Array]]:
    """How many edges each choice has left, and their columns. Probabilities come first."""
    keys = run_numbers(first_edge) * size + successor
    kept = np.flatnonzero(table.floats(numbers[0]))
    kept = kept[np.argsort(keys[kept], kind="stable")]
    first = run_starts(keys[kept])
    leading, repeated = kept[first[:-1]], np.flatnonzero(np.diff(first) > 1)
    probability, *amounts = (places[leading] for places in numbers)
    if len(repeated):
        entries, inner = runs_of(first, repeated)
        columns = [places[kept[entries]] for places in numbers]
        samples, like = distinct_runs(inner, columns)
        entries, inner = runs_of(inner, samples)
        weights, *others = (table.peek(column[entries]) for column in columns)
        totals = np.add.reduceat(weights, inner[:-1])
        probability[repeated] = table.put_each(totals)[like]
        for places, values in zip(amounts, others, strict=True):
            means = np.add.reduceat(weights * values, inner[:-1]) / totals
            own = places[repeated[samples]]
            places[repeated] = np.where(means == table.peek(own), own, table.put_each(means))[like]
    return np.bincount(keys[leading] // size), [successor[leading], probability, *amounts]
