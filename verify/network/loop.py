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
from ..verdict import Verdict, insist
from .claims import PropertyProof
from .ranges import output_ranges
from .replay import check_proof
from .witness import check_violation

MAX_STAGE = 64
MAX_CELLS = 4096


class Tube:
    """Invariant: each trajectory's state at step t lies in sets[t], and after step `doubtful` it
    is safe at every step that has a set."""

    def __init__(self, loop: Loop, exact: bool, run: Run) -> None:
        self.loop, self._exact, self._run = loop, exact, run
        self.sets, self.doubtful = [loop.origin.outer], 0
        self._unrolled = cache(partial(unrolled, loop))
        self._found = np.zeros((0, 2, len(loop.states)))

    def enclose(self, steps: int, cells: tuple[int, ...], spare: bool) -> Array:
        """For each of the next steps, bounds on the state and then on the target's formulas."""
        loop, (lower, upper) = self.loop, self.sets[-1]
        insist(1 <= steps <= min(MAX_STAGE, loop.steps + 1 - len(self.sets)), "a stage is too long")
        insist(len(cells) == len(lower), "a stage needs a number of cells for each state")
        insist(1 <= math.prod(cells) <= MAX_CELLS, "a stage has no cells, or too many")
        places = np.indices(cells).reshape(len(cells), -1)
        sides = []
        for low, high, count, place in zip(lower, upper, cells, places, strict=True):
            # In order and from end to end, so the cells cover the set however the edges round.
            shares = np.arange(1, count) / count
            edges = np.sort([low, *np.clip(low * (1 - shares) + high * shares, low, high), high])
            sides.append(edges[[place, place + 1]])
        noise = np.tile(outer_box(loop.disturbances), steps)
        boxes = np.array(sides).transpose(2, 1, 0)
        boxes = np.concatenate([boxes, np.tile(noise, (len(boxes), 1, 1))], axis=2)
        network, method = self._unrolled(steps).network, RANGE_METHODS["linear"]
        ranges = output_ranges(network, Batch(boxes), method, self._exact, spare, self._run, None)
        block = len(lower) + len(loop.target.limits)
        hull = np.array([ranges.lower.min(axis=0), ranges.upper.max(axis=0)])[:, : steps * block]
        self._found = hull.reshape(2, steps, block).swapaxes(0, 1)
        return self._found.copy()

    def advance(self, sets: Array) -> None:
        """Take on these sets, which must hold what was last enclosed."""
        found, self._found = self._found, self._found[:0]
        states, formulas = np.split(found, [len(self.loop.states)], axis=2)
        insist(sets.shape == states.shape and np.isfinite(sets).all(), "a set is not a finite box")
        holds = (sets[:, 0] <= states[:, 0]) & (states[:, 1] <= sets[:, 1])
        insist(holds.all(), "a reachable set does not follow")
        for box, most in zip(sets.copy(), formulas[:, 1], strict=True):
            self.doubtful = self.doubtful if (most < 0).all() else len(self.sets)
            self.sets.append(box)

    @property
    def unshown(self) -> int:
        """The last step at which the sets do not show safety."""
        is_whole = len(self.sets) > self.loop.steps and not self.loop.invariant
        return self.doubtful if is_whole else self.loop.steps


class LoopProof:
    """A tube, and the property that the loop is safe at the steps that the tube leaves open."""

    def __init__(self, tube: Tube, run: Run) -> None:
        self.tube, self.steps = tube, tube.unshown
        self.problem = unrolled(tube.loop, self.steps)
        self.property = PropertyProof(self.problem.network, self.problem.claim, run)

    @property
    def verdict(self) -> Verdict:
        return self.property.verdict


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
    for stage in evidence.stages:
        tube.enclose(len(stage.sets), stage.cells, False)
        tube.advance(stage.sets)
    insist(tube.unshown <= evidence.searched <= loop.steps, "a step is not shown to be safe")
    problem = unrolled(loop, evidence.searched)
    check_proof(problem.network, problem.claim, evidence.tree, exact, run)
    return tube
