"""A real scheduler and real workers, on loopback. The workers cannot see the tests' files."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from builders import CONTROLLER, HOLDS, random_layers
from clusters import (
    ROWS,
    cancelling,
    many_inputs,
    start,
    until,
    write_endless,
    write_list,
)

import soundly
from soundly.jobs.batches import cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """A client, and its workers' processes by name."""
    folder, processes = tmp_path_factory.mktemp("dask"), {}

    def launch(name, kind, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", "--host", "127.0.0.1"]
        command += ["--scheduler-file", "scheduler.json", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", *options]
        processes[name] = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    try:
        launch("scheduler", "scheduler", "--port", "0")
        for name in "abc":
            launch(name, "worker", "--no-nanny", "--nthreads", "1", "--name", name)
        until((folder / "scheduler.json").exists)
        with distributed.Client(scheduler_file=folder / "scheduler.json", timeout=60) as client:
            client.wait_for_workers(3, timeout=60)
            yield client, processes
    finally:
        for process in processes.values():
            process.kill()
            process.wait()


def busy(client):
    """The names of the workers that are running a task."""
    states = client.run(lambda dask_worker: (dask_worker.name, dask_worker.state.executing_count))
    return [name for name, count in states.values() if count]


@pytest.mark.parametrize("problem", [cancelling(0.001), many_inputs()], ids=["inputs", "neurons"])
def test_subtrees_from_many_workers_are_rechecked_here(dask, problem, monkeypatch):
    client, sent, send = dask[0], [], cluster.Cluster._send
    monkeypatch.setattr(cluster.Cluster, "grain", 1e-4)
    monkeypatch.setattr(cluster, "SMALL_BYTES", 0)
    monkeypatch.setattr(cluster.Cluster, "_send", lambda *a, **k: sent.append(k) or send(*a, **k))
    result = soundly.certify(*problem, scheduler=client)
    assert soundly.recheck(result, *problem).shows == "proved"
    assert len({options["lacking"] for options in sent if options}) > 1
    assert client.status == "running"


def test_a_data_set(dask):
    random = np.random.default_rng(0)
    network, data = random_layers(random, [20, 16, 2]), (random.normal(size=(30, 20)), [0] * 30)
    results = [
        soundly.robustness(network, data, eps="0.2", effort=30, **options)
        for options in ({"jobs": 1}, {"scheduler": dask[0].scheduler.address})
    ]
    assert len({tuple(point.status for point in result.points) for result in results}) == 1
    assert soundly.recheck(results[1], network, data).answer.certified == results[0].certified > 0


def test_a_killed_clients_tasks_stop(dask, tmp_path):
    write_list(tmp_path, [f"{write_endless(tmp_path)},600"])
    address = dask[0].scheduler.address
    with start("certify", "instances.csv", "--scheduler", address, cwd=tmp_path) as client:
        try:
            until(lambda: busy(dask[0]))
            assert not [c for c in client.net_connections() if c.status == "LISTEN"]
        finally:
            client.kill()
    assert until(lambda: not busy(dask[0]))


def test_a_killed_workers_task_is_run_again(dask, tmp_path, monkeypatch):
    client, processes = dask
    monkeypatch.chdir(tmp_path)
    write_list(tmp_path, [f"{write_endless(tmp_path)},1.5", *ROWS * 10])
    serial = soundly.certify("instances.csv", jobs=1, timeout=0.5)
    monkeypatch.setattr(cluster.Cluster, "_bundle_size", 4)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(soundly.certify, "instances.csv", scheduler=client, folder="out")
        victim = until(lambda: busy(client))
        for name in victim[:2]:
            processes[name].kill()
        batch = running.result(60)
    assert [(row.verdict, row.reason) for row in batch.rows] == [
        (row.verdict, row.reason) for row in serial.rows
    ]
    assert len(client.nthreads()) < 3


def test_a_scheduler_that_is_not_there(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours, pytest.raises(soundly.InputError, match="cannot be reached"):
        ours.bind(("127.0.0.1", 0))
        soundly.certify(CONTROLLER, HOLDS, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
