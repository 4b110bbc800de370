"""Reading an ONNX file: its input, its output, its constants and the order of its nodes."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import AttributeProto, ModelProto, TensorProto, numpy_helper

from ..errors import InputError, excerpt, located
from ..files import FilePath, read_bytes
from ..numbers import Array
from .graph import GraphBuilder, Network, finite_weights
from .onnx_nodes import RULES, Shape, Tensor, Value, output_node

MAX_BYTES = 1 << 30
MAX_AXES = 32
FLOAT_TYPES = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)
_STANDARD_DOMAINS = ("", "ai.onnx")
_ATTRIBUTE_TYPES = {
    "alpha": AttributeProto.FLOAT,
    "beta": AttributeProto.FLOAT,
    "perm": AttributeProto.INTS,
    "value": AttributeProto.TENSOR,
    "value_float": AttributeProto.FLOAT,
    "value_floats": AttributeProto.FLOATS,
    "value_ints": AttributeProto.INTS,
}


def read_onnx(path: FilePath) -> Network:
    with located(path):
        return network_from_onnx(load_model(path))


def load_model(path: FilePath) -> ModelProto:
    """The model with its external weights, which the library looks for only in its folder."""
    try:
        model = onnx.load_model_from_string(read_bytes(path, MAX_BYTES))
    except DecodeError:
        raise InputError("is not an ONNX model, or is cut short") from None
    try:
        onnx.load_external_data_for_model(model, str(Path(path).parent))
    except (onnx.checker.ValidationError, OSError, TypeError, ValueError) as error:
        raise InputError(f"its external weights cannot be read: {error}") from None
    return model


def network_from_onnx(model: ModelProto) -> Network:
    if not model.HasField("graph") or not model.opset_import:
        raise InputError("is not an ONNX model, or is cut short: its graph or opset is missing")
    output = _only("output", list(model.graph.output)).name
    nodes = _needed_nodes(model, output)
    name, shape = model_input(model)
    graph = GraphBuilder(math.prod(shape))
    values: dict[str, Value] = {name: Tensor(0, shape)}
    stored = {tensor.name: tensor for tensor in model.graph.initializer}

    def value(name: str) -> Value:
        if name not in values:
            with located(f"tensor {excerpt(name, 80)}"):
                if name not in stored:
                    raise InputError("is not defined before its use")
                values[name] = _constant(stored[name])
        if len(values[name].shape) > MAX_AXES:
            raise InputError(f"tensor {excerpt(name, 80)} has more than {MAX_AXES} axes")
        return values[name]

    for label, node in nodes:
        with located(label):
            rule, inputs = RULES[node.op_type], list(node.input)
            while inputs and not inputs[-1]:
                inputs.pop()
            if len(inputs) not in rule.inputs or len(node.output) != 1:
                raise InputError(f"has {len(inputs)} inputs and {len(node.output)} outputs")
            attributes = {a.name: _attribute(a, rule.attributes) for a in node.attribute}
            values[node.output[0]] = rule.build(graph, *map(value, inputs), **attributes)
    return graph.finish(output_node(graph, value(output)))


def model_input(model: ModelProto) -> tuple[str, Shape]:
    """The input's name and shape. A batch axis with no fixed size has size 1."""
    weights = {tensor.name for tensor in model.graph.initializer}
    given = _only("input", [value for value in model.graph.input if value.name not in weights])
    tensor = given.type.tensor_type
    with located(f"input {excerpt(given.name)}"):
        if tensor.elem_type not in FLOAT_TYPES:
            raise InputError("must be a tensor of floating-point numbers")
        sizes = [dimension.dim_value for dimension in tensor.shape.dim]
        if not tensor.HasField("shape") or min(sizes[1:], default=1) < 1:
            raise InputError("needs a fixed size on every axis but the first")
    return given.name, tuple(max(size, 1) for size in sizes)


def _only(role: str, values: list[onnx.ValueInfoProto]) -> onnx.ValueInfoProto:
    if len(values) != 1:
        names = ", ".join(excerpt(value.name) for value in values[:10])
        raise InputError(f"must have one {role}, but has {len(values)}: {names or 'none'}")
    return values[0]


def _needed_nodes(model: ModelProto, output: str) -> list[tuple[str, onnx.NodeProto]]:
    """The nodes that the output depends on, in order, each with a label for messages."""
    graph = model.graph
    defined: set[str] = set()
    names = [t.name for t in graph.initializer] + [n for node in graph.node for n in node.output]
    for name in filter(None, [model_input(model)[0], *names]):
        if name in defined:
            raise InputError(f"tensor {excerpt(name, 80)} is defined twice")
        defined.add(name)
    wanted, nodes = {output}, []
    for number, node in reversed(list(enumerate(graph.node))):
        if wanted.intersection(node.output):
            wanted.update(filter(None, node.input))
            operator = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
            name = excerpt(node.name, 80) if node.name else number
            nodes.append((f"node {name} ({excerpt(operator)[1:-1]})", node))
    nodes.reverse()
    redefined = {f.name for f in model.functions if f.domain in _STANDARD_DOMAINS}
    known = RULES.keys() - redefined
    unknown = [
        label for label, n in nodes if n.op_type not in known or n.domain not in _STANDARD_DOMAINS
    ]
    if unknown:
        more = f" and {len(unknown) - 20} more" if len(unknown) > 20 else ""
        raise InputError(
            f"unsupported operator at {', '.join(unknown[:20])}{more}. "
            f"The supported operators are {', '.join(RULES)}"
        )
    return nodes


def _constant(tensor: TensorProto) -> Array:
    if tensor.data_type not in (*FLOAT_TYPES, TensorProto.INT64, TensorProto.INT32):
        raise InputError("must hold floating-point numbers, or integers for a shape")
    if tensor.data_location == TensorProto.EXTERNAL:
        raise InputError("is stored in another file; pass the model's path")
    try:
        values = numpy_helper.to_array(tensor)
    except (ValueError, TypeError) as error:
        raise InputError(f"is damaged: {error}") from None
    return finite_weights(values) if tensor.data_type in FLOAT_TYPES else values


def _attribute(attribute: AttributeProto, allowed: tuple[str, ...]) -> Any:
    with located(f"attribute {excerpt(attribute.name)}"):
        if attribute.name not in allowed or attribute.ref_attr_name:
            raise InputError("is not supported")
        if attribute.type != _ATTRIBUTE_TYPES.get(attribute.name, AttributeProto.INT):
            raise InputError("has the wrong type")
        value = onnx.helper.get_attribute_value(attribute)
        if isinstance(value, TensorProto):
            return _constant(value)
        if attribute.name.startswith("value_float"):
            return finite_weights(np.array(value))
        return np.array(value, np.int64) if attribute.name.startswith("value_int") else value
