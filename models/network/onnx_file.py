"""Reading an ONNX file: its input, its output, its constants and the order of its nodes."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import AttributeProto, ModelProto, NodeProto, TensorProto, external_data_helper

from ..errors import InputError, bare_excerpt, excerpt, located
from ..files import FilePath, past_limit, read_bytes
from ..numbers import Array
from .graph import MAX_WEIGHTS, GraphBuilder, Network, finite_weights
from .onnx_graph import STANDARD_DOMAINS, ancestors, free_inputs, operator_name, stored_array
from .onnx_nodes import RULES, attribute_type
from .onnx_tails import find_cut
from .tensors import Shape, Tensor, Value, computed, weights

MAX_BYTES = 1 << 30
MAX_EXTERNAL_BYTES = 1 << 31
MAX_AXES = 32
MAX_OUTPUTS = 1_000
FLOAT_TYPES = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)
_DOMAINS = (*STANDARD_DOMAINS, "ai.onnx.ml")


def load_model(path: FilePath) -> ModelProto:
    """The model with its external weights."""
    try:
        model = onnx.load_model_from_string(read_bytes(path, MAX_BYTES))
    except DecodeError:
        raise InputError("is not an ONNX model, or is cut short") from None
    graph = model.graph
    tensors = [*graph.initializer, *(a.t for node in graph.node for a in node.attribute)]
    try:
        _load_external([t for t in tensors if t.data_location == t.EXTERNAL], Path(path).parent)
    except (onnx.checker.ValidationError, OSError, RuntimeError, TypeError, ValueError) as error:
        cause = error if isinstance(error, InputError) else bare_excerpt(error, 300)
        raise InputError(f"its external weights cannot be read: {cause}") from None
    return model


def _load_external(tensors: list[TensorProto], folder: Path) -> None:
    """Many tensors may name the same bytes, so all are measured before any is read."""
    size = 0
    for tensor in tensors:
        given = {entry.key: entry.value for entry in tensor.external_data}
        file = Path(os.path.realpath(folder / (location := given.get("location", ""))))
        if not file.is_relative_to(os.path.realpath(folder)):
            raise InputError(f"{excerpt(location, 80)} lies outside the model's folder")
        rest = file.stat().st_size - int(given.get("offset", 0))
        size += max(int(given.get("length", rest)), 0)
    if size > MAX_EXTERNAL_BYTES:
        raise past_limit(MAX_EXTERNAL_BYTES)
    for tensor in tensors:
        external_data_helper.load_external_data_for_tensor(tensor, str(folder))
        tensor.data_location = TensorProto.DEFAULT  # Not every release of onnx does this.


def network_from_onnx(model: ModelProto, output: str | None = None) -> Network:
    """The chosen output as a function of the input. A classifier's tail is left off."""
    reader, names = _Reader(model), [value.name for value in model.graph.output]
    if len(names) > MAX_OUTPUTS:
        raise InputError(f"has more than the limit of {MAX_OUTPUTS:,} outputs")
    listed = ", ".join(map(excerpt, names[:10])) or "none"
    if output is not None and output not in names:
        raise InputError(f"has no output {excerpt(output)}; its outputs are {listed}")
    chosen = names if output is None else [output]
    every = {name: find_cut(reader.producers, reader.stored, name, reader.opset) for name in names}
    cuts = [every[name] for name in chosen]
    # A label and its probabilities are one output, seen twice.
    tails = [cut.tail for cut in cuts if cut]
    if len(chosen) != 1 and (len(tails) < len(chosen) or len({t.logits for t in tails}) != 1):
        raise InputError(f"has {len(names)} outputs: {listed}. Choose one with --output")
    tail = None
    if tails:
        logits = reader.evaluate(tails[0].logits)
        if all(cut and cut.spans(logits.shape) for cut in cuts):
            views = [
                cut.tail for cut in every.values() if cut and cut.tail.logits == tails[0].logits
            ]
            labels = next((tail.labels for tail in (*tails, *views) if tail.labels), None)
            tail = replace(min(tails, key=lambda tail: tail.kind == "argmax"), labels=labels)
    if tail is None and len(chosen) > 1:
        raise InputError(f"has {len(names)} outputs: {listed}. Choose one with --output")
    last = computed(reader.graph, reader.evaluate(tail.logits if tail else chosen[0]))
    return replace(
        reader.graph.finish(last.node),
        tail=tail,
        source_tensor=tail.logits if tail else chosen[0],
        is_float32=reader.is_float32,
        input_shape=model_input(model)[1],
        output_shape=last.shape,
        reading={} if output is None else {"output": output},
    )


def _float_types(model: ModelProto) -> set[int]:
    """Those of the inputs, and those that anything is cast to."""
    kinds = {value.type.tensor_type.elem_type for value in model.graph.input}
    kinds |= {a.i for node in model.graph.node for a in node.attribute if a.name == "to"}
    return kinds.intersection(FLOAT_TYPES)


def rnn_recurrence(model: ModelProto) -> tuple[Array, str] | None:
    """The recurrent matrix and the activation of the model's RNN node, if it has one."""
    nodes = [node for node in model.graph.node if operator_name(node) == "RNN"]
    if not nodes:
        return None
    allowed, reader = RULES["RNN"].attributes, _Reader(model)
    given = {a.name: _attribute("RNN", a, allowed) for a in nodes[0].attribute}
    name = given.get("activations", ["Tanh"])[:1]
    matrices = [weights(reader.evaluate(tensor), "R") for tensor in nodes[0].input[2:3]]
    if len(nodes) > 1 or [r.shape[:1] for r in matrices] != [(1,)] or not name:
        raise InputError("must have one RNN node with one direction; pass each matrix on its own")
    return matrices[0][0], name[0]


class _Reader:
    def __init__(self, model: ModelProto) -> None:
        opsets = [o.version for o in model.opset_import if o.domain in STANDARD_DOMAINS]
        if not model.HasField("graph") or not opsets:
            raise InputError("is not an ONNX model, or is cut short: its graph or opset is missing")
        self.model, self.opset = model, opsets[0]
        self.is_float32 = _float_types(model) == {TensorProto.FLOAT}
        self.stored = {tensor.name: tensor for tensor in model.graph.initializer}
        self.producers = {name: node for node in model.graph.node for name in node.output if name}
        name, shape = model_input(model)
        self.graph = GraphBuilder(math.prod(shape))
        self.values: dict[str, Value] = {name: Tensor(0, shape)}
        self._constants = 0
        """How many entries the nodes have made, as a few bytes can ask for millions."""

    def evaluate(self, output: str) -> Value:
        for label, node in needed_nodes(self.model, output):
            if node.output[0] not in self.values:
                with located(label):
                    self._run(node)
        return self._value(output)

    def _value(self, name: str) -> Value:
        if name not in self.values:
            with located(f"tensor {excerpt(name, 80)}"):
                if name not in self.stored:
                    raise InputError("is not defined before its use, or is not supported")
                self.values[name] = _constant(self.stored[name])
        if len(self.values[name].shape) > MAX_AXES:
            raise InputError(f"tensor {excerpt(name, 80)} has more than {MAX_AXES} axes")
        return self.values[name]

    def _run(self, node: NodeProto) -> None:
        rule, names = RULES[operator_name(node)], list(node.input)
        while names and not names[-1]:
            names.pop()
        if len(names) not in rule.inputs:
            raise InputError(f"has {len(names)} inputs")
        inputs = [self._value(name) if name else None for name in names]
        given = {a.name: _attribute(node.op_type, a, rule.attributes) for a in node.attribute}
        context = {"opset": self.opset, "outputs": len(node.output), "single": self.is_float32}
        try:
            made = rule.build(self.graph, *inputs, **given, **{k: context[k] for k in rule.context})
        except InputError:
            raise
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            shapes = ", ".join(str(list(value.shape)) for value in inputs if value is not None)
            raise InputError(
                f"its attributes and its inputs, of shapes {shapes}, do not fit together "
                f"({bare_excerpt(error, 100)})"
            ) from None
        results = made if isinstance(made, tuple) else [made]
        given_arrays = [x for x in inputs if isinstance(x, np.ndarray)]
        for array in (x for x in results if isinstance(x, np.ndarray)):
            is_view = any(np.may_share_memory(array, x) for x in given_arrays)
            self._constants += 0 if is_view else array.size
        if self._constants > MAX_WEIGHTS:
            raise InputError(f"the model's constants are past the limit of {MAX_WEIGHTS:,} weights")
        self.values |= {name: x for name, x in zip(node.output, results, strict=False) if name}


def model_input(model: ModelProto) -> tuple[str, Shape]:
    """The input's name and shape. A batch axis with no fixed size has size 1."""
    inputs = free_inputs(model)
    if len(inputs) != 1:
        names = ", ".join(excerpt(value.name) for value in inputs[:10])
        raise InputError(f"must have one input, but has {len(inputs)}: {names or 'none'}")
    (given,) = inputs
    tensor = given.type.tensor_type
    with located(f"input {excerpt(given.name)}"):
        if tensor.elem_type not in FLOAT_TYPES:
            raise InputError("must be a tensor of floating-point numbers")
        sizes = [dimension.dim_value for dimension in tensor.shape.dim]
        if not tensor.HasField("shape") or min(sizes[1:], default=1) < 1:
            raise InputError("needs a fixed size on every axis but the first")
    return given.name, tuple(max(size, 1) for size in sizes)


def needed_nodes(model: ModelProto, output: str) -> list[tuple[str, NodeProto]]:
    """The nodes that the output depends on, in order, each with a label for messages."""
    graph = model.graph
    defined: set[str] = set()
    names = [t.name for t in graph.initializer] + [n for node in graph.node for n in node.output]
    for name in filter(None, [model_input(model)[0], *names]):
        if name in defined:
            raise InputError(f"tensor {excerpt(name, 80)} is defined twice")
        defined.add(name)
    nodes = []
    for number, node in ancestors(model, output).items():
        name = excerpt(node.name, 80) if node.name else number
        nodes.append((f"node {name} ({bare_excerpt(operator_name(node))})", node))
    redefined = {function.name for function in model.functions if function.domain in _DOMAINS}
    unknown = [
        label
        for label, node in nodes
        if operator_name(node) not in RULES or node.op_type in redefined or "." in node.op_type
    ]
    if unknown:
        more = f" and {len(unknown) - 20} more" if len(unknown) > 20 else ""
        raise InputError(
            f"unsupported operator at {', '.join(unknown[:20])}{more}. "
            f"The supported operators are {', '.join(RULES)}"
        )
    return nodes


def _constant(tensor: TensorProto) -> Array:
    if tensor.data_type not in (
        *FLOAT_TYPES,
        TensorProto.INT64,
        TensorProto.INT32,
        TensorProto.BOOL,
    ):
        raise InputError("must hold floating-point numbers, or integers for a shape")
    values = stored_array(tensor)
    if tensor.data_type not in FLOAT_TYPES:
        return values
    # Infinity may stand for "no limit" in a Clip, so it is refused only where it is used.
    with np.errstate(invalid="ignore"):
        values = values.astype(np.float64)
    if np.isnan(values).any():
        finite_weights(values)
    return values


def _attribute(operator: str, attribute: AttributeProto, allowed: tuple[str, ...]) -> Any:
    with located(f"attribute {excerpt(attribute.name)}"):
        if attribute.name not in allowed or attribute.ref_attr_name:
            raise InputError("is not supported")
        if attribute.type != attribute_type(operator, attribute.name):
            raise InputError("has the wrong type")
        value = onnx.helper.get_attribute_value(attribute)
        if attribute.type == AttributeProto.STRINGS:
            return [text.decode(errors="replace") for text in value]
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return _constant(value) if isinstance(value, TensorProto) else value
