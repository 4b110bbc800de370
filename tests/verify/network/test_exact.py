"""The rule in rationals, against figures worked by hand."""

from fractions import Fraction

import numpy as np
import pytest
from builders import IDENTITY, RELU, unsafe

import soundly
from soundly import X, Y
from soundly.models.network.graph import Affine, Input, Network, Noise
from soundly.models.network.operators import Dense, Identity, Standardise
from soundly.models.network.proof import RANGE_METHODS, ExactLeaf, ExactSplit, Tightening
from soundly.models.numbers import Rational, exact_array
from soundly.models.property.unsafe_set import Ball, Box
from soundly.models.run import Run
from soundly.verify.network.exact import ExactGoal, check_steps
from soundly.verify.verdict import Rejected

ZERO, ONE = Rational(0), Rational(1)
LEAF = ExactLeaf([ONE])


def goal_on(network, *sides, ball=None):
    box = Box.closed(*exact_array(sides).T, ball)
    return ExactGoal.within(soundly.load_network(network), box, RANGE_METHODS["linear"], Run())


def closes(goal, rows, *steps):
    try:
        check_steps(goal, rows, steps)
    except Rejected:
        return False
    return True


@pytest.mark.parametrize(
    ("faces", "row", "expected"),
    [
        (["(< 0 X_0)", "(<= X_0 1)"], "(<= Y_0 0)", True),
        (["(<= 0 X_0)", "(< X_0 1)"], "(<= Y_0 0)", False),
        (["(<= 0 X_0)", "(< X_0 1)"], "(>= Y_0 1)", True),
        (["(< 0 X_0)", "(<= X_0 1)"], "(>= Y_0 1)", False),
        (["(< 0 X_0)", "(< X_0 1)"], "(<= Y_0 X_0)", False),
    ],
)
def test_a_bound_of_zero_needs_its_own_face_left_out(faces, row, expected):
    (case,) = unsafe([None, (0, 1)], *faces, row).cases
    goal = ExactGoal.within(
        soundly.load_network([np.array([[1, 0]])]), case.box, RANGE_METHODS["linear"], Run()
    )
    assert closes(goal, case.disjuncts[0], LEAF) == expected


@pytest.mark.parametrize(("multipliers", "expected"), [([1, 1], True), ([1, 0], False)])
def test_or_a_strict_row_that_is_used(multipliers, expected):
    leaf = ExactLeaf(list(exact_array(multipliers)))
    assert closes(goal_on(IDENTITY, (0, 1)), [Y[0] <= 0, Y[0] < X[0]], leaf) == expected


@pytest.mark.parametrize(("norm", "reach"), [(1, 8), (2, 10)])
def test_over_a_ball_the_bound_must_be_positive(norm, reach):
    """3a - 4b is 3 at the centre."""
    ball = Ball((ONE, ZERO), Rational(2), norm)
    goal = goal_on([np.array([[3, -4]])], (-1, 3), (-2, 2), ball=ball)
    assert not closes(goal, [Y[0] <= 3 - reach], LEAF)
    assert closes(goal, [Y[0] <= 3 - reach - Fraction(1, 10**30)], LEAF)


@pytest.mark.parametrize(
    "steps",
    [
        [LEAF, LEAF],
        [ExactLeaf([])],
        [ExactLeaf([ONE, ONE])],
        *([ExactSplit(v, ZERO), LEAF, LEAF] for v in (-1, 2)),
        *([ExactLeaf([ONE], slopes={1: ZERO, v: ONE})] for v in (-1, 2)),
        *([ExactLeaf([ONE], pushes={1: ZERO, v: ONE})] for v in (-1, 2)),
    ],
)
def test_steps_out_of_form_are_rejected_even_for_a_true_claim(steps):
    goal, rows = goal_on(RELU, (-1, 1)), [Y[0] >= 9]
    assert closes(goal, rows, ExactSplit(0, ZERO), LEAF, ExactLeaf([ONE], {0: ONE}, {1: ONE}))
    assert not closes(goal, rows, *steps)


def test_a_variable_has_no_second_name_to_push_it_by():
    leaf = ExactLeaf([ZERO], pushes={-1: -ONE, 0: ZERO})
    assert not closes(goal_on(IDENTITY, (1, 2)), [Y[0] >= 0], leaf)


def test_a_negative_multiplier_does_not_turn_a_row_round():
    assert not closes(goal_on(IDENTITY, (0, 1)), [Y[0] <= 2, Y[0] <= 3], ExactLeaf([ZERO, -ONE]))


def test_a_float_is_not_let_in():
    goal, objectives = goal_on(IDENTITY, (0, 1)), np.array([[ONE], [0.1]], object)
    with pytest.raises(TypeError, match="float"):
        goal.combination([Y[0] <= 2], ExactLeaf([0.1]))
    with pytest.raises(TypeError, match="float"):
        goal.relaxation.substitute({0: objectives}, exact_array([0, 0]), {})


def test_a_push_serves_a_row_that_names_no_output():
    below, _ = goal_on(RELU, (-1, 1)).halves(1, ZERO)
    assert closes(below, [X[0] >= 0.5], ExactLeaf([ONE], pushes={1: ONE}))


@pytest.mark.parametrize(
    ("point", "expected"),
    [(0, [(-1, 0), (0, 2)]), (5, [(-1, 2), (5, 2)]), (-5, [(-1, -5), (-1, 2)])],
)
def test_halves_stay_within_their_goal(point, expected):
    halves = goal_on(RELU, (-1, 2)).halves(1, Rational(point))
    assert [(half.lower[1], half.upper[1]) for half in halves] == expected


def test_so_does_a_narrowed_goal():
    goal = goal_on([np.ones((1, 2))], (0, 2), (0, 2)).narrowed(np.array([-1, 1]), np.array([1, 3]))
    assert (goal.lower.tolist(), goal.upper.tolist()) == ([0, 1], [1, 2])


@pytest.mark.parametrize("end", [Fraction(1, 3), Fraction(1, 3**30), Fraction(10**400, 3**30)])
def test_long_limits_are_rounded_outward(end):
    relaxation = goal_on(RELU, (-end, end)).relaxation
    assert -relaxation.lower[1] == relaxation.upper[1] >= end
    assert (relaxation.upper[1] == end) == (end != Fraction(1, 3**30))


def test_a_neuron_that_only_touches_its_kink_is_bounded_too():
    """relu(x + 2) - relu(x + 2) + shift: by intervals, within 2 of the shift."""
    for shift in (-2, 2):
        layers = [([[1], [1]], [2, 2]), ([[1, -1]], [shift]), ([[1]], [0])]
        relaxation = goal_on(layers, (-1, 1)).relaxation
        assert relaxation.lower[3] == relaxation.upper[3] == shift


def test_many_neurons_are_each_bounded():
    weights = np.arange(1, 21)[:, None] * [2, -1]
    layers = [([[1], [1]], [2, 2]), (weights, -2 * np.arange(1, 21)), np.ones((1, 20))]
    assert goal_on(layers, (-1, 1)).relaxation.upper[3:].tolist() == list(range(1, 21))


@pytest.mark.parametrize(("face", "layer"), [(-1, 2), (2, 2), (0, 1)])
def test_a_tightening_must_name_neurons(face, layer):
    step = Tightening(layer, np.array([0, face]), np.zeros(0, int), np.zeros((2, 0)))
    with pytest.raises(Rejected, match="names no"):
        goal_on(RELU, (-1, 1)).relaxation.tighten(step)


def noisy(ceiling):
    """x₀ - x₁, and then that again. The noise is a quarter of the sizes, and 1."""
    noise = Noise(0.25, 1.0, ceiling)
    first = Affine(1, ((0, Dense(np.array([[1.0, -1]]))),), None, noise)
    return Network((Input(2), first, Affine(1, ((1, Identity()),), None, noise)))


def test_noise_follows_the_sizes_and_not_what_is_left_of_them():
    relaxation = goal_on(noisy(12.5), (-5, -3), (-3, -3)).relaxation
    for index, doubt in ((1, 8 / 4 + 1), (2, 3 + 11 / 4 + 1)):
        assert relaxation.interval(index) == ([-2 - doubt], [doubt])
        assert relaxation.linear(index, np.array([0])) == ([-2 - doubt], [doubt])
    with pytest.raises(Rejected, match="overflow"):
        goal_on(noisy(11), (-5, -3), (-3, -3)).relaxation.interval(2)


@pytest.mark.parametrize("noise", [None, Noise(1.0, 0.0, 99.0)])
def test_a_root_is_enclosed(noise):
    """3 / √2, or with that noise anything up to twice as much."""
    node = Affine(1, ((0, Standardise(np.ones(1), 1.0)),), None, noise)
    (low,), (high,) = goal_on(Network((Input(1), node)), (3, 3)).relaxation.interval(1)
    assert 4.5 * (4 if noise else 1) < high**2 < (18.001 if noise else 4.501)
    assert low < 0 if noise else low**2 < 4.5


class Vague(Identity):
    slack = 0.5


def test_slack_counts_towards_the_noise_and_its_ceiling():
    def interval(*point):
        node = Affine(2, ((0, Vague()),), None, Noise(0.25, 0.0, 13.0))
        relaxation = goal_on(Network((Input(2), node)), *zip(point, point, strict=True)).relaxation
        return [side[1] for side in relaxation.interval(1)]

    assert interval(0, 8) == [8 - 4 - 3, 8 + 4 + 3]
    with pytest.raises(Rejected, match="overflow"):
        interval(0, 9)


def test_each_share_serves_its_own_layer():
    network = soundly.load_network([np.ones((1, 1))] * 3, activation="leaky-relu:0.5")
    chosen = goal_on(network, (-1, 2)).relaxation.choosing(np.array([1, 2]), np.array([0, 127]))
    assert chosen.slopes[0, 1:].tolist() == [0.5, 1]
