"""Lists of numbers, as a certificate's JSON holds them."""

from typing import Any

import numpy as np

from .numbers import Array, parse_number


def stored_rationals(texts: Any) -> Array:
    """With no exponents, by which a short list could stand for gigabytes of digits."""
    if not isinstance(texts, list) or any("e" in text or "E" in text for text in texts):
        raise ValueError("expected a list of rationals")
    return np.array([parse_number(text) for text in texts], object)
