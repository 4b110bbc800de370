"""Blocks: their language, their faults, and the traps that formula systems fall into."""

import shutil

import pytest
from builders import ROOT

import soundly


def said(result):
    assert not result.problems
    return " ".join(claim.verdict for claim in result.claims)


@pytest.mark.parametrize(
    "line", ["print(7)", "x.__class__ = 1", "print(7) = 7", '__import__("os") = 1', "pi.size = 1"]
)
def test_text_is_never_run(block, capsys, line):
    result = block(line)
    assert len(result.problems) == 1 and not result.claims and not result
    assert capsys.readouterr().out == ""


def test_no_name_is_taken(block):
    values = {"E": 2, "I": 3, "gamma": "1/2", "beta": 4, "lambda": 5, "N": 6, "e": 7, "index": 1}
    lines = [f"{name} := {value}" for name, value in values.items()]
    assert said(block(*lines, "E*I + gamma*beta + lambda + N = 19", "e = 7*index")) == "exact exact"


def test_decimals_are_what_was_written(block):
    lines = "0.7 - 0.6 - 0.1 = 0", "1/3 = 0.3333333333333333"
    assert said(block(*lines)) == "exact rounded"
    assert said(block(*lines, strict=True)) == "exact wrong"


def test_values_are_compared_and_not_forms(block):
    claim = "for all a, b: (a+b)^2 - (a-b)^2 = 4*a*b"
    assert said(block(claim, f"{claim} + a/10^30")) == "exact wrong"


def test_side_conditions_are_kept(block):
    series = "sum(k -> g^k, 0, inf) = 1/(1-g)"
    finite = "sum(k -> (k+1)*g^k, 0, 2) = (1 - 4*g^3 + 3*g^4)/(1-g)^2"
    result = block(
        *(f"for all g: {series}", f"for all g with abs(g) < 1: {series}"),
        *(f"for all g: {finite}", f"for all g with g != 1: {finite}"),
        *("g := 2", series, "g := 1", finite, "sum(k -> (k+1)*g^k, 0, 2) = 6"),
    )
    assert said(result) == "unchecked exact unchecked exact wrong unchecked exact"
    assert "g = 1" in result.claims[2].reason and result.claims[4].true_value == float("inf")


def test_a_sum_in_symbols_starts_where_it_says(block):
    claim = "for all g with abs(g) < 1: sum(k -> g^k, 1, inf) = "
    assert said(block(f"{claim}g/(1-g)", f"{claim}1/(1-g)")) == "exact wrong"


def test_no_sign_is_assumed(block):
    result = block("for all x: sqrt(x^2) = x", "for all x with x >= 0: sqrt(x^2) = x")
    assert said(result) == "wrong exact" and result.claims[0].reason.startswith("false at x = -")


def test_nothing_follows_from_impossible_hypotheses(block):
    assert said(block("for all x with x > 1, x < 0: x = 5")) == "unchecked"


@pytest.mark.parametrize(
    "line",
    [
        "7^(7^(7^7)) = 1",
        "iterates(x -> x*x, 2, 100)[1] = 4",
        "iterates(x -> (x, x), 1, 100)[1] = (1, 1)",
    ],
)
def test_what_is_too_large_is_refused(block, line):
    result = block(line, "1 = 1")
    assert said(result) == "unchecked exact" and result.verdict == "unknown"


@pytest.mark.parametrize(
    ("line", "column", "words"),
    [
        ("1 + = 2", 5, "'=' was not expected"),
        ("  (1, 2 = 3", 9, "'=' was not expected"),
        ("1 + 1", 6, "whole claim"),
        ("2 = gama", 5, "'gama' is not defined"),
        ("softmax((1, 2), 0) = 1", 1, "temperature: must be positive"),
        ("softmax(1) = 1", 1, "a list is needed"),
        ("softmax((1, 2), heat=1) = 1", 1, "heat"),
        ("(1, 2)[0] = 1", 1, "1 to 2"),
        ("pi(2) = 1", 1, "write *"),
        ("outer(count(1, 999), count(1, 999)) = 1", 1, "steps"),
        ("-" * 500 + "1 = 1", 1, "nested"),
        ("each(f -> f(f), [sum]) = 1", 1, "a list is needed"),
    ],
    ids=range(12),
)
def test_a_fault_is_located_and_the_rest_is_checked(block, line, column, words):
    result = block("1 + 1 = 2", line, "2 + 2 = 5")
    ((_, at_line, at_column, message),) = result.problems
    assert (at_line, at_column) == (3, column) and words in message
    assert [claim.verdict for claim in result.claims] == ["exact", "wrong"]


def test_a_failed_definition_accuses_nothing(block):
    result = block("x := 1", "x := (2,,", "x = 2", "x := 3", "x = 3", "w := f -> f(f)", "w(w) = 1")
    assert [claim.verdict for claim in result.claims] == ["unchecked", "exact"]
    assert [problem.line for problem in result.problems] == [3, 8]


def test_the_language(block):
    result = block(
        "a := 2",
        "f(x, y) := a*x - y  # a later a does not reach this one",
        "a := 5",
        "f(3, 1) = 5 < 2^3^0 + 4",
        "A := ((1, 2),  # a row",
        "      (3, 4))",
        "A * (1, 1) = (3, 7) != (3, 8)",
        "-2^2 in [-4, 0)",
        "1/3 ~= 33%",
        '"a # b" = "a # b"',
        "prod(k -> k, 1, 5) = factorial(5) = 12*binomial(5, 2)",
    )
    assert said(result) == "exact " * 5 + "rounded" + " exact" * 3


def test_a_block_reads_only_models_beside_its_notes(block, tmp_path):
    shutil.copy(ROOT / "examples/mdps/home-field.toml", tmp_path)
    (tmp_path / "other.py").write_text("private words")
    assert said(block('start_value(mdp("home-field.toml")) = 18')) == "exact"
    for call in ('mdp("gym:FrozenLake-v1")', 'mdp("other.py")', 'network("other.py")', 'mdp(".")'):
        (problem,) = block(f"m := {call}").problems
        assert "private" not in problem.message


def test_blocks_call_what_python_users_call():
    from soundly.jobs.notes.functions import FORMULAS

    assert all(getattr(soundly.formulas, name) is f for name, f in FORMULAS.items())
    manual = (ROOT / "docs/formulas.md").read_text("utf-8")
    assert [
        name for name in FORMULAS if f"`{name}(" not in manual and f"`{name}`" not in manual
    ] == []


def test_the_block_in_the_manual():
    result = soundly.check(ROOT / "docs/notes.md")
    assert said(result) == "exact rounded exact exact exact exact"


@pytest.mark.parametrize(
    "call", ["discounted_return(count(1, 10000), 0.9^1000)", "normal_moment(500, 7^20000)"]
)
def test_a_formula_stops_when_its_numbers_grow_too_long(block, call):
    (claim,) = block(f"{call} = 1").claims
    assert claim.verdict == "unchecked" and "30,000 digits" in claim.reason
