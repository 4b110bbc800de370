"""Ball arithmetic, for exp and log. It is apart from numbers.py because it is slow to import."""

import math
from typing import Any

import flint

from .numbers import Interval, Rational


def ball(value: Rational) -> Any:
    return flint.arb(flint.fmpq(int(value.numerator), int(value.denominator)))


def enclosure(value: Any) -> Interval:
    """Rationals on either side of a ball. Raises OverflowError or ValueError past float64."""
    return Interval(
        Rational(math.nextafter(float(value.lower()), -math.inf)),
        Rational(math.nextafter(float(value.upper()), math.inf)),
    )
