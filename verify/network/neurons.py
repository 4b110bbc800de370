"""Refuting one disjunct in one goal, by splitting neurons while all other limits stay as they are.

Invariant: every unsafe input of the goal lies, with its neurons' values, in an open node.
"""

from copy import copy

import numpy as np

from ...models.network.proof import Choices
from ...models.numbers import Array
from ..verdict import insist
from .goals import CaseProof
from .loans import Ledger, Loan, Receipt
from .rule import check_columns

MAX_DEPTH = 1000

Subtree = tuple[Array, Array, Array, Array]
"""For each split its node, its column and its point, and for each node whether it is open."""


def check_depth(depth: int) -> None:
    insist(depth <= MAX_DEPTH, f"a tree of neurons is more than {MAX_DEPTH:,} deep")


class NeuronProof:
    """Node 0 is the whole goal. `columns` lists the variables that may be split or given slopes."""

    def __init__(self, proof: CaseProof, goal: int, disjunct: int, columns: Array) -> None:
        self._proof, self._goal, self._disjunct = proof, goal, disjunct
        self._relaxation, self.columns = proof.relaxation, columns
        check_columns(proof.network, columns)
        self._root = proof.relaxation.limits[:, goal, columns]
        self._is_whole = True
        self._start(self._root[:, None], Ledger())

    def _start(self, tops: Array, ledger: Ledger[Array]) -> None:
        """The first nodes have the limits `tops`. After them come pairs of halves, lower first."""
        self._tops, self._ledger = tops, ledger
        self.count = self._open_count = self._first_half = tops.shape[1]
        # By node: its parent, the column that was split, and the point.
        self._parent: Array = np.zeros(self.count, np.intp)
        self._column: Array = np.zeros(self.count, np.intp)
        self._point, self._open = np.zeros(self.count), np.ones(self.count, bool)

    @property
    def proved(self) -> bool:
        return self._open_count == 0 and not self._ledger.lent

    def _leave(self, nodes: Array) -> None:
        known = ((nodes >= 0) & (nodes < self.count)).all() and len(np.unique(nodes)) == len(nodes)
        insist(known and self._open[nodes].all(), "a step names no open node")
        self._open[nodes] = False
        self._open_count -= len(nodes)

    def split(self, nodes: Array, columns: Array, points: Array) -> Array:
        """Returns the lower halves. Each upper half has the next number."""
        insist(((columns >= 0) & (columns < len(self.columns))).all(), "a split names no variable")
        insist(np.isfinite(points).all(), "a split's point is not finite")
        self._leave(nodes)
        return self._add_halves(nodes, columns, points)

    def _add_halves(self, nodes: Array, columns: Array, points: Array) -> Array:
        halves = slice(self.count, self.count + 2 * len(nodes))
        if halves.stop > len(self._open):
            self._parent, self._column, self._point, self._open = (
                np.resize(table, 2 * halves.stop)
                for table in (self._parent, self._column, self._point, self._open)
            )
        self._parent[halves], self._column[halves] = nodes.repeat(2), columns.repeat(2)
        self._point[halves] = np.clip(points, *self._root[:, columns]).repeat(2)
        self._open[halves], self.count = True, halves.stop
        self._open_count += 2 * len(nodes)
        return np.arange(halves.start, halves.stop, 2)

    def limits(self, nodes: Array) -> Array:
        limits = np.repeat(self._root[:, None], len(nodes), axis=1)
        rows, tops, depth = np.arange(len(nodes)), nodes.copy(), 0
        while len(rows := rows[tops[rows] >= self._first_half]):
            check_depth(depth := depth + 1)
            nodes = tops[rows]
            side = (nodes - self._first_half + 1) % 2
            column, point = self._column[nodes], self._point[nodes]
            old = limits[side, rows, column]
            limits[side, rows, column] = np.where(
                side, np.minimum(old, point), np.maximum(old, point)
            )
            tops[rows] = self._parent[nodes]
        np.maximum(limits[0], self._tops[0, tops], out=limits[0])
        np.minimum(limits[1], self._tops[1, tops], out=limits[1])
        return limits

    def refute(
        self, nodes: Array, multipliers: Array, shares: Array, pushes: Array, spare: float = 0
    ) -> Array:
        """Close the nodes where the rule's bound is positive, and return the bounds."""
        proof = self._proof
        insist(proof.relaxation is self._relaxation, "the goal has been left")
        insist(((nodes >= 0) & (nodes < self.count)).all(), "a step names no open node")
        goals, disjuncts = np.full((2, len(nodes)), [[self._goal], [self._disjunct]])
        choices = Choices(self.columns, shares, self.limits(nodes))
        bound = proof.combination(goals, disjuncts, multipliers, choices, pushes, spare)
        self._leave(nodes[bound.value > 0])
        self._close_if_proved()
        return bound.value

    def _close_if_proved(self) -> None:
        insist(self._proof.relaxation is self._relaxation, "the goal has been left")
        if self.proved and self._is_whole:
            self._proof.batch.open[self._goal, self._disjunct] = False

    def lend(self, nodes: Array) -> Loan[Array]:
        """The loan holds the nodes' limits."""
        self._leave(nodes)
        return Loan(self._ledger.lend(nodes.copy()), self.limits(nodes))

    def stub(self) -> "NeuronProof":
        """A copy with no nodes, to send to those who will borrow some."""
        return self._part(self._tops[:, :0], self._ledger.stub())

    def borrow(self, loan: Loan[Array]) -> "NeuronProof":
        """A proof of the loan's nodes alone, which it numbers from 0."""
        return self._part(loan.goals, self._ledger.borrow(loan.ticket))

    def _part(self, tops: Array, ledger: Ledger[Array]) -> "NeuronProof":
        part = copy(self)
        part._is_whole = False
        part._start(tops, ledger)
        return part

    def receipt(self) -> Receipt[Subtree]:
        lower = slice(self._first_half, self.count, 2)
        splits = self._parent[lower], self._column[lower], self._point[lower]
        return self._ledger.receipt((*splits, self._open[: self.count]))

    def take_back(self, receipt: Receipt[Subtree]) -> Array:
        """Graft the borrower's subtrees on. Returns the number here of each of its nodes."""
        parents, columns, points, is_open = receipt.left
        lent = self._ledger.redeem(receipt.ticket)
        numbers = np.concatenate([lent, self.count + np.arange(2 * len(parents))])
        self._open[lent] = True
        self._open_count += len(lent)
        self._add_halves(numbers[parents], columns, points)
        self._leave(numbers[~is_open])
        self._close_if_proved()
        return numbers
