"""Trains controller.onnx for Gymnasium's Pendulum-v1, and saves a weakened copy: python train.py

The policy learns by the gradient of a quadratic cost through 40 simulated steps.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[np.float64]

SIZES = (3, 16, 16, 1)
DT, TORQUE, HORIZON = 0.05, 2.0, 40
ROUNDS, BATCH = 600, 64
WEAKENING = 0.55


def layers(parameters: list[Array], theta: Array, omega: Array) -> list[Array]:
    """The parameters are W, b, W, b and so on. The last value is the torque's share."""
    values = [np.stack([np.cos(theta), np.sin(theta), omega], axis=1)]
    for weights, bias in zip(parameters[:-2:2], parameters[1:-2:2], strict=True):
        values.append(np.maximum(values[-1] @ weights.T + bias, 0))
    return [*values, np.tanh(values[-1] @ parameters[-2].T + parameters[-1])]


def gradients(parameters: list[Array], theta: Array, omega: Array) -> list[Array]:
    """Of the sum of theta² + omega²/10 + torque²/100 along the way."""
    history = []
    for _ in range(HORIZON):
        values = layers(parameters, theta, omega)
        omega = omega + DT * (15 * np.sin(theta) + 3 * TORQUE * values[-1][:, 0])
        theta = theta + DT * omega
        history.append((values, theta, omega))
    found, on_theta, on_omega = [np.zeros_like(p) for p in parameters], 0.0, 0.0
    for (*values, share), theta, omega in reversed(history):
        on_theta = on_theta + 2 * theta
        on_omega = on_omega + omega / 5 + DT * on_theta
        error = (3 * DT * TORQUE * on_omega[:, None] + TORQUE**2 * share / 50) * (1 - share**2)
        for k in reversed(range(len(values))):
            found[2 * k] += error.T @ values[k]
            found[2 * k + 1] += error.sum(axis=0)
            error = (error @ parameters[2 * k]) * (values[k] > 0 if k else 1)
        cos, sin, _ = values[0].T
        on_theta = on_theta + (15 * DT * on_omega + error[:, 1]) * cos - error[:, 0] * sin
        on_omega = on_omega + error[:, 2]
    return found


def train() -> list[Array]:
    """Adam on gradients of one length, as a fall makes them huge."""
    random, parameters = np.random.default_rng(0), []
    for inputs, outputs in zip(SIZES, SIZES[1:], strict=False):
        parameters += [random.normal(0, inputs**-0.5, (outputs, inputs)), np.zeros(outputs)]
    means, squares = ([np.zeros_like(p) for p in parameters] for _ in range(2))
    for step in range(ROUNDS):
        found = gradients(parameters, *random.uniform(-1, 1, (2, BATCH)) * [[0.25], [0.5]])
        length = np.sqrt(sum((gradient**2).sum() for gradient in found))
        for parameter, mean, square, gradient in zip(
            parameters, means, squares, found, strict=True
        ):
            mean += 0.1 * (gradient / length - mean)
            square += 0.01 * ((gradient / length) ** 2 - square)
            parameter -= 0.005 * (1 - step / ROUNDS) * mean / (np.sqrt(square) + 1e-8)
    return parameters


def export(parameters: list[Array], torque: float) -> onnx.ModelProto:
    constants, nodes = {"most": np.array([torque])}, []
    for k, activation in enumerate(["Relu"] * (len(SIZES) - 2) + ["Tanh"]):
        constants |= {f"W{k}": parameters[2 * k], f"b{k}": parameters[2 * k + 1]}
        nodes.append(helper.make_node("Gemm", [f"h{k}", f"W{k}", f"b{k}"], [f"z{k}"], transB=1))
        nodes.append(helper.make_node(activation, [f"z{k}"], [f"h{k + 1}"]))
    nodes.append(helper.make_node("Mul", [nodes[-1].output[0], "most"], ["torque"]))
    seen = helper.make_tensor_value_info("h0", TensorProto.FLOAT, [1, 3])
    action = helper.make_tensor_value_info("torque", TensorProto.FLOAT, [1, 1])
    stored = [numpy_helper.from_array(v.astype(np.float32), name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "pendulum", [seen], [action], stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)


if __name__ == "__main__":
    learnt = train()
    onnx.save(export(learnt, TORQUE), Path(__file__).with_name("controller.onnx"))
    onnx.save(export(learnt, WEAKENING * TORQUE), Path(__file__).with_name("weakened.onnx"))
