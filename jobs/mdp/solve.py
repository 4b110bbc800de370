"""Solving an MDP, and grading a policy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from ...models.errors import InputError, located
from ...models.files import FilePath
from ...models.mdp.floats import simple_number
from ...models.mdp.model import INITIAL, Mdp
from ...models.mdp.names import as_states
from ...models.mdp.objectives import Discounted, Objective, steps_of
from ...models.mdp.policy_tables import as_schedule
from ...models.mdp.query import Options
from ...models.mdp.question import Question
from ...models.numbers import Rational
from ...models.policy.sources import is_network
from ...models.run import OutOfTime, Run, deadline_after
from ...report.progress import progress_bar
from .attempts import Attempt, check_method, nothing_shown
from .requests import Request
from .several import Solutions
from .solutions import Solution

FRONTIER_CHOICES = 200
"""The frontier takes several solves for each corner, so only a small model gets it unasked."""


def solve(
    model: Any,
    objective: Objective | str | None = None,
    *,
    props: FilePath | None = None,
    const: Any = None,
    precision: Any = None,
    start: Any = None,
    budget: Mapping[str, Any] | None = None,
    frontier: bool = False,
    occupancy: bool = False,
    show_q: bool = False,
    method: str = "policy-iteration",
    timeout: float | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Any:
    """The optimum and a policy that attains it, with each cost in `budget` kept within it.

    It is exact, or with a `precision` an interval that is no wider. One question gives a Solution.
    A file of `props`, or several queries, gives Solutions.
    """
    deadline, request = deadline_after(timeout), Request(objective, options, props, const)
    check_method(method)
    with located("budget"):
        if not isinstance(budget or {}, Mapping):
            raise InputError('expected limits by name, such as {"cost": 4.5}')
        budgets = {str(name): simple_number(limit) for name, limit in (budget or {}).items()}
    if frontier and len(budgets) != 1:
        raise InputError("a frontier needs exactly one budget")
    precision = _precision(precision)

    def answer(mdp: Mdp, question: Question, run: Run) -> Solution:
        is_small = isinstance(question.objective, Discounted) and mdp.choices <= FRONTIER_CHOICES
        question = replace(
            question,
            budgets=budgets,
            frontier=frontier or (len(budgets) == 1 and is_small),
            occupancy=occupancy,
        )
        attempt = Attempt(mdp, start, from_initial_states(mdp, start, question), run, method)
        result = attempt.best(None if show_q else precision)
        return replace(result, show_q=show_q, _has_ends=precision is not None, inputs=(model,))

    with progress_bar(progress) as show:
        run = Run(deadline, progress=show)
        try:
            mdp = request.load(model, run)
        except OutOfTime:
            nothing = nothing_shown("timeout", "the model, as its states were not all found")
            return replace(nothing, inputs=(model,))
        if not request.is_several:
            return answer(mdp, request.question(mdp), run)
        return replace(Solutions.of(request, mdp, answer, run), inputs=(model,))


def _precision(given: Any) -> Rational | None:
    with located("precision"):
        if given is not None and not (given := simple_number(given)) > 0:
            raise InputError("must be positive")
    return given


def from_initial_states(mdp: Mdp, start: Any, question: Question) -> Question:
    """As in PRISM, several initial states give a range, and a bound must hold in all of them."""
    is_open = mdp.starts_anywhere and start is None
    if question.budgets and (question.summary or question.threshold):
        raise InputError("budgets do not go with a filter or a bound")
    if is_open and (question.budgets or question.occupancy):
        raise InputError(f"the model has {len(mdp.start):,} initial states, so say where to start")
    if question.summary and start is not None:
        raise InputError("a start does not go with a filter")
    if question.summary or not is_open:
        return question
    summary = "range"
    if question.threshold:
        summary = "min" if question.threshold.is_lower else "max"
    return replace(question, summary=summary, states=INITIAL)


def evaluate(
    model: Any,
    policy: Any,
    objective: Objective | str | None = None,
    *,
    const: Any = None,
    start: Any = None,
    failure: Any = None,
    observations: Any = None,
    eps: Any = None,
    sweep: Sequence[Any] | None = None,
    effort: float | None = None,
    output: str | None = None,
    activation: Any = None,
    show_q: bool = False,
    timeout: float | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Any:
    """A policy's exact value, costs, regret, occupancy, and probability of reaching `failure`.

    A table gives a Solution, and a network a NetworkGrade. A network sees each state's entry in
    `observations`. With `eps`, or for each one in `sweep`, its worst case under that much noise
    is proved too, with `effort` seconds of search for the actions that are hard to decide.
    """
    deadline, request = deadline_after(timeout), Request(objective, options, None, const)
    if request.is_several:
        raise InputError("a policy is graded on one query at a time")
    asked = request.question(mdp := request.load(model, Run()), graded=True)
    if asked.summary or asked.threshold or asked.objective is None:
        raise InputError("a policy is graded on a query with =? and no filter")
    objective = asked.objective
    failure = "failure" if failure is None and "failure" in mdp.labels else failure
    question = Question(
        "evaluate", objective, states=None if failure is None else as_states(failure)
    )
    given = {"observations": observations, "eps": eps, "sweep": sweep, "effort": effort}
    given |= {"output": output, "activation": activation}
    given = {name: value for name, value in given.items() if value is not None}
    if is_network(policy):
        from ..policy.grade import grade_network

        with progress_bar(progress) as show:
            run = Run(deadline, progress=show)
            result = grade_network(mdp, policy, start, objective, question, run, **given)
        inputs = (model, policy) if observations is None else (model, policy, observations)
        return replace(result, show_q=show_q, inputs=inputs)
    if given:
        name = next(iter(given)).replace("sweep", "eps")
        raise InputError(f"{name} goes with a network, not with a table of actions")
    schedule, notes = as_schedule(mdp, policy_of(policy))
    if len(schedule) not in (1, steps_of(objective)):
        raise InputError(f"the policy is for {len(schedule)} steps, so the objective must be too")
    question = replace(question, policy=schedule)
    with progress_bar(progress) as show:
        result = Attempt(mdp, start, question, Run(deadline, progress=show)).exactly()
    inputs, assumptions = (model, policy_of(policy)), result.assumptions + notes
    return replace(result, show_q=show_q, assumptions=assumptions, inputs=inputs)


def policy_of(given: Any) -> Any:
    """A result stands for its policy."""
    if isinstance(given, Solution) and not given.schedule:
        raise InputError("that result has no single exact policy")
    return given.schedule if isinstance(given, Solution) else given
