"""What the fast checker pays for rounding is what docs/soundness.md says, term by term.

The numbers are short, so that a bound differs from the true one by its allowance alone.
"""

import math
from dataclasses import replace

import numpy as np
import pytest

from soundly import X, Y
from soundly.models.network.activations import RELU
from soundly.models.network.graph import Affine, Input, Network, Neurons, Noise
from soundly.models.network.operators import Dense
from soundly.models.network.proof import RANGE_METHODS, Choices, Hints, Method
from soundly.models.numbers import Rational, exact_array
from soundly.models.property.unsafe_set import Ball, Box, Case
from soundly.models.run import Run
from soundly.verify.network.goals import CaseProof, root_limits
from soundly.verify.network.rule import Relaxation
from soundly.verify.verdict import Rejected

pytestmark = pytest.mark.usefixtures("quiet")

U, FIRST = 2.0**-53, np.zeros(1, int)
INPUTS = 4000
"""All but two are 0. They make δ so large that it can be measured to four digits."""


def padded(*values):
    return np.pad(np.array(values, float), (0, INPUTS - len(values)))


# On the box, z = 2a - 3b - 1 lies in [-9, 11], y = -2·relu(z) + 5, and their magnitudes follow.
LOWER, UPPER = padded(-1, -2), padded(3, 2)
BOX = Box.closed(exact_array(LOWER), exact_array(UPPER))
Z = Affine(1, ((0, Dense(padded(2, -3)[None])),), np.array([-1.0]))
OUT = Affine(1, ((2, Dense(np.array([[-2.0]]))),), np.array([5.0]))
NETWORK = Network((Input(INPUTS), Z, Neurons(1, 1, RELU), OUT))
LINEAR = Network((Input(INPUTS), Z))
M_Z, M_RELU, M_Y = 13, 11, 27
DELTA = 8 * U * (8 + (INPUTS + 4) + 3 * (1 + 1 + 4))
LINEAR_DELTA = 8 * U * (8 + (INPUTS + 4) + (1 + 1 + 4))


def close(value):
    return pytest.approx(value, rel=2e-4, abs=0)


def relaxed(network, lower=LOWER, upper=UPPER, ball=None, method="linear"):
    return Relaxation(
        network, root_limits(network, lower, upper), RANGE_METHODS[method], Run(), ball
    )


def taken(*rows):
    (proof := CaseProof(NETWORK, Case(BOX, (rows,)), (0.25, 0.75), 0, Run())).take()
    return proof


def test_the_count_of_roundings():
    assert relaxed(NETWORK).delta == DELTA


@pytest.mark.parametrize(("sizes", "fits"), [(2**32 - 13, True), (2**32 - 12, False)])
def test_too_many_roundings_are_refused(sizes, fits):
    limits = np.zeros((2, 1, 1))
    try:
        Relaxation(Network((Input(sizes),)), limits, RANGE_METHODS["interval"], Run())
    except Rejected:
        assert not fits
    else:
        assert fits


def test_a_process_that_flushes_subnormals_is_refused(monkeypatch):
    monkeypatch.setattr(np, "multiply", lambda values, _: values * (np.arange(len(values)) > 3))
    with pytest.raises(Rejected, match="subnormals"):
        relaxed(NETWORK)


def test_an_interval_is_widened_by_its_magnitude():
    (low,), (high,) = relaxed(NETWORK).interval(1)
    assert -9 - low == close(DELTA * M_Z) and high - 11 == close(DELTA * M_Z)


def test_a_magnitude_takes_the_larger_end_and_is_never_zero():
    magnitudes = relaxed(NETWORK, padded(-7, 1), padded(2, 3)).magnitudes[0][0]
    assert magnitudes[:3].tolist() == [7, 3, 2.0**-900]


@pytest.mark.parametrize("slope", [-3, 0.5, 2])
@pytest.mark.parametrize("limits", [(-9, 11), (-40, 11), (-9, 40)])
def test_a_line_is_moved_outward(slope, limits):
    given = root_limits(NETWORK, LOWER, UPPER)
    given[:, 0, -1] = limits
    # Untightened, the limits may reach beyond the magnitude of z.
    relaxation = Relaxation(NETWORK, given, Method(intervals=False, ramp=None), Run())
    _, below, _, above = relaxation.lines_with(2, np.full((2, 1, 1), slope), FIRST).ravel()
    gaps = [max(z, 0) - slope * z for z in (*limits, 0)]
    size = abs(slope) * max(M_Z, *map(abs, limits)) + limits[1]
    assert min(gaps) - below == close(DELTA * size) and above - max(gaps) == close(DELTA * size)


def test_so_is_a_chosen_line():
    choices = Choices(np.array([INPUTS]), np.array([[127]]), np.array([[[-8.0]], [[8.0]]]))
    lines = relaxed(NETWORK).chosen_lines(0, choices)(2).ravel()
    assert (lines[0], lines[2]) == (1, 0.5)
    assert -lines[1] == close(DELTA * (M_Z + M_RELU))
    assert lines[3] - 4 == close(DELTA * (M_Z / 2 + M_RELU))


def test_the_rule_pays_for_a_neurons_own_row():
    (low,), (high,) = relaxed(LINEAR).linear(1, FIRST, FIRST)
    assert -9 - low == close(LINEAR_DELTA * M_Z) and high - 11 == close(LINEAR_DELTA * M_Z)


ROWS = (-2 * Y[0] - 4 * X[0] <= 3, X[0] <= -8)


@pytest.mark.parametrize("spare", [0, 2.0**-38, -(2.0**-38)])
def test_a_refutation_pays_row_by_row(spare):
    """F = 2·relu(z) - 1.5a - 2.5, and with the slope 0 that is at least -7."""
    slopes = np.zeros((1, INPUTS + 1))
    bound = taken(*ROWS).refute(FIRST, FIRST, Hints(np.full((1, 2), 0.5), slopes), spare)
    magnitude = (2 * M_Y + 4 * 3 + 3) / 2 + (3 + 8) / 2
    paid = (DELTA + 2 * 8 * U + abs(spare)) * magnitude + DELTA * 2 * M_RELU
    assert -7 - bound.value[0] == close(paid)


@pytest.mark.parametrize(
    ("variable", "push", "least", "limit", "magnitude"),
    [(0, 2, -8, 3, 3), (0, -2, -8, 3, 3), (INPUTS, 2, -16, 6, M_Z), (INPUTS, -2, -36, 7, M_Z)],
)
@pytest.mark.parametrize("rows", [1, 20])
def test_a_push_pays_for_its_variable_and_its_limit(variable, push, least, limit, magnitude, rows):
    proof, pushes = taken(*[ROWS[1]] * rows), np.zeros((1, INPUTS + 1))
    proof.batch.limits[:, 0, -1] = (-6, -1) if push > 0 else (-7, 2)
    pushes[0, variable] = push
    bound = proof.refute(FIRST, FIRST, Hints(np.zeros((1, rows)), None, pushes))
    assert least - bound.value[0] == close((DELTA + rows * 8 * U) * 2 * (limit + magnitude))


def test_every_pass_pays_for_underflow():
    bound = taken(*ROWS).refute(FIRST, FIRST, Hints(np.zeros((1, 2))))
    assert bound.value[0] == close(-(2.0**-1000) * (1 + 4 + 3 + 2 + M_Z + M_RELU + M_Y))


def test_a_row_is_never_smaller_than_the_floor():
    proof = taken(X[5] * Rational(1, 2**2000) <= 0)
    assert proof.magnitude(FIRST, FIRST, np.ones((1, 1))) == [2.0**-900]


@pytest.mark.parametrize(("norm", "dual"), [(1, 4), (2, 5)])
@pytest.mark.parametrize("a", [1, -1.5])
def test_a_ball_pays_for_the_way_from_the_corner(norm, dual, a):
    """3a - 4b is -11 at the corner (-1, 2), and 3a + 4 at the centre (a, -1)."""
    network = Network((Input(INPUTS), Affine(1, ((0, Dense(padded(3, -4)[None])),))))
    (low,), _ = relaxed(network, ball=Ball(padded(a, -1), 2.0, norm)).linear(1, FIRST, FIRST)
    sizes = 17 + 11 + abs(3 * (a + 1)) + 12 + 2 * dual
    assert 3 * a + 4 - 2 * dual - low == close(LINEAR_DELTA * sizes)


def test_a_ball_of_no_size_does_not_lift_a_bound_of_zero():
    relaxation, zero = relaxed(LINEAR, ball=Ball(padded(), 0.0, 2)), np.zeros(1)
    assert relaxation.bound(FIRST, {}, zero, zero, relaxation.given_lines(FIRST, None)).value < 0


def test_a_ball_allows_for_a_length_that_underflows():
    tiny = 2.0**-600
    network = Network((Input(2), Affine(1, ((0, Dense(np.full((1, 2), tiny))),))))
    relaxation = relaxed(network, -np.ones(2), np.ones(2), Ball(np.zeros(2), 1.0, 2))
    assert relaxation.linear(1, FIRST, FIRST)[0] <= -math.sqrt(2) * tiny


def test_noise_is_rounded_up_and_counts_as_magnitude():
    noisy = Network((Input(INPUTS), replace(Z, noise=Noise(0.25, 2.0, 99.0))))
    relaxation, noise = relaxed(noisy), M_Z / 4 + 2
    for low, high in (relaxation.interval(1), relaxation.linear(1, FIRST, FIRST)):
        assert -9 - noise - low.item() == close(LINEAR_DELTA * (M_Z + 2 * noise))
        assert high.item() - 11 - noise == close(LINEAR_DELTA * (M_Z + 2 * noise))


@pytest.mark.parametrize(("above", "is_bounded"), [(0.5, False), (1, False), (2, True)])
def test_nothing_is_known_of_a_sum_near_the_ceiling(above, is_bounded):
    node = replace(Z, noise=Noise(0.0, 0.0, M_Z * (1 + above * LINEAR_DELTA)))
    assert (np.isfinite(relaxed(Network((Input(INPUTS), node))).noise[1]) == is_bounded).all()
