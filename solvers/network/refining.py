"""Deciding a case with many inputs: tune slopes, split neurons, and tighten limits."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ...models.network.proof import ExactSteps, Hints, Refinement
from ...models.numbers import Array
from ...verify.network.goals import CaseProof
from ...verify.network.rule import SPARE
from .attack import Attack
from .condensed import Condensed
from .crew import Crew
from .dual import Dual, Trials
from .log import ProofLog
from .neurons import ROOT_STEPS, NeuronSearch
from .tightening import tightenings

ROOTS_AT_ONCE = 64
TIGHTENING_STEPS = 16


class Refiner:
    """Works on the case's whole box, which stays the checker's only goal."""

    def __init__(
        self, proof: CaseProof, attack: Attack, log: ProofLog, watch: Callable[[int], None]
    ) -> None:
        """`watch` is told after each step how many bytes the unfinished trees take."""
        self.proof, self.attack, self.log, self._watch = proof, attack, log, watch
        self._searches: list[NeuronSearch] = []
        self._steps: list[Refinement] = []
        self._visited, self._next_attack = 0, 16

    def unproved(self) -> float:
        """The share of the case that is open, with each disjunct counting equally."""
        if self.proof.waiting:
            return 1.0
        partly = sum(search.closed_share for search in self._searches)
        return (len(self._open) - partly) / max(self.proof.batch.open.size, 1)

    @property
    def _open(self) -> Array:
        return np.flatnonzero(self.proof.batch.open[0])

    def decide(self, settled: dict[int, ExactSteps]) -> None:
        """Cheap things first: tightening waits until branching has cost about half as much."""
        proof = self.proof
        proof.take()
        node = int(proof.batch.labels[0])
        self.log.refinements[node] = self._steps
        for disjunct, steps in settled.items():
            proof.refute_exactly(0, disjunct, steps)
            self.log.exact.setdefault(node, {})[disjunct] = steps
        self._refute_by_default(node)
        if len(self._open):
            self.attack.climb(self._open, 2, 24)
            system = Condensed.whole(proof.relaxation, 0)
            self._branch(system, system.unstable / 4 if len(system.blocks) > 1 else math.inf)
        if len(self._open):
            system = Condensed(proof.relaxation, 0)
            for step in tightenings(system, TIGHTENING_STEPS):
                proof.relaxation.tighten(0, step)
                self._steps.append(step)
            self._branch(system, math.inf)

    def _refute_by_default(self, node: int) -> None:
        proof, every = self.proof, self._open
        for disjuncts in np.split(
            every, range(proof.refutations_at_once, len(every), proof.refutations_at_once)
        ):
            hints = Hints(1.0 * (proof.rows.members[disjuncts] > 0))
            closed = proof.refute(0 * disjuncts, disjuncts, hints, SPARE).value > 0
            self.log.refuted(np.full(len(disjuncts), node), disjuncts, hints, closed)

    def _branch(self, system: Condensed, budget: float) -> None:
        every, limit = self._open, self._visited + budget
        for disjuncts in np.split(every, range(ROOTS_AT_ONCE, len(every), ROOTS_AT_ONCE)):
            self._searches = [
                NeuronSearch(self.proof, system, d, self.attack) for d in disjuncts.tolist()
            ]
            _tune_roots(system, self._searches)
            with Crew(self.attack, is_alone=budget < math.inf) as crew:
                for search in list(self._searches):
                    self._after(search.step(), crew)
                # The hardest first, as that is where a counterexample is likeliest.
                self._searches.sort(key=lambda search: search.least)
                while self._searches and self._visited < limit:
                    self._after(crew.advance(self._searches), crew)
        self._searches = []

    def _after(self, visited: int, crew: Crew) -> None:
        self._visited += visited
        if proved := [search for search in self._searches if search.proof.proved]:
            self._searches = [search for search in self._searches if search not in proved]
            self._steps += [search.tree() for search in proved]
        elif self._visited >= self._next_attack:
            # Ever more seldom, as hope of a counterexample fades.
            restarts = min(self._next_attack // 16, 64)
            crew.attack(partial(Attack.climb, disjuncts=self._open, restarts=restarts, steps=50))
            self._next_attack *= 3
        self._watch(sum(search.bytes for search in self._searches))


def _tune_roots(system: Condensed, searches: list[NeuronSearch]) -> None:
    """Those of one row are tuned as one batch, which costs little more than any one of them."""
    if single := [search for search in searches if len(search.rows) == 1]:
        rows, constants = (
            np.array([getattr(s, part) for s in single]) for part in ("rows", "constants")
        )
        trials = Trials.fresh(system, len(single), 1)
        Dual(system, rows, constants, trials).ascend(ROOT_STEPS, 0)
        for number, search in enumerate(single):
            search.start_from(trials[number : number + 1], 0)
