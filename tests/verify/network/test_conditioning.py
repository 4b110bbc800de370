"""The fast checker beside exact replay, on seeded graphs of every operator and activation.

Both must hold of values worked out in rationals and by mpmath. SEEDS=100 makes a longer run.
"""

import math
import os
from contextlib import suppress

import mpmath
import numpy as np
import pytest

from soundly import X, Y
from soundly.models.network import curves, smooth
from soundly.models.network.activations import RELU, Leaky
from soundly.models.network.convolution import Convolution, Windows
from soundly.models.network.float32 import in_float32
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
from soundly.models.network.proof import RANGE_METHODS, ExactLeaf, Hints, Tightening
from soundly.models.numbers import Rational, each, exact_array
from soundly.models.property.unsafe_set import Ball, Box, Case
from soundly.models.run import Run
from soundly.verify.network.exact import ExactGoal
from soundly.verify.network.goals import CaseProof, root_limits
from soundly.verify.network.rule import Relaxation
from soundly.verify.verdict import Rejected

pytestmark = pytest.mark.usefixtures("quiet")

SEEDS, SIZE, FIRST = int(os.environ.get("SEEDS", 1)), 3, np.zeros(1, int)
WINDOWS = Windows((SIZE,), (SIZE,), (2,), (1,), (1,), (1,))
OPERATORS = [
    lambda draw: Dense(draw(SIZE, SIZE)),
    lambda draw: Scale(draw(SIZE)),
    lambda draw: Divide(reciprocals(draw(SIZE))),
    lambda draw: Standardise(np.abs(draw(SIZE)), 2.0**-140),
    lambda draw: Select(np.array([2, 0, 2]), SIZE),
    lambda draw: Select(np.array([1, 1, 0]), SIZE).transposed(),
    lambda draw: Convolution(draw(1, 1, 1, 2), WINDOWS),
    lambda draw: Convolution(draw(1, 1, 1, 2), WINDOWS).transposed(),
    lambda draw: Identity(),
    lambda draw: Fractions(exact_array(np.abs(draw(SIZE, SIZE)).clip(1e-290, 1e290)) / -3),
]
SMOOTH = {
    "tanh": (smooth.TANH, mpmath.tanh),
    "sigmoid": (smooth.SIGMOID, lambda z: (1 + mpmath.tanh(z / 2)) / 2),
    "softplus": (smooth.SOFTPLUS, lambda z: mpmath.log1p(mpmath.exp(-min(abs(z), 999)))),
    "sin": (curves.SINE, mpmath.sin),
    "cos": (curves.COSINE, mpmath.cos),
}
ACTIVATIONS = ["relu", "leaky", "square", *SMOOTH]
EXPONENTS = {
    # Of the weights, in float64 and in float32.
    "plain": ([-1], [-1]),
    "cancellation": ([0, 53], [0, 12]),
    "overflow": ([0, 0, 0, -400, 100, 500], [0, 0, -30, 10, 30]),
    "subnormal": ([0, -1074, -1060, -540, 100], [0, -149, -135, -70, 10]),
}
SETTINGS = ["box", "ball 1", "ball 2", "noise"]


def reciprocals(values):
    """Roughly: a divisor is then as harmless as a factor."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(fractions, np.minimum(-exponents, 127))


def problem(seed, numbers, name, setting):
    """A network with a skip, a disjunct of two rows, and some points of the region."""
    random = np.random.default_rng([seed, ACTIVATIONS.index(name), sum(setting.encode())])
    is_single = setting == "float32"

    def draw(*shape):
        sizes = 1 + random.random(shape) * (2.0**-20 if numbers == "cancellation" else 1)
        exponents = random.choice(EXPONENTS[numbers][is_single], shape)
        values = np.ldexp(random.choice([-1, 1], shape) * sizes, exponents)
        return values.astype(np.float32).astype(float) if is_single else values

    def affine(*sources):
        kinds = random.integers(len(OPERATORS) - is_single, size=len(sources))
        terms = tuple((s, OPERATORS[k](draw)) for s, k in zip(sources, kinds, strict=True))
        noise = Noise(2.0**-12, 2.0**-20, 2.0**1000) if setting == "noise" else None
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
@pytest.mark.parametrize("numbers", EXPONENTS)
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


@pytest.mark.parametrize("name", ["relu", "leaky", "tanh", "sigmoid", "softplus"])
@pytest.mark.parametrize("numbers", EXPONENTS)
def test_both_hold_of_a_run_in_float32(numbers, name):
    outputs, method = np.arange(SIZE), RANGE_METHODS["linear"]
    for seed in range(SEEDS):
        network, _, points, _ = problem(seed, numbers, name, "float32")
        noisy, point = in_float32(network), points[0].astype(np.float32)
        run, last = exact_array(np.nan_to_num(network.evaluate(point))), len(noisy.nodes) - 1
        fast = Relaxation(noisy, root_limits(noisy, point, point), method, Run())
        found = [fast.interval(last), fast.linear(last, 0 * outputs, outputs)]
        with suppress(Rejected):
            box = Box.closed(exact_array(point), exact_array(point))
            exact = ExactGoal.within(noisy, box, method, Run()).relaxation
            found += [exact.interval(last), exact.linear(last, outputs)]
        for lower, upper in found:
            assert (lower <= run).all() and (run <= upper).all()
            assert numbers != "plain" or (upper - lower < 0.1).all()
