"""Putting a question to the checker, which takes its witnesses from search or a certificate."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...models.certificate import Certificate
from ...models.errors import InputError, excerpt
from ...models.mdp.model import Mdp
from ...models.mdp.objectives import Soft
from ...models.mdp.policy_tables import as_schedule
from ...models.mdp.problems import Ask, Problem, Witness
from ...models.mdp.question import MALFORMED, Question, decode_question, decode_witness
from ...models.run import Run
from ...report.mdp import plain, policy_words
from ...report.progress import progress_bar
from ...verify.mdp.valuation import Valuer
from ...verify.verdict import Rejected, Verdict, insist
from ..result import Recheck, Result
from .chains import answer_chain
from .inputs import load_model
from .solutions import answer_solution
from .structures import answer_components, answer_path, answer_shield

_TASKS: dict[str, Callable[[Valuer, Question], Any]] = {
    "solve": answer_solution,
    "evaluate": answer_solution,
    "chain": answer_chain,
    "path": answer_path,
    "shield": answer_shield,
    "components": answer_components,
    "end components": answer_components,
}


def answer(mdp: Mdp, question: Question, ask: Ask, run: Run) -> Any:
    result = _TASKS[question.task](Valuer(mdp, ask, run), question)
    arithmetic = "ball" if isinstance(question.objective, Soft) else "exact"
    return replace(result, assumptions=mdp.notes, evidence=f"Checked in {arithmetic} arithmetic.")


def stated(result: Result) -> dict[str, Any]:
    """What a certificate says of the answer, besides the question."""
    return {"verdict": str(result.verdict), "value": plain(getattr(result, "value", None))}


def recheck_mdp(certificate: Certificate, inputs: tuple[Any, ...], progress: bool) -> Recheck:
    if len(inputs) not in (1, 2):
        raise InputError("a certificate about an MDP needs the model, and may take a policy too")
    model = load_model(inputs[0])
    insist(certificate.hashes.get("model") == model.digest, "it was made for another model")

    def ask(name: str, problem: Problem) -> Witness:
        insist(name in certificate.body, f"it lacks the witness {excerpt(name)}")
        return _decoded(lambda: decode_witness(certificate.body[name]))

    mdp, question = _decoded(lambda: decode_question(model, certificate.claim))
    insist(question.task in _TASKS, "its task is not known")
    for given in inputs[1:]:
        insist(as_schedule(model, given)[0] == question.policy, "it was made for another policy")
    try:
        with progress_bar(progress) as show:
            found = answer(mdp, question, ask, Run(progress=show))
    except InputError as error:
        raise Rejected(f"its question does not fit the model: {error}") from None
    for key, value in stated(found).items():
        insist(certificate.claim.get(key) == value, f"the {key} that it states is wrong")
    return Recheck(
        verdict=Verdict.ACCEPTED,
        shows=found.verdict,
        reason="the certificate proves its answer"
        if found.verdict == Verdict.SOLVED
        else found.reason,
        claim=found.claim + policy_words(question.policy),
        assumptions=found.assumptions,
        evidence=found.evidence,
        answer=found,
    )


def _decoded(read: Callable[[], Any]) -> Any:
    try:
        return read()
    except MALFORMED as error:
        raise Rejected(f"it is malformed: {excerpt(error, 100)}") from None
