"""The MDP of a PRISM program: its reachable states, a frontier at a time."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from ..errors import InputError, located
from ..files import FilePath
from ..mdp.building import MAX_STATES, Rows, check_amounts, check_size
from ..mdp.floats import NumberTable
from ..mdp.listed import from_listing
from ..mdp.model import Mdp, check_labels
from ..numbers import Array, Rational
from ..run import Run
from ..sparse import offsets, run_numbers, run_starts
from .program import Item, Program, read_program
from .scope import STATES_AT_ONCE, Variable, shallow
from .stepping import MOST_AT_ONCE, Crowded, Step, Stepper, conjuncts, places_of
from .syntax import read_source
from .terms import Term

MAX_STATE_BYTES = 1 << 29


def read_prism(path: FilePath, constants: Mapping[str, Any], run: Run) -> Mdp:
    with located(path), shallow():
        return _explore(read_program(read_source(path), constants), run)


class _Seen:
    """Numbers states in the order that they are met."""

    def __init__(self) -> None:
        self.waiting: deque[Array] = deque()
        self._tickets: dict[bytes, int] = {}
        self._issued = 0
        self._firsts: list[Array] = []

    def __len__(self) -> int:
        return len(self._tickets)

    def meet(self, words: Array) -> Array:
        """Each column draws a ticket, and gets the one that was first drawn for its state."""
        keys = np.ascontiguousarray(words.T).view(f"V{8 * len(words)}").ravel().tolist()
        drawn = map(self._tickets.setdefault, keys, count(start := self._issued))
        tickets, self._issued = np.fromiter(drawn, np.intp, len(keys)), start + len(keys)
        if len(new := (tickets == np.arange(start, self._issued)).nonzero()[0]):
            self._firsts.append(new + start)
            self.waiting.append(words.take(new, 1))
        if len(self) * 8 * len(words) > MAX_STATE_BYTES:
            raise InputError(f"its states take more than the limit of {MAX_STATE_BYTES >> 20} MiB")
        return tickets

    def numbers(self, tickets: Array) -> Array:
        self._tickets.clear()
        firsts, numbers = np.concatenate(self._firsts), np.empty(self._issued, np.intp)
        numbers[firsts] = np.arange(len(firsts))
        return numbers[tickets]


def _explore(program: Program, run: Run) -> Mdp:
    table, seen, scope = NumberTable(printed=True), _Seen(), program.scope
    stepper, starts = Stepper(program, table), len(seen.meet(_initial_states(program)))
    frontiers, steps, done, edges, most = [], [], 0, 0, STATES_AT_ONCE
    while seen.waiting:
        run.check_time()
        words = seen.waiting.popleft()
        while seen.waiting and words.shape[1] < most:
            words = np.hstack([words, seen.waiting.popleft()])
        if words.shape[1] > most:
            seen.waiting.appendleft(words[:, most:])
            words = words[:, :most].copy()
        try:
            step = stepper(np.ascontiguousarray(words))
        except Crowded:
            if not (most := words.shape[1] // 2):
                state = scope.layout.names(words)[0]
                raise InputError(
                    f"state {state} has more than the limit of {MOST_AT_ONCE:,} transitions"
                ) from None
            seen.waiting.appendleft(words)
            continue
        frontiers.append(words)
        steps.append(step._replace(state=step.state + done, successors=seen.meet(step.successors)))
        done, edges = done + words.shape[1], edges + len(step.probability)
        check_size(len(seen), edges)
        run.progress(lambda done=done: done / len(seen), f"of {len(seen):,} states explored")
    scope.words, whole = np.hstack(frontiers), Step(*map(np.concatenate, zip(*steps, strict=True)))
    del frontiers, steps
    check_amounts(len(program.rewards), edges)
    check_labels(len(program.labels), done)
    rewards = {
        name: _reward(program, items, whole, stepper.actions, table)
        for name, items in program.rewards.items()
    }
    first_edge, successor = offsets(whole.edges), seen.numbers(whole.successors)
    rows = Rows(whole.state, whole.action, first_edge, successor, whole.probability, rewards)
    stuck = np.isin(np.arange(done), whole.state[whole.action == stepper.deadlock])
    labels = {name: scope.truth(term) for name, term in program.labels.items()}
    labels |= {"init": np.arange(done) < starts, "deadlock": stuck}
    constants = ", ".join(f"{name}={value}" for name, value in scope.used.items())
    notes = [f"The constants are {constants}."] if constants else []
    if program.is_chain and len(rows.state) > done:
        several = np.count_nonzero(np.bincount(rows.state) > 1)
        notes.append(
            f"Where the chain has several choices ({several:,} states), each is equally likely."
        )
        rows = _averaged(rows, table)
    return from_listing([*stepper.actions, ""], rows, table, labels, str, scope, notes)


def _initial_states(program: Program) -> Array:
    """A block's variables are filled in one by one, and each conjunct prunes as soon as it can."""
    layout = program.scope.layout
    words = np.zeros((layout.width, 1), np.int64)
    if program.initial is None:
        for variable, value in program.initial_values.items():
            words[variable.word] += (value - variable.low) << variable.shift
        return words
    variables = [None, *layout.variables.values()]
    numbers = {term: number for number, term in enumerate(layout.variables, 1)}
    tests: dict[Variable | None, list[Term]] = {}  # By the last variable that they read.
    for test in conjuncts(program.initial):
        last = max((numbers[read] for read in test.leaves), default=0)
        tests.setdefault(variables[last], []).append(test)
    for variable in variables:
        if variable is not None:
            values = variable.high - variable.low + 1
            if words.shape[1] * values * layout.width > MAX_STATES:
                raise InputError(
                    f"the init block leaves more than the limit of {MAX_STATES:,} states to try"
                )
            stored = np.tile(np.arange(values) << variable.shift, words.shape[1])
            words = words.repeat(values, axis=1)
            words[variable.word] += stored
        for test in tests.get(variable, ()):
            if not (words := words[:, layout.frame(words).values(test)]).size:
                raise InputError("no state satisfies the init block")
    return words


def _reward(
    program: Program, items: list[Item], whole: Step, actions: list[str], table: NumberTable
) -> Array:
    """By choice: the sum of the items that fit its state and its action."""
    places, first = np.zeros(len(whole.state), np.intp), run_starts(whole.state)
    numbers = {action: number for number, action in enumerate(actions)}
    for part, frame in program.scope.frames():
        choices = slice(first[part.start], first[part.start + frame.size])
        state, totals, taking = whole.state[choices] - part.start, places[choices], {}
        for action, guard, value in items:
            if action not in taking:
                fits = action is None or whole.action[choices] == numbers[action]
                taking[action] = np.flatnonzero(np.broadcast_to(fits, len(state)))
            if len(which := taking[action]):
                holds = (
                    frame.among(state[which]).values(guard)
                    if guard.may_fail
                    else frame.values(guard)[state[which]]
                )
                if len(which := which[holds]):
                    earned = places_of(value, frame.among(state[which]), table)
                    before = totals[which]
                    totals[which] = (
                        table.combined(np.add, before, earned) if before.any() else earned
                    )
    return places


def _averaged(rows: Rows, table: NumberTable) -> Rows:
    """One choice for each state, which picks among its own at random."""
    first, choice = run_starts(rows.state), run_numbers(rows.first_edge)
    counts, like = np.unique(np.diff(first), return_inverse=True)
    shares = table.put_each(np.array([Rational(1, n) for n in counts.tolist()], object))
    return replace(
        rows,
        state=rows.state[first[:-1]],
        action=np.where(np.diff(first) > 1, 0, rows.action[first[:-1]]),
        first_edge=rows.first_edge[first],
        probability=table.combined(np.multiply, rows.probability, shares[like[rows.state[choice]]]),
        amounts={name: places[choice] for name, places in rows.amounts.items()},
    )
