"""The search drives these steps, so no order of calls may end in a false verdict."""

from fractions import Fraction

import numpy as np
import pytest
from builders import IDENTITY, RELU, unsafe

import soundly
from soundly.models.network.proof import Hints
from soundly.models.run import Run
from soundly.verify.network.claims import PropertyProof
from soundly.verify.network.loans import Loan
from soundly.verify.network.neurons import NeuronProof
from soundly.verify.network.rule import Bound
from soundly.verify.verdict import Rejected

pytestmark = pytest.mark.usefixtures("quiet")

FIRST, RAMP = np.array([0]), (0.25, 0.75)


def started(*assertions):
    proof = PropertyProof(soundly.load_network(IDENTITY), unsafe([None], *assertions), Run())
    case = proof.begin(0, RAMP, 0)
    case.take()
    return proof, case


def test_every_box_needs_its_proof():
    proof, case = started("(or (<= 0 X_0 1) (<= 2 X_0 3))", "(>= Y_0 5)")
    for number, verdict in ((0, "unknown"), (0, "unknown"), (1, "proved")):
        case = proof.begin(number, RAMP, 0)
        case.take()
        case.refute(FIRST, FIRST, Hints(np.ones((1, 1))))
        assert proof.verdict == verdict


def test_a_goal_that_is_given_up_stays_unproved():
    proof, case = started("(<= 0 X_0 1)", "(>= Y_0 0.5)")
    case.branch(np.full((2, 1, 1), np.nan), np.array([-1]), np.zeros(1), FIRST)
    assert not case.waiting and proof.verdict == "unknown"


def test_an_open_goal_cannot_be_dropped_by_taking_another():
    _, case = started("(<= 0 X_0 1)", "(>= Y_0 0.5)")
    with pytest.raises(Rejected, match="left open"):
        case.take()


def test_a_negative_multiplier_is_refused():
    _, case = started("(<= 0 X_0 1)", "(<= Y_0 5)")
    with pytest.raises(Rejected, match="multiplier"):
        case.refute(FIRST, FIRST, Hints(-np.ones((1, 1))))


@pytest.mark.parametrize("multiplier", [-1, 1.5, np.nan])
def test_so_is_one_bad_multiplier_among_good_ones(multiplier):
    _, case = started("(<= 0 X_0 1)", "(<= Y_0 5)", "(<= Y_0 6)")
    with pytest.raises(Rejected, match="multiplier"):
        case.refute(FIRST, FIRST, Hints(np.array([[1, multiplier]])))


def halved(case, point, cuts=(np.nan, np.nan)):
    """The limits of the goals that wait."""
    case.branch(np.reshape(cuts, (2, 1, 1)), FIRST, np.array([point]), FIRST + 1)
    return case.waiting[-1].limits[..., 0].T.tolist()


@pytest.mark.parametrize(
    ("point", "expected"), [(1, [[0, 1], [1, 4]]), (9, [[0, 4], [9, 4]]), (-9, [[0, -9], [0, 4]])]
)
def test_halves_cover_their_goal_and_no_more(point, expected):
    _, case = started("(<= 0 X_0 4)", "(<= Y_0 5)")
    assert halved(case, point) == expected and case.waiting[0].labels.tolist() == [1, 2]


def test_every_split_needs_a_finite_point():
    _, case = started("(<= 0 X_0 4)", "(<= Y_0 5)")
    halved(case, 1)
    case.take()
    with pytest.raises(Rejected, match="finite"):
        case.branch(
            np.full((2, 2, 1), np.nan), np.zeros(2, int), np.array([1, np.nan]), FIRST + [3, 5]
        )


@pytest.mark.parametrize(
    ("rows", "refuted", "cuts", "expected"),
    [
        ("(<= (* 2 Y_0) 6)", [0], (9, -9), (1, 3)),
        ("(<= (* 2 Y_0) 6)", [0], (9, 4), (1, 4)),
        ("(<= (* 2 Y_0) 6)", [0], (-9, 9), (1, 5)),
        ("(<= (* 2 Y_0) 6)", [0], (np.nan, np.nan), (1, 5)),
        ("(<= (* 2 Y_0) 6)", [], (9, -9), (1, 5)),
        ("(>= (* 2 Y_0) 6)", [0], (9, -9), (3, 5)),
        ("(>= (* 2 Y_0) 6)", [0], (2, -9), (2, 5)),
        ("(or (>= Y_0 4) (>= Y_0 3))", [0, 1], (9, -9), (3, 5)),
        ("(or (<= Y_0 2) (<= Y_0 3))", [0, 1], (9, -9), (1, 3)),
        ("(or (<= Y_0 2) (<= Y_0 3))", [0], (9, -9), (1, 5)),
        ("(or (<= Y_0 2) (>= Y_0 4))", [0, 1], (9, -9), (1, 5)),
        ("(or (<= Y_0 3) (>= Y_0 8))", [0, 1], (9, -9), (1, 3)),
        ("(>= (* 1e400 Y_0) 1e400)", [0], (9, -9), (1, 5)),
    ],
)
def test_a_cut_keeps_every_unsafe_input(rows, refuted, cuts, expected):
    _, case = started("(<= 1 X_0 5)", rows)
    disjuncts = np.array(refuted, int)
    case.refute(0 * disjuncts, disjuncts, Hints(np.ones((len(refuted), 1))))
    (low, _), (_, high) = halved(case, 3, cuts)
    assert max(expected[0] - 1e-9, 1) <= low <= expected[0]
    assert min(expected[1] + 1e-9, 5) >= high >= expected[1]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("corner", "value"), [(1, 1e-17), (-1 / 3, 1), (0.1, 1), (0.7, 5)])
def test_a_cut_is_rounded_outward(sign, corner, value):
    """However little of the bound's own allowance is left."""
    low, high = sorted((sign * corner, sign * 9))
    _, case = started(f"(<= {Fraction(low)} X_0 {Fraction(high)})", "(<= Y_0 99)")
    case._confine(FIRST, FIRST, np.array([-value]), np.array([[3.0 * sign]]))
    face = sign * case.unrefuted()[int(sign > 0), 0, 0]
    assert 0 <= Fraction(face) - Fraction(corner) - Fraction(value) / 3 < 1e-15


def test_goals_are_taken_newest_first_and_none_is_lost():
    proof, case = started("(<= 0 X_0 4)", "(<= Y_0 5)")
    case.goals_at_once, taken = 3, []
    for children in ([1], [5, 3], [7, 9, 11]):
        count = len(children)
        case.branch(
            np.full((2, count, 1), np.nan), np.zeros(count, int), np.ones(count), np.array(children)
        )
        case.take()
        taken.append(case.batch.labels.tolist())
    assert taken == [[1, 2], [3, 4, 5], [7, 8, 9]]
    assert case.lend(9).goals.labels.tolist() == [10, 11, 12, 6] and not proof.proved


def test_one_open_disjunct_keeps_a_goal_open():
    proof, case = started("(<= 0 X_0 1)", "(or (>= Y_0 5) (>= Y_0 0.5))")
    case.refute(FIRST, FIRST, Hints(np.ones((1, 1))))
    assert not proof.proved
    with pytest.raises(Rejected, match="left open"):
        case.take()
    part = case.stub().borrow(Loan(case._ledger.lend(case.batch), case.batch), Run())
    part.take()
    with pytest.raises(Rejected, match="left open"):
        part.receipt()


def test_a_counterexample_is_kept():
    proof, _ = started("(<= 0 X_0 1)", "(>= Y_0 0.5)")
    assert [proof.try_input(np.array([x])) for x in (0.25, 0.75, 0.25)] == [False, True, False]
    assert proof.verdict == "violated" and proof.violation.input == [0.75]


def neuron_tree():
    """Of a true claim, with nodes 1 and 2 open."""
    proof = PropertyProof(soundly.load_network(RELU), unsafe([(-1, 1)], "(>= Y_0 5)"), Run())
    (case := proof.begin(0, RAMP, 0)).take()
    (tree := NeuronProof(case, 0, 0, np.array([1]))).split(FIRST, FIRST, np.zeros(1))
    return proof, case, tree


def refute(tree, nodes, multiplier=1):
    ones = np.ones((len(nodes), 1))
    return tree.refute(np.array(nodes), multiplier * ones, -ones, 0 * ones)


@pytest.mark.parametrize("nodes", [[1, 1], [1, 0], [1, 3], [1, -1], [1, -4], [1, 99]])
def test_only_open_nodes_are_split_or_closed_and_each_once(nodes):
    proof, _, tree = neuron_tree()
    with pytest.raises(Rejected, match="no open node"):
        tree.split(np.array(nodes), np.zeros(2, int), np.zeros(2))
    with pytest.raises(Rejected, match="no open node"):
        refute(tree, nodes)
    assert not proof.proved


@pytest.mark.parametrize("node", [-1, 3])
def test_a_node_that_does_not_exist_has_no_bound(node):
    with pytest.raises(Rejected, match="no open node"):
        refute(neuron_tree()[2], [1, node], 0)


def test_nor_can_the_next_node_be_lent_before_it_exists():
    _, _, tree = neuron_tree()
    tree.split(FIRST + 1, FIRST, np.zeros(1))
    for count in range(5, 16, 2):
        with pytest.raises(Rejected, match="no open node"):
            tree.lend(FIRST + count)
        tree.split(FIRST + count - 1, FIRST, np.zeros(1))


@pytest.mark.parametrize(("column", "point"), [(-1, 0), (1, 0), (0, np.nan)])
def test_a_neuron_is_split_only_at_a_point_of_a_column(column, point):
    with pytest.raises(Rejected, match="a split"):
        neuron_tree()[2].split(np.array([1, 2]), np.array([0, column]), np.array([0.0, point]))


def test_every_half_of_a_batch_of_splits_needs_its_bound():
    proof, _, tree = neuron_tree()
    tree.split(np.array([1, 2]), np.zeros(2, int), np.array([-0.5, 0.5]))
    assert tree.limits(np.array([4, 5]))[..., 0].T.tolist() == [[-0.5, 0], [0, 0.5]]
    for node in (3, 4, 5, 6):
        assert not proof.proved
        refute(tree, [node])
    assert proof.proved


def test_a_tree_of_neurons_ends_with_its_goal():
    proof, case, tree = neuron_tree()
    part = tree.stub().borrow(tree.lend(FIRST + 1))
    refute(part, [0])
    halved(case, 0)
    case.take()
    with pytest.raises(Rejected, match="has been left"):
        refute(tree, [2])
    with pytest.raises(Rejected, match="has been left"):
        tree.take_back(part.receipt())
    assert not tree.proved and case.batch.open.all() and not proof.proved


def test_a_claim_too_large_for_a_batch_is_taken_a_row_at_a_time():
    layers = [np.ones((2**19, 1)), np.ones((1, 2**19))]
    proof = PropertyProof(soundly.load_network(layers), unsafe([(0, 1)], "(< Y_0 0)"), Run())
    case = proof.begin(0, RAMP, 0)
    assert case.goals_at_once == case.refutations_at_once == 1


def test_a_bound_of_zero_closes_no_node(monkeypatch):
    proof, case, tree = neuron_tree()
    monkeypatch.setattr(case, "combination", lambda *_: Bound(np.zeros(2), np.zeros((2, 1)), {}))
    refute(tree, [1, 2])
    assert not proof.proved
