"""The lines around a block of neurons, as smooth functions of a setting that can be tuned."""

import math

import numpy as np

from ...models.network.curves import Curve
from ...models.network.proof import FULL_SHARE
from ...models.network.smooth import Smooth
from ...models.numbers import Array
from .condensed import Block, F

SOFTNESS = 8.0
"""Times the mean coefficient: one that large moves a ReLU wholly to its other line."""


class Kinks:
    def __init__(self, lower: Array, upper: Array) -> None:
        rise, fall = np.maximum(upper, 0), np.minimum(lower, 0)
        self._chord = rise / np.maximum(rise - fall, 1e-30)
        self._intercept, self._free = -fall * self._chord, (lower < 0) & (upper > 0)

    def choose(self, a: Array, settings: Array) -> tuple[Array, Array]:
        """The slopes and offsets of the lines for these coefficients."""
        self._below, self._tilt = ((a > 0) & self._free).astype(F), settings - self._chord
        self._offsets = self._intercept - self._below * self._intercept
        return self._chord + self._below * self._tilt, self._offsets

    def follow(self, z: Array, a: Array, sides: Array, averaging: float) -> tuple[Array, Array]:
        """The neurons' values at z, and the pull on their settings. It updates `sides`."""
        softness = np.abs(a).mean(axis=1, keepdims=True) * F(SOFTNESS) + F(1e-30)
        below = np.clip(sides + a / softness, 0, 1) * self._free
        sides += F(averaging) * (below - sides)
        values = self._chord * z + self._intercept + below * (self._tilt * z - self._intercept)
        return values, self._below * z

    def shares(self) -> Array:
        return np.where(self._free, np.rint((self._chord + self._tilt) * FULL_SHARE), -1)

    def gaps(self) -> Array:
        return self._offsets


class Curves:
    def __init__(self, curve: Smooth, lower: Array, upper: Array) -> None:
        self._curve, self._lower, self._upper = curve, lower, upper
        # The hull below follows the curve until a point, and then runs straight to the end.
        self._last = curve.last_slope(lower, upper)
        self._until = np.clip(curve.tangent_point(self._last), lower, upper)
        self._first, self._since = curve.chord(lower, upper), upper
        if not math.isinf(curve.bend):
            self._first = curve.last_slope(-upper, -lower)
            self._since = np.clip(-curve.tangent_point(self._first), lower, upper)

    def choose(self, a: Array, settings: Array) -> tuple[Array, Array]:
        below, self._wanted = a > 0, self._lower + settings * (self._upper - self._lower)
        point = np.where(
            below, np.minimum(self._wanted, self._until), np.maximum(self._wanted, self._since)
        )
        straight = np.where(below, self._until <= self._lower, self._since >= self._upper)
        chord = np.where(below, self._last, self._first)
        self._slopes = np.where(straight, chord, self._curve.derivative(point))
        self._offsets = self._curve.evaluate(point) - self._slopes * point
        return self._slopes, self._offsets

    def follow(self, z: Array, a: Array, sides: Array, averaging: float) -> tuple[Array, Array]:
        return self._slopes * z + self._offsets, z - self._wanted

    def shares(self) -> Array:
        steepest = np.clip(F(self._curve.bend), self._lower, self._upper)
        left, right, most = self._curve.derivative(np.array([self._lower, self._upper, steepest]))
        least = np.minimum(left, right)
        shares = (self._slopes - least) / np.maximum(most - least, 1e-30)
        return np.rint(np.clip(shares, 0, 1) * FULL_SHARE)

    def gaps(self) -> Array:
        points = np.linspace(self._lower, self._upper, 5, dtype=F)
        return np.abs(self._curve.evaluate(points) - self._slopes * points - self._offsets).max(
            axis=0
        )


class Chords:
    """For a wave or a square there is nothing to tune: both lines have the chord's slope."""

    def __init__(self, curve: Curve, lower: Array, upper: Array) -> None:
        self._slopes = curve.chord(lower, upper).astype(F)
        self._least, self._most = np.array(curve.enclosure(self._slopes, lower, upper), F)

    def choose(self, a: Array, settings: Array) -> tuple[Array, Array]:
        self._offsets = np.where(a > 0, self._least, self._most)
        return np.broadcast_to(self._slopes, a.shape), self._offsets

    def follow(self, z: Array, a: Array, sides: Array, averaging: float) -> tuple[Array, Array]:
        return self._slopes * z + self._offsets, np.zeros_like(z)

    def shares(self) -> Array:
        return np.full_like(self._offsets, -1)

    def gaps(self) -> Array:
        return np.broadcast_to(self._most - self._least, self._offsets.shape)


def lines_of(block: Block, lower: Array, upper: Array) -> Kinks | Curves | Chords:
    lower, upper = lower[:, block.own].copy(), upper[:, block.own].copy()
    if isinstance(block.curve, Curve):
        return Chords(block.curve, lower, upper)
    return Curves(block.curve, lower, upper) if block.curve else Kinks(lower, upper)
