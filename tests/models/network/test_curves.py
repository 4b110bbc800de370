from fractions import Fraction

import mpmath
import numpy as np
import pytest

from soundly import InputError
from soundly.models.network.curves import COSINE, SINE, SQUARE
from soundly.models.network.operators import Fractions
from soundly.models.network.smooth import FLOAT_ERROR
from soundly.models.numbers import exact_array

TRUE = {SINE: mpmath.sin, COSINE: mpmath.cos, SQUARE: lambda z: z * z}


def precise(value):
    numerator, denominator = value.as_integer_ratio()
    return mpmath.mpf(int(numerator)) / int(denominator)


@pytest.mark.parametrize("wave", [SINE, COSINE])
def test_values_keep_well_within_their_stated_error(wave):
    points = np.random.default_rng(0).normal(size=600) * np.geomspace(1e-9, 1e18, 600)
    points = np.append(points, np.arange(-9, 10) * np.pi / 2)
    with mpmath.workprec(400):
        for z, near, exact in zip(
            points.tolist(), wave.values(points), wave.values(exact_array(points)), strict=True
        ):
            assert abs(TRUE[wave](z) - float(near)) < FLOAT_ERROR / 8 * (1 + abs(z))
            assert abs(TRUE[wave](z) - precise(exact)) < 2.0**-188 * (1 + abs(z))


@pytest.mark.parametrize("convert", [np.asarray, exact_array])
@pytest.mark.parametrize("curve", TRUE)
def test_enclosures_and_images_hold_and_are_tight(curve, convert):
    random = np.random.default_rng(1)
    lower = random.normal(0, 4, 40)
    upper = lower + np.geomspace(1e-6, 60, 40)
    slopes = random.uniform(-1.1, 1.1, 40)
    enclosure = curve.enclosure(*map(convert, (slopes, lower, upper)))
    image = curve.image(convert(lower), convert(upper))
    with mpmath.workprec(200):
        for k in range(40):
            points = [mpmath.mpf(z) for z in np.linspace(lower[k], upper[k], 131).tolist()]
            slack = min((upper[k] - lower[k]) ** 2 / 400, 2.1) + 1e-10
            for slope, (least, most) in ((float(slopes[k]), enclosure), (0, image)):
                gaps = [TRUE[curve](z) - slope * z for z in points]
                rounding = 2.0**-50 * max(map(abs, gaps)) * (curve is SQUARE and slope != 0) * 64
                assert -rounding <= min(gaps) - precise(least[k]) < slack
                assert -rounding <= precise(most[k]) - max(gaps) < slack


@pytest.mark.parametrize("curve", TRUE)
def test_lines_err_within_four_roundings_at_any_scale(curve):
    random = np.random.default_rng(2)
    sizes = 10 ** np.append(random.uniform(-323, 150, 150), random.uniform(-2, 18, 150))
    lower = random.normal(size=300) * sizes
    upper = lower + sizes * 10 ** random.uniform(-17, 1, 300)
    slopes = curve.default_slopes(lower, upper, (0, 1))[0]
    found = (*curve.enclosure(slopes, lower, upper), *curve.image(lower, upper))
    with mpmath.workprec(2400):
        for low, high, slope, *ends in np.array([lower, upper, slopes, *found]).T.tolist():
            size = max(map(abs, ends[2:])) + abs(slope) * max(-low, high)
            error = mpmath.mpf(size) * 2.0**-51 + 2.0**-1000
            for z in mpmath.linspace(low, high, 7):
                assert ends[2] <= (value := TRUE[curve](z)) <= ends[3]
                assert ends[0] - error <= value - slope * z <= ends[1] + error


def test_a_wave_is_bounded_whatever_its_argument():
    with np.errstate(all="ignore"):
        least, most = SINE.image(
            np.array([-np.inf, -1e308, 1e300]), np.array([np.inf, 1e308, 1e300])
        )
    assert (least.tolist(), most.tolist()) == ([-1] * 3, [1] * 3)


def test_fractions_are_exact_and_never_underflow():
    operator = Fractions(exact_array([[Fraction(1, 3), Fraction(-1, 10)]]))
    assert operator.apply(exact_array([3, 1])).tolist() == [Fraction(9, 10)]
    assert operator.absolute.transpose(exact_array([30])).tolist() == [10, 3]
    with pytest.raises(InputError, match="coefficient's size"):
        Fractions(exact_array([[Fraction(1, 10**320)]]))
