"""Proving a property of a network, or finding an input that breaks it."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from ..models.network.evidence import UnsafeInput, certificate_of
from ..models.network.graph import Network
from ..models.network.proof import ProofTree
from ..models.numbers import fraction, is_float32, json_exact, json_float, nearest_float
from ..models.property.unsafe_set import Property
from ..models.property.words import denial_words, property_words
from ..models.run import Run, deadline_after
from ..report.network import (
    assumptions,
    confirmation_words,
    proof_words,
    vacuity_warnings,
    violation_words,
)
from ..report.progress import percentage, progress_bar
from ..solvers.network.search import Unfinished, search
from ..verify.network.claims import PropertyProof
from ..verify.network.vacuity import vacuity
from ..verify.network.witness import Violation
from ..verify.verdict import Verdict
from .inputs import NetworkSource, PropertySource, load_network, load_problem
from .result import Result, warn_caller
from .threads import blas_threads


@dataclass(frozen=True)
class Counterexample:
    """An unsafe input and the network's output there, both exact and flat."""

    input: tuple[Fraction, ...]
    output: tuple[Fraction, ...]

    @property
    def is_float32(self) -> bool:
        return all(map(is_float32, self.input))

    def to_json(self) -> dict[str, Any]:
        return {
            "input": [json_exact(value) for value in self.input],
            "output": [json_float(nearest_float(value)) for value in self.output],
            "is_float32": self.is_float32,
        }


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Certification(Result):
    counterexample: Counterexample | None = None
    proved_share: float | None = None
    """How much of the region was proved. None if the property is violated."""

    def to_json(self) -> dict[str, Any]:
        counterexample = self.counterexample and self.counterexample.to_json()
        extra = {"counterexample": counterexample, "proved_share": self.proved_share}
        return super().to_json() | extra

    def _findings(self) -> dict[str, str]:
        return {"Property": self.claim}


def certify(
    network: NetworkSource,
    property: PropertySource,
    *,
    float32: bool = False,
    output: str | None = None,
    timeout: float | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Certification:
    """Prove the property, or find a counterexample, or say "unknown" after `timeout` seconds.

    With `float32`, either verdict holds for every order in which float32 may do the sums.
    """
    with progress_bar(progress) as show:
        run = Run(deadline_after(timeout), seed, show)
        model, claim = load_problem(load_network(network, output=output), property, float32=float32)
        proof = PropertyProof(model, claim, run)
        with blas_threads(model.weights):
            outcome = search(proof, run)
    if proof.violation:
        result = _violated(model, claim, proof.violation)
    elif proof.proved and isinstance(outcome, ProofTree):
        result = _proved(proof, outcome)
    elif isinstance(outcome, Unfinished):
        result = _unfinished(proof, outcome)
    else:
        raise RuntimeError("the search reports a result that the checker has not seen")
    warn_caller(result)
    return replace(result, inputs=(network, property))


def _proved(proof: PropertyProof, tree: ProofTree) -> Certification:
    words, vacuous = property_words(proof.claim), vacuity(proof.claim, tree)
    return Certification(
        verdict=proof.verdict,
        reason="the property holds" + (" vacuously" if vacuous else ""),
        claim=words,
        assumptions=assumptions(proof.network),
        evidence=f"{proof_words(tree)}, each step made by the checker.",
        warnings=vacuity_warnings(proof.claim, vacuous),
        certificate=certificate_of(tree, proof.network, proof.claim, words),
        proved_share=1.0,
    )


def _violated(network: Network, claim: Property, violation: Violation) -> Certification:
    point, outputs, words = violation.input, violation.output, property_words(claim)
    found = Counterexample(tuple(map(fraction, point)), tuple(map(fraction, outputs)))
    note = "" if found.is_float32 else " No unsafe input of float32 values was found."
    return Certification(
        verdict=violation.verdict,
        reason="the property does not hold",
        claim=words,
        assumptions=assumptions(network),
        evidence=violation_words(point, outputs, violation.rows)
        + f"\n{confirmation_words(network)}{note}",
        certificate=certificate_of(UnsafeInput(point), network, claim, denial_words(claim)),
        counterexample=found,
    )


def _unfinished(proof: PropertyProof, outcome: Unfinished) -> Certification:
    return Certification(
        verdict=Verdict.UNKNOWN,
        reason=outcome.obstacle,
        claim=property_words(proof.claim),
        assumptions=assumptions(proof.network),
        undecided=f"{percentage(outcome.share)} of the region was proved. "
        "No counterexample was found in the rest.",
        proved_share=outcome.share,
    )
