"""Tasks and processes for the tests of batches. Workers import this by name."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
from builders import CONTROLLER, FAILS, HOLDS, random_layers, vnnlib_text

import soundly

# relu(x - y) - relu(x - y) is 0, but the lines around it are only as close as a box is small.
CANCELS = [([[1, -1], [1, -1]], [0, 0]), ([[1, -1]], [0])]


def cancelling(margin):
    return CANCELS, soundly.require([(0, 1), (0, 1)], soundly.Y[0] <= margin)


def many_inputs(seed=0, inputs=14, room=1.35):
    """A network whose output is asked to stay a little above the most that sampling finds."""
    random = np.random.default_rng(seed)
    layers = random_layers(random, [inputs, 24, 24, 1])
    values = random.choice([-1.0, 1.0], (20_000, inputs))
    for number, (weights, bias) in enumerate(layers):
        values = (np.maximum(values, 0) if number else values) @ weights.T + bias
    limit = values.mean() + room * (values.max() - values.mean())
    return layers, soundly.require([(-1, 1)] * inputs, soundly.Y[0] <= float(limit))


def write_list(folder, rows=None):
    """Beside the list lie the braking example, and a sum that is at most 2 on its box."""
    for source in (CONTROLLER, HOLDS, FAILS):
        (folder / source.name).write_bytes(source.read_bytes())
    np.savez(folder / "sum.npz", W1=[[1.0, 1.0]], b1=[0.0])
    for name, limit in (("above_3", 3), ("above_1", 1)):
        (folder / f"{name}.vnnlib").write_text(vnnlib_text([(0, 1)] * 2, f"(>= Y_0 {limit})"))
    (path := folder / "instances.csv").write_text("".join(f"{row}\n" for row in rows or ROWS))
    return path


ROWS = [
    f"controller.onnx,{HOLDS.name},60",
    "sum.npz,above_3.vnnlib,60",
    f"controller.onnx,{FAILS.name},60",
    "sum.npz,above_1.vnnlib,60",
]
VERDICTS = ["proved", "proved", "violated", "violated"]


def write_endless(folder):
    """The cells of an instance that holds, but takes far longer than any test waits."""
    layers = random_layers(np.random.default_rng(0), [40, 60, 60, 60, 1])
    twice = [(np.vstack([layers[0][0]] * 2), np.tile(layers[0][1], 2))]
    twice += [(np.kron(np.eye(2), w), np.tile(b, 2)) for w, b in layers[1:-1]]
    twice += [(np.hstack([layers[-1][0], -layers[-1][0]]), np.zeros(1))]
    arrays = {
        f"{k}{n}": a for n, pair in enumerate(twice, 1) for k, a in zip("Wb", pair, strict=True)
    }
    np.savez(folder / "twins.npz", **arrays)
    (folder / "differ.vnnlib").write_text(vnnlib_text([(-1, 1)] * 40, "(>= Y_0 0.001)"))
    return "twins.npz,differ.vnnlib"


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


def start(*arguments, cwd):
    command = [sys.executable, "-m", "soundly", *map(str, arguments)]
    # A shell's background job ignores Ctrl-C, and so would its children.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return psutil.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    finally:
        signal.signal(signal.SIGINT, before)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def act(context, argument, run):
    """`argument` is what to do, and a file that counts the attempts."""
    action, path = argument
    with open(path, "a") as attempts:
        attempts.write("x")
    if action == "die" or (action == "die once" and os.path.getsize(path) == 1):
        os.kill(os.getpid(), signal.SIGKILL)
    if action == "hang":
        time.sleep(600)
    if action == "allocate":
        np.zeros(1 << 56, np.uint8)
    return os.getpid(), id(context)


def blas_threads(context, argument, run):
    from threadpoolctl import threadpool_info

    return {
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    }
