"""An MDP, as sparse arrays that index a table of exact numbers.

A *choice* is a state with one of its actions, and an *edge* is a choice with one of its
successors. Both are numbered in order. Every state has a choice, and every edge has a positive
probability. A terminal state has one choice, the action None, which stays and earns nothing.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError, excerpt, located
from ..numbers import Array, Rational, each, exact_array, nearest_floats, zeros
from ..sparse import run_numbers
from .floats import NumberTable, given_number
from .names import Name, States, as_states, text
from .scaled import Distribution

REWARD = "reward"


@dataclass(frozen=True, eq=False, repr=False)
class Mdp:
    states: tuple[Name, ...]
    actions: tuple[Name, ...]
    first_choice: Array
    action: Array
    first_edge: Array
    successor: Array
    table: Array
    probability: Array
    amounts: Mapping[str, Array]
    """The reward and each cost, by edge. Like `probability`, these index the table."""
    start: Distribution
    labels: Mapping[str, Array] = field(default_factory=dict)
    discount: Rational | None = None
    time_limit: int | None = None
    notes: tuple[str, ...] = ()
    """What was assumed in reading it."""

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
        return self.owner[self.edge_choice]

    @cached_property
    def probabilities(self) -> Array:
        return self.table[self.probability]

    @cached_property
    def float_probabilities(self) -> Array:
        return nearest_floats(self.table)[self.probability]

    @cached_property
    def whole_probabilities(self) -> tuple[Array, Array]:
        """An integer for each edge, over a denominator for each choice."""
        top = each(lambda value: int(value.numerator), self.table)[self.probability]
        bottom = each(lambda value: int(value.denominator), self.table)[self.probability]
        common = self.per_choice(np.lcm, bottom)
        return top * (common[self.edge_choice] // bottom), common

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
            row[state] = row.get(state, 0) + self.probabilities[edge]
        return row

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each state's number, by the text of its name."""
        return {text(name): number for number, name in enumerate(self.states)}

    def number_of(self, name: Name) -> int:
        if text(name) not in self.numbers:
            raise InputError(f"there is no state {excerpt(text(name))}")
        return self.numbers[text(name)]

    def members(self, states: States) -> Array:
        """A name means a label if there is one, and otherwise a state."""
        found = np.zeros(self.size, bool)
        for name in states.names:
            if name in self.labels:
                found |= self.labels[name]
            elif name in self.numbers:
                found[self.numbers[name]] = True
            else:
                labels = ", ".join(map(excerpt, list(self.labels)[:10])) or "none"
                raise InputError(f"there is no label or state {excerpt(name)} (labels: {labels})")
        return found ^ states.negated

    def edge_amounts(self, name: str) -> Array:
        """The reward or a cost. A label or a state stands for the cost 1 of entering it."""
        if name in self.amounts:
            return self.table[self.amounts[name]]
        if name not in self.labels and name not in self.numbers:
            known = ", ".join(map(excerpt, [*self.amounts, *self.labels][:10]))
            raise InputError(
                f"there is no cost, label or state {excerpt(name)} (there are {known})"
            )
        inside = self.members(States((name,)))
        return exact_array(1 * (inside[self.successor] & ~inside[self.source]))

    def amount(self, name: str) -> Array:
        """Its expected value, by choice."""
        amounts, places = self.edge_amounts(name), self.amounts.get(name)
        if places is not None and (places == places[self.first_edge[self.edge_choice]]).all():
            return amounts[self.first_edge[:-1]]
        return self.per_choice(np.add, self.probabilities * amounts)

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
        start = {s: table.values[k] for s, k in sorted(zip(states, places, strict=True))}
        notes = self.notes + table.notes("the start")
        return replace(self, start={s: p for s, p in start.items() if p}, notes=notes)

    def labelled(self, labels: Mapping[str, Any]) -> "Mdp":
        """With these labels too. Each is some states, or a function that says which."""
        found = dict(self.labels)
        for name, states in labels.items():
            with located(f"label {excerpt(name)}"):
                states = list(filter(states, self.states)) if callable(states) else states
                found[str(name)] = self.members(as_states(states))
        return replace(self, labels=found)

    def stopped_at(self, states: Array) -> "Mdp":
        """Every action of these states stays there. Choices keep their numbers."""
        return replace(self, successor=np.where(states[self.source], self.source, self.successor))

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the encoding in docs/mdp-certificates.md."""
        numbers, actions = each(str, self.table), np.array([*map(text, self.actions)], object)
        parts = [
            list(self.numbers),
            self.first_choice.tolist(),
            actions[self.action].tolist(),
            self.first_edge.tolist(),
            self.successor.tolist(),
            numbers[self.probability].tolist(),
            {name: numbers[places].tolist() for name, places in self.amounts.items()},
            {name: np.flatnonzero(states).tolist() for name, states in self.labels.items()},
            [[state, str(weight)] for state, weight in self.start.items()],
            None if self.discount is None else str(self.discount),
        ]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
