"""Our scripts: each row of the table at its scope, and no false variant of any."""

import pytest

import soundly
from soundly.models.symbolic.substitution import abstract, at
from soundly.models.symbolic.terms import fresh, make
from soundly.proofs import Proof, library
from soundly.proofs.script import StepFailed
from soundly.verify.symbolic.claims import Claim, Proved
from soundly.verify.verdict import Rejected

TABLE = {
    "fixed size": """
        linearity tower markov-law saddle-gap advantage-zero td-mean occupancy occupancy-return
        occupancy-flow occupancy-mix stochastic-radius policy-value total-cost score-mean
        policy-gradient performance-difference surrogate fisher-kl natural-step natural-softmax
        softmax lse-gradient lse-variational max-bias ensemble-variance backprop conv-matrix
        space-to-depth triangular-layer margin-training pgd-step steepest-ascent
    """,
    "general": """
        geometric horizon time-constant regret-order ei-form cost-to-go target-loss banach-rate
        banach-a-priori banach-a-posteriori max-nonexpansive vi-home-field safety-undiscounted
        hitting-time weighted-contraction discount-as-exit chain-family scores optimal-baseline
        bernoulli-baseline two-estimators natural-bernoulli ppo-clip gae-recursion gae-ends
        lse-bounds convex-updates preference-loss sigmoid-slope tanh-slope softplus-slope relu-slope
        maxmin-norm householder householder-maxmin net-pieces radius-binary radius-multiclass
        radius-scale tanh-range normalisation accuracy-order ibp-affine ibp-sound energy-rate
        euler-energy euler-energy-series euler-local rk4-local rm-mean rm-constant
    """,
    "core step": """
        hedge-rate exp3-unbiased bellman occupancy-converse banach-fixed bellman-contraction
        comparison greedy-loss improvement safety-backup neumann fundamental echo-state lip-product
        all-pattern all-pattern-exact euler-energy-swing global-order rm-harmonic rm-powers
    """,
    "cited only": """
        optimal-policy occupancy-support unichain chord-slope rm-converges
    """,
    "refuted": """
        err-gae err-natural-kl err-rk4-count err-euler-energy err-conservation err-euler-exact
        err-rm-squares err-rm-reach err-rm-sign err-strictly-closer err-tower-only
        err-cost-decreases err-residual-loss err-monotone
    """,
}
SCOPES = ["general", "fixed size", "core step"]
SCRIPTS = {script.name: script for topic in library.topics().values() for script in topic}


@pytest.fixture(scope="module")
def everything():
    """The result, and each script's last conclusion with the proof as it then stood."""
    last, show = {}, Proof.show

    def recording(proof, statement, *reasons, by=None):
        reasons = [list(reason) if isinstance(reason, map) else reason for reason in reasons]
        before = vars(proof).copy()
        found = show(proof, statement, *reasons, by=by)
        last[proof] = before, proof.results[-1], reasons, by
        return found

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Proof, "show", recording)
        result = soundly.prove(progress=False)
    session = next(iter(last))._session
    return result, {script.name: last[proof] for script, proof in session.proofs.items()}


def test_all_are_proved(everything):
    result, _ = everything
    assert result and result.verdict == "proved"
    assert len({report.name for report in result.theorems}) == len(result.theorems)
    assert all(report.words for report in result.theorems)


@pytest.mark.parametrize("wanted", TABLE)
def test_each_row_has_its_scope_or_a_wider_one(everything, wanted):
    for name in TABLE[wanted].split():
        report = everything[0][name]
        if wanted in SCOPES:
            assert report.verdict == "proved", report
            assert SCOPES.index(report.scope) <= SCOPES.index(wanted), name
        else:
            assert report.verdict == wanted, report
        if wanted == "refuted":
            assert {statement.holds for statement in report.statements} == {True, False}, name
        assert report.cites or report.scope not in ("core step", None), name


def test_the_iterate_settles_with_noise_too(everything):
    refuted = everything[0]["err-rm-squares"].statements[0]
    assert not refuted.holds and "v > 0" in refuted.hypotheses


def falsified(claim):
    """Off by a constant, or with the opposite sign."""
    match claim.op, *claim.args:
        case "relation", left, right if left.sort.op == "shape":
            return make("relation", left, right + fresh(left.sort), data=claim.data)
        case "relation", left, right if claim.data == "=":
            return left == right + make("/", 1, 10**9)
        case "relation", left, right:
            opposite = {"≠": "=", "<": "≥", "≤": ">", ">": "≤", "≥": "<"}[claim.data]
            return make("relation", left, right, data=opposite)
        case ("and", first, *_):
            return falsified(first)
        case ("or", *_):
            return make("not", claim)
        case "implies", premise, outcome:
            return make("implies", premise, falsified(outcome))
        case "tends", function, value:
            return make("tends", function, value + 1)
        case "order", function, power:
            h = fresh(function.sort.args[0])
            return make("order", abstract(h, at(function, h) + h ** (power.data - 1)), power)
        case "forall", function:
            return falsified(at(function, 0))
    raise AssertionError(claim)


@pytest.mark.parametrize("name", [name for name, script in SCRIPTS.items() if script.scope])
def test_a_falsified_conclusion_is_refused(everything, name, monkeypatch):
    before, proved, reasons, by = everything[1][name]
    wrong = falsified(proved.claim.conclusion)
    with pytest.raises(Rejected):
        Proved(Claim(proved.claim.hypotheses, wrong), proved.theorem, proved.example)
    # The script's own step again, with all its facts, its reasons and its tactic.
    proof = object.__new__(Proof)
    vars(proof).update(before, results=[])
    monkeypatch.setattr("soundly.proofs.script.counterexample", lambda *_: None)
    monkeypatch.setattr("soundly.proofs.script.why_not", lambda *_: "refused")
    with pytest.raises(StepFailed, match="refused") as failure:
        proof.show(wrong, *reasons, by=by)
    assert failure.value.is_conclusion and not proof.results
