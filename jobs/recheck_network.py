"""Checking a certificate about a network."""

from dataclasses import replace
from typing import Any

from ..models.certificate import Certificate
from ..models.errors import InputError
from ..models.network.evidence import Evidence, RangeClaim, evidence_in, hashes
from ..models.network.graph import Network
from ..models.network.proof import ProofTree
from ..models.property.batch import Batch
from ..models.property.unsafe_set import Property
from ..models.property.words import denial_words, property_words
from ..models.run import Run
from ..report.network import (
    arithmetic_words,
    assumptions,
    confirmation_words,
    proof_words,
    range_words,
    vacuity_warnings,
    violation_words,
)
from ..report.progress import progress_bar
from ..verify.network.ranges import check_ranges
from ..verify.network.replay import check_proof
from ..verify.network.vacuity import vacuity
from ..verify.network.witness import check_violation
from ..verify.verdict import Verdict, decoding, insist
from .inputs import NetworkSource, load_as_certified, load_problem, load_regions, onnx_model
from .result import Recheck
from .threads import blas_threads


def recheck_network(
    certificate: Certificate, inputs: tuple[Any, ...], exact: bool, progress: bool
) -> Recheck:
    if len(inputs) != 2:
        raise InputError(f"a {certificate.kind} needs two inputs: the network, then the property")
    with decoding():
        evidence = evidence_in(certificate)
    network = load_as_certified(inputs[0], certificate)
    load = load_regions if isinstance(evidence, RangeClaim) else load_problem
    network, claim = load(network, inputs[1], certificate.claim["arithmetic"] == "float32")
    for name, digest in hashes(network, claim).items():
        insist(certificate.hashes.get(name) == digest, f"it was made for another {name}")
    reading = _compare_reading(inputs[0], network, claim) if exact else ""
    with progress_bar(progress) as show, blas_threads(network.weights):
        result = _check(evidence, network, claim, exact, Run(progress=show))
    return replace(
        result, evidence=f"{result.evidence}\n{reading}".strip(), assumptions=assumptions(network)
    )


def _check(
    evidence: Evidence, network: Network, claim: Property | Batch, exact: bool, run: Run
) -> Recheck:
    """The words come from the user's files and the checked numbers, never from the certificate."""
    if isinstance(evidence, RangeClaim):
        return Recheck(
            verdict=check_ranges(network, claim, evidence, exact, run),
            shows=Verdict.PROVED,
            reason="the certificate proves these output ranges",
            claim=range_words(claim, evidence.lower, evidence.upper),
            evidence=f"Derived again by the {evidence.method} method, in "
            f"{arithmetic_words(exact or evidence.exact)}.",
        )
    if isinstance(claim, Batch):
        raise InputError("only ranges are about an array of boxes")
    if isinstance(evidence, ProofTree):
        verdict = check_proof(network, claim, evidence, exact, run)
        vacuous = vacuity(claim, evidence)
        return Recheck(
            verdict=verdict,
            shows=Verdict.PROVED,
            reason="the certificate proves the property" + (" vacuously" if vacuous else ""),
            claim=property_words(claim),
            evidence=f"{proof_words(evidence)}, replayed in {arithmetic_words(exact)}.",
            warnings=vacuity_warnings(claim, vacuous),
        )
    violation = check_violation(network, claim, evidence.point)
    return Recheck(
        verdict=Verdict.ACCEPTED,
        shows=violation.verdict,
        reason="the certificate shows that the property is VIOLATED",
        claim=denial_words(claim),
        evidence=violation_words(violation.input, violation.output, violation.rows)
        + f"\n{confirmation_words(network)}",
    )


def _compare_reading(source: NetworkSource, network: Network, claim: Property | Batch) -> str:
    if isinstance(source, Network) or network.input_shape is None:
        return "The network was not given as ONNX, so there was no reading to compare."
    from ..models.network.onnx_reference import reading_agrees

    agrees = reading_agrees(
        onnx_model(source, network.input_shape),
        network,
        [] if isinstance(claim, Batch) else [case.box for case in claim.cases],
    )
    if not len(agrees):
        return (
            "Our reading could not be compared with ONNX's reference evaluator: float64 overflows."
        )
    insist(agrees.all(), "the network as we read it differs from ONNX's reference evaluator")
    return (
        f"The network as we read it agrees with ONNX's reference evaluator at {len(agrees)} points."
    )
