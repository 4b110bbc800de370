from dataclasses import replace

import numpy as np
import pytest
from builders import ROOT

from soundly import evaluate, load_network, recheck
from soundly.jobs.policy import grade
from soundly.models.policy.evidence import Goal
from soundly.verify.policy.actions import NoisyActions

CLIFF = [ROOT / "examples/cliff" / name for name in ("grid.toml", "policy.onnx", "cells.csv")]
GRID, POLICY, CELLS = CLIFF


def graded(eps="0.75"):
    return evaluate(GRID, POLICY, observations=CELLS, eps=eps, effort=30)


@pytest.fixture(scope="module")
def honest():
    return graded().certificate


def altered(certificate, level=(), arrays=(), body=(), **claim):
    noise = [certificate.claim["noise"][0] | dict(level)]
    return replace(
        certificate,
        claim=certificate.claim | {"noise": noise} | claim,
        arrays=dict(certificate.arrays) | dict(arrays),
        body=dict(certificate.body) | dict(body),
    )


def fault(certificate, *inputs):
    result = recheck(certificate, *(inputs or CLIFF))
    assert result.verdict == "rejected"
    return result.reason


def test_the_honest_one_and_a_stored_one_pass(honest):
    assert recheck(altered(honest), *CLIFF)
    assert recheck(ROOT / "tests/stored/v1-policy.cert", *CLIFF, exact=True).shows == "solved"


def test_each_action_left_out_of_the_list(honest):
    listed = honest.claim["noise"][0]["actions"]
    for row, outputs in enumerate(listed):
        for output in outputs:
            fewer = [*listed[:row], [k for k in outputs if k != output], *listed[row + 1 :]]
            assert "leaves out the action" in fault(altered(honest, {"actions": fewer}))


@pytest.mark.parametrize("proof", ["none", "bounds", "tree"])
def test_an_action_left_out_with_values_to_match(honest, proof, monkeypatch):
    """All else is right for the smaller model, so only the proof about the network can fail."""
    decide = grade._decide

    def cheat(noisy, *arguments):
        decide(noisy, *arguments)
        actions: NoisyActions = noisy[0]
        evidence = actions.evidence
        for row, output in [pair for pair in evidence.inputs if pair[1] == 2]:
            del evidence.inputs[row, output]
            actions.possible[row, output] = actions.taken[row, output] = False
            if proof == "bounds":
                evidence.rivals[row, output] = int(actions.taken[row].argmax())
            if proof == "tree":
                evidence.trees[Goal(row, output)] = next(iter(evidence.trees.values()))

    monkeypatch.setattr(grade, "_decide", cheat)
    forged = graded()
    assert forged.certificate.claim["noise"][0]["value"] != honest.claim["noise"][0]["value"]
    expected = {"none": "leaves out the action 'down'", "bounds": "linear bounds", "tree": "leaf"}
    assert expected[proof] in fault(forged)
    assert not recheck(forged, *CLIFF, exact=True)


def test_other_inputs(honest):
    other = load_network([np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])])
    assert "another network" in fault(honest, GRID, other, CELLS)
    assert "another model" in fault(honest, "gym:FrozenLake-v1", POLICY, CELLS)
    assert "other observations" in fault(honest, GRID, POLICY, np.zeros((19, 2)))
    relabelled = replace(honest, hashes=dict(honest.hashes) | {"network": other.digest})
    assert "leaves out" in fault(relabelled, GRID, other, CELLS)


@pytest.mark.parametrize("eps", [["1"], ["1/2"], ["3/4", "2"], ["-1"], ["1", "1", "1"], [], 1])
def test_another_eps(honest, eps):
    fault(altered(honest, {"eps": eps}))


def test_other_figures(honest):
    for forged in (
        altered(honest, {"failure": "1/2"}),
        altered(honest, {"value": ["0", "1"]}),
        altered(honest, {"attained": False}),
        altered(honest, value="1"),
        altered(honest, regret="0"),
        altered(honest, failure="0"),
        altered(honest, start={"0": "1"}),
        altered(honest, objective=None),
        altered(honest, noise=[]),
        altered(honest, budgets={"reward": "0"}),
        altered(honest, policy=evaluate(GRID, graded().policy).certificate.claim["policy"]),
    ):
        fault(forged)


def test_the_values_of_less_noise(honest):
    smaller = graded("0.3").certificate
    witnesses = {name: part for name, part in smaller.body.items() if name != "proofs"}
    figures = {key: smaller.claim["noise"][0][key] for key in ("value", "failure")}
    fault(altered(honest, figures, body=witnesses))


def test_broken_steps(honest):
    rivals, taken, inputs = (honest.arrays[f"0/{name}"] for name in ("rivals", "taken", "inputs"))
    row, output = taken[:2]
    for name, table in (
        ("rivals", np.append(rivals, [row, output, output])),
        ("rivals", np.append(rivals, [row, output, 4])),
        ("rivals", np.append(rivals, [row - 19, output, 0])),
        ("rivals", rivals[3:]),
        ("rivals", rivals + 0.5),
        ("taken", np.append(rivals[:2], taken[2:])),
        ("taken", taken - 19),
        ("inputs", inputs + 1),
        ("inputs", inputs * np.nan),
        ("inputs", inputs[:-1]),
    ):
        fault(altered(honest, arrays={f"0/{name}": table}))
    assert "leaves out" in fault(altered(honest, body={"proofs": [[]]}))


def test_a_proof_that_one_action_leads(monkeypatch):
    monkeypatch.setattr("soundly.solvers.policy.actions.ActionSearch._bound", lambda self: None)
    honest = graded("0.3").certificate
    (proofs,) = honest.body["proofs"]
    place = next(k for k, proof in enumerate(proofs) if proof["leads"])
    assert len(honest.claim["noise"][0]["actions"][proofs[place]["row"]]) == 1
    assert recheck(honest, *CLIFF, exact=True)
    contested = next(k for k, row in enumerate(honest.claim["noise"][0]["actions"]) if len(row) > 1)
    first = honest.claim["noise"][0]["actions"][contested][0]
    for change in (
        {"output": (proofs[place]["output"] + 1) % 4},
        {"row": contested, "output": first},
    ):
        forged = [*proofs[:place], proofs[place] | change, *proofs[place + 1 :]]
        assert "leaf" in fault(altered(honest, body={"proofs": [forged]}))
