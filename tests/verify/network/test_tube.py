"""The steps of a loop's proof, one at a time, in rationals so that the sets can be told by hand."""

import numpy as np
import pytest
from forgery import tree
from loops import loop

from soundly.jobs.loop.inputs import load_loop
from soundly.models.loop.evidence import Escape, Plan, Safety
from soundly.models.network.proof import Hints
from soundly.models.numbers import exact_array
from soundly.models.run import Run
from soundly.verify.network import loop as checker
from soundly.verify.network.loop import LoopProof, Tube, check_escape, check_safety
from soundly.verify.verdict import Rejected


def loaded(dynamics, start, safe=None, steps=4, **keys):
    safe = safe or {"x": [-9, 9]}
    return load_loop(loop(dynamics, start=start, safe=safe, steps=steps, **keys), None, None)


def tube_of(*arguments, **keys):
    return Tube(loaded(*arguments, **keys), True, Run())


def follow(tube, steps):
    tube.advance(tube.enclose(steps, (1,), True, False)[0, :, :, :1])


def still():
    return tube_of({"x": "x", "y": "y"}, {"x": [1, 5], "y": [2, 4]})


def cells(tube, counts, is_fresh):
    """Nothing moves, so each cell is its own image. A box is (x₀, y₀, x₁, y₁)."""
    found = tube.enclose(1, counts, is_fresh, False)[:, 0, :, :2]
    return sorted(map(tuple, found.reshape(-1, 4).tolist()))


@pytest.mark.parametrize(("pushes", "limit"), [(0, 64), (100, 256), (900, 256), (900, 8)])
def test_the_limits_are_the_documented_ones(pushes, limit):
    noise = {f"w{k}": [0, 1] for k in range(pushes)}
    model, b = loaded({"x": "x"}, {"x": 0}, disturbance=noise), 3
    n = max(n for n in range(1, limit + 1) if n * n * b * (b + pushes) <= 2**24)
    assert checker.most_steps(model, limit) == n
    c = max(c for c in range(4097) if c * n * (b + pushes) <= 2**24)
    assert checker.most_cells(model, n) == c


def test_a_fresh_grid_covers_the_set():
    assert cells(still(), (4, 2), True) == [
        (x, y, x + 1, y + 1) for x in (1, 2, 3, 4) for y in (2, 3)
    ]


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([(1, 2, 1, 2), (5, 4, 5, 4)], [(1, 2, 1, 2), (5, 4, 5, 4)]),
        ([(1.5, 2, 2, 2.25), (2, 2.5, 2.5, 2.75)], [(1.5, 2, 2.5, 2.75)]),
        ([(2, 3.25, 4, 3.5)], [(2, 3.25, 3, 3.5), (3, 3.25, 4, 3.5)]),
    ],
)
def test_other_cells_shrink_around_every_piece_that_meets_them(pieces, expected):
    tube = still()
    tube.pieces = np.array(pieces, float).reshape(-1, 2, 2)
    assert cells(tube, (2, 2), False) == expected


@pytest.mark.parametrize(
    ("steps", "counts"), [(0, (1, 1)), (4, (1, 1)), (1, (0, 1)), (1, (-1, -1)), (1, (5, 1))]
)
def test_stages_past_the_limits(steps, counts, monkeypatch):
    monkeypatch.setattr(checker, "MAX_STAGE", 3)
    monkeypatch.setattr(checker, "MAX_CELLS", 4)
    assert len(still().enclose(3, (2, 2), True, False)) == 4
    with pytest.raises(Rejected, match="a stage"):
        still().enclose(steps, counts, True, False)


def test_no_stage_goes_past_the_last_step():
    follow(tube := tube_of({"x": "x"}, {"x": 0}), 3)
    with pytest.raises(Rejected, match="too long"):
        follow(tube, 2)


def test_sets_are_finite_and_each_enclosure_serves_once():
    tube = tube_of({"x": "x + 1"}, {"x": 0})
    follow(tube, 1)
    with pytest.raises(Rejected, match="nothing has been enclosed"):
        tube.advance(np.ones((1, 2, 1)))
    tube.enclose(1, (1,), True, False)
    with pytest.raises(Rejected, match="no finite box"):
        tube.advance(np.array([[[0], [np.inf]]]))


@pytest.mark.parametrize(("limit", "unshown"), [("4", 4), ("4.000001", 0)])
def test_a_set_that_touches_a_strict_limit_is_not_safe(limit, unshown):
    follow(tube := tube_of({"x": "x + 1"}, {"x": 0}, {"where": f"x < {limit}"}), 4)
    assert tube.unshown == unshown


@pytest.mark.parametrize("step", [0, 1])
def test_repeated_sets_keep_their_period(step):
    tube = tube_of({"x": "-x"}, {"x": [1, 2]}, steps=7)
    for steps in [1] * step + [2]:
        follow(tube, steps)
    tube.enclose(1, (1,), True, False)
    tube.repeat(step)
    assert np.ravel(tube.sets).tolist() == [1, 2, -2, -1] * 4 and tube.unshown == 0
    with pytest.raises(Rejected, match="nothing has been enclosed"):
        tube.advance(np.array([[[-9.0], [9.0]]]))


def test_the_steps_before_the_cycle_do_not_recur():
    tube = tube_of({"x": "-clip(x, -1, 1)"}, {"x": 2}, steps=6)
    for steps in (1, 2):
        follow(tube, steps)
    tube.repeat(1)
    assert np.array(tube.sets)[:, 0, 0].tolist() == [2, -1, 1, -1, 1, -1, 1]


def climb(limit):
    """x is 0, 1, 2 and so on."""
    return loaded({"x": "x + 1"}, {"x": 0}, {"x": ["-inf", limit]})


@pytest.mark.parametrize(
    ("steps", "is_searched", "verdict"),
    [(4, True, "proved"), (4, False, "unknown"), (3, True, "unknown")],
)
def test_a_search_must_finish_and_reach_the_last_doubtful_step(steps, is_searched, verdict):
    proof = LoopProof(Tube(climb(9), False, Run()), steps, Run())
    case, each = proof.property.begin(0, (0.5, 0.75), 0), np.arange(steps + 1)
    case.take()
    if is_searched:
        case.refute(0 * each, each, Hints(np.ones((steps + 1, 1))))
    assert (proof.property.proved, proof.verdict) == (is_searched, verdict)


def test_one_network_has_at_most_so_many_steps(monkeypatch):
    whole = Safety(Plan(), 4, tree(refutations=[(0, k) for k in range(5)]))
    narrowly = climb(f"{4 * 10**30 - 1}/{10**30}"), Escape(4, exact_array([0])), Run()
    monkeypatch.setattr(checker, "MAX_STAGE", 2)
    monkeypatch.setattr(checker, "MAX_UNROLLED", 4)
    assert check_safety(climb(9), whole, False, Run()) and check_escape(*narrowly)
    monkeypatch.setattr(checker, "MAX_UNROLLED", 3)
    with pytest.raises(Rejected, match="too many steps"):
        check_safety(climb(9), whole, False, Run())
    with pytest.raises(Rejected, match="not shown to leave"):
        check_escape(*narrowly)


@pytest.mark.parametrize(("stage", "error"), [(4, 0), (3, 1e-9)])
def test_an_escape_is_exact_unless_it_is_longer_than_a_stage(stage, error, monkeypatch):
    monkeypatch.setattr(checker, "MAX_STAGE", stage)
    model = loaded({"x": "x + 0.1"}, {"x": 0}, {"x": [0, "0.35"]})
    found = check_escape(model, Escape(4, exact_array([0])), Run())
    assert np.abs(found.states.ravel() - [0, 0.1, 0.2, 0.3, 0.4]).max() <= error
    with pytest.raises(Rejected, match="wrong length"):
        check_escape(model, Escape(4, exact_array([0, 0])), Run())


@pytest.mark.parametrize("steps", [2, 4])
def test_an_escape_that_outgrows_the_floats_is_followed_exactly(steps, monkeypatch):
    monkeypatch.setattr(checker, "MAX_STAGE", 1)
    model = loaded({"x": "x + 1", "y": "1e200 * y"}, {"x": 0, "y": 1}, {"x": [0, steps - 0.5]})
    found = check_escape(model, Escape(steps, exact_array([0, 1])), Run())
    assert found.states.T.tolist() == [[*range(steps + 1)], [1, 1e200, *[np.inf] * (steps - 1)]]
