import json
import math
import shutil
from fractions import Fraction

import gymnasium
import numpy as np
import onnxruntime
import pytest
from builders import ROOT
from loops import PENDULUM, gain, loop

from soundly import VacuityWarning, certify, reach, recheck
from soundly.cli.main import run
from soundly.jobs.loop.inputs import load_loop
from soundly.models.loop.unrolling import unrolled


def in_gymnasium(controller, start, steps):
    session = onnxruntime.InferenceSession(PENDULUM / controller)
    plant = gymnasium.make("Pendulum-v1").unwrapped
    plant.state = np.array(start, float)
    states = [plant.state]
    for _ in range(steps):
        theta, omega = plant.state
        seen = np.array([[math.cos(theta), math.sin(theta), omega]], np.float32)
        plant.step(session.run(None, {"h0": seen})[0][0])
        states.append(plant.state)
    return np.array(states)


def test_the_pendulum_is_safe_and_gymnasium_stays_in_its_sets():
    result = reach(PENDULUM / "balance.toml")
    assert result and result.lower.shape == (51, 2)
    assert (result.upper[-1] - result.lower[-1] < 0.02).all()
    for start in np.clip(np.random.default_rng(0).uniform(-0.3, 0.3, (25, 2)), -0.2, 0.2):
        states = in_gymnasium("controller.onnx", start, 50)
        # Gymnasium runs the controller in float32.
        assert ((result.lower - 1e-6 <= states) & (states <= result.upper + 1e-6)).all()
    assert recheck(result, PENDULUM / "balance.toml").shows == "proved"


def test_the_weakened_copy_falls_in_gymnasium():
    result = reach(PENDULUM / "weakened.toml")
    found = result.counterexample
    assert result.verdict == "violated" and max(map(abs, found.start)) <= Fraction(1, 5)
    states = in_gymnasium("weakened.onnx", found.start, len(found.states) - 1)
    assert abs(states[-1, 0]) > 0.3 and states == pytest.approx(found.states, abs=1e-5)
    assert recheck(result, PENDULUM / "weakened.toml").shows == "violated"


@pytest.mark.parametrize("seed", range(6))
def test_random_trajectories_stay_in_the_sets_of_random_plants(seed):
    random = np.random.default_rng(seed)
    a, b, c = random.uniform(-0.4, 0.4, 3).round(2)
    layers = [(random.normal(size=s) / 3, random.normal(size=s[0]) / 9) for s in ((6, 2), (1, 6))]
    table = loop(
        {
            "x": f"0.7*x + 0.5*y + ({a})*x*y + w",
            "y": f"0.6*y - 0.5*sin(x) + ({b})*cos(y) + ({c})*u",
        },
        layers,
        observation=["x", "y"],
        disturbance={"w": [-0.02, 0.02]},
        start={"x": [0.2, 0.6], "y": [-0.3, 0.1]},
        safe={"where": "x^2 + y^2 <= 16"},
        steps=30,
    )
    result = reach(table)
    assert result and recheck(result, table)
    x, y = np.clip(random.uniform(-0.3, 1.3, (2, 2000)), 0, 1) * 0.4 + [[0.2], [-0.3]]
    for lower, upper in zip(result.lower[1:], result.upper[1:], strict=True):
        hidden = np.maximum(np.c_[x, y] @ layers[0][0].T + layers[0][1], 0)
        u, w = hidden @ layers[1][0][0] + layers[1][1], random.choice([-0.02, 0.02], 2000)
        x, y = 0.7 * x + 0.5 * y + a * x * y + w, 0.6 * y - 0.5 * np.sin(x) + b * np.cos(y) + c * u
        assert ((lower <= np.c_[x, y]) & (np.c_[x, y] <= upper)).all()


@pytest.mark.parametrize(
    ("limit", "verdict"), [("0.19980469", "proved"), ("0.19980468", "violated")]
)
def test_the_worst_disturbance_is_found(limit, verdict):
    """From 0, ten pushes of 0.1 with halving between reach 0.2·(1 - 2^-10) = 0.1998046875."""
    noise = {"disturbance": {"w": ["-0.1", "0.1"]}, "start": {"x": 0}, "steps": 10}
    table = loop({"x": "x + u + w"}, safe={"x": ["-inf", limit]}, **noise)
    result = reach(table)
    assert result.verdict == verdict and recheck(result, table, exact=True).shows == verdict
    if found := result.counterexample:
        assert sum(w / 2**k for k, (w,) in enumerate(found.disturbances[::-1])) > Fraction(limit)


@pytest.mark.parametrize("pushes", [0, 14])
def test_a_narrow_escape_that_no_sample_finds(pushes):
    spike = "max(0, 1 - 100000*abs(x - 0.123)) + sin(x)*x/100" + " + w" * bool(pushes)
    table = loop(
        {"x": "x", "y": spike},
        start={"x": [0, 1], "y": 0},
        safe={"y": [-1, "0.9"]},
        steps=pushes or 3,
        disturbance={"w": [0, "0.001"]} if pushes else {},
    )
    result = reach(table, timeout=5)
    assert abs(result.counterexample.start[0] - Fraction("0.123")) < 2e-6
    assert len(result.counterexample.states) == 2 and recheck(result, table).shows == "violated"


@pytest.mark.parametrize(("limit", "verdict"), [("0.415", "proved"), ("0.4104", "violated")])
def test_splitting_neurons_through_waves_and_squares(limit, verdict):
    """sin(y) - y²/2 is at most 0.4004886, and the thirteen pushes make the inputs many."""
    sets = {"start": {"x": 0, "y": [0, 2]}, "safe": {"x": ["-inf", limit]}, "steps": 13}
    table = loop({"x": "sin(y) - y^2/2 + w/100", "y": "y"}, disturbance={"w": [0, 1]}, **sets)
    whole = unrolled(load_loop(table, None, None), 13, only_last=True)
    result = certify(whole.network, whole.claim, timeout=60)
    assert result.verdict == verdict and recheck(result, whole.network, whole.claim, exact=True)


def test_a_long_horizon_repeats():
    result = reach(PENDULUM / "balance.toml", steps=10_000)
    assert result and "until they repeat" in result.evidence and len(result.upper) == 10_001
    assert recheck(result, PENDULUM / "balance.toml")


def test_a_late_escape_outlives_enclosures():
    """The two halves cancel, but each step multiplies an enclosure's radius by 2^21."""
    dynamics = {"x": "x + 1 + 2^20*(y - z)", "y": "sin(x) + 9", "z": "sin(x) + 9"}
    table = loop(dynamics, start={"x": 0, "y": 0, "z": 0}, safe={"x": [0, "24.5"]}, steps=30)
    assert reach(table).reason == "a trajectory leaves at step 25"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "the set is invariant"),
        ({"start": {"x": [0, "0.2"]}, "safe": {"where": "abs(x) <= 0.2"}}, "the set is invariant"),
        ({"invariant": {"x": ["-0.2", "0.1999999"]}}, "a trajectory leaves at step 1"),
        ({"start": {"x": [0, "0.2000001"]}}, "is in the start set, but not in the set"),
        ({"safe": {"where": "x < 0.2"}}, "is in the set, but not in the safe set"),
        ({"invariant": {"x": [-9, 9], "where": "x^2 <= 0.05"}}, "the set is invariant"),
        ({"invariant": {"x": [-9, 9], "where": "x^2 <= 0.039"}}, "breaks x^2 <= 0.039"),
    ],
)
def test_invariant_sets(change, expected):
    """x/2 + w keeps to [-r, r] just when r is at least 0.2."""
    sets = {"disturbance": {"w": ["-0.1", "0.1"]}, "invariant": {"x": ["-0.2", "0.2"]}}
    result = reach(table := loop({"x": "x + u + w"}, **sets) | change)
    assert expected in result.reason + result.evidence
    assert recheck(result, table, exact=True).shows == result.verdict


def test_a_start_that_is_not_safe():
    result = reach(loop({"x": "u"}, start={"x": [0, 2]}, safe={"x": [-1, 1]}, steps=2))
    assert result.verdict == "violated" and result.counterexample.start[0] > 1


@pytest.mark.parametrize("where", ["x^2 >= 2", "x < 0"])
def test_an_empty_set_is_called_vacuous(where):
    table = loop({"x": "x + 5"}, invariant={"x": [0, 1], "where": where})
    with pytest.warns(VacuityWarning):
        result = reach(table)
    with pytest.warns(VacuityWarning):
        assert recheck(result, table).warnings == result.warnings


@pytest.mark.parametrize("where", ["x^2 <= 0.01", "x <= -0.1", "0 <= x <= 0"])
def test_a_set_with_a_state_in_it_is_not(where):
    table = loop({"x": "x / 2"}, start={"x": ["-0.1", "0.1"], "where": where}, safe={"x": [-1, 1]})
    result = reach(table, steps=2)
    assert result and not result.warnings and not recheck(result, table).warnings


def test_a_thin_set_with_an_escape_is_not_called_vacuous():
    assert not reach(loop({"x": "5"}, invariant={"x": [0, 1], "where": "1 <= 7*x <= 1"})).warnings


def test_an_escape_after_the_loops_own_steps_says_so():
    table = loop({"x": "x + 1"}, start={"x": 0}, safe={"x": [0, "400.5"]}, steps=3)
    result = reach(table, steps=500)
    assert result.counterexample.states[:, 0] == pytest.approx(np.arange(402))
    assert "asks for 3 steps" in recheck(result, table).undecided


def test_unknown():
    table = loop({"x": "x^2 + 2"}, start={"x": [0, 1]}, safe={"x": [0, "inf"]}, steps=99)
    assert reach(table).reason == "the states outgrow float64"
    late = reach(PENDULUM / "balance.toml", timeout=1e-9)
    assert (late.verdict, late.reason, late.certificate) == ("unknown", "timeout", None)


def test_the_command(tmp_path, capsys):
    folder = shutil.copytree(PENDULUM, tmp_path / "pendulum")
    balance, saved = str(folder / "balance.toml"), str(tmp_path / "short.cert")
    assert run(["reach", str(folder / "weakened.toml"), "--json"]) == 1
    found = json.loads(capsys.readouterr().out)["counterexample"]
    assert len(found["input"]) == len(found["output"]) == 2
    assert run(["reach", balance, "-o", str(folder / "controller.onnx")]) == 2
    assert run(["reach", balance, "--steps", "3", "-o", saved]) == 0
    assert run(["recheck", saved, balance, "--exact"]) == 0
    assert "itself asks for 50 steps" in capsys.readouterr().out
    assert run(["recheck", saved, balance, str(folder / "weakened.onnx")]) == 1


def test_a_controller_from_python():
    table = loop({"x": "x + u"}, start={"x": [0, 1]}, safe={"x": [-1, 1]}, steps=5)
    assert reach(table, gain(0.1)).verdict == "violated"


@pytest.mark.parametrize("name", ["balance", "weakened", "invariant"])
def test_stored_certificates_still_open(name):
    assert recheck(ROOT / f"tests/stored/v1-loop-{name}.cert", PENDULUM / f"{name}.toml")
