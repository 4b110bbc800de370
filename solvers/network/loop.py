"""Simulating a loop, and choosing the stages in which to follow its reachable sets."""

import math

import numpy as np

from ...models.loop.description import Loop, outer_box
from ...models.loop.evidence import Escape, Stage
from ...models.loop.unrolling import unrolled
from ...models.numbers import Array, exact_array
from ...models.run import Run
from ...verify.network.loop import MAX_CELLS, MAX_STAGE, Tube
from .attack import float32_inside

SAMPLES = 256
LENGTHS = (8, 12, 16, 24, 32, 48, MAX_STAGE)
TIGHT = 1.3
"""A set this much wider than its samples needs no finer cells."""


class Simulator:
    def __init__(self, loop: Loop, run: Run) -> None:
        self.loop, self.run, self.random = loop, run, np.random.default_rng(run.seed)
        self._step = unrolled(loop, 1)
        self._states, self._limits = len(loop.states), len(loop.target.limits)
        self._noise = outer_box(loop.disturbances)

    def _draw(self, box: Array, *shape: int) -> Array:
        """From a widened box, clipped, so that faces and corners are hit. In float32 if it can."""
        inner = float32_inside(np.nextafter(box[0], np.inf), np.nextafter(box[1], -np.inf))
        lower, upper = np.where(inner[0] <= inner[1], inner, box)
        shares = self.random.uniform(-0.3, 1.3, (*shape, len(lower)))
        return np.clip((lower * (1 - shares) + upper * shares).astype(np.float32), lower, upper)

    def disturbances(self, count: int, steps: int) -> Array:
        """Each trajectory keeps a value for a time of its own: slow pushes tend to be the worst."""
        times = np.arange(steps) // 2 ** self.random.integers(0, 8, (count, 1))
        return self._draw(self._noise, count, steps)[np.arange(count)[:, None], times]

    def first_states(self, count: int) -> Array:
        """Those of some draws that seem to lie where trajectories begin."""
        origin = self.loop.origin
        points = self._draw(origin.outer, 16 * count if origin.where else count)
        network, block = self._step.network, self._states + self._limits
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
            excess.append(outputs[:, self._states : self._states + self._limits].max(axis=1))
        return np.stack(states, axis=1), np.stack(excess, axis=1)

    def from_box(self, box: Array, steps: int) -> tuple[Array, Array]:
        return self.follow(self._draw(box, SAMPLES), self.disturbances(SAMPLES, steps))

    def escape(self, points: Array, noise: Array, excess: Array) -> Escape | None:
        """Of the trajectories that seem to leave soonest, the one that leaves furthest."""
        if not len(steps := np.flatnonzero((excess > 0).any(axis=0))):
            return None
        loop, step = self.loop, int(steps[0])
        worst = np.nanargmax(excess[:, step])
        ends = [*loop.origin.box.values(), *list(loop.disturbances.values()) * step]
        point = exact_array(np.append(points[worst], noise[worst, :step]))
        return Escape(step, np.clip(point, *np.array(ends, object).T))


def follow_sets(tube: Tube, simulator: Simulator) -> list[Stage]:
    """Drive the tube to the last step, or until its sets are of no more use."""
    stages: list[Stage] = []
    while (left := tube.loop.steps + 1 - len(tube.sets)) > 0:
        simulator.run.progress(lambda left=left: 1 - left / tube.loop.steps, "of the steps")
        paths, _ = simulator.from_box(box := tube.sets[-1], min(left, MAX_STAGE))
        hulls = np.stack([paths.min(axis=0), paths.max(axis=0)], axis=1)
        steps = _length(simulator, box, hulls, left)
        if not (stage := _enclosed(tube, hulls[1 : steps + 1])):
            break
        tube.advance(stage.sets)
        stages.append(stage)
    return stages


def _length(simulator: Simulator, box: Array, hulls: Array, left: int) -> int:
    """A stage costs the square of its length, but its last set forgets how the states are linked.
    So stop where that set has shrunk, and trajectories from all of it seem safe."""
    for steps in LENGTHS:
        if 4 * steps > 3 * left:
            break
        (lower, upper), sides = hulls[steps], box[1] - box[0]
        if ((upper - lower <= sides) | (sides == 0)).all():
            room = (TIGHT - 1) / 2 * (upper - lower)
            wider = np.array([lower - room, upper + room])
            if (simulator.from_box(wider, min(left - steps, 2 * steps))[1] < 0).all():
                return steps
    return min(left, MAX_STAGE)


def _enclosed(tube: Tube, hulls: Array) -> Stage | None:
    """Cut the last set into ever more cells, while that helps."""
    states, (lower, upper) = len(tube.loop.states), tube.sets[-1]
    varying, cells = np.flatnonzero(lower < upper), np.ones(states, int)
    enough = TIGHT * (hulls[:, 1] - hulls[:, 0]) + (upper - lower) / 64
    before = np.full_like(enough, np.inf)
    for count in (16, 64, 256, 1024, MAX_CELLS):
        while len(varying) and math.prod(cells) < count:
            cells[varying[cells[varying].argmin()]] *= 2
        found = tube.enclose(len(hulls), tuple(cells.tolist()), True)
        widths = found[:, 1, :states] - found[:, 0, :states]
        is_safe = (found[:, 1, states:] < 0).all()
        is_settled = np.isfinite(widths).all() and (widths * 1.1 > before).all()
        if (is_safe and (widths <= enough).all()) or is_settled or not len(varying):
            break
        before = widths
    if not np.isfinite(found).all() or (not is_safe and (widths[-1] > 16 * enough[-1]).any()):
        return None
    return Stage(tuple(cells.tolist()), found[..., :states])
