"""Lists of instances: their rows, their faults, and resuming."""

import csv
import errno
import json
import os
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from builders import model, node, vnnlib_text
from clusters import ROWS, VERDICTS, has_ended, start, until, write_endless, write_list

import soundly
from soundly.cli.main import run
from soundly.models.certificate import read_certificate


def verdicts(batch):
    return [row.verdict for row in batch.rows]


def resumed(batch):
    return [row.resumed for row in batch.rows]


@pytest.fixture
def listed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "set").mkdir()
    return write_list(tmp_path / "set")


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_row_has_its_verdict_and_certificate(listed, jobs):
    batch = soundly.certify(listed, jobs=jobs)
    assert verdicts(batch) == VERDICTS and batch.verdict == "violated" and not batch
    assert [soundly.recheck(row.certificate, *row.inputs).shows for row in batch.rows] == VERDICTS
    assert sum(batch.rows[3].counterexample.input) >= 1
    assert os.listdir() == ["set"]


def test_faults_stay_in_their_rows(listed, capsys):
    (listed.parent / "cut.vnnlib").write_text("(declare-const X_0")
    bad = ["=gone.onnx,above_1.vnnlib,9", "sum.npz,cut.vnnlib,9", "sum.npz,above_1.vnnlib,soon"]
    bad += ["sum.npz,differ.vnnlib,9", "sum.npz"]
    write_list(listed.parent, [*bad, f"{write_endless(listed.parent)},0.2", *ROWS])
    assert run(["certify", str(listed), "--json", "-o", "out"]) == 2
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [row["verdict"] for row in rows] == ["error"] * 5 + ["unknown", *VERDICTS]
    causes = "gone.onnx", "cut.vnnlib: line 1", "'soon'", "X_39 is extra", "needs", "timeout"
    assert all(cause in row["error"] for cause, row in zip(causes, rows, strict=False))
    with open("out/summary.csv", newline="") as summary:
        assert next(csv.DictReader(summary))["network"] == "'=gone.onnx"


@pytest.mark.parametrize(("rows", "status"), [(ROWS[:2], 0), (ROWS, 1), (None, 3)])
def test_exit_status(listed, rows, status, capsys):
    write_list(listed.parent, rows or [ROWS[1], f"{write_endless(listed.parent)},60"])
    assert run(["certify", str(listed), *["--timeout", "0.3"] * (rows is None)]) == status
    assert capsys.readouterr().out.startswith("line  network")


def test_only_what_is_missing_or_changed_is_done_again(listed):
    first = soundly.certify(listed, folder="out")
    assert not any(resumed(first))
    first.rows[0].certificate.unlink()
    (listed.parent / "above_3.vnnlib").write_text(vnnlib_text([(0, 2)] * 2, "(>= Y_0 3)"))
    second = soundly.certify(listed, folder="out")
    assert verdicts(second) == ["proved", "violated", "violated", "violated"]
    assert resumed(second) == [False, False, True, True]
    write_list(listed.parent, [ROWS[3], ROWS[0]])
    assert resumed(soundly.certify(listed, folder="out")) == [True, True]
    assert not resumed(soundly.certify(listed, folder="out", float32=True))[1]


def test_a_timeout_stands_until_it_is_changed(listed):
    endless = write_endless(listed.parent)
    for seconds, is_resumed in ((0.1, False), (0.1, True), (0.15, False)):
        (row,) = soundly.certify(
            write_list(listed.parent, [f"{endless},{seconds}"]), folder="out"
        ).rows
        assert (row.reason, row.resumed) == ("timeout", is_resumed)


def test_a_forged_folder_is_not_believed(listed):
    _, holds, _, fails = soundly.certify(listed, folder="out").rows
    proof, hashes = read_certificate(holds.certificate), read_certificate(fails.certificate).hashes
    replace(proof, hashes=hashes).save(fails.certificate)
    shutil.copy(f"out/{holds.name}.json", f"out/{fails.name}.json")
    holds.certificate.write_bytes(holds.certificate.read_bytes()[:100])
    checked = soundly.recheck("out", listed)
    assert (checked.verdict, checked.reason) == ("rejected", "1 proved, 1 violated, 2 rejected")
    again = soundly.certify(listed, folder="out")
    assert verdicts(again) == VERDICTS and resumed(again) == [True, False, True, False]
    assert soundly.recheck("out", listed).shows == "violated"
    fails.certificate.unlink()
    assert soundly.recheck("out", listed).verdict == "unknown"


def test_a_copied_folder_is_checked_again_but_not_searched(listed):
    first = soundly.certify(listed, folder="out")
    shutil.copytree("out", "copy")
    record = f"{first.rows[0].name}.json"
    before = {name: os.stat(f"{name}/{record}").st_ino for name in ("out", "copy")}
    assert all(all(resumed(soundly.certify(listed, folder=name))) for name in before)
    is_rewritten = [os.stat(f"{name}/{record}").st_ino != old for name, old in before.items()]
    assert is_rewritten == [False, True]


def test_a_full_disk_leaves_no_half_written_result(listed, monkeypatch):
    room = [None] * 3

    def fsync(file):
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room.pop()

    with monkeypatch.context() as patch, pytest.raises(soundly.InputError, match="No space"):
        patch.setattr(os, "fsync", fsync)
        soundly.certify(listed, folder="out", jobs=1)
    assert sorted(name.rpartition(".")[2] for name in os.listdir("out")) == ["cert", "cert", "json"]
    again = soundly.certify(listed, folder="out")
    assert verdicts(again) == VERDICTS and sum(resumed(again)) == 2


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_client_leaves_no_worker_and_resumes(listed, tmp_path, stop):
    endless = f"{write_endless(listed.parent)},600"
    write_list(listed.parent, [ROWS[0], endless, ROWS[1]])
    with start("certify", listed, "-o", "out", "--jobs", 1, cwd=tmp_path) as client:
        try:
            until(lambda: list(tmp_path.glob("out/*.json")))
            workers = client.children()
            client.send_signal(stop)
            assert client.wait(60) == (130 if stop == signal.SIGINT else -stop)
        finally:
            if not has_ended(client):
                client.kill()
    assert workers and until(lambda: all(map(has_ended, workers)))
    again = soundly.certify(listed, folder="out", timeout=0.3)
    assert verdicts(again) == ["proved", "unknown", "proved"]
    assert resumed(again) == [True, False, False]


def summing(weight=1):
    return model([node("MatMul", "x w", "y")], [1, 2], w=[[weight]] * 2)


def save_apart(network, path):
    """With its weights in a file beside it."""
    Path(path).with_name("weights").unlink(missing_ok=True)
    onnx.save(network, path, save_as_external_data=True, location="weights", size_threshold=0)


def test_paths_that_only_look_alike_are_different_networks(listed):
    os.makedirs("set/far/inner")
    os.symlink("far/inner", "set/link")
    np.savez("set/far/sum.npz", W1=[[9.0, 9.0]], b1=[0.0])
    write_list(listed.parent, [ROWS[1], f"link/../{ROWS[1]}"])
    assert verdicts(soundly.certify(listed)) == ["proved", "violated"]


def test_other_external_weights_are_another_network(listed):
    write_list(listed.parent, ["sum.onnx,above_3.vnnlib,9"])
    for weight, verdict in ((1, "proved"), (2, "violated"), (1, "proved")):
        save_apart(summing(weight), "set/sum.onnx")
        (row,) = soundly.certify(listed, folder="out").rows
        assert (row.verdict, row.resumed) == (verdict, False)


def test_a_proof_for_float32_does_not_stand_for_the_same_weights_in_float16(listed):
    write_list(listed.parent, ["sum.onnx,above_3.vnnlib,9"])
    onnx.save(network := summing(), "set/sum.onnx")
    assert soundly.certify(listed, folder="out", float32=True)
    graph = network.graph
    graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.ones((2, 1), np.float16), "w"))
    for tensor in (*graph.input, *graph.output):
        tensor.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    onnx.save(network, "set/sum.onnx")
    assert verdicts(soundly.certify(listed, folder="out", float32=True)) == ["error"]


def test_a_resumed_row_is_about_the_output_that_is_asked_for(listed):
    write_list(listed.parent, ["sum.onnx,above_3.vnnlib,9"])
    for name, verdict in (("y", "proved"), ("copy", "proved"), ("twice", "violated")):
        network = summing()
        network.graph.node.extend([node("Identity", "y", "copy"), node("Add", "y y", "twice")])
        network.graph.output.add().CopyFrom(network.graph.output[0])
        network.graph.output[1].name = "twice" if name == "y" else name
        onnx.save(network, "set/sum.onnx")
        batch, checked = (
            soundly.certify(listed, folder="out", output=name),
            soundly.recheck("out", listed),
        )
        assert batch.verdict == checked.shows == verdict
        assert batch.assumptions == checked.assumptions and f"'{name}'" in str(batch.assumptions)


def test_numpys_numbers_serve_as_options(listed):
    options = {"timeout": np.int64(30), "seed": np.int64(1), "float32": np.False_}
    assert verdicts(soundly.certify(listed, folder="out", **options)) == VERDICTS


@pytest.mark.parametrize("text", ["", "mine\n", "line,network,property,verdict,my notes\n"])
def test_a_summary_of_the_users_own_is_left_alone(listed, text):
    (mine := Path("summary.csv")).write_text(text)
    for write in (
        lambda: soundly.certify(listed, folder="."),
        lambda: soundly.certify(listed).save("."),
    ):
        with pytest.raises(soundly.InputError, match="summary.csv: .* left as it is"):
            write()
    assert mine.read_text() == text and sorted(os.listdir()) == ["set", "summary.csv"]


def test_recheck_says_which_rows_are_about_float32(listed):
    write_list(listed.parent, ROWS[:2])
    row = soundly.certify(listed, folder="out").rows[1]
    soundly.certify(*row.inputs, float32=True).save(row.certificate)
    real, rounded = soundly.recheck("out", listed).assumptions
    assert real.startswith("Only for line 1: The network is its real-number function")
    assert rounded.startswith("Only for line 2: The network runs in float32")
