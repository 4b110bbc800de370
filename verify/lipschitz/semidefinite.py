"""Deciding that a symmetric matrix is positive semidefinite, with no tolerance."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ...models.network.operators import like
from ...models.numbers import Array, Rational, each, nearest_floats

Blocks = dict[tuple[int, int], Array]
"""The blocks on and above the diagonal. Leading axes run over a batch of matrices."""

TINY = 2.0**-200
"""Added to magnitudes, so that a multiple of them covers every underflow too."""


def is_semidefinite(matrix: Array) -> bool:
    """From its upper triangle, by elimination in rationals. A zero pivot needs a zero row."""
    while len(matrix):
        pivot, row, matrix = matrix[0, 0], matrix[0, 1:], matrix[1:, 1:]
        if pivot < 0 or (pivot == 0 and np.count_nonzero(row)):
            return False
        if pivot:
            matrix = matrix - np.outer(row, row / Rational(pivot))
    return True


def gram(left: Array, right: Array) -> Array:
    """leftᵀ·right, which in rationals is exact."""
    if left.dtype != object or left.size * right.shape[-1] < 1 << 16:
        return left.swapaxes(-1, -2) @ right
    import flint

    def converted(matrix: Array) -> Any:
        entries = [flint.fmpq(int(x.numerator), int(x.denominator)) for x in matrix.ravel()]
        return flint.fmpq_mat(len(matrix), matrix.shape[1], entries)

    product = np.array((converted(left.T) * converted(right)).tolist(), object)
    return each(lambda x: Rational(int(x.p), int(x.q)), product)


def floats(matrix: Array) -> Array:
    return nearest_floats(matrix) if matrix.dtype == object else matrix


def size(matrix: Array) -> Array:
    """Frobenius's norm, which bounds the spectral one. It errs by far less than half of itself."""
    matrix = floats(matrix)
    return np.sqrt(np.einsum("...ij,...ij->...", matrix, matrix)) + TINY


def _diagonal(blocks: Blocks) -> dict[int, Array]:
    return {i: blocks[i, j] for i, j in sorted(blocks) if i == j}


def _gamma(blocks: Blocks) -> float:
    """2u times the most roundings that a term meets in factoring."""
    widths = [block.shape[-1] for block in _diagonal(blocks).values()]
    return (8 + len(widths) + max(widths)) * 2.0**-52


def residual(blocks: Blocks, shift: Array) -> Array | float:
    """A bound on ‖S - shift·I - RᵀR‖, but for its own rounding. It uses up the blocks.

    R is a Cholesky factor in floats, and is not trusted. With none, the bound is infinite.
    """
    order, gamma, spent = list(_diagonal(blocks)), _gamma(blocks), 0.0
    for k in order:
        row = {j: blocks.pop((k, j)) for j in order if (k, j) in blocks}
        diagonal = np.arange(row[k].shape[-1])
        row[k][..., diagonal, diagonal] -= like(shift, row[k])[..., None]
        try:
            lower = np.linalg.cholesky(floats(row[k]))
            factor = {j: np.linalg.solve(lower, floats(row[j])) for j in row if j != k}
        except np.linalg.LinAlgError:
            return np.inf
        factor[k] = lower.swapaxes(-1, -2)
        spent += gamma * sum(size(part) ** 2 for part in factor.values())
        if not np.isfinite(spent).all():
            return np.inf
        factor = {j: like(part, row[k]) for j, part in factor.items()}
        for j in row:
            spent += 2 * size(row[j] - gram(factor[k], factor[j])) + 2.0**-52 * size(row[j])
        for i, j in combinations_with_replacement(list(row)[1:], 2):
            blocks[i, j] = blocks.get((i, j), 0) - gram(factor[i], factor[j])
            spent += 2.0**-52 * size(blocks[i, j])
    return spent


def exceeds(blocks: Blocks, margin: Array | float) -> bool:
    """Whether every matrix S of the batch has S ⪰ margin·I. It uses up the blocks.

    If S = shift·I + RᵀR + E, then S ⪰ (shift - ‖E‖)·I.
    """
    diagonals = (floats(block.diagonal(0, -2, -1)) for block in _diagonal(blocks).values())
    trace = sum(np.abs(diagonal).sum(axis=-1) for diagonal in diagonals)
    shift = np.asarray(2 * margin + 8 * _gamma(blocks) * trace + 2.0**-100)
    return bool(np.isfinite(shift).all() and (2 * residual(blocks, shift) + margin < shift).all())


def norms_at_most(matrices: Array, error: float, square: float) -> bool:
    """Whether ‖M‖² ≤ square for every M within `error` of one of the batch. `square` is near 1."""
    if matrices.shape[-1] > matrices.shape[-2]:
        matrices = matrices.swapaxes(-1, -2)
    height, width = matrices.shape[-2:]
    sizes = size(matrices) + error
    margin = 4 * error * sizes + (height + 8) * 2.0**-51 * (sizes**2 + square)
    return exceeds({(0, 0): square * np.eye(width) - gram(matrices, matrices)}, margin)
