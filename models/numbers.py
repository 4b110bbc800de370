"""Exact numbers: parsing, conversion to and from floats, and outward printing.

Inside the package a rational is a gmpy2 `mpq`, and an exact array is a NumPy array of them.
Users get `Fraction`.
"""

import decimal
import math
import numbers
import re
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, excerpt

if TYPE_CHECKING:  # gmpy2 has no type information, and mpq follows Fraction's interface
    from math import gcd as gcd
    from math import lcm

    def iroot(value: int, degree: int) -> tuple[int, bool]: ...

    Rational = Fraction
    Integer = int
else:
    from gmpy2 import gcd as gcd
    from gmpy2 import iroot as iroot
    from gmpy2 import lcm
    from gmpy2 import mpq as Rational
    from gmpy2 import mpz as Integer

Array = NDArray[Any]
Number = int | float | str | Fraction | decimal.Decimal | np.number[Any]

MAX_DIGITS = 20_000
MAX_FRACTION_DIGITS = 10_000_000
_NUMBER = re.compile(r"[+-]?(?:\d+/0*[1-9]\d*|(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,4})?)", re.A)


def parse_number(text: str) -> Rational:
    """The number as written: '0.1' is 1/10. Decimals, exponents and 'p/q' are read."""
    if len(text) > (
        MAX_FRACTION_DIGITS if "/" in text or text.lstrip("-").isdigit() else MAX_DIGITS
    ):
        raise InputError(f"{excerpt(text)} has too many digits")
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{excerpt(text)} is not a number that can be read")
    if "/" in text or text.lstrip("-").isdigit():
        return Rational(text.lstrip("+"))
    whole, _, digits = text.lstrip("+").partition(".")
    if digits.isdigit():
        return Rational(f"{whole}{digits}/1{'0' * len(digits)}")
    return Rational(*decimal.Decimal(text).as_integer_ratio())


def rational(value: Any) -> Rational:
    """The exact value of a number from Python. A float counts as its binary value."""
    if isinstance(value, str):
        return parse_number(value.strip())
    if isinstance(value, np.integer):
        return Rational(int(value))
    try:
        return Rational(*value.as_integer_ratio())
    except (AttributeError, ValueError, OverflowError):
        raise InputError(f"{excerpt(value)} is not a finite number") from None


class Interval(NamedTuple):
    """A number that is known only to lie between these two."""

    lower: Any
    upper: Any


@numbers.Rational.register
class _Reduced(NamedTuple):
    """Fraction takes this as it is, where it would reduce two integers again, in quadratic time."""

    numerator: int
    denominator: int


class _LongFraction(Fraction):
    """Python refuses to print an integer of more than 4,300 digits."""

    def __str__(self) -> str:
        return str(rational(self))

    def __repr__(self) -> str:
        return f"Fraction({Integer(self.numerator)}, {Integer(self.denominator)})"


def fraction(value: Rational) -> Fraction:
    parts: Any = _Reduced(int(value.numerator), int(value.denominator))
    return (_LongFraction if max(map(int.bit_length, parts)) > 14_000 else Fraction)(parts)


def each(function: Callable[[Any], Any], values: Array) -> Array:
    return np.asarray(np.frompyfunc(function, 1, 1)(values), object)


def exact_array(values: Any) -> Array:
    """The exact values of an array of finite floats, integers or rationals."""
    return each(Rational, np.asarray(values).astype(object))


def zeros(*shape: int) -> Array:
    return np.full(shape, Rational(0), object)


def nearest_floats(values: Array) -> Array:
    return each(nearest_float, values).astype(float)


def nearest_float(value: Rational) -> float:
    try:
        return int(value.numerator) / int(value.denominator)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def float_below(value: Rational) -> float:
    """The greatest float that is at most `value`."""
    near = nearest_float(value)
    return near if near <= value else math.nextafter(near, -math.inf)


def floats_below(values: Array) -> Array:
    near = nearest_floats(values)
    with np.errstate(over="ignore"):
        return np.where(near.astype(object) > values, np.nextafter(near, -np.inf), near)


def nearest_float32(value: Rational) -> Rational:
    """Rounded once, to even. By way of float64 it would round twice."""
    exponent = math.frexp(float_below(min(abs(value), Rational(2) ** 128)))[1]
    unit = Rational(2) ** max(exponent - 24, -149)
    if abs(rounded := round(value / unit) * unit) >= 2**128:
        raise InputError(f"{format_rounded(value)} is outside the range of float32")
    return rounded


def float_above(value: Rational) -> float:
    """The least float that is at least `value`."""
    return 0.0 - float_below(-value)


def printable_below(value: float) -> float:
    """A float at most `value` whose shortest decimal form is at most `value` too."""
    if math.isfinite(value) and parse_number(repr(value)) > value:
        return math.nextafter(value, -math.inf)
    return value


def printable_above(value: float) -> float:
    return 0.0 - printable_below(-value)


def is_float32(value: Rational) -> bool:
    with np.errstate(over="ignore"):
        return float(np.float32(nearest_float(value))) == value


def json_float(value: float) -> float | str:
    """JSON has no infinity."""
    return value if math.isfinite(value) else str(value)


def json_exact(value: Rational) -> float | str:
    """A number if a float holds the value, else its exact text."""
    near = nearest_float(value)
    return near if near == value else format_exact(value)


class ExactMatrix:
    """A float matrix, for products with no rounding.

    Both factors are cut into limbs: integers so short that BLAS sums their products exactly.
    """

    def __init__(self, matrix: Array) -> None:
        self._bits = (53 - len(matrix).bit_length()) // 2
        self._exponent = int(np.frexp(np.abs(matrix).max())[1])
        self._limbs: list[Array] = []
        rest = matrix.copy()
        while not self._limbs or rest.any():
            self._exponent -= self._bits
            self._limbs.insert(0, np.trunc(np.ldexp(rest, -self._exponent)))
            rest -= np.ldexp(self._limbs[0], self._exponent)

    def multiply(self, rows: Array) -> Array:
        """rows @ matrix, for a 2-D exact array."""
        common = np.array([lcm(1, *(x.denominator for x in row)) for row in rows], object)[:, None]
        whole, bits = each(int, rows * common), self._bits
        signs, sizes = np.where(whole < 0, -1.0, 1.0), np.abs(whole)
        shifts = range(0, sizes.max(initial=1).bit_length(), bits)
        limbs = np.array([signs * ((sizes >> s) & ((1 << bits) - 1)).astype(float) for s in shifts])
        width = self._limbs[0].shape[1]
        digits = np.zeros((len(limbs) + len(self._limbs) - 1, len(rows), width), np.int64)
        for place, limb in enumerate(self._limbs):
            product = limbs.reshape(-1, len(limb)) @ limb
            digits[place : place + len(limbs)] += product.astype(int).reshape(len(limbs), -1, width)
        total = sum(digit.astype(object) << (bits * place) for place, digit in enumerate(digits))
        return total * (Rational(2) ** self._exponent / common)


def root_above(value: Rational) -> Rational:
    """The square root if it is rational, and otherwise a rational above it by under 2⁻¹²⁰ of it."""
    scale = value.denominator << 120
    square = int(value * scale * scale)
    root = math.isqrt(square)
    return Rational(root + (root * root < square), scale)


def root_below(value: Rational) -> Rational:
    return value and value / root_above(value)


def format_rounded(value: Any, rounding: str = decimal.ROUND_HALF_EVEN, digits: int = 7) -> str:
    """`value` to `digits` significant digits. Bounds use ROUND_FLOOR and ROUND_CEILING."""
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    context, exact = (
        decimal.Context(digits, rounding, decimal.MIN_EMIN, decimal.MAX_EMAX),
        rational(value),
    )
    # Decimal is slow on long integers, so it gets the leading digits and a mark for the rest.
    shift = (
        digits
        + 3
        + (exact.denominator.bit_length() - exact.numerator.bit_length()) * 30103 // 100000
    )
    leading, rest = divmod(abs(exact) * Rational(10) ** shift, 1)
    text = f"{'-' * (exact < 0)}{leading}{int(rest > 0)}e{-shift - 1}"
    rounded = context.create_decimal(text).normalize(context)
    return f"{rounded:f}" if -5 <= rounded.adjusted() < 16 else f"{rounded:e}"


def format_exact(value: Rational) -> str:
    """A decimal or a fraction. A float with many digits is named instead, as in float(0.1)."""
    digits = format_rounded(value, digits=100)
    is_decimal = Fraction(decimal.Decimal(digits)) == fraction(value)
    if (near := nearest_float(value)) == value and not (is_decimal and len(digits) < 18):
        return f"float32({np.float32(near)!s})" if is_float32(value) else f"float({near!r})"
    return digits if is_decimal else str(value)
