"""Small systems of linear inequalities, strict or not, solved in rationals.

Float LP solvers cannot tell a margin of zero from a tiny one, and these systems have just that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..models.numbers import Array, Rational, exact_array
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

    Phase one of the simplex method, with Bland's rule, looks for the contradiction: y ≥ 0 with
    y·matrix = 0, y·constants ≥ 0 and y·constants + Σ strict y = 1. If there is none, the prices
    at its optimum give a solution.
    """
    count, size = matrix.shape
    height = size + 2
    table = exact_array(np.zeros((height + 1, count + height + 2), int))
    table[:size, :count] = matrix.T
    table[size, : count + 1] = [*constants, Rational(-1)]
    table[size + 1, :count] = constants + exact_array(np.array(strict, int))
    table[size + 1, -1] = Rational(1)
    table[-1] = -table[:-1].sum(axis=0)
    basis = list(range(count + 1, count + 1 + height))
    table[range(height), basis] = Rational(1)
    while len(improving := np.flatnonzero(table[-1, : count + 1] < 0)):
        run.check_time()
        column = int(improving[0])
        candidates = np.flatnonzero(table[:-1, column] > 0)
        row = min(candidates, key=lambda r: (table[r, -1] / table[r, column], basis[r]))
        pivot = table[row] / table[row, column]
        affected = np.flatnonzero(table[:, column])
        table[affected] -= table[affected, column, None] * pivot
        table[row], basis[row] = pivot, column
    if table[-1, -1] == 0:
        weights = exact_array(np.zeros(table.shape[1], int))
        weights[basis] = table[:-1, -1]
        return Contradiction(weights[:count])
    prices = 1 - table[-1, count + 1 : -1]
    return Solution(prices[:size] / (prices[size] + prices[size + 1]))
