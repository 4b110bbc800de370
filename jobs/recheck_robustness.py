"""Checking a certificate about a data set."""

from typing import Any

from ..models.certificate import Certificate
from ..models.dataset import read_dataset
from ..models.errors import InputError
from ..models.lipschitz.evidence import Question, evidence_in
from ..models.network.classifier import as_judged
from ..models.network.perturbation import contents_of
from ..models.run import Run
from ..report.network import SEARCHES_IN_RATIONALS
from ..report.progress import progress_bar
from ..verify.lipschitz.proof import replay_steps
from ..verify.network.dataset import DatasetProof, replay
from ..verify.verdict import Verdict, decoding, insist
from .inputs import concrete, load_as_certified
from .result import Recheck
from .robustness_results import result_of
from .threads import blas_threads


def recheck_robustness(
    certificate: Certificate, inputs: tuple[Any, ...], exact: bool, progress: bool
) -> Recheck:
    if len(inputs) != 2:
        raise InputError(f"a {certificate.kind} needs two inputs: the network, then the data")
    network = concrete(load_as_certified(inputs[0], certificate))
    network = as_judged(network, certificate.claim.get("delta") is not None)
    insist(certificate.hashes.get("network") == network.digest, "it was made for another network")
    data = read_dataset(inputs[1], network, bool(certificate.claim.get("labels", True)))
    insist(certificate.hashes.get("data") == data.digest, "it was made for other data")
    with decoding():
        perturbation, evidence = contents_of(certificate, network.inputs)
        slopes = evidence.lipschitz and evidence_in(evidence.lipschitz)
    with progress_bar(progress) as show, blas_threads(network.weights):
        proof = DatasetProof(network, data, perturbation, Run(progress=show))
        replay(
            proof,
            evidence,
            replay_steps(network, Question(), slopes, exact, Run()) if slopes else None,
            exact,
        )
    answer = result_of(proof)
    return Recheck(
        verdict=Verdict.ACCEPTED,
        shows=answer.verdict,
        reason=answer.reason,
        claim=answer.claim,
        evidence=answer.evidence + f" {SEARCHES_IN_RATIONALS}" * (exact and bool(evidence.proofs)),
        undecided=answer.undecided,
        assumptions=answer.assumptions,
        answer=answer,
    )
