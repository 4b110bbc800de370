"""The last word on a claim: that it is proved, and how widely, or that it is false."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ...models.symbolic.functions import all_of, negation
from ...models.symbolic.substitution import Substitution, substituted
from ...models.symbolic.terms import NATURAL, ONE, Term, subterms
from ..verdict import insist
from .defined import side_conditions
from .evaluation import Evaluation
from .logic import Theorem, genuine, is_citation


class Scope(StrEnum):
    """From the widest down."""

    GENERAL = "general"
    FIXED_SIZE = "fixed size"
    CORE_STEP = "core step"


@dataclass(frozen=True, eq=False)
class Instance:
    """Values for symbols, and a theorem about a statement at those values."""

    values: Mapping[Term, Any]
    theorem: Theorem

    def check(self, statement: Term) -> None:
        wanted = Substitution(self.values)(statement)
        insist(genuine(self.theorem).conclusion is wanted, "the instance is of something else")
        insist(all(map(_is_classical, self.theorem.hypotheses)), "the instance is only assumed")
        # Every equation holds between empty matrices, even I = 0.
        sizes = {n for part in subterms(wanted) if part.sort.op == "shape" for n in part.sort.args}
        insist(all(Evaluation().truth(n > 0) for n in sizes if not n.free), "a matrix is empty")


@dataclass(frozen=True, eq=False)
class Claim:
    hypotheses: tuple[Term, ...]
    conclusion: Term


@dataclass(frozen=True, eq=False)
class Proved:
    """Making one is the check."""

    claim: Claim
    theorem: Theorem
    example: Instance
    """Satisfies the hypotheses, so that the claim is not vacuous."""
    conditions: Sequence[Theorem] = ()
    """That each part of the conclusion has a value."""

    def __post_init__(self) -> None:
        claim, theorem = self.claim, genuine(self.theorem)
        insist(theorem.conclusion is claim.conclusion, "the theorem has another conclusion")
        shown = {genuine(condition).conclusion for condition in self.conditions}
        insist(shown.issuperset(side_conditions(claim.conclusion)), "a part may have no value")
        for hypothesis in self._hypotheses - set(claim.hypotheses):
            insist(is_citation(hypothesis), f"it rests on {hypothesis}, which is not a hypothesis")
        given = _conjuncts(all_of(*claim.hypotheses, *theorem.hypotheses))
        insist(not _conjuncts(claim.conclusion) <= given, "the conclusion is merely assumed")
        self.example.check(all_of(*claim.hypotheses))

    @property
    def _hypotheses(self) -> frozenset[Term]:
        return self.theorem.hypotheses.union(*(shown.hypotheses for shown in self.conditions))

    @property
    def citations(self) -> list[Term]:
        return _citations(self._hypotheses)

    @property
    def scope(self) -> Scope:
        """The widest that the statement can be said to have."""
        if any(cited.args for cited in self.citations):  # The kernel has not seen why these hold.
            return Scope.CORE_STEP
        return Scope.FIXED_SIZE if _has_fixed_size(self.claim) else Scope.GENERAL


@dataclass(frozen=True, eq=False)
class Refuted:
    """Making one is the check."""

    claim: Claim
    counterexample: Instance

    def __post_init__(self) -> None:
        self.counterexample.check(failure(self.claim))

    @property
    def citations(self) -> list[Term]:
        return _citations(self.counterexample.theorem.hypotheses)


def _citations(hypotheses: frozenset[Term]) -> list[Term]:
    return sorted(filter(is_citation, hypotheses), key=lambda cited: cited.data[1])


def failure(claim: Claim) -> Term:
    return all_of(*claim.hypotheses, negation(claim.conclusion))


def _is_classical(hypothesis: Term) -> bool:
    return is_citation(hypothesis) and not hypothesis.args


def _conjuncts(statement: Term) -> set[Term]:
    return {part for part in subterms(statement, lambda s: s.op != "and") if part.op != "and"}


def _has_fixed_size(claim: Claim) -> bool:
    """Whether an array, a matrix, a sum or a sequence has a size that is a number."""
    parts = list(subterms(all_of(claim.conclusion, *claim.hypotheses)))
    taken = [part for part in parts if part.op == "apply" and part.args[0].sort.args[0] is NATURAL]
    sequences = {part.args[0] for part in taken if not all(map(_is_constant, part.args[1:]))}
    premises = [*claim.hypotheses, *(part.args[0] for part in parts if part.op == "implies")]
    return (
        any(map(_is_sized, parts))
        or any(part.args[0] not in sequences for part in taken)
        or any(map(_caps_a_count, subterms(all_of(premises), lambda part: part.op == "lambda")))
        or any(map(_fails_when_large, _conjuncts(all_of(premises))))
    )


def _is_constant(value: Term) -> bool:
    return not value.free and not value.loose


def _is_sized(part: Term) -> bool:
    if part.sort.op == "shape":
        sizes = [size for size in part.sort.args if _is_constant(size)]
        return any(size is not ONE for size in sizes) or (len(sizes) == 2 and part.op == "symbol")
    if part.op in ("sum", "greatest"):
        return _is_constant(part.args[1])
    return (part.op == "symbol" and part.data[1]) or (part.op == "and" and part.data == "matrix")


def _caps_a_count(part: Term) -> bool:
    """As n = 2 and m + n < 4 do."""
    if part.op != "relation" or part.data == "≠":
        return False
    sides = [part.args] * (part.data in "=<≤") + [part.args[::-1]] * (part.data in "=>≥")
    return any(low.sort is NATURAL and low.free and _is_constant(high) for low, high in sides)


def _fails_when_large(premise: Term) -> bool:
    """As 2 - n ≥ 0 does."""
    if premise.loose or [symbol.sort is NATURAL for symbol in premise.free] != [True]:
        return False
    return Evaluation().truth(substituted(premise, dict.fromkeys(premise.free, 10**18))) is False
