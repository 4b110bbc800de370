"""False certificates about loops, with the right hashes."""

from dataclasses import replace

import numpy as np
import pytest
from forgery import ACCEPTED, REJECTED
from loops import gain, loop

from soundly import reach, recheck
from soundly.jobs.loop.inputs import load_loop
from soundly.models.loop.evidence import Escape, Plan, Safety, Stage, certificate_of, evidence_in
from soundly.models.numbers import exact_array

# x grows by 1 in each step, from [0, 1].
CLIMB = loop({"x": "x + 1"}, start={"x": [0, 1]}, safe={"x": [-1, "4.5"]}, steps=3)
LONGER = CLIMB | {"steps": 4}
START_IS_SAFE = evidence_in(reach(CLIMB).certificate, load_loop(CLIMB, None, None)).tree


def stage(*boxes, cells=(2,), fresh=True):
    return Stage(cells, fresh, np.array(boxes, float)[..., None])


def verdicts(table, *stages, repeats=None, searched=0, evidence=None):
    evidence = evidence or Safety(Plan(stages, repeats), searched, START_IS_SAFE)
    certificate = certificate_of(load_loop(table, None, None), evidence, "")
    return [recheck(certificate, table, exact=exact).verdict for exact in (False, True)]


TRUE = [(k - 0.01, k + 1.01) for k in (1, 2, 3)]
WIDER = [(k - 0.02, k + 1.02) for k in (1, 2, 3, 4)]


def test_true_sets_are_accepted():
    assert verdicts(CLIMB, stage(*TRUE)) == ACCEPTED
    assert verdicts(CLIMB, stage(TRUE[0]), stage(*WIDER[1:3])) == ACCEPTED


@pytest.mark.parametrize(
    "stages",
    [
        [],
        [stage(*TRUE[:2])],
        [stage(*TRUE, WIDER[3])],
        [stage(TRUE[0], (2 + 1e-15, 3.1), TRUE[2])],
        [stage(TRUE[0], (1.9, 3 - 1e-15), TRUE[2])],
        [stage(TRUE[0], (np.nan, 3.1), TRUE[2])],
        [stage((-np.inf, np.inf)), stage(*TRUE[1:])],
        [stage(*TRUE, cells=(0,))],
        [stage(*TRUE, cells=(4097,))],
        [stage(*TRUE, cells=(1, 1))],
        [stage((0.5, 2.6)), stage((1, 4), (2, 5))],
    ],
)
def test_sets_that_do_not_follow(stages):
    assert verdicts(CLIMB, *stages) == REJECTED


def test_only_the_pieces_of_a_loose_set_are_followed():
    assert verdicts(CLIMB, stage((-5, 9)), stage(*TRUE[1:], fresh=False, cells=(9,))) == ACCEPTED
    assert verdicts(CLIMB, stage((-5, 9)), stage((2.1, 3.1), TRUE[2], fresh=False)) == REJECTED


@pytest.mark.parametrize("searched", [0, 3, 4, 5])
def test_a_false_claim_is_rejected_whatever_is_said_to_be_searched(searched):
    assert verdicts(LONGER, stage(*WIDER), searched=searched) == REJECTED


@pytest.mark.parametrize("repeats", [0, 1, 2, 3])
def test_sets_that_move_on_do_not_repeat(repeats):
    assert verdicts(LONGER, stage(TRUE[0]), stage(WIDER[1]), repeats=repeats) == REJECTED


def test_a_loose_set_repeats_only_if_all_of_it_was_followed():
    loose, next_one = stage((-0.9, 4.4)), stage(TRUE[1], fresh=False)
    assert verdicts(LONGER, loose, next_one, repeats=1) == REJECTED


def test_an_unsafe_step_does_not_repeat_unseen():
    """From x in [0, 1] the next is in [-1/2, 0], which is unsafe only at that step."""
    table = loop({"x": "u"}, start={"x": [0, 1]}, safe={"x": ["-0.4", 2]}, steps=9)
    sets = stage((-0.6, 0.1), (-1e-3, 0.3))
    assert verdicts(table, stage((-0.6, 1.1)), sets, repeats=1, searched=0) == REJECTED


@pytest.mark.parametrize(
    ("steps", "point", "expected"),
    [
        (4, ["0.6"], ACCEPTED),
        (4, ["0.5"], REJECTED),
        (3, ["1"], REJECTED),
        (3, ["1.6"], REJECTED),
        (5, ["0.6"], REJECTED),
        (4, ["0.6", "0"], REJECTED),
    ],
)
def test_escapes(steps, point, expected):
    assert verdicts(LONGER, evidence=Escape(steps, exact_array(point))) == expected


def test_an_escape_keeps_to_the_disturbances_and_the_start_set():
    table = CLIMB | {"next": {"x": "x + w"}, "disturbance": {"w": [0, 4]}}
    assert verdicts(table, evidence=Escape(1, exact_array([1, 4]))) == ACCEPTED
    assert verdicts(table, evidence=Escape(1, exact_array([1, 5]))) == REJECTED
    table["start"] = {"x": [0, 1], "where": "x^2 <= 0.2"}
    assert verdicts(table, evidence=Escape(1, exact_array([1, 4]))) == REJECTED


@pytest.mark.parametrize(
    ("start", "push", "expected"),
    [
        ("0.4", "1", ACCEPTED),
        ("0.2", "1", REJECTED),
        ("0.3", "1", REJECTED),
        ("0.4", "0.8", REJECTED),
        ("0.2", "1.2", REJECTED),
        ("0.6", "1", REJECTED),
    ],
)
def test_long_escapes(start, push, expected):
    """Only the push of step 130 differs from 1."""
    sets = {"start": {"x": [0, 1], "where": "x^2 <= 0.25"}, "safe": {"x": [0, "300.3"]}}
    table = loop({"x": "x + w"}, disturbance={"w": [0, 1]}, steps=300, **sets)
    point = exact_array([start, *[1] * 129, push, *[1] * 170])
    assert verdicts(table, evidence=Escape(300, point)) == expected


def test_an_escape_shows_its_real_states():
    """The tent map takes 0.1 to 0.4 and 0.8 by turns, but in floats it ends at 0."""
    sets = {"start": {"x": "0.1", "t": 0}, "safe": {"where": "t + x <= 70.3"}, "steps": 70}
    table = loop({"x": "1 - abs(2*x - 1)", "t": "t + 1"}, **sets)
    escape = Escape(70, exact_array(["0.1", 0]))
    result = recheck(certificate_of(load_loop(table, None, None), escape, ""), table)
    assert "step 70 has x = 0.4, t = 70" in result.evidence


def test_forgeries_too_large_to_check_are_refused_at_once():
    assert verdicts(CLIMB | {"steps": 10_000}, searched=10_000) == REJECTED
    assert verdicts(LONGER, evidence=Escape(4, exact_array([f"1/{'7' * 10**6}"]))) == REJECTED
    noisy = CLIMB | {"disturbance": {f"w{k}": [0, 1] for k in range(900)}, "steps": 64}
    assert verdicts(noisy, stage(*[(-99, 99)] * 64, cells=(4096,))) == REJECTED


def test_a_diverging_forgery_is_rejected_without_filling_the_memory():
    table = CLIMB | {"next": {"x": "x^2 + 2"}, "safe": {"x": [-1, "inf"]}, "steps": 64}
    assert verdicts(table, evidence=Escape(64, exact_array([1]))) == REJECTED
    assert verdicts(table, stage(*[(0, 1e308)] * 64, cells=(1,))) == REJECTED


def test_stages_prove_no_invariant():
    table = loop({"x": "x + 1"}, invariant={"x": [0, 1]})
    assert verdicts(table, stage(TRUE[0])) == REJECTED


@pytest.mark.parametrize(
    "change",
    [
        {"controller": gain(2), "next": {"x": "x + u"}},
        {"safe": {"x": [-1, 9]}},
        {"start": {"x": 0}},
    ],
)
def test_another_loop(change):
    assert "another" in recheck(reach(CLIMB), CLIMB | change).reason


@pytest.mark.parametrize("steps", [4, 0, -1, 10**9, "3", 3.0])
def test_another_number_of_steps(steps):
    certificate = replace(reach(CLIMB).certificate, claim={"steps": steps})
    assert recheck(certificate, CLIMB).verdict == "rejected"


def test_steps_go_with_a_safe_set_and_none_with_an_invariant_one():
    invariant = loop({"x": "x / 2"}, invariant={"x": [0, 1]})
    endless = {key: value for key, value in CLIMB.items() if key != "steps"}
    for made_for, checked in ((CLIMB, invariant), (invariant, CLIMB), (invariant, endless)):
        result = recheck(reach(made_for), checked)
        assert (result.verdict, result.reason) == ("rejected", "it was made for another loop")
