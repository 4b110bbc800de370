"""Examples that were worked by hand: a home and a field, a transient chain, and a cliff."""

from fractions import Fraction as F

import pytest
import sympy
from builders import ROOT

import soundly
from soundly import graph, mdp

HOME = mdp.load_model(ROOT / "examples/mdps/home-field.toml")
REST, HARVEST, UNIFORM = ["rest", "return"], ["go", "harvest"], mdp.uniform(HOME)


def flat(table):
    return [x for row in table.values() for x in (row.values() if isinstance(row, dict) else [row])]


def exactly(text):
    return [F(word) for word in text.split()]


def test_returns_and_costs():
    for policy, expected in [(HARVEST, "18 9"), (REST, "10 0"), (UNIFORM, "7.25 2.25")]:
        result = soundly.evaluate(HOME, policy)
        assert [result.value, result.costs["cost"]] == exactly(expected)
        assert result.regret == 18 - result.value


def test_the_uniform_policy():
    reward, cost = (soundly.evaluate(HOME, UNIFORM, of=of) for of in ("reward", "cost"))
    assert flat(reward.values) == exactly("7.25 7.75")
    assert flat(reward.q) == exactly("7.525 6.975 6.525 8.975")
    assert flat(reward.advantages) == exactly("0.275 -0.275 -1.225 1.225")
    assert flat(cost.values) == exactly("2.25 2.75")
    assert flat(cost.advantages) == exactly("-0.225 0.225 -0.725 0.725")
    assert soundly.evaluate(HOME, UNIFORM, start={"home": 0.5, "field": 0.5}).value == F("7.5")
    assert flat(soundly.evaluate(HOME, UNIFORM, horizon=1).values) == exactly("0.5 1")
    assert soundly.evaluate(HOME, UNIFORM, horizon=1, of="cost").values["field"] == F("0.5")


def test_the_chance_of_a_prefix():
    edges = graph.to_networkx(HOME).edges
    moves = [("home", "field", "go"), ("field", "field", "harvest")]
    first, second = (UNIFORM[s][a] * edges[s, t, a]["probability"] for s, t, a in moves)
    assert first * second == F(1, 4)


def test_cost_to_go():
    line = {"states": {0: {"on": {"to": 1}}, 1: {"on": {"to": 2, "cost": 1}}, 2: {}}}
    assert flat(soundly.solve(line, of="cost").values) == [1, 1, 0]
    assert flat(mdp.symbolic_values(line, of="cost")) == [sympy.Symbol("gamma"), 1, 0]


def test_the_optimum():
    result = soundly.solve(HOME)
    assert (flat(result.values), flat(result.policy)) == ([18, 20], HARVEST)
    assert flat(result.q) == exactly("17.2 18 16.2 20")


def test_occupancies():
    for policy, expected in [
        (HARVEST, "0 0.1 0 0.9"),
        (REST, "1 0 0 0"),
        (UNIFORM, "0.275 0.275 0.225 0.225"),
    ]:
        assert flat(rho := soundly.evaluate(HOME, policy).occupancy) == exactly(expected)
    inflow = F("0.1") + F("0.9") * (rho["home"]["rest"] + rho["field"]["return"])
    assert inflow == sum(rho["home"].values()) == F("0.55")
    assert mdp.policy_from_occupancy(HOME, rho) == UNIFORM


def test_a_mixture_and_its_stationary_twin():
    twin = mdp.mix(HOME, [(0.5, REST), (0.5, HARVEST)])
    assert [twin["home"]["go"], twin["field"]["harvest"]] == [F(1, 11), 1]
    result = soundly.evaluate(HOME, twin)
    assert [*flat(result.values), result.costs["cost"]] == exactly("14 20 4.5")
    assert flat(result.occupancy)[:2] == exactly("0.5 0.05")


@pytest.mark.parametrize("method", ["policy-iteration", "value-lp", "occupancy-lp"])
def test_the_constrained_optimum(method):
    result = soundly.solve(HOME, budget={"cost": 4.5}, method=method)
    assert (result.value, result.multipliers["cost"]) == (14, F(8, 9))
    assert result.policy["home"]["go"] == F(1, 11)
    assert [point[:2] for point in result.frontier] == [(0, 10), (9, 18)]


def test_performance_difference_and_surrogate():
    def gain(followed, of):
        advantages = soundly.evaluate(HOME, UNIFORM, of=of).advantages
        rho = soundly.evaluate(HOME, followed).occupancy
        return 10 * sum(
            sum(rho[s].values()) * advantages[s][a] for s, a in zip(rho, HARVEST, strict=True)
        )

    assert gain(HARVEST, "reward") == F("10.75")
    assert F("7.25") + gain(UNIFORM, "reward") == F("11.25")
    assert F("2.25") + gain(UNIFORM, "cost") == F("6.75")


def test_value_iteration():
    trace = mdp.value_iteration(HOME, 3)
    assert [flat(step.values) for step in trace[1:]] == [
        *map(exactly, ["1 2", "1.9 3.8", "3.42 5.42"])
    ]
    assert flat(trace[1].q) + flat(trace[2].q) == exactly("1.9 1.8 0.9 3.8 2.71 3.42 1.71 5.42")
    assert [s.error for s in trace] == [s.bound for s in trace] == exactly("20 18 16.2 14.58")
    assert [flat(step.policy) == HARVEST for step in trace] == [False, False, True, True]


def test_policy_iteration():
    trace = mdp.policy_iteration(HOME, REST)
    assert [flat(step.values) for step in trace] == [[10, 9], [10, 20], [18, 20]]
    assert [flat(step.policy) for step in trace] == [REST, ["rest", "harvest"], HARVEST]
    assert flat(trace[0].q) + flat(trace[1].q)[:2] == exactly("10 8.1 9 10.1 10 18")
    assert all(step.error <= step.bound for step in trace)


def test_the_safety_equation_needs_a_discount():
    loop = {"states": {0: {"stay": {"to": 0}}}}
    assert soundly.solve(loop, mdp.Safety(0.99, {0: 1})).value == 1
    with pytest.raises(soundly.InputError, match="discount below 1"):
        mdp.Safety(1, {0: 1})


def test_the_transient_chain():
    model = mdp.from_chain([[0.5, 0.5], [0, 0]], leaks=True)
    found = mdp.chain(model)
    assert [list(row.values()) for row in found.fundamental.values()] == [[2, 1], [0, 1]]
    assert (flat(found.times), found.contraction) == ([3, 1], F(2, 3))
    edges = [e for e in graph.to_networkx(model).edges(data="probability") if e[1] != "end"]
    assert max(sum(p for s, _, p in edges if s == state) for state in (0, 1)) == 1
    moved = {state: sum(p * found.times[t] for s, t, p in edges if s == state) for state in (0, 1)}
    assert flat(moved) == [2, 0] and found.weighted_norm(moved) == F(2, 3)


def test_values_as_functions_of_symbols():
    gamma, p = sympy.symbols("gamma p")
    assert sympy.cancel(mdp.symbolic_values(HOME, HARVEST)["home"] - 2 * gamma / (1 - gamma)) == 0
    assert mdp.symbolic_values(HOME, UNIFORM)["field"].subs(gamma, F(9, 10)) == F("7.75")
    table = {"states": {"on": {"run": {"to": {"on": p, "off": 1 - p}, "reward": 1}}, "off": {}}}
    assert sympy.cancel(mdp.symbolic_values(table)["on"] - 1 / (1 - gamma * p)) == 0
    table["states"]["on"]["run"]["to"]["off"] = p
    with pytest.raises(soundly.InputError, match=r"sum to 2\*p"):
        mdp.symbolic_values(table)


def cliff(slip=0.1, step=-0.04):
    return mdp.grid_world("...... ...... ...... SCCCCG", slip=slip, step_reward=step, discount=0.9)


def drawn(policy):
    return "/".join("".join(policy[r, c] or "" for c in range(6)) for r in range(4))


def fall(policy, model=None):
    return soundly.evaluate(model or cliff(), policy).failure_probability


def near(text):
    return pytest.approx([float(word) for word in text.split()], rel=6e-10)


def test_the_cliff():
    result = soundly.solve(cliff())
    assert drawn(result.policy) == "RRRRRD/RRRRRD/UURRRD/U"
    assert fall(result) == F(160861045789756939223701, 2384876064765551183194645)
    gap = min(-sorted(row.values())[-2] for row in result.advantages.values() if len(row) > 1)
    steps = mdp.chain(cliff(), result).times[3, 0]
    assert [result.value, gap, steps] == near("0.04993822826 9.975355716e-5 9.671839457")


def test_sweeps_on_the_cliff():
    trace = mdp.value_iteration(cliff(), 40)
    assert max(k for k, s in enumerate(trace) if drawn(s.policy) != "RRRRRD/RRRRRD/UURRRD/U") == 10
    assert drawn(trace[6].policy) == "URRRRD/RRRRRD/RRRRRD/U"
    assert fall(trace[6].policy) == F(9922659581937760848553, 46256925843108413059945)
    last_wins = {s: max(reversed(row), key=row.get) for s, row in trace[6].q.items()}
    assert [fall(last_wins)] == near("0.2145772020")
    falls = [fall(trace[k].policy) for k in (4, 5, 7, 8)]
    assert falls == near("0.01249534367 0.1672640083 0.2145151431 0.07613240189")
    assert [trace[k].error for k in (0, 6, 11)] == near("0.9332762210 0.4564076669 0.02495831608")


def test_the_cliff_without_slipping():
    result = soundly.solve(model := cliff(slip=0))
    assert drawn(result.policy) == "RRRRRD/RRRRRD/RRRRRD/U"
    assert (result.value, fall(result, model)) == (F("0.32275976"), 0)


def test_the_cliff_with_costly_steps():
    result = soundly.solve(model := cliff(slip=0.3, step=-0.3))
    assert drawn(result.policy) == "RRRRRD/RRRRRD/RRRRRD/R"
    assert fall(result, model) == F(4563427055913863365547, 5031946548436388147375)
    assert [result.value] == near("-1.396130990")
