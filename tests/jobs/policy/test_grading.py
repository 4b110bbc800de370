import json
from fractions import Fraction
from itertools import product

import gymnasium
import numpy as np
import pytest
from builders import ROOT, model, node, random_layers, run_onnx

from soundly import InputError, evaluate, mdp, recheck, solve
from soundly.cli.main import run

CLIFF = [ROOT / "examples/cliff" / name for name in ("grid.toml", "policy.onnx", "cells.csv")]
GRID, POLICY, CELLS = CLIFF
MOVES = ["up", "right", "down", "left"]
SWEEP = ["0.1", "0.3", "0.4", "0.5", "1"]
FORK = {
    "labels": {"failure": ["ditch"]},
    "states": {
        "fork": {
            "safe": {"to": "home", "reward": 1},
            "bold": {"to": {"home": "3/4", "ditch": "1/4"}, "reward": 3},
        },
        "home": {},
        "ditch": {},
    },
}
SIGN = [np.array([[1], [-1]])]
"""Safe where the observation is positive."""


@pytest.fixture(scope="module")
def cliff():
    return evaluate(GRID, POLICY, observations=CELLS, sweep=SWEEP, effort=30)


def cliff_actions(points):
    """The network, run apart from our reader."""
    import onnx

    w = {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(POLICY).graph.initializer}
    return (np.maximum((points - w["middle"]) @ w["W"] + w["b"], 0) @ w["V"] + w["c"]).argmax(-1)


def simulate(environment, act, episodes, discount=1.0):
    """Each episode's return, and its last state."""
    environment.reset(seed=0)
    returns, ends = np.zeros(episodes), np.zeros(episodes, int)
    for episode in range(episodes):
        (state, _), weight, ended, cut = environment.reset(), 1.0, False, False
        while not (ended or cut):
            state, reward, ended, cut, _ = environment.step(act(state))
            returns[episode], weight = returns[episode] + weight * reward, weight * discount
        ends[episode] = state
    return returns, ends


def margin(samples):
    return 3.3 * np.std(samples) / len(samples) ** 0.5  # 99.9%


def simulate_cliff(act, episodes=2500):
    """The same grid as one of Gymnasium's lakes, whose actions go left, down, right, up."""
    lake = gymnasium.make(
        "FrozenLake-v1",
        desc=["FFFFFF"] * 3 + ["SHHHHG"],
        success_rate=0.9,
        reward_schedule=(0.96, -1.04, -0.04),
    )
    returns, ends = simulate(lake.unwrapped, lambda state: 3 - act(state), episodes, 0.9)
    return returns, ends != 23


def test_the_cliff_agrees_with_simulation(cliff):
    actions = [run_onnx(POLICY, divmod(state, 6)).argmax() for state in range(19)]
    assert [cliff.policy["r{}c{}".format(*divmod(s, 6))] for s in range(19)] == [
        MOVES[action] for action in actions
    ]
    returns, falls = simulate_cliff(actions.__getitem__)
    assert abs(returns.mean() - cliff.value) < margin(returns)
    assert abs(falls.mean() - cliff.failure_probability) < margin(falls)
    assert float(cliff.optimum) == pytest.approx(0.04993822826)
    assert sum(row.loss for row in cliff.losses) == cliff.regret > 0


def test_the_possible_actions_are_those_on_a_fine_grid(cliff):
    offsets = np.array(list(product(np.linspace(-1, 1, 121), repeat=2)))
    for case, state in product(cliff.worst_cases, range(19)):
        found = cliff_actions(divmod(state, 6) + float(case.eps) * offsets)
        actions = case.actions["r{}c{}".format(*divmod(state, 6))]
        assert actions == tuple(MOVES[k] for k in np.unique(found))
    assert cliff and all(case.attained for case in cliff.worst_cases)
    assert recheck(cliff, *CLIFF, exact=True).answer.to_json() == cliff.to_json()


def test_random_noise_stays_within_the_bounds(cliff):
    case, random = cliff.worst_cases[3], np.random.default_rng(0)
    noise = float(case.eps) * random.uniform(-2, 2, (500, 2)).clip(-1, 1)
    drawn = [cliff_actions(divmod(state, 6) + noise) for state in range(19)]
    returns, falls = simulate_cliff(lambda state: drawn[state][random.integers(500)], 1000)
    assert falls.mean() < case.failure_probability + margin(falls)
    assert case.value.lower - margin(returns) < returns.mean() < case.value.upper + margin(returns)


def test_the_attack_attains_the_bound_in_simulation(cliff):
    case, actions = cliff.worst_cases[2], []
    for cell in (divmod(state, 6) for state in range(19)):
        name = "r{}c{}".format(*cell)
        seen = case.observations[name][case.attack[0][name]]
        assert np.abs(seen - cell).max() <= case.eps
        actions.append(run_onnx(POLICY, seen).argmax())
    _, falls = simulate_cliff(actions.__getitem__, 1500)
    assert abs(falls.mean() - case.failure_probability) < margin(falls)
    assert case.failure_probability > cliff.failure_probability + 2 * margin(falls)


def table_network(actions, count):
    return [np.eye(count)[[action or 0 for action in actions]].T]


def test_the_lake_and_its_time_limit():
    best = solve("gym:FrozenLake-v1", 'Pmax=? [F "goal"]').policy
    result = evaluate("gym:FrozenLake-v1", table_network(best.values(), 4), sweep=["0.01", 1])
    assert (result.value, result.regret) == (Fraction(14, 17), 0)
    assert result.failure_probability == Fraction(3, 17) and not result.losses
    assert [case.failure_probability for case in result.worst_cases] == [Fraction(3, 17), 1]
    returns, _ = simulate(gymnasium.make("FrozenLake-v1"), best.__getitem__, 600)
    assert abs(returns.mean() - result.within_time_limit) < margin(returns)


def test_taxi_with_a_fault():
    taxi = gymnasium.make("Taxi-v4")
    actions = [solved or 0 for solved in solve(taxi, discount=0.9).policy.values()][:500]
    stuck = int(taxi.unwrapped.encode(2, 2, 4, 0))
    actions[stuck] = 4
    result = evaluate(taxi, network := table_network(actions, 6), discount=0.9)
    assert [(row.state, row.action, row.loss) for row in result.losses] == [
        (stuck, 4, result.regret)
    ]
    returns, _ = simulate(taxi, actions.__getitem__, 300, 0.9)
    assert abs(returns.mean() - result.value) < margin(returns)
    assert recheck(result, "gym:Taxi-v4", network)


def test_a_tie_counts_as_either_action():
    result = evaluate(FORK, SIGN, observations={"fork": [0]})
    assert result and result.actions["fork"] == ("safe", "bold")
    assert (result.value, result.regret, result.values["fork"]) == ((1, 3), (0, 2), (1, 3))
    assert result.failure_probability == (0, Fraction(1, 4))
    printed = result.to_json()
    assert (printed["lower"], printed["upper"], "value" in printed) == ("1", "3", False)
    assert recheck(result, FORK, SIGN, {"fork": [0]})
    assert evaluate(FORK, SIGN, observations={"fork": [5e-324]}).value == 1


@pytest.mark.parametrize(("eps", "failure"), [("0.4999999999999999999", 0), ("0.5", 0.25)])
def test_noise_that_only_just_makes_a_tie(eps, failure):
    result = evaluate(FORK, SIGN, observations=[[0.5]], eps=eps, effort=30)
    assert result and (result.value, result.worst_case.failure_probability) == (1, failure)
    assert recheck(result, FORK, SIGN, [[0.5]], exact=True)


def test_an_undecided_action_counts_as_possible():
    result = evaluate(FORK, SIGN, observations=[[0.5]], eps="0.4999999999999999999", effort=0)
    case = result.worst_case
    assert (result.verdict, case.attained, case.undecided) == ("unknown", False, 1)
    assert (case.reached_failure_probability, case.failure_probability) == (0, 0.25)
    assert recheck(result, FORK, SIGN, [[0.5]]).shows == "unknown"


def test_each_input_has_its_own_noise():
    network = [np.array([[1, 0], [0, 1]])]
    result = evaluate(FORK, network, observations=[[1, 0.1]], sweep=["0.8,0", [0.3, 0.7]])
    assert [case.failure_probability for case in result.worst_cases] == [0, 0.25]
    assert result.worst_case.eps == (Fraction(3, 10), Fraction(7, 10))


def test_negative_actions_go_by_number():
    moves = {action: {"to": "end", "reward": action} for action in (0, 1, -1)}
    states = {"states": {"here": moves, "end": {}}}
    assert evaluate(states, [np.array([[3], [2], [1]])], observations=[[1]]).value == -1


def test_observations_that_pass_over_a_terminal_state():
    fork, lane = FORK["states"]["fork"], {"go": {"to": "home"}}
    states = {"fork": fork, "home": {}, "second": fork, "lane": lane, "ditch": {}}
    with pytest.raises(InputError, match="3 observations for 5 states"):
        evaluate({"states": states}, [np.ones((3, 1))], observations=[[1], [2], [3]])


def test_a_state_in_which_float32_acts_otherwise_is_named(cliff):
    saturating = model(
        [node("MatMul", "x w", "z"), node("Tanh", "z", "y")], [1, 1], w=np.float32([[12, 13]])
    )
    result = evaluate(FORK, saturating, observations=[[1]])
    assert result.actions["fork"] == ("bold",) and run_onnx(saturating, [1]).argmax() == 0
    assert "another action in the state fork" in " ".join(result.assumptions)
    assert "another action" not in " ".join(cliff.assumptions)


def test_an_action_that_a_state_lacks_is_passed_over():
    states = FORK["states"] | {"lane": {"wait": {"to": "fork"}, "bold": {"to": "ditch"}}}
    network, seen = [np.array([[1], [2], [3]])], {"fork": [1], "lane": [1]}
    result = evaluate({"states": states, "start": "lane"}, network, observations=seen, eps=0.5)
    assert (result.policy["lane"], result.policy["fork"]) == ("wait", "bold")
    assert result.worst_case.value == (3, 3)


@pytest.mark.parametrize(
    "objective",
    [mdp.Discounted(0.9), mdp.Reach("goal"), mdp.Average(), mdp.Total(minimise=True)],
    ids=lambda objective: type(objective).__name__,
)
def test_against_every_policy_that_noise_allows(objective):
    grid = mdp.grid_world(["...", "SCG"], slip=0.2, step_reward=-0.1)
    layers = random_layers(np.random.default_rng(5), [2, 8, 4])
    result = evaluate(
        grid, layers, objective, observations=lambda cell: cell, activation="tanh", eps=0.4
    )
    case = result.worst_case
    policies = [dict(zip(grid.states, row, strict=True)) for row in product(*case.actions.values())]
    grades = [evaluate(grid, policy, objective) for policy in policies]
    assert result and len(grades) > 3
    assert case.value == (min(g.value for g in grades), max(g.value for g in grades))
    assert case.failure_probability == max(g.failure_probability for g in grades)


def test_only_telling_actions_are_searched_among_many(cliff, monkeypatch):
    monkeypatch.setattr("soundly.solvers.policy.actions.FEW", 0)
    monkeypatch.setattr("soundly.solvers.policy.actions.ActionSearch._bound", lambda self: None)
    case = evaluate(GRID, POLICY, observations=CELLS, eps="0.3", effort=30).worst_case
    assert case.attained
    assert case.failure_probability == cliff.worst_cases[1].failure_probability


def test_the_command(tmp_path, capsys):
    saved, files = str(tmp_path / "c"), [*map(str, CLIFF)]
    options = ["--observations", files[2], "--eps", "0.3", "--eps", "0,1/2", "--json", "-o", saved]
    assert run(["evaluate", *files[:2], *options]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert {"value", "values", "policy", "regret", "failure_probability"} <= printed.keys()
    assert [case["eps"] for case in printed["worst_cases"]] == ["3/10", ["0", "1/2"]]
    assert run(["recheck", saved, *files]) == 0


@pytest.mark.parametrize(
    ("source", "policy", "options", "message"),
    [
        ("gym:FrozenLake-v1", POLICY, {}, r"inputs of shape \[2\].*observations of shape \[16\]"),
        ("gym:FrozenLake-v1", [np.ones((3, 16))], {}, r"outputs of shape \[3\].* 4 actions"),
        ("gym:CartPole-v1", POLICY, {}, "soundly reach"),
        (GRID, POLICY, {}, "--observations"),
        (GRID, POLICY, {"observations": {"r0c0": [0, 0]}}, "state 'r0c1' has no observation"),
        (GRID, POLICY, {"observations": lambda s: [1, 2, 3]}, r"'r0c0': has shape \[3\].*\[1, 2\]"),
        (GRID, POLICY, {"observations": np.zeros((3, 2))}, "3 observations for 24 states"),
        (GRID, POLICY, {"observations": CELLS, "eps": [1, 2, 3]}, "3 entries.*sweep"),
        (GRID, POLICY, {"observations": CELLS, "eps": -1}, "negative"),
        (GRID, POLICY, {"observations": CELLS, "eps": 1, "temperature": 1}, "soft values"),
        (FORK, {"fork": "safe"}, {"eps": 1}, "eps goes with a network"),
        (FORK, "agent.zip", {}, "is a pickle"),
        (
            "gym:FrozenLake-v1",
            model([node("MatMul", "x w", "y")], [1, 2, 8], w=np.ones((8, 2))),
            {},
            "several rows",
        ),
    ],
)
def test_bad_input(source, policy, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(source, policy, **options)
