"""What each rule must accept, beside the nearest thing that it must not."""

import itertools
import operator
import random
from fractions import Fraction

import pytest
from witnesses import Advisor, conclude

from soundly.models.symbolic.functions import (
    all_of,
    any_of,
    big_o,
    cases,
    cos,
    derivative,
    exact,
    exp,
    for_all,
    functions,
    greatest,
    identity,
    iff,
    implies,
    limit,
    log,
    matrices,
    maximum,
    naturals,
    negation,
    normal_cdf,
    pi,
    reals,
    sin,
    smooth,
    sqrt,
    total,
)
from soundly.models.symbolic.terms import FALSE, ONE, ZERO, make
from soundly.verify.symbolic import algebra, evaluation
from soundly.verify.symbolic.algebra import Algebra, Crowded
from soundly.verify.symbolic.calculus import differentiate, taylor
from soundly.verify.symbolic.evaluation import Evaluation, evaluate
from soundly.verify.symbolic.laws import definition, law
from soundly.verify.symbolic.logic import assume, deduce, discharge, generalise, induction
from soundly.verify.verdict import Rejected

x, y, z = reals("x y z")
m, n = naturals("m n")
u, f = functions("u"), functions("f", of="real")
A, B = matrices("A B", n, n)
NOTHING, TINY, TWO = make("zeros", n, n), exact(Fraction(1, 10**40)), exact(2)
RELATIONS = {
    "=": operator.eq,
    "≠": operator.ne,
    "<": operator.lt,
    "≤": operator.le,
    ">": operator.gt,
    "≥": operator.ge,
}


def accepts(rule, *arguments, **answers):
    try:
        rule(*arguments, **answers)
    except Rejected:
        return False
    return True


def compared(left, relation, right=0):
    return make("relation", left, right, data=relation)


def matrix(*rows):
    return make("entries", *itertools.chain(*rows), data=len(rows[0]))


def squared(value, times, product=operator.mul):
    for _ in range(times):
        value = product(value, value)
    return value


class Trusting(Advisor):
    """Assumes each side condition."""

    def __init__(self):
        super().__init__()
        self.establish = assume


@pytest.mark.parametrize(
    "left, right",
    [
        (x * (y - y), ZERO),
        ((x + y) ** 2, x * x + 2 * x * y + y * y),
        (1 / x + 1 / y, (x + y) / (x * y)),
        (1 / x - y / x, (1 - y) / x),
        ((x**2 - 1) / (2 * x - 2), (x + 1) / 2),
        ((x / y) ** 3 * y, x**3 / y**2),
        (x**0 + x ** (ONE + 1), 1 + x * x),
        (f(2 * x / (2 * y)), f(x / y)),
        (f((x**2 - 1) / (1 - x)), f(-1 - x)),
        (x ** (m + n), x ** (n + m)),
        (total(u, n + 1), total(u, 1 + n)),
        (cases(x > 0, 1 / x, 0), cases(x > 0, 1 / x, 0) + 0),
        ((A + B) @ (A - B), A @ A - A @ B + B @ A - B @ B),
        ((A @ B.T).T, B @ A.T),
        (x * A / 2 + A * x / 2, A @ (x * identity(n)) + NOTHING),
        ((A + B) ** n, (B + A) ** n),
    ],
)
def test_an_identity_holds_and_the_least_change_does_not(left, right):
    zero, unit = (NOTHING, identity(n)) if left.sort is A.sort else (ZERO, ONE)
    assert Algebra(Trusting(), 8).conclude(left == right, zero).conclusion is (left == right)
    assert not accepts(Algebra(Trusting(), 8).conclude, left == right + TINY * unit, zero)


@pytest.mark.parametrize(
    "left, right",
    [
        (A.T, A),
        (A**n, B**n),
        (A**n, (2 * A) ** n),
        (x**n, x**m),
        (sin(x), cos(x)),
        (f(1 / x), f(1)),
    ],
)
def test_different_unknowns_stay_apart(left, right):
    zero = NOTHING if left.sort is A.sort else ZERO
    assert not accepts(Algebra(Trusting(), 8).conclude, left == right, zero)


@pytest.mark.parametrize(
    "join", [operator.add, operator.sub, operator.mul, lambda a, b: a**2 * b**3]
)
def test_the_sign_of_a_witness_is_what_numbers_show(join):
    for first, second in itertools.product(RELATIONS, repeat=2):
        values = [
            join(a, b)
            for a, b in itertools.product(range(-2, 3), repeat=2)
            if RELATIONS[first](a, 0) and RELATIONS[second](b, 0)
        ]
        for relation, holds in RELATIONS.items():
            goal, facts = compared(join(x, y), relation), (compared(x, first), compared(y, second))
            expected = all(holds(value, 0) for value in values)
            assert accepts(conclude, goal, join(x - 0, y - 0), *facts) == expected, (goal, facts)


@pytest.mark.parametrize(
    "holds, goal, witness, facts",
    [
        (True, x > 0, x - 0, [x >= 0, x != 0]),
        (True, x < 0, x - 0, [negation(x >= 0)]),
        (True, FALSE, (x - 0) + (0 - x), [x > 0, x <= ZERO]),
        (False, FALSE, ZERO, []),
        (False, any_of(x > 0, x <= 0), ZERO, []),
        (False, all_of(x >= 0, x >= 0), ZERO, []),
        (True, TINY > 0, TINY, []),
        (False, TINY <= 0, TINY, []),
        (True, ZERO - 1 < 0, exact(-1), []),
        (True, x / -2 < 0, (x - 0) / -2, [x > 0]),
        (True, (A @ B).T >= 0, ((A - NOTHING) @ (B - NOTHING)).T, [A >= 0, B >= 0]),
        (True, A @ B <= 0, (A - NOTHING) @ (B - NOTHING), [A >= 0, B <= 0]),
        (False, A @ B >= 0, (A - NOTHING) @ (B - NOTHING), [A >= 0, B <= 0]),
        (True, identity(n) >= 0, identity(n), []),
        (False, identity(n) <= 0, identity(n), []),
        (False, negation(A >= 0), A - NOTHING, [negation(A >= 0)]),
    ],
)
def test_signs(holds, goal, witness, facts):
    assert accepts(conclude, goal, witness, *facts) == holds


@pytest.mark.parametrize(
    "value, has_value",
    [
        (sqrt(0), True),
        (sqrt(-TINY), False),
        (log(TINY), True),
        (log(0), False),
        (log(-1), False),
        (1 / -TINY, True),
        (x / 0, False),
        (A / 0, False),
        (A / x, False),
    ],
)
def test_a_side_condition_on_a_number_needs_no_search(value, has_value):
    assert accepts(Algebra(Advisor(), 4).normal, value) == has_value


@pytest.mark.parametrize("count", [exact(-1), exact(0.5)])
def test_an_exponent_that_is_assumed_to_be_no_count_is_not_multiplied_out(count):
    advisor = Advisor()
    advisor.rewrite = {n: assume(n == count)}.get
    for value in ONE, 1 / TWO:
        assert not accepts(Algebra(advisor, 4).conclude, TWO**n == value, ZERO)


def test_a_limit_that_is_found_may_be_used():
    found = conclude(limit(u) > 0, ONE, equation=assume(limit(u) == 1))
    assert found.hypotheses == {limit(u) == 1}


def test_the_search_can_tell_which_matrix_a_letter_is():
    space = Algebra(Advisor(), 2)
    (((first, _), (second, is_transposed)),) = space.normal(A @ B.T)
    assert space.letters[first] is A and space.letters[second] is B and is_transposed


def test_the_ring_has_room_for_just_so_many_unknowns():
    Algebra(Advisor(), 3).normal(x + y + z)
    with pytest.raises(Crowded):
        Algebra(Advisor(), 2).normal(x + y + z)


@pytest.mark.parametrize(
    "limit_name, most, within, beyond",
    [
        ("MAX_PRODUCTS", 6, (x + y) * (x + y + z), (x + y) * (x + y + z + 1)),
        ("MAX_PRODUCTS", 10, (x + y) ** 3, (x + y) ** 4),
        ("MAX_BITS", 30, (3 * x) ** 10, (3 * x) ** 11),
        ("MAX_BITS", 30, (x + 255) ** 3, (x + 255) ** 4),
        ("MAX_BITS", 30, exact(2**14) * 2**15, exact(2**15) * 2**15),
        ("MAX_DEGREE", 8, squared(x, 3), squared(x, 3) * x),
        ("MAX_DEGREE", 8, x**8, x**9),
        ("MAX_DEGREE", 2, A @ A, A @ A @ A),
        ("MAX_WORDS", 4, (A + B) @ (A + B), (A + B) @ (A + B + A.T)),
    ],
)
def test_the_limits_of_the_algebra(monkeypatch, limit_name, most, within, beyond):
    monkeypatch.setattr(algebra, limit_name, most)
    assert accepts(Algebra(Advisor(), 4).normal, within)
    assert not accepts(Algebra(Advisor(), 4).normal, beyond)


def test_repeated_squaring_does_not_fill_the_memory():
    for value in squared(x, 50), squared(TWO, 50), squared(A, 50, operator.matmul):
        assert not accepts(Algebra(Advisor(), 4).normal, value)
    for value in squared(TWO, 50), ((matrix([3**50]) ** 100) ** 100) ** 100:
        assert not accepts(Evaluation().value, value)


def formula(chance, atoms, depth):
    """A statement, and its truth as a function of its atoms'."""
    if not depth:
        atom = chance.choice(atoms)
        return atom, lambda row: row[atom]
    (p, a), (q, b) = (formula(chance, atoms, chance.randrange(depth)) for _ in range(2))
    return chance.choice(
        [
            (all_of(p, q), lambda row: a(row) and b(row)),
            (any_of(p, q), lambda row: a(row) or b(row)),
            (implies(p, q), lambda row: not a(row) or b(row)),
            (negation(p), lambda row: not a(row)),
        ]
    )


def test_logic_agrees_with_truth_tables():
    chance, atoms, seen = random.Random(1), [x > 0, y > 0, z > 0], set()
    rows = [dict(zip(atoms, row, strict=True)) for row in itertools.product([0, 1], repeat=3)]
    for _ in range(400):
        (goal, holds), *premises = (formula(chance, atoms, 3) for _ in range(3))
        follows = all(holds(row) for row in rows if all(given(row) for _, given in premises))
        assert accepts(deduce, goal, *(assume(p) for p, _ in premises)) == follows
        seen.add(follows)
    assert seen == {True, False}


def test_evaluation_agrees_with_truth_tables():
    chance, row = random.Random(2), {ONE > 0: True, ONE < 0: False}
    for _ in range(100):
        statement, holds = formula(chance, list(row), 3)
        assert Evaluation().truth(statement) is holds(row)


def test_the_rules_of_logic_say_what_they_should():
    assert repr(assume(x > 0)) == "x > 0 ⊢ x > 0"
    kept = discharge(x > 0, deduce(x > 0, assume(x > 0), assume(y > 0)))
    assert kept.conclusion is implies(x > 0, x > 0) and kept.hypotheses == {y > 0}
    assert generalise(x, kept)(z).conclusion is implies(z > 0, z > 0)
    assert not accepts(generalise, x, deduce(x > 0, assume(x > 0), assume(y > 0)))
    both = all_of(x > 0, y > 0)
    assert not discharge(both, assume(both)).hypotheses
    claim, step = for_all(lambda k: u(k) > 0), for_all(lambda k: implies(u(k) > 0, u(k + 1) > 0))
    assert induction(claim).conclusion is implies([u(0) > 0, step], claim)


@pytest.mark.parametrize(
    "rule, argument",
    [
        (assume, x + 1),
        (assume(make("order", smooth(f, 0).args[0], 0)), 1),
        (assume(x > 0), 1),
        (induction, make("tends", limit(u).args[0], 0)),
        (differentiate, smooth(sin, 0)),
        (taylor, derivative(x, x, 1)),
        (taylor, big_o(x, x, 13)),
        (taylor, big_o(x, x, n)),
        (definition, x * (n + 1)),
        (law, "zero is one"),
    ],
)
def test_a_rule_takes_only_what_it_is_about(rule, argument):
    assert not accepts(rule, argument)


@pytest.mark.parametrize(
    "value, meaning",
    [
        (total(u, 0), ZERO),
        (total(lambda k: A, 0), NOTHING),
        (greatest(u, 0), u(0)),
        (greatest(u, n + 1), maximum(greatest(u, n), u(n + 1))),
        (x**0, ONE),
        (x ** (n + 1), x * x**n),
        (A**0, identity(n)),
        (A ** (n + 1), A @ A**n),
    ],
)
def test_definitions(value, meaning):
    assert definition(value).conclusion is (value == meaning)


def test_the_definition_of_cases():
    value = cases(x > 0, y, z)
    branches = all_of(x > 0, value == y), all_of(negation(x > 0), value == z)
    assert definition(value).conclusion is any_of(branches)


@pytest.mark.parametrize(
    "value, expected",
    [
        (ONE / 3 - TWO**3 * 0.5, "-11/3"),
        (ZERO**0 + maximum(1, 2) + maximum(4, 3), "7"),
        (cases(ONE > 0, 1, ONE / 0) + cases(ONE < 0, ONE / 0, 2), "3"),
        (total(lambda k: k * k, 4) + total(u, 0), "14"),
        (greatest(lambda k: k * (5 - k), 2), "6"),
        (derivative(x**3 - x / (1 + x), x, 2), "107/9"),
        (derivative(x**0 + x * x + (1 - x) + (x - 1) + x / 2, x, 3), "13/2"),
        (derivative(x ** (ONE + 2), x, 2), "12"),
        (derivative((3 * x) ** (ONE + 1), x, 2), "36"),
        (derivative(maximum(x * x, 3 * x), x, 1), "3"),
        (derivative(cases(x < 2, x * x, 5 * x), x, 1), "2"),
        (derivative(derivative(x**2 * y**3, y, x), x, 2), "96"),
    ],
)
def test_exact_values(value, expected):
    for relation, holds in RELATIONS.items():
        for gap in -1, 0, 1:
            statement = compared(value, relation, exact(Fraction(expected)) + gap * TINY)
            assert Evaluation().truth(statement) is holds(0, gap)


@pytest.mark.parametrize(
    "value, digits",
    [
        (pi, "3.14159265358979"),
        (exp(1), "2.71828182845904"),
        (log(2), "0.69314718055994"),
        (sqrt(2) ** 3, "2.82842712474619"),
        (sin(1), "0.84147098480789"),
        (cos(1), "0.54030230586813"),
        (normal_cdf(1), "0.84134474606854"),
        (maximum(pi, 4 * sin(1) / sin(1), 4), "3.999999999999995"),
        (derivative(normal_cdf(2 * x), x, 0.5), "0.48394144903828"),
    ],
)
def test_values_from_tables_to_the_last_digit(value, digits):
    below = exact(Fraction(digits))
    above = below + Fraction(1, 10**14)
    assert accepts(evaluate, all_of(below < value, value < above))
    assert not accepts(evaluate, any_of(below >= value, value >= above))


def test_a_maximum_stays_a_fraction_where_a_ball_ties_with_it():
    for tie in maximum(1, exp(0)), maximum(1, 1):
        assert accepts(evaluate, tie / 3 == ONE / 3)


def test_matrices_are_evaluated_entry_by_entry():
    a = matrix([1, 2], [3, 4])
    assert accepts(evaluate, a**2 - a.T / 2 == matrix([6.5, 8.5], [14, 20]))
    assert accepts(evaluate, total(lambda k: a**k, 2) == a + identity(2))
    assert accepts(evaluate, identity(2) == matrix([1, 0], [0, 1]))
    assert accepts(evaluate, make("zeros", 1, 2) == matrix([0, 0]))
    assert Evaluation().truth(a >= a.T) is Evaluation().truth(a <= a.T) is False


def test_what_cannot_be_told_is_neither_true_nor_false():
    unknown = sin(pi) >= 0
    doubts = [unknown, sin(pi) <= 0, negation(unknown), all_of(unknown, ONE > 0), smooth(sin, 0)]
    doubts += [any_of(unknown, ONE < 0), cases(unknown, 1, 2) > 0, log(0) < 0, 0 * sqrt(-1) == 0]
    doubts += [sin(log(-1)) < 2, ZERO**0 / 0 > 0, log(-1) ** 0 == 1]
    assert [Evaluation().truth(statement) for statement in doubts] == [None] * len(doubts)
    assert Evaluation().truth(all_of(unknown, ONE < 0)) is False
    assert Evaluation().truth(any_of(unknown, ONE > 0)) is True


@pytest.mark.parametrize(
    "limit_name, most, within, beyond",
    [
        ("MAX_BITS", 30, exact(7) ** 10, exact(4) ** 11),
        ("MAX_BITS", 30, pi**30, pi**31),
        ("MAX_BITS", 30, matrix([1, 2**14]) * 2**15, matrix([1, 2**15]) * 2**15),
        ("MAX_SIZE", 3, identity(3), identity(4)),
        ("MAX_PARTS", 2, matrix([1, 2]), matrix([1, 2, 3])),
        ("MAX_PARTS", 50, total(lambda k: k, 40), total(lambda j: total(lambda k: j * k, 9), 9)),
    ],
)
def test_the_limits_of_evaluation(monkeypatch, limit_name, most, within, beyond):
    monkeypatch.setattr(evaluation, limit_name, most)
    assert accepts(Evaluation().value, within) and not accepts(Evaluation().value, beyond)


@pytest.mark.parametrize(
    "body, order",
    [(1 + x, 0), (x * x - x, 1), (1 / (1 - x) - 1 - x, 2), (x**11, 11), (x**3 / (1 + x), 3)],
)
def test_an_order_holds_and_the_next_does_not(body, order):
    for power in order, order + 1:
        claim = big_o(body, x, power)
        conditions, outcome = taylor(claim).conclusion.args
        vanishes = outcome.args[0].args[0]
        assert outcome is iff(vanishes, claim) and Evaluation().truth(conditions)
        assert Evaluation().truth(vanishes) is (power == order)


@pytest.mark.parametrize(
    "body, conditions",
    [
        (x**2 + log(y), []),
        (x**n, [x != 0]),
        (maximum(x, y) + 1 / (x + 1), [x != y, x + 1 != 0]),
        (derivative(log(x * y), y), [x * y > 0, x * y != 0]),
    ],
)
def test_a_derivative_needs_just_these(body, conditions):
    value = derivative(body, x)
    needed, outcome = differentiate(value).conclusion.args
    assert set(needed.args if needed.op == "and" else [needed]) == set(conditions)
    assert outcome.args[0] is make("smooth", *value.args) and outcome.args[1].args[0] is value
    assert outcome.args[1].data == "="


def test_a_comparison_of_matrices_is_no_test_for_a_derivative():
    assert not accepts(differentiate, derivative(cases(A >= B, x, 0), x))
