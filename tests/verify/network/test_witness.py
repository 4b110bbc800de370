"""Counterexamples that miss by the smallest step, against fractions and mpmath."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from builders import IDENTITY, unsafe

from soundly import X, Y, load_network
from soundly.models.network.float32 import in_float32
from soundly.models.network.graph import Affine, Input, Network, Neurons
from soundly.models.network.operators import Dense, Identity, Scale, Standardise
from soundly.models.numbers import exact_array, fraction
from soundly.verify.network import witness
from soundly.verify.network.witness import check_violation, confirm, enclose_outputs, never_meets
from soundly.verify.verdict import Rejected

SAME, TINY = load_network(IDENTITY), Fraction(1, 10**400)
SIGMOID = load_network([([[1]], [0]), ([[1]], [0])], activation="sigmoid")


def precisely(function):
    with mpmath.workprec(1500):
        sign, mantissa, exponent, _ = function()._mpf_
    return (-1) ** sign * int(mantissa) * Fraction(2) ** int(exponent)


def enclosure(network, *point):
    centre, radius = enclose_outputs(network, exact_array(point))
    return fraction(centre[0]), fraction(radius[0])


def is_unsafe(network, point, *assertions, box=((-9, 9),)):
    return confirm(network, unsafe(box, *assertions), exact_array(point)) is not None


def test_a_rational_network_is_evaluated_exactly():
    assert enclosure(load_network([([[3]], [1])]), TINY) == (1 + 3 * TINY, 0)
    assert enclosure(load_network([([[3]], [0])]), 0) == (0, 0)


@pytest.mark.parametrize("x", [-2, 0, Fraction(1, 3)])
def test_enclosures_hold_the_true_value_and_are_narrow(x):
    network = load_network([([[2]], [1]), ([[-3]], [1]), ([[-5]], [0])], activation="tanh")
    true = precisely(lambda: -5 * mpmath.tanh(1 - 3 * mpmath.tanh(2 * mpmath.mpf(1) * x + 1)))
    centre, radius = enclosure(network, x)
    assert abs(centre - true) <= radius < 2**-80


class Rough(Scale):
    """Any factor within a half of this one's size may be meant."""

    slack = 0.5


def chain(*parts):
    nodes = [Input(1)]
    for k, part in enumerate(parts):
        is_linear = hasattr(part, "apply")
        nodes.append(Affine(1, ((k, part),)) if is_linear else Neurons(1, k, part))
    return Network(tuple(nodes))


RELU = load_network([([[1]], [0]), ([[1]], [0])]).layers[2].activation
ROUGH = Rough(np.array([2.0]))


@pytest.mark.parametrize(
    ("network", "x", "low", "high"),
    [
        (chain(ROUGH), -1, -3, -1),
        (chain(ROUGH, ROUGH), -1, -9, 1),
        (chain(ROUGH, ROUGH, RELU, Dense(np.array([[-1.0]]))), 1, -9, 0),
        (chain(ROUGH, RELU, Identity()), 1, 1, 3),
        (chain(ROUGH), TINY, TINY, 3 * TINY),
        (chain(ROUGH), -TINY, -3 * TINY, -TINY),
    ],
)
def test_doubt_spreads_by_centre_and_radius(network, x, low, high):
    centre, radius = enclosure(network, x)
    assert 0 <= low - (centre - radius) < 2**-300 and 0 <= centre + radius - high < 2**-300


def test_a_root_is_enclosed():
    centre, radius = enclosure(chain(Standardise(np.ones(1), 1.0)), -2)
    assert abs(centre + precisely(lambda: mpmath.sqrt(2))) <= radius < 2**-100


@pytest.mark.parametrize(
    ("assertion", "expected"),
    [
        ("(>= Y_0 1)", True),
        ("(>= Y_0 1.5)", False),
        ("(<= Y_0 3.1)", True),
        ("(<= Y_0 2.5)", False),
    ],
)
def test_a_row_must_hold_throughout_the_enclosure(assertion, expected, monkeypatch):
    """The output is in [1, 3], give or take the grid."""
    monkeypatch.setattr(witness, "_VAGUE", 9)
    assert is_unsafe(chain(ROUGH), [1 + 2**-50], assertion) == expected


def test_an_irrational_output_a_hair_from_the_limit():
    true = precisely(lambda: 1 / (1 + mpmath.exp(-1)))
    for hair, is_seen in ((Fraction(1, 2**70), True), (TINY, False)):
        below, above = (
            f"(/ {(true + h).numerator} {(true + h).denominator})" for h in (-hair, hair)
        )
        assert not is_unsafe(SIGMOID, [1], f"(>= Y_0 {above})")
        assert not is_unsafe(SIGMOID, [1], f"(<= Y_0 {below})")
        assert is_unsafe(SIGMOID, [1], f"(<= {below} Y_0 {above})") == is_seen


@pytest.mark.parametrize(
    ("point", "assertion", "expected"),
    [
        ([1], "(>= Y_0 1)", True),
        ([1], "(> Y_0 1)", False),
        ([1 - TINY], "(>= Y_0 1)", False),
        ([9], "(>= Y_0 1)", True),
        ([9 + TINY], "(>= Y_0 1)", False),
        ([1, 1], "(>= Y_0 1)", False),
        ([3], "(<= 1 Y_0 2)", False),
        ([3], "(or (<= Y_0 1) (>= Y_0 2))", True),
        ([3], "(>= (+ X_0 Y_0) 6)", True),
        ([3], "(or (and (<= X_0 2) (>= Y_0 0)) (and (>= X_0 2) (<= Y_0 0)))", False),
    ],
)
def test_the_input_is_in_a_box_and_meets_all_of_one_of_its_disjuncts(point, assertion, expected):
    assert is_unsafe(SAME, point, assertion) == expected


def test_a_false_one_is_rejected():
    with pytest.raises(Rejected, match="not unsafe"):
        check_violation(SAME, unsafe([(0, 1)], "(>= Y_0 1)"), exact_array([0]))


@pytest.mark.parametrize(
    ("point", "limit", "expected"),
    [([1, 1], "1.99", True), ([1, 1], "2", False), ([1, "1.1"], "1.99", False)],
)
def test_in_float32_the_input_is_one_and_no_rounding_helps(point, limit, expected):
    network = in_float32(load_network([([[1, 1]], [0])]))
    assert is_unsafe(network, point, f"(>= Y_0 {limit})", box=[(0, 2)] * 2) == expected


def test_where_one_enclosure_is_too_wide_the_rule_decides(monkeypatch):
    def vague(network, point):
        return exact_array([1, 1]), exact_array([5, 0])

    monkeypatch.setattr(witness, "enclose_outputs", vague)
    network, one = load_network([([[1], [1]], [0, 0])]), exact_array([1])
    assert confirm(network, unsafe([(0, 2)], "(>= Y_0 0.9)", outputs=2), one)
    # In floats the input is 1 too, and only the rule stands in the way.
    assert not confirm(network, unsafe([(0, 2)], "(>= Y_0 1)", outputs=2), one - TINY)


@pytest.mark.parametrize(
    ("disjuncts", "expected"),
    [
        ([], True),
        ([()], False),
        ([(Y[0] <= 0,), ()], False),
        ([(Y[0] <= 0,), (Y[0] >= 0, Y[0] >= 2)], True),
        ([(Y[0] <= 0,), (Y[0] >= 0,)], False),
        ([(Y[0] <= 1,)], False),
        ([(X[0] < 1,)], True),
        ([(X[0] <= 1,)], False),
        ([(X[0] + Y[0] <= 2,)], False),
        ([(Y[0] - Y[0] <= 0,)], False),
        ([(Y[0] - Y[0] < 0,)], True),
    ],
)
def test_one_row_of_every_disjunct_must_fail(disjuncts, expected):
    assert never_meets(SAME, exact_array([1]), disjuncts) == expected
