"""What each supported ONNX operator means, as nodes of our graph."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..numbers import Array
from .activations import RELU
from .graph import Affine, GraphBuilder, check_size
from .operators import Dense, Divide, Identity, Scale, Select

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Tensor:
    """A node of the graph, seen in row-major order with this shape."""

    node: int
    shape: Shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)


Value = Tensor | Array
"""A tensor that is computed, or a constant: float64, or integers for a shape."""


def _weights(constant: Array) -> Array:
    if constant.dtype != np.float64:
        raise InputError("arithmetic on integer tensors is not supported")
    return constant


def _computed(graph: GraphBuilder, value: Value) -> Tensor:
    """A constant becomes a node, because arithmetic on it here would round."""
    if isinstance(value, Tensor):
        return value
    return Tensor(graph.add(Affine(value.size, (), _weights(value).ravel())), value.shape)


def _rearranged(graph: GraphBuilder, value: Value, move: Callable[[Array], Array]) -> Value:
    """Apply a NumPy function that only moves or repeats entries."""
    places = np.arange(value.size).reshape(value.shape) if isinstance(value, Tensor) else value
    try:
        moved = move(places)
    except (ValueError, TypeError) as error:
        raise InputError(f"does not fit shape {list(value.shape)}: {error}") from None
    if not isinstance(value, Tensor):
        return moved
    check_size(moved.size)
    if np.array_equal(moved.ravel(), places.ravel()):
        return Tensor(value.node, moved.shape)
    node = graph.linear(value.node, Select(moved.ravel(), value.size), moved.size)
    return Tensor(node, moved.shape)


def _common_shape(a: Value, b: Value) -> Shape:
    try:
        shape = np.broadcast_shapes(a.shape, b.shape)
    except ValueError:
        raise InputError(f"shapes {list(a.shape)} and {list(b.shape)} do not broadcast") from None
    check_size(math.prod(shape))
    return shape


def _broadcast(graph: GraphBuilder, value: Value, shape: Shape) -> Tensor:
    return _computed(graph, _rearranged(graph, value, lambda a: np.broadcast_to(a, shape)))


def _with_constant(graph: GraphBuilder, value: Value, constant: Array) -> tuple[Tensor, Array]:
    shape = _common_shape(value, constant)
    return _broadcast(graph, value, shape), np.broadcast_to(_weights(constant), shape).ravel()


def add(graph: GraphBuilder, a: Value, b: Value) -> Value:
    if isinstance(b, Tensor) and not isinstance(a, Tensor):
        a, b = b, a
    if not isinstance(b, Tensor):
        tensor, bias = _with_constant(graph, a, b)
        return Tensor(graph.shift(tensor.node, bias), tensor.shape)
    shape = _common_shape(a, b)
    terms = tuple((_broadcast(graph, value, shape).node, Identity()) for value in (a, b))
    return Tensor(graph.add(Affine(math.prod(shape), terms)), shape)


def subtract(graph: GraphBuilder, a: Value, b: Value) -> Value:
    return add(graph, a, _times(graph, b, -1.0) if isinstance(b, Tensor) else np.asarray(-b))


def multiply(graph: GraphBuilder, a: Value, b: Value) -> Value:
    if isinstance(b, Tensor):
        a, b = b, a
    if isinstance(b, Tensor):
        raise InputError("one factor must be a constant")
    tensor, factors = _with_constant(graph, a, b)
    return Tensor(graph.linear(tensor.node, Scale(factors), tensor.size), tensor.shape)


def divide(graph: GraphBuilder, a: Value, b: Value) -> Value:
    if isinstance(b, Tensor):
        raise InputError("the divisor must be a constant")
    if not b.all():
        raise InputError("it divides by zero")
    tensor, divisors = _with_constant(graph, a, b)
    return Tensor(graph.linear(tensor.node, Divide(divisors), tensor.size), tensor.shape)


def _times(graph: GraphBuilder, value: Value, factor: float) -> Value:
    if not math.isfinite(factor):
        raise InputError(f"the factor {factor} is not a finite number")
    return value if factor == 1 else multiply(graph, value, np.array(float(factor)))


def _swapped(graph: GraphBuilder, value: Value) -> Value:
    return _rearranged(graph, value, lambda a: a.swapaxes(-1, -2) if a.ndim > 1 else a)


def matmul(graph: GraphBuilder, a: Value, b: Value) -> Value:
    if not a.shape or not b.shape or a.shape[-1] != b.shape[-2:][0]:
        raise InputError(f"shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied")
    if isinstance(b, Tensor):
        if isinstance(a, Tensor):
            raise InputError("one factor must be a constant")
        product = matmul(graph, _swapped(graph, b), _swapped(graph, a))
        return _swapped(graph, product) if min(len(a.shape), len(b.shape)) > 1 else product
    if math.prod(b.shape[:-2]) != 1 or not b.size:
        raise InputError(f"the weights must be one matrix, not of shape {list(b.shape)}")
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*batch, *a.shape[-2:-1], *b.shape[1:][-1:])
    matrix = np.ascontiguousarray(_weights(b).reshape(a.shape[-1], -1).T)
    return Tensor(graph.linear(_computed(graph, a).node, Dense(matrix), math.prod(shape)), shape)


def gemm(graph: GraphBuilder, a: Value, b: Value, c: Value | None = None, **given: Any) -> Value:
    if len(a.shape) != 2 or len(b.shape) != 2:
        raise InputError(f"needs two matrices, not shapes {list(a.shape)} and {list(b.shape)}")
    a = _swapped(graph, a) if given.get("transA") else a
    b = _swapped(graph, b) if given.get("transB") else b
    product = _times(graph, matmul(graph, a, b), given.get("alpha", 1.0))
    if c is None:
        return product
    if _common_shape(product, c) != product.shape:
        raise InputError(f"C has shape {list(c.shape)}, but the product {list(product.shape)}")
    return add(graph, product, _times(graph, c, given.get("beta", 1.0)))


def relu(graph: GraphBuilder, x: Value) -> Value:
    return Tensor(graph.activate(_computed(graph, x).node, RELU), x.shape)


def flatten(graph: GraphBuilder, x: Value, axis: int = 1) -> Value:
    if abs(axis) > len(x.shape):
        raise InputError(f"axis {axis} is out of range for shape {list(x.shape)}")
    return _rearranged(graph, x, lambda a: a.reshape(math.prod(a.shape[:axis]), -1))


def reshape(graph: GraphBuilder, x: Value, shape: Value, allowzero: int = 0) -> Value:
    if isinstance(shape, Tensor) or shape.dtype.kind != "i" or shape.ndim != 1:
        raise InputError("the new shape must be a constant list of integers")
    sizes = shape.tolist()
    if not allowzero:
        sizes[: len(x.shape)] = [new or old for new, old in zip(sizes, x.shape, strict=False)]
    if min(sizes, default=0) < -1:
        raise InputError(f"{sizes} is not a shape")
    return _rearranged(graph, x, lambda a: a.reshape(sizes))


def transpose(graph: GraphBuilder, x: Value, perm: list[int] | None = None) -> Value:
    return _rearranged(graph, x, lambda a: a.transpose(perm))


def constant(graph: GraphBuilder, **given: Array) -> Value:
    if len(given) != 1:
        raise InputError("needs exactly one value")
    return given.popitem()[1]


def identity(graph: GraphBuilder, x: Value) -> Value:
    return x


def output_node(graph: GraphBuilder, value: Value) -> int:
    return _computed(graph, value).node


@dataclass(frozen=True)
class Rule:
    build: Callable[..., Value]
    inputs: tuple[int, ...]
    attributes: tuple[str, ...] = ()
    """Any other attribute is refused: it might change the meaning."""


RULES = {
    "Add": Rule(add, (2,)),
    "Constant": Rule(
        constant, (0,), ("value", "value_float", "value_floats", "value_int", "value_ints")
    ),
    "Div": Rule(divide, (2,)),
    "Flatten": Rule(flatten, (1,), ("axis",)),
    "Gemm": Rule(gemm, (2, 3), ("alpha", "beta", "transA", "transB", "broadcast")),
    "Identity": Rule(identity, (1,)),
    "MatMul": Rule(matmul, (2,)),
    "Mul": Rule(multiply, (2,)),
    "Relu": Rule(relu, (1,)),
    "Reshape": Rule(reshape, (2,), ("allowzero",)),
    "Sub": Rule(subtract, (2,)),
    "Transpose": Rule(transpose, (1,), ("perm",)),
}
