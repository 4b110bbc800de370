from fractions import Fraction
from random import Random

import mdp_oracle as oracle
import numpy as np
import pytest

from soundly.models.mdp.scaled import Scaled
from soundly.models.numbers import exact_array
from soundly.models.run import Run
from soundly.solvers import linear


def system(size, largest, discount, right):
    random, triples = Random(size), []
    for row in range(size):
        weights = [random.randint(1, largest) for _ in range(4)]
        triples += [
            (row, random.randrange(size), discount * Fraction(w, sum(weights))) for w in weights
        ]
    return triples, [Fraction(random.randint(-right, right), 7) for _ in range(size)]


def solve(triples, constants):
    rows, columns, entries = zip(*triples, strict=True)
    found = linear.solve_fixed_point(
        np.array(rows),
        np.array(columns),
        exact_array(entries),
        Scaled.of(exact_array(constants)),
        Run(),
    )
    return found.exact().tolist()


@pytest.mark.parametrize("dense_core", [0, 100])
@pytest.mark.parametrize(
    ("largest", "discount", "right"),
    [
        (9, "0.9", 9),
        (9, "0.9", 0),
        (10**30, "0.99", 9),
        (9, "0.5", 10**400),
        (9, "0.9999999", 9),
        (9, "0." + "9" * 20, 9),
    ],
)
def test_agrees_with_plain_elimination(largest, discount, right, dense_core, monkeypatch):
    monkeypatch.setattr(linear, "DENSE_CORE", dense_core)
    triples, constants = system(20, largest, Fraction(discount), right)
    matrix = np.eye(20, dtype=int).astype(object)
    for row, column, entry in triples:
        matrix[row, column] -= entry
    assert solve(triples, constants) == oracle.solve(matrix.tolist(), constants)


def test_a_large_sparse_core_with_a_few_long_entries():
    triples, _ = system(800, 3, Fraction(9, 10), 0)
    triples += [(row, row + 1, Fraction(1, 20) + Fraction(1, 3**200)) for row in range(0, 800, 99)]
    expected = [Fraction(k % 5, 3) for k in range(800)]
    constants = list(expected)
    for row, column, entry in triples:
        constants[row] -= entry * expected[column]
    assert solve(triples, constants) == expected
