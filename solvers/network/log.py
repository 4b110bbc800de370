"""The log of the checker's steps, which becomes the certificate."""

from typing import Any

import numpy as np

from ...models.network.activations import Ramp
from ...models.network.proof import Entries, ExactSteps, Hints, ProofTree, Refinement
from ...models.numbers import Array


class _Table:
    """Columns that grow a batch at a time. The first is the key."""

    def __init__(self, *types: type) -> None:
        self.types, self.length = types, 0
        self.parts: list[list[Array]] = [[np.zeros(0, kind) for kind in types]]

    def append(self, *columns: Array) -> None:
        self.parts.append([c.astype(kind) for c, kind in zip(columns, self.types, strict=True)])
        self.length += len(columns[0])

    def append_entries(self, rows: Array, matrix: Array, present: Array) -> None:
        which, column = np.nonzero(present)
        self.append(rows[which], column, matrix[which, column])

    def truncate(self, length: int) -> None:
        while self.length > length:
            self.length -= len(self.parts.pop()[0])

    def __getstate__(self) -> dict[str, Any]:
        """A few long arrays travel faster than many short ones."""
        return vars(self) | {"parts": [self.columns()]}

    def columns(self) -> list[Array]:
        return [np.concatenate(column) for column in zip(*self.parts, strict=True)]


def _entries(row: Array, column: Array, value: Array) -> Entries:
    order = np.argsort(row, kind="stable")
    return Entries(row[order], column[order], value[order])


class ProofLog:
    def __init__(self, ramp: Ramp) -> None:
        self.ramp, self.nodes = ramp, 0
        self.roots: list[int] = []
        self.exact: dict[int, dict[int, ExactSteps]] = {}
        self.refinements: dict[int, list[Refinement]] = {}
        self._splits = _Table(np.int32, np.int32, np.int32, np.float64)
        self._refutations = _Table(np.int32, np.int32)
        self._multipliers = _Table(np.int32, np.int32, np.float32)
        self._slopes = _Table(np.int32, np.int32, np.float16)
        self._cuts = _Table(np.int32, np.int32, np.float64)
        self._tables = (
            self._splits,
            self._refutations,
            self._multipliers,
            self._slopes,
            self._cuts,
        )
        self._before_last_tree: list[int] = []

    @property
    def entries(self) -> int:
        return self.nodes + sum(table.length for table in self._tables)

    @property
    def refinement_bytes(self) -> int:
        return sum(step.shares.nbytes for steps in self.refinements.values() for step in steps)

    def new_tree(self) -> int:
        self._before_last_tree = [table.length for table in self._tables]
        self.roots.append(self.new_nodes(1))
        return self.roots[-1]

    def drop_last_tree(self) -> None:
        self.nodes = self.roots.pop()
        self.exact = {node: proofs for node, proofs in self.exact.items() if node < self.nodes}
        self.refinements = {n: steps for n, steps in self.refinements.items() if n < self.nodes}
        for table, length in zip(self._tables, self._before_last_tree, strict=True):
            table.truncate(length)

    def new_nodes(self, count: int) -> int:
        self.nodes += count
        return self.nodes - count

    def refuted(self, nodes: Array, disjuncts: Array, hints: Hints, useful: Array) -> None:
        numbers = self._refutations.length + np.arange(useful.sum())
        self._refutations.append(nodes[useful], disjuncts[useful])
        multipliers = hints.multipliers[useful]
        self._multipliers.append_entries(numbers, multipliers, multipliers != 0)
        if hints.slopes is not None:
            slopes = hints.slopes[useful]
            self._slopes.append_entries(numbers, slopes, ~np.isnan(slopes))

    def branched(
        self, nodes: Array, cuts: Array, variables: Array, points: Array, children: Array
    ) -> None:
        faces = np.concatenate(cuts, axis=1)
        self._cuts.append_entries(nodes, faces, ~np.isnan(faces))
        split = variables >= 0
        self._splits.append(nodes[split], children[split], variables[split], points[split])

    def graft(self, part: "ProofLog", tops: Array) -> Array:
        """Add the log of the subtrees below these nodes. Returns the number here of its nodes."""
        count = part.nodes - len(tops)
        nodes = np.concatenate([tops, self.new_nodes(count) + np.arange(count)])
        self.exact |= {int(nodes[node]): proofs for node, proofs in part.exact.items()}
        for table, others in ((self._multipliers, part._multipliers), (self._slopes, part._slopes)):
            refutations, *rest = others.columns()
            table.append(refutations + self._refutations.length, *rest)
        for table, others in ((self._refutations, part._refutations), (self._cuts, part._cuts)):
            owners, *rest = others.columns()
            table.append(nodes[owners], *rest)
        parents, children, *rest = part._splits.columns()
        self._splits.append(nodes[parents], nodes[children], *rest)
        return nodes

    def tree(self) -> ProofTree:
        children, variables = np.full((2, self.nodes), -1, np.int32)
        points = np.zeros(self.nodes)
        split, *columns = self._splits.columns()
        children[split], variables[split], points[split] = columns
        nodes, disjuncts = self._refutations.columns()
        order = np.argsort(nodes, kind="stable")
        renumber = np.argsort(order).astype(np.int32)
        multipliers, slopes = (
            _entries(renumber[row], column, value)
            for row, column, value in (self._multipliers.columns(), self._slopes.columns())
        )
        return ProofTree(
            self.ramp,
            self.exact,
            self.refinements,
            np.array(self.roots, np.int32),
            children,
            variables,
            points,
            nodes[order],
            disjuncts[order],
            multipliers,
            slopes,
            _entries(*_Table(np.int32, np.int32, np.float32).columns()),
            _entries(*self._cuts.columns()),
        )
