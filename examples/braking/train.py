"""Trains controller.onnx, the demo's network, on synthetic data: python train.py

The teacher asks how hard a car must slow down to stop 2 m behind the one ahead, if that one
brakes at 6 m/s² and we react after half a second.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[np.float64]

HIGHEST = np.array([100.0, 30.0, 30.0])  # gap in m, own speed and the other's in m/s
SIZES = (3, 24, 24, 3)
STEPS, BATCH = 6000, 256


def teacher(states: Array) -> NDArray[np.intp]:
    """0 to cruise, 1 to coast, 2 to brake."""
    gap, speed, lead = states.T
    room = np.maximum(gap - 2 - speed / 2 + lead**2 / 12, 0.01)
    return np.digitize(speed**2 / (2 * room), [2.0, 3.5])


def gradients(parameters: list[Array], states: Array) -> list[Array]:
    """Of the cross-entropy. The parameters are W, b, W, b and so on."""
    values = [(states - HIGHEST / 2) / (HIGHEST / 2)]
    for weights, bias in zip(parameters[:-2:2], parameters[1:-2:2], strict=True):
        values.append(np.maximum(values[-1] @ weights.T + bias, 0))
    scores = values[-1] @ parameters[-2].T + parameters[-1]
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    error = (odds / odds.sum(axis=1, keepdims=True) - np.eye(3)[teacher(states)]) / len(states)
    found: list[Array] = []
    for weights, value in zip(parameters[-2::-2], reversed(values), strict=True):
        found[:0] = [error.T @ value, error.sum(axis=0)]
        error = (error @ weights) * (value > 0)
    return found


def train() -> list[Array]:
    """Adam, with a step that falls to zero."""
    random, parameters = np.random.default_rng(0), []
    for inputs, outputs in zip(SIZES, SIZES[1:], strict=False):
        parameters += [random.normal(0, (2 / inputs) ** 0.5, (outputs, inputs)), np.zeros(outputs)]
    means, squares = ([np.zeros_like(p) for p in parameters] for _ in range(2))
    for step in range(STEPS):
        found = gradients(parameters, random.random((BATCH, 3)) * HIGHEST)
        for parameter, mean, square, gradient in zip(
            parameters, means, squares, found, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            parameter -= 0.005 * (1 - step / STEPS) * mean / (np.sqrt(square) + 1e-8)
    return parameters


def export(parameters: list[Array]) -> onnx.ModelProto:
    constants = {"half": HIGHEST / 2}
    nodes = [
        helper.make_node("Sub", ["state", "half"], ["centred"]),
        helper.make_node("Div", ["centred", "half"], ["h0"]),
    ]
    for k in range(len(SIZES) - 1):
        constants |= {f"W{k}": parameters[2 * k], f"b{k}": parameters[2 * k + 1]}
        nodes.append(helper.make_node("Gemm", [f"h{k}", f"W{k}", f"b{k}"], [f"z{k}"], transB=1))
        nodes.append(helper.make_node("Relu", [f"z{k}"], [f"h{k + 1}"]))
    nodes.pop()
    nodes[-1].output[0] = "scores"
    state, scores = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 3])
        for name in ("state", "scores")
    )
    stored = [numpy_helper.from_array(v.astype(np.float32), name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "braking", [state], [scores], stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


if __name__ == "__main__":
    onnx.save(export(train()), Path(__file__).with_name("controller.onnx"))
