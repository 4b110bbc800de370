import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction

import numpy as np
import oracle
from hypothesis import given
from hypothesis import strategies as st

from soundly.models import numbers

floats = st.floats(allow_nan=False, allow_infinity=False)
fractions = st.builds(lambda f, e: f * Fraction(2) ** e, st.fractions(), st.integers(-1200, 1200))


@given(fractions)
def test_floats_on_either_side_are_the_nearest(value):
    exact = numbers.rational(value)
    below, above = numbers.float_below(exact), numbers.float_above(exact)
    assert below <= value < math.nextafter(below, math.inf)
    assert math.nextafter(above, -math.inf) < value <= above


@given(floats)
def test_printing_rounds_outward(value):
    low, high = (
        Fraction(numbers.format_rounded(value, way)) for way in (ROUND_FLOOR, ROUND_CEILING)
    )
    assert low <= value <= high


@given(fractions, st.sampled_from([ROUND_FLOOR, ROUND_CEILING, ROUND_HALF_EVEN]))
def test_printing_agrees_with_decimal_division(value, way):
    expected = Context(7, way).divide(value.numerator, value.denominator)
    assert Decimal(numbers.format_rounded(value, way)) == expected


@given(st.fractions())
def test_json_keeps_a_value_exact(value):
    assert Fraction(numbers.json_exact(numbers.rational(value))) == value


@given(st.lists(floats, min_size=4, max_size=4), st.lists(st.fractions(), min_size=2, max_size=2))
def test_an_exact_product_does_not_round(entries, row):
    matrix = np.reshape(entries, (2, 2))
    product = numbers.ExactMatrix(matrix).multiply(numbers.exact_array([row]))
    assert list(product[0]) == list(row @ oracle.exact(matrix))


def test_a_number_of_a_million_digits_is_printed():
    assert numbers.format_rounded(numbers.parse_number("25" + "0" * 1_000_000)) == "2.5e+1000001"
