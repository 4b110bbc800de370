"""PRISM's pow and log, exactly. An irrational result is refused, unless it is rounded at once."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ..numbers import Rational, iroot

MAX_BITS = 100_000

Rounding = Callable[[Any], Any] | None


class Undefined(Exception):
    """An operation has no exact value. The message says why."""


def _raised(base: Rational, exponent: int) -> Rational:
    if base == 0 and exponent < 0:
        raise Undefined("division by zero")
    if base in (0, 1, -1):
        return base ** (exponent and 2 - exponent % 2)
    if abs(exponent) * (base.numerator * base.denominator).bit_length() > MAX_BITS:
        raise Undefined(f"a power passes the limit of {MAX_BITS:,} bits")
    return base ** int(exponent)


def _root(value: int, degree: int) -> int:
    """Rounded down."""
    return min(value, 1) if value.bit_length() <= degree else iroot(value, degree)[0]


def _irrational(name: str, halves: Callable[[], int], rounding: Rounding) -> int:
    """It lies strictly between halves / 2 and the next half, where all round the same way."""
    if rounding is None:
        raise Undefined(f"this {name} is irrational; write a decimal or a fraction in its place")
    return int(rounding(Rational(2 * halves() + 1, 4)))


def power(base: Rational, exponent: Rational, rounding: Rounding = None) -> Any:
    value, degree = _raised(base, exponent.numerator), int(exponent.denominator)
    if degree > 1:
        if base < 0:
            raise Undefined("a negative number has a fractional power")
        root = Rational(_root(value.numerator, degree), _root(value.denominator, degree))
        if _raised(root, degree) != value:
            return _irrational(
                "power",
                lambda: _root(math.floor(value * _raised(Rational(2), degree)), degree),
                rounding,
            )
        value = root
    return value if rounding is None else int(rounding(value))


def logarithm(value: Rational, base: Rational, rounding: Rounding = None) -> Any:
    if value <= 0 or base <= 0 or base == 1:
        raise Undefined("log needs a positive number, and a positive base other than 1")
    if base < 1:
        value, base = 1 / value, 1 / base
    top, bottom = (math.log(int(x.numerator)) - math.log(int(x.denominator)) for x in (value, base))
    if abs(top) >= bottom * MAX_BITS:
        raise Undefined(f"a power passes the limit of {MAX_BITS:,} bits")
    near = Fraction(top / bottom).limit_denominator(16)
    if _raised(base, near.numerator) != value**near.denominator:
        # The floats may be far off for a base near 1, so a whole number can still turn up.
        halves = math.floor(2 * top / bottom)
        while _raised(base, halves) > value**2:
            halves -= 1
        while _raised(base, halves + 1) <= value**2:
            halves += 1
        if _raised(base, halves) != value**2:
            return _irrational("logarithm", lambda: halves, rounding)
        near = Fraction(halves, 2)
    return Rational(near) if rounding is None else int(rounding(Rational(near)))
