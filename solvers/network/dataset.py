"""Deciding the points of a data set: cheap methods on all, then a search on what is left."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...models.lipschitz.evidence import Question
from ...models.network.perturbation import Perturbation
from ...models.network.proof import ProofTree
from ...models.numbers import Array, float_above, float_below, nearest_floats
from ...models.run import Run
from ...verify.lipschitz.proof import LipschitzProof
from ...verify.network.claims import PropertyProof
from ...verify.network.dataset import DatasetProof
from ...verify.network.leads import Winning, differences
from ...verify.network.rule import SPARE
from ..lipschitz.search import search as search_slopes
from .attack import float32_inside
from .descent import Region, descend
from .search import search

SDP_NEURONS, SDP_POINTS = 1000, 50
"""LipSDP repays its time on a network this small, with this many points."""
BISECTIONS = 9
CLOSE_ENOUGH = 1.01


class Known(NamedTuple):
    """For each point, what has been shown elsewhere. It only steers the search."""

    certified: Array
    radii: Array
    distances: Array


@np.errstate(all="ignore")
def bound_slopes(proof: DatasetProof, run: Run) -> LipschitzProof | None:
    """Certify what a Lipschitz bound can. For images in ℓ∞ that is nothing."""
    network = proof.network
    if proof.perturbation.norm == "inf" and network.inputs > 16:
        return None
    run = Run(run.share(0.25).deadline, run.seed)
    slopes = LipschitzProof(network, Question(), np.zeros((2, 0)), run)
    is_worth_it = network.variables - network.inputs <= SDP_NEURONS
    method = "sdp" if is_worth_it and len(proof.leads) >= SDP_POINTS else "product"
    search_slopes(slopes, method, "auto", run)
    proof.by_lipschitz(slopes)
    return slopes


class DatasetSearch:
    """For as many points as make one batch."""

    def __init__(self, proof: DatasetProof, known: Known, run: Run) -> None:
        self.proof, self.known, self.run = proof, known, run
        self.network, self.perturbation = proof.network, proof.perturbation
        self.trees: dict[int, ProofTree] = {}

    def _open(self) -> Array:
        if self.perturbation.eps is None:
            return np.flatnonzero(self.proof.correct)
        return self.proof.undecided[~self.known.certified[self.proof.undecided]]

    @np.errstate(all="ignore")
    def sweep(self) -> None:
        """The cheap methods."""
        by_bounds = partial(self.proof.by_bounds, spare=SPARE)
        if (eps := self.perturbation.eps) is None:
            if len(which := self._open()):
                self._bracket(which)
            return
        for stage in (
            partial(by_bounds, method="interval"),
            self._attack,
            partial(by_bounds, method="linear"),
        ):
            if len(which := self._open()):
                stage(which, np.full(len(which), float_above(eps)))

    @np.errstate(all="ignore")
    def settle(self, effort: float) -> None:
        """So many seconds of search for each point that is left."""
        for point in self._open().tolist():
            deadline = time.monotonic() + effort
            if (eps := self.perturbation.eps) is None:
                self._narrow(point, deadline)
            else:
                self._search(point, float_above(eps), deadline)
            self.run.check_time()

    def _lead(self, which: Array, _: Array, outputs: Array) -> tuple[Array, dict[int, Array]]:
        """The lead where it is thinnest, with a little room so that float32 agrees."""
        rule, count = self.proof.rule, outputs.shape[1]
        if isinstance(rule, Winning):
            own = rule.classes[which]
            rivals = np.where(own[:, None] == np.arange(count), -np.inf, outputs).argmax(axis=1)
            rows = differences(own, rivals, count)
        else:
            sides = np.hstack([outputs - rule.floor[which], rule.ceiling[which] - outputs])
            rows = np.vstack([np.eye(count), -np.eye(count)])[sides.argmin(axis=1)]
        lead = rule.least(which, outputs, outputs) + 1e-5 * np.abs(outputs).max(axis=1)
        return lead, {len(self.network.nodes) - 1: rows}

    def _attack(self, which: Array, radii: Array) -> Array:
        points = self.proof.points(which)
        region = region_inside(self.perturbation, points, radii)
        objective = partial(self._lead, which)
        found, scores = descend(
            self.network, region, region.project(points), objective, 16, self.run
        )
        broken = scores < 0
        if broken.any():
            broken[broken] = self.proof.by_attack(which[broken], as_fed(found, points)[broken])
        return broken

    def _bracket(self, which: Array) -> None:
        """Start from where the tangent says that the lead is lost."""
        proof = self.proof
        values = self.network.trace(proof.points(which))
        _, pending = self._lead(which, values[0], values[-1])
        dual = {"inf": 1, "2": 2, "1": np.inf}[self.perturbation.norm]
        guess = proof.leads[which] / np.linalg.norm(
            self.network.pull_back(pending, values), dual, 1
        )
        guess = np.where(np.isfinite(guess) & (guess > 0), guess, 1.0)
        _bisect(lambda radii: ~self._attack(which, radii), guess)
        guess = np.minimum(guess, proof.distances[which]) / 2
        _bisect(lambda radii: proof.by_bounds(which, radii, "linear", SPARE), guess)

    def _narrow(self, point: int, deadline: float) -> None:
        proof, known = self.proof, self.known
        while (
            (low := max(proof.radii[point], known.radii[point]))
            and (high := min(proof.distances[point], known.distances[point])) > CLOSE_ENOUGH * low
            and low < 1e30
        ):
            if not self._search(point, float(math.sqrt(low * min(high, 4 * low))), deadline):
                return

    def _search(self, point: int, radius: float, deadline: float) -> bool:
        """Whether the search settled the point at this radius."""
        run = Run(min(deadline, self.run.deadline), self.run.seed, self.run.progress)
        attempt = PropertyProof(self.network, self.proof.claim(point, radius), run)
        tree = search(attempt, run)
        if attempt.violation:
            found = nearest_floats(attempt.violation.input)
            return bool(self.proof.by_attack(np.array([point]), found[None])[0])
        if isinstance(tree, ProofTree):
            self.proof.by_search(point, radius, attempt)
            self.trees[point] = tree
        return isinstance(tree, ProofTree)


def region_inside(perturbation: Perturbation, points: Array, radii: Array) -> Region:
    """Its sides are in float32. An input with no room for that stays where it is."""
    lower, upper, ball = perturbation.around(points, radii)
    if clip := perturbation.clip:
        lower = np.maximum(lower, float_above(clip[0]))
        upper = np.minimum(upper, float_below(clip[1]))
    # The box was rounded outward, and ε upward.
    reach = perturbation.reach(radii)
    reach = reach - np.spacing(np.abs(points) + reach) * 8
    lower, upper = float32_inside(
        np.maximum(lower, points - reach), np.minimum(upper, points + reach)
    )
    return Region(
        np.where(lower > upper, points, lower), np.where(lower > upper, points, upper), ball
    )


def as_fed(found: Array, points: Array) -> Array:
    """In float32, but for the inputs that have not moved."""
    return np.where(found == points, points, found.astype(np.float32))


def _bisect(holds: Callable[[Array], Array], radii: Array) -> None:
    """Close in on where `holds` stops being true, by factors of four until it is bracketed."""
    low, high = np.zeros(len(radii)), np.full(len(radii), np.inf)
    for _ in range(BISECTIONS):
        held = holds(radii)
        low, high = np.where(held, radii, low), np.where(held, high, radii)
        radii = np.where(np.isinf(high), 4 * low, np.where(low > 0, np.sqrt(low * high), high / 4))
