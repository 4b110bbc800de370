"""A proof that is out of form is rejected, with its fault named, even where its claim is true."""

from dataclasses import replace

import numpy as np
import pytest
from builders import RELU, unsafe
from forgery import entries, tree

import soundly
from soundly.models.network.proof import Entries, ExactLeaf, NeuronTree
from soundly.models.numbers import Rational
from soundly.models.run import Run
from soundly.verify.network import neurons, replay
from soundly.verify.network.rule import Bound, Relaxation
from soundly.verify.verdict import Rejected

NETWORK, NAN = soundly.load_network(RELU), np.nan
CLAIM = unsafe([(-1, 1)], "(or (>= Y_0 9) (and (>= Y_0 8) (>= Y_0 7)))")
EXACT = [ExactLeaf([Rational(1)])]


def whole(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, float)


SPLITS = [(1, 0, 0.0), (3, 1, 0.0), None, None, None]
GOOD = tree(SPLITS, [(node, disjunct) for node in (2, 3, 4) for disjunct in (0, 1)])
NEURONS = NeuronTree(
    0,
    whole(1),
    whole(0, 1),
    whole(0, 0),
    floats(0, -0.5),
    whole(2, 3, 4),
    np.array([[1.0, 0]] * 3),
    np.full((3, 1), -1, np.int8),
    entries(),
)


def faults(proof):
    found = []
    for exact in (False, True):
        try:
            found.append(replay.check_proof(NETWORK, CLAIM, proof, exact, Run()))
        except Rejected as fault:
            found.append(str(fault))
    return found


def with_neurons(**changes):
    return tree(refutations=[(0, 1)], steps=[replace(NEURONS, **changes)])


@pytest.mark.parametrize(
    "proof",
    [
        GOOD,
        replace(GOOD, ramp=(0, 1)),
        replace(GOOD, exact={4: {0: EXACT}}),
        replace(GOOD, multipliers=entries(*((k, c, 1 - c) for k in range(6) for c in (0, 1)))),
        replace(
            GOOD, cuts=entries((4, 1, 0)), slopes=entries((5, 1, 0)), pushes=entries((5, 1, 0))
        ),
        with_neurons(),
        with_neurons(split_node=whole(0, 2), leaf_node=whole(1, 3, 4)),
        with_neurons(
            split_node=whole(0, 1, 2),
            split_column=whole(0, 0, 0),
            split_point=floats(0, -0.5, 0.5),
            leaf_node=whole(3, 4, 5, 6),
            multipliers=np.array([[1.0, 0]] * 4),
            shares=np.full((4, 1), -1, np.int8),
        ),
    ],
)
def test_the_edges_of_the_form_are_accepted(proof):
    assert faults(proof) == ["accepted"] * 2


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        *(({"ramp": ramp}, "ramp") for ramp in ((-1, 1), (0.5, 0.5), (0, 2), (NAN, 1))),
        ({"roots": whole(0, 0)}, "one root"),
        ({"split_variable": whole(0, 1)}, "splits are incomplete"),
        ({"split_point": floats(0, 0)}, "splits are incomplete"),
        ({"children": whole(1, 1, -1, -1, -1)}, "before its parent"),
        ({"children": whole(1, 2, -1, -1, -1)}, "form a tree"),
        ({"split_variable": whole(0, 2, 0, 0, 0)}, "names no variable"),
        ({"split_variable": whole(0, -1, 0, 0, 0)}, "names no variable"),
        ({"split_point": floats(0, NAN, 0, 0, 0)}, "not finite"),
        ({"refutation_disjunct": whole(0, 1)}, "refutations are incomplete"),
        ({"refutation_disjunct": whole(0, 1, 0, 1, 0, 2)}, "no disjunct"),
        ({"refutation_disjunct": whole(0, 1, 0, 1, 0, -1)}, "no disjunct"),
        ({"refutation_node": whole(2, 2, 4, 4, 3, 3)}, "not in order"),
        ({"refutation_node": whole(2, 2, 3, 3, 4, 5)}, "names no node"),
        ({"exact": {5: {0: EXACT}, 4: {0: EXACT}}}, "names no node"),
        ({"refinements": {5: [NEURONS]}}, "names no node"),
        ({"exact": {4: {0: EXACT, 2: EXACT}}}, "no disjunct"),
        ({"slopes": Entries(whole(0, 0), whole(0), floats(0))}, "slopes are incomplete"),
        ({"slopes": Entries(whole(0), whole(0), floats(0, 0))}, "slopes are incomplete"),
        ({"slopes": entries((1, 0, 0), (0, 0, 0))}, "slopes are not in order"),
        ({"pushes": entries((6, 0, 0))}, "pushes are not in order"),
        ({"pushes": entries((0, 2, 0))}, "pushes is out of range"),
        ({"cuts": entries((0, 2, 0))}, "cuts is out of range"),
        ({"cuts": entries((0, 0, 0), (0, 1, np.inf))}, "cuts is not finite"),
        ({"multipliers": entries((0, 2, 1))}, "multipliers is out of range"),
        *(({"multipliers": entries((0, 0, 1), (1, 1, m))}, "not in [0, 1]") for m in (-1, 2)),
    ],
)
def test_a_tree_out_of_form(changes, fault):
    assert all(fault in found for found in faults(replace(GOOD, **changes)))


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"disjunct": 2}, "no disjunct"),
        ({"columns": whole(0)}, "out of range"),
        ({"columns": whole(2)}, "out of range"),
        ({"split_column": whole(0)}, "splits are incomplete"),
        ({"split_point": floats(0)}, "splits are incomplete"),
        ({"split_node": whole(0, 3), "leaf_node": whole(1, 2, 4)}, "before its parent"),
        ({"leaf_node": whole(2, 3, 3)}, "form a tree"),
        ({"split_column": whole(0, 1)}, "names no variable"),
        ({"split_point": floats(0, NAN)}, "not finite"),
        ({"multipliers": np.ones((3, 1))}, "a multiplier for each row"),
        *(({"multipliers": np.array([[1.0, m]] * 3)}, "not in [0, 1]") for m in (-1, 2)),
        ({"pushes": entries((0, 1, 0))}, "pushes is out of range"),
        ({"multipliers": np.array([[1.0, 0], [0, 0], [1, 0]])}, "leaf of a tree of neurons"),
    ],
)
def test_a_tree_of_neurons_out_of_form(changes, fault):
    assert all(fault in found for found in faults(with_neurons(**changes)))


@pytest.mark.parametrize("second", [1, 2])
def test_both_checkers_have_the_same_limit_on_depth(second, monkeypatch):
    proof = with_neurons(split_node=whole(0, second), leaf_node=whole(3 - second, 3, 4))
    monkeypatch.setattr(neurons, "MAX_DEPTH", 2)
    assert faults(proof) == ["accepted"] * 2
    monkeypatch.setattr(neurons, "MAX_DEPTH", 1)
    assert all("deep" in found for found in faults(proof))


def test_open_goals_may_not_fill_the_memory(monkeypatch):
    """Two goals wait, each with two limits on two variables."""
    monkeypatch.setattr(replay, "MAX_WAITING_BYTES", 64)
    assert faults(GOOD)[0] == "accepted"
    monkeypatch.setattr(replay, "MAX_WAITING_BYTES", 63)
    assert "too many" in faults(GOOD)[0]


def test_a_leaf_that_is_left_open_is_named():
    proof = tree(SPLITS, [(2, 0), (2, 1), (3, 0), (3, 1), (4, 0)])
    assert faults(proof) == ["the leaf at node 4 is not refuted"] * 2


def test_progress_ends_at_the_whole_tree():
    shares = []
    replay.check_proof(NETWORK, CLAIM, GOOD, False, Run(progress=lambda f, _: shares.append(f())))
    assert shares == [1 / 5, 3 / 5, 1]


@pytest.mark.parametrize(
    ("proof", "fault"),
    [
        (GOOD, "the leaf at node"),
        (tree(refutations=[], steps=[NEURONS, replace(NEURONS, disjunct=1)]), "tree of neurons"),
    ],
)
def test_in_floats_a_bound_of_zero_closes_nothing(proof, fault, monkeypatch):
    def zero(self, goals, *_):
        return Bound(np.zeros(len(goals)), np.zeros((len(goals), 1)), {})

    assert faults(proof)[0] == "accepted"
    monkeypatch.setattr(Relaxation, "bound", zero)
    assert fault in faults(proof)[0]
