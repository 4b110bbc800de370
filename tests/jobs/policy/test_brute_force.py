"""Small random cases, full of ties, against plain fractions."""

from fractions import Fraction
from itertools import combinations, pairwise
from random import Random

import pytest

from soundly import evaluate, mdp, recheck
from soundly.solvers.policy.actions import ActionSearch

STEPS, ACTIONS, STATES = 4, range(3), "abcd"
SWEEP = [Fraction(1), Fraction(0), Fraction(1, 3), Fraction(1, 2)]


def scores(layers, x):
    (first, inner), (second, outer) = layers
    hidden = [max(w * x + b, 0) for (w,), b in zip(first, inner, strict=True)]
    return [
        sum(w * h for w, h in zip(row, hidden, strict=True)) + b
        for row, b in zip(second, outer, strict=True)
    ]


def winners(layers, offered, low, high):
    """An action that wins anywhere does so at an end, a kink, or a crossing of two scores."""
    kinks = [Fraction(-b, w) for (w,), b in zip(*layers[0], strict=True) if w]
    points = sorted({low, high, *(x for x in kinks if low < x < high)})
    for left, right in list(pairwise(points)):
        for i, j in combinations(ACTIONS, 2):
            before, after = (y[i] - y[j] for y in (scores(layers, left), scores(layers, right)))
            if before * after < 0:
                points.append(left + (right - left) * before / (before - after))
    found = [scores(layers, x) for x in points]
    return {a for a in offered for y in found if y[a] == max(y[b] for b in offered)}


def extreme(table, allowed, pick, failing=False):
    values = dict.fromkeys(STATES, 0) | {"ditch": int(failing)}
    for _ in range(STEPS):
        values |= {
            state: pick(
                row[a]["reward"] * (not failing)
                + sum(p * values[after] for after, p in row[a]["to"].items())
                for a in allowed[state]
            )
            for state, row in table.items()
        }
    return values["a"]


@pytest.mark.parametrize("seed", range(16))
def test_actions_and_values(seed, monkeypatch):
    if seed % 4 > 1:
        for cheap in ("_bound", "_attack"):
            monkeypatch.setattr(ActionSearch, cheap, lambda *_: None)
    random = Random(seed)

    def whole(count):
        return [random.randint(-2, 2) for _ in range(count)]

    def move():
        first, second = random.sample([*STATES, "ditch"], 2)
        return {"to": {first: Fraction(1, 4), second: Fraction(3, 4)}, "reward": whole(1)[0]}

    table = {
        state: {a: move() for a in random.sample(ACTIONS, random.randint(1, 3) if k else 3)}
        for k, state in enumerate(STATES)
    }
    layers = [([whole(1) for _ in range(3)], whole(3)), ([whole(3) for _ in ACTIONS], whole(3))]
    seen = {state: whole(1) for state in STATES}
    model = {"start": "a", "labels": {"failure": ["ditch"]}, "states": table | {"ditch": {}}}
    objective = mdp.Horizon(STEPS, minimise=seed % 2)
    result = evaluate(model, layers, objective, observations=seen, sweep=SWEEP, effort=30)
    for eps, case in zip(SWEEP, result.worst_cases, strict=True):
        allowed = {s: winners(layers, table[s], x - eps, x + eps) for s, (x,) in seen.items()}
        assert {s: set(map(int, case.actions[s])) for s in STATES} == allowed
        value = extreme(table, allowed, min), extreme(table, allowed, max)
        assert case.value == value
        assert case.failure_probability == extreme(table, allowed, max, failing=True)
        if eps == 0:
            assert (result.lower, result.upper) == value
            best = extreme(table, table, min if objective.minimise else max)
            regrets = sorted(abs(best - end) for end in value)
            assert result.regret in (tuple(regrets), *regrets[: value[0] == value[1]])
    assert recheck(result, model, layers, seen, exact=True)
