"""The fast checker beside exact replay, on seeded graphs of every operator and activation.

Both must hold of values worked out in rationals and by mpmath. SEEDS=100 makes a longer run.
"""

import math
import os

import mpmath
import numpy as np
import pytest

from soundly import X, Y
from soundly.models.network import curves, smooth
from soundly.models.network.activations import RELU, Leaky
from soundly.models.network.convolution import Convolution, Windows
from soundly.models.network.graph import Affine, Input, Network, Neurons, Noise
from soundly.models.network.operators import (
    Dense,
    Divide,
    Fractions,
    Identity,
    Scale,
    Select,
    Standardise,
)
from soundly.models.network.proof import ExactLeaf, Hints, Tightening
from soundly.models.numbers import Rational, each, exact_array
from soundly.models.property.unsafe_set import Ball, Box, Case
from soundly.models.run import Run
from soundly.verify.network.exact import ExactGoal
from soundly.verify.network.goals import CaseProof
from soundly.verify.verdict import Rejected

SEEDS, SIZE, FIRST = int(os.environ.get("SEEDS", 1)), 3, np.zeros(1, int)
WINDOWS = Windows((SIZE,), (SIZE,), (2,), (1,), (1,), (1,))
OPERATORS = [
    lambda draw: Dense(draw(SIZE, SIZE)),
    lambda draw: Scale(draw(SIZE)),
    lambda draw: Divide(draw(SIZE)),
    lambda draw: Standardise(np.abs(draw(SIZE)), 2.0**-140),
    lambda draw: Select(np.array([2, 0, 2]), SIZE),
    lambda draw: Select(np.array([1, 1, 0]), SIZE).transposed(),
    lambda draw: Convolution(draw(1, 1, 1, 2), WINDOWS),
    lambda draw: Convolution(draw(1, 1, 1, 2), WINDOWS).transposed(),
    lambda draw: Fractions(exact_array(np.abs(draw(SIZE, SIZE)).clip(1e-290, 1e290)) / -3),
    lambda draw: Identity(),
]
SMOOTH = {
    "tanh": (smooth.TANH, mpmath.tanh),
    "sigmoid": (smooth.SIGMOID, lambda z: (1 + mpmath.tanh(z / 2)) / 2),
    "softplus": (smooth.SOFTPLUS, lambda z: mpmath.log1p(mpmath.exp(-min(abs(z), 999)))),
    "sin": (curves.SINE, mpmath.sin),
    "cos": (curves.COSINE, mpmath.cos),
}
ACTIVATIONS = ["relu", "leaky", "square", *SMOOTH]
NUMBERS = {
    "plain": lambda r, s: r.normal(size=s),
    "cancellation": lambda r, s: r.choice([-1, 1], s) * r.choice([1, 2.0**53], s) + r.random(s) / 9,
    "overflow": lambda r, s: np.ldexp(r.normal(size=s), r.choice([0, 0, -500, 250, 500], s)),
    "subnormal": lambda r, s: np.ldexp(
        r.choice([-1, 1], s) * (1 + r.random(s)), r.choice([0, -1073, -1060, -540, 400], s)
    ),
}
SETTINGS = ["box", "ball 1", "ball 2", "noise"]


def problem(seed, numbers, name, setting):
    """A network with a skip, a disjunct of two rows, and some points of the region."""
    random = np.random.default_rng([seed, ACTIVATIONS.index(name), SETTINGS.index(setting)])

    def draw(*shape):
        return NUMBERS[numbers](random, shape)

    def affine(*sources):
        terms = tuple((s, OPERATORS[random.integers(len(OPERATORS))](draw)) for s in sources)
        noise = Noise(2.0**-12, 2.0**-20, 2.0**400) if setting == "noise" else None
        return Affine(SIZE, terms, draw(SIZE) if random.integers(3) else None, noise)

    plain = {"relu": RELU, "leaky": Leaky(draw(SIZE), draw(SIZE)), "square": curves.SQUARE}
    first = plain[name] if name in plain else SMOOTH[name][0]
    nodes = [Input(SIZE), affine(0), affine(1, 0), Neurons(SIZE, 2, first), affine(3, 1)]
    network = Network((*nodes, Neurons(SIZE, 4, RELU), affine(5, 3, 0)))
    centre = exact_array(draw(SIZE))
    scale = 1 if numbers == "plain" else random.choice([0, 2.0**-50, 1])
    radius = Rational(abs(draw(1)[0]) * scale) / 3
    ball = Ball(tuple(centre), radius, int(setting[-1])) if "ball" in setting else None
    ways = np.eye(SIZE, dtype=int) if ball else random.choice([-1, 1], (SIZE, SIZE))
    points = centre + radius * np.vstack([ways, -ways]).astype(object)
    a, b, c = exact_array(draw(3)) / 7
    rows = (a * Y[0] + b * X[1] <= c, Y[1] <= Y[2])
    return (
        network,
        Case(Box.closed(centre - radius, centre + radius, ball), (rows,)),
        points,
        random,
    )


def activated(activation, z):
    if activation.name not in SMOOTH:
        return activation.evaluate(z)

    def one(x):
        value = SMOOTH[activation.name][1](mpmath.mpf(int(x.numerator)) / int(x.denominator))
        return Rational(int(value * 2**300), 2**300) + max(x, 0) * (activation.name == "softplus")

    with mpmath.workprec(400):
        return each(one, z)


def values_at(network, points, random):
    """Each node's value, with any noise at one of its extremes."""
    values = [points]
    for node in network.nodes[1:]:
        if isinstance(node, Neurons):
            values.append(activated(node.activation, values[node.source]))
            continue
        value = node.evaluate(values)
        if node.noise:
            sizes = node.absolute.evaluate([np.abs(v) for v in values])
            room = sizes * Rational(node.noise.relative) + Rational(node.noise.absolute)
            value = value + room * random.choice([-1, 1], room.shape).astype(object)
        values.append(value)
    return values


def findings(network, case, random):
    """Both checkers take the same steps. For each: its limits, the hints, and its bound."""
    multipliers, given = random.random(2), random.random(3 * SIZE) < 0.3
    slopes = np.where(given, random.normal(size=3 * SIZE), np.nan)
    pushes = random.normal(size=3 * SIZE) * (random.random(3 * SIZE) < 0.2)
    shares = random.integers(-60, 128, (4, 2))
    step = Tightening(5, np.array([0, 1, 3, 4]), np.array([SIZE, SIZE + 2]), shares)
    proof = CaseProof(network, case, (0.25, 0.75), 0, Run())
    with np.errstate(all="ignore"):
        proof.take()
        proof.relaxation.tighten(0, step)
        bound = proof.refute(FIRST, FIRST, Hints(multipliers[None], slopes[None], pushes[None]))
    yield proof.batch.limits[:, 0].astype(object), multipliers, pushes, float(bound.value[0])
    goal = ExactGoal.within(network, case.box, proof.method, Run())
    try:
        goal.relaxation.tighten(step)
    except (Rejected, OverflowError):  # past the noise's ceiling, or too large to square
        return
    tables = ({v: Rational(x) for v, x in enumerate(t) if x == x} for t in (slopes, pushes))
    form = goal.combination(case.disjuncts[0], ExactLeaf(list(exact_array(multipliers)), *tables))
    limits = np.array([goal.relaxation.lower, goal.relaxation.upper])
    yield limits, multipliers, pushes, form.least[0]


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize("numbers", NUMBERS)
def test_both_checkers_hold_of_the_true_values(numbers, name, setting):
    for seed in range(SEEDS):
        network, case, points, random = problem(seed, numbers, name, setting)
        found = list(findings(network, case, random))
        values = values_at(network, points, random)
        variables = np.hstack([values[0], values[2], values[4]])
        sides = [
            row.constant + sum(c * values[-(kind == "Y")][:, i] for (kind, i), c in row.terms)
            for row in case.disjuncts[0]
        ]
        for (lower, upper), multipliers, pushes, bound in found:
            assert not ((variables < lower) | (variables > upper)).any()
            if bound != -math.inf:
                pushed = pushes != 0
                limits = exact_array(np.where(pushes > 0, upper, lower)[pushed])
                total = (variables[:, pushed] - limits) @ exact_array(pushes[pushed])
                assert bound <= min(total + exact_array(multipliers) @ np.array(sides))
        if numbers == "plain":
            (fast_limits, *_, fast), (limits, *_, exact) = found
            assert fast_limits.astype(float) == pytest.approx(limits.astype(float), 1e-6, 1e-6)
            assert fast == pytest.approx(float(exact), 1e-6, 1e-6)
