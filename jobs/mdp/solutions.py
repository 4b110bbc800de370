"""The results of `solve` and `evaluate`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from ...models.errors import InputError
from ...models.files import FilePath
from ...models.mdp.model import Mdp
from ...models.mdp.names import Name
from ...models.mdp.objectives import Average, Objective, cut_short, steps_of
from ...models.mdp.policy import Policy, Schedule
from ...models.mdp.policy_tables import write_schedule
from ...models.mdp.question import Question
from ...models.numbers import Interval, Rational
from ...models.run import Run
from ...report import mdp as words
from ...report.signs import verb_for
from ...verify.mdp.answers import Answer, check_grade, check_solution
from ...verify.mdp.valuation import Valuer, difference
from ...verify.verdict import Verdict
from ..result import Result
from .views import by_action, by_state, public

ByAction = Mapping[Name, Mapping[Name, Any]]


class FrontierPoint(NamedTuple):
    cost: Fraction
    value: Fraction
    policy: Policy


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Solution(Result):
    """What was not asked for, or does not exist, is None or empty."""

    objective: Objective | None
    value: Any
    values: Mapping[Name, Any] | None = None
    q: ByAction | None = None
    advantages: ByAction | None = None
    bias: Mapping[Name, Any] | None = None
    policy: Mapping[Name, Any] | None = None
    schedule: Schedule = ()
    costs: Mapping[str, Any]
    occupancy: ByAction | None = None
    structure: str | None = None
    multipliers: Mapping[str, Fraction]
    mixture: tuple[tuple[Fraction, Policy], ...] = ()
    frontier: tuple[FrontierPoint, ...] = ()
    optimum: Any = None
    regret: Any = None
    failure_probability: Any = None
    time_limit: int | None = None
    estimate: float | None = None
    show_q: bool = False
    _under_time_limit: Callable[[], Any]
    _has_ends: bool = False
    """A precision was asked for, so JSON has `lower` and `upper` even for an exact value."""
    _is_brief: bool = False
    """The first few of a model checker's many states would say nothing."""

    @cached_property
    def within_time_limit(self) -> Any:
        """The value when the run ends at the environment's time limit."""
        return public(self._under_time_limit())

    @property
    def lower(self) -> Any:
        """The value's lower end if it is an interval, and otherwise the value."""
        return self.value.lower if isinstance(self.value, Interval) else self.value

    @property
    def upper(self) -> Any:
        return self.value.upper if isinstance(self.value, Interval) else self.value

    @property
    def support(self) -> list[tuple[Name, Name]]:
        """The pairs of a state and an action that have a positive occupancy."""
        return [(s, a) for s, row in (self.occupancy or {}).items() for a in row if row[a]]

    def save_policy(self, path: FilePath) -> None:
        """Write the state,action,probability table that `evaluate` reads."""
        if not self.schedule:
            raise InputError(f"{path}: not written: this answer has no single exact policy")
        write_schedule(path, self.schedule)

    def to_json(self) -> dict[str, Any]:
        found = self.value._asdict() if isinstance(self.value, Interval) else {"value": self.value}
        found |= {
            "states": self.values and len(self.values),
            "values": self.values,
            "policy": self.policy,
        }
        found |= {"lower": self.lower, "upper": self.upper} if self._has_ends else {}
        keys = ["bias", "costs", "occupancy", "structure", "multipliers", "optimum", "regret"]
        keys += ["failure_probability", "time_limit", "within_time_limit"]
        extra = {key: getattr(self, key) for key in keys + ["q", "advantages"] * self.show_q}
        extra |= {
            "schedule": list(self.schedule) if len(self.schedule) > 1 else None,
            "support": [list(pair) for pair in self.support] or None,
            "mixture": [{"weight": w, "policy": p} for w, p in self.mixture]
            if self.policy is None
            else None,
            "frontier": [point._asdict() for point in self.frontier],
        }
        found |= {key: value for key, value in extra.items() if not _is_absent(value)}
        estimate = {} if self.estimate is None else {"estimate": self.estimate}
        return super().to_json() | words.plain(found) | estimate

    def _findings(self) -> dict[str, str]:
        def shown(value: Any) -> str:
            return "" if value is None else words.headline_number(value)

        rows = {
            "Claim": self.claim,
            "Time limit": self._time_limit_words(),
            "Costs" if self else "Least costs": words.numbers_by_name(self.costs, shown),
            "Multipliers": words.numbers_by_name(self.multipliers, shown),
            "Optimum": shown(self.optimum),
            "Regret": shown(self.regret),
            "Failure": shown(self.failure_probability),
            "Structure": self.structure or "",
            "States": self._state_table(),
            "Actions": self._action_table(),
            "Frontier": self._frontier_table(),
        }
        for weight, policy in self.mixture if self.policy is None else ():
            pairs = words.numbers_by_name(policy, words.action_words)
            rows["Mixture"] = (
                rows.get("Mixture", "") + f"with probability {shown(weight)}: {pairs}\n"
            )
        return {label: row for label, row in rows.items() if row}

    def _time_limit_words(self) -> str:
        if self.time_limit is None:
            return ""
        ignored = f"The environment stops after {self.time_limit:,} steps, which the claim ignores."
        if self.within_time_limit is None:
            return ignored
        whose = "the best value" if self.optimum is None else "this policy's value"
        return f"{ignored} Within them {whose} is {words.headline_number(self.within_time_limit)}."

    def _state_table(self) -> str:
        if (values := self.values) is None:
            return ""
        if self._is_brief:
            return (
                f"{len(values):,} (--json has each one's value{' and action' * bool(self.policy)})"
            )
        policy = self.policy
        header = ["state", "value", "first action" if len(self.schedule) > 1 else "action"]

        def action(number: int, state: Name) -> str:
            if isinstance(policy, Policy):
                return words.action_words(policy.in_state(number))
            return words.action_words(policy[state]) if policy else ""

        rows = (
            [words.name(state), words.number(value), action(number, state)]
            for number, (state, value) in enumerate(values.items())
        )
        return words.table(header, rows, len(values))

    def _action_table(self) -> str:
        columns = {"Q": self.q, "advantage": self.advantages} if self.show_q else {}
        shown = {
            k: v for k, v in (columns | {"occupancy": self.occupancy}).items() if v is not None
        }
        if not shown:
            return ""
        pairs = (
            [(s, a) for s, row in self.q.items() for a in row]
            if self.show_q and self.q
            else self.support
        )
        rows = (
            [words.name(s), words.name(a), *(words.number(v[s][a]) for v in shown.values())]
            for s, a in pairs
        )
        return words.table(["state", "action", *shown], rows, len(pairs))

    def _frontier_table(self) -> str:
        rows = ([words.number(point.cost), words.number(point.value)] for point in self.frontier)
        return words.table(["budget", "value"], rows, len(self.frontier)) if self.frontier else ""


def _is_absent(value: Any) -> bool:
    return value is None or (isinstance(value, dict | list) and not value)


def answer_solution(valuer: Valuer, question: Question) -> Solution:
    if (objective := question.objective) is None:
        raise InputError("there is no objective")
    check = check_grade if question.task == "evaluate" else check_solution
    return solution_of(valuer, objective, question, check(valuer, objective, question))


def solution_of(
    valuer: Valuer, objective: Objective, question: Question, answer: Answer
) -> Solution:
    mdp, graded = valuer.mdp, question.task == "evaluate"
    constrained = answer.constrained
    limited = None if mdp.time_limit is None else cut_short(objective, mdp.time_limit)
    is_within = mdp.time_limit is not None and limited is None and steps_of(objective) is not None

    def under_time_limit() -> Any:
        if limited is None or question.budgets:
            return None
        timed = Valuer(mdp, valuer.ask, Run(), question.policy[: mdp.time_limit] if graded else ())
        return timed.value("time limit", limited).at(mdp.start)

    return Solution(
        verdict=answer.verdict,
        reason=_reason(answer, question),
        claim=_claim(mdp, objective, question, answer),
        objective=objective,
        value=public(answer.value),
        costs={name: public(cost) for name, cost in answer.costs.items()},
        occupancy=answer.occupancy and by_action(mdp, answer.occupancy),
        structure=_STRUCTURES[answer.unichain]
        if isinstance(objective, Average) and not graded
        else None,
        multipliers={
            k: public(v) for k, v in (constrained.multipliers if constrained else {}).items()
        },
        mixture=tuple(
            (public(w), policy) for w, policy in (constrained.mixture if constrained else ())
        ),
        frontier=tuple(
            FrontierPoint(public(c.cost), public(c.value), c.policy) for c in answer.frontier
        ),
        optimum=public(answer.optimum),
        regret=public(answer.regret),
        failure_probability=public(answer.failure),
        time_limit=None if is_within else mdp.time_limit,
        _under_time_limit=under_time_limit,
        _is_brief=mdp.is_listed and mdp.size > words.SHOWN_ROWS,
        **_tables(mdp, answer),
    )


_STRUCTURES = {
    True: "unichain",
    False: "multichain",
    None: "undecided: the search for a policy with two recurrent classes gave up",
}


def _tables(mdp: Mdp, answer: Answer) -> dict[str, Any]:
    if (found := answer.valuation) is None:
        return {}

    def at(state: int) -> dict[int, Rational]:
        return {state: Rational(1)}

    q, bias = found.q, found.bias
    tables: dict[str, Any] = {
        "values": by_state(mdp, lambda s: found.at(at(s))),
        "schedule": found.schedule,
    }
    if q:
        tables["q"] = by_action(mdp, q)
        tables["advantages"] = by_action(
            mdp, lambda c: difference(q(c), (bias or found.at)(at(mdp.owner[c])))
        )
    if bias:
        tables["bias"] = by_state(mdp, lambda state: bias(at(state)))
    if found.probability:
        tables["policy"] = by_action(mdp, found.probability)
    return tables | ({"policy": found.schedule[0]} if found.schedule else {})


def _value_words(answer: Answer, question: Question) -> str:
    value = public(answer.value)
    if isinstance(value, Interval) and question.summary == "range" and question.precision is None:
        return f"[{words.number(value.lower, 60)}, {words.number(value.upper, 60)}]"
    return words.headline_number(value)


def _reason(answer: Answer, question: Question) -> str:
    if answer.value is None:
        return "no policy meets the budgets"
    if (threshold := question.threshold) is None:
        return _value_words(answer, question)
    verb = verb_for(answer.verdict)
    bound = words.number(threshold.bound, 10**9)
    return f"{_value_words(answer, question)} {verb} {threshold.relation} {bound}"


def _claim(mdp: Mdp, objective: Objective, question: Question, answer: Answer) -> str:
    start, budgets = f"From {words.start_words(mdp)}", words.budget_words(mdp, question.budgets)
    if answer.verdict == Verdict.INFEASIBLE:
        return f"{start}, no policy keeps {budgets}, {words.summing_words(objective)}."
    value = _value_words(answer, question)
    verb = "lies in" if isinstance(answer.value, Interval) else "is"
    quantity = f"{words.objective_words(mdp, objective)} {verb} {value}"
    if question.task == "evaluate":
        failure = (
            f" Failure is reaching {words.states_words(question.states)}."
            if question.states
            else ""
        )
        return f"{start}, this policy's {quantity}.{failure}"
    condition = f" with {budgets}," if budgets else ""
    if question.summary and question.states:
        start = words.summary_words(question.summary, question.states)
    best = "least " if objective.minimise else "greatest "
    if mdp.is_listed and mdp.choices == mdp.size:
        best = ""  # there is nothing to choose
    compared = (
        ""
        if question.threshold is None
        else f", which{_reason(answer, question).removeprefix(value)}"
    )
    return f"{start},{condition} the {best}{quantity}{compared}."
