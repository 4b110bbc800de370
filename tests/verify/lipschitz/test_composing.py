"""What the checker makes of steps, regions and points, against values found by hand."""

import math
from fractions import Fraction as F

import numpy as np
import pytest
from builders import model, node

import soundly
from soundly.models.lipschitz.evidence import Evidence, Question, Step
from soundly.models.lipschitz.piece import Gate, Piece
from soundly.models.network.graph import Affine, Input
from soundly.models.network.operators import Dense, Identity, Scale
from soundly.models.numbers import Rational, exact_array
from soundly.models.property.unsafe_set import Ball, Box
from soundly.models.run import Run
from soundly.verify.lipschitz import proof as checker
from soundly.verify.lipschitz import steps
from soundly.verify.lipschitz.proof import LipschitzProof, replay, replay_steps, slope_limits
from soundly.verify.lipschitz.spread import spread
from soundly.verify.verdict import Rejected

GLOBAL = np.zeros((2, 0))
STEP = Rational(1, 10**30)
ABSOLUTE = [np.array([[1], [-1]]), np.array([[1, 1]])]
PLANE = [np.eye(2)]


def state(layers, slopes=GLOBAL, activation=None, **question):
    network = soundly.load_network(layers, activation=activation)
    return LipschitzProof(network, Question(**question), np.array(slopes, float), Run())


def box(lower, upper, centre=None, radius=None):
    ball = centre and Ball(tuple(exact_array(centre)), Rational(radius), 2)
    return Box.closed(exact_array(lower), exact_array(upper), ball)


def test_slopes_must_take_in_those_of_the_region():
    region = box([1], [2])
    assert state(ABSOLUTE, [[1, 0], [1, 0]], region=region).square() == 2 * 1 * 2
    for slopes in ([[1, 5e-324], [1, 1]], [[0, 0], [1 - 2**-53, 0]]):
        with pytest.raises(Rejected, match="outside the range"):
            state(ABSOLUTE, slopes, region=region)
    for slopes in ([[0], [1]], [[0, 0], [1, np.inf]], [[0, np.nan], [1, 1]]):
        with pytest.raises(Rejected, match="incomplete"):
            state(ABSOLUTE, slopes, region=region)


def test_the_search_gets_slopes_with_room_on_both_sides():
    """On [1, 2] these arguments, of about 10¹¹, come within 1 of 0: from above and from below."""
    network = soundly.load_network([([[1e11], [1e11]], [1 - 1e11, -1 - 2e11]), ([[1, 1]], [0])])
    question = Question(region=box([1], [2]))
    assert slope_limits(network, question, False, Run()).tolist() == [[1, 0], [1, 0]]
    assert slope_limits(network, question, True, Run()).tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize(
    ("question", "fault"),
    [
        ({"region": box([0], [1])}, "2 inputs"),
        ({"region": box([0, 0], [1, 1], [0], 1)}, "2 inputs"),
        ({"region": box([0, 0], [1, 2**4400])}, "too many digits"),
        ({"region": box([0, 0], [1, -STEP])}, "empty"),
        ({"region": box([0, 0], [1, 1], [0, 0], -STEP)}, "empty"),
        ({"point": exact_array([0])}, "2 inputs"),
        ({"point": exact_array([F(1, 2**2200), F(1, 3**1389)])}, "too many digits"),
        ({"point": exact_array([0, 1 + STEP]), "region": box([0, 0], [1, 1])}, "outside"),
        ({"point": exact_array([0, 1]), "margin": (0, 1)}, "no margin"),
        ({"margin": (1, 1)}, "no two outputs"),
        ({"margin": (0, 2)}, "no two outputs"),
        ({"margin": (-1, 1)}, "no two outputs"),
        ({"metric": np.ones(1)}, "size changes"),
        ({"metric": np.array([1, 0.0])}, "not positive"),
        ({"metric": np.array([1, np.inf])}, "not positive"),
        ({"metric": np.ones(2), "margin": (0, 1)}, "global"),
        ({"metric": np.ones(2), "region": box([0, 0], [1, 1])}, "global"),
    ],
)
def test_questions_that_mean_nothing(question, fault):
    with pytest.raises(Rejected, match=fault):
        state(PLANE, **question)


def test_questions_at_the_limits():
    assert state(PLANE, point=exact_array([2**4400 - 1, 0])).radius().winner == 0
    with pytest.raises(Rejected, match="activation itself"):
        state(PLANE * 3, activation=["relu", (0, 1)], point=exact_array([0, 0]))


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (Step(1, 1, "spread", Rational(1)), "no nodes"),
        (Step(0, 2, "spread", Rational(1)), "no nodes"),
        (Step(-1, 1, "spread", Rational(1)), "no nodes"),
        (Step(0, 1, "spread", Rational(2**65534 * 2)), "too many digits"),
        (Step(0, 1, "spread", Rational(0)), "0 does not hold"),
        (Step(0, 1, "sdp", Rational(-1)), "range of float64"),
        (Step(0, 1, "sdp", Rational(4) ** 1000), "range of float64"),
        (Step(0, 1, "sdp", Rational(4) ** -1000), "range of float64"),
        (Step(0, 1, "spectrum", Rational(9)), "not a convolution"),
    ],
)
def test_steps_that_are_refused(step, fault):
    with pytest.raises(Rejected, match=fault):
        state([np.diag([0, 1])]).accept(step)


@pytest.mark.parametrize("method", ["sdp", "patterns"])
def test_a_piece_past_the_limits_is_refused(method, monkeypatch):
    monkeypatch.setattr("soundly.models.lipschitz.piece.MAX_FRONT", 1)
    with pytest.raises(Rejected, match=r"too (large|many)"):
        state(PLANE).accept(Step(0, 1, method, Rational(9)))


def test_only_so_much_is_decided_in_rationals(monkeypatch):
    """Each of these is singular. Two of the four patterns of |x| attain its bound."""

    def holds(layers, method, square):
        proof = state(layers)
        try:
            proof.accept(Step(0, proof.output, method, Rational(square)))
        except Rejected:
            return False
        return True

    assert holds([np.eye(24)], "sdp", 1) and not holds([np.eye(25)], "sdp", 1)
    assert holds([np.eye(24)], "patterns", 1) and not holds([np.eye(25)], "patterns", 1)
    monkeypatch.setattr(steps, "exceeds", lambda *given: False)
    assert holds(PLANE, "sdp", 1 + F(1, 2**39)) and not holds(PLANE, "sdp", 1 + F(1, 2**40))
    for allowed in (1, 2):
        monkeypatch.setattr(steps, "EXACT_PATTERNS", allowed)
        assert holds(ABSOLUTE, "patterns", 1) == (allowed == 2)


def test_a_root_is_not_taken_for_its_rational_neighbour():
    """The scale is 1/√2, and the rational that stands in for it is a little smaller."""
    steps = [node("BatchNormalization", "x g b b v", "y", epsilon=1.0)]
    proof = state(model(steps, [1, 1], g=[1], b=[0], v=[1]))
    for method in ("sdp", "patterns", "spread"):
        with pytest.raises(Rejected):
            proof.accept(Step(0, proof.output, method, Rational(1, 2) - STEP**2))


@pytest.mark.parametrize("entries", [1, 3, 1 << 20])
def test_every_pattern_is_visited_once(entries, monkeypatch):
    monkeypatch.setattr(steps, "PATTERN_ENTRIES", entries * 6)
    batches = steps.pattern_batches(state([np.ones((3, 2)), np.ones((2, 3))]).reduced(0, 3))
    assert np.concatenate(batches).tolist() == [*range(8)]
    assert max(map(len, batches)) == min(entries, 8)


def test_the_limit_on_patterns(monkeypatch):
    """A pattern takes 2·15 products, 64 for each of its 6 entries, and 1,024 more."""
    piece = state([np.ones((3, 2)), np.ones((2, 3))]).piece(0, 3)
    for room in (0, -1):
        monkeypatch.setattr(steps, "MAX_PATTERN_WORK", 8 * (30 + 384 + 1024) + room)
        assert (steps.pattern_batches(piece) is None) == (room < 0)


def test_a_spectrum_is_sharp_on_a_torus():
    """The symbol of (1, 2, 1) is greatest at the frequency 0, where it is 4."""
    proof = state(model([node("Conv", "x w", "y", pads=[1, 1])], [1, 1, 5], w=[[[1, 2, 1]]]))
    with pytest.raises(Rejected, match="above the bound"):
        proof.accept(Step(0, 1, "spectrum", 16 - STEP))
    proof.accept(Step(0, 1, "spectrum", Rational(16 + 1e-10)))


def test_a_closed_form_with_neurons_is_sharp():
    """For |x|, the multipliers 2 make S singular at the square 1."""
    proof, multipliers = state(ABSOLUTE), np.array([2.0, 2])
    proof.accept(Step(0, 3, "sdp", Rational(1), multipliers))
    for wrong, square in ((multipliers, 1 - Rational(1, 2**30)), (multipliers * [1, 1.5], 1)):
        with pytest.raises(Rejected, match="does not hold"):
            proof.accept(Step(0, 3, "sdp", Rational(square), wrong))


def test_a_skip_tells_a_slope_from_its_negative():
    """x + relu(x) has the constant 2. The second step would hold of x - relu(x)."""
    proof = state(model([node("Relu", "x", "a"), node("Add", "x a", "y")], [1]))
    proof.accept(Step(0, proof.output, "sdp", Rational(4), np.array([4.0])))
    with pytest.raises(Rejected, match="does not hold"):
        proof.accept(Step(0, proof.output, "sdp", Rational(1), np.array([2.0])))


def test_a_multiplier_of_0_is_allowed():
    """Nothing reads this neuron."""
    piece = Piece((Input(1), Gate(1, 0, np.zeros(1), np.ones(1)), Affine(1, ((0, Identity()),))))
    steps.check_sdp(piece, Rational(1), np.zeros(1), False)
    with pytest.raises(Rejected, match="negative"):
        steps.check_sdp(piece, Rational(1), np.array([-5e-324]), False)


def test_bounds_multiply_and_the_best_step_counts():
    proof = state([np.diag([1, 3]), np.diag([2, 1])], activation=(-2, 1))
    assert proof.square() == 9 * 4 * 4
    for start, end, square in [(0, 1, 10), (1, 3, 17), (0, 3, 160), (0, 3, 200)]:
        proof.accept(Step(start, end, "spread", Rational(square)))
    assert proof.square() == 160 and [step.square for step in proof.evidence().steps] == [160]
    proof.accept(Step(0, 1, "spread", Rational(9)))
    assert proof.square() == 153 and [step.square for step in proof.evidence().steps] == [9, 17]


def test_nodes_inside_a_step_are_not_bounded_again(monkeypatch):
    proof = state(ABSOLUTE)
    proof.accept(Step(0, 3, "patterns", Rational(1)))
    monkeypatch.delattr(checker, "spread")
    assert proof.square() == 1


def test_a_sum_takes_the_triangle_inequality():
    steps = [node("Mul", "x c", "a"), node("Relu", "a", "b"), node("Sub", "b x", "y")]
    assert state(model(steps, [1], c=3)).square() == (3 + 1) ** 2


def test_an_infinite_bound_is_undone_only_by_0():
    huge, ones = np.full((1001, 2), 1e300), np.ones((1, 1001))
    assert state([huge, ones]).square() is None and state([huge, ones]).verdict == "unknown"
    assert state([huge, 0 * ones]).square() == 0
    proof = state([huge * 1e-300, np.full((2, 1001), 1e300), np.eye(2) * 1e-300])
    proof.accept(Step(3, 5, "spread", Rational(1)))
    assert proof.square() is None
    proof.accept(Step(2, 5, "patterns", Rational(10**4)))
    assert proof.square() == pytest.approx(2002 * 10**4)
    with pytest.raises(Rejected, match="spread bound"):
        proof.accept(Step(2, 3, "spread", Rational(10) ** 900))


@pytest.mark.parametrize("layers", [4, 7, 30])
def test_a_long_product_is_rounded_up(layers):
    true = F(0.1) ** (2 * layers)
    found = state([np.array([[0.1]])] * layers).square()
    assert true < found < true * (1 + F(1, 2**190)) and found.numerator.bit_length() < 400


@pytest.mark.parametrize(("square", "verdict"), [(1 - STEP, "proved"), (Rational(1), "unknown")])
def test_a_rate_must_be_below_1(square, verdict):
    proof = state([np.eye(1) / 2], metric=np.ones(1))
    proof.accept(Step(0, proof.output, "spread", square))
    assert proof.verdict == verdict


def replayed(layers, claimed, margins=(), run=None, **question):
    step = Step(0, 1, "spread", Rational(1))
    evidence, network = Evidence(GLOBAL, margins, [step], None), soundly.load_network(layers)
    return replay(network, Question(**question), evidence, Rational(claimed), False, run or Run())


def test_what_a_replay_demands():
    assert replayed(PLANE, 1, [(0, 1), (1, 0)]).square() == 1
    with pytest.raises(Rejected, match="do not add up"):
        replayed(PLANE, 1 - STEP)
    with pytest.raises(Rejected, match="too many margins"):
        replayed(PLANE, 1, [(0, 1)] * 3)
    with pytest.raises(Rejected, match="not below 1"):
        replayed(PLANE, 1, metric=np.ones(2))


def test_a_replay_shows_its_progress():
    shares, taken = [], [Step(k, k + 1, "spread", Rational(9)) for k in (0, 1)]
    run = Run(progress=lambda share, _: shares.append(share()))
    network = soundly.load_network(ABSOLUTE)
    replay_steps(network, Question(), Evidence(GLOBAL, [], taken, None), False, run)
    assert shares == [0, 0.5]


def test_the_slope_of_a_pair():
    proof = state([np.array([[3, 0], [1, 2]])])
    for pair, square in [([[1, 1], [1, 1]], 0), ([[3, 5], [1, 5]], 10), ([[1, 1], [1, 3]], 10)]:
        proof.try_pair(exact_array(pair))
        assert proof.lower_square == square
    assert proof.evidence().pair.tolist() == [[3, 5], [1, 5]]
    margin = state([np.array([[3, 0], [1, 2]])], margin=(0, 1))
    margin.try_pair(exact_array([[3, 5], [1, 5]]))
    assert margin.lower_square == 4


@pytest.mark.parametrize(
    ("pair", "fault"),
    [
        ([[0, 0]], "not two inputs"),
        ([[0, 0], [1, 1 + STEP]], "outside"),
        ([[0, 0], [0, F(1, 2**4400)]], "too many digits"),
    ],
)
def test_pairs_that_are_refused(pair, fault):
    with pytest.raises(Rejected, match=fault):
        state(PLANE, region=box([0, 0], [1, 1])).try_pair(exact_array(pair))


def doubting(monkeypatch, radii):
    """As if the outputs were known only this well."""

    def enclose(network, points):
        return network.evaluate(points), exact_array(radii)

    monkeypatch.setattr(checker, "enclose_outputs", enclose)


@pytest.mark.parametrize(("margin", "square"), [(None, 7**2), ((0, 1), 1)])
def test_doubt_counts_against_a_pair(margin, square, monkeypatch):
    doubting(monkeypatch, [[1, 2], [2, 4]])
    proof = state([np.array([[10], [0]])], margin=margin)
    proof.try_pair(exact_array([[0], [1]]))
    assert proof.lower_square == square


@pytest.mark.parametrize(
    ("rows", "point", "radii", "expected"),
    [
        ([[2]], [3], [0], (1, 9, None)),
        ([[2]], [-3], [2], (0, 4, None)),
        ([[2]], [0], [0], (0, 0, None)),
        ([[2]], [1], [3], (1, 0, None)),
        ([[0], [2], [1]], [9], [1, 2, 3], (1, F(4**2, 2 * 5), 2)),
    ],
)
def test_a_radius_is_the_lead_over_its_slope(rows, point, radii, expected, monkeypatch):
    doubting(monkeypatch, radii)
    found = state([np.array(rows)], point=exact_array(point)).radius()
    assert (found.winner, found.square, found.rival) == expected


def test_a_radius_with_a_margin_of_its_own_or_with_no_slope():
    proof = state([np.array([[3], [1]])], point=exact_array([1]))
    proof.accept(Step(0, proof.margin_node((0, 1)), "sdp", Rational(4)))
    assert proof.radius().square == 1
    for bias, square in ((1, None), (0, 0)):
        assert state([([[0]], [bias])], point=exact_array([1])).radius().square == square


@pytest.mark.parametrize(
    ("region", "room"),
    [
        (box([2, -9], [9, 9]), 2),
        (box([-9, -9], [9, 8]), 3),
        (box([-9, -9], [99, 99], [1, 1], 9), 4),
        (box([-9, -9], [99, 99], [3, 4], math.nextafter(2**0.5, 2)), pytest.approx(0, abs=1e-15)),
    ],
)
def test_a_radius_ends_with_the_region(region, room):
    found = state([([[0, 0]], [1])], point=exact_array([4, 5]), region=region).radius()
    assert math.sqrt(found.square) == room


def mixing(slopes=(0, 1), inner=-1, kept=2, outer=1):
    """kept + outer·s·(a + inner·b), where node 1 is the input a, and node 2 its mirror image b."""

    def term(source, factors):
        return source, Identity() if factors == 1 else Scale(np.full(2, factors, float))

    swap = Affine(2, ((0, Dense(np.array([[0.0, 1], [1, 0]]))),))
    nodes = [Input(2), Affine(2, ((0, Identity()),)), swap]
    nodes.append(Affine(2, ((1, Identity()), term(2, inner))))
    nodes.append(Gate(2, 3, *(np.full(2, end, float) for end in slopes)))
    return Piece((*nodes, Affine(2, ((kept, Identity()), term(4, outer)))))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"kept": 1, "outer": -1},
        {"kept": 1},
        {"outer": -1},
        {"inner": 1},
        {"inner": [-1, 3]},
        {"kept": 1, "outer": [-1, 3]},
        {"slopes": ([0, -2], 1)},
        {"slopes": (0, [1, 3])},
    ],
)
def test_only_a_true_maximum_or_minimum_is_spread_as_one(changes):
    piece = mixing(**changes)
    truth = np.linalg.norm(piece.at_corners(np.arange(4), np.eye(2)), 2, axis=(1, 2)).max() ** 2
    assert spread(piece) >= truth - 1e-9
    assert (spread(piece) == 2) == (changes in ({}, {"kept": 1, "outer": -1}))


def test_a_spread_adds_the_weights_of_an_extreme_that_is_used_twice():
    nodes = mixing().nodes
    piece = Piece((*nodes, nodes[-1], Affine(2, ((5, Identity()), (6, Identity())))))
    assert spread(piece) == 8


def test_a_spread_is_exact_up_to_2000_weights():
    layer = Affine(2000, ((0, Scale(np.full(2000, 0.1))),))
    assert spread(Piece((Input(2000), layer))) == F(0.1) ** 2


def test_a_spread_by_hand():
    """The rows' sizes sum to 3 and 7, and the gate's squares are 4 and 1."""
    layer = Affine(2, ((0, Dense(np.array([[1.0, -2], [3, 4]]))),))
    piece = Piece((Input(2), layer, Gate(2, 1, np.array([-2.0, 0]), np.ones(2))))
    assert spread(piece) == 4 * 2 * 3 + 1 * 4 * 7
