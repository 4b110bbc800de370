"""Activation functions, on float or exact arrays."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..numbers import Array

Ramp = tuple[Any, Any]
"""(start, end): as the chord's slope goes from start to end, the lower slope goes from 0 to 1."""


class Activation(ABC):
    """A function φ of one variable. A proof rests on `image` and `enclosure` alone."""

    name: str
    slope_range: tuple[float, float]

    @abstractmethod
    def evaluate(self, z: Array) -> Array: ...

    @abstractmethod
    def derivative(self, z: Array) -> Array: ...

    @abstractmethod
    def image(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Bounds on φ(z) for z in [lower, upper], with no rounding error."""

    @abstractmethod
    def enclosure(self, slope: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Bounds on φ(z) - slope·z for z in [lower, upper].

        In floats each may err by four roundings of max|φ| + |slope|·max|z|.
        """

    @abstractmethod
    def is_unstable(self, lower: Array, upper: Array) -> Array:
        """Where φ may fail to be affine on [lower, upper]."""

    @abstractmethod
    def default_slopes(self, lower: Array, upper: Array, ramp: Ramp) -> tuple[Array, Array]:
        """Slopes of the lines below and above φ, where a certificate gives none.

        Any slopes are sound. These are continuous in the bounds, so that a machine that rounds
        differently gets nearly the same ones.
        """


class Relu(Activation):
    name = "relu"
    slope_range = (0.0, 1.0)

    def evaluate(self, z: Array) -> Array:
        return np.maximum(z, 0)

    def derivative(self, z: Array) -> Array:
        return z > 0

    def image(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        return self.evaluate(lower), self.evaluate(upper)

    def enclosure(self, slope: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
        # The difference is linear on each side of the kink, so three points suffice.
        kink = np.minimum(np.maximum(lower, 0), upper)
        left, middle, right = (self.evaluate(z) - slope * z for z in (lower, kink, upper))
        return np.minimum(np.minimum(left, right), middle), np.maximum(left, right)

    def is_unstable(self, lower: Array, upper: Array) -> Array:
        return (lower < 0) & (upper > 0)

    def default_slopes(self, lower: Array, upper: Array, ramp: Ramp) -> tuple[Array, Array]:
        rise = np.maximum(upper, 0)
        span = rise - np.minimum(lower, 0)
        chord = rise / (span + (span == 0))
        start, end = ramp
        return np.minimum(np.maximum((chord - start) / (end - start), 0), 1), chord


RELU = Relu()
