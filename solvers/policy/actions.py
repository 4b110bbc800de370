"""Deciding which actions noise can bring about: cheap methods on all, then a search on the rest."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...models.network.proof import ProofTree
from ...models.numbers import Array, float_above, nearest_floats
from ...models.policy.evidence import Goal, Pair
from ...models.run import OutOfTime, Run
from ...verify.network.claims import PropertyProof
from ...verify.network.leads import batches, differences
from ...verify.network.rule import SPARE
from ...verify.policy.actions import NoisyActions
from ..network.dataset import as_fed, region_inside
from ..network.descent import descend
from ..network.search import search

RIVALS = 3
"""An action is bounded against this many of the best at the true observation."""
FEW, FIRST_SECONDS, HARD_SECONDS = 64, 0.25, 1.0
"""Of many or hard undecided actions, only those that a bound rests on are searched."""

Telling = Callable[[Run], Array]
"""Gives the choices that the bounds now rest on."""


class ActionSearch:
    def __init__(self, proof: NoisyActions, effort: float, run: Run) -> None:
        self.proof, self.effort, self.run = proof, effort, run
        self.controller, self.network = proof.controller, proof.network
        self._rows_tried, self._credit = set[int](), 2

    @np.errstate(all="ignore")
    def decide(self, known: dict[Pair, Array], telling: Telling) -> None:
        """`known` has inputs to try."""
        proof = self.proof
        with suppress(OutOfTime):
            self._bound()
            undecided = proof.undecided
            pairs = np.array([pair for pair in known if undecided[pair]])
            for part in batches(self.network, pairs):
                inputs = np.array([known[row, k] for row, k in part.tolist()])
                proof.by_inputs(part[:, 0], part[:, 1], inputs)
            for part in self._each(batches(self.network, np.argwhere(proof.undecided)), "attacked"):
                self._attack(*part.T)
            deadline = min(time.monotonic() + self.effort, self.run.deadline)
            self.run = replace(self.run, deadline=deadline)
            self._search_all(telling)

    def _search_all(self, telling: Telling) -> None:
        """The actions that have had the least time go next, and get four times as much."""
        allowed = np.full(self.proof.possible.shape, FIRST_SECONDS)
        while self.effort and (left := self.proof.undecided & (allowed < np.inf)).any():
            if left.sum() > FEW or allowed[left].min() > HARD_SECONDS:
                left &= telling(self.run)[self.controller.choices]
                if not left.any():
                    return
            seconds = float(allowed[left].min())
            pairs = np.argwhere(left & (allowed == seconds)).tolist()
            for row, output in self._each(pairs, "searched"):
                self._search_row(row)
                if self.proof.undecided[row, output]:
                    timed_out = self._search(Goal(row, output), seconds)
                    allowed[row, output] = 4 * seconds if timed_out else np.inf

    def _search_row(self, row: int) -> None:
        """One proof that the true action leads is quicker than one for each of its rivals.

        It shows nothing if it fails, so it is tried only while it mostly succeeds.
        """
        proof = self.proof
        taken, possible = np.flatnonzero(proof.taken[row]), proof.possible[row]
        if self._credit and row not in self._rows_tried and len(taken) == 1 and possible.sum() > 2:
            self._rows_tried.add(row)
            self._search(goal := Goal(row, int(taken[0]), leads=True), 2 * FIRST_SECONDS)
            self._credit += 1 if goal in proof.evidence.trees else -1

    def _each(self, parts: list[Any], done: str) -> Iterable[Any]:
        for count, part in enumerate(parts):
            self.run.check_time()
            self.run.progress(lambda count=count: count / len(parts), f"of the actions {done}")
            yield part

    def _bound(self) -> None:
        controller, undecided = self.controller, self.proof.undecided
        parts = batches(self.network, np.flatnonzero(undecided.any(axis=1)))
        for part in self._each(parts, "bounded"):
            scores = self.network.evaluate(controller.points(part))
            best = np.argsort(np.where(controller.offered[part], -scores, np.inf))[:, :RIVALS]
            places, outputs = np.nonzero(undecided[part])
            rows, outputs, rivals = np.broadcast_arrays(
                part[places, None], outputs[:, None], best[places]
            )
            useful = controller.offered[rows, rivals] & (rivals != outputs)
            self.proof.by_bounds(rows[useful], outputs[useful], rivals[useful], SPARE)

    def _lag(
        self, rows: Array, own: Array, _: Array, scores: Array
    ) -> tuple[Array, dict[int, Array]]:
        """How far each action is behind the best, with a little room so that float32 agrees."""
        is_rival = self.controller.offered[rows] & (own[:, None] != np.arange(scores.shape[1]))
        best = np.where(is_rival, scores, -np.inf).argmax(axis=1)
        forms = differences(best, own, scores.shape[1])
        lag = np.vecdot(forms, scores) + 1e-5 * np.abs(scores).max(axis=1)
        return lag, {len(self.network.nodes) - 1: forms}

    def _attack(self, rows: Array, outputs: Array) -> None:
        points, objective = self.controller.points(rows), partial(self._lag, rows, outputs)
        radii = np.full(len(rows), float_above(self.proof.eps))
        region = region_inside(self.proof.noise, points, radii)
        found, lags = descend(self.network, region, region.project(points), objective, 24, self.run)
        if (wins := lags < 0).any():
            self.proof.by_inputs(rows[wins], outputs[wins], as_fed(found, points)[wins])

    def _search(self, goal: Goal, seconds: float) -> bool:
        """Whether it ran out of time."""
        run = Run(min(time.monotonic() + seconds, self.run.deadline), self.run.seed)
        attempt = PropertyProof(self.network, self.proof.claim(goal), run)
        tree = search(attempt, run)
        if attempt.violation:
            outputs = np.flatnonzero(self.proof.undecided[goal.row])
            found = np.tile(nearest_floats(attempt.violation.input), (len(outputs), 1))
            self.proof.by_inputs(np.full(len(outputs), goal.row), outputs, found)
        elif isinstance(tree, ProofTree):
            self.proof.by_search(goal, attempt, tree)
        return time.monotonic() > run.deadline
