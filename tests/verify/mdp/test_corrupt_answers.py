"""A certificate with one fault is refused, or shows only what is true. Nothing crashes."""

from dataclasses import replace
from random import Random

import pytest
from single_faults import single_faults, written

import soundly
from soundly import graph, mdp
from soundly.jobs.mdp.searching import search
from soundly.models.mdp.question import decode_question

SAMPLE = 25
"""Of the thousand or more faults in each certificate."""
MODEL = mdp.load_model(
    {
        "states": {
            "a": {
                "wait": {"to": "a"},
                "walk": {"to": {"a": "1/3", "b": "2/3"}, "reward": 1, "cost": 1},
            },
            "b": {
                "back": {"to": "a", "reward": -2},
                "try": {"to": {"goal": "2/5", "sink": "3/5"}, "reward": 3, "cost": 2},
            },
            "goal": {},
            "sink": {},
        }
    }
)
COIN = mdp.uniform(MODEL)
SUMS = {
    "discounted": mdp.Discounted(0.5),
    "steps": mdp.Horizon(2),
    "total": mdp.Total(),
    "reach": mdp.Reach("goal", "sink"),
    "stay": mdp.Stay(["a", "b", "goal"], minimise=True),
    "until": mdp.RewardUntil(["goal", "sink"], of="cost", minimise=True),
}
OTHERS = {
    "average": mdp.Average(),
    "safety": mdp.Safety(0.5, {"a": 1, "b": 0.5, "goal": 2, "sink": -1}),
}


def solving(objective, **options):
    return lambda: soundly.solve(MODEL, objective, **options)


KINDS = {name: solving(o, occupancy=True) for name, o in (SUMS | OTHERS).items()}
KINDS |= {f"{name} in floats": solving(o, precision=1e-6) for name, o in SUMS.items()}
KINDS |= {
    "soft": solving(mdp.Soft(0.5, 1)),
    "bound": solving('P<=0.5 [F "goal"]'),
    "frontier": solving(mdp.Discounted(0.5), budget={"cost": 1}),
    "mixture": solving(mdp.Total(), budget={"cost": 1}),
    "infeasible": solving(mdp.Total(), budget={"cost": -1}),
    "grade": lambda: soundly.evaluate(MODEL, COIN, mdp.Total(), failure="sink"),
    "soft grade": lambda: soundly.evaluate(MODEL, COIN, mdp.Soft(0.5, 1)),
    "chain": lambda: mdp.chain(MODEL, COIN),
    "path": lambda: graph.path(MODEL, "goal", by="probability"),
    "shield": lambda: graph.shield(MODEL, "sink"),
    "components": lambda: graph.components(MODEL),
    "end components": lambda: graph.end_components(MODEL),
}
FORCED = "costs optimum regret failure_probability classes stationary times safe components actions"
"""With the claim and the values, these are the same whichever witness shows them."""


def truth_of(certificate):
    """An exact answer to its question. Infeasibility is about the costs, whatever is sought."""
    model, question = decode_question(MODEL, certificate.claim)
    if certificate.claim["verdict"] == "infeasible":
        question = replace(question, objective=replace(question.objective, minimise=False))
    return search(model, None, replace(question, precision=None))


def assert_true(found, truth, name):
    if isinstance(getattr(found, "value", None), tuple):
        assert found.lower <= truth.upper and truth.lower <= found.upper, name
        return
    assert found.claim == truth.claim, name
    shown, known = found.to_json(), truth.to_json()
    for key in [*FORCED.split(), "values"] if "multipliers" not in known else ():
        assert shown.get(key) == known.get(key), name


@pytest.mark.parametrize("kind", KINDS)
def test_one_fault_anywhere(kind, tmp_path):
    result = KINDS[kind]()
    assert soundly.recheck(result, MODEL)
    faults = list(single_faults(result.certificate))
    for name, *parts in Random(0).sample(faults, min(SAMPLE, len(faults))):
        try:
            again = soundly.recheck(written(tmp_path / "c.cert", *parts), MODEL, progress=False)
        except soundly.InputError as error:
            assert "well-formed" in str(error), name
            continue
        if again:
            assert_true(again.answer, truth_of(again.certificate), name)


def changed(kind, **claim):
    certificate = KINDS[kind]().certificate
    return replace(certificate, claim=certificate.claim | claim)


def test_an_optimum_vouches_for_no_policy_that_is_written_beside_it():
    waiting = [{"choices": [0, 2, 4, 5], "probabilities": ["1"] * 4}]
    certificate = changed("discounted", policy=waiting)
    for given in ([], [{"a": "wait", "b": "back"}]):
        assert (
            soundly.recheck(certificate, MODEL, *given).reason == "the task solve takes no policy"
        )


@pytest.mark.parametrize("kind", ["grade", "chain", "path", "shield", "components"])
@pytest.mark.parametrize(
    "claim", [{"precision": "1"}, {"threshold": [">", "7"]}, {"budgets": {"cost": "0"}}]
)
def test_a_field_that_the_task_would_ignore(kind, claim):
    assert soundly.recheck(changed(kind, **claim), MODEL).reason.endswith(f"no {[*claim][0]}")


@pytest.mark.parametrize(
    ("kind", "name", "parts", "fault"),
    [
        ("path", "path", {"edges": [1, 1, 2, 4]}, "too long"),
        ("average", "unichain", {"cases": [0] * 10**4}, "a set lacks"),
        ("total", "optimum", {"values": {"numerators": ["1e9999"] * 4, "scale": "1"}}, "rationals"),
        ("mixture", "budgets", {"policy 0": [0] * 7}, "too long"),
        (
            "mixture",
            "budgets",
            {"weights": {"numerators": ["1"], "scale": "5", "places": [0] * 5}},
            "too many",
        ),
    ],
)
def test_counts_that_no_proof_needs(kind, name, parts, fault):
    certificate = KINDS[kind]().certificate
    kept = {key: part for key, part in certificate.body[name].items() if key != "sides"}
    forged = replace(certificate, body={**certificate.body, name: kept | parts})
    assert fault in soundly.recheck(forged, MODEL).reason


@pytest.mark.parametrize(
    "claim",
    [
        {"start": {"0": "1e0"}},
        {"budgets": {"cost": "1e9999"}},
        {"objective": {"name": "Safety", "discount": "1/2", "margins": [["a", "1e9999"]]}},
    ],
)
def test_a_table_of_numbers_has_no_exponents(claim):
    assert "list of rationals" in soundly.recheck(changed("safety", **claim), MODEL).reason


def test_a_long_probability_over_many_steps():
    weights = [f"1/{10**99}", f"{10**99 - 1}/{10**99}", "1", "1", "1"]
    policy = [{"choices": [0, 1, 2, 4, 5], "probabilities": weights}]
    certificate = changed("grade", policy=policy, objective={"name": "Horizon", "steps": 10**6})
    assert "would pass 10,000,000 bits" in soundly.recheck(certificate, MODEL).reason
