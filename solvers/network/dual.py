"""Tuning slopes, pushes and multipliers for a batch of bounds, by Adam.

The gradient of a bound is a forward pass along the lines in use, from the input that attains it.
Both jump as a coefficient changes sign, so the pass uses running averages of them instead, as a
primal-dual method would.
"""

import math
from dataclasses import dataclass, fields

import numpy as np

from ...models.numbers import Array
from ...models.property.unsafe_set import Ball
from .condensed import Condensed, F
from .lines import lines_of

FRESH_RATE, WARM_RATE = 0.35, 0.07
"""For the settings: those that a split hands down are nearly right already."""
PUSH_RATE, WEIGHT_RATE = 0.6, 0.1
MOMENTUM, MEMORY = 0.5, 0.85
INPUT_SOFTNESS, AVERAGING = 0.25, 0.4


@dataclass
class Trials:
    """A row for each bound, and a column for each unstable neuron."""

    lower: Array
    upper: Array
    settings: Array
    """In [0, 1]: a ReLU's lower slope, or where a curve's tangent is between its limits."""
    pushes: Array
    sides: Array
    """The running average of whether the line below is in use."""
    weights: Array
    """With a column for each row of the objective."""
    offsets: Array
    """The running average of the minimiser, with a column for each input."""

    def __len__(self) -> int:
        return len(self.settings)

    def __getitem__(self, which: Array | slice) -> "Trials":
        return Trials(*(part[which] for part in vars(self).values()))

    def __setitem__(self, which: Array, others: "Trials") -> None:
        for name, part in vars(self).items():
            part[which] = getattr(others, name)

    @classmethod
    def fresh(cls, system: Condensed, count: int, rows: int) -> "Trials":
        lower, upper = np.repeat(system.limits[:, None], count, axis=1)
        settings = np.where(system.is_curve, F(0.5), upper > -lower)
        weights, offsets = np.full((count, rows), 1 / rows, F), np.zeros((count, system.inputs), F)
        return cls(lower, upper, settings, 0 * lower, np.full_like(lower, 0.5), weights, offsets)

    @classmethod
    def joined(cls, parts: list["Trials"]) -> "Trials":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


class Dual:
    """Bounds Σ weight·(rows·variables + constants). Each trial has one row, or all share them."""

    def __init__(self, system: Condensed, rows: Array, constants: Array, trials: Trials) -> None:
        self.system, self.rows, self.constants, self.trials = system, rows, constants, trials
        self._layers = [
            (block, lines_of(block, trials.lower, trials.upper)) for block in system.blocks
        ]
        # Only a limit that a split has moved can be worth a push.
        self._raised = trials.lower > system.limits[0]
        self._lowered = trials.upper < system.limits[1]
        self._is_split = bool(self._raised.any() or self._lowered.any())

    def bound(self) -> Array:
        system, trials = self.system, self.trials
        if self.rows.ndim == 3:
            total, value = self.rows[:, 0].copy(), self.constants[:, 0].copy()
        else:
            total, value = trials.weights @ self.rows, trials.weights @ self.constants
        self._gradient, self._coefficients = np.split(total, [system.inputs], axis=1)
        for block, lines in reversed(self._layers):
            a = self._coefficients[:, block.own]
            slopes, offsets = lines.choose(a, trials.settings[:, block.own])
            passed = a * slopes
            if self._is_split:
                passed += trials.pushes[:, block.own]
            value += np.vecdot(a, offsets) + passed @ block.bias
            total[:, block.reads] += passed @ block.matrix
        if self._is_split:
            self._limit = np.where((trials.pushes > 0) | ~self._raised, trials.upper, trials.lower)
            value -= np.vecdot(trials.pushes, self._limit)
        self._swing = np.abs(self._gradient).sum(axis=1)
        return value - (self._swing if system.ball is None else self._over_ball(system.ball))

    def _over_ball(self, ball: Ball) -> Array:
        """How far the objective can fall within the ball, or the box if that is less."""
        system = self.system
        gradient = self._gradient / system.radius
        dual = np.linalg.norm(gradient, 2 if ball.norm == 2 else np.inf, 1, True) + 1e-30
        direction = gradient / dual
        if ball.norm == 1:
            direction *= np.arange(system.inputs) == np.abs(direction).argmax(axis=1)[:, None]
        middle = (ball.centre - system.centre)[system.varying]
        swing = ball.radius * dual[:, 0] - gradient @ middle
        self._uses_ball = swing < self._swing
        self._in_ball = (middle - ball.radius * direction) / system.radius
        return np.minimum(swing, self._swing).astype(F)

    def minimisers(self) -> Array:
        """Softened, and as offsets within the box."""
        softness = self._swing[:, None] * F(-INPUT_SOFTNESS / max(self.system.inputs, 1)) - F(1e-30)
        offsets = np.clip(self.trials.offsets + self._gradient / softness, -1, 1)
        if self.system.ball is not None:
            offsets[self._uses_ball] = self._in_ball[self._uses_ball]
        return offsets

    def _forward(self) -> tuple[Array, Array, Array]:
        """The variables, each neuron's argument, and the way that its setting should move."""
        trials = self.trials
        z = np.empty_like(self.trials.sides)
        pull = np.empty_like(self.trials.sides)
        values = np.concatenate([self.minimisers(), z], axis=1)
        x, h = np.split(values, [self.system.inputs], axis=1)
        trials.offsets += F(AVERAGING) * (x - trials.offsets)
        for block, lines in self._layers:
            own = block.own
            z[:, own] = argument = values[:, block.reads] @ block.matrix.T + block.bias
            sides = trials.sides[:, own]
            h[:, own], pull[:, own] = lines.follow(
                argument, self._coefficients[:, own], sides, AVERAGING
            )
        return values, z, pull

    def shares(self) -> Array:
        shares = np.empty(self.trials.settings.shape, np.int8)
        for block, lines in self._layers:
            shares[:, block.own] = lines.shares()
        return shares

    def gaps(self) -> Array:
        """The most that each neuron's line may cost the bound."""
        gaps = np.abs(self._coefficients)
        for block, lines in self._layers:
            gaps[:, block.own] *= lines.gaps()
        return gaps

    def ascend(self, steps: int, enough: float) -> Array:
        """Leaves the best trials found in place, and returns their bounds."""
        trials, best = self.trials, self.bound()
        moving = [trials.settings, trials.pushes, trials.weights]
        kept, adams = [part.copy() for part in moving], [_Adam(part) for part in moving]
        width, sizes = np.diff(self.system.limits, axis=0), np.abs(self._coefficients)
        scale = sizes / 4 + sizes.sum(axis=1, keepdims=True) * F(3 / max(sizes.shape[1], 1))
        rate = WARM_RATE if self._is_split else FRESH_RATE
        for step in range(steps):
            if (best > enough).all():
                break
            self.system.relaxation.run.check_time()
            (values, z, pull), pace = self._forward(), 1 - 0.7 * step / steps
            trials.settings += adams[0].step(pull, pace * rate, width / 32)
            np.clip(trials.settings, 0, 1, out=trials.settings)
            if self._is_split:
                # A push grows geometrically, since in an empty node it should be infinite.
                stride = scale + F(0.4) * np.abs(trials.pushes)
                trials.pushes += stride * adams[1].step(
                    z - self._limit, pace * PUSH_RATE, width / 20
                )
                trials.pushes *= np.where(trials.pushes > 0, self._lowered, self._raised)
            if trials.weights.shape[1] > 1:
                pull = values @ self.rows.T + self.constants
                pull -= np.vecdot(pull, trials.weights)[:, None]
                trials.weights += adams[2].step(pull, pace * WEIGHT_RATE, 0)
                np.maximum(trials.weights, 1e-9, out=trials.weights)
                trials.weights /= trials.weights.sum(axis=1, keepdims=True)
            value = self.bound()
            better, best = np.flatnonzero(value > best), np.fmax(best, value)
            for saved, part in zip(kept, moving, strict=True):
                saved[better] = part[better]
        for saved, part in zip(kept, moving, strict=True):
            part[:] = saved
        return best


class _Adam:
    def __init__(self, like: Array) -> None:
        self._mean, self._square, self._count = np.zeros_like(like), np.zeros_like(like), 0

    def step(self, pull: Array, rate: float, floor: Array | float) -> Array:
        """A pull that is small beside `floor` makes a small step."""
        self._count += 1
        self._mean *= F(MOMENTUM)
        self._mean += pull
        self._square *= F(MEMORY)
        self._square += pull * pull
        rate *= (1 - MOMENTUM) / (1 - MOMENTUM**self._count)
        rate *= math.sqrt((1 - MEMORY**self._count) / (1 - MEMORY))
        return self._mean / (np.sqrt(self._square) + (floor + F(1e-20))) * F(rate)
