"""Time the jobs on policy networks, beside simulation in Gymnasium. See docs/benchmarks.md."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from generated import Layers, random_layers, saved, scores
from processes import measure
from threadpoolctl import threadpool_limits

import soundly

CLIFF = Path(__file__).resolve().parents[1] / "examples/cliff"
EPISODES, HIDDEN = 10_000, 64


def imitating(environment: str, states: int, actions: int) -> Layers:
    """A network on one-hot states with the optimal actions, whose short episodes favour simulation.

    Only the first layer is trained, which gives each state a column of its own.
    """
    best = soundly.solve(f"gym:{environment}", discount=0.99).policy
    wanted = np.eye(actions, dtype=np.float32)[[best[state] or 0 for state in range(states)]]
    (first, _), (second, _), (last, _) = layers = random_layers(
        np.random.default_rng(0), states, HIDDEN, HIDDEN, actions
    )
    np.abs(first, out=first)
    for _ in range(400):
        inner = np.maximum(first.T, 0) @ second.T
        error = np.maximum(inner, 0) @ last.T - wanted
        first -= 0.1 * (((error @ last) * (inner > 0)) @ second * (first.T > 0)).T
    return layers


def simulation(environment: str, layers: Layers) -> tuple[float, float]:
    """The seconds and the mean return. Each state's action is worked out once, to be quick."""
    start, made, total = time.process_time(), gymnasium.make(environment), 0.0
    actions = scores(layers, np.eye(layers[0][0].shape[1])).argmax(axis=1).tolist()
    made.reset(seed=0)
    for _ in range(EPISODES):
        (state, _), ended, cut = made.reset(), False, False
        while not (ended or cut):
            state, reward, ended, cut, _ = made.step(actions[state])
            total += float(reward)
    return time.process_time() - start, total / EPISODES


def row(
    task: str, call: Callable[[], Any], command: list[str], folder: Path, baseline: float = 0
) -> Any:
    """Medians of processor time. The result is put into words, as the command does."""
    inside, outside = [], []
    for _ in range(3):
        start = time.process_time()
        str(result := call())
        inside.append(time.process_time() - start)
        outside.append(measure([sys.executable, "-m", "soundly", *command], 600, folder / "log"))
    python, shell = statistics.median(inside), statistics.median(m.seconds for m in outside)
    ratios = (
        f"{baseline:.3g} | {baseline / python:.1f}, {baseline / shell:.1f}" if baseline else "|"
    )
    print(f"| {task} | {result.verdict} | {python:.3g} | {shell:.3g} | {ratios} |", flush=True)
    return result


def in_gymnasium(environment: str, states: int, actions: int, eps: str, folder: Path) -> None:
    layers, model = imitating(environment, states, actions), f"gym:{environment}"
    policy, (seconds, mean) = saved(layers, folder / "policy.onnx"), simulation(environment, layers)
    command = ["evaluate", model, policy]
    result = row(environment, lambda: soundly.evaluate(model, policy), command, folder, seconds)
    if abs(result.within_time_limit - mean) > 0.02 * max(abs(mean), 1):
        raise SystemExit("the simulation and the exact value differ")
    command += ["--eps", eps, "-o", certificate := str(folder / "policy.cert")]
    noisy = f"{environment}, noise {eps}"
    row(noisy, lambda: soundly.evaluate(model, policy, eps=eps), command, folder, seconds)
    inputs = [certificate, model, policy]
    row(f"{noisy}, recheck", lambda: soundly.recheck(*inputs), ["recheck", *inputs], folder)


def on_the_cliff(folder: Path) -> None:
    grid, policy, cells = (str(CLIFF / name) for name in ("grid.toml", "policy.onnx", "cells.csv"))
    sweep = [f"{k}/10" for k in range(1, 11)]
    row(
        "the cliff, 10 amounts of noise",
        lambda: soundly.evaluate(grid, policy, observations=cells, sweep=sweep),
        ["evaluate", grid, policy, "--observations", cells, *(f"--eps={eps}" for eps in sweep)],
        folder,
    )


def without_labels(task: str, outputs: int, folder: Path, **options: str) -> None:
    policy = saved(
        random_layers(np.random.default_rng(0), 4, HIDDEN, HIDDEN, outputs), folder / "policy.onnx"
    )
    np.save(data := str(folder / "seen.npy"), np.random.default_rng(1).normal(size=(10_000, 4)))
    command = ["robustness", policy, data, *(f"--{k}={value}" for k, value in options.items())]
    row(task, lambda: soundly.robustness(policy, data, **options), command, folder)


if __name__ == "__main__":
    print(f"| job | verdict | Python s | command s | {EPISODES:,} episodes s | ratios |")
    print("| --- " * 6 + "|")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as name:
        in_gymnasium("Taxi-v4", 500, 6, "0.0005", Path(name))
        in_gymnasium("FrozenLake8x8-v1", 64, 4, "0.005", Path(name))
        on_the_cliff(Path(name))
        without_labels("10,000 observations, one of 3 actions", 3, Path(name), eps="0.02")
        without_labels("10,000 observations, δ = 0.1", 1, Path(name), eps="0.02", delta="0.1")
