"""Linear operators between flat tensors.

Each acts on the last axis of a float or an exact array, and on exact arrays nothing rounds. On
floats, each entry of a result is a sum of products (or one quotient), with at most one term for
each entry of the argument. The checker's rounding bound rests on that.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..numbers import Array, ExactMatrix, exact_array


def like(constants: Array, values: Array) -> Array:
    """`constants` in the arithmetic of `values`: exact, float64 or float32."""
    if values.dtype == object:
        return exact_array(constants)
    return constants.astype(values.dtype, copy=False)


class Operator(ABC):
    """A matrix W, however it is stored."""

    @abstractmethod
    def apply(self, values: Array) -> Array:
        """W x. The result may be the argument itself."""

    def transpose(self, coefficients: Array) -> Array:
        """a W. The default suits a symmetric W."""
        return self.apply(coefficients)

    @cached_property
    def absolute(self) -> "Operator":
        """|W|, entry by entry."""
        return self._absolute()

    def _absolute(self) -> "Operator":
        return self

    @abstractmethod
    def encoding(self) -> tuple[str, Array]:
        """A name and the numbers that define W, for the network's hash."""

    def rows(self, indices: Array, size: int) -> Array:
        """The given rows of W, which has `size` rows, as floats."""
        units = np.zeros((len(indices), size))
        units[np.arange(len(indices)), indices] = 1
        return self.transpose(units)


class Identity(Operator):
    def apply(self, values: Array) -> Array:
        return values

    def encoding(self) -> tuple[str, Array]:
        return "identity", np.zeros(0)


@dataclass(frozen=True, eq=False)
class Scale(Operator):
    factors: Array

    def apply(self, values: Array) -> Array:
        return values * like(self.factors, values)

    def _absolute(self) -> Operator:
        return Scale(np.abs(self.factors))

    def encoding(self) -> tuple[str, Array]:
        return "scale", self.factors


@dataclass(frozen=True, eq=False)
class Divide(Operator):
    """Not a Scale, because the reciprocal of a float is seldom a float."""

    divisors: Array

    def apply(self, values: Array) -> Array:
        return values / like(self.divisors, values)

    def _absolute(self) -> Operator:
        return Divide(np.abs(self.divisors))

    def encoding(self) -> tuple[str, Array]:
        return "divide", self.divisors


@dataclass(frozen=True, eq=False)
class Select(Operator):
    """y[i] = x[indices[i]]: a transposition or a broadcast of a tensor with `width` entries."""

    indices: Array
    width: int

    def apply(self, values: Array) -> Array:
        return values[..., self.indices]

    def transpose(self, coefficients: Array) -> Array:
        total = like(np.zeros((*coefficients.shape[:-1], self.width)), coefficients)
        np.add.at(total.T, self.indices, coefficients.T)
        return total

    def encoding(self) -> tuple[str, Array]:
        return "select", self.indices


@dataclass(frozen=True, eq=False)
class Dense(Operator):
    """`matrix` (outputs by inputs), applied to each consecutive block of the argument."""

    matrix: Array

    @cached_property
    def _flipped(self) -> "Dense":
        return Dense(np.ascontiguousarray(self.matrix.T))

    @cached_property
    def _exact(self) -> ExactMatrix:
        return ExactMatrix(self.matrix)

    def apply(self, values: Array) -> Array:
        return self._flipped.transpose(values)

    def transpose(self, coefficients: Array) -> Array:
        height, width = self.matrix.shape
        blocks = coefficients.reshape(-1, height)
        if blocks.dtype == object:
            product = self._exact.multiply(blocks)
        else:
            product = blocks @ like(self.matrix, blocks)
        return product.reshape(*coefficients.shape[:-1], coefficients.shape[-1] // height * width)

    def _absolute(self) -> Operator:
        return Dense(np.abs(self.matrix))

    def encoding(self) -> tuple[str, Array]:
        return "dense", self.matrix

    def rows(self, indices: Array, size: int) -> Array:
        if size == len(self.matrix):
            return self.matrix.take(indices, axis=0)
        return super().rows(indices, size)
