import hashlib
import struct
from fractions import Fraction

import numpy as np
import pytest

import soundly


def test_the_hash_is_the_documented_one():
    encoding = b"input 2\naffine 1\ndense 0 1x2\n" + struct.pack("<2d", 3, 0)
    encoding += b"bias 1\n" + struct.pack("<d", 0.5)
    network = soundly.load_network([([[3, -0.0]], [0.5])])
    assert network.digest == hashlib.sha256(encoding).hexdigest()


def test_the_arrays_are_copied():
    weights = np.ones((1, 1))
    network = soundly.load_network([weights])
    weights[0, 0] = 5
    assert network.evaluate(np.array([2.0])) == [2]


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([], "at least one layer"),
        ([([[1, np.nan]], [0])], r"layer 0: W: the entry at \[0, 1\]"),
        ([([[Fraction(1, 3)]], [0])], "not a float64"),
        ([([[2**53 + 1]], [0])], "not a float64"),
        ([([[np.int64(2**53 + 1)]], [0])], "not a float64"),
        ([([[1j]], [0])], "real numbers"),
        ([([[1, 2], [3]], [0, 0])], "rectangular"),
        ([([[1]], [0, 0])], "shape"),
        ([np.ones((2, 3)), np.ones((2, 3))], "layer 1: W has shape"),
    ],
)
def test_refusals(layers, message):
    with pytest.raises(soundly.InputError, match=message):
        soundly.load_network(layers)
