"""Proving a property of a network, or finding an input that breaks it."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from ..models.certificate import COUNTEREXAMPLE, PROOF, Certificate
from ..models.errors import InputError
from ..models.files import FilePath
from ..models.network.evidence import UnsafeInput, certificate_of, evidence_in, hashes
from ..models.network.graph import Network
from ..models.network.named_activations import Activations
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
from ..verify.network.witness import Violation, check_violation
from ..verify.verdict import Verdict, decoding, insist
from .batches.workers import Scheduler, hire
from .inputs import NetworkSource, PropertySource, load_network, load_problem
from .result import Result, warn_caller
from .threads import blas_threads

if TYPE_CHECKING:
    from .batches.results import Batch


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


class _Options(TypedDict, total=False):
    float32: bool
    activation: Activations | None
    output: str | None
    timeout: float | None
    seed: int
    jobs: int | None
    scheduler: Scheduler | None
    progress: bool


@overload
def certify(
    network: NetworkSource, property: PropertySource, **options: Unpack[_Options]
) -> Certification: ...


@overload
def certify(
    network: FilePath, *, folder: FilePath | None = None, **options: Unpack[_Options]
) -> "Batch": ...


def certify(
    network: NetworkSource,
    property: PropertySource | None = None,
    *,
    float32: bool = False,
    activation: Activations | None = None,
    output: str | None = None,
    timeout: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    folder: FilePath | None = None,
    progress: bool = True,
) -> "Certification | Batch":
    """Prove the property, or find a counterexample, or say "unknown" after `timeout` seconds.

    With `float32`, either verdict holds for every order in which float32 may do the sums.
    With no property, the first argument is a CSV file that lists instances. Their results are
    saved in `folder` as they finish, and the same call resumes from it.
    The work uses `jobs` cores, by default all, or Dask: `scheduler` is an address or a client.
    """
    deadline, is_list = deadline_after(timeout), property is None
    reading: dict[str, Any] = {"activation": activation, "output": output}
    if folder is not None and not is_list:
        raise InputError("a folder is for a list of instances; one result has save()")
    with progress_bar(progress) as show, hire(jobs, scheduler, even_one=is_list) as workers:
        run = Run(deadline, seed, show, workers)
        if property is None:
            from .batches.instances import Listing

            result = Listing(float32, reading, timeout, run).certify(network, folder)
        else:
            model, claim = load_problem(load_network(network, **reading), property, float32)
            with blas_threads(model.weights, jobs):
                result = replace(decide(model, claim, run), inputs=(network, property))
    warn_caller(result)
    return result


def decide(network: Network, claim: Property, run: Run) -> Certification:
    proof = PropertyProof(network, claim, run)
    outcome = search(proof, run)
    if proof.violation:
        return _violated(network, claim, proof.violation)
    if proof.proved and isinstance(outcome, ProofTree):
        return _proved(network, claim, outcome)
    if isinstance(outcome, Unfinished):
        return _unfinished(proof, outcome)
    raise RuntimeError("the search reports a result that the checker has not seen")


def replayed(
    certificate: Certificate, network: Network, claim: Property, run: Run
) -> Certification:
    """The result that a saved certificate shows. Raises Rejected if it shows none."""
    from ..verify.network.replay import check_proof

    insist(certificate.kind in (PROOF, COUNTEREXAMPLE), "it is of another kind")
    insist(certificate.hashes == hashes(network, claim), "it was made for other inputs")
    with decoding():
        evidence = evidence_in(certificate)
    if isinstance(evidence, UnsafeInput):
        return _violated(network, claim, check_violation(network, claim, evidence.point))
    assert isinstance(evidence, ProofTree)
    check_proof(network, claim, evidence, False, run)
    return _proved(network, claim, evidence)


def _proved(network: Network, claim: Property, tree: ProofTree) -> Certification:
    """For a tree whose every step the checker has made."""
    words, vacuous = property_words(claim), vacuity(claim, tree)
    return Certification(
        verdict=Verdict.PROVED,
        reason="the property holds" + (" vacuously" if vacuous else ""),
        claim=words,
        assumptions=assumptions(network),
        evidence=f"{proof_words(tree)}, each step made by the checker.",
        warnings=vacuity_warnings(claim, vacuous),
        certificate=certificate_of(tree, network, claim, words),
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
