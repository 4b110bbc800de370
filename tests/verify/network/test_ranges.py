"""Ranges and zonotopes, against figures worked by hand."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from builders import unsafe
from forgery import ACCEPTED, REJECTED, verdicts

from soundly import load_network
from soundly.models.network.evidence import RangeClaim
from soundly.models.network.proof import RANGE_METHODS, Tightening
from soundly.models.property.batch import Batch
from soundly.models.run import Run
from soundly.verify.network import ranges
from soundly.verify.network.ranges import Ranges, Zonotope, check_ranges, output_ranges
from soundly.verify.verdict import Rejected

# y₀ = relu(x) + relu(-x) = |x|, and y₁ = 1 - 2·relu(x).
LAYERS = [([[1], [-1]], [0, 0]), ([[1, 1], [-2, 0]], [0, 1])]
NETWORK, REGION = load_network(LAYERS), unsafe([(-1, 3)], "(>= Y_0 9)", outputs=2)
TWO_BOXES = unsafe([None], "(or (<= 1 X_0 2) (<= -4 X_0 -3))", "(>= Y_0 9)", outputs=2)
BATCH = Batch(np.array([[[1.0], [2]], [[-4], [-3]], [[5], [5]]]))
LAST = len(NETWORK.nodes) - 1


def found(region, method="linear", exact=False, spare=False, network=NETWORK):
    ends = output_ranges(network, region, RANGE_METHODS[method], exact, spare, Run(), None)
    return np.array([ends.lower, ends.upper])


def claim(lower, upper, method="linear", exact=True, steps=()):
    return RangeClaim(np.array(lower, float), np.array(upper, float), method, exact, {0: steps})


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("region", "method", "expected"),
    [
        (REGION, "interval", [[0, -5], [4, 1]]),
        (REGION, "zonotope", [[-0.5, -5], [3, 2.5]]),
        (REGION, "linear", [[0, -5], [3, 1]]),
        (TWO_BOXES, "linear", [[1, -3], [4, 1]]),
        (BATCH, "linear", [[[1, -3], [3, 1], [5, -9]], [[2, -1], [4, 1], [5, -9]]]),
    ],
)
def test_each_method(region, method, expected, exact, monkeypatch):
    monkeypatch.setattr(ranges, "BATCH_ENTRIES", 2 * sum(node.size for node in NETWORK.nodes))
    lower, upper = found(region, method, exact) - expected
    for excess in (-lower, upper):
        assert (excess >= 0).all() and (excess <= (0 if exact else 1e-11)).all()


def test_the_room_to_spare_is_outward_and_a_share_of_the_magnitude():
    room = found(REGION, spare=True) - found(REGION)
    assert room * 2**32 == pytest.approx(np.array([[-4, -7], [4, 7]]), rel=1e-4)


def test_rationals_are_rounded_outward():
    third = unsafe([("(/ 1 3)", "(/ 1 3)")], "(>= Y_0 9)", outputs=2)
    for low, high in found(third, exact=True).T:
        assert Fraction(low) < Fraction(1, 3) < Fraction(high) == np.nextafter(low, 1)


@pytest.mark.parametrize("spare", [False, True])
def test_an_overflow_bounds_nothing(spare):
    huge = load_network([([[1e308], [1]], [0, 0])])
    assert found(REGION, spare=spare, network=huge)[:, 0].tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize("side", [0, 1])
def test_one_infinite_entry_is_enough_to_spoil_a_result(side):
    parts = np.zeros((2, 2))
    assert Ranges(*parts).verdict == "proved" and Zonotope(*parts).is_finite
    parts[side, 1] = np.inf
    assert Ranges(*parts).verdict == "unknown" and not Zonotope(*parts).is_finite


def test_an_empty_region_has_no_range():
    with pytest.raises(Rejected, match="empty"):
        found(replace(REGION, cases=()))


@pytest.mark.parametrize("place", range(4))
def test_a_claim_may_not_be_tighter_by_one_float(place):
    ends = np.array([0.0, -5, 3, 1])
    assert verdicts(claim(ends[:2], ends[2:]), LAYERS, REGION) == ACCEPTED
    for wrong in (np.nextafter(ends[place], 9 if place < 2 else -9), np.nan):
        ends[place] = wrong
        assert verdicts(claim(ends[:2], ends[2:]), LAYERS, REGION) == REJECTED


@pytest.mark.parametrize(("lower", "upper"), [(1, 1), (2, 1), (1, 2), (6, 6)])
def test_a_claim_has_one_range_for_each_output_and_box(lower, upper):
    assert check_ranges(NETWORK, BATCH, claim([-99] * 6, [99] * 6), False, Run()) == "accepted"
    with pytest.raises(Rejected, match="missing"):
        check_ranges(NETWORK, REGION, claim([-99] * lower, [99] * upper), False, Run())


def tightening(layer, faces):
    return Tightening(layer, np.array(faces), np.zeros(0, int), np.zeros((len(faces), 0), np.int8))


@pytest.mark.parametrize(
    ("method", "step", "expected"),
    [
        ("linear", tightening(LAST, [0, 1, 2, 3]), ACCEPTED),
        ("linear", tightening(LAST - 1, [0]), ACCEPTED),
        ("linear", tightening(LAST, [1, 0, 3, 2]), REJECTED),
        ("linear", tightening(LAST, [2, 3, 0, 1]), REJECTED),
        ("linear", tightening(LAST, [0, 1]), REJECTED),
        ("interval", tightening(LAST, [0, 1, 2, 3]), REJECTED),
    ],
)
def test_steps(method, step, expected):
    assert verdicts(claim([-9, -9], [9, 9], method, False, [step]), LAYERS, REGION) == expected


def test_a_last_step_keeps_the_sign_of_its_upper_bounds():
    step = tightening(LAST, [0, 1, 2, 3])
    assert verdicts(claim([-9, -9], [2.9, 9], "linear", False, [step]), LAYERS, REGION) == REJECTED


def test_each_box_has_its_own_steps():
    second = replace(claim([-9, -9], [9, 9], exact=False), tightenings={1: [tightening(LAST, [0])]})
    assert verdicts(second, LAYERS, TWO_BOXES) == REJECTED


def test_only_tightenings_are_steps():
    with pytest.raises(Rejected, match="no place"):
        check_ranges(NETWORK, REGION, claim([-9, -9], [9, 9], steps=[object()]), False, Run())


def test_a_zonotope_and_what_it_holds_for_rounding():
    """On [-1, 3]: x = 1 + 2e₀, relu(x) = 3x/4 + 3/8·(1 + e₁), relu(-x) = -x/4 + 3/8·(1 + e₂)."""
    zonotope = ranges.output_zonotope(NETWORK, REGION.cases[0].box, Run())
    shape, errors = np.split(zonotope.generators, [3], axis=1)
    assert zonotope.centre == pytest.approx([1.25, -1.25])
    assert shape == pytest.approx(np.array([[1, 0.375, 0.375], [-3, -0.75, 0]]))
    # In the terms of docs/soundness.md: 8δ·(M + Σ|a|·K), with N = 8 + 5 + 3·7.
    first, second = 0.75 * 3 + 3, 0.25 * 3 + 1
    expected = 8 * 34 * 2.0**-50 * np.diag([4 + first + second, 7 + 2 * first])
    assert errors == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_zonotope_pays_for_underflow():
    """The coefficient of x is 1e-400, which is 0 in floats, but the output reaches 1e-100."""
    network = load_network([([[1e-200]], [0]), ([[1e-200]], [0])])
    box = unsafe([("1e299", "1e300")], "(>= Y_0 9)").cases[0].box
    zonotope = ranges.output_zonotope(network, box, Run())
    assert (zonotope.generators >= 0).all()
    assert zonotope.centre[0] + zonotope.generators.sum() >= 1e-100


@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "softplus", "leaky-relu:3"])
@pytest.mark.parametrize(("low", "high"), [(-2, 2), (1, 3), (1, 1)])
def test_a_zonotope_holds_each_output_with_its_own_input(activation, low, high):
    network = load_network([([[1]], [0]), ([[-2]], [1])], activation=activation)
    box = unsafe([(low, high)], "(>= Y_0 9)").cases[0].box
    zonotope, shares = ranges.output_zonotope(network, box, Run()), np.linspace(-1, 1, 41)
    x = (low + high) / 2 + shares * (high - low) / 2
    true = {
        "tanh": np.tanh(x),
        "sigmoid": 1 / (1 + np.exp(-x)),
        "softplus": np.logaddexp(0, x),
        "leaky-relu:3": np.minimum(x, 3 * x),
    }[activation]
    ((on_input, *rest),) = zonotope.generators
    assert (np.abs(1 - 2 * true - zonotope.centre - on_input * shares) <= np.abs(rest).sum()).all()


def test_a_network_too_large_for_a_batch_gets_one_box_at_a_time(monkeypatch):
    monkeypatch.setattr(ranges, "BATCH_ENTRIES", 1)
    assert found(TWO_BOXES) == pytest.approx(np.array([[1, -3], [4, 1]]))
