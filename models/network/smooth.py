"""Sigmoid, tanh and softplus, with enclosures that trust no library's exp.

Each is convex up to a point, its bend, and concave from there.
"""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from ..numbers import Array, Rational, each, exact_array, nearest_floats
from .activations import Activation, Ramp

FLOAT_ERROR = 2.0**-44
"""Bounds the error of `values` in floats, as a share of 1 + |φ|. It is 512u, for 64u needed."""
EXACT_BITS = 192

# ln 2 in two parts. The first has 33 bits, so its product with a small integer is exact.
_LN2_HIGH, _LN2_LOW = float.fromhex("0x1.62e42feep-1"), float.fromhex("0x1.a39ef35793c76p-33")
_EXP_SERIES = [1 / math.factorial(k) for k in range(13, -1, -1)]
_ATANH_SERIES = [2 / (2 * k + 1) for k in range(16, -1, -1)]


def polynomial(coefficients: list[float], x: Array) -> Array:
    total = np.full_like(x, coefficients[0])
    for coefficient in coefficients[1:]:
        total *= x
        total += coefficient
    return total


def _decay(z: Array) -> Array:
    """exp(-|z|) to within 16u, by Taylor's series on [-0.35, 0.35]."""
    size = np.minimum(np.abs(z), 700.0)
    halvings = np.rint(size / math.log(2))
    rest = (halvings * _LN2_HIGH - size) + halvings * _LN2_LOW
    return np.ldexp(polynomial(_EXP_SERIES, rest), -np.nan_to_num(halvings).astype(np.int32))


def _logistic(z: Array, decay: Array) -> Array:
    return np.where(z > 0, 1, decay) / (1 + decay)


def _exactly(name: str, z: Array) -> Array:
    """exp(-|z|) or ln(1 + exp(-|z|)), rounded down to a multiple of 2^-EXACT_BITS or so."""
    import flint

    def one(x: Rational) -> Rational:
        size = min(abs(Rational(x)), Rational(EXACT_BITS))
        value: Any = (-flint.arb(flint.fmpq(int(size.numerator), int(size.denominator)))).exp()
        value = value.log1p() if name == "softplus" else value
        whole = (value * 2**EXACT_BITS).mid().floor().unique_fmpz()
        return Rational(int(whole), 1 << EXACT_BITS)

    with flint.ctx.workprec(EXACT_BITS + 64):
        return each(one, z)


def _decay_like(z: Array) -> Array:
    return _exactly("decay", z) if z.dtype == object else _decay(z)


def value_error(values: Array) -> Array:
    exact = values.dtype == object
    return (1 + np.abs(values)) * (Rational(1, 1 << (EXACT_BITS - 8)) if exact else FLOAT_ERROR)


class Smooth(Activation):
    is_rational = False
    bend = 0.0
    steepest = 1.0

    @abstractmethod
    def values(self, z: Array) -> tuple[Array, Array]:
        """φ(z) and φ'(z). Each errs by less than `value_error` of itself."""

    @abstractmethod
    def tangent_point(self, slope: Array) -> Array:
        """Roughly where the convex part has this slope. No proof depends on its accuracy."""

    def image(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        least, most = self.values(np.array([lower, upper]))[0]
        return least - value_error(least), most + value_error(most)

    def slopes(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        points = np.array([lower, upper, np.clip(self.bend, lower, upper)])
        left, right, top = self.values(points)[1]
        least, most = np.minimum(left, right) - 2 * FLOAT_ERROR, top + 2 * FLOAT_ERROR
        return np.maximum(least, 0), np.minimum(most, self.steepest)

    def enclosure(self, slope: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
        """On the convex part φ(z) - slope·z lies above each of its tangents, and is greatest at an
        end. On the concave part it is the other way round."""
        exact = lower.dtype == object
        guess = self.tangent_point(nearest_floats(slope) if exact else slope)
        guess = np.clip(np.nan_to_num(guess), -1e300, 1e300)
        guess = exact_array(guess) if exact else guess
        bend = upper if math.isinf(self.bend) else np.minimum(np.maximum(lower, 0), upper)
        convex = np.minimum(np.maximum(guess, lower), bend)
        concave = np.minimum(np.maximum(-guess, bend), upper)
        points = np.array(np.broadcast_arrays(convex, concave, lower, upper))
        values, derivatives = self.values(points)
        gaps, tilts = values - slope * points, derivatives[:2] - slope
        fall = np.minimum(tilts[0] * (lower - convex), tilts[0] * (bend - convex))
        rise = np.maximum(tilts[1] * (bend - concave), tilts[1] * (upper - concave))
        least = np.minimum(gaps[0] + fall, np.minimum(gaps[1], gaps[3]))
        most = np.maximum(gaps[1] + rise, np.maximum(gaps[0], gaps[2]))
        size = np.abs(values).max(axis=0) + (2 + np.abs(slope)) * np.maximum(-lower, upper)
        return least - 4 * value_error(size), most + 4 * value_error(size)

    def is_unstable(self, lower: Array, upper: Array) -> Array:
        return lower < upper

    def default_slopes(self, lower: Array, upper: Array, ramp: Ramp) -> tuple[Array, Array]:
        """The slopes of φ's convex and concave hulls at the middle, or for the widest ramp the
        chord's, which makes a zonotope."""
        if lower.dtype == object:
            lower, upper = nearest_floats(lower), nearest_floats(upper)
        if ramp[1] - ramp[0] == 1:
            return (chord := self.chord(lower, upper)), chord
        middle = lower / 2 + upper / 2
        below = np.minimum(
            self.derivative(np.minimum(middle, self.bend)), self.last_slope(lower, upper)
        )
        if math.isinf(self.bend):
            return np.nan_to_num(below), self.chord(lower, upper)
        above = np.minimum(self.derivative(np.maximum(middle, 0)), self.last_slope(-upper, -lower))
        return np.nan_to_num(below), np.nan_to_num(above)

    def chosen_slopes(
        self, share: Array, lower: Array, upper: Array, ramp: Ramp
    ) -> tuple[Array, Array]:
        if lower.dtype == object:
            share, lower, upper = map(nearest_floats, (share, lower, upper))
        least, most = self.slopes(lower, upper)
        below = above = least + share * (most - least)
        if (share < 0).any():
            below, above = np.where(share < 0, self.default_slopes(lower, upper, ramp), below)
        return below, above

    def chord(self, left: Array, right: Array) -> Array:
        rise, run = self.evaluate(right) - self.evaluate(left), right - left
        least = float(np.finfo(run.dtype).eps) ** (1 / 3)
        slope = np.where(
            run > least, rise / np.maximum(run, least), self.derivative(left + run / 2)
        )
        return np.clip(np.nan_to_num(slope), 0, self.steepest)

    def last_slope(self, lower: Array, upper: Array) -> Array:
        """That of φ's convex hull at the upper limit: the steepest chord that ends there."""
        slope = self.chord(lower, upper)
        for _ in range(3):
            slope = self.chord(np.clip(self.tangent_point(slope), lower, upper), upper)
        return slope


class Tanh(Smooth):
    name = "tanh"

    def evaluate(self, z: Array) -> Array:
        return np.tanh(z)

    def derivative(self, z: Array) -> Array:
        return 1 - np.tanh(z) ** 2

    def values(self, z: Array) -> tuple[Array, Array]:
        value = 2 * _logistic(z, _decay_like(2 * z)) - 1
        return value, 1 - value * value

    def tangent_point(self, slope: Array) -> Array:
        slope = np.clip(slope, 1e-30, 1)
        return np.log(np.sqrt(slope) / (1 + np.sqrt(1 - slope)))


class Sigmoid(Smooth):
    name = "sigmoid"
    steepest = 0.25

    def evaluate(self, z: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * z)

    def derivative(self, z: Array) -> Array:
        return 0.25 * TANH.derivative(0.5 * z)

    def values(self, z: Array) -> tuple[Array, Array]:
        value = _logistic(z, _decay_like(z))
        return value, value * (1 - value)

    def tangent_point(self, slope: Array) -> Array:
        return 2 * TANH.tangent_point(4 * slope)


class Softplus(Smooth):
    name = "softplus"
    bend = math.inf

    def evaluate(self, z: Array) -> Array:
        return np.logaddexp(0, z)

    def derivative(self, z: Array) -> Array:
        return SIGMOID.evaluate(z)

    def values(self, z: Array) -> tuple[Array, Array]:
        decay = _decay_like(z)
        if z.dtype == object:
            logarithm = _exactly("softplus", z)
        else:
            # ln(1 + y) = 2·atanh(y / (2 + y)), whose argument is at most 1/3.
            ratio = decay / (2 + decay)
            logarithm = ratio * polynomial(_ATANH_SERIES, ratio * ratio)
        return np.maximum(z, 0) + logarithm, _logistic(z, decay)

    def tangent_point(self, slope: Array) -> Array:
        slope = np.clip(slope, 1e-30, 1)
        return np.log(slope / np.maximum(1 - slope, 1e-30))


TANH, SIGMOID, SOFTPLUS = Tanh(), Sigmoid(), Softplus()
