"""Time batches on one core, on two and on Dask, and weigh their memory. Linux only."""

import argparse
import csv
import json
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import soundly
from soundly.jobs.batches.pool import Pool
from soundly.models.instances import Instance, read_instances

PARTS = ("cores", "tasks", "dask", "memory")
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


class Cost(NamedTuple):
    wall: float
    processor: float
    result: dict[str, Any]


def command(*arguments: object) -> Cost:
    words = [sys.executable, "-m", "soundly", *map(str, arguments), "--json"]
    with tempfile.TemporaryFile() as printed:
        start = time.perf_counter()
        process = subprocess.Popen(
            words, stdout=printed, env=ENVIRONMENT, stderr=subprocess.DEVNULL
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        printed.seek(0)
        return Cost(wall, usage.ru_utime + usage.ru_stime, json.load(printed))


def files(instance: Instance) -> tuple[Path, Path]:
    return instance.path(instance.network).resolve(), instance.path(instance.property).resolve()


def verdicts(cost: Cost) -> list[str]:
    return [row["verdict"] for row in cost.result.get("rows", [cost.result])]


def in_turns(repeats: int, *commands: list[object]) -> list[Cost]:
    """Each command's median run."""
    rounds = [[command(*words) for words in commands] for _ in range(repeats)]
    return [sorted(runs, key=lambda c: c.wall)[repeats // 2] for runs in zip(*rounds, strict=True)]


def cores(path: Path, repeats: int) -> tuple[Cost, Instance]:
    instances = read_instances(path)
    whole = in_turns(repeats, *(["certify", path, "--jobs", n] for n in (1, 2)))
    seconds = [row["seconds"] for row in whole[0].result["rows"]]
    easiest, hardest = instances[np.argmin(seconds)], instances[np.argmax(seconds)]
    pairs = ((hardest, 1), (hardest, 2), (easiest, 1), (easiest, 2))
    *single, easy, easy_two = in_turns(
        3 * repeats, *(["certify", *files(one), "--jobs", n] for one, n in pairs)
    )
    print(f"The easiest instance takes {easy.wall:.3f} s, and {easy_two.wall:.3f} s with two jobs.")
    print("\n| | one core s | two s | ratio | less start-up | processor s: one | two |")
    print("| --- " * 7 + "|")
    for name, (one, two) in {"the list": whole, f"line {hardest.line} alone": single}.items():
        assert verdicts(one) == verdicts(two)
        net = (one.wall - easy.wall) / (two.wall - easy.wall)
        figures = one.wall, two.wall, one.wall / two.wall, net, one.processor, two.processor
        print(f"| {name} | " + " | ".join(f"{figure:.2f}" for figure in figures) + " |")
    return whole[0], hardest


def tasks(path: Path, serial: Cost, hardest: Instance) -> None:
    """What limits scaling: the longest task, and what the client spends on each."""
    seconds = [row["seconds"] for row in serial.result["rows"]]
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        soundly.certify(path, folder=folder, jobs=2, progress=False)
        each = (time.process_time() - start) / len(seconds)
    print(
        f"\nRows: {sum(seconds):.1f} s in all, median {statistics.median(seconds) * 1e3:.0f} ms, "
        f"longest {max(seconds):.2f} s. The client spends {each * 1e3:.1f} ms on each."
    )
    sent, submit = [], Pool.submit
    Pool.submit = lambda pool, task: sent.append((time.process_time(), task)) or submit(pool, task)
    before = os.times()
    start = time.process_time()
    soundly.certify(*files(hardest), jobs=2, progress=False)
    end, after, Pool.submit = time.process_time(), os.times(), submit
    work, size = (
        sum(after[2:4]) - sum(before[2:4]),
        [len(pickle.dumps(t.argument)) for _, t in sent],
    )
    print(
        f"Subtrees: {len(sent)} tasks of {work / len(sent) * 1e3:.0f} ms and "
        f"{statistics.mean(size) / 1e6:.1f} MB, after {(sent[0][0] - start) * 1e3:.0f} ms alone. "
        f"The client spends {(end - sent[0][0]) / len(sent) * 1e3:.1f} ms on each."
    )


@contextmanager
def cluster() -> Iterator[str]:
    from distributed import LocalCluster

    with LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        worker_dashboard_address="127.0.0.1:0",
    ) as local:
        yield local.scheduler_address


def dask(path: Path, serial: Cost, seconds: float, folder: Path) -> None:
    """The list, repeated until two cores need that long. The cluster shares those two cores."""
    rows = [(*files(one), one.timeout) for one in read_instances(path)]
    rows *= max(round(2 * seconds / serial.wall), 1)
    with open(long := folder / "long.csv", "w", newline="") as stream:
        csv.writer(stream).writerows(rows)
    local = command("certify", long, "--jobs", 2)
    with cluster() as address:
        start = os.times()
        remote = command("certify", long, "--scheduler", address)
        scheduler = sum(os.times()[:2]) - sum(start[:2])
    assert verdicts(local) == verdicts(remote)
    print(
        f"\n{len(rows):,} rows take {local.wall:.1f} s on two local workers, and "
        f"{remote.wall:.1f} s on two of Dask's: {remote.wall / local.wall - 1:+.1%}. "
        f"For each row the client spends {remote.processor / len(rows) * 1e3:.1f} ms, "
        f"and the scheduler {scheduler / len(rows) * 1e3:.1f} ms."
    )


def memory(path: Path, eps: str, folder: Path) -> None:
    """The points are the list's images, shifted, dimmed and labelled by its first network."""
    instances, random = read_instances(path), np.random.default_rng(0)
    network = soundly.load_network(model := files(instances[0])[0])
    boxes = (
        soundly.load_property(p).cases[0].box for p in sorted({files(i)[1] for i in instances})
    )
    images = [np.float32(box.outer[0]) for box in boxes]
    print("\n| points | data MB | peak MB | less the data | s | certificate MB | |")
    print("| --- " * 7 + "|")
    for count in (1_000, 10_000):
        shifts = random.integers(-2, 3, (count, 2)) @ [1, round(network.inputs**0.5)]
        x = np.empty((count, network.inputs), np.float32)
        for k, shift in enumerate(shifts):
            x[k] = np.roll(images[k % len(images)], shift) * random.uniform(0.8, 1)
        np.savez(data := folder / "points.npz", x=x, y=network.evaluate(x).argmax(axis=1))
        # A small process starts it, as a child inherits its parent's peak.
        words = ["robustness", model, data, "--eps", eps, "--effort", 0.2, "--jobs", 2]
        words += ["--clip", 0, 1, "-o", saved := folder / str(count)]
        start = time.perf_counter()
        headline, *_, peak = subprocess.check_output(
            [sys.executable, "-c", WEIGH, sys.executable, "-m", "soundly", *map(str, words)],
            env=ENVIRONMENT,
            text=True,
        ).splitlines()
        size, peak = x.nbytes / 1e6, int(peak) / 977
        proof = (saved / "robustness.cert").stat().st_size / 1e6
        figures = size, peak, peak - size, time.perf_counter() - start, proof
        print(f"| {count:,} | " + " | ".join(f"{f:.1f}" for f in figures) + f" | {headline} |")


WEIGH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path, help="a list, such as that of ACAS Xu")
    parser.add_argument("images", type=Path, help="a list about images, such as that of mnistfc")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=60, help="of the batch for Dask")
    parser.add_argument("--eps", default="0.015")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as folder:
        if set(options.only) - {"memory"}:
            serial, hardest = cores(options.instances, options.repeats)
            if "tasks" in options.only:
                tasks(options.instances, serial, hardest)
            if "dask" in options.only:
                dask(options.instances, serial, options.seconds, Path(folder))
        if "memory" in options.only:
            memory(options.images, options.eps, Path(folder))


if __name__ == "__main__":
    main()
