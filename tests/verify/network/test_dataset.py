"""The steps that add to what is known of a data set. None may be talked into a false radius."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from forgery import tree

import soundly
from soundly.models.dataset import read_dataset
from soundly.models.lipschitz.evidence import Question, evidence_in
from soundly.models.network.perturbation import DatasetEvidence, Perturbation, certificate_of
from soundly.models.network.proof import Hints
from soundly.models.numbers import Rational, exact_array
from soundly.models.property.unsafe_set import Box
from soundly.models.run import Run
from soundly.verify.lipschitz.proof import LipschitzProof, replay_steps
from soundly.verify.network import dataset
from soundly.verify.network.claims import PropertyProof
from soundly.verify.network.dataset import DatasetProof, replay
from soundly.verify.verdict import Rejected

MIRROR = soundly.load_network([np.array([[1], [-1]])])
"""Class 0 wins where x > 0."""
FIRST, BOTH = np.array([0]), np.array([0, 1])


def begun(points, eps=None, network=MIRROR, norm="inf", **options):
    inputs = np.array(points, float).reshape(len(points), -1)
    data = read_dataset(inputs if "delta" in options else (inputs, [0] * len(inputs)), network)
    near = Perturbation(norm, None if eps is None else Rational(eps), **options)
    return DatasetProof(network, data, near, Run())


def floats(*values):
    return np.array(values, float)


@pytest.mark.parametrize(
    ("points", "is_inside"), [([0, 1], True), ([-1e-9, 0.5], False), ([0.5, 1 + 1e-9], False)]
)
def test_every_input_must_lie_in_the_range(points, is_inside):
    network, clip = soundly.load_network([np.eye(2)]), (Rational(0), Rational(1))
    try:
        begun([[0.5, 0.5], points], 1, network, clip=clip)
    except Rejected as fault:
        assert not is_inside and "row 1" in str(fault)
    else:
        assert is_inside


def test_questions_that_make_no_sense_are_refused():
    with pytest.raises(Rejected, match="negative"):
        begun([1], -1)
    labelled = begun([1])
    with pytest.raises(Rejected, match="labels"):
        DatasetProof(MIRROR, labelled.data, Perturbation("inf", None, delta=Rational(1)), Run())


def test_the_verdict_waits_for_every_point():
    proof = begun([1, 0.25, -1, 0], "1/2")
    assert proof.correct.tolist() == [True, True, False, False]
    assert (proof.undecided.tolist(), proof.verdict) == ([0, 1], "unknown")
    proof.by_bounds(BOTH, floats(0.5, 0.5), "interval")
    assert (proof.undecided.tolist(), proof.verdict) == ([1], "unknown")
    proof.by_attack(FIRST + 1, floats([-0.125]))
    assert (proof.undecided.tolist(), proof.verdict) == ([], "solved")
    assert proof.distances[[0, 2]].tolist() == [math.inf, 0]
    assert begun([1, -1]).verdict == "solved"


def test_a_tie_that_no_enclosure_settles_is_neither_right_nor_wrong():
    network = soundly.load_network(
        [np.ones((2, 1)), np.diag([1, 2]) @ [[2, 0], [0, 1]]], activation="tanh"
    )
    proof = begun([1, -1], None, network)
    assert not proof.correct.any() and not proof.wrong.any() and proof.verdict == "unknown"
    proof = begun(
        [1, 0],
        None,
        soundly.load_network([np.ones((1, 1)), np.array([[1], [0]])], activation="tanh"),
    )
    assert proof.correct.tolist() == [True, False] and proof.verdict == "unknown"


@pytest.mark.parametrize("method", ["interval", "linear"])
def test_bounds_stop_short_of_a_tie(method):
    proof = begun([1, 1, 1])
    holds = proof.by_bounds(np.arange(3), floats(0, 1 - 1e-9, 1), method)
    assert holds.tolist() == proof.certified.tolist() == [True, True, False]
    for radius, spare in ((-1, 0), (math.nan, 0), (2, -1)):
        with pytest.raises(Rejected, match="negative"):
            proof.by_bounds(BOTH, floats(0, radius), method, spare)


def test_linear_bounds_must_beat_every_rival():
    proof = begun([1], None, soundly.load_network([([[0], [0], [1]], [2, 0, 0])]))
    assert [proof.by_bounds(FIRST, floats(r), "linear")[0] for r in (1, 0.5)] == [False, True]


def test_only_linear_bounds_see_terms_cancel():
    proof = begun([1], None, soundly.load_network([([[1], [1]], [1, 0])]))
    assert [proof.by_bounds(FIRST, floats(9), m)[0] for m in ("interval", "linear")] == [0, 1]


@pytest.mark.parametrize("method", ["interval", "linear"])
@pytest.mark.parametrize(("spare", "holds"), [(0.12, True), (0.13, False)])
def test_a_margin_to_spare_is_a_share_of_the_two_largest_outputs(method, spare, holds):
    """The lead is 1, and the largest output 4."""
    proof = begun([0], None, soundly.load_network([(np.zeros((3, 1)), [4, 3, 0])]))
    assert proof.by_bounds(FIRST, floats(1), method, spare)[0] == holds


def test_a_radius_counts_only_from_eps_and_only_if_it_is_larger():
    proof = begun([1], "1/3")
    for radius, method, kept in (
        (1 / 3, "interval", (0, 0)),
        (math.nextafter(1 / 3, 1), "interval", (2, math.nextafter(1 / 3, 1))),
        (0.75, "linear", (3, 0.75)),
        (0.75, "interval", (3, 0.75)),
        (0.5, "interval", (3, 0.75)),
    ):
        proof.by_bounds(FIRST, floats(radius), method)
        assert (proof.methods[0], proof.radii[0]) == kept


def test_an_infinite_radius_is_kept_finite():
    proof = begun([1], clip=(Rational(1), Rational(2)))
    assert proof.by_bounds(FIRST, floats(math.inf), "interval") and math.isfinite(proof.radii[0])


def slopes_of(network):
    evidence = evidence_in(soundly.lipschitz(network, progress=False).certificate)
    return replay_steps(network, Question(), evidence, False, Run())


@pytest.mark.parametrize(("norm", "inputs"), [("inf", 4), ("2", 1), ("1", 1)])
@pytest.mark.parametrize(
    ("options", "lead", "stretch"), [({}, 3, 2), ({"delta": Rational(5)}, 5, 1)]
)
def test_a_lipschitz_bound_gives_the_documented_radius(norm, inputs, options, lead, stretch):
    network = soundly.load_network([3 * np.eye(4)])
    proof = begun([[1, 0, 0, 0]], None, network, norm, **options)
    proof.by_lipschitz(slopes_of(network))
    assert 0.999 < (Fraction(proof.radii[0]) * 3 / lead) ** 2 * stretch * inputs < 1


class Exactly:
    """Stands for a Lipschitz bound with no slack, which no search would find."""

    network, question, output = MIRROR, Question(), 0

    def __init__(self, square):
        self.square = lambda _: square


def test_the_lipschitz_radius_is_rounded_down_and_needs_a_lead():
    proof = begun([1, 0, -1])
    proof.by_lipschitz(Exactly(None))
    assert not proof.certified.any()
    proof.by_lipschitz(Exactly(Rational(2)))
    assert proof.certified.tolist() == [True, False, False] and proof.radii[0] < proof.leads[0] / 2


def test_a_lipschitz_bound_must_be_global_and_of_this_network():
    box = Box.closed(exact_array([0]), exact_array([1]))
    local = LipschitzProof(MIRROR, Question(region=box), np.zeros(0), Run())
    other = LipschitzProof(soundly.load_network([np.ones((2, 1))]), Question(), np.zeros(0), Run())
    for slopes in (local, other):
        with pytest.raises(Rejected, match="something else"):
            begun([1]).by_lipschitz(slopes)


def searched(network, claim):
    case = (proof := PropertyProof(network, claim, Run())).begin(0, (0, 1), 0)
    case.take()
    case.refute(FIRST, FIRST, Hints(np.ones((1, 1))))
    return proof


def test_a_search_counts_only_if_it_is_finished_and_about_this_point():
    proof, steep = begun([1, 3]), soundly.load_network([([[1], [-1]], [9, 0])])
    for network, point, radius in ((MIRROR, 0, 2), (MIRROR, 0, 0.5), (MIRROR, 1, 2), (steep, 0, 2)):
        with pytest.raises(Rejected, match="unfinished"):
            proof.by_search(0, 2, searched(network, proof.claim(point, radius)))
    for radius in (0, 0.5):
        proof.by_search(0, radius, searched(MIRROR, proof.claim(0, radius)))
        assert (proof.methods[0], proof.radii[0]) == (4, radius)
    for radius in (-1, math.inf, math.nan):
        with pytest.raises(Rejected, match="radius"):
            proof.claim(0, radius)


def test_a_proof_at_eps_shows_no_larger_radius():
    proof = begun([1], "1/2")
    proof.by_tree(0, 7.0, tree(), False)
    assert proof.radii[0] == 0.5


def test_the_nearest_attack_is_kept_whole():
    proof = begun([1])
    for x, holds, kept in ((0.5, 0, None), (-0.5, 1, -0.5), (-3, 1, -0.5), (-0.1, 1, -0.1)):
        assert proof.by_attack(FIRST, floats([x])) == holds
        assert (float(proof.attacks[0][0]) if proof.attacks else None) == kept
    assert 1 - Fraction(-0.1) <= proof.distances[0] < 1.1001
    with pytest.raises(Rejected, match="finite"):
        proof.by_attack(BOTH * 0, floats([-1], [math.nan]))


def test_an_attack_is_stored_in_float32_only_if_all_of_it_fits():
    proof = begun([[1, 0], [1, 0]], None, soundly.load_network([np.eye(2)]))
    proof.by_attack(BOTH, floats([0, 0.1], [0, 0.5]))
    assert proof.attacks[0].tolist() == [0, 0.1] and proof.attacks[1].dtype == np.float32


@pytest.mark.parametrize(("x", "holds", "distance"), [(0, 1, 1), (-1e-30, 0, math.inf)])
def test_an_attack_on_the_edge(x, holds, distance):
    proof = begun([1], 1)
    assert (proof.by_attack(FIRST, floats([x]))[0], proof.distances[0]) == (holds, distance)


def test_a_misclassified_point_needs_no_attack():
    proof = begun([-1], 0)
    assert proof.by_attack(FIRST, floats([-1])) and not proof.attacks


def evidence(methods=(2, 0, 0), radii=(0.5, 0, 0), attacks=None, proofs=None):
    found = {point: floats(x) for point, x in (attacks or {}).items()}
    return DatasetEvidence(np.array(methods), floats(*radii), found, proofs or {}, None)


@pytest.mark.parametrize(
    "changes",
    [
        {"methods": (2, 0)},
        {"radii": (0.5, 0)},
        {"methods": (2, 0), "radii": (0.5, 0)},
        *({"attacks": {1: -0.25, point: -0.25}} for point in (-1, 3, 0)),
        *({"proofs": {point: tree()}} for point in (1, 3)),
        *({"methods": (2, method, 0), "radii": (0.5, 0.5, 0)} for method in (1, 2, 3, 4)),
        {"methods": (2, 1, 0)},
        {"methods": (4, 0, 0), "radii": (0.75, 0, 0), "proofs": {0: tree()}},
    ],
)
def test_evidence_is_rejected_if_any_of_it_fails(changes):
    with pytest.raises(Rejected):
        replay(begun([1, 0.25, 0.25], "1/2"), evidence(**changes), None, False)


@pytest.mark.parametrize("method", [2, 3, 4])
def test_true_evidence_is_replayed(method):
    proof = begun([0.25, 1], "1/2")
    true = evidence((0, method), (0, 0.5), {0: -0.25}, {1: tree()} if method == 4 else None)
    replay(proof, true, None, False)
    assert (proof.methods.tolist(), list(proof.attacks)) == ([0, method], [0])


def test_a_part_is_adopted_point_by_point():
    proof, which = begun([5, 1, 0.25, 2], "1/2"), np.array([1, 2, 3])
    hashes = {"network": MIRROR.digest, "data": proof.data_of(which).digest}
    found = evidence((2, 0, 3), (0.5, 0.5, 0.5), {1: -0.25})
    part = certificate_of(proof.perturbation, found, hashes, {})
    assert proof.adopt(which, part).tolist() == [True, False, True]
    assert (proof.methods.tolist(), list(proof.attacks)) == ([0, 2, 0, 3], [2])
    for other in ({"hashes": proof.hashes}, {"claim": part.claim | {"eps": "1/4"}}):
        with pytest.raises(Rejected, match="another whole"):
            proof.adopt(which, replace(part, **other))


@pytest.mark.parametrize("method", ["interval", "linear"])
def test_a_lead_of_exactly_zero_certifies_nothing(method, monkeypatch):
    proof = begun([1])
    monkeypatch.setattr(proof.rule, "least", lambda *_: np.zeros(1))
    monkeypatch.setattr(dataset, "bound_forms", lambda *_: np.zeros(1))
    assert not proof.by_bounds(FIRST, floats(0.5), method)
