"""What the checker works out for itself, against values found by hand or in plain fractions."""

import math
from fractions import Fraction as F
from random import Random

import mdp_oracle as oracle
import mpmath
import numpy as np
import pytest
from mdp_forgery import GAMBLE, HOME, forged

import soundly
from soundly import mdp
from soundly.models.mdp.scaled import Scaled
from soundly.models.numbers import Interval, Rational, exact_array
from soundly.models.run import Run
from soundly.verify.mdp import bellman, horizon, rounding
from soundly.verify.mdp.intervals import enclose
from soundly.verify.mdp.valuation import Valuer, difference
from soundly.verify.verdict import Rejected


@pytest.mark.parametrize("seed", range(4))
def test_one_step_in_small_blocks(seed, monkeypatch):
    monkeypatch.setattr(bellman, "EDGES_AT_ONCE", 3)
    monkeypatch.setattr(rounding, "EDGES_AT_ONCE", 3)
    given = oracle.random_model(Random(seed), 5, rewards=(F(1, 3), -2))
    model, values = mdp.load_model(given), [F(k * k - 3, 4) for k in range(5)]
    entries = [(s, e) for s in range(5) for e in oracle.actions_of(given, s).values()]
    q = [e["reward"] + sum(p * values[t] for t, p in e["to"].items()) for _, e in entries]
    excess = np.array([value - values[s] for value, (s, _) in zip(q, entries, strict=True)])
    scaled, reward = Scaled.of(exact_array(values)), model.amount("reward")
    assert (bellman.Excess(model, reward, Rational(1), scaled, Run()).scaled() == 4 * excess).all()
    backup = bellman.Backup(model, reward, Rational(1), Run())
    backup.use_units(7 * math.lcm(*backup.units))
    assert backup.q(scaled).exact().tolist() == q
    in_floats = rounding.float_reward(model, "reward"), np.array(values, float)
    least, most = rounding.excess_bounds(model, *in_floats)
    assert ((least <= excess) & (excess <= most) & (most - least < 1e-12)).all()


def test_the_allowance_is_the_one_in_the_docs():
    """Here n is 3, and the largest amounts in size are 5 and 7."""
    spread = {"to": {"a": 0.5, "b": 0.25, "c": 0.25}, "reward": {"a": -5, "b": 1, "c": 1}}
    states = {"a": {"spread": spread}, "b": {"on": {"to": "c", "reward": -7}}, "c": {}}
    model, values = mdp.load_model({"states": states}), np.array([2.0, -6, 4])
    reward, c = rounding.float_reward(model, "reward"), 2 * 2.0**-53 * (3 + 8)
    assert rounding.float_q(model, reward, 0.5, values)[1] == c * (7 + 2 * 6)
    nothing = rounding.float_reward(model, None)
    assert rounding.float_q(model, nothing, 0.5, 0 * values)[1] == 2.0**-600
    errors, excess = c * np.array([5 + 8 / 4 + 2 / 4, 7 + 10, 0]), np.array([-3.5, 3, 0])
    least, most = rounding.excess_bounds(model, reward, values)
    assert (least == excess - errors).all() and (most == excess + errors).all()


def test_an_amount_by_choice_counts_by_its_size():
    model = mdp.from_mdptoolbox([[[1, 0], [0, 1]]], [-3, 2], 0.5)
    assert rounding.float_reward(model, "reward").sizes.tolist() == [3, 2]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_number_that_floats_check(sign):
    assert rounding.bounded(np.array([0, sign * 2.0**300])).any()
    with pytest.raises(Rejected, match="past what floats"):
        rounding.bounded(np.array([0, sign * math.nextafter(2.0**300, math.inf)]))


def test_the_limit_on_bits(monkeypatch):
    """Each step with the discount 1/4 adds two bits."""
    monkeypatch.setattr(horizon, "MAX_BITS", 6)
    assert forged(HOME, mdp.Horizon(3, 0.25)).value == F(21, 16)
    with pytest.raises(soundly.InputError, match="would pass 6 bits"):
        forged(HOME, mdp.Horizon(4, 0.25))


def test_steps_with_no_short_common_denominator():
    actions = {"win": {"to": 0, "reward": 1}, "lose": {"to": 0}}
    chances = [F(1, prime**600) for prime in (3, 5, 7, 11, 13, 17, 19, 23)]
    policy = [{"win": chance, "lose": 1 - chance} for chance in chances]
    model = {"states": dict.fromkeys(range(8), actions)}
    found = soundly.evaluate(model, dict(enumerate(policy)), mdp.Horizon(2)).values
    assert list(found.values()) == [chance + chances[0] for chance in chances]


def test_steps_show_their_progress():
    shares = []
    valuer = Valuer(HOME, None, Run(progress=lambda share, _: shares.append(share())))
    valuer.value("", mdp.Horizon(2))
    enclose(valuer, mdp.Horizon(2), Rational(1))
    assert shares == [0, 0.5] * 2


def test_differences():
    assert difference(Interval(5, 7), Interval(1, 2)) == (3, 6)
    assert difference(math.inf, huge := Rational(10) ** 400) == math.inf
    assert difference(huge, math.inf) == -math.inf
    assert isinstance(difference(math.inf, huge), float)


CHOICE = {
    "s": {
        "low": {"to": "low", "reward": 9},
        "high": {"to": "high", "reward": 5},
        "wait": {"to": "s", "reward": 2},
    },
    "low": {"stay": {"to": "low", "reward": 1}},
    "high": {"stay": {"to": "high", "reward": 3}},
}


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        (mdp.Horizon(2, 0.5), [9 + F(1, 2), 5 + F(3, 2), 2 + F(9, 2)]),
        (mdp.Horizon(2, 0.5, minimise=True), [9 + F(1, 2), 5 + F(3, 2), 2 + F(2, 2)]),
        (mdp.RewardUntil(["low", "high"], minimise=True), [9, 5, 2 + 5]),
        (mdp.Stay(["s", "low"]), [1, 0, 1]),
        (mdp.Stay(["s", "low"], 2, minimise=True), [1, 0, 0]),
        (mdp.Safety(0.25, {"s": 4, "low": -8, "high": 6}), [3 - 2, 3 + 1, 3 + 1]),
    ],
)
def test_action_values(objective, expected):
    assert list(forged(CHOICE, objective).q["s"].values()) == expected


def test_action_values_for_the_average():
    """With h = 0 in the two loops, Q is r - gain + h(next), or infinite if the gain changes."""
    best = forged(CHOICE, mdp.Average(), "optimum", biases="2 0 0")
    assert list(best.q["s"].values()) == [-math.inf, 5 - 3, 2 - 3 + 2]
    worst = forged(CHOICE, mdp.Average(minimise=True), "optimum", biases="-8 0 0")
    assert (worst.value, worst.bias["s"]) == (1, 8)
    assert list(worst.q["s"].values()) == [9 - 1, math.inf, 2 - 1 + 8]


def test_visits_until_the_run_stops():
    states = GAMBLE | {"goal": {"again": {"to": "s"}}}
    policy = {"s": {"wait": F(2, 3), "try": F(1, 3)}}
    for objective in (mdp.Reach("goal"), mdp.Stay(["s", "sink"])):
        visits = soundly.evaluate({"states": states}, policy, objective).occupancy
        assert dict(visits) == {
            "s": {"wait": 2, "try": 1},
            "goal": {"again": 0},
            "sink": {None: math.inf},
        }


def test_long_run_shares_from_a_start_that_is_recurrent_or_not():
    """The loop is in a for 3/4 of the time."""
    states = {
        "s": {"go": {"to": {"s": "2/7", "a": "5/7"}}},
        "a": {"go": {"to": {"a": "2/3", "b": "1/3"}}},
        "b": {"go": {"to": "a"}},
    }
    model = {"states": states, "start": {"s": 0.5, "a": 0.5}}
    shares = soundly.solve(model, mdp.Average(), occupancy=True).occupancy
    assert [row["go"] for row in shares.values()] == [0, F(3, 4), F(1, 4)]


TWO_WAYS = {
    "s": {"left": {"to": "x", "reward": 1}, "right": {"to": "y"}},
    "x": {"stay": {"to": "x", "reward": 2}},
    "y": {"stay": {"to": "y", "reward": 3}},
}


@pytest.mark.parametrize("values", ["3 4 6", "3 4.1 5.9", "3 3.9 6.1", "0 900 0"])
def test_soft_enclosures_hold_whatever_the_witness(values):
    """The loops are worth 4 and 6, so both actions have Q = 3."""
    found = forged(TWO_WAYS, mdp.Soft(0.5, 0.125), "optimum", values=values)
    with mpmath.workdps(40):
        assert found.lower <= F(str(3 + mpmath.log(2) / 8)) <= found.upper
    for action in ("left", "right"):
        assert found.q["s"][action].lower <= 3 <= found.q["s"][action].upper
        assert (
            0 <= found.policy["s"][action].lower <= F(1, 2) <= found.policy["s"][action].upper <= 1
        )
    width = found.q["s"]["left"].upper - found.q["s"]["left"].lower
    assert width == (found.upper - found.lower) / 2


def test_a_very_cold_soft_value_is_the_hard_one():
    found = forged(HOME, mdp.Soft(0.9, F(1, 10**400)), "optimum", alone=True, values="18 20")
    assert found.lower <= 18 < found.upper < 18 + F(1, 10**300)


def test_soft_action_values_of_a_policy():
    found = soundly.evaluate({"states": TWO_WAYS}, {"s": "left"}, mdp.Soft(0.5, 1)).q["s"]
    assert all(lower <= 3 <= upper < lower + 1e-12 for lower, upper in found.values())
