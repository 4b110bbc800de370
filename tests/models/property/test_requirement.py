import numpy as np
import pytest
from builders import HOLDS, unsafe

import soundly
from soundly import X, Y


def test_a_requirement_is_the_negation_of_its_unsafe_set():
    stated = soundly.require(
        [(0, 25), (15, 30), (0, 30)], [Y[2] > Y[0], Y[2] > Y[1]], given=X[1] - X[2] >= 5
    )
    assert stated.digest == soundly.load_property(HOLDS).digest


def test_text_is_a_decimal_and_a_float_is_its_binary_value():
    written = unsafe([(0, "0.1")], "(> Y_0 1)").digest
    assert soundly.require([(0, "0.1")], Y[0] <= 1).digest == written
    assert soundly.require([(0, 0.1)], Y[0] <= 1).digest != written


def test_numpy_numbers():
    stated = soundly.require(np.array([[0, 1]], np.float32), np.int64(2) * Y[0] <= np.float32(1))
    assert stated.digest == unsafe([(0, 1)], "(> (* 2 Y_0) 1)").digest


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (lambda: soundly.require([(0, 1)], 0 <= Y[0] <= 1), "no truth value"),
        (lambda: soundly.require([(0, np.inf)]), "X_0: 'inf' is not a finite number"),
        (lambda: soundly.require([0, 1]), "expected a pair"),
        (lambda: soundly.require([(0, 1)], X[1] <= 0), "X_1 is beyond"),
        (lambda: soundly.require([(0, 1)], True), "expected a condition"),
        (lambda: Y[-1], "from 0"),
    ],
)
def test_refusals(state, message):
    with pytest.raises(soundly.InputError, match=message):
        state()
