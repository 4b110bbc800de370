"""Answering a question by search, and making its certificate."""

from dataclasses import replace
from typing import Any

from ...models.certificate import MDP_ANSWER, Certificate
from ...models.mdp.model import Mdp
from ...models.mdp.question import Question, encode_question, encode_witness
from ...models.run import Run
from ...solvers.mdp.advisor import Advisor
from ..threads import blas_threads
from .questions import answer, stated


def search(model: Mdp, start: Any, question: Question, advisor: Advisor | None = None) -> Any:
    advisor = advisor or Advisor(Run())
    mdp = model if start is None else model.starting_at(start)
    with blas_threads(mdp.size**2 // 8):
        result = answer(mdp, question, advisor, advisor.run)
    claim = {"words": result.claim} | stated(result) | encode_question(mdp, question)
    body = {name: encode_witness(witness) for name, witness in advisor.log.items()}
    return replace(
        result, certificate=Certificate(MDP_ANSWER, claim, {"model": model.digest}, body)
    )
