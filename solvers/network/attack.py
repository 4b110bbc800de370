"""Looking for an unsafe input, among float32 points wherever the box has them."""

from functools import partial

import numpy as np

from ...models.numbers import Array, exact_array, nearest_float
from ...models.property.unsafe_set import Case, RowTable
from ...models.run import Run
from ...verify.network.claims import PropertyProof
from ...verify.network.witness import never_meets
from .descent import Region, descend

KEPT = 64
WORK_AT_ONCE = 1 << 21


class Found(Exception):
    """The checker has confirmed a counterexample, so the search is over."""


class Undecidable(Exception):
    """At some input, rounding in float32 may or may not break the property."""


def float32_inside(lower: Array, upper: Array) -> tuple[Array, Array]:
    """The narrowest float32 values within these limits. They cross if there is none."""
    low, high = lower.astype(np.float32), upper.astype(np.float32)
    low = np.where(low < lower, np.nextafter(low, np.inf), low)
    high = np.where(high > upper, np.nextafter(high, -np.inf), high)
    return low.astype(float), high.astype(float)


def row_scales(rows: RowTable) -> Array:
    """Each row's largest coefficient: rows in different units compare only after division."""
    largest = np.maximum(np.abs(rows.on_inputs).max(axis=1), np.abs(rows.on_outputs).max(axis=1))
    return np.where(largest > 0, largest, 1)


class Attack:
    """Keeps the points of one case that come nearest to being unsafe, and improves them."""

    def __init__(self, proof: PropertyProof, case: Case, run: Run) -> None:
        network = self.network = proof.network
        self.proof, self.case, self.run = proof, case, run
        self.rows = RowTable(case, network.inputs, network.outputs)
        self.scales = row_scales(self.rows)
        self.random = np.random.default_rng(run.seed)
        lower, upper = float32_inside(*case.box.inner)
        self.has_float32 = lower <= upper
        self.lower, self.upper = np.where(self.has_float32, [lower, upper], case.box.outer)
        self.radius = self.upper / 2 - self.lower / 2
        self.region = Region(self.lower, self.upper, case.box.rounded_ball)
        self.at_once = max(WORK_AT_ONCE // (8 * network.variables + self.rows.members.size), 1)
        self.at_once = min(self.at_once, 512)
        self.points, self.scores = np.zeros((0, network.inputs)), np.zeros(0)
        self._tried: set[bytes] = set()

    def _snap(self, points: Array) -> Array:
        points = self.region.project(points)
        return np.where(self.has_float32, points.astype(np.float32), points)

    def _row_values(self, points: Array, outputs: Array) -> Array:
        """By point and row: how far the row is from being met."""
        values = self.rows.values(points, outputs) / self.scales
        values[:, 0] = -np.inf
        return values

    def _slack(self, points: Array, outputs: Array) -> Array:
        """The same by point, disjunct and row."""
        return self._row_values(points, outputs)[:, self.rows.members]

    def score(self, points: Array) -> Array:
        """At most zero where a point appears to be unsafe."""
        scores = []
        for part in np.split(points, range(self.at_once, len(points), self.at_once)):
            self.run.check_time()
            scores.append(self._slack(part, self.network.evaluate(part)).max(axis=2).min(axis=1))
        return np.fmin(np.concatenate(scores), np.inf)

    def consider(self, points: Array) -> Array:
        """Score the points and keep the best. Raises Found if one is unsafe."""
        points = self._snap(points)
        scores = self.score(points)
        pool = np.concatenate([self.scores, scores])
        best = np.unique(pool, return_index=True)[1][:KEPT]
        self.points, self.scores = np.concatenate([self.points, points])[best], pool[best]
        self._report()
        return scores

    def sample(self, count: int) -> None:
        """Draw from a widened box and clip, so that faces and corners are hit too."""
        for start in range(0, count if self.case.disjuncts else 0, 8 * self.at_once):
            shape = (min(count - start, 8 * self.at_once), self.network.inputs)
            offsets = self.random.uniform(-1.4, 1.4, shape)
            offsets[0] = 0
            self.consider(self.lower + self.radius + self.radius * offsets)

    def climb(self, disjuncts: Array, restarts: int, steps: int) -> None:
        """Follow the gradient of each disjunct, from the centre and from random corners."""
        targets = np.tile(disjuncts, restarts)[: max(8 * self.at_once, restarts)]
        for start in range(0, len(targets), self.at_once):
            part = targets[start : start + self.at_once]
            offsets = self.random.uniform(-2, 2, (len(part), self.network.inputs))
            offsets[: len(disjuncts) * (not len(self.points))] = 0
            points = self._snap(self.lower + self.radius + self.radius * offsets)
            objective = partial(self._objective, self.rows.members[part])
            self.consider(descend(self.network, self.region, points, objective, steps, self.run)[0])

    def _objective(
        self, members: Array, points: Array, outputs: Array
    ) -> tuple[Array, dict[int, Array]]:
        """For each point the row of its disjunct that is furthest from being met."""
        values, each = self._row_values(points, outputs), np.arange(len(points))
        row = members[each, values[each[:, None], members].argmax(axis=1)]
        last = len(self.network.nodes) - 1
        return values[each, row], {0: self.rows.on_inputs[row], last: self.rows.on_outputs[row]}

    def check_decidable(self) -> None:
        """No split helps at an input where the rounding errors alone reach the unsafe set."""
        if self.network.is_noisy and len(self.points):
            point = exact_array(self.points[0])
            if self.case.box.contains(point) and not never_meets(
                self.network, point, self.case.disjuncts
            ):
                raise Undecidable

    def refine(self, rounds: int) -> None:
        """Move each kept point by shrinking steps, then start afresh."""
        self._descend(min(KEPT, self.at_once), rounds)
        self._report()
        self.points, self.scores = self.points[:1], self.scores[:1]

    def _descend(self, count: int, rounds: int) -> None:
        """Each round a point takes the best of some random steps and some down its gradient."""
        points, scores = self.points[:count], self.scores[:count]
        each = np.arange(len(points))
        for size in np.geomspace(0.5, 0.002, rounds):
            steps = self.random.uniform(-size, size, (8, *points.shape))
            steps[:3] = (
                -np.sign(self._gradient(points)) * size * np.array([2, 0.5, 0.1])[:, None, None]
            )
            trials = self._snap(points + self.radius * steps)
            results = self.score(trials.reshape(-1, points.shape[1])).reshape(8, -1)
            best = results.argmin(axis=0)
            better = results[best, each] < scores
            points[better], scores[better] = trials[best, each][better], results[best, each][better]
        order = np.argsort(self.scores)
        self.points, self.scores = self.points[order], self.scores[order]

    def _gradient(self, points: Array) -> Array:
        """Of the row that is furthest from being met, in the nearest disjunct."""
        values = self.network.trace(points)
        disjunct = self._slack(points, values[-1]).max(axis=2).argmin(axis=1)
        _, pending = self._objective(self.rows.members[disjunct], points, values[-1])
        return np.nan_to_num(self.network.pull_back(pending, values))

    def _report(self) -> None:
        if not self.scores[0] <= 0 or self.points[0].tobytes() in self._tried:
            return
        # Users replay a counterexample in float32, so it should be unsafe with room to spare.
        point = self.points[:1]
        drift = np.abs(
            self.network.evaluate(point.astype(np.float32)) - self.network.evaluate(point)
        )
        if not self.scores[0] < -32 * drift.max():
            self._descend(8, 24)
        self._tried.add(self.points[0].tobytes())
        self._confirm(self.points[0])

    def _confirm(self, point: Array) -> None:
        point, (lower, upper) = exact_array(point), self.case.box.exact
        outside = ~self.has_float32 & ((point <= lower) | (point >= upper))
        point[outside] = (lower[outside] + upper[outside]) / 2
        if self.proof.try_input(point):
            raise Found

    def offer(self, point: Array) -> None:
        """Try an exact point: near it in float32 if that will do, else as it is."""
        if self.proof.try_input(point):
            near = np.array([nearest_float(x) for x in point])
            nudges = self.random.integers(-2, 3, (64, len(near))) * np.spacing(
                near.astype(np.float32)
            )
            self.consider(np.vstack([near, near + nudges]))
            self._confirm(self._snap(near))
            raise Found
