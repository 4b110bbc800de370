import csv
import re
from dataclasses import FrozenInstanceError
from fractions import Fraction

import numpy as np
import oracle
import pytest
from builders import ABSOLUTE, IDENTITY, RELU, run_onnx, unsafe
from forgery import ACCEPTED, verdicts

import soundly
from soundly import X, Y


def tiny_problem(random):
    """Small whole weights make ties, dead neurons and repeated kinks common."""
    sizes = [random.integers(1, 3), *random.integers(1, 4, random.integers(1, 3)), 2]
    layers = [
        (random.integers(-2, 3, (n, m)) / 2, random.integers(-1, 2, n) / 2)
        for m, n in zip(sizes, sizes[1:], strict=False)
    ]
    ends = random.integers(-10, 11, (sizes[0], 2))
    return layers, [(Fraction(int(min(e)), 10), Fraction(int(max(e)), 10)) for e in ends]


def tiny_condition(random, layers, box):
    """A row on (y, x, 1) that is tight at a corner of the box, or nearly."""
    corner = [ends[random.integers(2)] for ends in box]
    on = [int(c) for c in random.integers(-2, 3, 2 + len(box))]
    on[2:] = on[2:] if random.random() < 0.3 else [0] * len(box)
    at_corner = np.dot(on, [*oracle.evaluate(layers, corner), *corner])
    shift = random.choice([0, 0, 0, Fraction(1, 10**25), Fraction(1, 10), Fraction(1, 2)])
    return [*on, shift - at_corner], bool(random.random() < 0.6)


@pytest.mark.filterwarnings("ignore::soundly.VacuityWarning")
@pytest.mark.parametrize("seed", range(200))
def test_verdicts_agree_with_enumeration(seed):
    random = np.random.default_rng(seed)
    layers, box = tiny_problem(random)
    disjuncts = [
        [tiny_condition(random, layers, box) for _ in range(random.integers(1, 3))]
        for _ in range(random.integers(1, 3))
    ]
    symbols, holds = [Y[0], Y[1], *(X[i] for i in range(len(box))), 1], []
    for rows in disjuncts:
        terms = [(sum(c * s for c, s in zip(a, symbols, strict=True)), t) for a, t in rows]
        escapes = [term >= 0 if strict else term > 0 for term, strict in terms]
        holds.append(escapes[0] | escapes[-1])
    claim, regions = soundly.require(box, holds), oracle.pieces(layers, box)
    result = soundly.certify(layers, claim, timeout=60)
    is_unsafe = any(oracle.can_meet(regions, rows) for rows in disjuncts)
    assert result.verdict == ("violated" if is_unsafe else "proved")
    assert verdicts(result.certificate, layers, claim) == ACCEPTED
    if is_unsafe:
        at_point = oracle.pieces(layers, [(x, x) for x in result.counterexample.input])
        assert any(oracle.can_meet(at_point, rows) for rows in disjuncts)
        assert all(a <= x <= b for x, (a, b) in zip(result.counterexample.input, box, strict=True))


def test_zero_margin_along_a_slanted_kink():
    # relu(t) - relu(-t) is t, with t = x0 - 3 x1.
    layers = [([[1, -3], [-1, 3]], [0, 0]), ([[1, -1]], [0])]
    claim = soundly.require([(-1, 1)] * 2, Y[0] == X[0] - 3 * X[1])
    result = soundly.certify(layers, claim, timeout=60)
    assert result.verdict == "proved"
    assert verdicts(result.certificate, layers, claim) == ACCEPTED


def test_a_counterexample_is_exact_when_the_region_has_no_float32():
    result = soundly.certify(IDENTITY, unsafe([("0.1", "0.1")], "(>= Y_0 0.1)"))
    assert result.counterexample.input == (Fraction(1, 10),)
    assert result.to_json()["counterexample"]["input"] == ["0.1"]
    assert not result.counterexample.is_float32


def test_a_counterexample_is_float32_at_a_decimal_face():
    result = soundly.certify(IDENTITY, unsafe([(0, "0.1")], "(>= Y_0 0.09999999)"))
    assert result.counterexample.input == (np.nextafter(np.float32(0.1), np.float32(0)).item(),)


def test_an_unsafe_set_of_one_point_is_found():
    result = soundly.certify(ABSOLUTE, unsafe([(0, 1)], "(= (* 3 Y_0) 1)"), timeout=60)
    assert result.counterexample.input == (Fraction(1, 3),)


def test_a_result_is_frozen_and_true_only_if_proved():
    proved, violated = (soundly.certify(RELU, soundly.require([(0, 1)], Y[0] <= c)) for c in (2, 0))
    assert proved and not violated
    with pytest.raises(FrozenInstanceError):
        violated.verdict = "proved"


def test_the_claim_is_restated_as_what_must_hold():
    claim = unsafe([(0, 1), None], "(< -2 X_1 0.5)", "(<= X_0 X_1)", "(>= Y_0 (+ X_0 3.5))")
    result = soundly.certify([([[1, 1]], [0])], claim)
    assert result.claim == (
        "For every input with X_0 in [0, 1], X_1 in (-2, 0.5) and X_0 <= X_1: Y_0 < X_0 + 3.5."
    )
    assert "Y_0 &lt; X_0" in result._repr_html_()


def test_a_float_is_not_printed_as_the_decimal_near_it():
    result = soundly.certify([([[0.1]], [0])], soundly.require([(np.float32(0.3), 1)], Y[0] <= 0.1))
    assert result.claim == "For every input with X_0 in [float32(0.3), 1]: Y_0 <= float(0.1)."


@pytest.mark.parametrize(
    ("network", "claim", "options", "message"),
    [
        (RELU, soundly.require([(0, 1)] * 2), {}, "X_1 is extra"),
        (RELU, soundly.require([(0, 1)], Y[3] <= 0), {}, "Y_3 is extra"),
        (RELU, soundly.require([(0, 1)]), {"timeout": float("nan")}, "timeout"),
        (RELU, soundly.require([(0, 1)]), {"seed": -1}, "seed"),
        (RELU, [(0, 1)], {}, "require"),
        (7, soundly.require([(0, 1)]), {}, "not int"),
    ],
)
def test_bad_arguments(network, claim, options, message):
    with pytest.raises(soundly.InputError, match=message):
        soundly.certify(network, claim, **options)


def meets(text, values):
    """Evaluates the competition's VNN-LIB, which has only and, or, <= and >=."""
    stack = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(r";.*", "", text)):
        if token == "(":
            stack.append([])
        elif token != ")":
            stack[-1].append(values.get(token, token))
        else:
            head, *parts = stack.pop()
            if head in ("<=", ">="):
                parts = [Fraction(parts[head == ">="]) <= Fraction(parts[head == "<="])]
            stack[-1].append(head == "declare-const" or (any if head == "or" else all)(parts))
    return all(stack[0])


def test_every_acas_xu_instance(data, tmp_path):
    folder, saved = data / "vnncomp" / "acasxu", tmp_path / "proof.cert"
    rows = list(csv.DictReader((folder / "instances.csv").read_text().splitlines()))
    assert len(rows) == 186
    for row in rows:
        network, claim = folder / row["onnx"], folder / row["vnnlib"]
        result = soundly.certify(network, claim, timeout=116)
        assert result.verdict == {"sat": "violated", "unsat": "proved"}[row["expected"]], row
        result.save(saved)
        assert saved.stat().st_size < 20e6
        assert soundly.recheck(saved, network, claim).verdict == "accepted", row
        if found := result.counterexample:
            values = {f"X_{i}": x for i, x in enumerate(found.input)}
            values |= {f"Y_{i}": float(y) for i, y in enumerate(run_onnx(network, found.input))}
            assert found.is_float32 and meets(claim.read_text(), values), row
