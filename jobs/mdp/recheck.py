"""Checking a certificate about an MDP."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ...models.certificate import Certificate
from ...models.errors import InputError, excerpt
from ...models.mdp.model import Mdp
from ...models.mdp.policy_tables import as_schedule
from ...models.mdp.problems import Ask, Problem, Witness
from ...models.mdp.question import Question, decode_question, decode_witness
from ...models.numbers import Interval, parse_number
from ...models.run import Run
from ...report.mdp import policy_words
from ...report.progress import progress_bar
from ...verify.verdict import Rejected, Verdict, decoding, insist
from ..result import Recheck
from .inputs import read_model
from .questions import answer, stated
from .views import public


def _insist_stated(claim: Mapping[str, Any], found: Any, question: Question) -> None:
    again = stated(found, question)
    insist(claim.get("verdict") == again["verdict"], "the verdict that it states is wrong")
    if claim.get("value") != again["value"]:
        is_rounded = question.precision is not None and isinstance(found.value, Interval)
        insist(
            is_rounded and isinstance(claim.get("value"), list), "the value that it states is wrong"
        )
        with decoding():
            low, high = (public(parse_number(end)) for end in claim["value"])
        insist(
            low <= found.value.lower and found.value.upper <= high,
            "the value that it states is wrong",
        )


def model_as_certified(source: Any, certificate: Certificate, progress: bool) -> Mdp:
    with decoding():
        constants = dict(certificate.claim.get("constants", {}))
    with progress_bar(progress) as show:
        model = read_model(source, constants, Run(progress=show))
    insist(certificate.hashes.get("model") == model.digest, "it was made for another model")
    return model


def stored_witnesses(certificate: Certificate) -> Ask:
    in_floats: dict[str, dict[str, Any]] = {}
    for path, part in certificate.arrays.items():
        owner, _, key = path.rpartition("/")
        in_floats.setdefault(owner, {})[key] = part

    def ask(name: str, problem: Problem) -> Witness:
        if name in in_floats:
            return in_floats[name]
        insist(name in certificate.body, f"it lacks the witness {excerpt(name)}")
        with decoding():
            return decode_witness(certificate.body[name])

    return ask


@contextmanager
def asking_stored_question() -> Iterator[None]:
    """The certificate chose the question, so one that is bad input is its fault."""
    try:
        yield
    except InputError as error:
        raise Rejected(f"its question does not fit the model: {error}") from None


def recheck_mdp(certificate: Certificate, inputs: tuple[Any, ...], progress: bool) -> Recheck:
    if len(inputs) not in (1, 2):
        raise InputError("a certificate about an MDP needs the model, and may take a policy too")
    model, ask = model_as_certified(inputs[0], certificate, progress), stored_witnesses(certificate)
    with decoding():
        mdp, question = decode_question(model, certificate.claim)
    insist(not question.fault, question.fault)
    for given in inputs[1:]:
        insist(as_schedule(model, given)[0] == question.policy, "it was made for another policy")
    with asking_stored_question(), progress_bar(progress) as show:
        found = answer(mdp, question, ask, Run(progress=show))
    _insist_stated(certificate.claim, found, question)
    return Recheck(
        verdict=Verdict.ACCEPTED,
        shows=found.verdict,
        reason="the certificate proves its answer"
        if found.verdict != Verdict.INFEASIBLE
        else found.reason,
        claim=found.claim + policy_words(question.policy),
        assumptions=found.assumptions,
        evidence=found.evidence,
        answer=found,
    )
