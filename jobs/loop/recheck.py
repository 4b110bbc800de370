"""Checking a certificate about a loop."""

from typing import Any

from ...models.certificate import Certificate
from ...models.errors import InputError
from ...models.loop.evidence import Escape, evidence_in, hashes
from ...models.loop.reading import MAX_STEPS
from ...models.run import Run
from ...report.loop import safety_words, steps_words
from ...report.network import arithmetic_words
from ...report.progress import progress_bar
from ...verify.network.loop import (
    check_escape,
    check_safety,
)
from ...verify.verdict import Verdict, decoding, insist
from ..result import Recheck
from ..threads import blas_threads
from .inputs import load_loop
from .results import result_of, violated


def recheck_loop(
    certificate: Certificate, inputs: tuple[Any, ...], exact: bool, progress: bool
) -> Recheck:
    if len(inputs) not in (1, 2):
        raise InputError("a loop answer needs the loop, and then any controller not named in it")
    with decoding():
        steps = certificate.claim["steps"]
    insist(steps is None or (type(steps) is int and 0 < steps <= MAX_STEPS), "its steps are amiss")
    controller = inputs[1] if len(inputs) == 2 else None
    loop = load_loop(inputs[0], controller, steps, are_certified=True)
    for name, digest in hashes(loop).items():
        insist(certificate.hashes.get(name) == digest, f"it was made for another {name}")
    with decoding():
        evidence = evidence_in(certificate, loop)
    if isinstance(evidence, Escape):
        answer = violated(loop, evidence, check_escape(loop, evidence, Run()))
        differs = 0 < loop.own_steps < evidence.steps
        reason, claim = "the certificate shows that the claim is VIOLATED", "This is false: "
    else:
        with progress_bar(progress) as show, blas_threads(loop.controller.weights):
            tube = check_safety(loop, evidence, exact, Run(progress=show))
        replayed = f"{safety_words(loop, evidence)}, replayed in {arithmetic_words(exact)}."
        answer = result_of(loop, Verdict.PROVED, tube.sets, evidence=replayed)
        reason, claim = f"the certificate proves that {answer.reason}", ""
        differs = loop.own_steps > loop.steps
    return Recheck(
        verdict=Verdict.ACCEPTED,
        shows=answer.verdict,
        reason=reason,
        claim=claim + answer.claim,
        assumptions=answer.assumptions,
        evidence=answer.evidence,
        undecided=f"The loop itself asks for {steps_words(loop.own_steps)}." * differs,
        warnings=answer.warnings,
        answer=answer,
    )
