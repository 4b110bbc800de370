import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from builders import CONTROLLER, FAILS, HOLDS, run_onnx, vnnlib_text

from soundly.jobs import certify


def test_certify_then_recheck(soundly):
    status, out, err = soundly("certify", CONTROLLER, HOLDS, "-o", "proof.cert")
    assert (status, err) == (0, "") and out.startswith("proved") and "Y_0 < Y_2" in out
    status, out, _ = soundly("recheck", "proof.cert", CONTROLLER, HOLDS, "--exact", "--json")
    assert (status, json.loads(out)["verdict"]) == (0, "accepted")
    status, out, _ = soundly("recheck", "proof.cert", CONTROLLER, FAILS, "--json")
    assert (status, json.loads(out)["verdict"]) == (1, "rejected")


def test_a_counterexample_replays_in_onnxruntime(soundly, tmp_path):
    status, out, _ = soundly("certify", CONTROLLER, FAILS, "--json")
    found = json.loads(out)["counterexample"]
    scores = run_onnx(CONTROLLER, found["input"])
    assert status == 1 and scores.argmax() != 2
    assert found["output"] == pytest.approx(scores, abs=1e-4)
    assert np.float32(found["input"]).tolist() == found["input"]
    assert not list(tmp_path.iterdir())


def test_bounds(soundly):
    status, out, _ = soundly("bounds", CONTROLLER, HOLDS, "--method", "Interval", "--json")
    found, scores = json.loads(out), run_onnx(CONTROLLER, [10, 20, 10])
    assert status == 0 and (found["lower"] < scores).all() and (scores < found["upper"]).all()


def test_plain_weights_take_an_activation_in_every_command(soundly, tmp_path):
    """The output is φ(x) on [-2, -1], so 0 for ReLU and at most tanh(-1) = -0.7616 for tanh."""
    np.savez(tmp_path / "net.npz", w1=[[1.0]], w2=[[1.0]])
    (tmp_path / "low.vnnlib").write_text(vnnlib_text([(-2, -1)], "(>= Y_0 -0.76)"))
    (tmp_path / "list.csv").write_text("net.npz,low.vnnlib,30")
    files, tanh = ("net.npz", "low.vnnlib"), ("--activation", "tanh")
    assert soundly("certify", *files)[0] == soundly("certify", "list.csv")[0] == 1
    assert soundly("certify", *files, *tanh, "-o", "p.cert")[0] == 0
    assert soundly("certify", "list.csv", *tanh, "-o", "all")[0] == 0
    assert soundly("recheck", "p.cert", *files)[0] == soundly("recheck", "all", "list.csv")[0] == 0
    upper = json.loads(soundly("bounds", *files, *tanh, "--json")[1])["upper"]
    assert upper == pytest.approx([np.tanh(-1)])


def test_bounds_keep_to_a_timeout(soundly):
    status, out, _ = soundly("bounds", CONTROLLER, HOLDS, "--timeout", "1e-9", "--json")
    assert (status, json.loads(out)["reason"], json.loads(out)["upper"]) == (
        3,
        "timeout",
        ["inf"] * 3,
    )


@pytest.mark.parametrize("command", ["bounds", "certify"])
def test_jobs_limit_the_threads_of_any_command(soundly, monkeypatch, command):
    monkeypatch.setattr(os, "environ", {})
    assert soundly(command, CONTROLLER, HOLDS, "--jobs", "3")[0] == 0
    assert os.environ["OPENBLAS_NUM_THREADS"] == "3"


def test_a_timeout_leaves_an_older_certificate_alone(soundly, tmp_path):
    (tmp_path / "old").write_text("kept")
    status, out, err = soundly("certify", CONTROLLER, HOLDS, "--timeout", "1e-9", "-o", "old")
    assert status == 3 and out.startswith("unknown: timeout") and "not written" in err
    assert (tmp_path / "old").read_text() == "kept"


def test_a_vacuous_proof_warns_on_standard_error(soundly, tmp_path):
    (tmp_path / "p").write_text(vnnlib_text([(2, 1)] * 3, outputs=3))
    status, out, err = soundly("certify", CONTROLLER, "p", "--json")
    assert (status, json.loads(out)["verdict"]) == (0, "proved")
    assert err.startswith("warning: the property holds vacuously")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["certify", "missing.onnx", HOLDS], "missing.onnx: cannot be read"),
        (["certify", HOLDS, CONTROLLER], "is not an ONNX model"),
        (["certify", CONTROLLER, CONTROLLER], "line 1"),
        (["certify", CONTROLLER, "small"], "small: X_1 is missing"),
        (["certify", CONTROLLER, "copy", "-o", "./copy"], "is one of the inputs"),
        (["certify", CONTROLLER, HOLDS, "-o", "no/such"], "folder does not exist"),
        (["certify", CONTROLLER, HOLDS, "--timeout", "-1"], "timeout"),
        (["recheck", CONTROLLER, CONTROLLER, HOLDS], "is not a certificate"),
    ],
)
def test_bad_input_gets_one_line(soundly, tmp_path, arguments, message):
    (tmp_path / "small").write_text(vnnlib_text([(0, 1)]))
    shutil.copy(HOLDS, tmp_path / "copy")
    status, out, err = soundly(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err


def test_bad_usage(soundly):
    assert soundly("certify", "--no-check")[0] == 2


@pytest.mark.parametrize(
    ("fault", "status"), [(KeyboardInterrupt, 130), (MemoryError, 3), (KeyError, 3)]
)
def test_a_failure_never_reads_as_a_verdict(soundly, monkeypatch, fault, status):
    def fail(*arguments):
        raise fault

    monkeypatch.setattr(certify, "search", fail)
    assert soundly("certify", CONTROLLER, HOLDS)[:2] == (status, "")


def test_help_loads_nothing_heavy(tmp_path):
    script = (
        "import sys, soundly.cli.main as m; m.run(['--help']); sys.exit('numpy' in sys.modules)"
    )
    assert b"certify" in subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
