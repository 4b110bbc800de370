"""Witnesses that are right but for one state, choice or budget, so that only one test sees it."""

from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest
import sympy
from mdp_forgery import GAMBLE, HOME, SPEED, TINY, forged, refused

from soundly import InputError, mdp
from soundly.models.mdp.names import as_states
from soundly.models.mdp.policy import Policy
from soundly.models.mdp.problems import SafetyProblem, SumProblem
from soundly.models.mdp.question import Question, Threshold
from soundly.models.mdp.scaled import Scaled
from soundly.models.numbers import Integer, Rational, zeros
from soundly.models.run import Run
from soundly.verify.mdp.chains import CheckedChain
from soundly.verify.mdp.optimum import check_discounted, check_safety
from soundly.verify.mdp.symbolic import check_closed_form
from soundly.verify.verdict import Rejected


def moves(*ends, **amounts):
    """A state with one action for each of these ends."""
    return {f"to {k}": {"to": end, **amounts} for k, end in enumerate(ends)}


def starting(states, *start):
    return mdp.load_model({"states": states, "start": dict.fromkeys(start, F(1, len(start)))})


def objects(*entries):
    return np.array(entries, object)


@pytest.mark.parametrize(
    ("parts", "fault"),
    [
        ({"values": [18, 20]}, "missing"),
        ({"values": "18 20 0"}, "too many"),
        ({"values": Scaled(objects(18.0, 20))}, "not exact"),
        ({"values": Scaled(objects(18, 20), 1.0)}, "not exact"),
        ({"values": Scaled(objects(0, 0), 0)}, "not positive"),
        ({"values": Scaled(objects(-18, -20), -1)}, "not positive"),
        ({"policy": "1 3"}, "missing"),
        ({"policy": [[1], [3]]}, "missing"),
        ({"policy": [1]}, "too short"),
        ({"policy": [1.0, 3.0]}, "not made of integers"),
        ({"policy": [1, 4]}, "out of range"),
    ],
)
def test_parts_of_another_form(parts, fault):
    refused(fault, HOME, mdp.Discounted(0.9), "optimum", **parts)


def test_any_exact_type_will_do():
    values = Scaled(objects(2, Integer(5), Rational(0)), 5)
    assert forged(GAMBLE, mdp.Reach("goal"), "optimum", values=values).value == F(2, 5)


@pytest.mark.parametrize("discount", [-1, 1])
def test_an_equation_that_does_not_contract_proves_nothing(discount):
    model, discount = mdp.load_model({"states": {"s": {}}}), Rational(discount)
    witness = {"values": Scaled(zeros(1)), "policy": np.array([0])}
    for check, problem in [
        (check_discounted, SumProblem(model, zeros(1), discount, np.zeros(1, bool))),
        (check_safety, SafetyProblem(model, zeros(1), discount)),
    ]:
        assert check(replace(problem, discount=Rational(0)), witness, Run()).values[0] == 0
        with pytest.raises(Rejected, match="not below 1"):
            check(problem, witness, Run())


EITHER = {"s": moves("goal", "sink"), "goal": {}, "sink": {}}


def test_reaching():
    best, worst = mdp.Reach("goal"), mdp.Reach("goal", minimise=True)
    refused("does better", EITHER, best, "optimum", values="0 1 0", policy=[1, 2, 3])
    refused("does better", EITHER, worst, "optimum", values="1 1 0", policy=[0, 2, 3])
    refused("does not attain", EITHER, worst, "optimum", policy=[0, 2, 3])
    refused("target's value", GAMBLE, mdp.Reach(["goal", "sink"]), "optimum", values="2/5 1 0")
    longer = GAMBLE | {"before": moves("s")}
    refused("may loop", longer, best, "optimum", policy=[0, 2, 3, 4], rank=[1, 0, 0, 2])


def test_sums_until_a_target():
    least, most = mdp.RewardUntil("goal", minimise=True), mdp.RewardUntil("goal")
    both = mdp.RewardUntil(["goal", "sink"], minimise=True)
    refused("target's value", GAMBLE, both, "optimum", values="13/5 0 5")
    leaking = {"s": moves({"s": 0.5, "goal": 0.5}), "goal": {}}
    refused("may be finite", leaking, least, "optimum", infinite=[1, 0], rank=[0, 0])
    refused("may be finite", SPEED, most, "optimum", policy=[1, 2], rank=[0, 0])
    ladder = {"a": moves("b"), "b": moves({"a": 0.5, "goal": 0.5}), "goal": {}}
    refused("may be finite", ladder, least, "optimum", infinite=[1, 1, 0], rank=[0, 1, 0])


FORK = {"up": moves("up", reward=1), "down": moves("down", reward=-1)}


def test_totals():
    coin = FORK | {"s": moves({"up": 0.5, "down": 0.5})}
    parts = {"gains": "1 -1 0", "biases": "0 0 0", "policy": [0, 1, 2]}
    refused("both signs", coin, mdp.Total(), "optimum", alone=True, **parts)
    refused("both signs", starting(FORK, "up", "down"), mdp.Total())
    edge = {"s": moves("s", "down"), "down": FORK["down"]}
    refused("minus infinity", edge, mdp.Total(), "optimum", finite_policy=[1, 2])
    assert forged(edge, mdp.Total()).value == 0
    level = {"up": FORK["up"] | {"off": {"to": "end"}}, "end": {}}
    assert forged(starting(level, "up", "end"), mdp.Total()).value == np.inf


@pytest.mark.parametrize("precision", [None, Rational(1, 100)])
def test_one_start_that_never_arrives(precision):
    question = Question("solve", mdp.RewardUntil("goal"), precision=precision)
    assert forged(starting(GAMBLE, "goal", "sink"), question).value == np.inf


def test_safety():
    objective = mdp.Safety(0.5, failure="sink")
    assert forged(EITHER, objective, "optimum", values="1 1 -1").value == 1
    refused("does not attain", EITHER, objective, "optimum", policy=[1, 2, 3])
    refused("safety equation", EITHER, objective, "optimum", values=f"{1 + TINY} 1 -1")
    with pytest.raises(InputError, match="'goal' has no margin"):
        forged(EITHER, mdp.Safety(0.5, {"s": 1}))


def test_paths():
    states = {"a": moves("b"), "b": moves("c"), "c": {}, "d": moves("d", "c")}
    path, two = Question("path", states=as_states("c")), starting(states, "a", "d")
    long = {"start": [0], "edges": [0, 1]}
    refused("left out", two, path, "path", depth=[0, 1, 2, -1], scores="0 1 2 0", **long)
    refused("too poor", two, path, "path", scores="0 1 2 1", **long)
    refused("has no path", states, path, "path", depth=[0, 1, 2, 0])
    refused("not connected", states, path, "path", start=[3], edges=[4], scores="0 1 1 0")
    refused("not a best one", states, path, "path", edges=[0], scores="0 1 1 0")


def test_a_path_to_the_farther_of_two_targets():
    states = {"a": moves("b"), "b": moves("c"), "c": {}}
    path = Question("path", states=as_states(["b", "c"]))
    refused("not a best one", states, path, "path", edges=[0, 1])


def test_a_shield_with_one_state_that_must_fail():
    states = {"rest": {}, "edge": moves("sink"), "sink": {}}
    shield = Question("shield", states=as_states("sink"))
    refused("cannot stay", states, shield, "shield", rank=[3, 3, 0])


def test_two_closed_sets_must_both_be_there():
    refused("not closed", SPEED, mdp.Average(), "unichain", sides=[1, 1])
    refused("not closed", SPEED, mdp.Average(), "unichain", sides=[0, 0])


def test_a_chain():
    chain = Question("chain", policy=(mdp.uniform(model := mdp.load_model({"states": GAMBLE})),))
    assert forged(model, chain, "times", values="2 0 0").times == {"s": 2}
    refused("times are wrong", model, chain, "times", values=f"{2 + TINY} 0 0")
    refused("times are wrong", model, chain, "times", values="4 2 2")
    with pytest.raises(Rejected, match="several actions"):
        CheckedChain(model, None, Run())


def test_a_closed_form_that_is_wrong_in_one_state():
    with pytest.raises(Rejected):
        check_closed_form(sympy.eye(2), sympy.Matrix([1, 2]), sympy.Matrix([1, 3]))


def shop(*offers):
    """One state, and an action for each reward, fuel and wear."""
    costs = ({"fuel": fuel, "wear": wear} for _, fuel, wear in offers)
    return {
        "s": {
            f"a{k}": {"to": "s", "reward": offer[0], "cost": cost}
            for k, (offer, cost) in enumerate(zip(offers, costs, strict=True))
        }
    }


def within(objective, frontier=False, **budgets):
    limits = {name: Rational(limit) for name, limit in budgets.items()}
    return Question("solve", objective, budgets=limits, frontier=frontier)


def following(*choices, multipliers="0"):
    policy = {"policy_0": choices, "policy_0_probabilities": "1 " * len(choices)}
    return {"alone": True, "multipliers": multipliers, "weights": "1", **policy}


ONCE = mdp.Discounted(0)


def test_one_of_two_budgets():
    model, question = shop((0, 0, 1), (1, 0, 0), (2, 2, 0)), within(ONCE, fuel=1, wear=1)
    assert forged(model, question).value == F(3, 2)
    refused("over budget", model, question, "budgets", **following(2, multipliers="0 0"))
    refused("negative", model, question, "budgets", **following(0, multipliers="0 -2"))
    refused("not positive", model, question, "budgets", weights="1 0")
    refused("for one budget", model, replace(question, frontier=True))


def test_a_cost_of_either_sign_may_be_paid_for_ever():
    """Waiting for ever earns 0, where going earns -1. Only a cost that mounts up rules it out."""

    def waiting(back):
        leave = {"go": {"to": "goal", "reward": -1}}
        return {"a": moves("b", cost=1) | leave, "b": moves("a", cost=back), "goal": {}}

    question, going = within(mdp.Total(), cost=1), following(1, 2, 3)
    ranks = {"rank": [1, 2, 0], "policy_rank": [1, 2, 0]}
    bound = {"lagrangian": {"values": "-1 -1 0", "finite_policy": [1, 2, 3], **ranks}}
    assert forged(waiting(0), question, "budgets", bound, **going).value == -1
    refused("may loop", waiting(-1), question, "budgets", bound, **going)


def test_budgets_cover_no_infinite_total():
    question = within(mdp.Total(), fuel=1)
    refused("is infinite", shop((1, 0, 0)), question, "budgets", **following(0))


@pytest.mark.parametrize(
    ("corners", "fault"),
    [
        ([], "empty"),
        ([0, 1, 2], "does not rise"),
        ([1, 2, 3], "does not rise"),
        ([1, 1, 2], "does not rise"),
    ],
)
def test_a_frontier_must_rise(corners, fault):
    model, question = shop((0, 0, 0), (1, 0, 0), (2, 3, 0), (2, 4, 0)), within(ONCE, True, fuel=1)
    assert [point[:2] for point in forged(model, question).frontier] == [(0, 1), (3, 2)]
    parts = {f"corner_{k}": [choice] for k, choice in enumerate(corners)}
    refused(fault, model, question, "frontier", alone=True, **parts)


REST = Policy.choosing(HOME, np.array([0, 2]))


@pytest.mark.parametrize(
    ("question", "fault"),
    [
        (replace(within(ONCE, cost=1), summary="min"), "no filter"),
        (replace(within(ONCE, cost=1), threshold=Threshold(">", Rational(9))), "no filter"),
        (replace(within(ONCE, cost=1), precision=Rational(1)), "no filter"),
        (Question("solve", mdp.Average(), precision=Rational(1)), "floats prove nothing"),
        (Question("evaluate", ONCE), "no policy"),
        (Question("evaluate", ONCE, (REST, REST)), "changes with time"),
        (Question("evaluate", mdp.Horizon(3), (REST, REST)), "another number of steps"),
    ],
)
def test_questions_that_have_no_answer(question, fault):
    refused(fault, HOME, question)


def test_budgets_do_not_go_with_the_average():
    with pytest.raises(InputError, match="budgets go with"):
        forged(HOME, within(mdp.Average(), cost=1))


def roughly(objective, precision=1, **fields):
    return Question("solve", objective, precision=Rational(precision), **fields)


def test_an_interval_that_is_wrong_where_one_run_stops():
    sides = {"lower": [0.0, 0, 0], "upper": [0.0, 0, 0]}
    refused("run stops", GAMBLE, roughly(mdp.Reach("goal", "sink")), "interval", **sides)
    until = roughly(mdp.RewardUntil(["goal", "sink"], minimise=True))
    refused("target's value", GAMBLE, until, "interval", lower=[2.0, 0, 5])
    refused("target's value", GAMBLE, until, "interval", upper=[-3.0, 0, -5])


def test_only_states_that_go_on_must_attain_the_lower_values():
    states = {"s": moves("goal", reward=1), "goal": moves("s", reward=9), "up": FORK["up"]}
    question, wide = roughly(mdp.RewardUntil("goal", minimise=True)), [-1.5, 0, 0]
    assert forged(states, question, "interval", lower=wide).upper == F(3, 2)
    refused("may not attain", states, question, "interval", lower=[-0.5, 0, 0])


@pytest.mark.parametrize("fields", [{}, {"summary": "min", "states": as_states(["s", "goal"])}])
def test_an_interval_may_be_just_as_wide_as_was_asked(fields):
    sides = {"lower": [0.25, 1, 0], "upper": [0.5, 1, 0]}
    for precision, verdict in ((F(1, 4), "solved"), (F(1, 4) - TINY, "unknown")):
        found = forged(GAMBLE, roughly(mdp.Reach("goal"), precision, **fields), "interval", **sides)
        assert (found.verdict, found.value) == (verdict, (F(1, 4), F(1, 2)))


def test_a_poor_estimate_gives_a_wide_interval():
    """From v = 0, this policy's least excess is 1 and the greatest of all is 2."""
    parts = {"estimate": [0.0, 0], "policy": [0, 3]}
    found = forged(HOME, roughly(mdp.Discounted(0.9)), "interval", **parts)
    assert 10 - 1e-12 < found.lower < 10 and 20 < found.upper < 20 + 1e-12


def test_the_filter_for_one_state():
    question = Question("solve", mdp.Discounted(0.9), summary="state", states=as_states("field"))
    assert forged(HOME, question).value == 20
    for states in ([], ["home", "field"]):
        with pytest.raises(InputError, match="states to choose from"):
            forged(HOME, replace(question, states=as_states(states)))
