"""The last word on a claim: what it may rest on, that its parts have values, and its scope."""

import pytest
from witnesses import conclude

import soundly
from soundly.models.symbolic.functions import (
    all_of,
    any_of,
    array,
    big_o,
    cases,
    derivative,
    equal,
    exact,
    exp,
    for_all,
    functions,
    greatest,
    identity,
    implies,
    integral,
    limit,
    log,
    matrices,
    naturals,
    negation,
    reals,
    sin,
    smooth,
    sqrt,
    tends,
    total,
)
from soundly.models.symbolic.substitution import substituted
from soundly.models.symbolic.terms import FALSE, ONE, ZERO
from soundly.proofs import theorem as script
from soundly.verify.symbolic.claims import Claim, Instance, Proved, Refuted, _has_fixed_size
from soundly.verify.symbolic.defined import side_conditions
from soundly.verify.symbolic.evaluation import evaluate
from soundly.verify.symbolic.laws import law
from soundly.verify.symbolic.logic import (
    assume,
    citation,
    deduce,
    discharge,
    generalise,
    substitute,
)
from soundly.verify.verdict import Rejected

x, y = reals("x y")
m, n = naturals("m n")
u, f = functions("u"), functions("f", of="real")
A, B = matrices("A B", n, n)
NO_EXAMPLE = Instance({}, deduce(all_of()))


def test_a_claim_rests_on_its_own_hypotheses_alone():
    theorem = conclude(x >= 0, x - 0, x > 0)
    example = Instance({x: 1}, evaluate(ONE > 0))
    assert Proved(Claim((x > 0,), x >= 0), theorem, example).scope == "general"
    for claim, instance in (
        (Claim((), x >= 0), NO_EXAMPLE),
        (Claim((x > 0,), x > 1), example),
        (Claim((x > 0, x < 0), x >= 0), example),
        (Claim((x > 0,), x >= 0), Instance({x: -1}, assume(exact(-1) > 0))),
        (
            Claim((x > 0,), x >= 0),
            Instance({x: -1}, deduce(exact(-1) > 0, assume(citation("a", FALSE)))),
        ),
    ):
        with pytest.raises(Rejected):
            Proved(claim, theorem, instance)
    with pytest.raises(Rejected, match="merely assumed"):
        Proved(Claim((x > 0,), x > 0), assume(x > 0), example)


@pytest.mark.parametrize("size", [ZERO, ONE * 0])
def test_empty_matrices_are_no_example(size):
    absurd = identity(n) == 0
    with pytest.raises(Rejected, match="empty"):
        Instance({n: size}, evaluate(substituted(absurd, {n: size}))).check(absurd)


def test_a_citation_stays_and_narrows_the_scope():
    cited = citation("Euclid", x > 0)
    theorem = deduce(x >= 0, discharge(x > 0, conclude(x >= 0, x - 0, x > 0)), assume(cited))
    proved = Proved(Claim((), x >= 0), theorem, NO_EXAMPLE)
    assert proved.scope == "core step" and set(proved.citations) == {cited}
    for escape in lambda: discharge(cited, theorem), lambda: generalise(x, theorem):
        with pytest.raises(Rejected):
            escape()


def test_a_counterexample_must_meet_the_hypotheses():
    claim = Claim((x > 0,), x > 1)
    Refuted(claim, Instance({x: 1}, evaluate(all_of(ONE > 0, negation(ONE > 1)))))
    with pytest.raises(Rejected):
        Refuted(claim, Instance({x: 0}, evaluate(negation(ZERO > 1))))


def test_an_example_may_rest_on_a_classical_result():
    vanishes = law("natural limit: reciprocal")
    claim = Claim((), negation(vanishes.conclusion))
    there = Instance({}, deduce(negation(claim.conclusion), vanishes))
    assert [cited.data[1] for cited in Refuted(claim, there).citations] == ["1/x tends to 0"]


def test_a_conjunction_is_no_citation():
    hidden = all_of(x > 0, y > 0)
    with pytest.raises(Rejected, match="not a hypothesis"):
        Proved(
            Claim((), any_of(hidden, FALSE)),
            deduce(any_of(hidden, FALSE), assume(hidden)),
            NO_EXAMPLE,
        )


def test_one_new_part_makes_a_conclusion_more_than_assumed():
    both = all_of(x > 0, x >= 0)
    theorem = deduce(both, assume(x > 0), conclude(x >= 0, x - 0, x > 0))
    assert Proved(Claim((x > 0,), both), theorem, Instance({x: 1}, evaluate(ONE > 0)))


def test_one_empty_side_spoils_an_example():
    statement = identity(n) == identity(n), identity(m) == 0
    values = {n: 1, m: 0}
    with pytest.raises(Rejected, match="empty"):
        Instance(values, evaluate(substituted(all_of(statement), values))).check(all_of(statement))


def test_a_part_with_no_value_is_refused_by_the_kernel_itself():
    positive = substitute(law("exp is positive"), {reals("a"): 1 / x})
    example = Instance({x: 1}, evaluate(ONE > 0))
    claim, nonzero = Claim((x > 0,), exp(1 / x) > 0), conclude(x != 0, x - 0, x > 0)
    assert Proved(claim, positive, example, [nonzero]).scope == "general"
    for conditions in [], [assume(x != 0)], [assume(x > 0)], [x != 0]:
        with pytest.raises(Rejected):
            Proved(claim, positive, example, conditions)


def test_a_script_cannot_hide_what_gives_a_part_its_value():
    inside = sin(x) + 1 + exp(x)

    @script
    def leaked(proof):
        with proof.suppose(x > 0) as supposed:
            pass
        proof.show(exp(log(x)) > 0, proof.law("exp is positive", a=log(x)), supposed)

    @script
    def cited(proof):
        proof.cite("a table", inside > 0)
        proof.show(exp(log(inside)) > 0, proof.law("exp is positive", a=log(inside)))

    result = soundly.prove(leaked, cited, progress=False)
    assert result["leaked"].verdict == "not proved"
    assert result["cited"].scope == "core step" and "a table" in result["cited"].cites[0]


def needs(statement, *conditions):
    return pytest.param(statement, conditions, id=repr(statement))


@pytest.mark.parametrize(
    "statement, conditions",
    [
        needs(x * y > x**2),
        needs(log(1 / x) > sqrt(y), x != 0, 1 / x > 0, y >= 0),
        needs(negation(A / x == B), x != 0),
        needs(implies(1 / x > 0, 1 / y > 0), implies(1 / x > 0, y != 0)),
        needs(any_of(1 / y > 0, 1 / x > 0), y != 0, implies(negation(1 / y > 0), x != 0)),
        needs(
            cases(1 / y > 0, log(x), sqrt(x)) > 0,
            *(y != 0, implies(1 / y > 0, x > 0), implies(negation(1 / y > 0), x >= 0)),
        ),
        needs(for_all(lambda k: 1 / u(k) > 0), for_all(lambda k: u(k) != 0)),
        needs(total(u, n) > 0),
        needs(total(lambda k: 1 / u(k), n) > 0, for_all(lambda k: implies(k < n, u(k) != 0))),
        needs(greatest(lambda k: 1 / u(k), n) > 0, for_all(lambda k: implies(k <= n, u(k) != 0))),
        needs(total(u, functions("count", of="real", to="natural")(1 / x)) > 0, x != 0),
        needs(limit(u) > 0, limit(u) == limit(u)),
        needs(integral(f, 1 / x) > 0, x != 0, integral(f, 1 / x) == integral(f, 1 / x)),
        needs(derivative(log(x), x) > 0, x > 0, derivative(log(x), x) == derivative(log(x), x)),
        needs(smooth(log, y), y > 0),
        needs(smooth(lambda _: 1, 1 / y), y != 0),
        needs(big_o(log(x + y), x, 2), ZERO + y > 0),
        needs(tends(u, 1 / x), x != 0),
    ],
)
def test_what_each_part_needs(statement, conditions):
    assert set(side_conditions(statement)) == set(conditions)


@pytest.mark.parametrize(
    "statement, hypotheses",
    [
        ((A + B).T == A.T + B.T, []),
        (matrices("v", n, 1).T @ matrices("v", n, 1) >= 0, []),
        (total(u, n + 1) == total(u, n) + u(n), [n >= 1]),
        (for_all(lambda k: u(k) >= u(0)), []),
        (functions("w", of="natural natural")(0, n) > 0, []),
        (f(0) > 0, [x <= 2]),
        (equal([x, y], [y, x]), []),
        (n * n >= 2 * n, [n - 2 >= 0]),
        (n > 0, [n != 0, m <= n, exact(1) <= n, exact(1) < 2]),
        (n > 0, [for_all(lambda k: implies(k < 2, u(k) > 0)), n >= x]),
    ],
)
def test_what_is_general(statement, hypotheses):
    assert not _has_fixed_size(Claim(tuple(hypotheses), statement))


@pytest.mark.parametrize(
    "statement, hypotheses",
    [
        (equal(array("M", 2, 2).T.T, array("M", 2, 2)), []),
        (array("v", 2)[0] > 0, []),
        (equal([[x, y], [y, x]], [[x + 0, y], [y, x]]), []),
        (matrices("C", 2, 2) >= 0, []),
        (matrices("C", 1, 1) >= 0, []),
        (matrices("C", n, 2) >= 0, []),
        (identity(2) >= 0, []),
        (matrices("C", n, 1).T @ identity(n) @ matrices("D", n, 2) >= 0, []),
        (total(u, 2) == x, []),
        (greatest(u, 2) == x, []),
        ((u(0) + u(1)) ** 2 >= 0, []),
        (u(0) > functions("v")(n), []),
        (total(lambda k: k, n) == 1, [n == 2]),
        (n * x == x, [m + n < 4]),
        (n * x == x, [m + n == 4]),
        (n * x == x, [any_of(m + n < 4, x > 0)]),
        (n * x == x, [exact(4) > m + n]),
        (n * x == x, [n - 1 == 0]),
        (n * n <= 2 * n, [x > 0, 2 - n >= 0]),
        (n * n <= 2 * n, [negation(n > 2)]),
        (implies(exact(2) >= n, n * x**2 <= 2 * x**2), []),
    ],
)
def test_a_fixed_size_never_reads_as_general(statement, hypotheses):
    assert _has_fixed_size(Claim(tuple(hypotheses), statement))


def test_the_scope_of_a_claim_follows_its_sizes():
    for size, scope in (n, "general"), (2, "fixed size"):
        theorem = conclude(identity(size) >= 0, identity(size))
        assert Proved(Claim((), theorem.conclusion), theorem, NO_EXAMPLE).scope == scope
