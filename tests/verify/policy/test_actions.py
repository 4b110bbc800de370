"""The steps about actions, and the values that follow, on a model that is worked by hand."""

from fractions import Fraction

import numpy as np
import pytest
from forgery import tree

from soundly import InputError, Y, load_network, mdp
from soundly.models.mdp.objectives import Discounted, Soft, Total
from soundly.models.network.perturbation import Perturbation
from soundly.models.network.proof import Hints
from soundly.models.numbers import rational
from soundly.models.policy.controller import fit
from soundly.models.policy.evidence import ActionEvidence, Goal
from soundly.models.run import Run
from soundly.solvers.mdp.advisor import Advisor
from soundly.verify.mdp.valuation import Valuer
from soundly.verify.network.claims import PropertyProof
from soundly.verify.policy import actions as checker
from soundly.verify.policy.actions import Actions, NoisyActions
from soundly.verify.policy.ranges import check_ranges
from soundly.verify.verdict import Rejected


def step(after, reward):
    return {"to": {after: 1}, "reward": reward}


MODEL = mdp.load_model(
    {
        "start": "a",
        "states": {
            "a": {0: step("end", 1), 1: step("b", 0), 2: step("end", 3)},
            "b": {0: step("end", 10), 1: step("end", 20)},
            "end": {},
        },
    }
)
SCORES = [([[1], [-1], [0]], [0, 0, 1])]
"""x, -x and 1. State b lacks the last action."""


def clean(a=2, b=0.5, network=SCORES, **options):
    seen = {"a": [a], "b": [b]}
    return Actions(fit(MODEL, load_network(network, **options), seen), Run())


def noisy(eps, **options):
    return NoisyActions(clean(**options), Perturbation.within([rational(eps)]))


def listed(mask):
    return [np.flatnonzero(row).tolist() for row in mask]


def columns(*rows):
    return np.array(rows).T


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (2, 0.5, [[0], [0]]),
        (-3, -0.5, [[1], [1]]),
        (1, 0, [[0, 2], [0, 1]]),
        (1 - 2**-53, 5e-324, [[2], [0]]),
        (1 + 2**-52, -5e-324, [[0], [1]]),
    ],
)
def test_the_best_of_a_states_own_actions_with_every_tie(a, b, expected):
    actions = clean(a, b)
    assert listed(actions.possible) == listed(actions.taken) == expected
    assert not actions.undecided.any()


def test_a_tie_that_enclosures_cannot_confirm_is_possible_but_not_taken():
    twins = [([[1], [1]], [0, 0]), ([[1, 0], [0, 1], [0, 0]], [0, 0, 0])]
    actions = clean(network=twins, activation="sigmoid")
    assert listed(actions.possible) == listed(actions.undecided) == [[0, 1], [0, 1]]
    assert not actions.taken.any()


def test_an_output_known_less_well_can_still_win_surely():
    """The first output is in doubt by 1e-35 or so, and leads the constant 0 by 1e-20."""
    layers = [([[1]], [0]), ([[1], [0], [0]], [0, 0, -1])]
    assert listed(clean(1e-20, -1e-20, layers, activation="tanh").taken) == [[0], [1]]


@pytest.mark.parametrize("row_and_output", [(-1, 0), (2, 0), (0, -1), (0, 3), (1, 2)])
def test_a_step_about_an_action_that_is_not_there(row_and_output):
    (row, output), proof = row_and_output, noisy(1)
    for attempt in (
        lambda: proof.by_bounds(*columns((0, 1, 0), (row, output, 1))),
        lambda: proof.by_bounds(*columns((0, 1, 0), (row, 1, output))),
        lambda: proof.by_inputs(*columns((0, 0), (row, output)), np.full((2, 1), 2.0)),
        lambda: proof.claim(Goal(row, output)),
    ):
        with pytest.raises(Rejected, match="lacks"):
            attempt()


def test_an_action_is_not_its_own_rival():
    with pytest.raises(Rejected, match="own rival"):
        noisy(1).by_bounds(*columns((0, 1, 0), (0, 0, 0)))


@pytest.mark.parametrize(("eps", "left"), [("0.999999", [0]), ("1", [0, 2])])
def test_bounds_exclude_no_action_that_can_tie(eps, left):
    proof = noisy(eps)
    proof.by_bounds(*columns((0, 1, 0), (0, 2, 0), (0, 0, 2), (1, 1, 0)))
    assert listed(proof.possible) == [left, [0, 1]]


def test_a_bound_of_zero_excludes_nothing(monkeypatch):
    monkeypatch.setattr(checker, "bound_forms", lambda *_: np.zeros(1))
    assert not noisy(1).by_bounds(*columns((0, 2, 0))).any()


def test_a_tie_counts_against_both_kinds_of_proof():
    (wins,), (leads,) = (noisy(1).claim(Goal(0, 2, kind)).cases for kind in (False, True))
    assert wins.disjuncts == ((Y[0] <= Y[2], Y[1] <= Y[2]),)
    assert leads.disjuncts == ((Y[2] <= Y[0],), (Y[2] <= Y[1],))
    assert [side.tolist() for side in wins.box.exact] == [[1], [3]]


@pytest.mark.parametrize(
    ("goal", "refuted", "left"),
    [(Goal(0, 1), [(0, 0)], [0, 2]), (Goal(0, 0, True), [(0, 0), (0, 1)], [0])],
)
def test_what_a_tree_excludes(goal, refuted, left):
    proof = noisy("0.5")
    proof.by_tree(goal, tree(refutations=refuted), False)
    assert listed(proof.possible) == [left, [0, 1]]


def test_a_search_must_be_finished_and_about_this_very_goal():
    def searched(network, claim, is_finished=True):
        whole, zero = PropertyProof(network, claim, Run()), np.zeros(1, int)
        case = whole.begin(0, (0.5, 0.75), 0)
        case.take()
        if is_finished:
            case.refute(zero, zero, Hints(np.array([[1.0, 0]])))
        assert whole.proved == is_finished
        return whole

    proof, goal = noisy(1), Goal(0, 1)
    for other in (
        searched(proof.network, proof.claim(goal), is_finished=False),
        searched(proof.network, noisy("0.5").claim(goal)),
        searched(load_network([([[0], [0], [0]], [1, 0, 0])]), proof.claim(goal)),
    ):
        with pytest.raises(Rejected, match="unfinished, or about something else"):
            proof.by_search(goal, other, tree())
    proof.by_search(goal, searched(proof.network, proof.claim(goal)), tree())
    assert listed(proof.possible)[0] == [0, 2]


@pytest.mark.parametrize(
    ("seen", "fault"),
    [(1 - 2**-53, "too far"), (1 + 2**-52, "another action"), (np.nan, "not finite")],
)
def test_one_false_observation_among_true_ones(seen, fault):
    def evidence(seen):
        return ActionEvidence(inputs={(1, 1): np.array([-0.5]), (0, 2): np.array([seen])})

    (proof := noisy(1)).replay(evidence(1.0), False)
    assert listed(proof.taken) == [[0, 2], [0, 1]]
    with pytest.raises(Rejected, match=fault):
        noisy(1).replay(evidence(seen), False)


def test_the_last_rows_bounds_are_replayed_too():
    rivals = {(1, 1): 0, (0, 1): 0}
    (proof := noisy("0.25")).replay(ActionEvidence(rivals), False)
    assert listed(proof.possible) == [[0, 2], [0]]
    with pytest.raises(Rejected, match="do not exclude"):
        noisy("0.5").replay(ActionEvidence(rivals), False)


def test_progress_is_the_share_of_the_trees():
    proof, shares = noisy("0.25"), []
    proof.run = Run(progress=lambda share, _: shares.append(share()))
    proof.replay(ActionEvidence(trees={Goal(0, 1): tree(), Goal(1, 1): tree()}), False)
    assert shares == [0, 0.5]


HALF = Discounted(Fraction(1, 2))


def ranges(possible, taken, objective=HALF, actions=None, asked=None):
    actions = actions or clean()
    for mask, outputs in ((actions.possible, possible), (actions.taken, taken)):
        mask[:] = [np.isin(np.arange(len(mask[0])), row) for row in outputs]
    advisor, asked = Advisor(Run()), [] if asked is None else asked

    def ask(name, *problem):
        asked.append(name)
        return advisor(name, *problem)

    return check_ranges(Valuer(actions.controller.mdp, ask, Run()), "n", actions, {"v": objective})


@pytest.mark.parametrize(
    ("possible", "taken", "proved", "reached"),
    [
        ([[0, 2], [0]], [[0, 2], [0]], (1, 3), (1, 3)),
        ([[0, 1, 2], [0, 1]], [[0, 1], [1]], (1, 10), (1, 10)),
        ([[0, 1, 2], [0, 1]], [[1, 2], [0]], (1, 10), (3, 5)),
        ([[0, 1], [0, 1]], [[0], []], (1, 10), (1, 1)),
        ([[0, 1], [0, 1]], [[0, 1], []], (1, 10), None),
        ([[0, 2], [0, 1]], [[], []], (1, 3), None),
    ],
)
def test_bounds_come_from_the_possible_actions_and_attacks_from_the_taken(
    possible, taken, proved, reached
):
    found = ranges(possible, taken)
    assert found.proved["v"].at_start == proved
    assert (found.reached["v"].at_start if found.reached else None) == reached
    assert found.is_attained == (proved == reached)


def test_one_policy_needs_one_witness():
    ranges([[0], [0]], [[0], [0]], asked=(asked := []))
    assert asked == ["n, possible, v, greatest"]


def test_a_soft_value_has_no_range():
    with pytest.raises(InputError, match="not found under noise"):
        ranges([[0], [0]], [[0], [0]], Soft(Fraction(1, 2), 1))


def test_a_least_total_of_infinity_less_infinity_is_no_bound():
    states = {"a": {0: step("a", 1), 1: step("a", 2)}, "b": {0: step("b", -1)}}
    model = mdp.load_model({"start": {"a": "1/2", "b": "1/2"}, "states": states})
    actions = Actions(fit(model, load_network([([[1], [1]], [0, 0])]), {"a": [0]}), Run())
    with pytest.raises(Rejected, match="cancel"):
        ranges([[0, 1]], [[0, 1]], Total(), actions)
