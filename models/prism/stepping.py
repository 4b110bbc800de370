"""The choices and successors of many states at once.

A *slot* is the commands of one module for one action. The commands with no action share slot 0. A
choice takes an enabled command from each slot of its action. Every choice is padded to the same
length with the *idle* command, which is always enabled and changes nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError, bare_excerpt
from ..mdp.floats import NumberTable
from ..numbers import Array, Integer, exact_array
from ..sparse import offsets, runs_of
from .program import Branch, Command, Program
from .syntax import at, fault
from .terms import INT, TRUE, Frame, Term, constant

MOST_AT_ONCE = 1 << 22


class Crowded(Exception):
    """These states have too many transitions to be taken together."""


class Step(NamedTuple):
    """By choice: its state, action and number of edges. By edge: its successor and probability."""

    state: Array
    action: Array
    edges: Array
    successors: Array
    probability: Array


def conjuncts(term: Term) -> list[Term]:
    """Each once, as formulas can repeat one exponentially often."""
    seen: dict[Term, None] = {}
    waiting = [term]
    while waiting:
        if (term := waiting.pop()) not in seen:
            seen[term] = None
            waiting += reversed(term.operands if term.op == "&" else ())
    return [term for term in seen if term.op != "&"]


def places_of(term: Term, frame: Frame, table: NumberTable) -> Array:
    values, like = frame.few(term)
    return table.put_each(exact_array(values))[like]


def _expanded(first: Array, wanted: Array) -> tuple[Array, Array]:
    """All (i, j) with j in the run wanted[i]."""
    starts = first[wanted]
    counts = first[wanted + 1] - starts
    ends = counts.cumsum()
    if len(ends) and ends[-1] > MOST_AT_ONCE:
        raise Crowded
    which = np.arange(len(counts)).repeat(counts)
    return which, np.arange(len(which)) + (starts + counts - ends)[which]


def _numbers(terms: Sequence[Term]) -> tuple[list[Term], Array]:
    """The distinct terms that are not constant, and each one's number from 1, or else 0."""
    varying = [term for term in dict.fromkeys(terms) if term.value is None]
    numbers = {term: number for number, term in enumerate(varying, 1)}
    return varying, np.array([numbers.get(term, 0) for term in terms], np.intp)


class Stepper:
    def __init__(self, program: Program, table: NumberTable) -> None:
        self.layout, self.table = program.scope.layout, table
        self.actions = list(dict.fromkeys(["", *(command.action for command in program.commands)]))
        self.deadlock = len(self.actions)
        """The action of the loop that is added to a state with no choice."""
        number = {action: k for k, action in enumerate(self.actions)}
        keys = [(number[c.action], c.module if c.action else 0) for c in program.commands]
        slots = {key: slot for slot, key in enumerate([*sorted(set(keys)), (self.deadlock, 0)])}
        idle = Command(0, "", TRUE, [Branch(constant(1, INT), [])], None)
        self._commands = [*program.commands, idle]
        self._slot = np.array([slots[key] for key in [*keys, (self.deadlock, 0)]])
        self._action = np.array([action for action, _ in slots])
        continues = np.append(self._action[1:] == self._action[:-1], False)
        self._next = np.where(continues, np.arange(len(slots)) + 1, len(slots) - 1)
        self._opens = np.append(True, ~continues[:-1]) & (self._action != self.deadlock)
        self._rounds = np.bincount(self._action).max()
        self._prepare_guards()
        self._prepare_branches()

    def _prepare_guards(self) -> None:
        guards = [conjuncts(command.guard) for command in self._commands]
        tests = {test: None for guard in guards for test in guard}
        self._tests, number = list(tests), {test: k for k, test in enumerate(tests)}
        self._guard_tests = np.array([number[test] for guard in guards for test in guard])
        self._guard_starts = offsets(np.array([*map(len, guards)]))[:-1]

    def _prepare_branches(self) -> None:
        branches = [branch for command in self._commands for branch in command.branches]
        self._first_branch = offsets(np.array([len(c.branches) for c in self._commands]))
        self._chances, self._chance = _numbers([branch.probability for branch in branches])
        fixed = [0 if (v := b.probability.value) is None else v.tolist()[0] for b in branches]
        self._places = self.table.put_each(exact_array(np.array(fixed, object)))
        # Other commands are checked state by state, and only in the states that use them.
        totals = np.add.reduceat(self.table[self._places], self._first_branch[:-1])
        is_odd = (self._chance > 0) | (self.table.floats(self._places) <= 0)
        self._is_doubtful = (totals != 1) | np.logical_or.reduceat(is_odd, self._first_branch[:-1])
        self._assignments = listed = [each for branch in branches for each in branch.assignments]
        self._first_assignment = offsets(np.array([len(b.assignments) for b in branches]))
        self._values, self._value = _numbers([each.value for each in listed])
        rows = [
            (
                v.word,
                v.shift,
                v.mask,
                v.high - v.low,
                _small(t.value)[0] - v.low if t.value is not None else -v.low,
            )
            for v, t, _ in listed
        ]
        columns = np.array(rows, np.int64).reshape(-1, 5).T.copy()
        self._word, self._shift, self._mask, self._span, self._offset = columns

    def __call__(self, words: Array) -> Step:
        frame = self.layout.frame(words)
        state, command, picks = self._choices(frame)
        is_used = np.zeros(len(state), bool)
        for entries in picks:
            is_used[entries] = True
        used, number = is_used.nonzero()[0], is_used.cumsum() - 1
        first, places, changes = self._outcomes(frame, words, state[used], command[used])
        owner, action = state[picks[0]], self._action[self._slot[command[picks[0]]]]
        choice, outcome = _expanded(first, number[picks[0]])
        probability, change = places[outcome], changes.take(outcome, 1)
        for entries in picks[1:]:
            which, outcome = _expanded(first, number[entries][choice])
            choice, change = choice[which], change.take(which, 1) + changes.take(outcome, 1)
            probability = self._product(probability[which], places[outcome])
        successors = words.take(owner[choice], 1) + change
        return Step(owner, action, np.bincount(choice), successors, probability)

    def _product(self, left: Array, right: Array) -> Array:
        """Place 1 holds 1, so places multiply as they are unless both differ from it."""
        found, hard = left * right, ((left != 1) & (right != 1)).nonzero()[0]
        if len(hard):
            found[hard] = self.table.combined(np.multiply, left[hard], right[hard])
        return found

    def _choices(self, frame: Frame) -> tuple[Array, Array, list[Array]]:
        """The enabled pairs of a state and a command, and for each round, each choice's pair."""
        size, truth = frame.size, np.empty((len(self._tests), frame.size), bool)
        if size * len(self._commands) > 16 * MOST_AT_ONCE:
            raise Crowded
        for row, test in enumerate(self._tests):
            truth[row] = frame.compact(test)
        bits = np.packbits(truth, axis=1)[self._guard_tests]
        enabled = np.unpackbits(np.bitwise_and.reduceat(bits, self._guard_starts), 1, size)
        command, state = np.divmod(enabled.view(bool).ravel().nonzero()[0], size)
        order = (keys := self._slot[command] * size + state).argsort(kind="stable")
        command, state, slot = command[order], state[order], self._slot[command[order]]
        first = offsets(np.bincount(keys))
        picks = [self._opens[slot].nonzero()[0]]
        for _ in range(self._rounds - 1):
            last = picks[-1]
            which, following = _expanded(first, self._next[slot[last]] * size + state[last])
            picks = [*(entries[which] for entries in picks), following]
        stuck = len(state) - size + (np.bincount(state[picks[0]], minlength=size) == 0).nonzero()[0]
        if len(stuck):
            picks = [np.append(entries, stuck) for entries in picks]
        order = state[picks[0]].argsort(kind="stable")
        return state, command, [entries[order] for entries in picks]

    def _outcomes(
        self, frame: Frame, words: Array, state: Array, command: Array
    ) -> tuple[Array, Array, Array]:
        """Where each pair's possible branches start, their probabilities, and what they add."""
        pair, branch = _expanded(self._first_branch, command)
        places = self._places[branch]
        if self._is_doubtful[command].any():
            self._settle(frame, state, command, pair, branch, places)
            possible = self.table.floats(places) > 0
            pair, branch, places = pair[possible], branch[possible], places[possible]
        return offsets(np.bincount(pair)), places, self._changes(frame, words, state[pair], branch)

    def _settle(
        self, frame: Frame, state: Array, command: Array, pair: Array, branch: Array, places: Array
    ) -> None:
        """Fill in the probabilities that depend on the state, and check the distributions."""
        chance = self._chance[branch]
        for number in np.unique(chance[chance > 0]).tolist():
            which = np.flatnonzero(chance == number)
            among = frame.among(state[pair[which]])
            places[which] = places_of(self._chances[number - 1], among, self.table)
        entries, first = runs_of(
            offsets(np.bincount(pair)), np.flatnonzero(self._is_doubtful[command])
        )

        def where(entry: int) -> str:
            k = pair[entries[entry]]
            return at(self._commands[command[k]].token) + frame.name(int(state[k]))

        places[entries] = self.table.distributions(places[entries], first, where)

    def _changes(self, frame: Frame, words: Array, state: Array, branch: Array) -> Array:
        outcome, assignment = _expanded(self._first_assignment, branch)
        state, number, word = state[outcome], self._value[assignment], self._word[assignment]
        is_needed = np.bincount(number, minlength=1) > 0
        is_needed[0] = True
        needed, row = is_needed.nonzero()[0].tolist(), is_needed.cumsum() - 1
        if len(needed) * frame.size > 4 * MOST_AT_ONCE:
            raise Crowded
        values = np.zeros((len(needed), frame.size), np.int64)
        for k, term in enumerate((self._values[n - 1] for n in needed[1:]), 1):
            if term.may_fail:
                states = state[number == needed[k]]
                values[k, states] = _small(frame.among(states).values(term))
            else:
                values[k] = _small(frame.compact(term))
        new = values.ravel()[row[number] * frame.size + state] + self._offset[assignment]
        if (is_outside := (new < 0) | (new > self._span[assignment])).any():
            raise self._out_of_range(frame, state[(k := is_outside.argmax())], assignment[k])
        shift = self._shift[assignment]
        old = (words.ravel()[word * frame.size + state] >> shift) & self._mask[assignment]
        changes = np.zeros((len(words), len(branch)), np.int64)
        np.add.at(changes.ravel(), word * len(branch) + outcome, (new - old) << shift)
        return changes

    def _out_of_range(self, frame: Frame, state: int, assignment: int) -> InputError:
        variable, term, token = self._assignments[assignment]
        value = bare_excerpt(Integer(int(frame.among(np.array([state])).values(term)[0])))
        return fault(
            token,
            f"{variable.name} would become {value}, outside its range "
            f"[{variable.low}..{variable.high}]{frame.name(state)}",
        )


def _small(values: Array) -> Array:
    """What is past any variable's range stays past it, and fits a word."""
    return np.clip(values, -(1 << 40), 1 << 40) if values.dtype == object else values
