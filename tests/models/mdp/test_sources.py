from fractions import Fraction as F

import gymnasium
import numpy as np
import pytest
from scipy import sparse

import soundly
from soundly import mdp
from soundly.models.mdp.floats import simple_number

# The forest of pymdptoolbox's manual, whose values it gives as 26.244, 29.484 and 33.484.
P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
R = np.array([[0, 0], [0, 1], [4, 2]])
BY_EDGE = R.T[:, :, None] * np.ones(3)
PAIRS = np.divmod(np.arange(6), 2)


@pytest.mark.parametrize(
    "model",
    [
        lambda: mdp.from_mdptoolbox(P, R, 0.9),
        lambda: mdp.from_mdptoolbox(P.tolist(), BY_EDGE, "0.9"),
        lambda: mdp.from_mdptoolbox(P.astype(np.float32), R, np.float32(0.9)),
        lambda: mdp.from_mdptoolbox(
            [*map(sparse.csr_matrix, P)], [*map(sparse.csr_array, BY_EDGE)], 0.9
        ),
        lambda: mdp.from_quantecon(R, P.swapaxes(0, 1), 0.9),
        lambda: mdp.from_quantecon(
            R.ravel(), sparse.csr_array(P.swapaxes(0, 1).reshape(6, 3)), 0.9, *PAIRS
        ),
    ],
)
def test_array_layouts(model):
    assert list(soundly.solve(model()).values.values()) == [F("26.244"), F("29.484"), F("33.484")]


def test_minus_infinity_withholds_an_action():
    # Puterman's two-state example.
    model = mdp.from_quantecon(
        [[5, 10], [-1, -np.inf]], [[[0.5, 0.5], [0, 1]], [[0, 1], [0, 0]]], 0.95, states="ab"
    )
    result = soundly.solve(model)
    assert result.values == {"a": F(-60, 7), "b": -20} and list(result.q["b"]) == [0]


@pytest.mark.parametrize(
    ("value", "exact"),
    [
        (1 / 3, F(1, 3)),
        ((1 - 1 / 3) / 2, F(1, 3)),
        (1 - 0.9999, F(1, 10_000)),
        (-0.1 - 0.2, F(-3, 10)),
        (2.5e-12, F("2.5e-12")),
        (np.float32(1 / 7), F(1, 7)),
        (np.pi, F(np.pi)),
        (1e-300, F(1e-300)),
        (2.0**80, F(2**80)),
    ],
)
def test_floats_that_stand_for_simple_fractions(value, exact):
    assert simple_number(value) == exact


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_rows_that_miss_one_by_rounding(kind):
    rows = np.random.default_rng(0).random((2, 30, 30)).astype(kind)
    rows /= rows.sum(axis=2, keepdims=True)
    result = soundly.solve(mdp.from_mdptoolbox(rows, np.ones(30), 0.9))
    assert result.value == 10 and "takes up the difference" in " ".join(result.assumptions)
    rows[1, 2, 3] += 1e-4
    with pytest.raises(soundly.InputError, match="state '2', action '1'"):
        mdp.from_mdptoolbox(rows, np.ones(30))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: mdp.from_mdptoolbox(P.swapaxes(0, 1), R), "square matrix"),
        (lambda: mdp.from_mdptoolbox(P, R.T), r"reward: has shape \(2, 3\)"),
        (lambda: mdp.from_mdptoolbox(P * [[[1]], [[0]]], R), "state '0', action '1': .*sum to 0"),
        (lambda: mdp.from_mdptoolbox(P, R * [1, np.nan]), "state '0', action '1': nan"),
        (lambda: mdp.from_mdptoolbox(P, R, states="aab"), "'a' is already taken"),
        (lambda: mdp.from_quantecon(R, P), "expected shapes"),
        (lambda: mdp.from_chain([[0.5, 0.5], [0, 0]]), "sum to 0"),
        (lambda: mdp.grid_world("S. ?G"), "row 1"),
        (lambda: mdp.load_model("gym:FrozenLake-v1,is_slippery=no"), "must be true or false"),
        (lambda: mdp.from_chain([[1]], labels={"bad": {0: False}}), "not a table"),
        (lambda: mdp.load_model("gym:Blackjack-v1"), "not tabular"),
        (lambda: mdp.load_model("gym:Nothing-v0"), "cannot make it"),
        (lambda: mdp.load_model("gym:this:Env-v0"), "would import a module"),
        (lambda: mdp.load_model("gym:Taxi-v4,fickle_passenger=true"), "fickle"),
        (
            lambda: mdp.load_model(gymnasium.wrappers.ClipReward(gymnasium.make("Taxi-v4"), -1, 1)),
            "ClipReward",
        ),
    ],
)
def test_refusals(build, message):
    with pytest.raises(soundly.InputError, match=message):
        build()


def test_options_of_an_environment():
    model = mdp.load_model(
        'gym:FrozenLake-v1,desc=["SF","HG"],is_slippery=False,max_episode_steps=1'
    )
    result = soundly.solve(model, discount=0.5)
    assert (result.value, result.within_time_limit) == (F(1, 2), 0)
    assert mdp.from_gymnasium("FrozenLake-v1", map_name="8x8").size == 64


def test_labels_and_costs_on_an_environment():
    model = mdp.from_gymnasium(
        gymnasium.make("CliffWalking-v1"),
        labels={"edge": lambda state: 25 <= state <= 34},
        costs={"falls": lambda state, action, after, reward: reward == -100},
    )
    assert soundly.solve(model).value == -13
    assert soundly.solve(model, budget={"edge": 0}).value == -15
    assert soundly.solve(model, budget={"edge": 0.5}).value == -14
    assert soundly.evaluate(model, lambda state: 1, horizon=3).costs == {"falls": 3}


def test_an_episode_may_end_in_a_state_where_it_can_also_go_on():
    environment = gymnasium.make("FrozenLake-v1").unwrapped
    environment.P = {0: {0: [(0.5, 0, 1, True), (0.5, 0, 1, False)]}}
    model = mdp.from_gymnasium(environment)
    assert model.states == (0, "0 (ended)") and soundly.solve(model).value == 2


def test_rounding_is_not_a_leak():
    rows = np.random.default_rng(0).random((6, 6))
    found = mdp.chain(mdp.from_chain(rows / rows.sum(axis=1, keepdims=True), leaks=True))
    assert found.classes == (tuple(range(6)), ("end",)) and found.assumptions


def test_a_grid_may_be_drawn_with_spaces():
    assert mdp.grid_world("S . .\n. . G\n").digest == mdp.grid_world(["S..", "..G"]).digest
