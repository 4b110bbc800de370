"""What the ONNX export of a policy has beyond a plain network."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ..errors import InputError
from ..network.graph import check_size
from ..network.onnx_graph import ancestors, free_inputs, operator_name, stored_array

ONE_HOT = "(one-hot)"
"""The name of the input that stands in for a state's number."""
_KEEPING = ("Cast", "Identity", "Unsqueeze", "Squeeze", "Flatten", "Reshape")
_WIDE = (TensorProto.INT32, TensorProto.INT64, TensorProto.FLOAT, TensorProto.DOUBLE)


def action_output(model: ModelProto) -> str | None:
    """The first output of an actor and critic that gives (action, value, log-probability)."""
    if len(model.graph.output) != 3:
        return None
    action, value, last = (
        {operator_name(node) for node in ancestors(model, output.name).values()}
        for output in model.graph.output
    )
    is_discrete = "ArgMax" in action and {"GatherElements", "ArgMax"} <= last - value
    is_gaussian = {"Pow", "ReduceSum"} <= last - value
    return model.graph.output[0].name if is_discrete or is_gaussian else None


def as_plain_network(model: ModelProto) -> ModelProto:
    """The model itself, or a copy in which the reader meets only what it can bound."""
    operators = {operator_name(node) for node in model.graph.node}
    if (encoder := _encoder(model)) is not None:
        model = _from_one_hot(model, encoder)
    return _with_known_shapes(model) if {"Exp", "Shape"} <= operators else model


def _after(model: ModelProto, tensor: str, operators: tuple[str, ...]) -> list[NodeProto]:
    """The run of such nodes that follows a tensor, each the only reader of the one before."""
    run: list[NodeProto] = []
    readers: dict[str, list[NodeProto]] = defaultdict(list)
    for node in model.graph.node:
        for name in set(node.input):
            readers[name].append(node)
    for _ in model.graph.node:
        if len(readers[tensor]) != 1 or operator_name(node := readers[tensor][0]) not in operators:
            break
        if not node.output or any(a.name == "to" and a.i not in _WIDE for a in node.attribute):
            break
        run.append(node)
        tensor = node.output[0]
    return run


def _encoder(model: ModelProto) -> NodeProto | None:
    """The node that turns a lone input, a state's number, into a vector."""
    if len(inputs := free_inputs(model)) != 1:
        return None
    if math.prod(max(d.dim_value, 1) for d in inputs[0].type.tensor_type.shape.dim) != 1:
        return None
    tensor = inputs[0].name
    for node in _after(model, tensor, (*_KEEPING, "OneHot", "Equal", "Gather")):
        if node.op_type in ("OneHot", "Equal", "Gather"):
            place = 1 if node.op_type == "Gather" else 0  # Its first input is the table.
            return node if node.input[place : place + 1] == [tensor] else None
        if node.input[0] != tensor:
            return None
        tensor = node.output[0]
    return None


def _constant(model: ModelProto, name: str) -> np.ndarray[Any, Any]:
    nodes = (n for n in model.graph.node if name in n.output and operator_name(n) == "Constant")
    tensors = [a.t for node in nodes for a in node.attribute if a.name == "value"]
    tensors += [tensor for tensor in model.graph.initializer if tensor.name == name]
    try:
        return stored_array(tensors[0]) if len(tensors) == 1 else np.zeros(0)
    except InputError:
        return np.zeros(0)


def _shapes(model: ModelProto) -> dict[str, list[int]]:
    """Those that ONNX can work out, for a batch of one. The file's own are set aside."""
    copy = _copy(model)
    del copy.graph.value_info[:], copy.graph.output[:]
    for dimensions in (value.type.tensor_type.shape.dim for value in free_inputs(copy)):
        for dimension in dimensions[:1]:
            dimension.dim_value = max(dimension.dim_value, 1)
    try:
        found = onnx.shape_inference.infer_shapes(copy, data_prop=True).graph.value_info
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError):
        return {}
    tensors = {value.name: value.type.tensor_type for value in found}
    shapes = {name: [d.dim_value for d in t.shape.dim] for name, t in tensors.items()}
    return {name: s for name, s in shapes.items() if all(s) and tensors[name].HasField("shape")}


def _copy(model: ModelProto) -> ModelProto:
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy


def _from_one_hot(model: ModelProto, encoder: NodeProto) -> ModelProto:
    """The part that follows the encoding. Looking up a row of a table is a product with it."""
    shape = _shapes(model).get(encoder.output[0], [])
    size, given = math.prod(shape), [_constant(model, name) for name in encoder.input]
    if encoder.op_type == "Gather":
        is_plain = given[0].ndim == 2 and not any(a.i for a in encoder.attribute)
        front = helper.make_node("MatMul", [ONE_HOT, encoder.input[0]], encoder.output[:1])
        shape = shape and [*shape[:-1], *given[0].shape[:1]]
    else:
        check_size(size)
        expected = [0, 1] if encoder.op_type == "OneHot" else np.arange(size)
        is_plain = np.array_equal(given[-1].ravel(), expected)
        last = [encoder, *_after(model, encoder.output[0], ("Cast",))][-1]
        front = helper.make_node("Identity", [ONE_HOT], last.output[:1])
    if not shape or not is_plain:
        raise InputError(f"its {encoder.op_type} node is not a plain one-hot encoding of the input")
    copy, dropped = _copy(model), ancestors(model, front.output[0]).values()
    names = {name for node in dropped if node.op_type != "Constant" for name in node.output}
    del copy.graph.node[:], copy.graph.input[:]
    copy.graph.node.extend([front, *(n for n in model.graph.node if names.isdisjoint(n.output))])
    copy.graph.input.append(helper.make_tensor_value_info(ONE_HOT, TensorProto.FLOAT, shape))
    return copy


def _with_known_shapes(model: ModelProto) -> ModelProto:
    """A Gaussian policy's mean is broadcast to the shape of its spread, whose value it ignores."""
    shapes, copy = _shapes(model), _copy(model)
    for node in copy.graph.node:
        is_plain = operator_name(node) == "Shape" and not node.attribute and len(node.input) == 1
        if is_plain and (shape := shapes.get(node.input[0])) is not None:
            value = numpy_helper.from_array(np.array(shape, np.int64))
            node.CopyFrom(helper.make_node("Constant", [], node.output, value=value))
    return copy
