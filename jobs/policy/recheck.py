"""Checking the certificate about a policy network in an MDP."""

from typing import Any

import numpy as np

from ...models.certificate import Certificate
from ...models.errors import InputError, excerpt
from ...models.mdp.names import text
from ...models.mdp.question import Question, decode_question
from ...models.network.classifier import with_two_classes
from ...models.network.perturbation import Perturbation
from ...models.policy.controller import fit
from ...models.policy.evidence import decode_evidence
from ...models.run import Run
from ...models.stored import short_rationals, whole
from ...report.network import SEARCHES_IN_RATIONALS
from ...report.progress import progress_bar
from ...verify.mdp.valuation import Valuer
from ...verify.policy.actions import Actions, NoisyActions
from ...verify.verdict import Rejected, Verdict, decoding, insist
from ..inputs import concrete, load_as_certified
from ..mdp.recheck import asking_stored_question, model_as_certified, stored_witnesses
from ..result import Recheck
from ..threads import blas_threads
from .results import grade, stated


def recheck_policy(
    certificate: Certificate, inputs: tuple[Any, ...], exact: bool, progress: bool
) -> Recheck:
    if len(inputs) not in (2, 3):
        raise InputError(f"a {certificate.kind} needs the model, the network, and any observations")
    claim, network = certificate.claim, concrete(load_as_certified(inputs[1], certificate))
    model = model_as_certified(inputs[0], certificate, progress)
    with decoding():
        mdp, question = decode_question(model, claim)
    digest = with_two_classes(network).digest
    insist(certificate.hashes.get("network") == digest, "it was made for another network")
    controller = fit(mdp, network, inputs[2] if len(inputs) == 3 else None)
    insist(
        certificate.hashes.get("observations") == controller.digest,
        "it was made for other observations",
    )
    objective = question.objective
    plain = Question("evaluate", objective, states=question.states)
    if objective is None or vars(question) != vars(plain):
        raise Rejected("its question is not the grading of a network")
    with decoding():
        insist(claim["arithmetic"] == "real", "its arithmetic is not known")
        levels = [
            (
                Perturbation.within(short_rationals(level["eps"])),
                decode_evidence(proofs, certificate.arrays, str(k), network.inputs),
                level["actions"],
            )
            for k, (level, proofs) in enumerate(
                zip(claim["noise"], certificate.body["proofs"], strict=True)
            )
        ]
    with progress_bar(progress) as show, blas_threads(network.weights):
        clean, noisy = Actions(controller, run := Run(progress=show)), []
        _insist_listed(clean, claim.get("actions"))
        for noise, evidence, listed in levels:
            noisy.append(proof := NoisyActions(clean, noise))
            proof.replay(evidence, exact)
            _insist_listed(proof, listed)
        with asking_stored_question():
            valuer = Valuer(mdp, stored_witnesses(certificate), run)
            found = grade(valuer, objective, question, clean, noisy)
    for key, value in stated(found, clean, noisy).items():
        insist(claim.get(key) == value, f"what it states under {excerpt(key)} is wrong")
    has_trees = any(proof.evidence.trees for proof in noisy)
    return Recheck(
        verdict=Verdict.ACCEPTED,
        shows=found.verdict,
        reason=f"the certificate proves its answer, {found.reason}",
        claim=found.claim,
        assumptions=found.assumptions,
        evidence=found.evidence + f" {SEARCHES_IN_RATIONALS}" * (exact and has_trees),
        undecided=found.undecided,
        answer=found,
    )


def _insist_listed(actions: Actions, listed: Any) -> None:
    """Only for the message: the values come from what was proved, never from this list."""
    missing, controller = actions.possible.copy(), actions.controller
    with decoding():
        for row, outputs in zip(missing, listed, strict=True):
            row[[whole(output) for output in outputs]] = False
    for row, output in np.argwhere(missing)[:1].tolist():
        state = text(controller.mdp.states[int(controller.states[row])])
        action = text(controller.mdp.action_of(int(controller.choices[row, output])))
        raise Rejected(
            f"in state {excerpt(state)} it leaves out the action {excerpt(action)}, with no proof"
        )
