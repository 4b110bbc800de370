"""Writes an instance with no work in it, to measure start-up: trivial.py NETWORK PROPERTY"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

PROPERTY = """\
(declare-const X_0 Real)
(declare-const X_1 Real)
(declare-const Y_0 Real)
(declare-const Y_1 Real)
(assert (>= X_0 0.0))
(assert (<= X_0 1.0))
(assert (>= X_1 0.0))
(assert (<= X_1 1.0))
(assert (>= Y_0 100.0))
"""


def network() -> onnx.ModelProto:
    steps = [
        ("MatMul", "x W"),
        ("Add", "t0 b"),
        ("Relu", "t1"),
        ("MatMul", "t2 V"),
        ("Add", "t3 c"),
    ]
    nodes = [helper.make_node(op, names.split(), [f"t{k}"]) for k, (op, names) in enumerate(steps)]
    constants = {"W": np.eye(2), "V": np.eye(2), "b": np.ones(2), "c": np.ones(2)}
    stored = [numpy_helper.from_array(v.astype(np.float32), name) for name, v in constants.items()]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 2]) for name in ("x", "t4"))
    graph = helper.make_graph(nodes, "trivial", [x], [y], stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 9)], ir_version=4)


if __name__ == "__main__":
    onnx.save(network(), sys.argv[1])
    Path(sys.argv[2]).write_text(PROPERTY)
