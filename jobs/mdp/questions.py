"""Putting a question to the checker, which takes its witnesses from search or a certificate."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...models.mdp.model import Mdp
from ...models.mdp.objectives import Soft
from ...models.mdp.problems import Ask
from ...models.mdp.question import Question
from ...models.numbers import Interval
from ...models.run import Run
from ...report.mdp import plain
from ...verify.mdp.valuation import Valuer
from ..result import Result
from .chains import answer_chain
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
    evidence = f"Checked in {arithmetic} arithmetic."
    if question.precision is not None:
        evidence = "Checked in floats, with a proved bound on their rounding."
    return replace(result, assumptions=mdp.notes, evidence=evidence)


def stated(result: Result, question: Question) -> dict[str, Any]:
    """What a certificate says of the answer, besides the question.

    Another machine may round differently, so an interval from floats is stated a little wider.
    """
    value = getattr(result, "value", None)
    if question.precision is not None and isinstance(value, Interval) and value.upper < math.inf:
        margin = (value.upper - value.lower) / 16
        value = Interval(value.lower - margin, value.upper + margin)
    return {"verdict": str(result.verdict), "value": plain(value)}
