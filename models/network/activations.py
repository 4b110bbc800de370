"""Activation functions, on float or exact arrays."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np

from ..numbers import Array
from .operators import like

Ramp = tuple[Any, Any]
"""(start, end): as the chord's slope goes from start to end, the lower slope goes from 0 to 1."""


class Activation(ABC):
    """A function φ of one variable. A proof rests on `image`, `enclosure` and `slopes` alone."""

    name: str
    is_rational = True
    """Whether φ is linear on each side of 0, and so can be evaluated exactly."""
    is_known = True
    """False if only a range of slopes was stated, for which φ is one example."""

    def encoding(self) -> Array | None:
        """The numbers that define φ, for the network's hash."""
        return None

    def restricted(self, neurons: Array) -> "Activation":
        """The activation of some of a layer's neurons."""
        return self

    @abstractmethod
    def slopes(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Bounds on the slope of every chord within float limits, which may be infinite."""

    def slope_range(self, size: int) -> tuple[Array, Array]:
        """The slopes of a layer of this size, whatever its arguments."""
        return self.slopes(np.full(size, -np.inf), np.full(size, np.inf))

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

    @abstractmethod
    def chosen_slopes(
        self, share: Array, lower: Array, upper: Array, ramp: Ramp
    ) -> tuple[Array, Array]:
        """The slopes that a share in [0, 1] stands for. A negative one asks for the default."""


class Relu(Activation):
    name = "relu"

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """RELU is known by its identity, so a worker must get its own."""
        return "RELU" if self is RELU else super().__reduce_ex__(protocol)

    def slopes(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        return 1.0 * (lower >= 0), 1.0 * ((upper > 0) | (lower >= 0))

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

    def chosen_slopes(
        self, share: Array, lower: Array, upper: Array, ramp: Ramp
    ) -> tuple[Array, Array]:
        inner, chord = Relu.default_slopes(self, lower, upper, ramp)
        return np.where(share < 0, inner, share), np.broadcast_to(chord, share.shape)


RELU = Relu()


@dataclass(frozen=True, eq=False)
class Leaky(Relu):
    """left·z below 0 and right·z above, by neuron: leaky ReLU, PReLU, or the absolute value."""

    left: Array
    right: Array
    name = "leaky"

    def encoding(self) -> Array:
        return np.array([self.left, self.right])

    def restricted(self, neurons: Array) -> Activation:
        return Leaky(self.left[neurons], self.right[neurons])

    def slopes(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        ends = [np.where(side > 0, self.right, self.left) for side in super().slopes(lower, upper)]
        return np.minimum(*ends), np.maximum(*ends)

    def evaluate(self, z: Array) -> Array:
        return z * self.derivative(z)

    def derivative(self, z: Array) -> Array:
        return np.where(z > 0, like(self.right, z), like(self.left, z))

    def image(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        least, most = self.enclosure(like(np.zeros(1), lower), lower, upper)
        if least.dtype == object:
            return least, most
        return np.nextafter(least, -np.inf), np.nextafter(most, np.inf)

    def enclosure(self, slope: Array, lower: Array, upper: Array) -> tuple[Array, Array]:
        kink = np.minimum(np.maximum(lower, 0), upper)
        values = np.array([self.evaluate(z) - slope * z for z in (lower, kink, upper)])
        return values.min(axis=0), values.max(axis=0)

    def default_slopes(self, lower: Array, upper: Array, ramp: Ramp) -> tuple[Array, Array]:
        return self._bent(super().default_slopes(lower, upper, ramp))

    def chosen_slopes(
        self, share: Array, lower: Array, upper: Array, ramp: Ramp
    ) -> tuple[Array, Array]:
        return self._bent(super().chosen_slopes(share, lower, upper, ramp))

    def _bent(self, of_relu: tuple[Array, Array]) -> tuple[Array, Array]:
        """φ(z) = left·z + bend·relu(z)."""
        left = like(self.left, of_relu[1])
        bend = like(self.right, left) - left
        inner, chord = (left + bend * slope for slope in of_relu)
        return np.where(bend >= 0, inner, chord), np.where(bend >= 0, chord, inner)


class SlopeRange(Leaky):
    """Any activation whose slopes lie between `left` and `right`."""

    name = "slopes"
    is_known = False
