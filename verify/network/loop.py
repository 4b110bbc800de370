"""Claims about a closed loop, from ranges and proofs about the unrolled network."""

import math
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ...models.loop.description import Loop, outer_box
from ...models.loop.evidence import Escape, Safety
from ...models.loop.unrolling import Breach, unrolled
from ...models.network.graph import Network
from ...models.network.proof import RANGE_METHODS
from ...models.numbers import Array, floats_below, nearest_floats
from ...models.property.batch import Batch
from ...models.run import Run
from ..verdict import Rejected, Verdict, insist
from .claims import PropertyProof
from .ranges import output_ranges
from .replay import check_proof
from .witness import check_violation

MAX_STAGE = 64
MAX_CELLS = 4096
MAX_UNROLLED = 256
MAX_TABLE = 1 << 24


def most_steps(loop: Loop, limit: int) -> int:
    """That one network may have, as its tables grow with the square of its outputs and inputs."""
    fitting = math.isqrt(MAX_TABLE // (loop.block * (loop.block + len(loop.disturbances))))
    return max(min(fitting, limit), 1)


def most_cells(loop: Loop, steps: int) -> int:
    return min(MAX_TABLE // (steps * (loop.block + len(loop.disturbances))), MAX_CELLS)


def _blocks(
    loop: Loop, network: Network, steps: int, boxes: Array, exact: bool, spare: bool, run: Run
) -> Array:
    """By box of inputs and step: lower and upper bounds on the state and the target's formulas."""
    ranges = output_ranges(network, Batch(boxes), RANGE_METHODS["linear"], exact, spare, run, None)
    ends = np.array([ranges.lower, ranges.upper])[..., : steps * loop.block]
    return ends.reshape(2, len(boxes), steps, loop.block).transpose(1, 2, 0, 3)


class Tube:
    """Invariant: each trajectory's state at step t lies in sets[t], and after step `doubtful` it
    is safe at every step that has a set. At the last of them it lies in one of the pieces."""

    def __init__(self, loop: Loop, exact: bool, run: Run) -> None:
        self.loop, self._exact, self._run = loop, exact, run
        self.sets, self.doubtful = [loop.origin.outer], 0
        self.pieces = np.array(self.sets)
        self.fresh_starts: list[int] = []
        """The steps from which the whole set was followed, and not only its pieces."""
        self._unrolled = cache(partial(unrolled, loop, run=run))
        self._latest: tuple[Array, bool] | None = None

    def _cut(self, cells: tuple[int, ...], is_fresh: bool) -> Array:
        """A grid over the last set. Unless fresh, each cell shrinks around the pieces in it."""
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
            self._run.check_time()
            if (meets := ((lower <= high) & (low <= upper)).all(axis=1)).any():
                kept.append(
                    np.clip([lower[meets].min(axis=0), upper[meets].max(axis=0)], low, high)
                )
        return np.array(kept)

    def enclose(self, steps: int, cells: tuple[int, ...], is_fresh: bool, spare: bool) -> Array:
        """Bounds on the blocks of the next steps, by cell."""
        loop, left = self.loop, self.loop.steps + 1 - len(self.sets)
        insist(1 <= steps <= min(most_steps(loop, MAX_STAGE), left), "a stage is too long")
        insist(len(cells) == len(loop.states), "a stage needs cells for each state")
        insist(min(cells) > 0, "a stage has no cells")
        insist(math.prod(cells) <= most_cells(loop, steps), "a stage has too many cells")
        grid = self._cut(cells, is_fresh)
        noise = np.tile(outer_box(loop.disturbances), (len(grid), 1, steps))
        network, boxes = self._unrolled(steps).network, np.concatenate([grid, noise], axis=2)
        found = _blocks(loop, network, steps, boxes, self._exact, spare, self._run)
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
        period, self._latest = len(self.sets) - 1 - step, None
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
        self.tube, self.steps, self.problem = tube, steps, unrolled(tube.loop, steps, run=run)
        self.property = PropertyProof(self.problem.network, self.problem.claim, run)

    @property
    def verdict(self) -> Verdict:
        is_proved = self.property.proved and self.tube.unshown <= self.steps
        return Verdict.PROVED if is_proved else Verdict.UNKNOWN


@dataclass(frozen=True, eq=False)
class Departure:
    breach: Breach
    states: Array
    """From step 0 to the breach: the middle of each enclosure, in floats."""
    verdict: Verdict = Verdict.VIOLATED


def check_escape(loop: Loop, escape: Escape, run: Run) -> Departure:
    steps, count, point = escape.steps, len(loop.states), escape.point
    insist(steps <= loop.steps, "its trajectory is longer than the claim")
    insist(len(point) == count + steps * len(loop.disturbances), "its input has the wrong length")
    if steps > most_steps(loop, MAX_STAGE) and (departure := _by_stages(loop, escape, run)):
        return departure
    insist(steps <= most_steps(loop, MAX_UNROLLED), "its trajectory is not shown to leave")
    problem = unrolled(loop, steps, True, run)
    violation = check_violation(problem.network, problem.claim, point)
    breach = problem.breach(violation.input, violation.rows)
    states = np.append(point[:count], violation.output[: breach.step * count])
    return Departure(breach, nearest_floats(states).reshape(-1, count))


def _by_stages(loop: Loop, escape: Escape, run: Run) -> Departure | None:
    """Follow a box around one long trajectory, whose exact numbers would grow with each step."""
    count, pushes, point = len(loop.states), len(loop.disturbances), escape.point
    problem, length = cache(partial(unrolled, loop, run=run)), most_steps(loop, MAX_STAGE)
    lower, upper = loop.ends(loop.origin, escape.steps)
    insist(((lower <= point) & (point <= upper)).all(), "its input is outside the region")
    check_violation(problem(0).network, problem(0).beginnings, point[:count])
    given = np.array([floats_below(point), -floats_below(-point)])
    blocks = [given[:, :count]]
    for start in range(0, escape.steps, length):
        steps = min(length, escape.steps - start)
        noise = given[:, count + start * pushes :][:, : steps * pushes]
        box = np.hstack([blocks[-1][:, :count], noise])
        blocks += list(
            _blocks(loop, problem(steps).network, steps, box[None], False, False, run)[0]
        )
        if not np.isfinite(blocks[-1]).all():
            return None
    for limit, least in zip(loop.target.limits, blocks[-1][0, count:], strict=True):
        if least > 0:
            states = np.array([(block[:, :count] / 2).sum(axis=0) for block in blocks])
            return Departure(Breach("start", "safe", escape.steps, limit), states)
    return None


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
        insist(evidence.searched <= most_steps(loop, MAX_UNROLLED), "its tree has too many steps")
        problem = unrolled(loop, evidence.searched)
        check_proof(problem.network, problem.claim, evidence.tree, exact, run)
    except OverflowError as fault:
        raise Rejected(str(fault)) from None
    return tube
