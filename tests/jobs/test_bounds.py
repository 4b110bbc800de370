from fractions import Fraction

import numpy as np
import oracle
import pytest
from builders import ABSOLUTE, IDENTITY, random_layers, unsafe
from forgery import ACCEPTED, REJECTED, verdicts

import soundly
from soundly.models.network.evidence import RangeClaim

METHODS = ["interval", "zonotope", "linear"]
ORACLES = {"interval": oracle.interval_bounds, "zonotope": oracle.zonotope_bounds}
SIZES = {"rationals": [2, 4, 3, 2], "floats": [30, 36, 4, 2]}


def problem(size, seed):
    random = np.random.default_rng(seed)
    centres = random.integers(-9, 10, SIZES[size][0]).tolist()
    box = [(Fraction(c - 2, 10), Fraction(c + 1, 10)) for c in centres]
    return random_layers(random, SIZES[size]), box


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("method", ORACLES)
def test_bounds_match_a_forward_pass_in_fractions(method, size, seed):
    layers, box = problem(size, seed)
    found = soundly.bounds(layers, soundly.require(box), method=method)
    lower, upper = ORACLES[method](layers, box)
    gaps = np.concatenate([lower - oracle.exact(found.lower), oracle.exact(found.upper) - upper])
    # A zonotope's slopes are rounded, which may move its bounds either way.
    assert gaps.min() >= (0 if method == "interval" else -1e-14) and gaps.max() < 1e-7


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("method", METHODS)
def test_no_output_lies_outside_its_range(method, seed):
    layers, box = problem("rationals", seed)
    printed = soundly.bounds(layers, soundly.require(box), method=method).to_json()
    regions = oracle.pieces(layers, box)
    for read in (Fraction, lambda value: Fraction(repr(value))):
        assert not oracle.can_meet(regions, [([1, 0, 0, 0, -read(printed["lower"][0])], True)])
        assert not oracle.can_meet(regions, [([-1, 0, 0, 0, read(printed["upper"][0])], True)])


@pytest.mark.parametrize("size", SIZES)
def test_the_zonotope_itself(size):
    layers, box = problem(size, 1)
    found = soundly.bounds(layers, soundly.require(box), method="zonotope").zonotope
    centre, generators = oracle.zonotope(layers, box)
    assert np.allclose(found.centre, centre.astype(float), 0, 1e-9)
    assert np.allclose(found.generators[:, :-2], generators.astype(float), 0, 1e-9)
    assert 0 < np.abs(found.generators[:, -2:]).max() < 1e-9


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("method", METHODS)
def test_ranges_are_saved_and_rechecked(method, size, tmp_path):
    layers, box = problem(size, 2)
    found = soundly.bounds(layers, claim := soundly.require(box), method=method)
    found.save(tmp_path / "ranges.cert")
    for exact in (False, True):
        again = soundly.recheck(tmp_path / "ranges.cert", layers, claim, exact=exact)
        assert (again.verdict, again.claim) == ("accepted", found.claim)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("method", METHODS)
def test_a_range_one_float_too_narrow_is_rejected(method, exact):
    claim = soundly.require([(0, 1)])
    for lower, upper, expected in [
        (-0.5, 1.5, ACCEPTED),
        (5e-324, 1.5, REJECTED),
        (-0.5, np.nextafter(1, 0), REJECTED),
        (np.nan, 1.5, REJECTED),
    ]:
        claimed = RangeClaim(np.array([lower]), np.array([upper]), method, exact)
        assert verdicts(claimed, ABSOLUTE, claim) == expected


def test_several_boxes():
    claim = unsafe([None], "(or (<= -3 X_0 -2) (<= 1 X_0 2))")
    found = soundly.bounds(ABSOLUTE, claim, method="zonotope")
    assert (found.lower[0], found.upper[0]) == (1, 3)
    assert [z.centre[0] for z in found.zonotopes] == pytest.approx([2.5, 1.5])


def test_printed_ranges_round_outward():
    found = soundly.bounds(IDENTITY, soundly.require([("-1/3", "1/3")]))
    assert "Y_0 in [-0.3333334, 0.3333334]" in found.claim


def test_overflow_is_unknown():
    found = soundly.bounds([([[1e300]], [0])], soundly.require([(0, 1e300)]))
    assert (found.verdict, found.to_json()["upper"]) == ("unknown", ["inf"])


def test_a_zonotope_that_overflows_is_refused():
    layers, claim = [([[1e200]], [0]), ([[1e-200]], [0])], soundly.require([(-1e200, 1e200)])
    with pytest.raises(soundly.InputError, match="overflows"):
        _ = soundly.bounds(layers, claim, method="zonotope").zonotope


def test_an_empty_region_has_no_range():
    with pytest.raises(soundly.InputError, match="empty"):
        soundly.bounds(IDENTITY, soundly.require([(1, 0)]))
