"""Sine, cosine and the square, which a plant's dynamics need. No library's sine is trusted."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..numbers import Array, Rational, each, nearest_floats
from .activations import Activation, Ramp
from .operators import like
from .smooth import EXACT_BITS, polynomial, value_error

PIECES = 8
LARGEST_EXACT = 1 << 4096
"""Each squaring doubles a number's length, so a diverging trajectory would fill the memory."""

_SINE_SERIES = [(-1) ** k / math.factorial(2 * k + 1) for k in range(11, -1, -1)]


class Curve(Activation):
    """Not monotone. Its lines have the chord's slope, whatever a certificate asks for."""

    is_rational = False

    @abstractmethod
    def chord(self, lower: Array, upper: Array) -> Array: ...

    def is_unstable(self, lower: Array, upper: Array) -> Array:
        return lower < upper

    def default_slopes(self, lower: Array, upper: Array, ramp: Ramp) -> tuple[Array, Array]:
        if lower.dtype == object:
            lower, upper = nearest_floats(lower), nearest_floats(upper)
        return (chord := np.nan_to_num(self.chord(lower, upper))), chord

    def chosen_slopes(
        self, share: Array, lower: Array, upper: Array, ramp: Ramp
    ) -> tuple[Array, Array]:
        chord = np.broadcast_to(self.default_slopes(lower, upper, ramp)[0], share.shape)
        return chord, chord


class Square(Curve):
    name = "square"

    def evaluate(self, z: Array) -> Array:
        if z.dtype == object and np.abs(z).max(initial=0) > LARGEST_EXACT:
            raise OverflowError("a value is too large to square")
        return z * z

    def derivative(self, z: Array) -> Array:
        return 2 * z

    def slopes(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        return 2 * lower, 2 * upper

    def chord(self, lower: Array, upper: Array) -> Array:
        return lower + upper

    def image(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        least = self.evaluate(np.minimum(np.maximum(lower, 0), upper))
        most = self.evaluate(np.maximum(-lower, upper))
        if least.dtype == object:
            return least, most
        return np.nextafter(least, -np.inf), np.nextafter(most, np.inf)

    def enclosure(self, slope: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
        """z² - slope·z is convex, and least at slope / 2."""
        vertex = np.minimum(np.maximum(slope / 2, lower), upper)
        least, left, right = (self.evaluate(z) - slope * z for z in (vertex, lower, upper))
        return least, np.maximum(left, right)


@dataclass(frozen=True, eq=False)
class Wave(Curve):
    """sin(z + phase·π)."""

    name: str
    phase: float

    def evaluate(self, z: Array) -> Array:
        return np.cos(z) if self.phase else np.sin(z)

    def derivative(self, z: Array) -> Array:
        return -np.sin(z) if self.phase else np.cos(z)

    def slopes(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        return -np.ones_like(lower), np.ones_like(upper)

    def chord(self, lower: Array, upper: Array) -> Array:
        return self.derivative(lower / 2 + upper / 2) * np.sinc((upper - lower) / (2 * math.pi))

    def values(self, z: Array) -> Array:
        """φ(z), to within `value_error` of z."""
        if z.dtype == object:
            return self._exactly(z)
        turns = np.rint(z / math.pi + self.phase)
        rest = np.clip(z - (turns - self.phase) * math.pi, -2, 2)
        return (1 - 2 * (turns % 2)) * rest * polynomial(_SINE_SERIES, rest * rest)

    def _exactly(self, z: Array) -> Array:
        import flint

        def one(x: Rational) -> Rational:
            angle: Any = flint.arb(flint.fmpq(int(x.numerator), int(x.denominator)))
            value = angle.cos() if self.phase else angle.sin()
            whole = (value * 2**EXACT_BITS).mid().floor().unique_fmpz()
            return Rational(int(whole), 1 << EXACT_BITS)

        with flint.ctx.workprec(EXACT_BITS + 64):
            return each(one, z)

    def image(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        return self.enclosure(like(np.zeros(1), lower), lower, upper)

    def enclosure(self, slope: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Between two points h apart, a function lies within max|f''|·h²/8 of its chord.

        Here |f''| = |φ|, which by the same fact exceeds its values at the points by at most h²/8.
        """
        inner = (lower + (upper - lower) * k / PIECES for k in range(1, PIECES))
        points = np.array([lower, *np.clip(list(inner), lower, upper), upper])
        values, reach = self.values(points), np.maximum(-lower, upper)
        error = value_error((1 + np.abs(slope)) * reach)
        sag = np.abs(np.diff(points, axis=0)).max(axis=0) ** 2 / 8
        room = sag * np.minimum(np.abs(values).max(axis=0) + error + sag, 1) * 1025 / 1024
        gaps = np.array([value - slope * z for value, z in zip(values, points, strict=True)])
        least, most = gaps.min(axis=0) - room - 2 * error, gaps.max(axis=0) + room + 2 * error
        # And |φ| ≤ 1, which holds even where the limits are infinite.
        ends = [np.where(slope == 0, slope, slope * z) for z in (lower, upper)]
        floor, ceiling = -1 - np.maximum(*ends), 1 - np.minimum(*ends)
        return np.where(least > floor, least, floor), np.where(most < ceiling, most, ceiling)


SQUARE, SINE, COSINE = Square(), Wave("sin", 0.0), Wave("cos", 0.5)
