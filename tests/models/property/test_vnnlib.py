import hashlib
import operator
from fractions import Fraction

import pytest
from builders import HOLDS, unsafe, vnnlib_text
from hypothesis import given
from hypothesis import strategies as st

import soundly
from soundly.models.property.vnnlib import parse_vnnlib

COMPARISONS = {
    "<=": operator.le,
    "<": operator.lt,
    ">=": operator.ge,
    ">": operator.gt,
    "=": operator.eq,
}
OPERATIONS = COMPARISONS | {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "and": lambda *parts: all(parts),
    "or": lambda *parts: any(parts),
    "not": operator.not_,
}
constants = st.sampled_from(["0", "1", "0.5", "-1"])
terms = st.recursive(
    constants | st.sampled_from(["X_0", "X_1", "Y_0"]),
    lambda inner: (
        st.tuples(st.sampled_from("+-"), inner, inner) | st.tuples(st.just("*"), constants, inner)
    ),
    max_leaves=3,
)
conditions = st.recursive(
    st.tuples(st.sampled_from(list(COMPARISONS)), terms, terms),
    lambda inner: (
        st.tuples(st.sampled_from(["and", "or"]), inner, inner) | st.tuples(st.just("not"), inner)
    ),
    max_leaves=6,
)


def text(item):
    return item if isinstance(item, str) else f"({' '.join(map(text, item))})"


def value(item, point):
    if isinstance(item, str):
        return point[item] if item in point else Fraction(item)
    return OPERATIONS[item[0]](*(value(part, point) for part in item[1:]))


@given(conditions)
def test_the_normal_form_keeps_the_meaning(condition):
    claim, grid = unsafe([(-1, 1)] * 2, text(condition)), [Fraction(k, 2) for k in range(-2, 3)]
    for a, b, y in ((a, b, y) for a in grid for b in grid for y in grid):
        is_unsafe = any(
            case.box.contains([a, b]) and all(row.holds({"X": [a, b], "Y": [y]}) for row in rows)
            for case in claim.cases
            for rows in case.disjuncts
        )
        assert is_unsafe == value(condition, {"X_0": a, "X_1": b, "Y_0": y})


def test_the_hash_is_the_documented_one():
    claim = unsafe([None], "(<= 0 X_0)", "(< X_0 0.5)", "(<= (+ (* 2 Y_1) 0.3) X_0)", outputs=2)
    encoding = b"box\n0 <= X_0 < 1/2\ndisjunct\n-1 X_0 2 Y_1 3/10 <= 0\n"
    assert claim.digest == hashlib.sha256(encoding).hexdigest()


@pytest.mark.parametrize(
    "change",
    [
        lambda t: "\ufeff" + t,
        lambda t: t.replace("\n", "\r\n"),
        lambda t: t.replace("\n", "\r"),
        lambda t: t.replace(" ", "\t").replace("(", "( "),
        lambda t: t.replace(" ", "\u00a0"),
        lambda t: t.replace(" 25)", " 2.5E+1)").replace(" 5)", " (- (/ (- 10) 2)))"),
        lambda t: f"(set-logic QF_LRA)\n\n{t}(check-sat)",
        lambda t: t + '(set-info :a |) (assert false) (| :b") (assert false) (")',
        str.lower,
        str.upper,
    ],
)
def test_a_file_as_people_save_it(change, tmp_path):
    (tmp_path / "p.vnnlib").write_bytes(change(HOLDS.read_text()).encode())
    assert soundly.load_property(tmp_path / "p.vnnlib") == soundly.load_property(HOLDS)


def test_bounds_derived_along_a_chain_cannot_grow_without_end():
    chain = [f"(<= 0 X_{i + 1} (* 1e-9999 X_{i}))" for i in range(50)]
    with pytest.raises(soundly.InputError, match="too many digits"):
        unsafe([(0, 1)] + [None] * 50, *chain)


def test_a_relation_can_bound_an_input():
    (case,) = unsafe([(0, 1), None], "(<= X_0 X_1 (* 2 X_0))").cases
    assert [list(side) for side in case.box.exact] == [[0, 0], [1, 2]]


@pytest.mark.parametrize(
    ("assertion", "message"),
    [
        ("(<= Y_7 0)", "line 4: Y_7 is not declared"),
        ("(<= (* X_0 Y_0) 0)", "line 4: .*not linear"),
        ("(<= Y_0 1,5)", "line 4: '1,5' is not a number"),
        ("(<= Y_0 nan)", "not a number"),
        ("(<= Y_0 1e999999999)", "not a number"),
        ("(<= Y_0 (/ 1 0))", "divisor"),
        ("(<= Y_0 (exp 1))", "'exp' is not a supported operator"),
        ("(<= Y_0 1", "line 4: .*never closed"),
        ("(<= Y_0 1))", "line 4: expected '\\('"),
        ("true) (check-sat) (assert false", "after \\(check-sat\\)"),
        ("true) (declare-const y_0 Real", "Y_0 is declared twice"),
        ("true) (set-info :a |b", "never closed"),
        ("(+ Y_0 1)", "expected a condition"),
        ("(not " * 5000, "nested more than"),
        ("(and" + " (or (<= Y_0 1) (<= Y_0 2))" * 40 + ")", "disjuncts"),
    ],
)
def test_errors_are_located(assertion, message):
    with pytest.raises(soundly.InputError, match=message):
        parse_vnnlib(vnnlib_text([(0, 1)], assertion))


@pytest.mark.parametrize("assertion", ["(>= X_1 0)", "(or (<= 0 X_1 1) (>= X_1 5))"])
def test_an_unbounded_input_is_named(assertion):
    with pytest.raises(soundly.InputError, match="X_1 has no upper bound"):
        unsafe([(0, 1), None], assertion)
