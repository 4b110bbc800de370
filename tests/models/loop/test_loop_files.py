import math
import re
import shutil
from fractions import Fraction

import numpy as np
import pytest
from builders import ROOT
from loops import PENDULUM, gain, loop

from soundly import InputError, reach
from soundly.jobs.loop.inputs import load_loop
from soundly.models.loop.unrolling import unrolled
from soundly.models.numbers import exact_array

SETS = {"start": {"x": [0, 1]}, "safe": {"x": [-9, 9]}, "steps": 2}


def after(table, *point, steps=1):
    network = unrolled(load_loop(table, None, steps), steps, only_last=True).network
    point = np.array(point) if type(point[0]) is float else exact_array(point)
    return network.evaluate(point)[steps - 1 :]


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("x*u - x^3 + x**4/7", lambda x, u: x * u - x**3 + x**4 / 7),
        ("-x^2 + 2^-1 - 2^3^2 + x^0", lambda x, u: -(x**2) + 0.5 - 512 + 1),
        ("x/2/5*3 - 1 - x", lambda x, u: x / 2 / 5 * 3 - 1 - x),
        ("sin(x*cos(u)) + tanh(1)", lambda x, u: math.sin(x * math.cos(u)) + math.tanh(1)),
        ("min(x, u) + 2*max(x, 1) + abs(u)", lambda x, u: min(x, u) + 2 * max(x, 1) + abs(u)),
        (
            "clip(x, -1, 0.5) + clip(3, u, u + 4)",
            lambda x, u: np.clip(x, -1, 0.5) + np.clip(3, u, u + 4),
        ),
        ("+pi # - 1\n / 10", lambda x, u: math.pi / 10),
    ],
)
def test_a_formula_means_what_python_means(formula, function):
    for x in (-2.5, -0.3, 0.0, 0.7, 3.0):
        assert after(loop({"x": formula}, **SETS), x)[0] == pytest.approx(function(x, -x / 2))


def test_integrators_are_exact_and_hold_the_action():
    """x' = x + u with u = -x/2 held: x + u grows by the integrator's polynomial in h."""
    h = Fraction(1, 10)
    for integrator, terms in (("euler", 2), ("RK4", 5)):
        growth = sum(h**k / math.factorial(k) for k in range(terms))
        table = loop({"x": "x + u"}, integrator=integrator, dt="0.1", **SETS)
        assert after(table, 1, steps=9)[0] == ((growth + 1) / 2) ** 9


def test_definitions_follow_the_state_through_rk4_and_into_the_sets():
    define = {"a": "3*x", "unused": "x*x", "b": "a - x", "c": "b/2 + u"}
    sets = SETS | {"integrator": "rk4", "dt": "0.1"}
    named = loop({"x": "c"}, define=define, **sets) | {"safe": {"where": "b <= 9"}}
    plain = loop({"x": "x + u"}, **sets) | {"safe": {"where": "2*x <= 9"}}
    assert after(named, 1).tolist() == after(plain, 1).tolist()
    with pytest.raises(InputError, match=r"safe.where: 'c' is not known here"):
        reach(named | {"safe": {"where": "c <= 9"}})


def test_each_step_has_its_own_disturbances():
    table = loop({"x": "10*x + a - b"}, disturbance={"a": [0, 9], "b": [0, 9]}, **SETS)
    assert after(table, 1, 5, 3, 7, 4, steps=2)[0] == 123


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"step": 3}, "the key 'step' is not one of"),
        ({"next": {"x": "x + y"}}, "next.x: 'y' is not known here"),
        ({"next": {"x": "1 / x"}}, "next.x: a divisor must be a number"),
        ({"next": {"x": "exp(x)"}}, "the function 'exp' is not one of"),
        ({"next": {"x": "x^0.5"}}, "a power must be a whole number"),
        ({"next": {"x": "min(x)"}}, "min takes 2 arguments, not 1"),
        ({"next": {"x": "clip(x, 1, 0)"}}, "high - low"),
        ({"next": {"x": "7 % -3"}}, "has no %"),
        ({"next": {"x": "2 x"}}, "'x' was not expected"),
        ({"next": {"x": "__import__('os')"}}, "was not expected"),
        ({"next": {"x": "[x]"}}, "a formula has numbers"),
        ({"next": {"x": "-" * 500 + "x"}}, "nested more than"),
        ({"next": {"x": "x+" * 20_000 + "x"}}, "past the limit"),
        ({"next": {"x": "(((9^64)^64)^64)^64"}}, "too many digits"),
        ({"next": {"x": True}}, "expected a number or a formula"),
        ({"next": {}}, "no state"),
        ({"derivative": {"x": "u"}}, "in one table"),
        ({"dt": 1}, r"dt: goes with \[derivative\]"),
        ({"observation": ["u"]}, "observation: 'u' is not known here"),
        ({"observation": ["x", "x"]}, r"shape \[1\] to \[1\].*shape \[2\]"),
        ({"actions": ["x"]}, "given twice"),
        ({"actions": ["sin"]}, "cannot be a name"),
        ({"define": {"a": "b", "b": 1}}, "define.a: 'b' is not defined before it"),
        ({"start": {}}, "start: lacks x"),
        ({"start": {"x": [1, 0]}}, "start.x: is empty"),
        ({"start": {"x": [0, "inf"]}}, "start.x: 'inf' is not known"),
        ({"start": {"x": [0, "sin(1)"]}}, "expected a rational number"),
        ({"safe": {"X": [0, 1]}}, "safe: the key 'X' is not one of x, where"),
        ({"safe": {"x": ["-inf", "inf"]}}, "limits nothing"),
        ({"safe": {"where": "x = 1"}}, "expected a comparison"),
        ({"safe": {"where": "u <= 1"}}, "'u' is not known here"),
        ({"steps": 0}, "from 1 to 10,000"),
        ({"invariant": {"x": [0, 1]}}, "takes no steps"),
        ({"controller": gain(1, 2)}, r"shape \[2\] to \[1\]"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        reach(loop({"x": "x + u"}, **SETS) | change)


def test_formulas_too_wide_for_memory_are_refused():
    wide = {f"d{j}": "+".join(f"sin(sin(x+{j}.{k}1))" for k in range(900)) for j in range(5)}
    with pytest.raises(InputError, match="a layer is past the limit"):
        reach(loop({"x": "+".join(wide)}, define=wide, **SETS))


def test_a_file_as_people_save_it(tmp_path):
    shutil.copy(PENDULUM / "controller.onnx", tmp_path)
    text, path = (PENDULUM / "balance.toml").read_text(), tmp_path / "loop.toml"
    path.write_bytes(text.replace("\n", " \r\n\r\n").encode("utf-8-sig"))
    digests = {
        unrolled(load_loop(p, None, None), 1).digest for p in (path, PENDULUM / "balance.toml")
    }
    assert len(digests) == 1
    path.write_text(text.replace("theta + h", "theta + g"))
    with pytest.raises(InputError, match=r"loop.toml: line 12: next.theta: 'g' is not known"):
        reach(path)


def test_the_documented_file_is_proved(tmp_path):
    shutil.copy(PENDULUM / "controller.onnx", tmp_path)
    (text,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/loops.md").read_text("utf-8"), re.S)
    (tmp_path / "loop.toml").write_text(text)
    result = reach(tmp_path / "loop.toml")
    assert result and "discretised plant" in result.claim
    assert "theta in [~-0.2617994, ~0.2617994]" in result.claim
    assert "RK4" in result.assumptions[0] and "pi is" in result.assumptions[-1]
