"""Deciding a property: attack, then branch and bound, trying harder as the tree grows."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...models.network.proof import ExactSteps, ProofTree
from ...models.run import Lost, OutOfTime, Run
from ...verify.network.claims import PropertyProof
from ...verify.network.exact import ExactGoal
from .attack import Attack, Found, Undecidable
from .branching import Brancher
from .crew import Crew
from .log import ProofLog
from .neurons import Stuck
from .refining import Refiner
from .ties import contradiction, settle

RAMP = (0.5, 0.75)
FEW_INPUTS = 12
"""With up to this many inputs that vary, it is they that are split, and not the neurons."""
ROUNDING = "rounding in float32 may break the property"
MAX_WAITING_BYTES = 1 << 29
MAX_LOG_ENTRIES = 25_000_000


class OutOfMemory(Exception):
    """The proof has outgrown the limits above."""


@dataclass(frozen=True)
class Unfinished:
    obstacle: str
    share: float
    """Of the region, by volume, that the checker has closed. Each box counts equally."""


@np.errstate(all="ignore")
def search(proof: PropertyProof, run: Run) -> ProofTree | Unfinished | None:
    """Drive the checker's state to a verdict.

    Returns the log of the steps if they made a proof, and None if they found a counterexample.
    """
    state = _Search(proof, run)
    try:
        # A glance at the later boxes, so that a hard first one cannot hide an easy counterexample.
        for case in proof.claim.cases[1:]:
            Attack(proof, case, run).sample(256)
        for number in range(len(proof.claim.cases)):
            state.decide(number)
    except Found:
        return None
    except OutOfTime:
        return Unfinished("timeout", state.share())
    except Undecidable:
        return Unfinished(ROUNDING, state.share())
    except OutOfMemory:
        return Unfinished("the proof outgrew the memory limit", state.share())
    except Lost as fault:
        return Unfinished(str(fault), state.share())
    if proof.proved:
        return state.log.tree()
    thin = ROUNDING if proof.network.is_noisy else "some margins are too thin to settle"
    return Unfinished(thin, state.share())


class _Search:
    def __init__(self, proof: PropertyProof, run: Run) -> None:
        self.proof, self.run, self.log = proof, run, ProofLog(RAMP)
        self._brancher: Brancher | Refiner | None = None
        self._rounds = 0
        self._boxes_proved = 0.0

    def share(self) -> float:
        current = 1 - self._brancher.unproved() if self._brancher else 0
        return max(self._boxes_proved + current, 0) / len(self.proof.claim.cases)

    def decide(self, number: int) -> None:
        case = self.proof.claim.cases[number]
        attack = Attack(self.proof, case, self.run)
        has_many = np.count_nonzero(attack.radius) > FEW_INPUTS
        if has_many:
            attack.climb(np.arange(len(case.disjuncts)), 1, 6)
        else:
            attack.sample(512)
        settled: dict[int, ExactSteps] = {}
        for disjunct, rows in enumerate(case.disjuncts):
            self.run.check_time()
            if leaf := contradiction(rows, case.box, self.run):
                settled[disjunct] = [leaf]
        if not (has_many and self._split_neurons(number, attack, settled)):
            self._split_inputs(number, attack, settled)
        self._boxes_proved += 1 - (self._brancher.unproved() if self._brancher else 0)
        self._brancher = None

    def _watch(self, attack: Attack, waiting: int) -> None:
        if (
            waiting + self.log.refinement_bytes > MAX_WAITING_BYTES
            or self.log.entries > MAX_LOG_ENTRIES
        ):
            raise OutOfMemory
        self._rounds += 1
        if self._rounds.bit_count() == 1 and self._rounds >= 16:
            attack.check_decidable()
        self.run.progress(self.share, "of the region proved")

    def _split_neurons(self, number: int, attack: Attack, settled: dict[int, ExactSteps]) -> bool:
        """Whether that settled the case. It cannot where a margin is zero."""
        case_proof = self.proof.begin(number, RAMP, self.log.new_tree())
        self._brancher = Refiner(case_proof, attack, self.log, partial(self._watch, attack))
        try:
            self._brancher.decide(settled)
        except Stuck:
            self.log.drop_last_tree()
            return False
        return True

    def _split_inputs(self, number: int, attack: Attack, settled: dict[int, ExactSteps]) -> None:
        brancher, next_effort = self._begin(number, attack, settled), 64
        with Crew(attack) as crew:
            while brancher.open_goals:
                crew.advance([brancher])
                if brancher.visited >= next_effort and brancher.open_goals:
                    next_effort *= 4
                    crew.attack(partial(_attack_harder, visited=brancher.visited))
                    if _settle_whole_box(brancher, settled):
                        crew.recall()
                        self.log.drop_last_tree()
                        brancher = self._begin(number, attack, settled)
                goals = brancher.open_goals
                self._watch(attack, sum(part.limits.nbytes + part.open.nbytes for part in goals))

    def _begin(self, number: int, attack: Attack, settled: dict[int, ExactSteps]) -> Brancher:
        case_proof = self.proof.begin(number, RAMP, self.log.new_tree())
        self._brancher = brancher = Brancher(case_proof, attack, self.log, settled)
        return brancher


def _attack_harder(attack: Attack, visited: int) -> None:
    """Effort in proportion to the search so far."""
    for _ in range(max(visited // 4096, 1)):
        attack.sample(min(4 * visited, 4096))
        attack.refine(min(visited // 32, 24))


def _settle_whole_box(brancher: Brancher, settled: dict[int, ExactSteps]) -> bool:
    """Add exact proofs of whole disjuncts to `settled`, and say whether there were any.

    Where the margin is zero along a slanted kink, no number of boxes is enough. The budget makes
    this cost about as much as the search in floats has so far, or less.
    """
    proof, before = brancher.proof, len(settled)
    budget = brancher.visited // (32 + 2 * proof.network.weights) + brancher.met_tie
    if not budget:
        return False
    whole = ExactGoal.within(proof.network, proof.case.box, proof.method, proof.run)
    still_open = np.concatenate([goals.open for goals in brancher.open_goals]).sum(axis=0)
    for disjunct in np.argsort(-still_open)[: np.count_nonzero(still_open)].tolist():
        steps = settle(whole, proof.case.disjuncts[disjunct], budget, brancher.attack.offer)
        if steps is None:
            break
        settled[disjunct] = steps
    return len(settled) > before
