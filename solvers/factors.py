"""A square matrix in floats, factored densely or sparsely as suits it."""

from functools import cached_property
from typing import Any

import numpy as np

from ..models.numbers import Array


class FloatMatrix:
    """Repeated entries add up. A singular matrix raises np.linalg.LinAlgError."""

    def __init__(self, size: int, rows: Array, columns: Array, entries: Array) -> None:
        # A sparse factor of a random matrix fills in, and SciPy is slow to import.
        self._is_dense = size <= 600 or (size <= 3000 and len(entries) > 5 * size)
        self._matrix: Any
        if self._is_dense:
            self._matrix = np.bincount(rows * size + columns, entries, size**2).reshape(size, size)
            return
        from scipy.sparse import csc_array
        from scipy.sparse.linalg import splu

        try:
            self._matrix = splu(csc_array((entries, (rows, columns)), shape=(size, size)))
        except RuntimeError as error:
            raise np.linalg.LinAlgError(error) from None

    def solve_once(self, right: Array) -> Array:
        return np.linalg.solve(self._matrix, right) if self._is_dense else self.solve(right)

    def solve(self, right: Array) -> Array:
        return self._inverse @ right if self._is_dense else self._matrix.solve(right)

    @cached_property
    def _inverse(self) -> Array:
        return np.linalg.inv(self._matrix)

    def determinant_bits(self) -> float:
        if self._is_dense:
            return float(np.linalg.slogdet(self._matrix)[1] / np.log(2))
        return float(np.log2(np.abs(self._matrix.U.diagonal())).sum())
