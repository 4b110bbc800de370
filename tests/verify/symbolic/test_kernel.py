"""The kernel's rules, handed false witnesses directly, with no search between."""

import copy
import pickle

import pytest
from witnesses import conclude

from soundly import InputError
from soundly.models.symbolic.functions import (
    all_of,
    any_of,
    big_o,
    cases,
    derivative,
    exact,
    exp,
    for_all,
    functions,
    identity,
    implies,
    limit,
    log,
    matrices,
    maximum,
    naturals,
    negation,
    pi,
    reals,
    sin,
    sqrt,
    total,
)
from soundly.models.symbolic.substitution import at, substituted
from soundly.models.symbolic.terms import FALSE, ONE, ZERO, make
from soundly.verify.symbolic.calculus import differentiate, taylor
from soundly.verify.symbolic.evaluation import evaluate
from soundly.verify.symbolic.laws import definition, law
from soundly.verify.symbolic.logic import (
    Theorem,
    assume,
    deduce,
    generalise,
    induction,
    substitute,
)
from soundly.verify.verdict import Rejected

x, y, z = reals("x y z")
m, n = naturals("m n")
u, f = functions("u"), functions("f", of="real")
A, B = matrices("A B", n, n)


def test_a_witness_is_accepted_with_the_facts_that_it_uses():
    found = conclude(x * y + x**2 >= 0, (x - 0) * (y - 0) + x**2, x > 0, y >= 0)
    assert found.hypotheses == {x > 0, y >= 0}
    assert conclude(x / x == 1, ZERO, condition=assume(x != 0)).hypotheses == {x != 0}


@pytest.mark.parametrize(
    "goal, witness, facts",
    [
        ((x + y) ** 2 == x**2 + y**2, ZERO, []),
        (x**2 + exact(1) / 10**30 == x**2, ZERO, []),
        (x**2 > 0, x**2, []),
        (x**3 >= 0, x**3, []),
        (x**n >= 0, x**n, []),
        (x * y > 0, (x - 0) * (y - 0), [x > 0, y >= 0]),
        (x - y >= 0, (x - 0) - (y - 0), [x > 0, y > 0]),
        (x + y != 0, (x - 0) + (y - 0), [x != 0, y != 0]),
        (x == 0, x - 0, [x >= 0]),
        (x >= 0, x - 0, [negation(x >= 0)]),
        (x >= 0, x - 0, [any_of(x >= 0, y >= 0)]),
        (FALSE, (x - 0) + (0 - x), [x >= 0, exact(0) - 0 >= 0]),
        (A @ B == B @ A, make("zeros", n, n), []),
        ((A @ B).T == A.T @ B.T, make("zeros", n, n), []),
        (A**2 >= 0, A**2, []),
        (A @ A.T >= 0, A @ A.T, []),
        (A <= B, A - B, [negation(A >= B)]),
        (f(x) == f(y), ZERO, []),
        (total(u, n) == total(u, m), ZERO, []),
        (sqrt(x**2 + 1) == x, ZERO, []),
    ],
)
def test_a_false_witness_is_refused(goal, witness, facts):
    with pytest.raises(Rejected):
        conclude(goal, witness, *facts)


@pytest.mark.parametrize("answer", [None, assume(y != 0), assume(x >= 0), x != 0, True])
@pytest.mark.parametrize(
    "value", [x / x, 0 * (1 / x), (1 / x) ** 0, 0 * log(x), 0 * sqrt(x - 1), f(1 / x)]
)
def test_a_side_condition_is_never_dropped(value, answer):
    with pytest.raises(Rejected):
        conclude(value == value, ZERO, condition=answer)


def test_zero_is_not_one_by_dividing_by_zero():
    # From x = y comes (x - y)·0 = (x - y)·1, and the classic step is to cancel x - y.
    with pytest.raises(Rejected):
        conclude(ZERO == 1, -(x - y) / (x - y), x == y, condition=assume(x == y))
    with pytest.raises(Rejected, match="divides by zero"):
        conclude(ZERO == 1, -(x - x) / (x - x), condition=assume(x - x != 0))


@pytest.mark.parametrize("equation", [assume(y == 1), assume(x >= 1), assume(f(x) == 1), x == 1])
def test_a_rewrite_must_be_an_equation_for_that_atom(equation):
    with pytest.raises(Rejected):
        conclude(x == 1, ZERO, equation=equation)
    assert conclude(x == 1, ZERO, equation=assume(x == 1)).hypotheses == {x == 1}


def test_a_limit_must_be_shown_to_exist():
    with pytest.raises(Rejected, match="may not exist"):
        conclude(limit(u) - limit(u) == 0, ZERO)


def test_only_the_rules_make_a_theorem():
    true = assume(x == x)
    for forge in (
        lambda: Theorem(frozenset(), FALSE),
        lambda: setattr(true, "conclusion", FALSE),
        lambda: setattr(x, "op", "number"),
        lambda: copy.copy(true),
        lambda: pickle.loads(pickle.dumps(true)),
    ):
        with pytest.raises(TypeError):
            forge()
    lookalike = type("Theorem", (), {"hypotheses": frozenset(), "conclusion": FALSE})()
    with pytest.raises(Rejected):
        deduce(FALSE, lookalike)


def test_logic_takes_every_case():
    p, q, r = x > 0, y > 0, z > 0
    premises = [assume(any_of(p, q)), assume(implies(p, r)), assume(implies(q, r))]
    assert deduce(r, *premises).conclusion is r
    for missing in range(3):
        with pytest.raises(Rejected):
            deduce(r, *premises[:missing], *premises[missing + 1 :])
    with pytest.raises(Rejected):
        deduce(p, assume(implies(p, q)), assume(q))


def test_what_a_hypothesis_mentions_is_not_arbitrary():
    for variable, hypothesis in (x, x > 0), (n, total(u, n) == 0), (n, A == B):
        with pytest.raises(Rejected):
            generalise(variable, assume(hypothesis))


def test_substitution_reaches_the_hypotheses_and_captures_nothing():
    assert substitute(assume(x > 0), {x: -1}).hypotheses == {exact(-1) > 0}
    assert substituted(x - y, {x: y, y: x}) is y - x
    outer = for_all(lambda k: total(lambda j: u(j) * x, k) == 0)
    moved = substituted(outer, {x: n, u: lambda i: total(lambda j: j + i, i)})
    assert at(moved.args[0], m) is (total(lambda a: total(lambda b: b + a, a) * n, m) == 0)
    assert substituted(derivative(x * y, x), {y: x}) is derivative(z * x, z, x)


@pytest.mark.parametrize(
    "values", [{n: -1}, {n: 0.5}, {n: x}, {x: A}, {A: x}, {n: 2}, {x + 1: 2}, {x: x > 0}]
)
def test_substitution_keeps_kinds_and_sizes(values):
    with pytest.raises(InputError):
        substitute(assume(all_of(A == B, n >= x)), values)


def test_a_bound_variable_cannot_leave_its_binder():
    with pytest.raises(InputError):
        assume(for_all(lambda k: k >= 0).args[0].args[0])
    with pytest.raises(InputError):
        generalise(n, law("natural"))(-1)


def test_induction_is_over_naturals_and_needs_its_base():
    with pytest.raises(Rejected):
        induction(for_all(lambda t: t >= 0, of="real"))
    claim = for_all(lambda k: k >= 1)
    base, step = induction(claim).conclusion.args[0].args
    assert base is (ZERO >= 1)
    with pytest.raises(Rejected):
        deduce(claim, induction(claim), assume(step))


def test_a_definition_unfolds_only_at_zero_or_a_successor():
    assert definition(total(u, n + 1)).conclusion is (total(u, n + 1) == total(u, n) + u(n))
    for value in total(u, n), total(u, n + 2), total(u, n * 1), x + 1:
        with pytest.raises(Rejected):
            definition(value)


@pytest.mark.parametrize(
    "body, condition",
    [
        (abs(x), x != -x),
        (sqrt(x), x > 0),
        (0 * log(x), x > 0),
        (x / x, x != 0),
        (cases(x >= 1, x, 1), x != 1),
        (derivative(maximum(x, y), y), x != y),
    ],
)
def test_a_derivative_carries_its_conditions(body, condition):
    needed = differentiate(derivative(body, x)).conclusion.args[0]
    assert condition in {needed, *needed.args}


@pytest.mark.parametrize(
    "body",
    [
        f(x),
        total(lambda k: x, n),
        cases(all_of(x > 0, x < 1), 1, 0),
        derivative(0 * log(y + f(x)), y),
    ],
)
def test_what_may_not_be_smooth_is_not_differentiated(body):
    with pytest.raises(Rejected):
        differentiate(derivative(body, x))
    with pytest.raises(Rejected):
        taylor(big_o(body, x, 2))


@pytest.mark.parametrize(
    "statement",
    [
        x == x,
        ONE / 0 == ONE / 0,
        0 * (ONE / 0) == 0,
        negation(log(-1) > 0),
        sqrt(-1) != 0,
        sin(pi) > 0,
        sin(pi) != 0,
        negation(sin(pi) == 0),
        1 / sin(pi) != 0,
        exp(exact(1) / 10**400) == 1,
        maximum(sin(pi), 0) > 0,
        cases(sin(pi) > 0, 1, 2) == 1,
        derivative(abs(x), x, 0) >= -1,
        exact(7) ** (exact(7) ** (exact(7) ** 7)) != 1,
        total(lambda k: 1 / k, 3) > 0,
        identity(2) == 0,
    ],
)
def test_evaluation_refuses_what_it_cannot_tell(statement):
    with pytest.raises(Rejected):
        evaluate(statement)
