"""Numbers, as a certificate's JSON holds them."""

from typing import Any

import numpy as np

from .numbers import Array, Rational, gcd, parse_number

MAX_BITS = 1 << 17
"""Of numbers that are used together. An exact product takes time in the square of this."""


def whole(value: Any) -> int:
    if type(value) is not int or value < 0:
        raise ValueError("an index is not a whole number")
    return value


def stored_rationals(texts: Any) -> Array:
    """With no exponents, by which a short list could stand for gigabytes of digits."""
    if not isinstance(texts, list) or any("e" in text or "E" in text for text in texts):
        raise ValueError("it has no list of rationals where one belongs")
    return np.array([parse_number(text) for text in texts], object)


def short_rationals(texts: Any) -> list[Rational]:
    """Each numerator must be short, and so must the common denominator."""
    if max(map(len, texts), default=0) > MAX_BITS:
        raise ValueError("a number is too long")
    values, common = stored_rationals(texts).tolist(), 1
    for value in values:
        common *= value.denominator // gcd(common, value.denominator)
        if max(common.bit_length(), value.numerator.bit_length()) > MAX_BITS:
            raise ValueError(f"its numbers need more than {MAX_BITS:,} bits")
    return values
