"""Checking a certificate of a Lipschitz bound."""

from typing import Any

from ...models.certificate import Certificate
from ...models.errors import InputError
from ...models.lipschitz.evidence import evidence_in, question_in
from ...models.network.classifier import without_sigmoid
from ...models.numbers import parse_number
from ...models.run import Run
from ...report.progress import progress_bar
from ...verify.lipschitz.proof import replay
from ...verify.verdict import Verdict, decoding, insist
from ..inputs import load_as_certified
from ..result import Recheck
from ..threads import blas_threads
from .results import result_of


def recheck_lipschitz(
    certificate: Certificate, inputs: tuple[Any, ...], exact: bool, progress: bool
) -> Recheck:
    if len(inputs) != 1:
        raise InputError(f"a {certificate.kind} needs one input: the network")
    with decoding():
        question, evidence = question_in(certificate), evidence_in(certificate)
        claimed = parse_number(certificate.claim["square"])
    network = load_as_certified(inputs[0], certificate, is_state_map=question.metric is not None)
    network = network if question.point is None else without_sigmoid(network)
    insist(certificate.hashes.get("network") == network.digest, "it was made for another network")
    with progress_bar(progress) as show, blas_threads(network.weights):
        proof = replay(network, question, evidence, claimed, exact, Run(progress=show))
        answer = result_of(network, proof, stored=claimed)
    return Recheck(
        verdict=Verdict.ACCEPTED,
        shows=proof.verdict,
        reason=answer.reason,
        claim="\n".join(
            filter(None, [answer.claim, *map(answer._findings().get, ("Radius", "So"))])
        ),
        evidence=answer.evidence + " Its matrix inequalities hold in rationals too." * exact,
        assumptions=answer.assumptions,
        answer=answer,
    )
