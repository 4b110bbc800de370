"""Proof search: take a goal apart, split into cases, and hand comparisons to a workspace."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import product

from ...models.run import Run
from ...models.symbolic.functions import all_of, any_of, negation
from ...models.symbolic.substitution import abstract, at
from ...models.symbolic.terms import FALSE, NATURAL, ONE, ZERO, Term, fresh, make, subterms
from ...verify.symbolic.algebra import Crowded
from ...verify.symbolic.calculus import differentiate, taylor
from ...verify.symbolic.defined import side_conditions
from ...verify.symbolic.evaluation import evaluate
from ...verify.symbolic.logic import (
    Theorem,
    assume,
    deduce,
    discharge,
    generalise,
    induction,
    is_citation,
)
from ...verify.verdict import Rejected
from . import limits
from .signs import EFFORTS
from .steps import Stuck, alternatives, applied, by_contradiction, conjuncts, core_op, opposite
from .workspace import Workspace

ROOMS = (24, 96, 400)
MAX_SPLITS = 300
MAX_INDICES = 6


@dataclass
class Memory:
    """What the contexts of one proof share."""

    run: Run = field(default_factory=Run)
    theorems: dict[Term, list[Theorem]] = field(default_factory=dict)
    splits: int = 0
    """In the current step."""


class Context:
    """Some facts, and what can be proved from them."""

    def __init__(self, facts: Iterable[Theorem] = (), memory: Memory | None = None) -> None:
        self.memory = memory or Memory()
        self.run = self.memory.run
        self.facts = {part.conclusion: part for fact in facts for part in conjuncts(fact)}
        for claim, fact in list(self.facts.items()):
            if claim.op == "implies" and claim.args[0] in self.facts:
                outcome = conjuncts(applied(fact, self.facts.__getitem__))
                self.facts = {part.conclusion: part for part in outcome} | self.facts
        self.hypotheses = frozenset().union(*(fact.hypotheses for fact in self.facts.values()))
        self.comparisons = [
            fact for claim, fact in self.facts.items() if core_op(claim) == "relation"
        ]
        self._space: Workspace | None = None

    def given(self, *facts: Theorem) -> "Context":
        new = [fact for fact in facts if fact.conclusion not in self.facts]
        return Context([*self.facts.values(), *new], self.memory) if new else self

    def without(self, fact: Theorem) -> "Context":
        dropped = {part.conclusion for part in conjuncts(fact)}
        return Context([f for claim, f in self.facts.items() if claim not in dropped], self.memory)

    def recall(self, goal: Term) -> Theorem | None:
        found = (
            theorem
            for theorem in self.memory.theorems.get(goal, ())
            if all(is_citation(h) and not h.args for h in theorem.hypotheses - self.hypotheses)
        )
        return next(found, None)

    def remember(self, theorem: Theorem) -> Theorem:
        self.memory.theorems.setdefault(theorem.conclusion, []).append(theorem)
        return theorem

    def has_split(self, test: Term) -> bool:
        return test in self.facts or opposite(test) in self.facts

    def prove(self, goal: Term) -> Theorem:
        """Raises `Stuck`, or the kernel's `Rejected`."""
        self.run.check_time()
        return self.facts.get(goal) or self.recall(goal) or self.remember(self._prove(goal))

    def _prove(self, goal: Term) -> Theorem:
        if not goal.free:
            with suppress(Rejected):
                return evaluate(goal)
        if goal is FALSE or core_op(goal) == "relation":
            return self._instantiated(goal)._comparison(goal)
        if compound := alternatives(goal):
            needs_all, parts = compound
            if needs_all:
                return deduce(goal, *map(self.prove, parts))
            return self._one_of(goal, parts)
        if core_op(goal) == "order":
            rule = applied(taylor(goal.args[0] if goal.op == "not" else goal), self.condition)
            vanishes = rule.conclusion.args[0].args[0]
            return deduce(
                goal, rule, self.prove(negation(vanishes) if goal.op == "not" else vanishes)
            )
        match goal.op:
            case "forall":
                return self._for_all(goal)
            case "smooth":
                rule = differentiate(make("derivative", *goal.args))
                return deduce(goal, applied(rule, self.condition))
            case "tends":
                return limits.tends_to(goal, self)
        return by_contradiction(goal, self.given(assume(negation(goal))).prove(FALSE))

    def condition(self, goal: Term) -> Theorem:
        try:
            return self.prove(goal)
        except Stuck as stuck:
            stuck.is_condition = True
            raise

    def defined(self, statement: Term) -> tuple[Theorem, ...]:
        """That each of its parts has a value."""
        found = []
        for condition in side_conditions(statement):
            try:
                found.append(self.prove(condition))
            except Stuck as stuck:
                raise stuck if stuck.is_condition else Stuck(condition, is_condition=True) from None
        return tuple(found)

    def _one_of(self, goal: Term, parts: list[Term]) -> Theorem:
        """The last, if the others fail."""
        if goal.op != "implies":
            for part in parts[:-1]:
                with suppress(Stuck):
                    return deduce(goal, self.prove(part))
        denied = all_of(map(opposite, parts[:-1]))
        inner = self.given(assume(denied))
        try:
            found = inner.prove(parts[-1])
        except Stuck as stuck:
            try:
                found = inner.prove(FALSE)
            except Stuck:
                raise stuck from None
        return deduce(goal, discharge(denied, found))

    def _for_all(self, goal: Term) -> Theorem:
        variable = fresh(goal.args[0].sort.args[0], "k")
        return generalise(variable, self.prove(at(goal.args[0], variable)))

    def by_induction(self, goal: Term, variable: Term) -> Theorem:
        """That the goal holds for all values of the variable."""
        holds = abstract(variable, goal)
        try:
            self.prove(at(holds, 0))  # Apart from the step, so that a failure can say which.
        except Stuck as stuck:
            stuck.cases.insert(0, variable == 0)
            raise
        return applied(induction(make("forall", holds)), self.prove)

    def _instantiated(self, goal: Term) -> "Context":
        """With what holds for all natural numbers put at those that the goal is about."""
        general = [fact for claim, fact in self.facts.items() if _is_over_naturals(claim)]
        if not general:
            return self
        others = [claim for claim in self.facts if claim.op != "forall"] if goal is FALSE else []
        indices = list(_indices(all_of(goal, *others)))[:MAX_INDICES] or [ZERO]
        made = []
        for fact in general:
            depth, claim = 0, fact.conclusion
            while _is_over_naturals(claim):
                depth, claim = depth + 1, claim.args[0].args[0]
            chosen = indices[: max(MAX_INDICES // depth, 3)]
            made += [fact(*values) for values in product(chosen, repeat=depth)]
        return self.given(*made)

    def _comparison(self, goal: Term) -> Theorem:
        for room in ROOMS:
            if self._space is None or self._space.ring.nvars() < room:
                self._space = Workspace(self, room)
            with suppress(Crowded) if room != ROOMS[-1] else nullcontext():
                return self._in(self._space, goal)
        raise Stuck(goal)

    def _in(self, space: Workspace, goal: Term) -> Theorem:
        try:
            if found := space.prove(goal, 1):
                return found
            stuck = Stuck(goal, space.leftover(goal))
        except Stuck as condition:
            stuck = condition
        if stuck.is_condition and self.memory.splits and (absurd := space.prove(FALSE, 1)):
            return deduce(goal, absurd)
        if released := list(self._released(space)):
            return self.given(*released)._comparison(goal)
        if (fork := self._fork(space, FALSE if stuck.is_condition else goal)) is not None:
            return self._by_cases(goal, fork)
        if not stuck.is_condition and (found := space.prove(goal, EFFORTS[-1])):
            return found
        if self.memory.splits and (absurd := space.prove(FALSE, 1)):
            return deduce(goal, absurd)
        raise stuck

    def _open_forks(self) -> Iterator[tuple[Theorem, list[Term]]]:
        for claim, fact in self.facts.items():
            if (compound := alternatives(claim)) and not any(map(self._holds, compound[1])):
                yield fact, compound[1]

    def _holds(self, claim: Term) -> bool:
        needs_all, parts = alternatives(claim) or (False, [])
        return claim in self.facts or (needs_all and all(map(self._holds, parts)))

    def _released(self, space: Workspace) -> Iterator[Theorem]:
        """What the implications give whose premises are easily shown."""
        for fact, _ in self._open_forks():
            if fact.conclusion.op == "implies":
                with suppress(Stuck):
                    yield applied(fact, space.quickly)

    def _fork(self, space: Workspace, goal: Term) -> Theorem | None:
        forks = [fact for fact, _ in self._open_forks()]
        if chosen := [fact for fact in forks if fact.conclusion.op != "implies"]:
            return chosen[0]
        if (test := space.undecided(goal)) is not None:
            return deduce(any_of(test, opposite(test)))
        return next(iter(forks), None)

    def _by_cases(self, goal: Term, fork: Theorem) -> Theorem:
        self.memory.splits += 1
        if self.memory.splits > MAX_SPLITS:
            raise Rejected(f"it needs more than {MAX_SPLITS} splits into cases")
        _, cases = alternatives(fork.conclusion) or (False, [])
        proofs = []
        for case in cases:
            try:
                proofs.append(discharge(case, self.given(assume(case))._comparison(goal)))
            except Stuck as stuck:
                stuck.cases.insert(0, case)
                raise
        return deduce(goal, fork, *proofs)


def _is_over_naturals(claim: Term) -> bool:
    return claim.op == "forall" and claim.args[0].sort.args[0] is NATURAL


def _indices(goal: Term) -> Iterator[Term]:
    """The natural symbols in the goal, each n and n + 1, and where it takes a sequence."""
    parts = [part for part in subterms(goal) if not part.loose]
    found = [part for part in parts if part.op == "symbol"]
    for part in reversed(parts):
        found += [part.args[0], part] if part.op == "+" and part.args[1] is ONE else []
    found += [arg for part in parts if part.op == "apply" for arg in part.args[1:]]
    found += [part.args[1] for part in parts if part.op == "greatest"]
    yield from dict.fromkeys(index for index in found if index.sort is NATURAL)
