"""Faults that users of other solvers have reported, and the edges of what is defined."""

import math
from fractions import Fraction as F

import numpy as np
import pytest

import soundly
from soundly import mdp


def states(**rows):
    return {"states": rows}


def test_the_value_is_not_an_iterate():
    model = mdp.from_mdptoolbox([[[0.75, 0.25], [0.25, 0.75]]], [1, 3], 0.9)
    assert list(soundly.solve(model).values.values()) == [F(200, 11), F(240, 11)]


def test_equal_rewards():
    model = mdp.from_mdptoolbox(np.full((2, 2, 2), 0.5), np.full((2, 2), 2), 0.75)
    assert list(soundly.solve(model).values.values()) == [8, 8]


@pytest.mark.parametrize(("way", "values"), [("goal", [-3, -2, 0]), ("a", [-math.inf] * 2 + [0])])
def test_a_policy_that_never_ends(way, values):
    model = states(
        a={"stay": {"to": "a", "reward": -1}, "go": {"to": "b", "reward": -1}},
        b={"stay": {"to": "b", "reward": -1}, "go": {"to": {way: 0.5, "b": 0.5}, "reward": -1}},
        goal={},
    )
    result = soundly.solve(model, discount=1)
    assert list(result.values.values()) == values
    assert way == "a" or result.policy["a"] == result.policy["b"] == "go"


def test_the_policy_does_not_wait_for_ever():
    model = states(
        s={"wait": {"to": "s"}, "try": {"to": {"goal": "2/5", "sink": "3/5"}}}, goal={}, sink={}
    )
    result = soundly.solve(model, 'Pmax=? [F "goal"]')
    assert (result.value, result.policy["s"]) == (F(2, 5), "try")
    assert soundly.solve(model, query='Pmin=? [F "goal"]').value == 0
    assert soundly.evaluate(model, {"s": "wait"}, mdp.Reach("goal")).regret == F(2, 5)


def test_negative_rewards_count():
    model = states(s={"go": {"to": {"s": 0.75, "goal": 0.25}, "reward": -3}}, goal={})
    assert soundly.solve(model).value == -12


def test_a_slow_leak():
    model = states(
        s={"go": {"to": {"goal": "1e-9", "sink": "2e-9", "s": "0.999999997"}}}, goal={}, sink={}
    )
    assert soundly.solve(model, 'P=? [F "goal"]').value == F(1, 3)


def test_a_step_bound_needs_a_changing_policy(tmp_path):
    actions = {
        "leap": {"to": {"goal": 0.5, "sink": 0.5}},
        "creep": {"to": {"goal": 0.25, "s": 0.75}},
    }
    model, query = states(s=actions, goal={}, sink={}), 'Pmax=? [F<=3 "goal"]'
    result = soundly.solve(model, query)
    assert (result.value, [p["s"] for p in result.schedule]) == (
        F(23, 32),
        ["creep", "creep", "leap"],
    )
    result.save_policy(tmp_path / "policy.csv")
    assert soundly.evaluate(model, tmp_path / "policy.csv", query).value == F(23, 32)
    with pytest.raises(soundly.InputError, match="for 3 steps"):
        soundly.evaluate(model, tmp_path / "policy.csv", discount=0.5)


@pytest.mark.parametrize(
    ("row", "fault"), [([0.4, 0.4], "sum to 0.8"), ([1.2, -0.2], "-0.2 is negative")]
)
def test_bad_rows_are_not_rescaled(row, fault):
    with pytest.raises(soundly.InputError, match=f"state '1', action '0': .*{fault}"):
        mdp.from_mdptoolbox([[[1, 0], row]], [0, 0])


def test_frozen_lake():
    result = soundly.solve("gym:FrozenLake-v1", 'Pmax=? [F "goal"]')
    assert result.value == soundly.solve("gym:FrozenLake-v1").value == F(14, 17)
    assert "1/3" in result.assumptions[0]
    assert (result.time_limit, round(result.within_time_limit, 3)) == (100, F("0.744"))
    assert "100 steps" in str(result) and "0.744" in str(result)
    assert soundly.evaluate("gym:FrozenLake-v1", result).failure_probability == F(3, 17)


@pytest.mark.parametrize(
    ("name", "value"), [("Taxi-v4", "6.327464"), ("CliffWalking-v1", "-12.247898")]
)
def test_the_terminated_flag_ends_an_episode(name, value):
    assert round(soundly.solve(f"gym:{name}", discount=0.99).value, 6) == F(value)


def test_a_sum_that_swings_for_ever_is_unknown():
    model = states(a={"go": {"to": "b", "reward": 1}}, b={"go": {"to": "a", "reward": -1}})
    result = soundly.solve(model)
    assert (result.verdict, result.value, result.certificate) == ("unknown", None, None)
    assert soundly.solve(model, average=True).value == 0
    model["states"] |= {"a": model["states"]["a"] | {"quit": {"to": "end", "reward": 5}}, "end": {}}
    assert soundly.solve(model).value == 5


def test_a_budget_may_need_a_coin_at_the_start():
    actions = {"wait": {"to": "s"}, "try": {"to": {"goal": 0.5, "hole": 0.5}}}
    result = soundly.solve(
        states(s=actions, goal={}, hole={}), mdp.Reach("goal"), budget={"hole": 0.1}
    )
    assert (result.value, result.policy) == (F(1, 10), None)
    assert {policy["s"]: weight for weight, policy in result.mixture} == {
        "try": F(1, 5),
        "wait": F(4, 5),
    }
    assert "with probability 0.2" in str(result) and len(result.to_json()["mixture"]) == 2


def test_values_with_more_digits_than_python_prints():
    line = {k: {"on": {"to": k + 1}} for k in range(500)} | {
        500: {"on": {"to": 501, "reward": 1}},
        501: {},
    }
    result = soundly.solve({"states": line}, discount="0.999999999")
    assert result.value == F("0.999999999") ** 500
    assert str(result.value) == result.to_json()["value"] and str(result.value).endswith("0" * 4500)
    assert soundly.recheck(result, {"states": line}).verdict == "accepted"


def test_a_timeout_is_unknown():
    result = soundly.solve("gym:Taxi-v4", horizon=100_000, discount=0.99, timeout=0.2)
    assert (result.verdict, result.reason) == ("unknown", "timeout")


def test_infinite_totals_that_cancel_at_the_start_are_unknown():
    model = states(up={"on": {"to": "up", "reward": 1}}, down={"on": {"to": "down", "reward": -1}})
    assert soundly.solve(model, start={"up": 0.5, "down": 0.5}).verdict == "unknown"
    assert soundly.solve(model, start={"up": 0.6, "down": 0.4}).value == math.inf


def test_taxi_from_a_state_that_no_episode_starts_in():
    # Left, pick up, drop off. On the way it passes the state in which episodes end.
    assert soundly.solve("gym:Taxi-v4", start=20).value == -1 - 1 + 20
    assert soundly.graph.path("gym:Taxi-v4", 0).states[-1] == "0 (ended)"


def test_a_budget_rules_out_waiting_for_ever():
    model = states(s={"go": {"to": "end", "reward": -1}, "wait": {"to": "s", "cost": 1}}, end={})
    assert soundly.solve(model).value == 0
    result = soundly.solve(model, budget={"cost": 1}, frontier=True)
    assert (result.value, [point[:2] for point in result.frontier]) == (-1, [(0, -1)])
    assert soundly.recheck(result, model).verdict == "accepted"


def test_a_cost_may_have_any_name():
    model = states(s={"go": {"to": "s", "cost": {"charge": 1, "time": 2}}})
    result = soundly.solve(model, discount=0.5, budget={"charge": 9, "time": 1})
    assert soundly.recheck(result, model).shows == "infeasible"


def test_a_matrix_policy_goes_by_the_actions_numbers():
    model = {"states": {0: {1: {"to": 0, "reward": 1}, 0: {"to": 0}}}}
    assert soundly.evaluate(model, [[1, 0]], discount=0.5).value == 0
