"""Offering a tree's open subtrees to the run's workers, and joining what they find.

A task works on its goals for a slice of time, and hands back those that are left. That balances
the load, and bounds what a lost worker takes with it.
"""

import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from ...models.network.graph import Network
from ...models.numbers import Array
from ...models.property.unsafe_set import Case, Property
from ...models.run import Lost, Run, Task, Workers
from ...verify.network.claims import PropertyProof
from .attack import Attack, Found

MANY_GOALS, FEW_GOALS = 16, 4
"""A tree is handed out early once this many goals wait, and in pieces of no fewer than this."""
LONGEST_SLICE = 2.0

Borrower = Callable[[Any, Attack], "Tree"]
Effort = Callable[[Attack], None]


class Tree(Protocol):
    """A search whose waiting goals another process can take over."""

    @property
    def waiting(self) -> int: ...

    @property
    def at_once(self) -> int: ...

    def step(self) -> int:
        """Work on a batch of goals, and return how many there were."""
        ...

    def stub(self) -> Borrower:
        """What makes a search of its own, elsewhere, from the result of `lend`."""
        ...

    def lend(self, count: int) -> Any: ...

    def findings(self) -> Any: ...

    def join(self, lent: Any, findings: Any) -> int:
        """Take in a borrower's findings, and return how many goals it worked on."""
        ...


@dataclass(frozen=True)
class _Context:
    network: Network
    claim: Property
    case: Case
    borrowers: list[Borrower]


@dataclass(frozen=True)
class _Subtrees:
    tree: int
    lent: Any
    count: int
    seconds: float


@dataclass(frozen=True)
class _Outcome:
    findings: Any
    points: Array
    """Those that came nearest to being unsafe."""
    unsafe: Array | None


@np.errstate(all="ignore")
def _work(context: _Context, piece: _Subtrees | tuple[Effort, Array], run: Run) -> _Outcome:
    start, proof = time.monotonic(), PropertyProof(context.network, context.claim, run)
    attack, findings = Attack(proof, context.case, run), None
    try:
        if isinstance(piece, _Subtrees):
            tree = context.borrowers[piece.tree](piece.lent, attack)
            tree.step()
            while tree.waiting > piece.count // 4 and time.monotonic() < start + piece.seconds:
                run.progress(lambda: 0, "")
                tree.step()
            findings = tree.findings()
        else:
            effort, points = piece
            attack.consider(points)
            effort(attack)
    except Found:
        pass
    return _Outcome(findings, attack.points, proof.violation and proof.violation.input)


class Crew:
    """Works in this process until the trees have proved worth handing out."""

    def __init__(self, attack: Attack, is_alone: bool = False) -> None:
        self._attack, self._run = attack, attack.run
        self._workers = None if is_alone else self._run.workers
        self._start = time.monotonic()
        self._results: Generator[tuple[Task, Any] | None, None, None] | None = None
        self._efforts: list[Effort] = []
        self._lent = self._tasks = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.recall()

    def recall(self) -> None:
        """Drop the tasks that are running. The trees that they are from stay unfinished."""
        if self._results:
            self._results.close()
        self._results, self._lent = None, 0

    def attack(self, effort: Effort) -> None:
        if self._results:
            self._efforts.append(effort)
        else:
            effort(self._attack)

    def advance(self, trees: Sequence[Tree]) -> int:
        """Take a step, in the first tree by preference. Returns how many goals were worked on."""
        if not self._results:
            if not (self._workers and self._is_due(self._workers, trees)):
                return trees[0].step()
            self._results = self._hand_out(self._workers, trees)
        self._run.check_time()
        if (ended := next(self._results)) is None:
            return 0
        task, outcome = ended
        if isinstance(outcome, Lost):
            raise outcome
        if outcome.unsafe is not None:
            if self._attack.proof.try_input(outcome.unsafe):
                raise Found
            raise Lost("a worker's counterexample is not confirmed here")
        if len(outcome.points):
            self._attack.consider(outcome.points)
        if not isinstance(piece := task.argument, _Subtrees):
            return 0
        self._lent -= piece.count
        return self._trees[piece.tree].join(piece.lent, outcome.findings)

    def _is_due(self, workers: Workers, trees: Sequence[Tree]) -> bool:
        grains = (time.monotonic() - self._start) / workers.grain
        waiting = sum(tree.waiting for tree in trees)
        is_large = waiting >= (MANY_GOALS if grains < 10 else 2)
        return grains >= 1 and is_large and workers.count > 0

    def _hand_out(
        self, workers: Workers, trees: Sequence[Tree]
    ) -> Generator[tuple[Task, Any] | None, None, None]:
        self._trees, attack = list(trees), self._attack
        borrowers = [tree.stub() for tree in trees]
        context = _Context(attack.network, attack.proof.claim, attack.case, borrowers)

        def offer() -> Task | None:
            if (piece := self._next_attack() or self._next_subtrees(workers)) is None:
                return None
            self._tasks += 1
            run = replace(self._run, seed=self._run.seed + self._tasks)
            return Task(_work, context, piece, run)

        return workers.results(offer)

    def _next_attack(self) -> tuple[Effort, Array] | None:
        if not self._efforts:
            return None
        attack, points = self._attack, self._attack.points
        attack.points, attack.scores = points[:1], attack.scores[:1]
        return self._efforts.pop(0), points

    def _next_subtrees(self, workers: Workers) -> _Subtrees | None:
        """A fair share of the open goals. While few are left, they must come back soon."""
        if not any(sizes := [tree.waiting for tree in self._trees]):
            return None
        number = next(number for number, size in enumerate(sizes) if size)
        tree, fair = self._trees[number], (sum(sizes) + self._lent) / max(workers.count, 1)
        count = min(max(round(fair), FEW_GOALS), 2 * tree.at_once, sizes[number])
        has_plenty = sum(sizes) + self._lent >= workers.count * tree.at_once / 2
        self._lent += count
        seconds = min((time.monotonic() - self._start) / 5, LONGEST_SLICE) * has_plenty
        return _Subtrees(number, tree.lend(count), count, max(seconds, workers.grain))
