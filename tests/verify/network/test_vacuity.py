import pytest
from builders import unsafe
from forgery import tree

from soundly.models.network.proof import ExactLeaf, ExactSplit
from soundly.models.numbers import Rational
from soundly.verify.network.vacuity import EMPTY_REGION, IMPOSSIBLE_OUTPUT, vacuity

ROWS = "(and (<= (* 2 Y_0) 0) (>= (* 3 Y_0) 1) (>= (+ X_0 X_1) 3))"


def leaf(*multipliers, **hints):
    return ExactLeaf(list(map(Rational, multipliers)), **hints)


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([leaf(3, 2, 0)], IMPOSSIBLE_OUTPUT),
        ([leaf(0, 0, 1)], EMPTY_REGION),
        ([leaf(2, 3, 0)], None),
        ([leaf(0, 0, 1, pushes={2: Rational(1)})], None),
        ([ExactSplit(0, Rational(0)), leaf(0, 0, 1), leaf(0, 0, 1)], None),
        ([], None),
    ],
)
def test_a_proof_is_vacuous_if_the_network_plays_no_part(steps, reason):
    assert vacuity(unsafe([(0, 1)] * 2, ROWS), tree(exact={0: {0: steps}})) == reason


def test_every_output_must_cancel():
    claim = unsafe([(0, 1)], "(<= Y_0 Y_1)", "(>= Y_0 1)", outputs=2)
    assert vacuity(claim, tree(exact={0: {0: [leaf(1, 1)]}})) is None
