"""Solving an MDP exactly, and grading a policy."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any, Unpack

from ...models.errors import InputError, excerpt, located
from ...models.mdp.floats import simple_number
from ...models.mdp.model import Mdp
from ...models.mdp.names import as_states
from ...models.mdp.objectives import Discounted, Objective, Safety, Soft, steps_of
from ...models.mdp.policy_tables import as_schedule
from ...models.mdp.query import Options, choose_objective
from ...models.mdp.question import Question
from ...models.run import OutOfTime, Run, deadline_after
from ...report.mdp import objective_words
from ...report.progress import progress_bar
from ...solvers.mdp.advisor import Advisor
from ...solvers.mdp.stopping import Stuck
from ...verify.verdict import Rejected, Verdict
from .inputs import load_model
from .searching import search
from .solutions import Solution

METHODS = ("policy-iteration", "value-lp", "occupancy-lp")
FRONTIER_CHOICES = 200
"""The frontier takes several solves for each corner, so only a small model gets it unasked."""


def solve(
    model: Any,
    objective: Objective | str | None = None,
    *,
    start: Any = None,
    budget: Mapping[str, Any] | None = None,
    frontier: bool = False,
    occupancy: bool = False,
    show_q: bool = False,
    method: str = "policy-iteration",
    timeout: float | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Solution:
    """The exact optimum and a policy that attains it, with each cost in `budget` kept within it."""
    deadline, mdp = deadline_after(timeout), load_model(model)
    objective = choose_objective(mdp, objective, options, graded=False)
    with located("budget"):
        if not isinstance(budget or {}, Mapping):
            raise InputError('expected limits by name, such as {"cost": 4.5}')
        budgets = {str(name): simple_number(limit) for name, limit in (budget or {}).items()}
    if frontier and len(budgets) != 1:
        raise InputError("a frontier needs exactly one budget")
    frontier |= (
        len(budgets) == 1 and isinstance(objective, Discounted) and mdp.choices <= FRONTIER_CHOICES
    )
    question = Question("solve", objective, budgets=budgets, frontier=frontier, occupancy=occupancy)
    programs = _programs(method, objective)
    result = _attempt(mdp, start, question, objective, Run(deadline), progress, programs)
    estimate = None
    if programs and programs.estimate is not None and isinstance(result.value, Fraction):
        estimate = -programs.estimate if objective.minimise else programs.estimate
    return replace(result, show_q=show_q, estimate=estimate)


def evaluate(
    model: Any,
    policy: Any,
    objective: Objective | str | None = None,
    *,
    start: Any = None,
    failure: Any = None,
    show_q: bool = False,
    timeout: float | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Solution:
    """A policy's exact value, costs, regret, occupancy, and probability of reaching `failure`."""
    deadline, mdp = deadline_after(timeout), load_model(model)
    objective = choose_objective(mdp, objective, options, graded=True)
    schedule, notes = as_schedule(mdp, policy_of(policy))
    if len(schedule) not in (1, steps_of(objective)):
        raise InputError(f"the policy is for {len(schedule)} steps, so the objective must be too")
    failure = "failure" if failure is None and "failure" in mdp.labels else failure
    question = Question(
        "evaluate", objective, schedule, states=None if failure is None else as_states(failure)
    )
    result = _attempt(mdp, start, question, objective, Run(deadline), progress)
    return replace(result, show_q=show_q, assumptions=result.assumptions + notes)


def policy_of(given: Any) -> Any:
    """A result stands for its policy."""
    if isinstance(given, Solution) and not given.schedule:
        raise InputError("that result has no single exact policy")
    return given.schedule if isinstance(given, Solution) else given


def _programs(method: str, objective: Objective) -> Any:
    if method not in METHODS:
        raise InputError(f"the method {excerpt(method)} is not one of {', '.join(METHODS)}")
    if method == METHODS[0]:
        return None
    if isinstance(objective, Safety | Soft) or steps_of(objective) is not None:
        raise InputError("safety, soft values and a fixed number of steps are not solved by an LP")
    from ...solvers.mdp.programs import Programs

    return Programs(by_occupancy=method == "occupancy-lp")


def _attempt(
    mdp: Mdp,
    start: Any,
    question: Question,
    objective: Objective,
    run: Run,
    progress: bool,
    programs: Any = None,
) -> Solution:
    try:
        with progress_bar(progress) as show:
            return search(mdp, start, question, Advisor(replace(run, progress=show), programs))
    except (OutOfTime, Rejected, Stuck) as obstacle:
        return Solution(
            verdict=Verdict.UNKNOWN,
            reason=str(obstacle) or "timeout",
            claim=f"Nothing is shown about the {objective_words(mdp, objective)}.",
            objective=objective,
            value=None,
            costs={},
            multipliers={},
            _under_time_limit=lambda: None,
        )
