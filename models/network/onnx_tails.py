"""Finding where a classifier's logits are, behind the nodes that only rank them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from onnx import NodeProto, TensorProto

from ..errors import excerpt, located
from .graph import Tail
from .onnx_graph import operator_name, stored_array

_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
_WHOLE = (*_FLOATS, TensorProto.INT32, TensorProto.INT64)
_KINDS = {"Softmax": "softmax", "LogSoftmax": "log-softmax", "ArgMax": "argmax"}
_WRAPPERS = ("Identity", "Flatten", "Reshape", "Squeeze", "Unsqueeze")


def _number(node: NodeProto, name: str, default: int) -> int:
    return next((a.i for a in node.attribute if a.name == name), default)


@dataclass(frozen=True)
class Cut:
    tail: Tail
    axes: tuple[int, ...]
    """Those that the tail's nodes work along. It keeps the order only if they span the logits."""

    def spans(self, shape: tuple[int, ...]) -> bool:
        long = [axis for axis, size in enumerate(shape) if size > 1]
        return len(long) == 1 and all(axis in (long[0], long[0] - len(shape)) for axis in self.axes)


def find_cut(
    producers: Mapping[str, NodeProto], stored: Mapping[str, TensorProto], output: str, opset: int
) -> Cut | None:
    name, kind, axes, labels, casts = output, "", [], None, set()
    end = output
    for _ in producers:
        if (node := producers.get(name)) is None or not node.input:
            break
        operator, source = operator_name(node), node.input[0]
        if operator in _KINDS and (not kind or (kind == "argmax" and operator != "ArgMax")):
            kind, end = (kind, end) if kind else (_KINDS[operator], name)
            axes.append(
                _number(node, "axis", 0 if operator == "ArgMax" else 1 if opset < 13 else -1)
            )
        elif kind and operator == "Sub" and (shift := _shift_axes(producers, node)):
            axes += shift
        elif not kind and operator == "Cast":
            casts.add(_number(node, "to", 0))
        elif not kind and operator == "ai.onnx.ml.ArrayFeatureExtractor" and source in stored:
            with located(f"tensor {excerpt(source, 80)}"):
                labels = _labels(stored_array(stored[source]).ravel().tolist())
            source = node.input[-1]
            casts.add(TensorProto.INT64)
        elif not kind and operator == "ai.onnx.ml.ZipMap":
            labels = _labels([label for a in node.attribute for label in (*a.ints, *a.strings)])
        elif kind or operator not in _WRAPPERS:
            break
        name = source
    if not kind or not casts <= set(_WHOLE if kind == "argmax" else _FLOATS):
        return None
    return Cut(Tail(kind, name, end, labels, len(axes) == 1), tuple(axes))


def _labels(table: list[Any]) -> tuple[Any, ...]:
    return tuple(x.decode(errors="replace") if isinstance(x, bytes) else x for x in table)


def _shift_axes(producers: Mapping[str, NodeProto], node: NodeProto) -> list[int]:
    """If the node is x - ReduceLogSumExp(x), which no softmax or argmax can see, its axes."""
    total = producers.get(node.input[-1])
    if total is None or operator_name(total) != "ReduceLogSumExp" or total.input != node.input[:1]:
        return []
    axes = [axis for a in total.attribute if a.name == "axes" for axis in a.ints]
    return axes if _number(total, "keepdims", 1) else []
