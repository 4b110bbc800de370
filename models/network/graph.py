"""A network as a graph of flat tensors, with the weights exactly as they were given."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..numbers import Array, each
from .activations import RELU, Activation
from .operators import Divide, Identity, Operator, Scale, like

MAX_TENSOR_SIZE = 1 << 22
MAX_ENTRIES = 1 << 24
MAX_WEIGHTS = 1 << 28


@dataclass(frozen=True, eq=False)
class Input:
    size: int


class Noise(NamedTuple):
    """A node may lie this far from its formula: relative·(the sum of its terms' sizes) + absolute.

    Nothing is known of it if that sum passes `ceiling`.
    """

    relative: float
    absolute: float
    ceiling: float


@dataclass(frozen=True, eq=False)
class Affine:
    """The sum of operator(node `source`) over its terms, plus a bias. A constant has no terms."""

    size: int
    terms: tuple[tuple[int, Operator], ...]
    bias: Array | None = None
    noise: Noise | None = None

    def evaluate(self, values: Sequence[Array]) -> Array:
        """This node's value, given those of the nodes before it."""
        parts = [operator.apply(values[source]) for source, operator in self.terms]
        if not parts:
            parts = [like(np.zeros((*values[0].shape[:-1], self.size)), values[0])]
        total = sum(parts[1:], parts[0])
        return total if self.bias is None else total + like(self.bias, total)

    @cached_property
    def absolute(self) -> "Affine":
        terms = tuple((source, operator.absolute) for source, operator in self.terms)
        return Affine(self.size, terms, None if self.bias is None else np.abs(self.bias))

    @cached_property
    def slack(self) -> float:
        return max([0.0, *(operator.slack for _, operator in self.terms)])

    @cached_property
    def linear_part(self) -> "Affine":
        return replace(self, bias=None)


@dataclass(frozen=True, eq=False)
class Neurons:
    """An activation applied to each entry of an affine node."""

    size: int
    source: int
    activation: Activation


Node = Input | Affine | Neurons


def sources(node: Node) -> list[int]:
    if isinstance(node, Affine):
        return [source for source, _ in node.terms]
    return [node.source] if isinstance(node, Neurons) else []


@dataclass(frozen=True)
class Tail:
    """What a classifier does with its logits, which keeps their order."""

    kind: str
    """"softmax", "log-softmax", "argmax" or "sigmoid"."""
    logits: str
    end: str
    """The names of the tensors that the tail starts from and ends in."""
    labels: tuple[Any, ...] | None = None
    is_one_node: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Node 0 is the input, each node reads earlier ones, and the last is the affine output."""

    nodes: tuple[Node, ...]
    tail: Tail | None = None
    """If there is one, the nodes stop at the logits."""
    is_float32: bool = True
    """False if the model computes in another floating-point type."""
    input_shape: tuple[int, ...] | None = None
    output_shape: tuple[int, ...] | None = None
    source_tensor: str = ""
    """The name that the output has in an ONNX model."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    """The options that the source was read with, which a certificate records."""

    def __repr__(self) -> str:
        neurons = self.variables - self.inputs
        return f"Network({self.inputs} inputs, {neurons} neurons, {self.outputs} outputs)"

    @property
    def inputs(self) -> int:
        return self.nodes[0].size

    @property
    def outputs(self) -> int:
        return self.nodes[-1].size

    @cached_property
    def layers(self) -> dict[int, Neurons]:
        return {index: node for index, node in enumerate(self.nodes) if isinstance(node, Neurons)}

    @cached_property
    def columns(self) -> dict[int, slice]:
        """A proof's variables: the inputs, then each layer's pre-activations, by node."""
        columns, start = {}, 0
        for index in (0, *self.layers):
            columns[index] = slice(start, start + self.nodes[index].size)
            start = columns[index].stop
        return columns

    @cached_property
    def variables(self) -> int:
        return max(columns.stop for columns in self.columns.values())

    @cached_property
    def is_rational(self) -> bool:
        """Whether `evaluate` is exact on an exact array."""
        return all(layer.activation.is_rational for layer in self.layers.values()) and not any(
            isinstance(node, Affine) and node.slack for node in self.nodes
        )

    @cached_property
    def is_noisy(self) -> bool:
        return any(isinstance(node, Affine) and node.noise for node in self.nodes)

    @cached_property
    def width(self) -> int:
        return max(node.size for node in self.nodes)

    @cached_property
    def weights(self) -> int:
        """How many numbers the operators hold: about the cost of one evaluation."""
        affine = [node for node in self.nodes if isinstance(node, Affine)]
        return sum(max(op.encoding()[1].size, n.size) for n in affine for _, op in n.terms)

    def check_shape(self, shape: Sequence[int]) -> None:
        """An input may be flat, but an image with its axes in another order is a mistake."""
        taken = list(self.input_shape or [self.inputs])
        given, own = ([size for size in sizes if size > 1] for sizes in (shape, taken))
        if math.prod(shape) != self.inputs or (min(len(given), len(own)) > 1 and given != own):
            raise InputError(f"has shape {list(shape)}, but the network takes {taken}")

    def weighted(self, metric: Array) -> "Network":
        """x ↦ metric·f(x / metric): the same map, in coordinates that are stretched."""
        nodes = [self.nodes[0], Affine(self.inputs, ((0, Divide(metric)),))]
        nodes += [renumbered(node, range(1, len(self.nodes) + 1)) for node in self.nodes[1:]]
        return Network((*nodes, Affine(self.outputs, ((len(nodes) - 1, Scale(metric)),))))

    def trace(self, points: Array) -> list[Array]:
        """Every node's value, in the arithmetic of `points`."""
        values = [points]
        for node in self.nodes:
            if isinstance(node, Affine):
                values.append(node.evaluate(values))
            elif isinstance(node, Neurons):
                values.append(node.activation.evaluate(values[node.source]))
        return values

    def evaluate(self, points: Array) -> Array:
        return self.trace(points)[-1]

    def pull_back(self, pending: dict[int, Array], values: Sequence[Array]) -> Array:
        """The gradient in the input of Σ pending[v]·(node v), where the nodes have these values."""
        for index in range(max(pending), 0, -1):
            node, a = self.nodes[index], pending.pop(index)
            if isinstance(node, Affine):
                passed = [operator.transpose(a) for _, operator in node.terms]
            else:
                layer = self.layers[index]
                passed = [a * layer.activation.derivative(values[layer.source])]
            for source, part in zip(sources(node), passed, strict=True):
                pending[source] = pending[source] + part if source in pending else part
        return pending.get(0, np.zeros_like(values[0]))

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the encoding in docs/certificates.md."""
        digest = hashlib.sha256()

        def feed(label: str, numbers: Array) -> None:
            digest.update(f"{label} {'x'.join(map(str, numbers.shape))}\n".encode())
            digest.update((numbers + 0.0).astype("<f8").tobytes())

        for node in self.nodes:
            if isinstance(node, Input):
                digest.update(f"input {node.size}\n".encode())
            elif isinstance(node, Neurons):
                digest.update(f"{node.activation.name} {node.source}\n".encode())
                if (numbers := node.activation.encoding()) is not None:
                    feed("slopes", numbers)
            else:
                digest.update(f"affine {node.size}\n".encode())
                for source, operator in node.terms:
                    name, numbers = operator.encoding()
                    feed(f"{name} {source}", numbers)
                if node.bias is not None:
                    feed("bias", node.bias)
                if node.noise:
                    feed("noise", np.array(node.noise))
        return digest.hexdigest()


class GraphBuilder:
    """Appends nodes and returns their numbers. It never does arithmetic on weights."""

    def __init__(self, inputs: int) -> None:
        self.nodes: list[Node] = []
        self._entries = self._weights = 0
        self._excess: dict[tuple[int, int], int] = {}
        self.add(Input(inputs))

    @classmethod
    def continuing(cls, network: Network) -> "GraphBuilder":
        builder = cls(network.inputs)
        builder.nodes = list(network.nodes)
        return builder

    def add(self, node: Node) -> int:
        check_size(node.size)
        self._entries += node.size
        if self._entries > MAX_ENTRIES or self._weights > MAX_WEIGHTS:
            raise InputError(
                f"the network is past the limit of {MAX_ENTRIES:,} computed values "
                f"or {MAX_WEIGHTS:,} weights"
            )
        self.nodes.append(node)
        return len(self.nodes) - 1

    def attach(self, network: Network, source: int) -> int:
        """A copy of the network, which reads `source`."""
        number = {0: self._affine(source)}
        for index, node in enumerate(network.nodes[1:], 1):
            number[index] = self.add(renumbered(node, number))
        return number[len(network.nodes) - 1]

    def linear(self, source: int, operator: Operator, size: int) -> int:
        self._weights += operator.encoding()[1].size
        return self.add(Affine(size, ((source, operator),)))

    def shift(self, source: int, bias: Array) -> int:
        node = self.nodes[source]
        if isinstance(node, Affine) and node.bias is None:
            return self.add(replace(node, bias=bias))
        return self.add(Affine(node.size, ((source, Identity()),), bias))

    def activate(self, source: int, activation: Activation) -> int:
        return self.add(Neurons(self.nodes[source].size, self._affine(source), activation))

    def combine(self, first: int, second: int, sign: int) -> int:
        """first + second, or first - second."""
        size = self.nodes[first].size
        operator = Identity() if sign > 0 else Scale(np.full(size, -1.0))
        return self.add(Affine(size, ((first, Identity()), (second, operator))))

    def extreme(self, a: int, b: int, sign: int) -> int:
        """The maximum b + relu(a - b), or the minimum a - relu(a - b).

        The two share their ReLU, so that bounds see that MaxMin only swaps entries.
        """
        a, b = sorted((a, b))
        if (a, b) not in self._excess:
            self._excess[a, b] = self.activate(self.combine(a, b, -1), RELU)
        return self.combine(b if sign > 0 else a, self._excess[a, b], sign)

    def _affine(self, source: int) -> int:
        node = self.nodes[source]
        return source if isinstance(node, Affine) else self.linear(source, Identity(), node.size)

    def finish(self, output: int) -> Network:
        """The network of the nodes that `output` depends on."""
        output = self._affine(output)
        needed = {0, output}
        for index in range(output, 0, -1):
            if index in needed:
                needed.update(sources(self.nodes[index]))
        number = {old: new for new, old in enumerate(sorted(needed))}
        return Network(tuple(renumbered(self.nodes[index], number) for index in number))


def renumbered(node: Node, number: Mapping[int, int] | range) -> Node:
    if isinstance(node, Affine):
        return replace(node, terms=tuple((number[s], op) for s, op in node.terms))
    return replace(node, source=number[node.source]) if isinstance(node, Neurons) else node


def check_size(size: int) -> None:
    if not 0 < size <= MAX_TENSOR_SIZE:
        raise InputError(f"a tensor has {size:,} entries; 1 to {MAX_TENSOR_SIZE:,} are supported")


def _plain(value: Any) -> Any:
    """NumPy would round its own integer to compare it with a float."""
    return int(value) if isinstance(value, np.integer) else value


def finite_weights(values: Array) -> Array:
    """`values` as float64, which must hold each of them exactly."""
    with np.errstate(invalid="ignore"):
        weights = np.asarray(values, np.float64, order="C")
    for faulty, fault in (
        (~np.isfinite(weights), "is not a finite number"),
        (
            values.dtype.kind in "iuO" and weights.astype(object) != each(_plain, values),
            "is not a float64",
        ),
        (values.dtype.itemsize > 8 and weights != values, "is not a float64"),
    ):
        if np.any(faulty):
            place = tuple(np.argwhere(faulty)[0].tolist())
            raise InputError(f"the entry at {list(place)}, {values[place]}, {fault}")
    return weights
