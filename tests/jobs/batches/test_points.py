"""A data set in parts."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from builders import random_layers

import soundly
from soundly.cli.main import run
from soundly.jobs.batches import pool, spool
from soundly.models.certificate import read_certificate
from soundly.verify.network import leads

RANDOM = np.random.default_rng(3)
NETWORK = random_layers(RANDOM, [20, 16, 16, 3])
POINTS = RANDOM.normal(size=(60, 20)).astype(np.float32)
DATA = POINTS, soundly.load_network(NETWORK).evaluate(POINTS.astype(float)).argmax(axis=1)
OPTIONS = {"eps": "0.15", "effort": 30}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch, tmp_path):
    monkeypatch.setattr(leads, "BATCH_ENTRIES", 2000)
    monkeypatch.setattr(spool, "IN_MEMORY", 100)
    monkeypatch.setattr(pool, "FORK_GRAIN", 1e-9)
    monkeypatch.setattr(pool, "SPAWN_GRAIN", 1e-9)
    monkeypatch.chdir(tmp_path)


def statuses(result):
    return [point.status for point in result.points]


def test_workers_agree_with_one_process():
    alone, shared = (soundly.robustness(NETWORK, DATA, jobs=n, **OPTIONS) for n in (1, 2))
    assert statuses(alone) == statuses(shared) and alone.verdict == "solved"
    assert {"search", "linear", None} <= {point.method for point in shared.points}
    copy = pickle.loads(pickle.dumps(shared))
    assert statuses(soundly.recheck(copy, NETWORK, DATA).answer) == statuses(alone)


def test_resuming_redoes_only_the_parts_that_changed(tmp_path):
    first = soundly.robustness(NETWORK, DATA, folder="out", jobs=1, **OPTIONS)
    parts = len(list(tmp_path.glob("out/parts/*.cert")))
    again = soundly.robustness(NETWORK, DATA, folder="out", jobs=1, **OPTIONS)
    assert statuses(again) == statuses(first) and f"resumed: {parts}." in again.evidence
    wrong = statuses(first).index("broken")
    relabelled = POINTS, np.where(np.arange(60) == wrong, (DATA[1] + 1) % 3, DATA[1])
    changed = soundly.robustness(NETWORK, relabelled, folder="out", jobs=1, **OPTIONS)
    assert statuses(changed)[wrong] == "misclassified"
    assert len(list(tmp_path.glob("out/parts/*.cert"))) == parts + 1
    checked = soundly.recheck("out", NETWORK, relabelled)
    assert checked.answer.certified == first.certified


def test_forged_parts_are_not_believed(tmp_path):
    first = soundly.robustness(NETWORK, DATA, folder="out", jobs=1, **OPTIONS)
    for path in tmp_path.glob("out/parts/*.cert"):
        part = read_certificate(path)
        count = len(part.arrays["methods"])
        forged = {"methods": np.full(count, 3), "radii": np.ones(count)}
        forged |= {"attacked": np.zeros(0, int), "attacks": np.zeros(0)}
        replace(part, body={**part.body, "proofs": []}, arrays=forged).save(path)
    again = soundly.robustness(NETWORK, DATA, folder="out", jobs=1, **OPTIONS)
    assert statuses(again) == statuses(first) and "resumed" not in again.evidence


def test_more_effort_narrows_saved_brackets():
    few = POINTS[:3], DATA[1][:3]
    results = [
        soundly.robustness(NETWORK, few, folder="out", effort=e, jobs=1) for e in (0, 0.05, 0.2)
    ]
    lower = np.array([[point.lower for point in result.points] for result in results])
    assert (np.diff(lower, axis=0) >= 0).all() and (lower[2] > lower[0]).any()
    assert soundly.recheck("out/robustness.cert", NETWORK, few)


def test_the_command_tells_a_file_from_a_folder(tmp_path):
    np.savez("net.npz", W1=[[1.0, 0], [0, 1]], b1=[0.0, 0])
    np.savez("data.npz", x=[[1.0, 0], [0, 0.1]], y=[0, 1])
    for name in ("one.cert", "results", "eps0.25"):
        assert run(["robustness", "net.npz", "data.npz", "--eps", "0.25", "-o", name]) == 0
    assert (tmp_path / "one.cert").is_file() and (tmp_path / "eps0.25/robustness.cert").is_file()
    lines = (tmp_path / "results/summary.csv").read_text().splitlines()
    assert [line.split(",")[2] for line in lines] == ["status", "certified", "broken"]


@pytest.mark.parametrize(
    "change",
    [
        {"eps": "0.6"},
        {"eps": ["0.4", "0.7"]},
        {"norm": "2"},
        {"clip": None},
        {"delta": "0.3", "data": np.array([[1.0, 0]])},
        {"data": ([[0.7, 0]], [0])},
        {"data": ([[1.0, 0]], [1])},
        {"network": [([[0.5, 0], [0, 1]], [0, 0])]},
    ],
)
def test_nothing_is_resumed_for_another_question(change):
    asked = {"network": [(np.eye(2), [0, 0])], "data": ([[1.0, 0]], [0]), "eps": "0.4", "jobs": 1}
    asked |= {"clip": (0, 1), "seed": np.int64(0)}
    assert soundly.robustness(**asked, folder="out").certified == 1
    again, fresh = (soundly.robustness(**asked | change, folder=name) for name in ("out", None))
    assert statuses(again) == statuses(fresh) and "resumed" not in again.evidence


@pytest.mark.parametrize("name", ["summary.csv", "robustness.cert"])
def test_the_users_own_files_are_left_alone(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(soundly.InputError, match=f"{name}: .* left as it is"):
        soundly.robustness(NETWORK, DATA, folder=".", **OPTIONS)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
