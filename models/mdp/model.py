"""An MDP, as sparse arrays that index a table of exact numbers.

A *choice* is a state with one of its actions, and an *edge* is a choice with one of its
successors. Both are numbered in order. Every state has a choice, and every edge has a positive
probability. A terminal state has one choice, the action None, which stays and earns nothing.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError, case_hint, excerpt, located
from ..numbers import Array, Rational, each, zeros
from ..sparse import distinct, distinct_runs, run_numbers, runs_of
from .floats import NumberTable, given_number
from .names import Name, States, as_states, text
from .scaled import Distribution
from .table import Table

if TYPE_CHECKING:
    from ..prism.scope import Scope

MAX_MARKS = 1 << 30
"""A label takes a byte for each state."""
REWARD, STEPS = "reward", "(steps)"
INITIAL = States(("init",))
MANY_EDGES = 200_000
"""From here SciPy's products repay its import."""


def check_labels(count: int, states: int) -> None:
    if count * states > MAX_MARKS:
        raise InputError(
            f"has {count:,} labels and {states:,} states, whose product is past the limit of "
            f"{MAX_MARKS:,}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Mdp:
    states: Sequence[Name]
    actions: tuple[Name, ...]
    first_choice: Array
    action: Array
    first_edge: Array
    successor: Array
    table: Table
    probability: Array
    amounts: Mapping[str, Array]
    """The reward and each cost, by edge or by choice. Like `probability`, these index the table."""
    start: Distribution
    labels: Mapping[str, Array] = field(default_factory=dict)
    discount: Rational | None = None
    time_limit: int | None = None
    notes: tuple[str, ...] = ()
    """What was assumed in reading it."""
    scope: "Scope | None" = None
    """Its variables, constants and formulas."""
    is_listed: bool = False
    """It is a model checker's, so its amounts are reward structures, and a query is expected."""
    starts_anywhere: bool = False
    """It has several initial states and no distribution over them. `start` is then uniform."""

    def __repr__(self) -> str:
        return f"Mdp({self.size:,} states, {self.choices:,} choices, {len(self.successor):,} edges)"

    @property
    def size(self) -> int:
        return len(self.states)

    @property
    def choices(self) -> int:
        return len(self.action)

    @property
    def costs(self) -> tuple[str, ...]:
        return tuple(name for name in self.amounts if name != REWARD)

    @cached_property
    def owner(self) -> Array:
        """Each choice's state."""
        return run_numbers(self.first_choice)

    @cached_property
    def edge_choice(self) -> Array:
        return run_numbers(self.first_edge)

    @cached_property
    def source(self) -> Array:
        """Each edge's state."""
        return run_numbers(self.first_edge[self.first_choice])

    @cached_property
    def probabilities(self) -> Array:
        return self.table[self.probability]

    @cached_property
    def float_probabilities(self) -> Array:
        return self.table.floats(self.probability)

    def float_expectation(self, values: Array) -> Array:
        """P·values by choice, in floats."""
        if len(self.successor) < MANY_EDGES:
            return self.per_choice(np.add, self.float_probabilities * values[self.successor])
        return self._matrix @ values

    @cached_property
    def _matrix(self) -> Any:
        from scipy.sparse import csr_array

        entries = self.float_probabilities, self.successor, self.first_edge
        return csr_array(entries, shape=(self.choices, self.size))

    def per_choice(self, operation: np.ufunc, by_edge: Array) -> Array:
        return operation.reduceat(by_edge, self.first_edge[:-1])

    def per_state(self, operation: np.ufunc, by_choice: Array) -> Array:
        return operation.reduceat(by_choice, self.first_choice[:-1])

    def stays_in(self, states: Array) -> Array:
        """By choice: whether all its successors are among these states."""
        return self.per_choice(np.logical_and, states[self.successor])

    def chance_of(self, states: Array) -> Array:
        """By choice: the probability that its successor is among these states."""
        return self.per_choice(np.add, self.probabilities * (1 * states[self.successor]))

    def first_where(self, by_choice: Array) -> Array:
        """Each state's first choice for which this is true, or -1."""
        first = self.per_state(
            np.minimum, np.where(by_choice, np.arange(self.choices), self.choices)
        )
        return np.where(first < self.choices, first, -1)

    def first_best(self, by_choice: Array) -> Array:
        return self.first_where(by_choice == self.per_state(np.maximum, by_choice)[self.owner])

    def choices_of(self, state: int) -> range:
        return range(self.first_choice[state], self.first_choice[state + 1])

    def action_of(self, choice: int) -> Name:
        return self.actions[self.action[choice]]

    def row(self, choice: int) -> Distribution:
        row: dict[int, Rational] = {}
        for edge in range(self.first_edge[choice], self.first_edge[choice + 1]):
            state = int(self.successor[edge])
            row[state] = row.get(state, 0) + self.table[self.probability[edge]]
        return row

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each state's number, by the text of its name."""
        return {text(name): number for number, name in enumerate(self.states)}

    def number_of(self, name: Name) -> int:
        if text(name) not in self.numbers:
            hint = case_hint(name, self.numbers)
            raise InputError(f"there is no state {excerpt(text(name))}{hint}")
        return self.numbers[text(name)]

    def members(self, states: States) -> Array:
        """A name means a label if there is one, and otherwise a state."""
        found = np.zeros(self.size, bool)
        if states.condition:
            from ..prism.conditions import satisfying

            found |= satisfying(self, states.condition)
        for name in states.names:
            if name in self.labels:
                found |= self.labels[name]
            elif name in self.numbers:
                found[self.numbers[name]] = True
            else:
                labels = ", ".join(map(excerpt, list(self.labels)[:10])) or "none"
                raise InputError(
                    f"there is no label or state {excerpt(name)} (labels: {labels})"
                    + case_hint(name, [*self.labels, *self.numbers])
                )
        return found ^ states.negated

    def amount_name(self, name: str) -> str:
        """A model checker's first reward structure is its reward, whatever its name."""
        return (
            next(iter(self.amounts), name) if name == REWARD and name not in self.amounts else name
        )

    def amount_places(self, name: str) -> Array:
        """The reward or a cost. A label or a state stands for the cost 1 of entering it."""
        if name == STEPS:
            return np.ones(self.choices, np.intp)
        if (places := self.amounts.get(self.amount_name(name))) is not None:
            return places
        if name not in self.labels and name not in self.numbers:
            known = ", ".join(map(excerpt, [*self.amounts, *self.labels][:10]))
            raise InputError(
                f"there is no cost, label or state {excerpt(name)} (there are {known})"
            )
        inside = self.members(States((name,)))
        return 1 * (inside[self.successor] & ~inside[self.source])

    def by_edge(self, values: Array) -> Array:
        """From values by choice, or by edge already."""
        return (
            np.repeat(values, np.diff(self.first_edge)) if len(values) == self.choices else values
        )

    def edge_amounts(self, name: str) -> Array:
        return self.table[self.by_edge(self.amount_places(name))]

    def amount(self, name: str) -> Array:
        """Its expected value, by choice."""
        if len(places := self.amount_places(name)) == self.choices:
            return self.table[places]
        samples, like = distinct_runs(self.first_edge, [self.probability, places])
        edges, first = runs_of(self.first_edge, samples)
        terms = self.table[self.probability[edges]] * self.table[places[edges]]
        return np.add.reduceat(terms, first[:-1])[like]

    @property
    def start_vector(self) -> Array:
        vector = zeros(self.size)
        vector[list(self.start)] = list(self.start.values())
        return vector

    def starting_at(self, start: Any) -> "Mdp":
        """From a state, from a mapping of states to probabilities, or from a list of them."""
        with located("start"):
            if isinstance(start, list | np.ndarray):
                if len(start) != self.size:
                    raise InputError(f"has {len(start)} probabilities for {self.size} states")
                start = dict(zip(self.states, start, strict=True))
            given = start if isinstance(start, Mapping) else {start: 1}
            states, table = [self.number_of(name) for name in given], NumberTable()
            if not states or len(set(states)) < len(states):
                raise InputError("must name at least one state, and none twice")
            places = table.add([given_number(value) for value in given.values()])
        places = table.distributions(places, np.array([0, len(states)]), lambda k: "start")
        start = {s: table[k] for s, k in sorted(zip(states, places, strict=True))}
        notes = self.notes + table.notes("the start")
        start = {state: weight for state, weight in start.items() if weight}
        return replace(self, start=start, notes=notes, starts_anywhere=False)

    def labelled(self, labels: Mapping[str, Any]) -> "Mdp":
        """With these labels too. Each is some states, or a function that says which."""
        check_labels(len(self.labels.keys() | labels.keys()), self.size)
        found = dict(self.labels)
        for name, states in labels.items():
            with located(f"label {excerpt(name)}"):
                states = list(filter(states, self.states)) if callable(states) else states
                found[str(name)] = self.members(as_states(states))
        return replace(self, labels=found)

    def stopped_at(self, states: Array) -> "Mdp":
        """Every action of these states stays there. Choices keep their numbers."""
        return replace(self, successor=np.where(states[self.source], self.source, self.successor))

    def restricted(self, allowed: Array) -> "Mdp":
        """With only these choices, of which each state must have one."""
        if not self.per_state(np.logical_or, allowed).all():
            raise ValueError("a state has no choice left")
        edges, first_edge = runs_of(self.first_edge, kept := np.flatnonzero(allowed))
        return replace(
            self,
            first_choice=np.searchsorted(kept, self.first_choice),
            action=self.action[kept],
            first_edge=first_edge,
            successor=self.successor[edges],
            probability=self.probability[edges],
            amounts={
                name: places[kept if len(places) == self.choices else edges]
                for name, places in self.amounts.items()
            },
        )

    def reachable(self, allowed: Array) -> Array:
        """The states that these choices can lead to from the start."""
        edges = np.flatnonzero(allowed[self.edge_choice])
        first = np.searchsorted(self.source[edges], np.arange(self.size + 1)).tolist()
        successors, found, waiting = self.successor[edges].tolist(), set(self.start), [*self.start]
        for state in waiting:
            waiting += (fresh := set(successors[first[state] : first[state + 1]]) - found)
            found |= fresh
        return np.isin(np.arange(self.size), waiting)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the encoding in docs/mdp-certificates.md."""
        digest = hashlib.sha256()
        for piece in self._encoding():
            digest.update(piece.encode())
        return digest.hexdigest()

    def _encoding(self) -> Iterator[str]:
        """In pieces, as the whole may take gigabytes."""

        def listed(values: Any, words: Any = np.ndarray.tolist) -> Iterator[str]:
            for start in range(0, len(values), 1 << 16):
                piece = json.dumps(words(values[start : start + (1 << 16)]))[1:-1]
                yield (", " if start else "[") + piece
            yield "]"

        def numbers(places: Array) -> list[str]:
            samples, like = distinct(places.astype(np.int64))
            return each(str, self.table.peek(places[samples]))[like].tolist()

        actions = np.array([*map(text, self.actions)], object)
        yield "["
        for part in (
            listed(self.states, lambda names: [*map(text, names)]),
            listed(self.first_choice),
            listed(actions[self.action]),
            listed(self.first_edge),
            listed(self.successor),
            listed(self.probability, numbers),
        ):
            yield from part
            yield ", "
        yield "{"
        for k, name in enumerate(sorted(self.amounts)):
            yield f"{', ' * bool(k)}{json.dumps(name)}: "
            yield from listed(self.by_edge(self.amounts[name]), numbers)
        rest = [
            {name: np.flatnonzero(states).tolist() for name, states in self.labels.items()},
            [[state, str(weight)] for state, weight in self.start.items()],
            None if self.discount is None else str(self.discount),
        ]
        yield "}, " + json.dumps(rest, sort_keys=True)[1:]
