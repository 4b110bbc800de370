from fractions import Fraction

import pytest

from soundly.models.notes.trees import written
from soundly.models.reals import TooLarge


def test_a_number_may_be_written_with_as_many_digits_as_the_manual_says():
    assert written("9" * 16_666).value == 10**16_666 - 1
    assert written("9." + "9" * 16_665).value == 10 - Fraction(1, 10**16_665)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("9" * 16_667, "written with more than 16,666 digits"),
        ("9." + "9" * 16_666, "written with more than 16,666 digits"),
        ("1e10000", "exponent has more than 4 digits"),
    ],
    ids=["whole", "decimal", "exponent"],
)
def test_a_refusal_names_the_limit_that_was_passed(text, fault):
    with pytest.raises(TooLarge, match=fault):
        written(text)
