"""Right answers for tiny MDPs, by trying every policy. It shares no code with the package.

A model is the dictionary that a TOML file would give, with states 0, 1, ... and whole rewards.
"""

import itertools
import math
from fractions import Fraction


def random_model(random, size=None, rewards=(-1, 0, 0, 0, 1, 2)):
    """Few successors and many zeros make loops, traps and ties common."""
    size = size or random.randint(1, 4)

    def action():
        weights = {
            random.randrange(size): random.randint(1, 3) for _ in range(random.randint(1, 2))
        }
        to = {state: Fraction(w, sum(weights.values())) for state, w in weights.items()}
        costs = {name: random.choice([0, 0, 1, 3]) for name in ("fuel", "wear")}
        return {"to": to, "reward": random.choice(rewards), "cost": costs}

    counts = [random.choice([0, 1, 2, 2, 3]) if state else 2 for state in range(size)]
    return {"states": {s: {a: action() for a in "abc"[:count]} for s, count in enumerate(counts)}}


def actions_of(model, state):
    rest = {"to": {state: 1}, "reward": 0, "cost": {"fuel": 0, "wear": 0}}
    return model["states"][state] or {None: rest}


def policies(model):
    states = list(model["states"])
    for actions in itertools.product(*(actions_of(model, state) for state in states)):
        yield dict(zip(states, actions, strict=True))


def chain(model, policy, of="reward"):
    """P and r."""
    size, matrix, amounts = len(model["states"]), [], []
    for state in range(size):
        given = policy[state] if isinstance(policy[state], dict) else {policy[state]: 1}
        entries = [(w, actions_of(model, state)[action]) for action, w in given.items()]
        matrix.append([sum(w * e["to"].get(t, 0) for w, e in entries) for t in range(size)])
        amounts.append(
            sum(w * (e["reward"] if of == "reward" else e["cost"][of]) for w, e in entries)
        )
    return matrix, amounts


def solve(matrix, right):
    """Gauss-Jordan elimination. Free unknowns are 0."""
    rows = [[*map(Fraction, row), Fraction(b)] for row, b in zip(matrix, right, strict=True)]
    pivots = []
    for column in range(len(matrix[0])):
        below = [k for k in range(len(pivots), len(rows)) if rows[k][column]]
        if below:
            here = len(pivots)
            rows[here], rows[below[0]] = rows[below[0]], rows[here]
            pivot = [entry / rows[here][column] for entry in rows[here]]
            rows = [
                [a - row[column] * b for a, b in zip(row, pivot, strict=True)]
                if row[column]
                else row
                for row in rows
            ]
            rows[here] = pivot
            pivots.append(column)
    found = {column: row[-1] for column, row in zip(pivots, rows, strict=False)}
    return [found.get(column, Fraction(0)) for column in range(len(matrix[0]))]


def identity_minus(matrix, factor=1):
    return [[(i == j) - factor * p for j, p in enumerate(row)] for i, row in enumerate(matrix)]


def discounted(matrix, amounts, discount):
    return solve(identity_minus(matrix, discount), amounts)


def gain_and_bias(matrix, amounts):
    """(I - P) g = 0, g + (I - P) h = r and h + (I - P) w = 0 determine g and h."""
    size, rest = len(matrix), identity_minus(matrix)
    one, none = identity_minus(matrix, 0), [[0] * size] * size
    blocks = [(rest, none, none), (one, rest, none), (none, one, rest)]
    system = [a + b + c for block in blocks for a, b, c in zip(*block, strict=True)]
    found = solve(system, [0] * size + amounts + [0] * size)
    return found[:size], found[size : 2 * size]


def total(matrix, amounts):
    gains, biases = gain_and_bias(matrix, amounts)
    return [h if g == 0 else math.copysign(math.inf, g) for g, h in zip(gains, biases, strict=True)]


def reach(matrix, target, avoid=()):
    """The long-run share of time in the target, once it and the avoided states absorb."""
    states = range(len(matrix))
    stopped = [
        [int(s == t) for t in states] if s in {*target, *avoid} else matrix[s] for s in states
    ]
    return gain_and_bias(stopped, [int(state in target) for state in states])[0]


def safety(matrix, margins, discount):
    """The least, over all the sets of states in which to stop for the margin."""
    found = []
    for stops in itertools.product((0, 1), repeat=len(matrix)):
        rows = [[p * (1 - stop) for p in row] for row, stop in zip(matrix, stops, strict=True)]
        paid = [m if stop else (1 - discount) * m for m, stop in zip(margins, stops, strict=True)]
        found.append(discounted(rows, paid, discount))
    return [min(values) for values in zip(*found, strict=True)]


def closure(matrix):
    """For each state, the set of those that it can reach."""
    found = [{s} | {t for t, p in enumerate(row) if p} for s, row in enumerate(matrix)]
    for _ in matrix:
        found = [set().union(*(found[t] for t in reached)) for reached in found]
    return found


def recurrent_classes(matrix):
    reached = closure(matrix)
    return {frozenset(r) for s, r in enumerate(reached) if all(s in reached[t] for t in r)}


def best(model, values_of, pick=max):
    """State by state, over all deterministic policies."""
    return [pick(column) for column in zip(*map(values_of, policies(model)), strict=True)]


def within(model, steps, pick, earned, final, discount=1, stop=()):
    """By the tree of all histories."""

    def value(state, left):
        if not left or state in stop:
            return final(state)
        return pick(
            earned(entry) + discount * sum(p * value(t, left - 1) for t, p in entry["to"].items())
            for entry in actions_of(model, state).values()
        )

    return [value(state, steps) for state in model["states"]]
