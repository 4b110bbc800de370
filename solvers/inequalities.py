"""Small linear programs and systems of inequalities, solved in rationals.

Float LP solvers cannot tell a margin of zero from a tiny one, and these systems have just that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..models.numbers import Array, Rational, exact_array, zeros
from ..models.run import Run


@dataclass(frozen=True, eq=False)
class Solution:
    point: Array


@dataclass(frozen=True, eq=False)
class Contradiction:
    """Nonnegative weights under which the rows sum to 'c ≤ 0' with c > 0, or to '0 < 0'."""

    multipliers: Array


def solve_inequalities(
    matrix: Array, constants: Array, strict: Sequence[bool], run: Run
) -> Solution | Contradiction:
    """Decide matrix·x + constants ≤ 0, with < in the strict rows (Motzkin's alternative).

    Phase one of the simplex method looks for the contradiction: y ≥ 0 with
    y·matrix = 0, y·constants ≥ 0 and y·constants + Σ strict y = 1. If there is none, the prices
    at its optimum give a solution.
    """
    count, size = matrix.shape
    height = size + 2
    table = zeros(height + 1, count + height + 2)
    table[:size, :count] = matrix.T
    table[size, : count + 1] = [*constants, Rational(-1)]
    table[size + 1, :count] = constants + exact_array(np.array(strict, int))
    table[size + 1, -1] = Rational(1)
    table[-1] = -table[:-1].sum(axis=0)
    basis = list(range(count + 1, count + 1 + height))
    table[range(height), basis] = Rational(1)
    _pivot_to_optimum(table, basis, count + 1, run)
    if table[-1, -1] == 0:
        weights = zeros(table.shape[1])
        weights[basis] = table[:-1, -1]
        return Contradiction(weights[:count])
    prices = 1 - table[-1, count + 1 : -1]
    return Solution(prices[:size] / (prices[size] + prices[size + 1]))


def maximise(gains: Array, matrix: Array, limits: Array, run: Run) -> tuple[Array, Array]:
    """The best x ≥ 0 with matrix·x ≤ limits, and the rows' prices.

    The limits must be nonnegative, and the optimum finite.
    """
    height, count = matrix.shape
    table = zeros(height + 1, count + height + 1)
    table[:-1, :count], table[:-1, -1], table[-1, :count] = matrix, limits, -gains
    basis = list(range(count, count + height))
    table[range(height), basis] = Rational(1)
    table = exact_array(table)
    _pivot_to_optimum(table, basis, count + height, run)
    point = zeros(count + height)
    point[basis] = table[:-1, -1]
    return point[:count], table[-1, count:-1]


def _pivot_to_optimum(table: Array, basis: list[int], columns: int, run: Run) -> None:
    """The simplex method with Bland's rule. The last row is the objective."""
    while len(improving := np.flatnonzero(table[-1, :columns] < 0)):
        run.check_time()
        column = int(improving[0])
        candidates = np.flatnonzero(table[:-1, column] > 0)
        row = min(candidates, key=lambda r: (table[r, -1] / table[r, column], basis[r]))
        pivot = table[row] / table[row, column]
        affected = np.flatnonzero(table[:, column])
        table[affected] -= table[affected, column, None] * pivot
        table[row], basis[row] = pivot, column
