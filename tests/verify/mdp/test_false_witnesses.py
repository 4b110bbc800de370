"""Each witness here would prove something false, if one of the checker's tests were missing."""

from dataclasses import replace
from fractions import Fraction as F
from random import Random

import mdp_oracle as oracle
import numpy as np
import pytest
import sympy
from mdp_forgery import GAMBLE, HOME, SPEED, SWING, TINY, forged, refused

import soundly
from soundly import graph, mdp
from soundly.jobs.mdp.questions import answer
from soundly.models.mdp.names import as_states
from soundly.models.mdp.question import Question
from soundly.models.numbers import rational
from soundly.models.run import Run
from soundly.solvers.mdp.advisor import Advisor
from soundly.verify.mdp.symbolic import check_closed_form
from soundly.verify.verdict import Rejected


def test_a_value_off_by_almost_nothing():
    objective = mdp.Discounted(0.9)
    assert forged(HOME, objective, "optimum", values="18 20").value == 18
    refused("does not attain", HOME, objective, "optimum", values=f"{18 + TINY} 20")
    refused("does better", HOME, objective, "optimum", values=f"{18 - TINY} 20")
    refused("does better", HOME, objective, "optimum", values="10 20", policy=[0, 3])
    refused("another's action", HOME, objective, "optimum", policy=[3, 3])
    refused("out of range", HOME, objective, "optimum", policy=[1, -1])


def test_a_policy_that_loops_for_ever():
    reach = mdp.Reach("goal")
    refused("may loop", GAMBLE, reach, "optimum", policy=[0, 2, 3])
    refused("may loop", GAMBLE, reach, "optimum", values="1 1 0", policy=[0, 2, 3])
    refused("does not attain", GAMBLE, reach, "optimum", values="1 1 0")
    refused("may loop", GAMBLE, mdp.Total(), "optimum", finite_policy=[0, 2, 3])
    refused("may loop", GAMBLE, mdp.Total(), "optimum", values="7 0 0", finite_policy=[0, 2, 3])


def test_a_wrong_rank():
    assert forged(GAMBLE, mdp.Reach("goal"), "optimum", rank=[1, 0, 9]).value == F(2, 5)
    refused("rank is not lowered", GAMBLE, mdp.Reach("goal"), "optimum", rank=[0, 1, 1])
    least = mdp.Reach("goal", minimise=True)
    refused(
        "rank is not lowered",
        GAMBLE,
        least,
        "optimum",
        values="2/5 1 0",
        policy=[1, 2, 3],
        rank=[1, 0, 0],
    )


def test_values_that_are_not_probabilities():
    refused(r"not in \[0, 1\]", GAMBLE, mdp.Reach("goal"), "optimum", values="0 1 -2/3")
    refused("target's value", GAMBLE, mdp.Reach("goal"), "optimum", values="0 0 0")
    refused("avoided", GAMBLE, mdp.Reach("goal", "sink"), "optimum", values="1 1 1")


def test_a_total_that_overlooks_resting():
    assert forged(SPEED, mdp.Total(), "optimum").value == 0
    parts = {"values": "-1 0", "finite_policy": [1, 2], "policy_rank": [1, 0]}
    for rank in ([0, 0], [1, 0], [0, 1]):
        refused("may loop", SPEED, mdp.Total(), "optimum", rank=rank, **parts)


def test_a_terminal_state_is_worth_nothing():
    refused("may loop", GAMBLE, mdp.Total(), "optimum", values="47/5 9 9")
    refused("does not attain", GAMBLE, mdp.Discounted(0.5), "optimum", values="49/10 9 9")


@pytest.mark.parametrize("values", ["1 0", "0 -1", "1/2 -1/2"])
def test_a_swinging_sum_has_no_total(values):
    parts = {
        "gains": "0 0",
        "biases": values,
        "values": values,
        "policy": [0, 1],
        "finite_policy": [0, 1],
    }
    refused(
        "does not settle",
        SWING,
        mdp.Total(),
        "optimum",
        alone=True,
        rank=[0, 0],
        policy_rank=[1, 0],
        **parts,
    )


def test_false_gains():
    refused("does not attain", GAMBLE, mdp.Total(), "optimum", gains="1 1 1")
    refused("does better", HOME, mdp.Average(), "optimum", gains="1 2", biases="0 0", policy=[0, 3])
    refused(
        "does better", HOME, mdp.Average(), "optimum", gains="1 1", biases="0 -1", policy=[0, 2]
    )


def test_false_claims_about_chains_and_sets():
    refused("case is missing", HOME, mdp.Average(), "unichain", alone=True, cases=[0, 1])
    refused("not closed", SWING, mdp.Average(), "unichain", sides=[1, 2])
    ends = Question("end components")
    refused("may be larger", SWING, ends, "components", rank=[0, 1])
    refused("may be larger", SWING, Question("components"), "components", rank=[0, 1])
    refused(
        "not strongly connected",
        SPEED,
        ends,
        "components",
        rank=[0, 0],
        way_in=[0, 1],
        way_out=[0, 1],
    )
    shield = Question("shield", states=as_states("sink"))
    refused("failure state is called safe", GAMBLE, shield, "shield", rank=[3, 3, 3])
    refused("may be safe", GAMBLE, shield, "shield", rank=[1, 3, 0])
    refused("cannot stay", SWING, Question("shield", states=as_states("b")), "shield", rank=[2, 0])


def test_false_paths():
    model = {
        "a": {"far": {"to": "b"}, "near": {"to": "c"}},
        "b": {"on": {"to": "c"}},
        "c": {},
        "d": {},
    }
    path = Question("path", states=as_states("c"))
    refused("not a best one", model, path, "path", edges=[0, 2])
    refused("improves a score", model, path, "path", edges=[0, 2], scores="0 1 2 0")
    refused("not connected", model, path, "path", edges=[2])
    refused("left out", model, path, "path", depth=[0, 1, -1, -1])
    refused("has no path", model, path, "path", depth=[0, 1, 1, 2])
    refused("too poor", model, path, "path", edges=[0, 2], scores="1 2 2 0")


def test_false_constrained_optima():
    question = Question("solve", mdp.Discounted(0.9), budgets={"cost": rational("4.5")})

    def policy(*choices):
        return {"policy_0": choices, "policy_0_probabilities": "1 1"}

    refused("over budget", HOME, question, "budgets", multipliers="0", **policy(1, 3))
    refused("Lagrangian bound", HOME, question, "budgets", **policy(0, 2))
    refused("negative", HOME, question, "budgets", multipliers="-1")
    refused("sum to 1", HOME, question, "budgets", weights="1/2")
    refused("not a distribution", HOME, question, "budgets", policy_0_probabilities="1 1/11 1")
    refused("may be feasible", HOME, question, "budgets", weights="")
    refused(
        "may be feasible",
        HOME,
        replace(question, budgets={"cost": rational(0)}),
        "budgets",
        multipliers="1",
        weights="",
    )
    frontier = replace(question, frontier=True)
    refused("earns more", HOME, frontier, "frontier", corner_1=[0, 2])
    refused("costs less", HOME, frontier, "frontier", corner_0=[1, 3])


def test_a_frontier_that_skips_a_corner():
    actions = {
        name: {"to": "s", "reward": r, "cost": c}
        for name, r, c in [("a", 0, 0), ("b", 2, 1), ("c", 3, 3)]
    }
    question = Question("solve", mdp.Discounted(0), budgets={"cost": rational(1)}, frontier=True)
    assert len(forged({"s": actions}, question, "").frontier) == 3
    advisor, model = Advisor(Run()), mdp.load_model({"states": {"s": actions}})
    skipping = {"corner 0": np.array([0]), "corner 1": np.array([2])}
    with pytest.raises(Rejected, match="above the frontier"):
        answer(model, question, lambda n, p: skipping if n == "frontier" else advisor(n, p), Run())


def test_a_poor_soft_witness_only_widens_the_enclosure():
    good, poor = (
        forged(HOME, mdp.Soft(0.9, 1), name, values="0 100").value for name in ("", "optimum")
    )
    assert poor.lower < good.lower < good.upper < poor.upper


def test_a_false_closed_form():
    g = sympy.Symbol("g")
    with pytest.raises(Rejected):
        check_closed_form(*(sympy.Matrix([entry]) for entry in (1 - g, 1, 1 / (1 - g) + g * TINY)))


def results(model):
    yield from (
        soundly.solve(model, o, occupancy=True)
        for o in (mdp.Total(), mdp.Average(), mdp.Reach(2), mdp.Safety(0.5, failure=1))
    )
    yield soundly.solve(model, discount=0.5, budget={"fuel": 1})
    yield soundly.evaluate(model, mdp.uniform(model), discount=0.5, failure=2)
    yield mdp.chain(model, mdp.uniform(model))
    yield from (graph.shield(model, 2), graph.end_components(model), graph.path(model, 2))


@pytest.mark.parametrize("seed", range(8))
def test_a_damaged_certificate_never_gives_another_answer(seed):
    model = mdp.load_model(oracle.random_model(random := Random(seed), 3))
    keys = (
        "value",
        "values",
        "costs",
        "regret",
        "failure_probability",
        "structure",
        "times",
        "stationary",
        "safe",
        "components",
        "reachable",
    )
    for result in (result for result in results(model) if result.certificate):
        truth = [result.to_json().get(key) for key in keys]
        for witness in result.certificate.body.values():
            for part in witness.values():
                entries = part["numerators"] if isinstance(part, dict) else part
                for k, kept in enumerate(entries):
                    change = random.choice([-1, 1, 2])
                    entries[k] = (
                        str(F(kept) + change * TINY) if isinstance(kept, str) else kept + change
                    )
                    again = soundly.recheck(result, model)
                    assert not again or [again.answer.to_json().get(key) for key in keys] == truth
                    entries[k] = kept


@pytest.mark.parametrize(
    "change",
    [
        {"value": "19"},
        {"verdict": "infeasible"},
        {"start": {"1": "1"}},
        {"start": {"0": "2", "1": "-1"}},
        {"start": {"9": "1"}},
        {"objective": {"name": "Discounted", "discount": "1/2"}},
        {"objective": {"name": "Discounted", "discount": "3"}},
        {"objective": {"name": "Discounted", "discount": "9/10", "of": "nothing"}},
        {"objective": {"name": "print"}},
        {"objective": None},
        {"task": "evaluate"},
        {"task": "evaluate", "policy": [{"choices": [0, 1], "probabilities": ["1", "1"]}]},
        {"policy": [{"choices": [0, 2, 2**63 - 1, 10 - 2**63], "probabilities": ["1"] * 4}]},
        {"task": 7},
        {"budgets": []},
    ],
)
def test_a_changed_claim_is_rejected(change):
    certificate = soundly.solve(HOME).certificate
    assert (
        soundly.recheck(replace(certificate, claim=certificate.claim | change), HOME).verdict
        == "rejected"
    )


def test_a_certificate_for_another_model_is_rejected():
    result = soundly.recheck(soundly.solve(HOME), {"states": SPEED})
    assert (result.verdict, result.reason) == ("rejected", "it was made for another model")
