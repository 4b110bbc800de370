"""False certificates, each beside a true one that differs by as little as possible."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from builders import ABSOLUTE, CONTROLLER, FAILS, HOLDS, IDENTITY, RELU, unsafe
from forgery import ACCEPTED, REJECTED, tree, verdicts
from hypothesis import given
from hypothesis import strategies as st

import soundly
from soundly.models.network.proof import ExactLeaf, ExactSplit
from soundly.models.numbers import Rational

ONE, ZERO = Rational(1), Rational(0)
HALVES = [(1, 0, 0.0), None, None]
CANCELS = [([[1], [1]], [0, 0]), ([[1, -1]], [0])]
NEARLY_ZERO = unsafe([(-1, 1)], "(>= Y_0 0.01)")


def test_a_missing_leaf():
    assert verdicts(tree(HALVES, [(1, 0), (2, 0)]), CANCELS, NEARLY_ZERO) == ACCEPTED
    assert verdicts(tree(HALVES, [(1, 0)]), CANCELS, NEARLY_ZERO) == REJECTED
    assert verdicts(tree(HALVES, [(2, 0)]), CANCELS, NEARLY_ZERO) == REJECTED
    assert verdicts(tree(HALVES[:2], [(1, 0)]), CANCELS, NEARLY_ZERO) == REJECTED


def test_a_missing_disjunct():
    claim = unsafe([(0, 1)], "(or (>= Y_0 2) (>= Y_0 1))")
    assert verdicts(tree(), IDENTITY, claim) == REJECTED
    assert verdicts(tree(refutations=[(0, 0), (0, 1)]), IDENTITY, claim) == REJECTED


def test_a_missing_box():
    claim = unsafe([None], "(or (<= 0 X_0 1) (<= 2 X_0 3))", "(>= Y_0 2)")
    assert verdicts(tree(), IDENTITY, claim) == REJECTED
    assert verdicts(replace(tree(), roots=np.array([0, 0])), IDENTITY, claim) == REJECTED


@pytest.mark.parametrize("splits", [[(0, 0, 0.0), None], [(1, 0, 0.0), (1, 0, 0.0), None]])
def test_a_cycle(splits):
    assert verdicts(tree(splits, []), CANCELS, NEARLY_ZERO) == REJECTED


@pytest.mark.parametrize("split", [(1, 0, np.nan), (1, 0, np.inf), (1, -1, 0.0), (1, 9, 0.0)])
def test_a_split_that_is_not_one(split):
    forged = tree([split, None, None], [(1, 0), (2, 0)])
    assert verdicts(forged, IDENTITY, unsafe([(0, 1)], "(>= Y_0 0.5)")) == REJECTED


@pytest.mark.parametrize("multiplier", [-1, 0, np.nan, np.inf])
def test_a_multiplier_that_is_not_positive(multiplier):
    forged = tree(multipliers=[(0, 0, multiplier)])
    assert verdicts(forged, IDENTITY, unsafe([(0, 1)], "(< Y_0 2)")) == REJECTED


@pytest.mark.parametrize("slope", [-1e300, -1, 0, 0.5, 1, 2, 1e300, np.nan])
@pytest.mark.parametrize("row", ["(<= Y_0 0)", "(>= Y_0 1)"])
def test_no_slope_proves_a_false_claim(slope, row):
    assert verdicts(tree(slopes=[(0, 1, slope)]), RELU, unsafe([(-1, 1)], row)) == REJECTED


@pytest.mark.parametrize("push", [-1e300, -1, 1, 1e300])
@pytest.mark.parametrize("variable", [0, 1])
def test_no_push_proves_a_false_claim(variable, push):
    forged = tree(pushes=[(0, variable, push)])
    assert verdicts(forged, RELU, unsafe([(-1, 1)], "(>= Y_0 1)")) == REJECTED


def test_a_push_uses_a_split_on_a_neuron():
    # y = relu(x), and above the split x >= 0, so y <= x + 0.1 needs no more than the push below it.
    claim = unsafe([(-1, 1)], "(>= X_0 (+ Y_0 0.1))")
    splits, leaves = [(1, 1, 0.0), None, None], [(1, 0), (2, 0)]
    assert verdicts(tree(splits, leaves), RELU, claim) == REJECTED
    assert verdicts(tree(splits, leaves, pushes=[(0, 1, 1)]), RELU, claim) == ACCEPTED


def test_a_cut_goes_no_further_than_its_bound():
    def cut_to(point, row):
        forged = tree(
            [(1, 0, 0.0), None, None],
            [(0, 0), (1, 0), (2, 0)],
            multipliers=[(0, 0, 1), (1, 1, 1), (2, 1, 1)],
            cuts=[(0, 1, point)],
        )
        return verdicts(forged, IDENTITY, unsafe([(0, 1)], "(<= Y_0 0.25)", row))

    assert cut_to(0.26, "(>= Y_0 0.3)") == ACCEPTED
    assert cut_to(0.1, "(>= Y_0 0.25)") == REJECTED


def test_a_cut_for_one_disjunct_does_not_serve_another():
    claim = unsafe([(0, 1)], "(or (and (<= Y_0 0.25) (>= Y_0 0.6)) (>= Y_0 0.6))")
    forged = tree(
        [(1, 0, 0.0), None, None],
        [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1)],
        multipliers=[(0, 0, 1), (1, 1, 1), (2, 0, 1), (3, 1, 1), (4, 0, 1)],
        cuts=[(0, 1, 0.3)],
    )
    assert verdicts(forged, IDENTITY, claim) == REJECTED


@pytest.mark.parametrize(
    ("assertions", "expected"),
    [
        (["(<= 0 X_0 1)", "(> Y_0 1)"], ACCEPTED),
        (["(<= 0 X_0 1)", "(>= Y_0 1)"], REJECTED),
        (["(<= 0 X_0)", "(< X_0 1)", "(>= Y_0 1)"], ACCEPTED),
        (["(< 0 X_0)", "(<= X_0 1)", "(>= Y_0 1)"], REJECTED),
        (["(<= 0 X_0 1)", f"(> Y_0 {1 - Fraction(1, 10**40)})"], REJECTED),
    ],
)
def test_a_margin_of_zero(assertions, expected):
    proof = tree(refutations=[], exact={0: {0: [ExactLeaf([ONE])]}})
    assert verdicts(proof, IDENTITY, unsafe([None], *assertions)) == expected


@pytest.mark.parametrize(
    "steps",
    [
        [],
        [ExactLeaf([ZERO])],
        [ExactLeaf([-ONE])],
        [ExactLeaf([ONE], pushes={9: ONE})],
        [ExactSplit(0, ZERO), ExactLeaf([ONE])],
    ],
)
def test_false_exact_proofs(steps):
    forged = tree(refutations=[], exact={0: {0: steps}})
    assert verdicts(forged, RELU, unsafe([(-1, 1)], "(> Y_0 0.5)")) == REJECTED


def test_an_idle_exact_leaf_cannot_make_a_proof_look_vacuous():
    claim = unsafe([(0, 1)], "(>= Y_0 2)")
    assert verdicts(tree(), IDENTITY, claim) == ACCEPTED
    assert verdicts(tree(exact={0: {0: [ExactLeaf([ZERO])]}}), IDENTITY, claim) == REJECTED


def test_a_node_that_the_root_does_not_reach():
    forged = tree([None, (1, 0, 0.0), None])
    assert verdicts(forged, IDENTITY, unsafe([(0, 1)], "(>= Y_0 2)")) == REJECTED


def test_a_true_proof_does_not_carry_over_to_a_false_claim():
    proof = soundly.certify(CONTROLLER, HOLDS).certificate
    assert verdicts(proof, CONTROLLER, soundly.load_property(HOLDS)) == ACCEPTED
    assert verdicts(proof, CONTROLLER, soundly.load_property(FAILS)) == REJECTED


numbers = st.sampled_from([0.0, 0.5, 1.0, -0.5, -1.0, 3.0, 5e-324, 1e308, -1e308])


def table(height, width):
    cell = st.tuples(st.integers(0, height - 1), st.integers(0, width - 1), numbers)
    return st.lists(cell, max_size=4).map(sorted)


@given(st.integers(0, 2), numbers, table(3, 3), table(3, 3), table(3, 2))
def test_no_hints_prove_a_claim_that_fails_at_one_point(variable, point, slopes, pushes, cuts):
    splits, refutations = [(1, variable, point), None, None], [(0, 0), (1, 0), (2, 0)]
    forged = tree(splits, refutations, slopes=slopes, pushes=pushes, cuts=cuts)
    assert verdicts(forged, ABSOLUTE, unsafe([(-1, 1)], "(<= Y_0 0)")) == REJECTED


def cut_to_nothing(*disjuncts):
    """On [1, 5] and an idle input, each first row serves the cuts, and each second the leaves."""
    count = range(len(disjuncts))
    refutations = [(node, d) for node in range(3) for d in count]
    forged = tree(
        [(1, 1, 0.5), None, None],
        refutations,
        multipliers=[(k, node > 0, 1) for k, (node, _) in enumerate(refutations)],
        cuts=[(0, 0, 9), (0, 1, 9), (0, 2, -9), (0, 3, -9)],
    )
    rows = " ".join(f"(and {first} {second})" for first, second in disjuncts)
    return verdicts(forged, [np.array([[1, 0]])], unsafe([(1, 5), (0, 1)], f"(or {rows})"))


@pytest.mark.parametrize(("gap", "expected"), [(0, REJECTED), (0.001, ACCEPTED)])
@pytest.mark.parametrize("scale", [0.5, 2])
def test_both_checkers_cut_exactly_as_far_as_the_bound(scale, gap, expected):
    low, high = (f"({sign} (* {scale} Y_0) {3 * scale})" for sign in ("<=", ">="))
    assert cut_to_nothing((low, f"(>= Y_0 {3 + gap})")) == expected
    assert cut_to_nothing((high, f"(<= Y_0 {3 - gap})")) == expected


def test_disjuncts_that_pull_opposite_ways_allow_no_cut():
    low, high = "(<= Y_0 2)", "(>= Y_0 4)"
    assert cut_to_nothing((low, "(>= Y_0 3)"), (high, "(>= Y_0 4.5)")) == REJECTED
    assert cut_to_nothing((low, "(<= Y_0 1.5)"), (high, "(<= Y_0 3)")) == REJECTED
