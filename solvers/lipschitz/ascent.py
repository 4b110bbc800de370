"""LipSDP from below: a low-rank power iteration, which needs only products with the layers.

Each neuron carries a short vector. Its output is centre·z + radius·|z|·u for a unit vector u,
which keeps to its range of slopes as far as the SDP can tell. The output's length is then a lower
bound on the optimum, and at a maximum the ratios of forward and backward lengths are multipliers.
"""

import math

import numpy as np

from ...models.lipschitz.piece import Gate, Piece, edges
from ...models.network.graph import Affine
from ...models.numbers import Array

SMALLEST = 1e-150
FIRST_RANK = 16


def _lengths(rows: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->j", rows, rows)) + SMALLEST


class Ascent:
    """The state has a column for each input and for each entry of a gate."""

    def __init__(self, piece: Piece, seed: int) -> None:
        self.piece, self._random = piece, np.random.default_rng(seed)
        self._gates = {
            index: ((node.high + node.low) / 2, (node.high - node.low) / 2)
            for index, node in enumerate(piece.nodes)
            if isinstance(node, Gate)
        }
        ends = np.cumsum([piece.nodes[index].size for index in (0, *self._gates)]).tolist()
        self._columns = dict(zip((0, *self._gates), map(slice, [0, *ends], ends), strict=False))
        free = piece.gates.items()
        self._free = np.concatenate([self._columns[i].start + gate.free for i, gate in free])
        self._radii = np.concatenate([self._gates[i][1][gate.free] for i, gate in free])
        self.full_rank = math.isqrt(2 * piece.neurons) + 2
        """Some optimum has at most this rank."""
        self._state = np.zeros((0, ends[-1]))
        self._cancelled: Array | None = None
        self.value, self.change, self.multipliers = 0.0, math.inf, np.ones(piece.neurons)
        self.widen(min(FIRST_RANK, self.full_rank))

    @property
    def rank(self) -> int:
        return len(self._state)

    @property
    def point(self) -> tuple[float, Array]:
        return self.value, self.multipliers

    def widen(self, rank: int) -> None:
        fresh = self._random.standard_normal((rank - self.rank, self._state.shape[1]))
        self._normalise(fresh)
        self._state = np.vstack([self._state, 0.1 * fresh])
        self._normalise(self._state)
        self._previous, self._age = self._state, 0

    def _normalise(self, state: Array) -> Array:
        """Make each neuron's vector a unit one, and the input's together. Returns the lengths."""
        lengths = _lengths(state)
        lengths[self._columns[0]] = np.linalg.norm(lengths[self._columns[0]])
        state /= lengths
        return lengths

    def step(self, momentum: bool) -> None:
        """One pass each way, with Nesterov's momentum, which restarts when the value falls."""
        values, forward = self._forward()
        value = float(np.linalg.norm(values[-1]))
        improved = self._backward(values, forward)
        backward, forward = self._floored(np.array([self._normalise(improved), forward]))
        self.multipliers = backward / (forward * self._radii)
        self._age = self._age + 1 if momentum and value >= self.value else 1
        self.value, self.change = value, abs(value - self.value) / (value + SMALLEST)
        self._state = improved + (self._age - 1) / (self._age + 2) * (improved - self._previous)
        self._previous = improved
        self._normalise(self._state)

    def _floored(self, lengths: Array) -> Array:
        """The free neurons' lengths. Where weights cancel exactly, 0 would make a useless ratio."""
        starts = [columns.start for columns in self._columns.values()]
        layers = np.searchsorted(starts, self._free, "right") - 1
        largest = np.maximum.reduceat(lengths, starts, axis=1)[:, layers]
        own = lengths[:, self._free]
        if self._cancelled is None:
            self._cancelled = own < 1e-14 * largest
        return np.where(self._cancelled, 1e-9 * largest, own)

    def _forward(self) -> tuple[list[Array], Array]:
        values, lengths = [self._state[:, self._columns[0]]], np.zeros(self._state.shape[1])
        for index, node in enumerate(self.piece.nodes):
            if isinstance(node, Affine):
                values.append(node.evaluate(values))
            elif isinstance(node, Gate):
                (centre, radius), columns = self._gates[index], self._columns[index]
                lengths[columns] = _lengths(z := values[node.source])
                values.append(centre * z + (radius * lengths[columns]) * self._state[:, columns])
        return values, lengths

    def _backward(self, values: list[Array], lengths: Array) -> Array:
        """The gradient of half the output's square, in the input and in each gate's output."""
        gradient, pending = np.zeros_like(self._state), {len(values) - 1: values[-1]}
        for index, node in reversed(list(enumerate(self.piece.nodes))):
            if (g := pending.pop(index, None)) is None:
                continue
            if index in self._columns:
                gradient[:, self._columns[index]] = g
            if isinstance(node, Gate):
                centre, radius = self._gates[index]
                ratio = radius * _lengths(g) / lengths[self._columns[index]]
                g = centre * g + ratio * values[node.source]
            for source, operator in edges(node):
                part = operator.transpose(g)
                pending[source] = pending[source] + part if source in pending else part
        return gradient

    def is_cramped(self) -> bool:
        """Whether the vectors use all the rank that they have, and so may need more."""
        spectrum = np.linalg.eigvalsh(np.nan_to_num(self._state @ self._state.T))
        return spectrum[0] > 1e-6 * spectrum[-1]
