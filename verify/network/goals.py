"""The state of a proof, and the only steps that change it.

A goal is a set of limits on the variables, with the disjuncts still open there.
Invariant: every unsafe input lies, with its neurons' values, within the limits of a goal in
which its disjunct is open. When no goal is left, no input is unsafe.

The search and `recheck` both drive this class, so a certificate is the log of its steps.
"""

from copy import copy
from dataclasses import dataclass

import numpy as np

from ...models.network.activations import Ramp
from ...models.network.graph import Network
from ...models.network.proof import Choices, ExactSteps, Hints, Method
from ...models.numbers import Array
from ...models.property.unsafe_set import Case, RowTable
from ...models.run import Run
from ..verdict import insist
from .exact import ExactGoal, check_steps
from .loans import Ledger, Loan, Receipt
from .rule import FLOOR, Bound, Relaxation

MAX_BATCH = 512
BATCH_ENTRIES = 1 << 20


@dataclass(frozen=True, eq=False)
class Goals:
    labels: Array
    """The caller's names for the goals. They carry no meaning here."""
    limits: Array
    open: Array

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def unfinished(self) -> Array:
        return np.asarray(self.open.any(axis=1))

    def __getitem__(self, which: Array | slice) -> "Goals":
        return Goals(self.labels[which], self.limits[:, which], self.open[which])

    @staticmethod
    def joined(parts: "list[Goals]") -> "Goals":
        return Goals(
            np.concatenate([goals.labels for goals in parts]),
            np.concatenate([goals.limits for goals in parts], axis=1),
            np.concatenate([goals.open for goals in parts]),
        )


def root_limits(network: Network, lower: Array, upper: Array) -> Array:
    """For one box, or for a row of boxes, with nothing known of the neurons."""
    sides = np.atleast_2d(lower, upper)
    limits = np.full((2, len(sides[0]), network.variables), np.inf)
    limits[0] = -np.inf
    limits[..., : network.inputs] = sides
    return limits


class CaseProof:
    """Each round: `take` a batch, `refute` what can be refuted, and `branch`."""

    def __init__(self, network: Network, case: Case, ramp: Ramp, label: int, run: Run) -> None:
        self.network, self.case, self.run = network, case, run
        self.method = Method(intervals=True, ramp=ramp)
        self.rows = RowTable(case, network.inputs, network.outputs)
        everything = np.ones((1, len(case.disjuncts)), bool)
        self.batch = Goals(np.array([label]), root_limits(network, *case.box.outer), everything)
        self.waiting, self.batch = [self.batch], self.batch[:0]
        self._abandoned = False
        self._ledger: Ledger[Goals] = Ledger()
        entries = sum(node.size for node in network.nodes) + len(case.disjuncts)
        self.goals_at_once = min(max(BATCH_ENTRIES // entries, 1), MAX_BATCH)
        longest = self.rows.members.shape[1]
        self.refutations_at_once = max(
            BATCH_ENTRIES // (longest * network.width + network.variables), 1
        )
        """More would take more memory than they need to."""

    @property
    def proved(self) -> bool:
        return not (self.waiting or self.batch.open.any() or self._abandoned or self.lent)

    @property
    def lent(self) -> list[Goals]:
        return list(self._ledger.lent.values())

    def _newest(self, room: int) -> Goals:
        parts = []
        while self.waiting and room:
            goals = self.waiting.pop()
            if len(goals) > room:
                self.waiting.append(goals[np.arange(room, len(goals))])
            parts.append(goals[:room])
            room -= len(parts[-1])
        return Goals.joined(parts)

    def lend(self, count: int) -> Loan[Goals]:
        goals = self._newest(count)
        return Loan(self._ledger.lend(goals), goals)

    def stub(self) -> "CaseProof":
        """A copy with no goals, to send to those who will borrow some."""
        stub = copy(self)
        stub.waiting, stub.batch, stub._ledger = [], self.batch[:0], self._ledger.stub()
        for of_last_batch in ("relaxation", "_bounded", "_hull"):
            vars(stub).pop(of_last_batch, None)
        return stub

    def borrow(self, loan: Loan[Goals], run: Run) -> "CaseProof":
        """A proof of the loan's goals alone, which it labels from 0."""
        part, goals = copy(self), loan.goals
        part.run, part._ledger = run, self._ledger.borrow(loan.ticket)
        part.waiting = [Goals(np.arange(len(goals)), goals.limits, goals.open)]
        return part

    def receipt(self) -> Receipt[tuple[list[Goals], bool]]:
        insist(not self.batch.open.any(), "a goal was left open")
        return self._ledger.receipt((self.waiting, self._abandoned))

    def take_back(self, receipt: Receipt[tuple[list[Goals], bool]], labels: Array) -> None:
        """`labels` has the new name for each of the borrower's."""
        left, abandoned = receipt.left
        left = [Goals(labels[goals.labels], goals.limits, goals.open) for goals in left]
        self._ledger.redeem(receipt.ticket)
        self._abandoned |= abandoned
        self.waiting += left

    def take(self) -> None:
        """Make the newest goals the batch, and tighten the limits on their neurons."""
        insist(not self.batch.open.any(), "a goal was left open")
        self.batch = self._newest(self.goals_at_once)
        self.relaxation = Relaxation(
            self.network, self.batch.limits, self.method, self.run, self.case.box.rounded_ball
        )
        self._bounded = np.zeros_like(self.batch.open)
        self._hull = np.full_like(self.relaxation.box, np.inf)
        self._hull[1] = -np.inf

    def magnitude(self, goals: Array, disjuncts: Array, multipliers: Array) -> Array:
        """A bound on the magnitudes that Σ multiplier·row is summed from."""
        rows, magnitudes = self.rows, self.relaxation.magnitudes
        members = rows.members[disjuncts]
        sizes = np.abs(rows.constant[members]) + FLOOR
        for matrix, magnitude in (
            (rows.on_inputs, magnitudes[0]),
            (rows.on_outputs, magnitudes[-1]),
        ):
            sizes += np.vecdot(np.abs(matrix[members]), magnitude[goals, None])
        return np.vecdot(multipliers, sizes)

    def combination(
        self,
        goals: Array,
        disjuncts: Array,
        multipliers: Array,
        choices: Choices | Array | None,
        pushes: Array | None,
        spare: Array | float,
    ) -> Bound:
        """A lower bound on Σ multiplier·row + Σ push·(variable - its limit).

        At an unsafe input that sum is at most 0. With `Choices` all the rows are about one goal,
        and `pushes` has their columns. `spare`, times the rows' magnitude, only weakens the bound.
        """
        network, relaxation = self.network, self.relaxation
        self.run.check_time()
        insist(((multipliers >= 0) & (multipliers <= 1)).all(), "a multiplier is not in [0, 1]")
        on_inputs, on_outputs, constant = self.rows.combine(disjuncts, multipliers)
        pending = {0: on_inputs, len(network.nodes) - 1: on_outputs}
        magnitude = self.magnitude(goals, disjuncts, multipliers)
        error = np.abs(spare) * magnitude
        if isinstance(choices, Choices):
            lines, variables = relaxation.chosen_lines(goals[0], choices), choices.columns
        else:
            lines, variables = relaxation.given_lines(goals, choices), np.arange(network.variables)
        if pushes is not None:
            limits = choices.limits if isinstance(choices, Choices) else None
            lower, upper = self.batch.limits[:, goals][..., variables] if limits is None else limits
            constant = constant - np.maximum(pushes * lower, pushes * upper).sum(axis=1)
            magnitude = magnitude + np.vecdot(
                np.abs(pushes), np.maximum(np.abs(lower), np.abs(upper))
            )
            for index, span in network.columns.items():
                own = slice(*np.searchsorted(variables, [span.start, span.stop]))
                source = network.layers[index].source if index else 0
                push = np.zeros((len(goals), span.stop - span.start))
                push[:, variables[own] - span.start] = pushes[:, own]
                pending[source] = pending.get(source, 0) + push
                magnitude += np.vecdot(np.abs(push), relaxation.magnitudes[source][goals])
        delta = relaxation.delta + multipliers.shape[1] * 2.0**-50
        return relaxation.bound(goals, pending, constant, delta * magnitude + error, lines)

    def refute(self, goals: Array, disjuncts: Array, hints: Hints, spare: float = 0) -> Bound:
        """A positive bound closes the disjunct. Any bound confines the unsafe inputs of a box."""
        bound = self.combination(
            goals, disjuncts, hints.multipliers, hints.slopes, hints.pushes, spare
        )
        closed = bound.value > 0
        self.batch.open[goals[closed], disjuncts[closed]] = False
        if self.relaxation.ball is None:
            self._confine(
                goals[~closed], disjuncts[~closed], bound.value[~closed], bound.gradient[~closed]
            )
        return bound

    def _confine(self, goals: Array, disjuncts: Array, value: Array, gradient: Array) -> None:
        """An unsafe x has |gradient[i]|·|x[i] - corner[i]| ≤ -value, for each i."""
        lower, upper = self.relaxation.box[:, goals]
        distance = np.nextafter(-value[:, None] / np.abs(gradient), np.inf)
        low = np.where(gradient < 0, np.nextafter(upper - distance, -np.inf), lower)
        high = np.where(gradient > 0, np.nextafter(lower + distance, np.inf), upper)
        np.minimum.at(self._hull[0], goals, np.fmax(low, lower))
        np.maximum.at(self._hull[1], goals, np.fmin(high, upper))
        self._bounded[goals, disjuncts] = True

    def exact_goal(self, goal: int) -> ExactGoal:
        """The goal's box, in rationals, with nothing known of its neurons."""
        whole = ExactGoal.within(self.network, self.case.box, self.method, self.run)
        return whole.narrowed(self.relaxation.box[0, goal], self.relaxation.box[1, goal])

    def refute_exactly(self, goal: int, disjunct: int, steps: ExactSteps) -> None:
        check_steps(self.exact_goal(goal), self.case.disjuncts[disjunct], steps)
        self.batch.open[goal, disjunct] = False

    def unrefuted(self) -> Array:
        """For each goal, a box around the inputs that may still be unsafe."""
        confined = (self._bounded | ~self.batch.open).all(axis=1) & self.batch.unfinished
        return np.where(confined[:, None], self._hull, self.relaxation.box)

    def branch(self, cuts: Array, variables: Array, points: Array, children: Array) -> Array:
        """Shrink each open goal's box to `cuts`, as far as is justified, and split the goal.

        Its halves are labelled children and children + 1, and lower labels are taken first. An
        open goal with a negative variable is given up; the labels of those are returned.
        """
        box, unrefuted = self.batch.limits[..., : self.network.inputs], self.unrefuted()
        box[0] = np.maximum(box[0], np.minimum(np.fmax(cuts[0], box[0]), unrefuted[0]))
        box[1] = np.minimum(box[1], np.maximum(np.fmin(cuts[1], box[1]), unrefuted[1]))
        is_open = self.batch.unfinished
        given_up = self.batch.labels[is_open & (variables < 0)]
        split = np.flatnonzero(is_open & (variables >= 0))
        split = split[np.argsort(children[split])]
        variables, points = variables[split], points[split]
        insist(np.isfinite(points).all(), "a split's point is not finite")
        halves = self.batch[np.repeat(split, 2)]
        below = np.arange(0, len(halves), 2)
        lower, upper = halves.limits
        upper[below, variables] = np.minimum(upper[below, variables], points)
        lower[below + 1, variables] = np.maximum(lower[below + 1, variables], points)
        halves.labels[below], halves.labels[below + 1] = children[split], children[split] + 1
        self._abandoned |= bool(len(given_up))
        self.waiting += [halves] * bool(len(halves))
        self.batch = self.batch[:0]
        return given_up
