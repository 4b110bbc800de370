"""Simulating a loop, and choosing the stages in which to follow its reachable sets."""

import math

import numpy as np

from ...models.loop.description import Loop, outer_box
from ...models.loop.evidence import Escape, Plan, Stage
from ...models.loop.unrolling import unrolled
from ...models.numbers import Array, exact_array
from ...models.run import Run
from ...verify.network.loop import MAX_CELLS, MAX_STAGE, MAX_TABLE, Tube, most_cells, most_steps
from .attack import float32_inside

SAMPLES = 256
LENGTHS = (8, 12, 16, 24, 32, 48, MAX_STAGE)
TIGHT, LOOSE = 1.3, 2.0
"""A set this much wider than its samples needs no finer cells, and one that much is of no use."""


class Simulator:
    def __init__(self, loop: Loop, run: Run) -> None:
        self.loop, self.run, self.random = loop, run, np.random.default_rng(run.seed)
        self._step = unrolled(loop, 1)
        self._states = len(loop.states)
        self._noise = outer_box(loop.disturbances)
        self.starts = self._first_states(SAMPLES)
        self.samples = self.starts[:, None]
        """The latest trajectories from those states."""

    def _draw(self, box: Array, *shape: int) -> Array:
        """From a widened box, clipped, so that faces and corners are hit. In float32 if it can."""
        inner = float32_inside(np.nextafter(box[0], np.inf), np.nextafter(box[1], -np.inf))
        lower, upper = np.where(inner[0] <= inner[1], inner, box)
        shares = self.random.uniform(-0.5, 1.5, (*shape, box.shape[-1]))
        return np.clip((lower * (1 - shares) + upper * shares).astype(np.float32), lower, upper)

    def _few(self, starts: Array, steps: int) -> Array:
        """As many of them as leave room in memory for their trajectories."""
        entries = len(starts) * steps * (self._states + len(self.loop.disturbances))
        return starts[:: 1 + entries // MAX_TABLE]

    def _disturbances(self, count: int, steps: int) -> Array:
        """Each trajectory keeps a value for a time of its own: slow pushes tend to be the worst."""
        times = np.arange(steps) // 2 ** self.random.integers(0, 8, (count, 1))
        return self._draw(self._noise, count, steps)[np.arange(count)[:, None], times]

    def _first_states(self, count: int) -> Array:
        """Those of some draws that seem to lie where trajectories begin."""
        origin = self.loop.origin
        points = self._draw(origin.outer, 16 * count if origin.where else count)
        network, block = self._step.network, self.loop.block
        values = network.evaluate(np.pad(points, ((0, 0), (0, self._noise.shape[1]))))
        stop = None if self.loop.invariant else block + self._states + len(origin.limits)
        formulas = values[:, :stop][:, ::-1][:, : len(origin.where)]
        return points[(formulas <= 0).all(axis=1)][:count]

    def follow(self, points: Array, noise: Array) -> tuple[Array, Array]:
        """By trajectory and step from 0: the state, and how far it is outside the target."""
        states, excess = [points], [np.full(len(points), -np.inf)]
        for pushes in noise.swapaxes(0, 1):
            self.run.check_time()
            outputs = self._step.network.evaluate(np.hstack([states[-1], pushes]))
            states.append(outputs[:, : self._states])
            excess.append(outputs[:, self._states : self.loop.block].max(axis=1))
        return np.stack(states, axis=1), np.stack(excess, axis=1)

    def from_boxes(self, boxes: Array, steps: int) -> tuple[Array, bool]:
        """The box around some trajectories at each step, and whether they keep to the target."""
        picked = np.repeat(
            boxes, max(SAMPLES // len(boxes), 32 if len(boxes) <= 256 else 8), axis=0
        )
        picked = self._few(picked, steps)
        points = self._draw(picked.swapaxes(0, 1), len(picked))
        paths, excess = self.follow(points, self._disturbances(len(points), steps))
        return np.stack([paths.min(axis=0), paths.max(axis=0)], axis=1), bool((excess < 0).all())

    def escape(self, steps: int) -> Escape | None:
        """Of the trajectories that seem to leave soonest, the one that leaves furthest."""
        loop, starts = self.loop, self._few(self.starts, steps)
        noise = self._disturbances(len(starts), steps)
        self.samples, excess = self.follow(starts, noise)
        if not len(outside := np.flatnonzero((excess[:, : loop.steps + 1] > 0).any(axis=0))):
            return None
        step = int(outside[0])
        worst = np.nanargmax(excess[:, step])
        point = exact_array(np.append(starts[worst], noise[worst, :step]))
        return Escape(step, np.clip(point, *loop.ends(loop.origin, step)))


def follow_sets(tube: Tube, simulator: Simulator) -> Plan:
    """Drive the tube to the last step, or until its sets are of no more use."""
    stages: list[Stage] = []
    while (left := tube.loop.steps + 1 - len(tube.sets)) > 0:
        simulator.run.progress(lambda left=left: 1 - left / tube.loop.steps, "of the steps")
        # Sets that repeat shrink no further, so the first steps are followed anyway.
        for step in reversed(tube.fresh_starts[-4:] if len(tube.sets) > MAX_STAGE else []):
            if tube.can_repeat(step):
                tube.repeat(step)
                return Plan(stages, step)
        hulls, is_fresh = _foreseen(tube, simulator, min(left, most_steps(tube.loop, MAX_STAGE)))
        if not (stage := _enclosed(tube, simulator, hulls, is_fresh)):
            break
        tube.advance(stage.sets)
        stages.append(stage)
    return Plan(stages)


def _foreseen(tube: Tube, simulator: Simulator, left: int) -> tuple[Array, bool]:
    """The boxes around samples of the next stage, and whether it can start afresh.

    A stage costs the square of its length, but each end loses some of the links between states.
    So a fresh one ends once the set has shrunk. If it does not, the pieces are worth keeping.
    """
    box = tube.sets[-1]
    for horizon in (LENGTHS[2], MAX_STAGE):
        hulls, is_safe = simulator.from_boxes(box[None], min(left, horizon))
        sides = np.diff(hulls, axis=1)[:, 0]
        shrunk = ((sides <= box[1] - box[0]) | (box[0] == box[1])).all(axis=1)
        for steps in (min(length, left) for length in LENGTHS if length <= horizon):
            if is_safe and shrunk[steps]:
                return hulls[1 : steps + 1], True
    return simulator.from_boxes(tube.pieces, min(left, LENGTHS[2]))[0][1:], len(tube.sets) == 1


def _enclosed(tube: Tube, simulator: Simulator, hulls: Array, is_fresh: bool) -> Stage | None:
    """Cut the last set into ever more cells, while that helps."""
    states, (lower, upper) = len(tube.loop.states), tube.sets[-1]
    varying, cells = np.flatnonzero(lower < upper), np.ones(states, int)
    enough = np.maximum(TIGHT * (hulls[:, 1] - hulls[:, 0]), upper - lower)
    before, later = np.inf, tube.loop.steps + 1 - len(tube.sets) - len(hulls)
    room = most_cells(tube.loop, len(hulls))
    for count in (16, 64, 256, 1024, MAX_CELLS):
        while len(varying) and 2 * math.prod(cells) <= min(count, room):
            cells[varying[cells[varying].argmin()]] *= 2
        found = tube.enclose(len(hulls), tuple(cells.tolist()), is_fresh, True)
        least, most = found[:, :, 0].min(axis=0), found[:, :, 1].max(axis=0)
        widths, is_safe = (most - least)[:, :states], (most[:, states:] < 0).all()
        # Errors feed on each other, so where they take off, a shorter stage does better.
        useful = max(int(np.cumprod((widths <= LOOSE * enough).all(axis=1)).sum()), LENGTHS[0] // 2)
        if useful < len(hulls):
            return _enclosed(tube, simulator, hulls[:useful], is_fresh)
        pieces = found[:, -1, :, :states]
        has_hope = is_safe and simulator.from_boxes(pieces, min(later, LENGTHS[4]))[1]
        is_settled = (has_hope or not is_safe) and (
            widths * (TIGHT if is_safe else 1.01) > before
        ).all()
        is_finest = count >= room or not len(varying)
        if (has_hope and (widths <= enough).all()) or is_settled or is_finest:
            break
        before = widths
    if not np.isfinite(found).all() or not (is_safe or (widths[-1] <= enough[-1]).all()):
        return None
    sets = np.stack([least[:, :states], most[:, :states]], axis=1)
    if later > MAX_STAGE:  # a little room lets a set that grows to a limit come back within itself
        sets[-1] += np.outer([-1, 1], widths[-1] / 64)
    return Stage(tuple(cells.tolist()), is_fresh, sets)
