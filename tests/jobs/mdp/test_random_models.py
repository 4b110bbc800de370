"""The exact solver, the linear programs and enumeration of all policies must agree."""

import itertools
import math
from fractions import Fraction
from random import Random

import mdp_oracle as oracle
import mpmath
import numpy as np
import pytest
from scipy.optimize import linprog

import soundly
from soundly import graph
from soundly.mdp import Average, Discounted, Horizon, Reach, Safety, Soft, Total, chain

GAMMA = Fraction(9, 10)
seeds = pytest.mark.parametrize("seed", range(40))
senses = pytest.mark.parametrize("minimise", [False, True])


def solved(model, objective, **options):
    result = soundly.solve(model, objective, **options)
    assert result.verdict != "unknown", result.reason
    again = soundly.recheck(result, model)
    assert (again.verdict, again.claim) == ("accepted", result.claim)
    return result


def agree(model, objective, values_of, with_programs=True):
    expected = oracle.best(model, values_of, min if objective.minimise else max)
    result = solved(model, objective)
    assert list(result.values.values()) == expected == values_of(result.policy)
    for method in ("value-lp", "occupancy-lp") if with_programs else ():
        by_program = solved(model, objective, method=method)
        assert list(by_program.values.values()) == expected
        if all(map(math.isfinite, expected)):
            assert by_program.estimate == pytest.approx(float(expected[0]), abs=1e-6)
    policy = {
        s: {a: Fraction(1, len(row)) for a in row}
        for s in model["states"]
        for row in [oracle.actions_of(model, s)]
    }
    graded = soundly.evaluate(model, policy, objective)
    assert list(graded.values.values()) == values_of(policy)
    assert soundly.recheck(graded, model).verdict == "accepted"
    return result


@seeds
@senses
def test_discounted(seed, minimise):
    model = oracle.random_model(Random(seed))
    objective = Discounted(0.9, minimise=minimise)
    result = agree(model, objective, lambda p: oracle.discounted(*oracle.chain(model, p), GAMMA))
    for state, row in result.q.items():
        for action, entry in oracle.actions_of(model, state).items():
            ahead = sum(p * result.values[t] for t, p in entry["to"].items())
            assert row[action] == entry["reward"] + GAMMA * ahead
        assert (min if minimise else max)(result.advantages[state].values()) == 0


@seeds
@senses
def test_average(seed, minimise):
    model = oracle.random_model(Random(seed))
    result = agree(
        model,
        Average(minimise=minimise),
        lambda p: oracle.gain_and_bias(*oracle.chain(model, p))[0],
    )
    classes = (oracle.recurrent_classes(oracle.chain(model, p)[0]) for p in oracle.policies(model))
    assert result.structure == ("unichain" if max(map(len, classes)) == 1 else "multichain")


def is_balanced(model):
    """Whether under some policy, random or not, gains and losses may cancel for ever."""
    uniform = {
        s: {a: Fraction(1, len(row)) for a in row}
        for s in model["states"]
        for row in [oracle.actions_of(model, s)]
    }
    for policy in (uniform, *oracle.policies(model)):
        matrix, amounts = oracle.chain(model, policy)
        gains, reached = oracle.gain_and_bias(matrix, amounts)[0], oracle.closure(matrix)
        recurrent = set().union(*oracle.recurrent_classes(matrix))
        if any(
            g == 0 and any(amounts[t] for t in r & recurrent)
            for g, r in zip(gains, reached, strict=True)
        ):
            return True
    return False


@pytest.mark.parametrize("rewards", [(0, 0, 0, 1), (0, 0, -1), (-2, -1, 0, 0, 0, 0, 3)])
@senses
def test_total(rewards, minimise):
    models = [oracle.random_model(Random(seed), rewards=rewards) for seed in range(30)]
    assert len(kept := [model for model in models if not is_balanced(model)]) > 20
    for model in kept:
        agree(model, Total(minimise=minimise), lambda p, m=model: oracle.total(*oracle.chain(m, p)))


@seeds
@senses
def test_reach(seed, minimise):
    model, avoid = oracle.random_model(Random(seed), 4), [2] * (seed % 2)
    objective = Reach([3], avoid, minimise=minimise)
    agree(model, objective, lambda p: oracle.reach(oracle.chain(model, p)[0], [3], avoid))


@seeds
def test_safety(seed):
    model = oracle.random_model(random := Random(seed))
    margins = [random.randint(-2, 3) for _ in model["states"]]
    objective = Safety(0.9, dict(enumerate(margins)))
    agree(
        model, objective, lambda p: oracle.safety(oracle.chain(model, p)[0], margins, GAMMA), False
    )


def horizon_program(model, steps):
    """The value LP of the model unrolled in time."""
    size, rows, limits = len(model["states"]), [], []
    for step, state in itertools.product(range(steps), model["states"]):
        for entry in oracle.actions_of(model, state).values():
            row = np.zeros((steps + 1, size))
            row[step + 1, list(entry["to"])] = [0.9 * p for p in entry["to"].values()]
            row[step, state] = -1
            rows.append(row[:-1].ravel())
            limits.append(-entry["reward"])
    return linprog(np.ones(steps * size), rows, limits, bounds=(None, None)).x[0]


@seeds
@senses
def test_a_fixed_number_of_steps(seed, minimise):
    model, pick = oracle.random_model(Random(seed), 4), min if minimise else max
    for objective, expected in [
        (
            Horizon(4, 0.9, minimise=minimise),
            oracle.within(model, 4, pick, lambda e: e["reward"], lambda s: 0, GAMMA),
        ),
        (
            Reach(3, 2, seed % 5, minimise=minimise),
            oracle.within(model, seed % 5, pick, lambda e: 0, lambda s: int(s == 3), 1, (2, 3)),
        ),
    ]:
        result = solved(model, objective)
        assert list(result.values.values()) == expected
        if result.schedule:
            assert soundly.evaluate(model, result, objective).regret == 0
    assert soundly.solve(model, Horizon(4, 0.9)).value == pytest.approx(horizon_program(model, 4))


@pytest.mark.parametrize("seed", range(6))
def test_soft_values_are_enclosed(seed):
    model = oracle.random_model(Random(seed))
    with mpmath.workdps(40):
        values = [mpmath.mpf(0)] * len(model["states"])
        for _ in range(130):
            odds = [
                {
                    a: mpmath.exp(
                        (
                            e["reward"]
                            + sum(
                                values[t] * p.numerator / p.denominator for t, p in e["to"].items()
                            )
                            / 2
                        )
                        * 4
                    )
                    for a, e in oracle.actions_of(model, s).items()
                }
                for s in model["states"]
            ]
            values = [mpmath.log(sum(row.values())) / 4 for row in odds]
        true = [Fraction(str(value)) for value in values]
        share = Fraction(str(odds[0]["a"] / sum(odds[0].values())))
    result = solved(model, Soft(0.5, 0.25))
    for (lower, upper), value in zip(
        [*result.values.values(), result.policy[0]["a"]], [*true, share], strict=True
    ):
        assert lower <= value <= upper < lower + 1e-12
    entropy = soundly.evaluate(
        {"states": {0: {"a": {"to": 0}, "b": {"to": 0}}}}, [[0.5, 0.5]], Soft(0.5, 1)
    )
    assert (
        float(entropy.value.lower) == pytest.approx(2 * math.log(2)) and entropy.regret.lower <= 0
    )


def returns(model, values_of):
    kinds = ("reward", "fuel", "wear")
    return [
        [values_of(*oracle.chain(model, p, of))[0] for of in kinds] for p in oracle.policies(model)
    ]


def best_mixture(points, budget):
    """One budget needs at most two policies."""
    mixed = [j for j, c, _ in points if c <= budget]
    for (j, c, _), (k, d, _) in itertools.permutations(points, 2):
        mixed += [j + (k - j) * (budget - c) / (d - c)] if c < budget < d else []
    return max(mixed, default=None)


@seeds
@pytest.mark.parametrize("method", ["policy-iteration", "occupancy-lp"])
def test_one_budget(seed, method):
    model = oracle.random_model(random := Random(seed))
    points = returns(model, lambda *found: oracle.discounted(*found, GAMMA))
    budget = Fraction(random.randint(0, 20), 2)
    result = solved(model, Discounted(0.9), budget={"fuel": budget}, method=method)
    assert result.value == best_mixture(points, budget)
    if result:
        assert oracle.discounted(*oracle.chain(model, result.policy), GAMMA)[0] == result.value
        assert oracle.discounted(*oracle.chain(model, result.policy, "fuel"), GAMMA)[0] <= budget
        assert method == "policy-iteration" or result.estimate == pytest.approx(
            float(result.value), abs=1e-6
        )
    else:
        assert (result.verdict, result.costs["fuel"]) == (
            "infeasible",
            min(c for _, c, _ in points),
        )
    corners = [(point.cost, point.value) for point in result.frontier]
    assert corners[0][0] == min(c for _, c, _ in points) and corners[-1][1] == max(points)[0]
    middles = [((c + d) / 2, (j + k) / 2) for (c, j), (d, k) in itertools.pairwise(corners)]
    assert all(best_mixture(points, cost) == value for cost, value in corners + middles)


@seeds
def test_one_budget_on_reaching(seed):
    model, budget = oracle.random_model(Random(seed), 4), Fraction(seed % 7, 2)
    model["states"][3] = {}
    points = [
        (oracle.reach(matrix, [3])[0], oracle.total(matrix, fuel)[0], 0)
        for matrix, fuel in (oracle.chain(model, p, "fuel") for p in oracle.policies(model))
    ]
    result = soundly.solve(model, Reach(3), budget={"fuel": budget})
    if all(
        math.isfinite(cost)
        for cost in soundly.solve(model, of="fuel", minimise=True).values.values()
    ):
        assert result.value == best_mixture([p for p in points if math.isfinite(p[1])], budget)
        assert soundly.recheck(result, model).verdict == "accepted"
    else:
        assert result.verdict == "unknown"


def ending(model):
    """Every step may end the run, so that all totals are finite."""
    end = len(model["states"])
    for entry in (entry for row in model["states"].values() for entry in row.values()):
        entry["to"] = {t: p * Fraction(3, 4) for t, p in entry["to"].items()} | {
            end: Fraction(1, 4)
        }
    return {"states": model["states"] | {end: {}}}


@seeds
@pytest.mark.parametrize("objective", [Discounted(0.9), Total()])
def test_two_budgets(seed, objective):
    model = ending(oracle.random_model(random := Random(seed), 3))
    values_of = (
        oracle.total if objective == Total() else lambda *found: oracle.discounted(*found, GAMMA)
    )
    points, limits = (
        np.array(returns(model, values_of), float),
        [random.randint(1, 5) + 0.01 for _ in "ab"],
    )
    expected = linprog(-points[:, 0], points[:, 1:].T, limits, [[1] * len(points)], [1])
    result = solved(model, objective, budget=dict(zip(("fuel", "wear"), limits, strict=True)))
    assert result.verdict == ("solved" if expected.success else "infeasible")
    assert not result or result.value == pytest.approx(-expected.fun)


@seeds
def test_occupancies_give_back_the_value(seed):
    model = oracle.random_model(random := Random(seed))
    policy = random.choice(list(oracle.policies(model)))
    for objective, factor in [(Discounted(0.9), 10), (Average(), 1), (Horizon(3, 0.5), 1)]:
        result = soundly.evaluate(model, policy, objective)
        terms = (
            result.occupancy[s][a] * oracle.actions_of(model, s)[a]["reward"]
            for s, a in result.support
        )
        assert factor * sum(terms) == result.value
    reached = oracle.closure(oracle.chain(model, policy)[0])[0]
    assert {
        state for state, _ in soundly.evaluate(model, policy, Discounted(0.9)).support
    } == reached


@seeds
def test_chains(seed):
    model = oracle.random_model(random := Random(seed), 5)
    policy = random.choice(list(oracle.policies(model)))
    matrix, found = oracle.chain(model, policy)[0], chain(model, policy)
    assert set(map(frozenset, found.classes)) == oracle.recurrent_classes(matrix)
    assert soundly.recheck(found, model).verdict == "accepted"
    for k, members in enumerate(found.classes):
        assert [chances[k] for chances in found.absorption.values()] == oracle.reach(
            matrix, members
        )
        for state, share in found.stationary[k].items():
            assert (
                share == oracle.gain_and_bias(matrix, [int(s == state) for s in range(5)])[0][state]
            )
    for state in found.transient:
        visits = oracle.total(matrix, [int(s == state) for s in range(5)])
        assert [found.fundamental[s][state] for s in found.transient] == [
            visits[s] for s in found.transient
        ]
        assert found.times[state] == sum(found.fundamental[state].values())


def simple_paths(model, state, seen=()):
    """Each as its end, steps, fuel and probability."""
    yield state, 0, 0, 1
    for entry in model["states"][state].values():
        for after in entry["to"].keys() - {state, *seen}:
            for end, steps, fuel, chance in simple_paths(model, after, (state, *seen)):
                yield end, steps + 1, fuel + entry["cost"]["fuel"], chance * entry["to"][after]


@seeds
def test_paths(seed):
    model = oracle.random_model(Random(seed), 6)
    every = list(simple_paths(model, 0))
    for k, (by, pick) in enumerate([("steps", min), ("fuel", min), ("probability", max)], 1):
        found = graph.path(model, [4, 5], by=by)
        assert found.value == pick((path[k] for path in every if path[0] >= 4), default=None)
        assert set(found.reachable) == {path[0] for path in every}
        moves = zip(found.states, found.actions, found.states[1:], strict=False)
        assert all(after in model["states"][s][a]["to"] for s, a, after in moves)
        assert soundly.recheck(found, model).verdict == "accepted"


@seeds
def test_shields_and_components(seed):
    model = oracle.random_model(Random(seed), 5)
    rows = {state: oracle.actions_of(model, state) for state in range(5)}
    closures = [oracle.closure(oracle.chain(model, p)[0]) for p in oracle.policies(model)]
    safe = {state for reached in closures for state in range(5) if 4 not in reached[state]}
    shield = graph.shield(model, 4)
    assert shield.actions == {
        s: tuple(a for a, e in rows[s].items() if safe >= set(e["to"])) for s in safe
    }

    def reached_within(states):
        kept = {s: {a: 1 for a, e in rows[s].items() if states >= set(e["to"])} for s in range(5)}
        return all(kept[s] for s in states) and oracle.closure(oracle.chain(model, kept)[0])

    subsets = [set(s) for k in range(1, 6) for s in itertools.combinations(range(5), k)]
    ends = [s for s in subsets if (r := reached_within(s)) and all(r[state] == s for state in s)]
    maximal = {frozenset(s) for s in ends if not any(s < other for other in ends)}
    assert set(map(frozenset, graph.end_components(model).components)) == maximal
    reached = reached_within(set(range(5)))
    strong = {frozenset(t for t in reached[s] if s in reached[t]) for s in range(5)}
    assert set(map(frozenset, graph.components(model).components)) == strong
    for result in (shield, graph.components(model), graph.end_components(model)):
        assert soundly.recheck(result, model).verdict == "accepted"
