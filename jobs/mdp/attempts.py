"""Choosing between the exact search and the one in floats, and falling back on the other."""

import math
import time
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from ...models.errors import InputError, excerpt
from ...models.mdp.model import Mdp
from ...models.mdp.objectives import Objective, Safety, Soft, steps_of
from ...models.mdp.question import Question
from ...models.numbers import Rational
from ...models.run import OutOfTime, Run
from ...report.mdp import objective_words
from ...solvers.linear import Stuck, TooLarge
from ...solvers.mdp.advisor import Advisor
from ...verify.mdp.intervals import Enclosed
from ...verify.verdict import Rejected, Verdict
from .searching import search
from .solutions import Solution

METHODS = ("policy-iteration", "value-lp", "occupancy-lp")
FALLBACK_PRECISION = Rational(1, 10**9)


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InputError(f"the method {excerpt(method)} is not one of {', '.join(METHODS)}")


def nothing_shown(reason: str, subject: str, objective: Objective | None = None) -> Solution:
    return Solution(
        verdict=Verdict.UNKNOWN,
        reason=reason,
        claim=f"Nothing is shown about {subject}.",
        objective=objective,
        value=None,
        costs={},
        multipliers={},
        _under_time_limit=lambda: None,
    )


def stopped_by(obstacle: Exception, mdp: Mdp, objective: Any) -> Solution:
    subject = f"the {objective_words(mdp, objective)}"
    return nothing_shown(str(obstacle) or "timeout", subject, objective)


@dataclass(eq=False)
class Attempt:
    mdp: Mdp
    start: Any
    question: Question
    run: Run
    method: str = METHODS[0]
    _is_too_large: bool = False

    def best(self, precision: Rational | None) -> Solution:
        """An exact answer meets any precision. An interval is better than nothing."""
        question, rough = self.question, None
        if question.budgets or question.occupancy or not isinstance(question.objective, Enclosed):
            return self.exactly()
        if precision is not None:
            if (rough := self._roughly(precision, self.run)).verdict != Verdict.UNKNOWN:
                return rough
        elif self.run.deadline < math.inf:
            now = time.monotonic()
            sooner = replace(self.run, deadline=now + 0.75 * (self.run.deadline - now))
            rough = self._roughly(FALLBACK_PRECISION, sooner)
        if (exact := self.exactly()).verdict != Verdict.UNKNOWN:
            return exact
        if rough is None and self._is_too_large:
            rough = self._roughly(FALLBACK_PRECISION, self.run)
        if rough is None or rough.value is None:
            return exact
        if question.threshold and rough.verdict != Verdict.UNKNOWN:
            return rough
        return replace(
            rough,
            verdict=Verdict.UNKNOWN,
            reason=f"{exact.reason}; proved so far: {rough.reason}",
            undecided="Where in this interval the exact value lies.",
        )

    def exactly(self) -> Solution:
        objective, programs = self.question.objective, self._programs()
        result = self._searched(self.question, Advisor(self.run, programs))
        if programs and programs.estimate is not None and isinstance(result.value, Fraction):
            sign = -1 if objective and objective.minimise else 1
            return replace(result, estimate=sign * programs.estimate)
        return result

    def _roughly(self, precision: Rational, run: Run) -> Solution:
        return self._searched(replace(self.question, precision=precision), Advisor(run))

    def _searched(self, question: Question, advisor: Advisor) -> Solution:
        try:
            return search(self.mdp, self.start, question, advisor)
        except (OutOfTime, Rejected, Stuck) as obstacle:
            self._is_too_large = isinstance(obstacle, TooLarge)
            return stopped_by(obstacle, self.mdp, question.objective)

    def _programs(self) -> Any:
        if self.method == METHODS[0] or (objective := self.question.objective) is None:
            return None
        if isinstance(objective, Safety | Soft) or steps_of(objective) is not None:
            raise InputError(
                "safety, soft values and a fixed number of steps are not solved by an LP"
            )
        from ...solvers.mdp.programs import Programs

        return Programs(by_occupancy=self.method == "occupancy-lp")
