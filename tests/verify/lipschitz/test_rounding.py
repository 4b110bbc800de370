"""The allowances for rounding: against rationals, and against the formulas in the docs."""

from fractions import Fraction as F

import numpy as np
import pytest
from numpy.linalg import norm

from soundly.models.lipschitz.piece import Gate, Piece
from soundly.models.network.convolution import Convolution, Windows
from soundly.models.network.graph import Affine, Input
from soundly.models.network.operators import Dense, Scale
from soundly.models.numbers import Rational, exact_array
from soundly.models.run import Run
from soundly.verify.lipschitz import semidefinite, steps
from soundly.verify.lipschitz.rounding import delta_of, magnitudes_of
from soundly.verify.lipschitz.semidefinite import exceeds, norms_at_most, residual, size
from soundly.verify.lipschitz.spread import spread

U, TINY = 2.0**-53, 2.0**-200


def close(expected):
    return pytest.approx(expected, rel=1e-12, abs=0)


def chain(*parts):
    """Each part is a matrix, or a tuple of a gate's least and greatest slopes."""
    nodes = [Input(len(parts[0][0]))]
    for k, part in enumerate(parts):
        if isinstance(part, tuple):
            ends = (np.full(nodes[-1].size, end, float) for end in part)
            nodes.append(Gate(nodes[-1].size, k, *ends))
        else:
            nodes.append(Affine(len(part), ((k, Dense(np.array(part, float))),)))
    return Piece(tuple(nodes))


def spy(monkeypatch, module, name, answer=True):
    calls = []
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or answer)
    return calls


@pytest.mark.parametrize(
    ("slopes", "depth"),
    [((0, 1), 9), ((0, 0), 9), ((1, 1), 8 + 6 + 9), (([0, 1, 0, 0], 1), 8 + 6 + 9)],
)
def test_the_count_of_roundings(slopes, depth):
    """The layers count 4 + 1 + 3 and 4 + 1 + 4, and a gate that passes anything on 4 + 1 + 1."""
    piece = chain(np.ones((4, 3)), slopes, np.ones((2, 4)))
    assert delta_of(piece) == 4 * U * (depth + 4 + 4 + 16)


@pytest.mark.parametrize(("first", "own"), [(2.0**-900, 2.0**-899), (1.0, 0.5)])
def test_magnitudes_have_a_floor(first, own):
    piece = chain([[-3], [0]], ([-2, 0], [1, 0]), [[0, 5], [1, 0]])
    floor = 2.0**-900 * (1 + first + own)
    found = magnitudes_of(piece, {0: np.array([first]), 2: np.array([own])})
    expected = [first + floor, 3 * first + 4 * floor, floor, own + floor, floor, 6 * floor]
    assert np.concatenate(found).tolist() == close([*expected, own + 2 * floor])


@pytest.mark.parametrize(
    ("first", "slopes", "last", "multipliers"),
    [
        ([[1, -2], [3, 0.5]], (-0.75, 0.25), [[2, -1], [0.5, 3]], [1.5, 0.75]),
        ([[1, -2], [3, 0.5]], (0.25, 3), [[2, -1]], [24, 0]),
        ([[2.0**300, 1]], (0, 1), [[1]], [1]),
        ([[2.0**250, 1]], (0, 1), [[1]], [0]),
        ([[0, 0]], (-(2.0**250), 2.0**250), [[0]], [1]),
        ([[2.0**-201, 0]], (2.0**199, 2.0**200), [[0]], [1]),
        ([[2.0**200, 0], [2.0**200, 0]], (0, 2.0**-199), [[0, 0]], [1, 0]),
    ],
)
@pytest.mark.parametrize("exact", [False, True])
def test_the_allowance_of_a_matrix_inequality(first, slopes, last, multipliers, exact, monkeypatch):
    calls, piece = spy(monkeypatch, steps, "exceeds"), chain(first, slopes, last)
    steps.check_sdp(piece, Rational(16), np.array(multipliers, float), exact)
    delta, (low, high) = 2.0**-100 if exact else delta_of(piece), slopes
    scales = np.array([0.25 if value == 24 else 1 for value in multipliers])
    weights = multipliers * scales**2

    def squares(weights, rows):
        sizes = np.abs(rows).sum(axis=1) + TINY
        return ((weights + TINY) * sizes * (norm(rows, axis=1) + delta * sizes + TINY)).sum()

    z = np.array(first) / 4 / scales[:, None]
    cross = norm((weights * abs(low + high) / 2 + TINY) * (np.abs(z).sum(axis=1) + TINY))
    mass = 2 + len(z) + cross + squares(weights * abs(low * high), z) + squares(1, last * scales)
    assert calls[0][1] == close(4 * delta * mass)


def test_a_row_that_cancels_has_its_error_for_a_length(monkeypatch):
    calls, piece = spy(monkeypatch, steps, "exceeds"), chain([[2.0**60]] * 2, [[1, -1]])
    steps.check_sdp(piece, Rational(1), np.zeros(0), False)
    delta = delta_of(piece)
    assert calls[0][1] == close(4 * delta * (1 + 2.0**61 * delta * 2.0**61))


def ill_conditioned(seed):
    """Weights that nearly cancel, underflow, or differ by hundreds of powers of two."""
    random, span = np.random.default_rng(seed), (0, 30, 200, 540)[seed % 4]

    def matrix(*shape):
        return random.normal(size=shape) * 2.0 ** random.integers(-span, span // 4 + 1, shape)

    twins = np.repeat(matrix(2, 2), 2, axis=0)
    undoing = np.repeat(matrix(3, 2), 2, axis=1) * [1, -1 - 2.0**-50, 1, -1]
    slopes = ([0, 0.3, -0.7], [1, 0.3, 0.1])
    return chain(twins, undoing, slopes, matrix(2, 3), (0.1, 0.9), matrix(2, 2)), matrix(4) ** 2


@pytest.mark.parametrize("seed", range(16))
def test_floats_stay_within_their_allowance_of_rationals(seed, monkeypatch):
    (piece, multipliers), square = ill_conditioned(seed), Rational(5, 7) * 8**seed
    calls, corners = (spy(monkeypatch, steps, name) for name in ("exceeds", "norms_at_most"))
    for exact in (False, True):
        steps.check_sdp(piece, square, multipliers, exact)
    (near, allowance), (true, _) = calls
    errors = ((exact_array(near[i, j]) - true[i, j]) ** 2 * (1 + (i != j)) for i, j in true)
    assert sum(error.sum() for error in errors) <= Rational(allowance) ** 2
    steps.check_patterns(piece, square, Run())
    ((near, allowance, scaled),) = corners
    unit = Rational(2) ** round(np.log2(scaled / float(square)) / 2)
    true = piece.at_corners(np.arange(16), exact_array(np.eye(2)) * unit)
    assert ((exact_array(near) - true) ** 2).sum(axis=(1, 2)).max() <= Rational(allowance) ** 2
    assert scaled <= square * unit**2


@pytest.mark.parametrize("scale", [1, 2.0**-203])
def test_the_allowance_of_patterns(scale, monkeypatch):
    calls = spy(monkeypatch, steps, "norms_at_most")
    piece = chain([[1, -2], [3, 0]], (-2, 1), np.array([[1, -1], [0, 2]]) * scale)
    steps.check_patterns(piece, Rational(16), Run())
    assert calls[0][1] == close(4 * delta_of(piece) * norm([12 / 4 * scale + TINY] * 2))


@pytest.mark.parametrize("scale", [1, 2.0**-200])
def test_the_allowance_of_a_spectrum(scale, monkeypatch):
    calls = spy(monkeypatch, steps, "norms_at_most")
    kernel = np.array([[[[1, -2, 3, -4, 0, 0]], [[0, 0, 0, 0, -1, 1]]]]) * scale
    layer = Convolution(kernel, Windows((2, 3), (1, 1), (2, 3), (1, 1), (1, 1), (0, 0)))
    steps.check_spectrum(Piece((Input(6), Affine(2, ((0, layer),)))), Rational(16), Run())
    sums = np.array([10, 2]) * scale / 4 + 6 * TINY
    assert calls[0][1] == close(8 * U * (6 + 8 * 2 + 8) * norm(sums))


@pytest.mark.parametrize("error", [0, 0.25])
@pytest.mark.parametrize("is_wide", [False, True])
def test_the_allowance_of_a_norm(error, is_wide, monkeypatch):
    calls, matrix = spy(monkeypatch, semidefinite, "exceeds"), np.array([[3.0], [0], [-4]])
    norms_at_most(matrix.T if is_wide else matrix, error, 1.5)
    ((blocks, margin),), most = calls, 5 + error
    assert blocks[0, 0].tolist() == [[1.5 - 25]]
    assert margin == close(4 * error * most + 4 * U * (3 + 8) * (most**2 + 1.5))


def test_a_norm_holds_for_every_matrix_within_the_error():
    assert not norms_at_most(np.array([[0.75]]), 0.25, 1 - 2.0**-53)
    assert norms_at_most(np.array([[[0.5]], [[0.75]]]), 0, 0.57)
    assert not norms_at_most(np.array([[[0.5]], [[0.76]]]), 0, 0.57)


def test_a_norm_that_underflows_is_still_bounded():
    assert size(np.array([[2.0**-600]])) >= 2.0**-600


def blocks_of(matrix):
    """Of widths 1 and 2."""
    matrix = np.array(matrix, float)
    return {(0, 0): matrix[:1, :1], (0, 1): matrix[:1, 1:], (1, 1): matrix[1:, 1:]}


FACTOR = np.array([[2.0, 4, -2], [0, 1, 3], [0, 0, 2]])
GAMMA = 2 * U * (8 + 2 + 2)


def test_the_allowance_of_an_exact_factor():
    blocks, rest = blocks_of(FACTOR.T @ FACTOR + 3 * np.eye(3)), FACTOR[1:].T @ FACTOR[1:]
    touched = 4 + norm([8, -4]) + norm(rest[1:, 1:] + 3 * np.eye(2)) + norm(rest)
    assert residual(blocks, np.array(3.0)) == close(GAMMA * norm(FACTOR) ** 2 + 2 * U * touched)


@pytest.mark.parametrize("arithmetic", [np.asarray, exact_array])
@pytest.mark.parametrize(("name", "spent"), [("solve", 2 * 80**0.5), ("cholesky", np.inf)])
def test_the_factor_is_not_trusted(name, spent, arithmetic, monkeypatch):
    """The first leaves the corner out of R, and the second returns NaN."""
    wrong = {"solve": lambda lower, part: 0 * part, "cholesky": lambda part: np.nan * part}
    monkeypatch.setattr(np.linalg, name, wrong[name])
    blocks = {key: arithmetic(part) for key, part in blocks_of(FACTOR.T @ FACTOR).items()}
    assert residual(blocks, np.array(0.0)) == pytest.approx(spent)


@pytest.mark.parametrize(("scale", "margin"), [(1, 0), (1, 2.0**-40), (0, 0)])
def test_the_shift_must_cover_the_margin_and_twice_the_residual(scale, margin, monkeypatch):
    shift = 2 * margin + 8 * GAMMA * 6 * scale + 2.0**-100
    for share, verdict in [([0.499], True), ([0.5], False), ([0.499, 0.501], False)]:
        calls = spy(monkeypatch, semidefinite, "residual", np.array(share) * (shift - margin))
        assert exceeds(blocks_of(np.diag([1, -2, 3]) * scale), margin) == verdict
        assert calls[0][1] == close(shift)


@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_one_matrix_that_overflows_fails_its_batch(odd):
    batch = np.ones((2, 1, 1))
    assert exceeds({(0, 0): exact_array(batch)}, np.zeros(2))
    assert not exceeds({(0, 0): exact_array(batch)}, np.array([0, odd]))
    blocks = {(0, 0): exact_array(batch), (1, 1): exact_array(batch)}
    with np.errstate(all="ignore"):
        assert not exceeds(blocks | {(0, 1): exact_array([[[0]], [[Rational(10) ** 400]]])}, 0)


def test_a_large_exact_product():
    left = np.random.default_rng(0).integers(-9, 10, (41, 40))
    found = semidefinite.gram(exact_array(left) / 3, exact_array(left[::-1]))
    assert (3 * found == left.T @ left[::-1]).all()
    assert (3 * found == semidefinite.gram(1.0 * left, 1.0 * left[::-1])).all()


def scaling(factor, slope):
    """Too large for rationals."""
    ones = np.ones(1001)
    layers = [Affine(1001, ((k, Scale(ones * factor)),)) for k in (0, 2)]
    return Piece((Input(1001), layers[0], Gate(1001, 1, 0 * ones, slope * ones), layers[1]))


def test_the_allowance_of_a_spread():
    roundings = 4 * (2 * 1001 + 16) + 3
    assert spread(scaling(-3, 0.5)) == F(81, 4) * (1 + F(roundings, 2**50))


@pytest.mark.parametrize(
    ("factor", "slope"), [(2.0**-600, 1), (2.0**200, 2.0**-600), (2.0**-505, 2.0**510), (0.1, 0.7)]
)
def test_a_spread_that_underflows_is_still_a_bound(factor, slope):
    assert spread(scaling(factor, slope)) >= F(factor) ** 4 * F(slope) ** 2


def test_a_spread_that_overflows_is_no_bound():
    with np.errstate(all="ignore"):
        assert spread(scaling(2.0**600, 1)) is None
