import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
from builders import CONTROLLER, FAILS, HOLDS, IDENTITY, ROOT, model, node, random_layers, unsafe
from onnx import numpy_helper

import soundly
from soundly import Y
from soundly.models.network import onnx_nodes


@pytest.fixture(scope="module")
def proof():
    return soundly.certify(CONTROLLER, HOLDS)


def test_a_proof_for_other_weights_is_rejected(proof):
    other = onnx.load(CONTROLLER)
    tensor = other.graph.initializer[1]
    weights = numpy_helper.to_array(tensor).copy()
    weights[0, 0] = np.nextafter(weights[0, 0], np.float32(9))
    tensor.CopyFrom(numpy_helper.from_array(weights, tensor.name))
    result = soundly.recheck(proof, other, HOLDS)
    assert (result.verdict, result.reason) == ("rejected", "it was made for another network")


def test_a_proof_for_another_property_is_rejected(proof):
    result = soundly.recheck(proof, CONTROLLER, FAILS)
    assert (result.verdict, result.reason) == ("rejected", "it was made for another property")


def test_the_words_of_a_certificate_are_not_repeated(proof):
    boastful = replace(proof.certificate, claim={"arithmetic": "real", "words": "Never crashes."})
    assert soundly.recheck(boastful, CONTROLLER, HOLDS).claim == proof.claim


@pytest.mark.parametrize(
    "change",
    [
        {"claim": {"arithmetic": "float32"}},
        {"arrays": {}},
        {"body": {"ramp": [0, 10**400], "exact": []}},
        {"body": {"ramp": [0, 1], "exact": 3}},
        {"body": {"ramp": [0, 1], "exact": [{"node": -1, "disjunct": 0, "steps": []}]}},
        {"kind": "network counterexample", "body": {"input": ["print(7)", "1", "1"]}},
        {"kind": "network counterexample", "body": {"input": ["1"]}},
        {"kind": "network ranges", "body": {"method": [], "exact": False}},
    ],
)
def test_a_malformed_body_is_rejected(proof, change):
    malformed = replace(proof.certificate, **change)
    assert soundly.recheck(malformed, CONTROLLER, HOLDS).verdict == "rejected"


def test_a_counterexample_does_not_deny_the_boxes_that_are_safe():
    claim = unsafe([None], "(or (<= 0 X_0 1) (<= 2 X_0 3))", "(>= Y_0 2)")
    result = soundly.recheck(soundly.certify(IDENTITY, claim), IDENTITY, claim)
    assert result.claim.startswith("At least one of these is false") and result.shows == "violated"


def test_a_misreading_is_caught_by_the_reference_evaluator(monkeypatch):
    network = model([node("Sub", "x c", "y")], [1], c=[1])
    claim = soundly.require([(0, 1)], Y[0] >= 0.5)
    monkeypatch.setitem(onnx_nodes.RULES, "Sub", onnx_nodes.RULES["Add"])
    misread = soundly.certify(network, claim)
    assert misread.verdict == "proved"
    assert "reference evaluator" in soundly.recheck(misread, network, claim, exact=True).reason


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("name", "claim", "shows"),
    [
        ("proof", HOLDS, "proved"),
        ("counterexample", FAILS, "violated"),
        ("ranges", HOLDS, "proved"),
    ],
)
def test_stored_certificates_of_version_1_open(name, claim, shows, exact):
    result = soundly.recheck(ROOT / f"tests/stored/v1-{name}.cert", CONTROLLER, claim, exact=exact)
    assert (result.verdict, result.shows) == ("accepted", shows)


def test_a_proof_passes_on_another_blas_kernel_with_no_solver_loaded(tmp_path):
    layers = random_layers(np.random.default_rng(3), [4, 40, 40, 40, 1])
    nodes, constants = [], {}
    for k, (weights, bias) in enumerate(layers):
        nodes += [node("Relu", f"z{k}", f"h{k}")] if k else []
        target = "y" if k == len(layers) - 1 else f"z{k + 1}"
        nodes += [node("Gemm", f"{f'h{k}' if k else 'x'} W{k} b{k}", target, transB=1)]
        constants |= {f"W{k}": weights, f"b{k}": bias}
    onnx.save(model(nodes, [1, 4], **constants), tmp_path / "net.onnx")
    points = np.random.default_rng(0).uniform(-1.3, 1.3, (20_000, 4)).clip(-1, 1)
    limit = soundly.load_network(layers).evaluate(points).max() + 0.01
    result = soundly.certify(tmp_path / "net.onnx", soundly.require([(-1, 1)] * 4, Y[0] <= limit))
    assert len(result.certificate.arrays["children"]) > 100
    result.save(tmp_path / "proof.cert")
    script = f"""
import soundly, sys
claim = soundly.require([(-1, 1)] * 4, soundly.Y[0] <= {float(limit)!r})
print(soundly.recheck("proof.cert", "net.onnx", claim).verdict, "soundly.solvers" in sys.modules)
"""
    # This kernel has no fused multiply-add. A BLAS that lacks it keeps its usual one.
    environment = os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    assert printed.split() == [b"accepted", b"False"]
