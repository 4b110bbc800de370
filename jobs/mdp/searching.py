"""Answering a question by search, and making its certificate."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from ...models.certificate import MDP_ANSWER, Certificate
from ...models.mdp.model import Mdp
from ...models.mdp.question import Question, encode_question, encode_witness, is_in_floats
from ...models.run import Run
from ...solvers.mdp.advisor import Advisor
from ..threads import blas_threads
from .questions import answer, stated


class Deferred(Mapping[str, Any]):
    """A part of a certificate, which costs nothing unless it is looked at or saved."""

    def __init__(self, make: Callable[[], dict[str, Any]]) -> None:
        self._made = cache(make)

    def __getitem__(self, key: str) -> Any:
        return self._made()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._made())

    def __len__(self) -> int:
        return len(self._made())


def search(model: Mdp, start: Any, question: Question, advisor: Advisor | None = None) -> Any:
    advisor = advisor or Advisor(Run())
    mdp = model if start is None else model.starting_at(start)
    with blas_threads(mdp.size**2 // 8):
        result = answer(mdp, question, advisor, advisor.run)
    claim = {"words": result.claim} | stated(result, question) | encode_question(mdp, question)
    exact = {name: witness for name, witness in advisor.log.items() if not is_in_floats(witness)}
    arrays: dict[str, Any] = {
        f"{name}/{key}": part
        for name in advisor.log.keys() - exact.keys()
        for key, part in advisor.log[name].items()
    }
    hashes = Deferred(lambda: {"model": model.digest})
    body = Deferred(lambda: {name: encode_witness(witness) for name, witness in exact.items()})
    return replace(result, certificate=Certificate(MDP_ANSWER, claim, hashes, body, arrays))
