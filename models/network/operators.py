"""Linear operators between flat tensors.

Each acts on the last axis of a float or an exact array, and on exact arrays nothing rounds. On
floats, each entry of a result is a sum of products (or one quotient), with at most one nonzero
term for each entry of the argument. The checker's rounding bound rests on that.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..numbers import Array, ExactMatrix, Rational, each, exact_array, nearest_floats, root_above

SPARSE_SIZE = 1 << 18


def like(constants: Array, values: Array) -> Array:
    """`constants` in the arithmetic of `values`: exact, float64 or float32."""
    if values.dtype == object:
        return exact_array(constants)
    return constants.astype(values.dtype, copy=False)


class Operator(ABC):
    """A matrix W, however it is stored."""

    slack = 0.0
    """If W is irrational, exact arrays meet a rational W' with |W - W'| ≤ slack·|W'|."""
    fan_in = 1
    """The most terms in an entry of W x."""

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

    def transposed(self) -> "Operator":
        """Wᵀ. The default suits a symmetric W."""
        return self


@dataclass(frozen=True, eq=False)
class Transposed(Operator):
    original: Operator
    fan_in: int = 1

    def apply(self, values: Array) -> Array:
        return self.original.transpose(values)

    def transpose(self, coefficients: Array) -> Array:
        return self.original.apply(coefficients)

    def _absolute(self) -> Operator:
        return Transposed(self.original.absolute, self.fan_in)

    def encoding(self) -> tuple[str, Array]:
        name, numbers = self.original.encoding()
        return f"transposed {name}", numbers

    def transposed(self) -> Operator:
        return self.original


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
class Standardise(Operator):
    """y[i] = x[i] / √(variances[i] + epsilon). In floats that counts as three roundings."""

    variances: Array
    epsilon: float
    slack = 2.0**-119

    @cached_property
    def _exact(self) -> Array:
        distinct, which = np.unique(self.variances, return_inverse=True)
        return each(root_above, exact_array(distinct) + Rational(self.epsilon))[which]

    def apply(self, values: Array) -> Array:
        if values.dtype == object:
            return values / self._exact
        return values / like(np.sqrt(self.variances + self.epsilon), values)

    def encoding(self) -> tuple[str, Array]:
        return "standardise", np.append(self.variances, self.epsilon)


@dataclass(frozen=True, eq=False)
class Select(Operator):
    """y[i] = x[indices[i]], where x has `width` entries. Its transpose places and sums entries."""

    indices: Array
    width: int

    def apply(self, values: Array) -> Array:
        return values[..., self.indices]

    def transpose(self, coefficients: Array) -> Array:
        total = like(np.zeros((*coefficients.shape[:-1], self.width)), coefficients)
        if self._repeats == 1:
            total[..., self.indices] = coefficients
        else:
            np.add.at(total.T, self.indices, coefficients.T)
        return total

    @cached_property
    def _repeats(self) -> int:
        return int(np.bincount(self.indices).max())

    def transposed(self) -> Operator:
        return Transposed(self, self._repeats)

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

    @cached_property
    def _sparse(self) -> Any:
        """The transpose, if it is so nearly empty as to repay importing SciPy."""
        if self.matrix.size < SPARSE_SIZE or 32 * np.count_nonzero(self.matrix) > self.matrix.size:
            return None
        from scipy.sparse import csr_array

        return csr_array(self.matrix).T

    @cached_property
    def _single(self) -> Array:
        return self.matrix.astype(np.float32)

    @property
    def fan_in(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.matrix.shape[1]

    def transposed(self) -> Operator:
        return self._flipped

    def apply(self, values: Array) -> Array:
        return self._flipped.transpose(values)

    def transpose(self, coefficients: Array) -> Array:
        height, width = self.matrix.shape
        blocks = coefficients.reshape(-1, height)
        if blocks.dtype != object and self._sparse is not None:
            product = (self._sparse @ blocks.T).T.astype(blocks.dtype, order="C")
        elif blocks.dtype != object:
            product = _float_product(
                blocks, self._single if blocks.dtype == np.float32 else self.matrix
            )
        elif self.matrix.size > 64:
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


class Fractions(Operator):
    """A small matrix of rationals. In floats, taking each to the nearest is one more rounding."""

    def __init__(self, matrix: Array) -> None:
        self._exact, self._near = matrix, np.zeros(matrix.shape)
        self.fan_in, self._used = matrix.shape[1], np.nonzero(matrix)
        self._near[self._used] = nearest_floats(matrix[self._used])
        sizes = np.abs(self._near[self._used])
        if not ((sizes > 1e-300) & (sizes < 1e300)).all():
            raise InputError("a coefficient's size is not between 1e-300 and 1e300")

    def _matrix(self, values: Array) -> Array:
        return self._exact if values.dtype == object else like(self._near, values)

    def apply(self, values: Array) -> Array:
        return values @ self._matrix(values).T

    def transpose(self, coefficients: Array) -> Array:
        return coefficients @ self._matrix(coefficients)

    def _absolute(self) -> Operator:
        sizes = self._exact.copy()
        sizes[self._used] = np.abs(sizes[self._used])
        return Fractions(sizes)

    def transposed(self) -> Operator:
        return Fractions(self._exact.T)

    def encoding(self) -> tuple[str, Array]:
        return f"fractions {','.join(map(str, self._exact.flat))}", self._near

    def rows(self, indices: Array, size: int) -> Array:
        return self._near.take(indices, axis=0)


def _float_product(rows: Array, matrix: Array) -> Array:
    """Inactive neurons leave columns of zeros, which a large product does well to skip."""
    if len(rows) >= 32 and matrix.size >= 1 << 15:
        used = np.flatnonzero(rows.any(axis=0))
        if 4 * len(used) < 3 * len(matrix):
            return rows[:, used] @ matrix[used]
    return rows @ matrix
