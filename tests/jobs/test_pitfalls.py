"""Faults that users of other verifiers have reported, each as a small probe."""

from fractions import Fraction

import numpy as np
import oracle
import pytest
from builders import IDENTITY, RELU, model, node, random_layers, unsafe
from forgery import ACCEPTED, REJECTED, verdicts

import soundly
from soundly import Y
from soundly.models.network.evidence import UnsafeInput

MARGIN = [([[1]], [0]), ([[1], [1]], [0.5, 0])]
MINUS_RELU = [([[1]], [0]), ([[-1]], [0])]
SHIFTED = [([[1]], [0]), ([[1]], [-0.5])]
LOGITS = [([[1], [-1]], [0, 0])]
TWO_BOXES = "(or (and (<= 0 X_0 1) (>= Y_0 2)) (and (<= 3 X_0 4) (<= Y_0 2.5)))"

SAFE = {
    "class margin": (MARGIN, unsafe([(0, 1)], "(>= Y_1 Y_0)", outputs=2)),
    "radius short of a tie": (LOGITS, unsafe([None], "(< 0 X_0 0.5)", "(>= Y_1 Y_0)", outputs=2)),
    "strict": (MINUS_RELU, unsafe([(-1, 1)], "(> Y_0 0)")),
    "no disjunct met": (SHIFTED, unsafe([(0, 1)], "(or (>= Y_0 0.75) (<= Y_0 -0.75))")),
    "boxes inside or": (IDENTITY, unsafe([None], TWO_BOXES)),
    "between inputs": ([([[1, -1]], [0])], unsafe([(0, 1)] * 2, "(<= X_0 X_1)", "(>= Y_0 0.5)")),
    "no tolerance": (IDENTITY, unsafe([(0.25, 0.250001)], "(>= Y_0 0.25001)")),
}

UNSAFE = {
    "narrow range": (
        [([[2.0**-20]], [0]), ([[2.0**20]], [0])],
        unsafe([(0, 1)], "(>= Y_0 0.5)"),
        (0.5, 1),
    ),
    "tie at the point": (LOGITS, unsafe([(0, 0)], "(>= Y_1 Y_0)", outputs=2), (0, 0)),
    "tie at the radius": (LOGITS, unsafe([(0, 0.5)], "(>= Y_1 Y_0)", outputs=2), (0, 0)),
    "not strict": (MINUS_RELU, unsafe([(-1, 1)], "(>= Y_0 0)"), (-1, 0)),
    "fixed input": ([([[1]], [0]), ([[1]], [1])], unsafe([(0.5, 0.5)]), (0.5, 0.5)),
    "one point": (SHIFTED, unsafe([(0, 1)], "(or (>= Y_0 0.75) (<= Y_0 -0.5))"), (0, 0)),
    "repeats": (IDENTITY, unsafe([(1, 2)], "(<= Y_0 Y_0)", "(>= (+ Y_0 Y_0) 3)"), (1.5, 2)),
}


@pytest.mark.parametrize("name", SAFE)
def test_safe(name):
    result = soundly.certify(*SAFE[name])
    assert result.verdict == "proved"
    assert verdicts(result.certificate, *SAFE[name]) == ACCEPTED


@pytest.mark.parametrize("name", UNSAFE)
def test_unsafe(name):
    layers, claim, (lowest, highest) = UNSAFE[name]
    result = soundly.certify(layers, claim)
    assert result.verdict == "violated"
    found = result.counterexample
    assert lowest <= found.input[0] <= highest and found.is_float32
    assert list(found.output) == list(oracle.evaluate(layers, found.input))
    assert verdicts(result.certificate, layers, claim) == ACCEPTED


def test_gemm_attributes():
    gemm = node("Gemm", "x B C", "y", transB=1, alpha=2.0, beta=0.5)
    network = model([gemm], [1, 2], B=[[1, 2], [3, 4]], C=[2, -2])
    found = soundly.bounds(network, soundly.require([(1, 1), (-1, -1)]))
    assert found.lower.tolist() == found.upper.tolist() == [-1, -3]


@pytest.mark.parametrize("method", ["interval", "zonotope", "linear"])
def test_clamp_has_finite_bounds(method):
    clamp = [([[1], [1]], [-0.25, -0.5]), ([[1, -1]], [0.25])]
    found = soundly.bounds(clamp, soundly.require([(-1, 2)]), method=method)
    assert -5 < found.lower[0] <= 0.25 and 0.5 <= found.upper[0] < 5


@pytest.mark.parametrize(("radius", "verdict"), [("0.2499", "proved"), ("0.25", "violated")])
def test_a_region_is_in_input_units(radius, verdict):
    nodes = [node("Sub", "x m", "a"), node("Div", "a s", "b"), node("MatMul", "b W", "y")]
    network = model(nodes, [1, 1], m=[0.5], s=[0.25], W=[[1, 0]])
    box = [(Fraction(3, 4) - Fraction(radius), Fraction(3, 4) + Fraction(radius))]
    assert soundly.certify(network, soundly.require(box, Y[0] > Y[1])).verdict == verdict


def test_a_witness_just_outside_the_box_is_rejected():
    assert verdicts(UnsafeInput([Fraction("0.25002")]), *SAFE["no tolerance"]) == REJECTED


@pytest.mark.parametrize(
    ("box", "assertions", "reason"),
    [
        ([(2, 1)], ["(>= Y_0 0)"], "region is empty"),
        ([None], ["(< 1 X_0 1)"], "region is empty"),
        ([(0, 1)] * 2, ["(>= (+ X_0 X_1) 3)", "(>= Y_0 0)"], "region is empty"),
        ([(0, 1)] * 2, ["(< X_0 X_1)", "(<= X_1 X_0)"], "region is empty"),
        ([(0, 1)], ["(>= Y_0 1)", "(<= Y_0 0)"], "no output"),
        ([(0, 1)], ["(or (< Y_0 Y_0) (and (> Y_0 0.1) (<= (* 10 Y_0) 1)))"], "no output"),
    ],
)
def test_vacuous_proofs_warn(box, assertions, reason):
    layers, claim = [([[1] * len(box)], [0])], unsafe(box, *assertions)
    with pytest.warns(soundly.VacuityWarning, match=reason):
        result = soundly.certify(layers, claim)
    assert result.verdict == "proved" and "vacuous" in str(result)
    with pytest.warns(soundly.VacuityWarning, match=reason):
        assert verdicts(result.certificate, layers, claim) == ACCEPTED


def test_one_empty_box_among_others_warns():
    claim = unsafe([None], "(or (<= 0 X_0 1) (<= 3 X_0 2))", "(>= Y_0 2)")
    with pytest.warns(soundly.VacuityWarning, match="1 of the input boxes"):
        assert soundly.certify(RELU, claim).verdict == "proved"


def test_a_timeout_is_its_own_answer():
    layers = random_layers(np.random.default_rng(0), [50, 200, 200, 200, 10])
    result = soundly.certify(layers, soundly.require([(-1, 1)] * 50, Y[0] <= 5), timeout=0.3)
    assert (result.verdict, result.reason, result.certificate) == ("unknown", "timeout", None)
    assert result.proved_share < 1 and "of the region was proved" in result.undecided
    assert not result
