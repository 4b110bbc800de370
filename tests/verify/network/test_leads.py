"""A lead is never overstated, and a loss is never announced before it is sure."""

import math
from fractions import Fraction

import numpy as np
import pytest

import soundly
from soundly.models.network.proof import RANGE_METHODS
from soundly.models.numbers import Rational
from soundly.models.run import Run
from soundly.verify.network import leads
from soundly.verify.network.leads import Steady, Winning, bound_forms, exact_outputs_at, relax
from soundly.verify.network.rule import Relaxation
from soundly.verify.verdict import Rejected

pytestmark = pytest.mark.usefixtures("quiet")

FIRST = np.array([0])
SAME = soundly.load_network([np.eye(3)])
TANH = soundly.load_network([np.eye(2), np.eye(2)], activation="tanh")


def floats(*rows):
    return np.array(rows, float)


def enclosed(monkeypatch, lower, upper):
    """As if the outputs were known only to lie within these, in floats and in rationals."""
    sides = floats([lower], [upper])
    monkeypatch.setattr(leads, "outputs_at", lambda *_: sides)

    def exactly(_, point):
        return tuple(np.vectorize(Rational, [object])(s).reshape(point.shape) for s in sides)

    monkeypatch.setattr(leads, "exact_outputs_at", exactly)


def test_batches_hold_every_point_once():
    wide = soundly.load_network([np.ones((600, 1))])
    for network, count in ((SAME, 1), (wide, 5)):
        parts = leads.batches(network, np.arange(5))
        assert len(parts) == count and np.concatenate(parts).tolist() == [0, 1, 2, 3, 4]


def test_exact_outputs_are_enclosed():
    (low, _), (high, _) = exact_outputs_at(TANH, floats(1, 0))
    assert low < high and float(low) == float(high) == pytest.approx(math.tanh(1))


@pytest.mark.parametrize(
    ("point", "lead"),
    [([3, 1, 2], 1), ([1, 3, 0], -2), ([1, 0, 1], 0), ([1 + 2**-52, 1, 0], 2**-52), ([0, 0, 0], 0)],
)
def test_a_class_must_beat_its_nearest_rival(point, lead):
    (least,), (lost,) = Winning(SAME, floats(point), FIRST).judge(FIRST, floats(point))
    assert lead - 1e-12 < least <= lead and (least > 0) == (lead > 0) != lost


def test_without_labels_the_true_winner_counts():
    """The first output has the larger rounding allowance."""
    network = soundly.load_network([np.array([[1e17, -1e17, 1], [0, 0, 0.5]])])
    assert Winning(network, floats([1, 1, 1], [0, 0, -1]), None).classes.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("lower", "upper", "least", "lost"),
    [
        ([1, -(2.0**-60)], [2, 2.0**-60], 1 - 2.0**-53, False),
        ([0, 1], [1, 2], -2, True),
        ([0, 1], [1.5, 2], -2, False),
    ],
)
def test_a_lead_is_taken_between_the_worst_ends(lower, upper, least, lost, monkeypatch):
    enclosed(monkeypatch, lower, upper)
    found = Winning(TANH, floats([0, 0]), FIRST).judge(FIRST, floats([0, 0]))
    assert least - 1e-15 < found[0] <= least and found[1] == lost


def test_the_forms_and_losses_of_a_class():
    rule = Winning(SAME, floats([0, 0, 0]), FIRST + 1)
    assert rule.forms(FIRST)[1].tolist() == [[-1, 1, 0], [0, 1, -1]]
    assert rule.losses(0) == tuple((soundly.Y[1] <= soundly.Y[k],) for k in (0, 2))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("move", "holds", "lost"),
    [(0, 1, 0), (0.25, 1, 0), (0.5, 0, 0), (0.5 + 2**-51, 0, 1), (3, 0, 1)],
)
def test_an_output_may_move_by_delta_and_no_more(sign, move, holds, lost):
    rule = Steady(SAME, floats([1, 2, 3]), Rational(1, 2))
    (least,), found = rule.judge(FIRST, floats([1, 2 + sign * move, 3]))
    assert 0.5 - move - 1e-12 < least <= 0.5 - move and (least > 0, found) == (holds, lost)


@pytest.mark.parametrize("sign", [1, -1])
def test_delta_is_measured_from_the_far_end_and_a_loss_from_the_near_one(sign, monkeypatch):
    enclosed(monkeypatch, [-1, 0], [1, 0])
    rule = Steady(TANH, floats([0, 0]), Rational(4))
    assert -3 < rule.floor[0, 0] < -2.999 and 2.999 < rule.ceiling[0, 0] < 3
    y = soundly.Y[0]
    assert rule.losses(0)[:2] == ((y < -3,), (y > 3,))
    own = leads.exact_outputs_at(TANH, floats(0, 0))
    monkeypatch.setattr(rule, "_exact", lambda _: own)
    for near, lost in ((4.5, False), (5, False), (5.5, True)):
        ends = sorted((sign * near, sign * 9))
        enclosed(monkeypatch, [ends[0], 0], [ends[1], 0])
        assert rule.judge(FIRST, floats([1, 1]))[1] == lost


def test_a_steady_lead_is_rounded_down(monkeypatch):
    rule = Steady(SAME, floats([0, 0, 0]), Rational(1))
    enclosed(monkeypatch, [-(2.0**-60), 0, 0], [2.0**-60, 0, 0])
    (least,), _ = rule.judge(FIRST, floats([1, 1, 1]))
    assert 0.999 < least <= Fraction(rule.ceiling[0, 0]) - Fraction(2.0**-60)


def test_forms_pay_for_two_outputs_and_their_constant():
    network = soundly.load_network([np.eye(2, 2000)])
    point = np.pad(floats([4, 1]), [(0, 0), (0, 1998)])
    relaxation = relax(network, point, point, None, "linear", Run())
    goals, rows, constants = Steady(network, point, Rational(1)).forms(FIRST)
    assert goals.tolist() == [0] * 4
    assert constants == pytest.approx([-3, 0, 5, 2], abs=1e-9)
    constants = floats(-3, 0, 5, 2)
    paid = 1 - bound_forms(relaxation, goals, rows, constants, 2.0**-40)
    assert paid == pytest.approx((relaxation.delta + 2.0**-40) * (8 + abs(constants)), 1e-3, 0)


def test_a_negative_margin_to_spare_cannot_lift_a_bound():
    relaxation = Relaxation(SAME, np.zeros((2, 1, 3)), RANGE_METHODS["linear"], Run())
    with pytest.raises(Rejected, match="negative"):
        bound_forms(relaxation, FIRST, floats([1, 0, 0]), floats(-1), -2.0)
