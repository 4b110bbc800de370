"""Claims about a closed loop, from ranges and proofs about the unrolled network."""

import math
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ...models.loop.description import Loop, outer_box
from ...models.loop.evidence import Escape, Safety
from ...models.loop.unrolling import Breach, unrolled
from ...models.network.proof import RANGE_METHODS
from ...models.numbers import Array
from ...models.property.batch import Batch
from ...models.run import Run
from ..verdict import Rejected, Verdict, insist
from .claims import PropertyProof
from .ranges import output_ranges
from .replay import check_proof
from .witness import check_violation

MAX_STAGE = 64
MAX_CELLS = 4096


class Tube:
    """Invariant: each trajectory's state at step t lies in sets[t], and after step `doubtful` it
    is safe at every step that has a set. At the last of them it lies in one of the pieces."""

    def __init__(self, loop: Loop, exact: bool, run: Run) -> None:
        self.loop, self._exact, self._run = loop, exact, run
        self.sets, self.doubtful = [loop.origin.outer], 0
        self.pieces = np.array(self.sets)
        self.fresh_starts: list[int] = []
        """The steps from which the whole set was followed, and not only its pieces."""
        self._unrolled = cache(partial(unrolled, loop))
        self._latest: tuple[Array, bool] | None = None

    def cut(self, cells: tuple[int, ...], is_fresh: bool) -> Array:
        """A grid over the last set. Unless fresh, each cell shrinks around the pieces in it."""
        insist(len(cells) == len(self.loop.states), "a stage needs cells for each state")
        insist(1 <= math.prod(cells) <= MAX_CELLS, "a stage has no cells, or too many")
        sides, numbers = [], np.arange(math.prod(cells))
        for (low, high), count in zip(self.sets[-1].T, cells, strict=True):
            # In order and from end to end, so the cells cover the set however the edges round.
            shares = np.arange(1, count) / count
            edges = np.sort([low, *np.clip(low * (1 - shares) + high * shares, low, high), high])
            numbers, place = np.divmod(numbers, count)
            sides.append([edges[place], edges[place + 1]])
        grid = np.array(sides).transpose(2, 1, 0)
        if is_fresh:
            return grid
        kept, (lower, upper) = [], self.pieces.swapaxes(0, 1)
        for low, high in grid:
            if (meets := ((lower <= high) & (low <= upper)).all(axis=1)).any():
                kept.append(
                    np.clip([lower[meets].min(axis=0), upper[meets].max(axis=0)], low, high)
                )
        return np.array(kept)

    def enclose(self, steps: int, cells: tuple[int, ...], is_fresh: bool, spare: bool) -> Array:
        """By cell and next step: lower and upper bounds on the state and the target's formulas."""
        loop, boxes = self.loop, self.cut(cells, is_fresh)
        insist(1 <= steps <= min(MAX_STAGE, loop.steps + 1 - len(self.sets)), "a stage is too long")
        noise = np.tile(outer_box(loop.disturbances), (len(boxes), 1, steps))
        region, network = (
            Batch(np.concatenate([boxes, noise], axis=2)),
            self._unrolled(steps).network,
        )
        method = RANGE_METHODS["linear"]
        ranges = output_ranges(network, region, method, self._exact, spare, self._run, None)
        block = len(loop.states) + len(loop.target.limits)
        ends = np.array([ranges.lower, ranges.upper])[..., : steps * block]
        found = ends.reshape(2, len(boxes), steps, block).transpose(1, 2, 0, 3)
        self._latest = found.copy(), is_fresh
        return found

    def advance(self, sets: Array) -> None:
        """Take on these sets, which must hold what was last enclosed."""
        if self._latest is None:
            raise Rejected("nothing has been enclosed")
        (found, is_fresh), self._latest = self._latest, None
        states, formulas = np.split(found, [len(self.loop.states)], axis=-1)
        insist(sets.shape == states[0].shape and np.isfinite(sets).all(), "a set is no finite box")
        insist(_within(states, sets), "a reachable set does not follow")
        self.fresh_starts += [len(self.sets) - 1] * is_fresh
        for box, most in zip(sets.copy(), formulas[:, :, 1].max(axis=0), strict=True):
            self.doubtful = self.doubtful if (most < 0).all() else len(self.sets)
            self.sets.append(box)
        self.pieces = states[:, -1]

    def can_repeat(self, step: int) -> bool:
        return (
            step in self.fresh_starts
            and step >= self.doubtful
            and _within(self.sets[-1], self.sets[step])
        )

    def repeat(self, step: int) -> None:
        """The plant is the same at all times, so back within that step's set, it all recurs."""
        insist(self.can_repeat(step), "the sets do not repeat")
        period = len(self.sets) - 1 - step
        while len(self.sets) <= self.loop.steps:
            self.sets.append(self.sets[-period])

    @property
    def unshown(self) -> int:
        """The last step at which the sets do not show safety."""
        is_whole = len(self.sets) > self.loop.steps and not self.loop.invariant
        return self.doubtful if is_whole else self.loop.steps


def _within(inner: Array, outer: Array) -> bool:
    return bool(
        ((outer[..., 0, :] <= inner[..., 0, :]) & (inner[..., 1, :] <= outer[..., 1, :])).all()
    )


class LoopProof:
    """A tube, and the property that the loop is safe in its first steps."""

    def __init__(self, tube: Tube, steps: int, run: Run) -> None:
        self.tube, self.steps, self.problem = tube, steps, unrolled(tube.loop, steps)
        self.property = PropertyProof(self.problem.network, self.problem.claim, run)

    @property
    def verdict(self) -> Verdict:
        is_proved = self.property.proved and self.tube.unshown <= self.steps
        return Verdict.PROVED if is_proved else Verdict.UNKNOWN


@dataclass(frozen=True, eq=False)
class Departure:
    breach: Breach
    verdict: Verdict = Verdict.VIOLATED


def check_escape(loop: Loop, escape: Escape) -> Departure:
    insist(escape.steps <= loop.steps, "its trajectory is longer than the claim")
    problem = unrolled(loop, escape.steps, only_last=True)
    violation = check_violation(problem.network, problem.claim, escape.point)
    return Departure(problem.breach(violation.input, violation.rows))


def check_safety(loop: Loop, evidence: Safety, exact: bool, run: Run) -> Tube:
    """Raises Rejected unless every trajectory keeps to the claim."""
    tube = Tube(loop, exact, run)
    try:
        for stage in evidence.plan.stages:
            tube.enclose(len(stage.sets), stage.cells, stage.is_fresh, False)
            tube.advance(stage.sets)
        if evidence.plan.repeats is not None:
            tube.repeat(evidence.plan.repeats)
        insist(tube.unshown <= evidence.searched <= loop.steps, "a step is not shown to be safe")
        problem = unrolled(loop, evidence.searched)
        check_proof(problem.network, problem.claim, evidence.tree, exact, run)
    except OverflowError as fault:
        raise Rejected(str(fault)) from None
    return tube
