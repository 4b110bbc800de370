"""Policies as users give them, and as a state,action,probability table."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..delimited import cell_number, read_table, write_table
from ..errors import InputError, case_hint, excerpt, located
from ..files import FilePath
from ..numbers import Array, zeros
from .building import place
from .floats import NumberTable, given_number
from .model import Mdp
from .names import Name, text
from .policy import Policy, Schedule

Entry = tuple[str, Name, Name, Any]
"""The start of a message about it, such as 'line 7: ', then a state, an action and a number."""


def as_schedule(mdp: Mdp, given: Any) -> tuple[Schedule, tuple[str, ...]]:
    """The policy in any of its forms, and what was assumed in reading it."""
    table = NumberTable()
    if isinstance(given, str | os.PathLike):
        with located(given):
            return tuple(_policy(mdp, step, table) for step in _read_steps(given)), ()
    steps = (
        given if isinstance(given, tuple) and all(isinstance(p, Policy) for p in given) else [given]
    )
    with located("policy"):
        schedule = tuple(_policy(mdp, entries_of(mdp, step), table) for step in steps)
    return schedule, table.notes("the policy")


def as_policy(mdp: Mdp, given: Any) -> Policy:
    schedule, _ = as_schedule(mdp, given)
    if len(schedule) != 1:
        raise InputError("the policy must be the same at every step")
    return schedule[0]


def action_columns(mdp: Mdp) -> Sequence[Name]:
    """By number, or else in the order first listed."""
    actions: Any = mdp.actions[:-1]
    are_numbers = all(text(action).removeprefix("-").isdecimal() for action in actions)
    return sorted(actions, key=int) if are_numbers else actions


def entries_of(mdp: Mdp, given: Any) -> list[Entry]:
    """By state, or in a list: an action, numbers by action, or a list of numbers."""
    if callable(given):
        given = {
            state: given(state)
            for state in mdp.states
            if not _is_terminal(mdp, mdp.number_of(state))
        }
    if not isinstance(given, Mapping):
        if not isinstance(given, Sequence | np.ndarray) or len(given) > mdp.size:
            raise InputError(
                "expected a file, a mapping or a list by state, or a function of the state"
            )
        given = dict(zip(mdp.states, given, strict=False))
    entries: list[Entry] = []
    columns = action_columns(mdp)
    for state, row in given.items():
        if isinstance(row, list) or np.ndim(row if isinstance(row, np.ndarray) else 0):
            if len(row) != len(columns):
                raise InputError(f"state {excerpt(text(state))}: expected {len(columns)} numbers")
            row = dict(zip(columns, row, strict=True))
        listed: Any = row.items() if isinstance(row, Mapping) else [(row, 1)]
        entries += [("", state, action, number) for action, number in listed]
    return entries


def _is_terminal(mdp: Mdp, state: int) -> bool:
    return mdp.action_of(mdp.first_choice[state]) is None


def _by_choice(mdp: Mdp, entries: Iterable[Entry]) -> dict[int, tuple[str, Any]]:
    """Each listed choice's place and number. Whatever is said of a terminal state is ignored."""
    found: dict[int, tuple[str, Any]] = {}
    offers = cache(lambda s: {text(mdp.action_of(c)): c for c in mdp.choices_of(s)})
    for line, state, action, number in entries:
        with located(where := line + place(state, action)):
            owner, number = mdp.number_of(state), given_number(number)
            offered = offers(owner)
            if _is_terminal(mdp, owner) or (text(action) not in offered and number == 0):
                continue
            if text(action) not in offered:
                raise InputError(
                    f"the state offers only {', '.join(map(excerpt, list(offered)[:10]))}"
                    + case_hint(action, offered)
                )
            if offered[text(action)] in found:
                raise InputError("is listed twice")
            found[offered[text(action)]] = where, number
    return found


def _policy(mdp: Mdp, entries: Iterable[Entry], table: NumberTable) -> Policy:
    found = _by_choice(mdp, entries)
    for state in sorted(set(range(mdp.size)) - set(mdp.owner[list(found)].tolist())):
        if len(mdp.choices_of(state)) > 1:
            raise InputError(f"state {excerpt(text(mdp.states[state]))} has no action")
        found[mdp.choices_of(state)[0]] = "", 1
    choices = np.array(sorted(found))
    places = table.add([found[choice][1] for choice in choices.tolist()])
    first = np.searchsorted(choices, mdp.first_choice)
    places = table.distributions(places, first, lambda k: found[choices[k]][0])
    weights = table[places]
    return Policy(mdp, choices[weights != 0], weights[weights != 0])


def as_masses(mdp: Mdp, given: Any) -> Array:
    """Nonnegative numbers by choice, from the forms that a random policy may have."""
    found = _by_choice(mdp, entries_of(mdp, given))
    table = NumberTable()
    masses = zeros(mdp.choices)
    for (choice, (where, _)), k in zip(
        found.items(), table.add([n for _, n in found.values()]), strict=True
    ):
        if table[k] < 0:
            raise InputError(f"{where}: the number is negative")
        masses[choice] = table[k]
    return masses


def _read_steps(path: FilePath) -> list[list[Entry]]:
    steps: dict[str, list[Entry]] = {}
    for line, row in read_table(path, ("state", "action"), "probability|step"):
        with located(f"line {line}"):
            for column in (column for column, cell in row.items() if not cell):
                raise InputError(f"the column {excerpt(column)} has no value")
            probability = cell_number(row.get("probability") or "1")
        entry = (f"line {line}: ", row["state"], row["action"], probability)
        steps.setdefault(row.get("step") or "0", []).append(entry)
    for step in (step for step in map(str, range(len(steps))) if step not in steps):
        raise InputError(f"has no rows for step {step}; steps are counted from 0")
    return [steps[str(step)] for step in range(len(steps))] or [[]]


def write_schedule(path: FilePath, schedule: Schedule) -> None:
    """A policy that changes with time gets a first column, step."""
    rows = [("step", "state", "action", "probability")] + [
        (str(step), text(state), text(action), str(probability))
        for step, policy in enumerate(schedule)
        for state in policy
        for action, probability in policy.probabilities(state).items()
        if action is not None
    ]
    write_table(path, (row[len(schedule) == 1 :] for row in rows))
