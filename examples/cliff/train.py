"""Trains policy.onnx on the slippery cliff grid, and writes the grid's two files: python train.py

    . . . . . .      The network sees its cell as (row, column). A move slips to each side with
    . . . . . .      probability 1/20, and costs 1/25. The goal G pays 1, and the cliff C takes 1.
    . . . . . .      The discount is 9/10.
    S C C C C G

It learns by policy gradients, from the exact values of its own softmax policy.
"""

from collections import Counter
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

Array = NDArray[np.float64]
Cell = tuple[int, int]

CELLS = list(product(range(4), range(6)))
LIVE = CELLS[:19]
MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
DISCOUNT, HIDDEN, STEPS = 0.9, 24, 4000
MIDDLE = np.array([1.5, 2.5])


def landings(cell: Cell, down: int, right: int) -> dict[Cell, Fraction]:
    chances: Counter[Cell] = Counter()
    for (r, c), twentieths in ((down, right), 18), ((right, down), 1), ((-right, -down), 1):
        after = cell[0] + r, cell[1] + c
        chances[after if after in CELLS else cell] += twentieths
    return {after: Fraction(count, 20) for after, count in chances.items()}


def reward(after: Cell) -> float:
    return -0.04 if after in LIVE else 0.96 if after == CELLS[-1] else -1.04


def train() -> dict[str, Array]:
    """Each cell pulls its scores along their advantages, with an entropy bonus that fades."""
    moves = np.array(
        [
            [[float(landings(cell, *move).get(to, 0)) for to in CELLS] for move in MOVES.values()]
            for cell in LIVE
        ]
    )
    earned, moves = moves @ [reward(after) for after in CELLS], moves[..., : len(LIVE)]
    random, seen = np.random.default_rng(0), np.array(LIVE) - MIDDLE
    shapes = {"W": (2, HIDDEN), "b": (HIDDEN,), "V": (HIDDEN, 4), "c": (4,)}
    weights = {name: random.normal(0, 0.3, shape) for name, shape in shapes.items()}
    speeds = dict.fromkeys(weights, 0.0)
    for step in range(STEPS):
        hidden = np.maximum(seen @ weights["W"] + weights["b"], 0)
        scores = hidden @ weights["V"] + weights["c"]
        logs = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
        policy = np.exp(logs)
        chain = np.einsum("sa,sat->st", policy, moves)
        values = np.linalg.solve(np.eye(len(LIVE)) - DISCOUNT * chain, np.vecdot(policy, earned))
        q = earned + DISCOUNT * moves @ values - 0.1 * (1 - step / STEPS) ** 2 * logs
        pull = policy * (q - np.vecdot(policy, q)[:, None])
        back = pull @ weights["V"].T * (hidden > 0)
        slopes = {"W": seen.T @ back, "b": back.sum(0), "V": hidden.T @ pull, "c": pull.sum(0)}
        for name, slope in slopes.items():
            speeds[name] = 0.9 * speeds[name] + slope
            weights[name] += 0.02 * speeds[name]
    return weights


def export(weights: dict[str, Array]) -> onnx.ModelProto:
    model = onnx.parser.parse_model(
        """
        <ir_version: 8, opset_import: ["": 13]>
        cliff (float[1, 2] cell) => (float[1, 4] scores) {
            centred = Sub(cell, middle)
            sums = Gemm(centred, W, b)
            hidden = Relu(sums)
            scores = Gemm(hidden, V, c)
        }
        """
    )
    for name, values in (weights | {"middle": MIDDLE}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
    return model


def named(cell: Cell) -> str:
    return "r{}c{}".format(*cell)


def grid_file() -> str:
    cliff = ", ".join(f'"{named(cell)}"' for cell in CELLS[len(LIVE) : -1])
    lines = ["# Written by train.py.", f"discount = {DISCOUNT}", f'start = "{named(LIVE[-1])}"']
    lines.append(f'labels = {{ failure = [{cliff}], goal = ["{named(CELLS[-1])}"] }}')
    for cell in CELLS:
        lines += ["", f"[states.{named(cell)}]"]
        for action, move in MOVES.items() if cell in LIVE else ():
            chances = landings(cell, *move)
            to = ", ".join(f"{named(after)} = {float(p)}" for after, p in chances.items())
            paid = ", ".join(f"{named(after)} = {reward(after)}" for after in chances)
            paid = -0.04 if set(chances) <= set(LIVE) else f"{{ {paid} }}"
            lines.append(f"{action} = {{ to = {{ {to} }}, reward = {paid} }}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    folder = Path(__file__).parent
    onnx.save(export(train()), folder / "policy.onnx")
    (folder / "grid.toml").write_text(grid_file())
    rows = "".join(f"{named(cell)},{cell[0]},{cell[1]}\n" for cell in LIVE)
    (folder / "cells.csv").write_text(f"state,row,column\n{rows}")
