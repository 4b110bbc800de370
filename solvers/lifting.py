"""Solving an integer M-matrix system exactly, by floats and exact residuals (Wan, 2006).

Each round a float solve gives some more bits of every unknown. With twice as many bits as the
determinant has, a continued fraction recovers their common denominator.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..models.mdp.scaled import Scaled
from ..models.numbers import Array, Integer, each
from ..models.run import Run
from ..models.sparse import run_numbers
from .factors import FloatMatrix


@dataclass(frozen=True, eq=False)
class System:
    """Python integers, sorted by row. Each row starts with its diagonal entry."""

    first: Array
    columns: Array
    entries: Array
    right: Array

    @cached_property
    def rows(self) -> Array:
        return run_numbers(self.first)


@np.errstate(all="ignore")
def lift(system: System, run: Run) -> Scaled | None:
    """The solution, or None if the matrix is too ill-conditioned for floats."""
    size, rows, diagonal = len(system.right), system.rows, system.entries[system.first[:-1]]
    try:
        floats = (system.entries / diagonal[rows]).astype(float)
        matrix = FloatMatrix(size, rows, system.columns, floats)
        norms = matrix.solve(np.ones(size)) * np.bincount(rows, np.abs(floats)).max()
    except (np.linalg.LinAlgError, OverflowError):
        return None
    if not (norms.min() > 0 and norms.max() < 2.0**38):
        return None
    lost = math.ceil(math.log2(norms.max()))
    product = _Product(system, 47 - lost)
    bits, length = product.bits, each(int.bit_length, system.right) - each(int.bit_length, diagonal)
    shift = max(length.max() + 1, 1) + lost
    bound = math.ceil(matrix.determinant_bits() + sum(map(math.log2, diagonal))) + 8
    residual, divisors, pending = system.right, diagonal << shift, shift
    digits = np.empty(((2 * bound + shift + 64) // bits + 1, size), np.int64)
    for done, digit in enumerate(digits):
        run.check_time()
        run.progress(lambda done=done: done / len(digits), "of the exact digits found")
        if pending and done * bits >= pending:
            # The right side is used up. From here the residual is short, and often fits int64.
            residual = (residual >> pending).astype(product.kind)
            divisors = diagonal.astype(product.kind)
            pending = 0
        residual = residual << bits
        solved = np.rint(matrix.solve((residual / divisors).astype(float)))
        if not np.abs(solved).max() < 4 << bits:
            return None
        digit[:] = solved
        residual = residual - (
            product(digit).astype(object) << pending if pending else product(digit)
        )
    return _reconstruct(_joined(digits, bits), len(digits) * bits - shift, bound, run)


class _Product:
    """The matrix times digits, exactly. Its entries are cut into limbs that fit int64.

    A few very long entries, such as a random policy brings, are multiplied as they are.
    """

    def __init__(self, system: System, most_bits: int) -> None:
        lengths = each(int.bit_length, system.entries).astype(int)
        is_long = lengths > 64 + np.quantile(lengths, 0.9)
        self._long = system.rows[is_long], system.columns[is_long], system.entries[is_long]
        self.system, sizes = system, np.where(is_long, 0, np.abs(system.entries))
        room = 60 - int(np.diff(system.first).max()).bit_length()
        length = int(lengths[~is_long].max())
        limb_cost = 0.3 + len(sizes) / len(system.right) / 200

        def pace(bits: int) -> float:
            limbs = math.ceil(length / (room - bits))
            return bits / (1 + limb_cost * limbs + (limbs > 1))

        self.bits = max(range(4, min(most_bits, room - 1) + 1), key=pace)
        self.width, signs = room - self.bits, np.where(system.entries < 0, -1, 1)
        self.limbs = [
            signs * ((sizes >> start) & ((1 << self.width) - 1)).astype(np.int64)
            for start in reversed(range(0, length, self.width))
        ]
        self.kind = np.int64 if len(self.limbs) == 1 and not is_long.any() else object

    def __call__(self, digits: Array) -> Array:
        taken, first = digits[self.system.columns], self.system.first[:-1]
        total, *lower = (
            np.add.reduceat(limb * taken, first).astype(self.kind) for limb in self.limbs
        )
        for part in lower:
            total = (total << self.width) + part
        rows, columns, entries = self._long
        if len(rows):
            np.add.at(total, rows, entries * digits[columns].astype(object))
        return total


def _joined(digits: Array, bits: int) -> list[Any]:
    """For each column, the number with these signed digits, the highest first."""
    numbers = []
    for start in range(0, digits.shape[1], 64):
        parts, width = digits[:, start : start + 64].astype(object), bits
        while len(parts) > 1:
            parts = np.vstack([np.zeros((len(parts) % 2, parts.shape[1]), object), parts])
            parts, width = (parts[::2] << width) + parts[1::2], 2 * width
        numbers += map(Integer, parts[0])
    return numbers


def _reconstruct(scaled: list[Any], exponent: int, bound: int, run: Run) -> Scaled | None:
    """Fractions within 8 of scaled / 2^exponent, whose common denominator is below 2^bound."""
    common, one = Integer(1), Integer(1) << exponent
    for value in scaled:
        run.check_time()
        rest = value * common & (one - 1)
        if min(rest, one - rest) > 8 * common:
            common *= _denominator(rest, one, (Integer(1) << bound) // common)
            if not common:
                return None
    return Scaled(
        np.array([(value * common + one // 2) >> exponent for value in scaled], object), common
    )


def _denominator(top: Any, bottom: Any, most: Any) -> Any:
    """That of the last convergent of top / bottom whose denominator is at most `most`."""
    older, newer = Integer(1), Integer(0)
    while bottom:
        quotient, remainder = divmod(top, bottom)
        if (following := quotient * newer + older) > most:
            break
        older, newer, top, bottom = newer, following, bottom, remainder
    return newer
