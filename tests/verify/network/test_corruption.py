"""Every field and array of real certificates is damaged in turn, and the file is rechecked.

The suite tries a seeded sample. With CORRUPTIONS=1000000 in the environment it tries them all.
"""

import json
import math
import os
import random
import zipfile
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
import oracle
import pytest
from builders import ABSOLUTE, random_layers

import soundly
from soundly import InputError, Y, require
from soundly.models.network.evidence import hashes

COUNT = int(os.environ.get("CORRUPTIONS", 8))
VALUES = [None, True, -1, 0, 1, 2, 0.5, 2**63, 10**400, math.nan, math.inf, -math.inf, [], {}, [[]]]
VALUES += ["", "x", "0", "1", "2", "-1", "1/0", "nan", "1e9999", "9" * 400, "1/" + "7" * 400]
FLOATS = [math.nan, math.inf, -math.inf, 0.0, -1.0, 1.0, 5e-324, 1.7e308, -1.7e308]


def damaged_json(value):
    yield from VALUES
    if isinstance(value, float):
        yield from (-value, 0.9 * value, 1.1 * value)
    elif isinstance(value, dict):
        for key in sorted(value.keys() - {"words"}):
            yield {name: part for name, part in value.items() if name != key}
            yield from (value | {key: part} for part in damaged_json(value[key]))
    elif isinstance(value, list):
        yield from (value[::-1], value * 2)
        for k in places(value):
            yield value[:k] + value[k + 1 :]
            yield from ([*value[:k], part, *value[k + 1 :]] for part in damaged_json(value[k]))


def places(values):
    return sorted({0, len(values) // 2, len(values) - 1}) if len(values) else []


def damaged_array(array):
    yield from (array[:0], array[::-1], array[None], np.tile(array, 2), np.resize(array, 100_000))
    yield from (np.append(array, array.dtype.type(1)), 0 * array, -array)
    for kind in (bool, np.int8, np.uint64, ">i8", np.float16, ">f8", np.longdouble):
        with np.errstate(all="ignore"):
            cast = array.astype(kind)
        yield cast
    wide = array.astype(float if array.dtype.kind == "f" else np.int64)
    for k in places(array):
        yield np.delete(array, k)
        if array.dtype.kind == "f":
            values = [*FLOATS, -wide[k], 0.9 * wide[k], 1.1 * wide[k]]
        else:
            values = [-(2**63), -2, -1, 0, 127, 2**31, 2**63 - 1, wide[k] - 1, wide[k] + 1]
        for value in values:
            (changed := wide.copy())[k] = value
            fits = array.dtype.kind == "i" and -128 <= value < 128
            yield changed.astype(array.dtype) if fits else changed


def corruptions(certificate):
    """Changes to the header and to the arrays. None drops an array."""
    yield from (({"kind": f"network {k}"}, {}) for k in ("proof", "ranges", "counterexample"))
    for part in ("claim", "hashes", "body"):
        yield from (({part: v}, {}) for v in damaged_json(dict(getattr(certificate, part))))
    for name, array in certificate.arrays.items():
        yield from (({}, {name: changed}) for changed in (None, *damaged_array(array)))


def accepted(certificate, folder, *inputs):
    """The header and the result of each damaged copy that passes, in floats or in rationals."""
    every, path = list(corruptions(certificate)), folder / "damaged.cert"
    whole = {"format": "soundly certificate", "version": 1} | vars(certificate)
    tables = whole.pop("arrays")
    for changes, arrays in [({}, {}), *random.Random(0).sample(every, min(COUNT, len(every)))]:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("certificate.json", json.dumps(header := whole | changes))
            for name, array in {**tables, **arrays}.items():
                if array is not None:
                    with archive.open(f"{name}.npy", "w") as member:
                        np.save(member, array)
        for exact in (False, True):
            with suppress(InputError):
                result = soundly.recheck(path, *inputs, exact=exact, progress=False)
                assert str(result) and json.dumps(result.to_json(), allow_nan=False)
                if result.verdict == "accepted":
                    yield header, result


@cache
def peaked(*sizes):
    """A network, a box, and a value that its first output takes there, near its greatest."""
    layers = random_layers(generator := np.random.default_rng(1), sizes)
    network, best = soundly.load_network(layers), np.zeros(sizes[0])
    for spread in 0.8 ** np.arange(40):
        points = np.vstack([best, best + generator.normal(0, 2 * spread, (400, sizes[0]))])
        best = (points := points.clip(-1, 1))[network.evaluate(points)[:, 0].argmax()]
    return layers, [(-1, 1)] * sizes[0], oracle.evaluate(layers, best.tolist())[0]


def near_peak(*sizes):
    layers, box, peak = peaked(*sizes)
    also = (Y[1] >= -9) | (Y[1] <= -9.5)
    return layers, require(box, [Y[0] <= peak + 0.01, also]), require(box, [Y[0] < peak, also])


TWINS = [([[1], [1]], [0, 0]), ([[1, -1]], [0])]
PAIRS = {
    # The certificate is about the first claim, and the second has the other verdict.
    "split inputs": (lambda: near_peak(2, 6, 6, 2), "cuts_value"),
    "split neurons": (lambda: near_peak(13, 5, 5, 2), "refinement0_leaf_node"),
    "exact steps": (lambda: (TWINS, *(require([(-1, 1)], c) for c in (Y[0] <= 0, Y[0] < 0))), ""),
    "counterexample": (
        lambda: (ABSOLUTE, *(require([(-1, 2)], c) for c in (Y[0] < 2, Y[0] <= 2))),
        "",
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_no_damage_turns_a_verdict(name, tmp_path):
    make, used = PAIRS[name]
    layers, own, opposite = make()
    result = soundly.certify(layers, own, jobs=1, progress=False)
    assert not used or len(result.certificate.arrays[used])
    shown = {found.shows for _, found in accepted(result.certificate, tmp_path, layers, own)}
    assert shown == {result.verdict}
    moved = replace(result.certificate, hashes=hashes(soundly.load_network(layers), opposite))
    assert not list(accepted(moved, tmp_path, layers, opposite))


@pytest.mark.parametrize(
    ("method", "as_region"),
    [("interval", require), ("zonotope", lambda box: np.array([box])), ("optimised", require)],
)
def test_no_damage_lets_a_range_leave_out_a_value(method, as_region, tmp_path):
    layers, box, peak = peaked(2, 6, 6, 2)
    true = soundly.bounds(layers, region := as_region(box), method=method).certificate
    assert list(accepted(true, tmp_path, layers, region))
    below = math.nextafter(float(peak), -math.inf)
    false = replace(true, claim=true.claim | {"upper": [below, true.claim["upper"][1]]})
    for header, _ in accepted(false, tmp_path, layers, region):
        assert header["claim"]["upper"][0] >= peak


# The outputs are 1 - |x| and 0. Two equal neurons cancel, which bounds alone do not see.
TENT = [([[1], [-1], [1]], [0, 0, 0]), ([[3, -1, -4], [0, 0, 0]], [1, 0])]
POINTS = [0.125, -0.4375, 0.75, 0.875, 2.0]


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({"eps": "1/2", "clip": (-2, 2)}, "search"),
        ({"eps": ["1/64"], "norm": 2}, "lipschitz"),
        ({"norm": 1, "effort": 0}, "linear"),
        ({"eps": "1/4", "delta": "3/8"}, "search"),
    ],
)
def test_no_damage_misjudges_a_point(options, method, tmp_path):
    inputs = np.array(POINTS)[:, None]
    data = inputs if "delta" in options else (inputs, [0] * len(POINTS))
    result = soundly.robustness(TENT, data, jobs=1, progress=False, **options)
    assert method in {point.method for point in result.points}
    found = list(accepted(result.certificate, tmp_path, TENT, data))
    assert found
    for header, recheck in found:
        low, high = map(Fraction, header["claim"]["clip"] or (-(10**400), 10**400))
        delta = header["claim"].get("delta")

        def holds(x, own, delta=delta):
            return abs(x) < 1 if delta is None else abs(abs(x) - abs(own)) <= Fraction(delta)

        for own, point in zip(map(Fraction, POINTS), recheck.answer.points, strict=True):
            if point.method:
                reach = Fraction(point.lower)
                assert holds(max(own - reach, low), own) and holds(min(own + reach, high), own)
            if point.adversarial is not None:
                x = Fraction(float(point.adversarial[0]))
                assert not holds(x, own) and abs(x - own) <= point.upper and low <= x <= high


@pytest.mark.parametrize("texts", [["1/1" + "0" * 50_000], ["0" * 200_000], ["1e-9999"], "2"])
def test_numbers_that_would_take_for_ever_are_refused(texts):
    claim = require([(-1, 2)], Y[0] < 0)
    found = soundly.certify(ABSOLUTE, claim, jobs=1).certificate
    assert not soundly.recheck(replace(found, body={"input": texts}), ABSOLUTE, claim)


def test_so_are_short_numbers_with_a_long_common_denominator():
    layers, claim = [np.ones((1, 40))], require([(0, 1)] * 40, Y[0] < 0)
    found = soundly.certify(layers, claim, jobs=1).certificate
    for digits, verdict in ((900, "accepted"), (1100, "rejected")):
        texts = [f"1/{10**digits + k}" for k in range(40)]
        forged = replace(found, body={"input": texts})
        assert soundly.recheck(forged, layers, claim).verdict == verdict
