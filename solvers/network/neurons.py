"""Branch and bound on the neurons of one goal, for one disjunct, by driving the checker's steps."""

from copy import copy
from typing import Any

import numpy as np

from ...models.network.proof import Entries, NeuronTree
from ...models.numbers import Array
from ...verify.network.goals import CaseProof
from ...verify.network.loans import Loan
from ...verify.network.neurons import MAX_DEPTH, NeuronProof
from ...verify.network.rule import SPARE
from .attack import Attack
from .condensed import Condensed, F
from .crew import Borrower
from .dual import Dual, Trials
from .linear_program import solve_node

ROOT_STEPS = 40
CANDIDATES = 4
BATCH_ENTRIES = 1 << 16
STEPS = (3, 3, 3, 8)
"""For each node, by the number of layers with unstable neurons: depth slows the tuning."""


class Stuck(Exception):
    """A node stays open, and no neuron is left to split in it."""


class NeuronSearch:
    def __init__(self, proof: CaseProof, system: Condensed, disjunct: int, attack: Attack) -> None:
        self.system, self.disjunct, self.attack = system, disjunct, attack
        self.proof, table = NeuronProof(proof, system.goal, disjunct, system.columns), proof.rows
        self._longest, members = table.members.shape[1], table.members[disjunct]
        members = members[: max(np.count_nonzero(members), 1)]
        self._units = (attack.scales[members].min() / attack.scales[members]).astype(F)
        last = len(proof.network.nodes) - 1
        pending = {0: table.on_inputs[members], last: table.on_outputs[members]}
        rows, constants = system.express(pending, table.constant[members])
        self.rows, self.constants = rows * self._units[:, None], constants * self._units
        self.start_from(Trials.fresh(system, 1, len(members)), ROOT_STEPS)
        self.at_once = min(max(BATCH_ENTRIES // (system.unstable + 1), 32), 512)
        self._clear_log()

    def _clear_log(self) -> None:
        self._splits: list[tuple[Array, ...]] = [(np.zeros(0, np.int32),) * 2 + (np.zeros(0, F),)]
        self._leaves: list[tuple[Array, ...]] = []
        self._leaf_bytes = self._visited = 0
        self.closed_share, self.least = 0.0, -np.inf

    def start_from(self, root: Trials, steps: int) -> None:
        """Each waiting node has its number, its share of the tree, and its trial."""
        self._waiting, self._steps = [(np.zeros(1, int), np.ones(1), root)], steps

    @property
    def waiting(self) -> int:
        return sum(len(nodes) for nodes, _, _ in self._waiting)

    @property
    def bytes(self) -> int:
        each = 4 * (self.system.inputs + 5 * self.system.unstable)
        return self._leaf_bytes + each * self.waiting + 100 * self.proof.count

    def stub(self) -> Borrower:
        stub = copy(self)
        stub.proof, stub._waiting = self.proof.stub(), []
        stub._clear_log()
        del stub.attack
        return stub._borrow

    def lend(self, count: int) -> tuple[Loan[Array], Array, Trials]:
        nodes, shares, trials = self._take(count)
        return self.proof.lend(nodes), shares, trials

    def _borrow(self, lent: tuple[Loan[Array], Array, Trials], attack: Attack) -> "NeuronSearch":
        part, (loan, shares, trials) = copy(self), lent
        part.proof, part.attack = self.proof.borrow(loan), attack
        part._waiting = [(np.arange(len(shares)), shares, trials)]
        part._clear_log()
        return part

    def findings(self) -> tuple[Any, ...]:
        log = self._splits, self._leaves, self._waiting
        return self.proof.receipt(), *log, self.closed_share, self._visited

    def join(self, lent: object, findings: tuple[Any, ...]) -> int:
        receipt, splits, leaves, waiting, closed_share, visited = findings
        numbers = self.proof.take_back(receipt).astype(np.int32)
        self._splits += [(numbers[nodes], *rest) for nodes, *rest in splits]
        for nodes, *rest in leaves:
            self._log_leaves(numbers[nodes], *rest)
        self._waiting += [(numbers[nodes], shares, trials) for nodes, shares, trials in waiting]
        self.closed_share += closed_share
        return visited

    def _take(self, room: int) -> tuple[Array, Array, Trials]:
        parts = []
        while self._waiting and room:
            nodes, shares, trials = self._waiting.pop()
            if len(nodes) > room:
                self._waiting.append(
                    (nodes[room:], shares[room:], trials[np.arange(room, len(nodes))])
                )
            parts.append((nodes[:room], shares[:room], trials[:room]))
            room -= len(parts[-1][0])
        nodes, shares, trials = zip(*parts, strict=True)
        return np.concatenate(nodes), np.concatenate(shares), Trials.joined(list(trials))

    def _dual(self, trials: Trials) -> Dual:
        return Dual(self.system, self.rows, self.constants, trials)

    def step(self) -> int:
        """Work on one batch of nodes, and return how many there were."""
        nodes, shares, trials = self._take(self.at_once)
        self._visited += len(nodes)
        (dual := self._dual(trials)).ascend(self._steps, 0)
        layers = min(max(len(self.system.blocks), 1), len(STEPS))
        self._steps, value = STEPS[layers - 1], dual.bound()
        if len(lagging := np.flatnonzero(dual.gaps().sum(axis=1) < -value)):
            self._polish(trials, lagging)
            value = dual.bound()
        closed = self._close(nodes, value, dual)
        self.closed_share += shares[closed].sum()
        if not closed.all():
            order = np.flatnonzero(~closed)[np.argsort(value[~closed])]
            self.least = float(value[order[0]])
            self.attack.consider(self.system.points(dual.minimisers()[order[:4]]))
            self._split(
                nodes[order], shares[order], trials[order], dual.gaps()[order], value[order]
            )
        return len(nodes)

    def _polish(self, trials: Trials, which: Array) -> None:
        """Where the lines cannot be to blame for a poor bound, the tuning is."""
        self._dual(part := trials[which]).ascend(ROOT_STEPS, 0)
        value, system = self._dual(part).bound(), self.system
        if (
            len(linear := np.flatnonzero(~self._splittable(part).any(axis=1) & ~(value > 0)))
            and not system.is_curve.any()
        ):
            for k in linear.tolist():
                system.relaxation.run.check_time()
                solve_node(system, self.rows, self.constants, part, k)
            self.attack.consider(system.points(part.offsets[linear]))
        trials[which] = part

    def _splittable(self, trials: Trials) -> Array:
        has_kink = (trials.lower < 0) & (trials.upper > 0)
        return np.where(self.system.is_curve, trials.upper - trials.lower > 1e-4, has_kink)

    def _close(self, nodes: Array, value: Array, dual: Dual) -> Array:
        closed = np.zeros(len(nodes), bool)
        if not len(hopeful := np.flatnonzero(value > 0)):
            return closed
        multipliers = np.zeros((len(hopeful), self._longest), F)
        multipliers[:, : len(self._units)] = np.minimum(
            dual.trials.weights[hopeful] * self._units, 1
        )
        shares, pushes = dual.shares()[hopeful], dual.trials.pushes[hopeful]
        bounds = self.proof.refute(
            nodes[hopeful], multipliers.astype(float), shares, pushes.astype(float), SPARE
        )
        closed[hopeful] = done = bounds > 0
        rows, columns = np.array(np.nonzero(pushes[done]), np.int32)
        leaves = nodes[closed].astype(np.int32), multipliers[done], shares[done]
        self._log_leaves(*leaves, rows, columns, pushes[done][rows, columns])
        return closed

    def _log_leaves(self, *tables: Array) -> None:
        self._leaves.append(tables)
        self._leaf_bytes += sum(table.nbytes for table in tables)

    def _split(
        self, nodes: Array, shares: Array, trials: Trials, gaps: Array, value: Array
    ) -> None:
        if shares.min() <= 2.0**-MAX_DEPTH:
            raise Stuck
        columns = self._choose(trials, gaps, value)
        points, halves = self._halves(trials, np.arange(len(trials)), columns)
        lower_halves = self.proof.split(nodes, columns, points.astype(float))
        self._splits.append((nodes.astype(np.int32), columns.astype(np.int32), points))
        self._waiting.append(
            ((lower_halves[:, None] + [0, 1]).ravel(), shares.repeat(2) / 2, halves)
        )

    def _halves(self, trials: Trials, rows: Array, columns: Array) -> tuple[Array, Trials]:
        """A ReLU is split at its kink, and a curve in the middle."""
        middle = (trials.lower[rows, columns] + trials.upper[rows, columns]) / 2
        points = np.where(self.system.is_curve[columns], middle, F(0))
        below = 2 * np.arange(len(rows))
        halves = trials[rows.repeat(2)]
        halves.upper[below, columns] = halves.lower[below + 1, columns] = points
        return points, halves

    def _choose(self, trials: Trials, gaps: Array, value: Array) -> Array:
        """Of the neurons whose lines cost most, the one whose halves gain most at once."""
        widths, splittable = trials.upper - trials.lower, self._splittable(trials)
        if not splittable.any(axis=1).all():
            raise Stuck
        score = np.where(splittable, np.nan_to_num(gaps + 1e-12 * widths), -1)
        count, each = min(CANDIDATES, self.system.unstable), np.arange(len(trials))
        candidates = np.argpartition(-score, count - 1, axis=1)[:, :count]
        _, halves = self._halves(trials, each.repeat(count), candidates.ravel())
        # A half that looks worse than its parent only lacks its push.
        bounds = self._dual(halves).bound().reshape(len(trials), count, 2)
        bounds = np.maximum(bounds, value[:, None, None]).mean(axis=2)
        score = score[each[:, None], candidates]
        merit = np.where(score >= 0, np.nan_to_num(bounds + score / 2), -np.inf)
        return candidates[each, merit.argmax(axis=1)]

    def tree(self) -> NeuronTree:
        starts = np.cumsum([0, *(len(part[0]) for part in self._leaves)]).tolist()
        leaves = [
            (*p[:3], p[3] + start, *p[4:]) for p, start in zip(self._leaves, starts, strict=False)
        ]
        nodes, multipliers, shares, *pushes = map(np.concatenate, zip(*leaves, strict=True))
        parents, columns, points = map(np.concatenate, zip(*self._splits, strict=True))
        variables = self.proof.columns.astype(np.int32)
        return NeuronTree(
            self.disjunct,
            variables,
            parents,
            columns,
            points,
            nodes,
            multipliers,
            shares,
            Entries(*pushes),
        )
