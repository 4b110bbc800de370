"""What gets no verdict, the limits on the work, and the words that go with a verdict."""

import math
import random
from contextlib import suppress
from fractions import Fraction as F

import pytest
from links import in_block, in_latex

from soundly import InputError
from soundly.jobs.notes.prose import check_prose
from soundly.models.balls import ball
from soundly.models.notes.documents import Document
from soundly.models.reals import Real, Undecided
from soundly.verify.notes import evaluation, rounding
from soundly.verify.notes.evaluation import Work

ABOUT_A_THIRD = Real(lambda: ball(F(333, 1000)).union(ball(F(334, 1000))))
WIDE, SQUARE = "((1, 2, 3), (4, 5, 6))", r"\begin{pmatrix}1&2\\3&4\end{pmatrix}"


@pytest.mark.parametrize(
    "line, words",
    [
        (f"{WIDE}^0 = ((1, 0), (0, 1))", "power is not understood"),
        (f"{WIDE}^1 = {WIDE}", "power is not understood"),
        ("((1, 2), (3,))^0 = ((1, 0), (0, 1))", "power is not understood"),
        ("((1,), 2) = (1, 2)", "same shape"),
        ("((1,), (2, 3)) = (1, 2, 3)", "same shape"),
        ("(1, 2)^2 = 5", "power is not understood"),
        ("2^(1, 2) = (2, 4)", "power is not understood"),
        ("((1, 0), (0, 1))^65536 = 1", "digits"),
        ("((1, 0), (0, 1))^-65536 = 1", "digits"),
        ("abs(((1, 2), (3, 4))) = -2", "det"),
        ("(1, 2) + 1 = (2, 3)", "different shapes"),
        ("(1, (2, 3)) * 2 = 1", "no arithmetic"),
        ("nothing * 2 = 1", "no arithmetic"),
        ("inf - inf = 0", "no arithmetic on ∞"),
        ("1 / (1, 2) = 1", "divides by a vector"),
        ("1 / 0 = 1", "divides by zero"),
        (f"{WIDE} * {WIDE} = 1", "not understood"),
        (f"{WIDE} * (1, 2) = 1", "not understood"),
        (f"(1, 2, 3) * {WIDE} = 1", "not understood"),
        ("(1, 2) × (3, 4) = 1", "not understood"),
        ("factorial(-1) = 1", "a count is negative"),
        ("factorial(8001) > 1", "digits"),
        ("binomial(2, 3) = 0", "may be a vector"),
        ("binomial(2^19, 10001) > 1", "digits"),
        ("(1, 2) = (1, 2, 3)", "same shape"),
        ("nothing = nothing", "empty"),
        ("nothing < nothing", "empty"),
        ("nothing in [0, 1]", "empty"),
        ("rough > 0", "only numbers"),
        ("nan = nan", "only numbers"),
        ('"a" < "b"', "only numbers"),
        ('"a" = 1', "only numbers"),
        ("1 in (0, 1, 2)", "neither an interval"),
        ("1 in 0 + 2", "neither an interval"),
        ("unknown = 1", "not defined"),
        ("(1, 2).size = 2", "no field"),
        ("(1, 2)[3] = 2", "1 to 2"),
        ("(1, 2)[0] = 2", "1 to 2"),
        ('"ab"[1] = "a"', "only a list"),
        ("pi(2) = 1", "not a function"),
        ("each((a, b) -> a, [1]) = 1", "got 1 arguments"),
        ("softmax(1) = 1", "^softmax: "),
        ("abs(1, 2) = 1", "cannot take"),
        ("sum(k -> k, 2, 1) = 0", "in order"),
        ("prod(k -> 1/2, 1, inf) = 0", "finite"),
        ("sum(k -> 1/2^k, 1, -inf) = 1", "finite"),
    ],
)
def test_what_has_no_value_gets_no_verdict(line, words):
    with pytest.raises(InputError, match=words):
        in_block(line, nothing=(), rough=0.5, nan=math.nan)


@pytest.mark.parametrize(
    "formula, words",
    [
        (r"\|(3,4)\|_{-\infty} = 4", "finite"),
        (rf"\left\|{SQUARE}\right\|_3 = 7", "list of numbers"),
        (r"\max(3) = 3", "list of numbers"),
        (r"\sqrt[0]{2} = 1", "root is not understood"),
        (r"\sqrt[3]{(1,8)} = 1", "root is not understood"),
        (r"\sqrt[4]{-16} = -2", "negative"),
        (r"\operatorname{tr}\begin{pmatrix}1&2\end{pmatrix} = 1", "square"),
        (r"\operatorname{tr}(1,2) = 1", "square"),
        (r"\langle(1,2),(3,4),(5,6)\rangle = 1", "two vectors"),
        (rf"{SQUARE}*{SQUARE} = 1", "not understood"),
        (r"(1,0,0)(0,1,0) = (0,0,1)", "not understood"),
        (r"1+(1,2)+3+\cdots = 3", "dots"),
        (r"1+1+1+\cdots = 3", "dots"),
        (r"1-2+4-\cdots = 1/3", "dots"),
        (r"1+0+0+\cdots = 1", "dots"),
        (r"0+1+2+\cdots = 1", "dots"),
        (r"[0,1) = (0,1)", "interval"),
        (r"0.5, 3 \notin [0,1]", "∉ may be said"),
        (r"1 \in \langle0,2\rangle", "neither an interval"),
    ],
)
def test_what_may_mean_something_else_is_unchecked(formula, words):
    found = in_latex(formula)
    assert found.verdict == "unchecked" and words in found.reason


@pytest.mark.parametrize(
    "start, term",
    [
        *((1, term) for term in ("(-1)^k", "(-2)^k", "(-2)^k/k", "1/(k^2*2^k)", "1/k - 1/k")),
        *((1, term) for term in ("1/(k+1)^2", "k^(-3/2)", "k^-pi", "2^(-k^2)", "2^(-k*2^k)")),
        *((1, term) for term in ("1/k^k", "k^33/2^k", "k^-33", "(1, 2)/2^k", "(k + 1/2^k)")),
        (1, "2^-k" + "*(k+1)" * 6),
        (1, "2^(-k - k^2)"),
        (1001, "1/2^k"),
        (-1001, "1/2^k"),
    ],
)
def test_a_sum_of_another_kind_is_refused(start, term):
    with pytest.raises(InputError, match="not of a kind"):
        in_block(f"sum(k -> {term}, {start}, inf) = 1")


@pytest.mark.parametrize(
    "term",
    [r"\frac{k}{k!}", r"\frac1{(2k)!}", r"2^{-k!}", r"\frac{k!}{2^k}", r"\frac{\sin(k)}{2^k}"],
)
def test_so_are_other_factorials_and_functions(term):
    assert "not of a kind" in in_latex(rf"\sum_{{k=1}}^\infty {term} = 1").reason


@pytest.mark.parametrize(
    "verdict, line",
    [
        ("exact", "sum(k -> 1/2^k, 1000, inf) = 2^-999"),
        ("exact", "sum(k -> k^32/2^k, 0, inf) > 0"),
        ("exact", "sum(k -> " + "*".join(["(k+1)"] * 5) + "/2^k, 0, inf) = 2164"),
        ("exact", "sum(k -> 1, 0, inf) = inf"),
        ("exact", "sum(k -> -1/k, 1, inf) = -inf"),
        ("wrong", "sum(k -> -2^k/k^2, 1, inf) = inf"),
        ("wrong", "sum(k -> 2^k, 0, inf) = 0.5"),
        ("exact", "-inf < -10^99"),
        ("exact", "10^99 < inf"),
        ("exact", "sqrt(2) < inf"),
        ("wrong", "sqrt(2) = inf"),
        ("wrong", "inf < inf"),
        ("exact", "((1, 1), (1, 1))^0 = ((1, 0), (0, 1))"),
        ("rounded", "2*(1 - 10/7) = 2*-0.43"),
        ("exact", "factorial(8000) > 1"),
        ("exact", "binomial(2^19, 2^19 - 1) = 2^19"),
        ("exact", "binomial(2^19, 10000) > 1"),
        ("exact", "(1, 2) != (1, 3)"),
        ("wrong", "(1, 2) != (1, 2)"),
        ("wrong", "(1, 2) < (2, 2)"),
        ("wrong", "0 in (0, 1]"),
        ("exact", '"a" = "a"'),
        ("wrong", '"a" = "b"'),
        ("exact", "((1,), (2,)) = (1, 2)"),
        ("rounded", "(1/2, 1/3) = (0.5, 0.33)"),
        ("rounded", "(1/3, 1) * 2 = (0.33, 1) * 2"),
        ("rounded", "(1, 2) / 3 * (1, 1) + 1/7 = (0.33, 0.67) * (1, 1) + 0.14"),
        ("rounded", "2*0.5*(1 + 0.52) = 2*0.5*(1 + 0.5)"),
        ("rounded", "1/3 + 0 = 0.3 + 0"),
        ("rounded", "1/3 + 10 + 20 + 30 + 40 + 1/7 = 0.476 + 100"),
        ("wrong", "1/3 + 10 + 20 + 30 + 40 + 50 + 1/7 = 0.476 + 150"),
        ("rounded", "10 + " * 14 + "1/3 + 1/7 = 140 + 0.476"),
        ("wrong", "10 + " * 15 + "1/3 + 1/7 = 150 + 0.476"),
        ("wrong", "1/3 * 3 = 0.33 * 3 + 0.02"),
        ("wrong", "0.34 + 0.66 = 0.3 + 1"),
        ("unchecked", "1/3 + 1 ≈ 4/3 + 1/1000"),
        ("unchecked", "(1/3 + 1, 1) ≈ (4/3 + 1/1000, 1)"),
        ("wrong", "(1/3 + 1, 1) ≈ (4/3 + 1/1000, 2)"),
        ("rounded", "third = 0.33"),
        ("unchecked", "third = 1/3"),
    ],
)
def test_verdicts(verdict, line):
    assert in_block(line, third=ABOUT_A_THIRD).verdict == verdict


@pytest.mark.parametrize("line", ["sum(k -> k/k/2^k, -1, inf) = 4", "sum(k -> 1/k^2, 0, inf) = 1"])
def test_every_term_of_a_sum_must_have_a_value(line):
    with pytest.raises(InputError, match="divides by zero"):
        in_block(line)


def test_a_rounding_that_cannot_be_told_is_not_wrong():
    with pytest.raises(Undecided):
        in_block("1/3 + 1/7 + 0 = third + 0.1", third=ABOUT_A_THIRD)


def test_so_many_ways_of_rounding_are_tried_and_no_more(monkeypatch):
    line = "1/3 + 100/7 = 0.33 + 14.29 + 5"
    monkeypatch.setattr(rounding, "MAX_TRIALS", 4)
    assert in_block(line).verdict == "wrong"
    monkeypatch.setattr(rounding, "MAX_TRIALS", 3)
    with pytest.raises(InputError, match="too many ways"):
        in_block(line)


def test_the_likeliest_rounding_is_tried_first(monkeypatch):
    monkeypatch.setattr(rounding, "MAX_TRIALS", 1)
    assert in_block("1/3 + 100/7 + 2.5 + 2.52 = 0.33 + 14.29 + 2.5 + 2.52").verdict == "rounded"


def test_a_definition_with_two_readings_has_no_value():
    def verdicts_of(text):
        return [claim.verdict for claim in check_prose(Document(text), "", False)]

    assert verdicts_of(r"$a = \ln 100$ and $2a > 9$")[1] == "exact"
    assert verdicts_of(r"$a = \log 100$ and $2a > 9$")[1] == "unchecked"


def test_operands_of_any_kind_give_a_verdict_or_an_input_error():
    chance, seen = random.Random(1), set()
    atoms = '0 -1 0.33 sqrt(2) inf true "a" exp nothing (1,2) [1] ((1,2),(3,)) (1,(2,3)) (inf,1)'
    forms = "%s+%s %s*%s %s/%s (%s)^%s (%s,%s) (%s)[%s] max(%s,%s) abs(%s)-%s sum(k->%s,%s,inf)"
    for _ in range(600):
        a, b, c = chance.choices(atoms.split(), k=3)
        relation = chance.choice(["=", "≈", "<", "!=", "in"])
        with suppress(InputError):
            line = f"{chance.choice(forms.split()) % (a, b)} {relation} {c}"
            seen.add(in_block(line, nothing=()).verdict)
    assert {"exact", "wrong"} <= seen


def test_work_is_paid_for_by_size(monkeypatch):
    monkeypatch.setattr(evaluation, "MAX_STEPS", 12)
    work = Work()
    work.accept((F(1), F(2) ** (3 * 2048)))  # 1 for the list, 1, and 1 + 3².
    with pytest.raises(InputError, match="12 steps"):
        work.spend(1)


def test_a_long_sum_is_refused_before_it_starts():
    def term(k):
        raise AssertionError

    with pytest.raises(InputError, match="steps"):
        in_block("sum(k -> term(k), -200000, 200000) = 1", term=term)


@pytest.mark.parametrize(
    "line, value",
    [
        ("1 + 1 = 3", 2),
        ("3 = 1 + 1", 2),
        ("2 = 3", 2),
        ("(3, 1) = (1 + 1, 1)", (2, 1)),
        ("3 < 1 + 1", 2),
        ("(2, 1 + 1) = (1 + 2, 1)", (2, 2)),
        ("1 ≈ 1/3 + 1/3 + 1/3", 1),
        ("1 + 1 ≈ 1 + 2", None),
    ],
)
def test_the_true_value_is_of_the_side_that_is_worked_out(line, value):
    assert in_block(line).true_value == value


@pytest.mark.parametrize(
    "line, slip",
    [
        ("1/3 = -0.33", "sign"),
        ("1/3 = 33.3", "factor of ten"),
        ("1/3 = 0.00033", "factor of ten"),
        ("1/3 = 3", ""),
        ("1/3 + 1 = 1", "a whole number is exact after =, so write ≈"),
        ("1/3 + 1 = 1/3 + 2", ""),
        ("-2/3 = -0.66", "truncated"),
        ("1/5 = 0.0", ""),
        ("0.333*3 = 1.000", "rounding carried along"),
        ("0.333*3 = 1.001", "rounding carried along"),
        ("0.333*3 = 1.002", ""),
        ("0.333*3 = 0.996", ""),
        ("0.10*3 = 0.31", "rounding carried along"),
        ("0.09*3 = 0.28", ""),
        ("1/0.10 = 10.51", "rounding carried along"),
        ("-1/0.10 = -10.51", "rounding carried along"),
        ("1.5*3 = 4.6", ""),
        ("10.0*3 = 30.1", "rounding carried along"),
        ("0.25*100 - 23 = 2.3", "rounding carried along"),
        ("0.25*100 - 23 = 2.4", ""),
        ("0.25*100 - 23 = 1.6", ""),
        ("-0.333*3 = -1.000", "rounding carried along"),
        ("3*3 + 1 = 3.3*3 + 0", "rounding carried along"),
        ("(2/3)*100 = 66.70", "rounding carried along"),
        ("(2/3)*100 = 67.00", "rounding carried along"),
        ("2/3*100 = 67", "a whole number is exact after =, so write ≈"),
        ("2/3*100 = 70", ""),
        ("1/3 + 1/3 + 1/3 + 1/3 + 1/3 = 1.5", "rounding carried along"),
        ("1/(0.105 - 0.1045) = 2100.0", ""),
        ("(1, 1 + 1) = (1, 3)", "at entry 2"),
        ("inf = 1", ""),
    ],
)
def test_slips(line, slip):
    found = in_block(line)
    assert (found.verdict, found.reason) == ("wrong", slip)


@pytest.mark.parametrize(
    "formula, reason",
    [
        (r"2(1+\sqrt2) = 2+2.828", "not shown"),
        (r"2(1+\sqrt2) = 2+2.829", None),
        (r"2(1+\sqrt2) = 2+2.8", None),
        (r"0.635 \approx 0.2\pi", "multiple"),
        (r"-0.635 \approx -0.2\pi", "multiple"),
        (r"0.8 \approx 0.2\pi", None),
        (r"0.635 = 0.2\pi", None),
        (r"0.61 \approx 0.2\cdot3", None),
        (r"\log 9 = 2", "base"),
        (r"\log 9 = 2.5", None),
        (r"0.5 \notin [0,1]", None),
        (r"2\frac12 = 7", None),
        (r"2\frac12 = 1", "mixed"),
        (r"\sin 30 = 0.5", "degrees"),
        (r"\sin 30 = 0.6", None),
    ],
)
def test_what_may_be_innocent_is_unchecked_and_the_rest_is_wrong(formula, reason):
    found = in_latex(formula)
    assert found.verdict == ("unchecked" if reason else "wrong")
    assert not reason or reason in found.reason


def test_a_link_is_as_right_as_its_least_right_reading():
    assert in_latex(r"\log 1.0001 = 0.00").verdict == "rounded"
    assert in_latex(r"\log 10 - 1 = \log 1").verdict == "unchecked"
