"""The traps of floating point. Each claim here is false, but looks true to naive arithmetic."""

from fractions import Fraction

import numpy as np
import oracle
import pytest
from builders import IDENTITY, model, node, unsafe
from forgery import REJECTED, tree, verdicts

import soundly
from soundly import X, Y
from soundly.models.network.activations import RELU
from soundly.models.network.graph import Affine, Input, Network, Neurons
from soundly.models.network.operators import Dense, Scale
from soundly.models.network.proof import RANGE_METHODS, Tightening
from soundly.models.run import Run
from soundly.verify.network.goals import root_limits
from soundly.verify.network.ranges import output_ranges
from soundly.verify.network.rule import Relaxation
from soundly.verify.verdict import Rejected

TINY, HUGE, THIRD = 2.0**-600, 2.0**1000, float(np.float32(1 / 3))
UNFOLDED = [node("Mul", "x a", "p"), node("Mul", "p a", "q"), node("Mul", "q a", "y")]

TRAPS = {
    "a coefficient underflows": (
        [([[TINY]], [0]), ([[TINY]], [0])],
        soundly.require([(0, HUGE)], Y[0] < 2.0**-200),
    ),
    "a value underflows": (
        [([[TINY]], [0]), ([[HUGE]], [0])],
        soundly.require([(0, TINY)], Y[0] < 2.0**-200),
    ),
    "the box's face is no float": (IDENTITY, unsafe([("0.1", 1)], "(<= (* 10 Y_0) 1)")),
    "a coefficient is no float": (IDENTITY, unsafe([("1e17", "2e17")], "(<= (* 0.1 Y_0) 1e16)")),
    "coefficients cancel": (
        IDENTITY,
        soundly.require([(0, 10**30)], (1 + Fraction(1, 10**30)) * Y[0] - X[0] < 1),
    ),
    "a row underflows": (IDENTITY, unsafe([(0, "1e300")], "(>= (* 1e-400 Y_0) 1e-100)")),
    "a row overflows": (IDENTITY, unsafe([(0, 1)], "(>= (* 1e400 Y_0) 1e400)")),
    "a sum absorbs a term": (
        [([[1e17, 1, -1e17]], [0])],
        soundly.require([(1, 1)] * 3, Y[0] < 0.5),
    ),
    "a value overflows": (
        [([[HUGE], [HUGE]], [0, 0]), ([[1, -1]], [1])],
        soundly.require([(0, HUGE)], Y[0] < 1),
    ),
    "folding layers would round": (
        model(UNFOLDED, [1], a=[THIRD]),
        soundly.require([(1, 1)], Y[0] != Fraction(THIRD) ** 3),
    ),
    "a reciprocal would round": (
        model([node("Div", "x a", "y")], [1], a=[3]),
        soundly.require([(0, 1)], 3 * Y[0] < 1),
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_is_not_proved(name):
    network, claim = TRAPS[name]
    for disjunct in range(len(claim.cases[0].disjuncts)):
        assert verdicts(tree(refutations=[(0, disjunct)]), network, claim) == REJECTED
    assert soundly.certify(network, claim, timeout=60).verdict == "violated"


@pytest.mark.parametrize("spread", [0, 30, 300, 530])
@pytest.mark.parametrize("method", RANGE_METHODS)
def test_float_bounds_hold_on_ill_conditioned_networks(method, spread):
    random = np.random.default_rng(spread)

    def numbers(*shape):
        return np.ldexp(random.normal(size=shape), random.integers(-spread, spread + 1, shape))

    for _ in range(25):
        layers = [
            (numbers(n, m), numbers(n) * random.integers(2)) for m, n in [(2, 3), (3, 3), (3, 2)]
        ]
        point = numbers(2).tolist()
        box = soundly.require([(x, x) for x in point])
        network = soundly.load_network(layers)
        found = output_ranges(
            network, box, RANGE_METHODS[method], False, False, Run(), lambda *_: ()
        )
        truth = oracle.evaluate(layers, point)
        for low, value, high in zip(found.lower.tolist(), truth, found.upper.tolist(), strict=True):
            assert low <= value <= high


def relaxed(*nodes):
    """On [-1, 1], with a ReLU after the nodes."""
    size, last = nodes[-1].size, len(nodes)
    end = Affine(size, ((last + 1, Scale(np.ones(size))),))
    network = Network((Input(1), *nodes, Neurons(size, last, RELU), end))
    limits = root_limits(network, -np.ones(1), np.ones(1))
    return Relaxation(network, limits, RANGE_METHODS["linear"], Run())


def dense(source, *rows):
    return Affine(len(rows), ((source, Dense(np.array(rows, float))),))


def test_two_matrices_in_a_row_get_more_than_intervals():
    limits = relaxed(dense(0, [3], [2]), dense(1, [1, -1])).limits
    assert limits[:, 0, 1] == pytest.approx([-1, 1])


def test_a_node_may_read_one_source_twice():
    twice = Affine(1, ((0, Scale(np.array([3.0]))), (0, Scale(np.array([-2.0])))))
    assert relaxed(twice).limits[:, 0, 1] == pytest.approx([-1, 1])
    twice = Affine(1, ((0, Scale(np.array([3.0]))), (0, Scale(np.array([2.0])))))
    assert relaxed(twice).limits[:, 0, 1] == pytest.approx([-5, 5])


def test_a_layer_wider_than_the_cache_is_bounded_in_parts():
    weights = np.arange(40_000.0)
    relaxation = relaxed(Affine(len(weights), ((0, Dense(weights[:, None])),)))
    _, upper = relaxation.linear(1, np.zeros(40, int), np.arange(40))
    assert upper == pytest.approx(weights[:40])


def test_steps_must_name_the_right_kind_of_node():
    relaxation, first = relaxed(dense(0, [1])), np.zeros(1, int)
    with pytest.raises(Rejected, match="no layer"):
        relaxation.tighten(0, Tightening(1, first, first[:0], np.zeros((1, 0))))
    with pytest.raises(TypeError, match="affine"):
        relaxation.linear(2, first, first)
