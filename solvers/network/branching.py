"""Branch and bound on the input box of one case, by driving the checker's steps."""

from functools import partial
from typing import Any

import numpy as np

from ...models.network.activations import Ramp
from ...models.network.proof import ExactSteps, Hints
from ...models.numbers import Array
from ...verify.network.goals import CaseProof, Goals
from ...verify.network.loans import Loan
from ...verify.network.rule import SPARE, Bound
from .attack import Attack
from .crew import Borrower
from .hints import choose_hints
from .log import ProofLog
from .splitting import choose_inputs
from .ties import settle

LEAST_CUT = 1 / 64
"""Of a box's side. A smaller cut is not worth its place in the certificate."""

EXACT_STEPS = 64


class _Worst:
    """For each goal of a batch, the bound of the disjunct that is furthest from closing."""

    def __init__(self, proof: CaseProof) -> None:
        count, network = len(proof.batch), proof.network
        self.value = np.full(count, np.inf)
        self.tied = np.zeros(count, bool)
        self.gradient = np.zeros((count, network.inputs))
        self.weights = {i: np.zeros((count, layer.size)) for i, layer in network.layers.items()}

    def update(self, goals: Array, bound: Bound, spare: Array) -> None:
        np.minimum.at(self.value, goals, bound.value)
        worst = np.flatnonzero((bound.value == self.value[goals]) & (bound.value <= 0))
        goals = goals[worst]
        self.tied[goals] = ~(bound.value[worst] < -4 * spare[worst])
        self.gradient[goals] = bound.gradient[worst]
        for index, coefficients in bound.coefficients.items():
            self.weights[index][goals] = np.abs(coefficients[worst])


class Brancher:
    def __init__(
        self, proof: CaseProof, attack: Attack, log: ProofLog, at_root: dict[int, ExactSteps]
    ) -> None:
        self.proof, self.attack, self.log = proof, attack, log
        self.visited = 0
        self.met_tie = False
        self._given_up = 0.0
        self._at_root = dict(at_root)
        self._outer = np.array(proof.case.box.outer)
        self._exact_credit = 4.0
        self._credit_lent = 0.0

    @property
    def waiting(self) -> int:
        return sum(map(len, self.proof.waiting))

    @property
    def at_once(self) -> int:
        return self.proof.goals_at_once

    @property
    def open_goals(self) -> list[Goals]:
        """Between two steps: those that wait here, and those that are lent."""
        return self.proof.waiting + self.proof.lent

    def unproved(self) -> float:
        """The share of the case's box, by volume, that may still hold an unsafe input."""
        goals = [*self.open_goals, self.proof.batch[self.proof.batch.unfinished]]
        return self._given_up + sum(self._volume(part.limits) for part in goals)

    def _volume(self, limits: Array) -> float:
        box, (lower, upper) = limits[..., : self.proof.network.inputs] / 2, self._outer / 2
        sides = np.where(upper > lower, (box[1] - box[0]) / (upper - lower), 1)
        return float(sides.prod(axis=1).sum())

    def stub(self) -> Borrower:
        return partial(_borrow, self.proof.stub(), self.log.ramp)

    def lend(self, count: int) -> tuple[Loan[Goals], float]:
        return self.proof.lend(count), self._exact_credit

    def findings(self) -> tuple[Any, ...]:
        earned = self._exact_credit - self._credit_lent
        return self.proof.receipt(), self.log, self.visited, self.met_tie, self._given_up, earned

    def join(self, lent: tuple[Loan[Goals], float], findings: tuple[Any, ...]) -> int:
        receipt, log, visited, met_tie, given_up, earned = findings
        self.proof.take_back(receipt, self.log.graft(log, lent[0].goals.labels))
        self.visited += visited
        self.met_tie |= met_tie
        self._given_up += given_up
        self._exact_credit = max(self._exact_credit + earned, 0)
        return visited

    def step(self) -> int:
        """Work on one batch of goals, and return how many there were."""
        proof = self.proof
        proof.take()
        nodes = proof.batch.labels
        self.visited += len(nodes)
        while self._at_root:
            self._refute_exactly(0, *self._at_root.popitem())
        worst = _Worst(proof)
        made = self._refute(worst)
        closed = ~proof.batch.open
        box, unrefuted = proof.relaxation.box, proof.unrefuted()
        cuts = np.where(np.abs(unrefuted - box) > LEAST_CUT * (box[1] - box[0]), unrefuted, np.nan)
        variables, points, children = self._splits(np.where(np.isnan(cuts), box, cuts), worst)
        cuts[:, variables < 0] = np.nan
        is_cut = np.count_nonzero(~np.isnan(cuts), axis=(0, 2)) > 0
        for goals, disjuncts, hints in made:
            useful = closed[goals, disjuncts] | is_cut[goals]
            self.log.refuted(nodes[goals], disjuncts, hints, useful)
        self.log.branched(nodes, cuts, variables, points, children)
        proof.branch(cuts, variables, points, children)
        return len(nodes)

    def _refute(self, worst: _Worst) -> list[tuple[Array, Array, Hints]]:
        """Bound every open disjunct of the batch, and return the steps taken."""
        proof, made = self.proof, []
        pairs, at_once = np.array(np.nonzero(proof.batch.open)), proof.refutations_at_once
        for start in range(0, pairs.shape[1], at_once):
            goals, disjuncts = pairs[:, start : start + at_once]
            hints = choose_hints(proof, self.attack.scales, goals, disjuncts)
            spare = SPARE * proof.magnitude(goals, disjuncts, hints.multipliers)
            worst.update(goals, proof.refute(goals, disjuncts, hints, SPARE), spare)
            made.append((goals, disjuncts, hints))
        return made

    def _splits(self, box: Array, worst: _Worst) -> tuple[Array, Array, Array]:
        """For each goal the input to split (or -1), the point, and the first child."""
        batch = self.proof.batch
        variables, points = np.full(len(batch), -1), np.zeros(len(batch))
        children = np.zeros(len(batch), int)
        if not len(goals := np.flatnonzero(batch.unfinished)):
            return variables, points, children
        lower, upper = open_box = box[:, goals]
        middle, gradient = lower / 2 + upper / 2, worst.gradient[goals]
        scores = self.attack.consider(np.vstack([middle, np.where(gradient > 0, lower, upper)]))
        weights = {index: weight[goals] for index, weight in worst.weights.items()}
        variables[goals] = choose_inputs(self.proof.relaxation, goals, open_box, gradient, weights)
        points[goals] = middle[np.arange(len(goals)), variables[goals]]
        self._settle_ties(np.flatnonzero(batch.unfinished & (worst.tied | (variables < 0))))
        variables[~batch.unfinished] = -1
        self._given_up += self._volume(box[:, batch.unfinished & (variables < 0)])
        # The goals nearest to a violation get the lowest labels, and so are taken first.
        goals = goals[np.argsort(scores.reshape(2, -1).min(axis=0))]
        goals = goals[variables[goals] >= 0]
        children[goals] = self.log.new_nodes(2 * len(goals)) + 2 * np.arange(len(goals))
        return variables, points, children

    def _refute_exactly(self, goal: int, disjunct: int, steps: ExactSteps) -> None:
        self.proof.refute_exactly(goal, disjunct, steps)
        self.log.exact.setdefault(int(self.proof.batch.labels[goal]), {})[disjunct] = steps

    def _settle_ties(self, goals: Array) -> None:
        """Rationals are slow, so each failure must be earned back by rounds in floats."""
        self._exact_credit += 1 / 16
        self.met_tie |= bool(len(goals))
        for goal in goals.tolist():
            if self._exact_credit < 1:
                return
            exact = self.proof.exact_goal(goal)
            for disjunct in np.flatnonzero(self.proof.batch.open[goal]).tolist():
                rows = self.proof.case.disjuncts[disjunct]
                steps = settle(exact, rows, EXACT_STEPS, self.attack.offer)
                if steps is None:
                    self._exact_credit -= 1
                    break
                self._refute_exactly(goal, disjunct, steps)


def _borrow(
    stub: CaseProof, ramp: Ramp, lent: tuple[Loan[Goals], float], attack: Attack
) -> Brancher:
    (loan, credit), log = lent, ProofLog(ramp)
    log.new_nodes(len(loan.goals))
    part = Brancher(stub.borrow(loan, attack.run), attack, log, {})
    part._exact_credit = part._credit_lent = credit
    return part
