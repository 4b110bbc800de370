"""One goal's network with its stable neurons multiplied out, in float32, for the search alone."""

from dataclasses import dataclass, replace

import numpy as np

from ...models.network.activations import Leaky
from ...models.network.curves import Curve
from ...models.network.graph import Affine
from ...models.network.smooth import Smooth
from ...models.numbers import Array
from ...verify.network.rule import Relaxation, substitute

F = np.float32
ROWS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Block:
    """Some unstable neurons of one layer: z = matrix·variables[reads] + bias."""

    index: int
    neurons: Array
    matrix: Array
    bias: Array
    reads: slice
    curve: Smooth | Curve | None
    """None if the neurons' variables are relu(z)."""
    own: slice
    """Their place among the unstable neurons."""


class Condensed:
    """The variables are the inputs that vary, as offsets from the centre, then the neurons."""

    def __init__(self, relaxation: Relaxation, goal: int) -> None:
        self.relaxation, self.goal, self.network = relaxation, goal, relaxation.network
        lower, upper = relaxation.box[:, goal]
        self.ball, self.varying = relaxation.ball, np.flatnonzero(lower < upper)
        self.centre, self.radius = lower / 2 + upper / 2, (upper / 2 - lower / 2)[self.varying]
        self.inputs, self.unstable = len(self.varying), 0
        self.blocks: list[Block] = []
        # For each unstable neuron: its variable in the proof, its limits, and its kind.
        self.columns = np.zeros(0, int)
        self.limits = np.zeros((2, 0), F)
        self.is_curve = np.zeros(0, bool)
        self._lines: dict[int, Array] = {}

    @classmethod
    def whole(cls, relaxation: Relaxation, goal: int) -> "Condensed":
        system = cls(relaxation, goal)
        for index in relaxation.network.layers:
            system.append(system.next_block(index))
        return system

    def express(self, pending: dict[int, Array], constant: Array) -> tuple[Array, Array]:
        """Linear functions of the nodes, as functions of the variables."""
        pending = {index: rows.astype(F) for index, rows in pending.items()}
        centre = np.array([self.centre, self.centre], F)
        bound = substitute(self.network, pending, constant, self._lines.__getitem__, centre)
        parts = [bound.gradient[:, self.varying] * self.radius]
        for block in self.blocks:
            activation = self.network.layers[block.index].activation
            bend = (
                (activation.right - activation.left)[block.neurons]
                if isinstance(activation, Leaky)
                else 1
            )
            rows = bound.coefficients.get(block.index)
            parts.append(
                np.zeros((len(constant), len(block.neurons)))
                if rows is None
                else rows[:, block.neurons] * bend
            )
        return np.concatenate(parts, axis=1, dtype=F), bound.value.astype(F)

    def entries(self, index: int, entries: Array) -> tuple[Array, Array]:
        """The given entries of an affine node."""
        node, parts = self.network.nodes[index], []
        if not isinstance(node, Affine):
            raise TypeError("only an affine node has rows")
        for part in np.split(entries, range(ROWS_AT_ONCE, len(entries), ROWS_AT_ONCE)):
            self.relaxation.run.check_time()
            pending: dict[int, Array] = {}
            for source, operator in node.terms:
                pending[source] = pending.get(source, 0) + operator.rows(part, node.size)
            parts.append(
                self.express(pending, np.zeros(len(part)) if node.bias is None else node.bias[part])
            )
        rows, biases = zip(*parts, strict=True)
        return np.concatenate(rows), np.concatenate(biases)

    def next_block(self, index: int) -> Block:
        layer = self.network.layers[index]
        neurons = np.flatnonzero(self.relaxation.unstable[index][self.goal])
        curve = layer.activation if isinstance(layer.activation, Smooth | Curve) else None
        width = self.inputs + self.unstable
        if len(neurons):
            matrix, bias = self.entries(layer.source, neurons)
        else:
            matrix, bias = np.zeros((0, width), F), np.zeros(0, F)
        return Block(index, neurons, matrix, bias, slice(0, width), curve, slice(0))

    def append(self, block: Block) -> None:
        """Keep those of the block's neurons that are unstable by now."""
        unstable = self.relaxation.unstable[block.index][self.goal]
        activation = self.network.layers[block.index].activation
        slope, offset = self.relaxation.lines[block.index][:2, self.goal]
        passing = activation.left if isinstance(activation, Leaky) else 0
        line = [np.where(unstable, passing, slope), np.where(unstable, 0, offset)]
        self._lines[block.index] = np.array(line * 2, F)
        if not len(kept := np.flatnonzero(unstable[block.neurons])):
            return
        used = np.flatnonzero(block.matrix[kept].any(axis=0))
        reads = slice(used[0], used[-1] + 1) if len(used) else slice(0, 0)
        own = slice(self.unstable, self.unstable + len(kept))
        matrix = np.ascontiguousarray(block.matrix[kept, reads])
        self.blocks.append(
            replace(
                block,
                neurons=block.neurons[kept],
                matrix=matrix,
                bias=block.bias[kept],
                reads=reads,
                own=own,
            )
        )
        self.unstable = own.stop
        self.columns = np.append(
            self.columns, self.network.columns[block.index].start + block.neurons[kept]
        )
        self.limits = self.relaxation.limits[:, self.goal, self.columns].astype(F)
        self.is_curve = np.append(self.is_curve, [block.curve is not None] * len(kept))

    def points(self, offsets: Array) -> Array:
        points = np.tile(self.centre, (len(offsets), 1))
        points[:, self.varying] += offsets * self.radius
        return points
