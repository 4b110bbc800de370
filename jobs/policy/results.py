"""What `evaluate` returns for a network, read from the checkers' state."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ...models.mdp.model import Mdp
from ...models.mdp.names import Name
from ...models.mdp.objectives import Discounted, Objective, Reach, Safety, steps_of
from ...models.mdp.policy import Policy, Schedule
from ...models.mdp.question import Question
from ...models.numbers import Array, Interval, Rational
from ...report import policy as words
from ...report.mdp import plain
from ...report.network import assumptions
from ...verify.mdp.answers import Answer, check_grade
from ...verify.mdp.valuation import Valuer, difference
from ...verify.network.leads import batches
from ...verify.policy.actions import Actions, NoisyActions
from ...verify.policy.ranges import Ranges, check_ranges
from ...verify.verdict import Verdict
from ..mdp.solutions import Solution, solution_of
from ..mdp.views import ByState, by_state, public


class Loss(NamedTuple):
    state: Name
    action: Name
    best: Name
    """What an optimal policy does there."""
    visits: Any
    gap: Any
    """What taking the action once costs, if the rest of the run is optimal."""
    loss: Any
    """The gap times the visits."""


@dataclass(frozen=True, eq=False)
class WorstCase:
    """What can happen if, at every step, the observation is moved by up to `eps`."""

    eps: Fraction | tuple[Fraction, ...]
    value: Interval
    failure_probability: Fraction | None
    """At most."""
    attained: bool
    """Whether some noise brings about each bound."""
    reached_value: Interval | None
    reached_failure_probability: Fraction | None
    """What noise is known to bring about. The truth lies between these and the bounds."""
    undecided: int
    actions: Mapping[Name, tuple[Name, ...]] = field(repr=False)
    """Those that were not excluded."""
    attack: Schedule = field(repr=False)
    """The actions that bring about the most failure known, or if there is none, the worst value."""
    observations: Mapping[Name, Mapping[Name, Array]] = field(repr=False)
    """By state and action, a noisy observation at which the network can take it."""

    def to_json(self) -> dict[str, Any]:
        found = {k: v for k, v in vars(self).items() if k not in ("attack", "observations")}
        eps = list(self.eps) if isinstance(self.eps, tuple) else self.eps
        return plain(found | {"eps": eps, "actions": _listed(self.actions)})


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NetworkGrade(Solution):
    """The figures are for no noise. Where ties matter they are intervals."""

    actions: Mapping[Name, tuple[Name, ...]]
    """By state, the network's action, or all those that tie. `policy` has the first."""
    losses: tuple[Loss, ...]
    """The visited states in which it acts worse than it could, the costliest first."""
    worst_cases: tuple[WorstCase, ...]
    """One for each ε, in the order given."""

    @property
    def worst_case(self) -> WorstCase | None:
        return self.worst_cases[-1] if self.worst_cases else None

    def to_json(self) -> dict[str, Any]:
        found = {"actions": _listed(self.actions), "losses": [row._asdict() for row in self.losses]}
        cases = {"worst_cases": [case.to_json() for case in self.worst_cases]}
        return super().to_json() | plain(found) | cases

    def _findings(self) -> dict[str, str]:
        rows = {k: v for k, v in super()._findings().items() if k != "States"}
        if not self.show_q:
            rows.pop("Actions", None)
        return rows | {
            "Loses most": words.loss_table(self.losses),
            "Under noise": words.noise_table(self.worst_cases),
            "Policy": words.policy_words(self.actions),
        }


def _listed(actions: Mapping[Name, tuple[Name, ...]]) -> dict[Name, list[Name]]:
    return {state: list(names) for state, names in actions.items()}


def objectives_of(objective: Objective, question: Question) -> dict[str, Objective]:
    if question.states is None:
        return {"value": objective}
    return {"value": objective, "failure": Reach(question.states, within=steps_of(objective))}


def grade(
    valuer: Valuer,
    objective: Objective,
    question: Question,
    clean: Actions,
    noisy: Sequence[NoisyActions],
) -> NetworkGrade:
    mdp, controller, objectives = valuer.mdp, clean.controller, objectives_of(objective, question)
    allowed, first = controller.allowing(clean.possible), mdp.first_choice[:-1].copy()
    first[controller.states] = controller.choices[
        np.arange(len(controller.states)), clean.possible.argmax(axis=1)
    ]
    question = replace(question, policy=(Policy.choosing(mdp, first),))
    answer = check_grade(valuer, objective, question)
    ties = check_ranges(valuer, "ties", clean, objectives) if allowed.sum() > mdp.size else None
    solution = solution_of(valuer, objective, question, _spread(answer, objective, ties))
    notes = assumptions(controller.network) + controller.notes + mdp.notes
    if swayed := _swayed_by_rounding(clean):
        notes += (words.rounding_words(swayed),)
    if ties:
        ends = ties.proved["value"].least, ties.proved["value"].greatest
        values = by_state(mdp, lambda s: _short(Interval(*(v.at({s: Rational(1)}) for v in ends))))
        solution = replace(solution, values=values)
        notes += (words.tie_words(int((clean.possible.sum(axis=1) > 1).sum())),)
    cases = tuple(
        _worst_case(proof, check_ranges(valuer, f"noise {k}", proof, objectives), objective)
        for k, proof in enumerate(noisy)
    )
    undecided = words.undecided_words(ties is None or ties.is_attained, cases)
    solution = replace(
        solution,
        verdict=Verdict.UNKNOWN if undecided else Verdict.SOLVED,
        reason=solution.reason + words.noise_reason(cases),
        claim=solution.claim + words.noise_claim(cases),
        assumptions=notes,
        evidence=words.evidence_words([proof.evidence for proof in noisy]),
        undecided=undecided,
    )
    return NetworkGrade(
        **vars(solution),
        actions=_names(mdp, allowed),
        losses=_losses(mdp, objective, answer, first),
        worst_cases=cases,
    )


@np.errstate(all="ignore")
def _swayed_by_rounding(clean: Actions) -> list[Name]:
    """The states in which one run in float32 allows an action that the real function does not."""
    controller, found = clean.controller, []
    for rows in batches(controller.network, np.arange(len(controller.states))):
        scores = controller.network.trace(controller.observations[rows].astype(np.float32))[-1]
        scores = np.where(controller.offered[rows], scores, -np.inf)
        is_other = (scores == scores.max(axis=1, keepdims=True)) & ~clean.possible[rows]
        found += controller.states[rows[is_other.any(axis=1)]].tolist()
    return [controller.mdp.states[state] for state in found]


def _short(ends: Interval) -> Any:
    return ends.lower if ends.lower == ends.upper else ends


def _spread(answer: Answer, objective: Objective, ties: Ranges | None) -> Answer:
    """Over all the ways to break the ties."""
    if ties is None:
        return answer
    low, high = value = ties.proved["value"].at_start
    regret = Interval(difference(answer.optimum, high), difference(answer.optimum, low))
    if objective.minimise:
        regret = Interval(difference(low, answer.optimum), difference(high, answer.optimum))
    # An optimum of ±∞ that a tie attains leaves ∞ - ∞, and so no range.
    is_defined = all(end == end for end in regret)
    failure = ties.proved.get("failure")
    return replace(
        answer,
        value=_short(value),
        regret=_short(regret) if is_defined else math.nan,
        failure=failure and _short(failure.at_start),
    )


def _names(mdp: Mdp, allowed: Array) -> ByState:
    return ByState(mdp, lambda s: tuple(mdp.action_of(c) for c in mdp.choices_of(s) if allowed[c]))


def _worst_case(proof: NoisyActions, ranges: Ranges, objective: Objective) -> WorstCase:
    controller, mdp = proof.controller, proof.controller.mdp
    radii, proved, reached = [*map(public, proof.noise.radii)], ranges.proved, ranges.reached
    attack = ()
    if aim := reached.get("failure", reached.get("value")):
        attack = (
            aim.greatest if "failure" in reached or objective.minimise else aim.least
        ).schedule
    rows = dict(zip(controller.states.tolist(), range(len(controller.states)), strict=True))

    def seen(state: int) -> dict[Name, Array]:
        row, inputs = rows[state], proof.evidence.inputs
        return {
            mdp.action_of(controller.choices[row, k]): inputs.get((row, k), controller.points(row))
            for k in np.flatnonzero(proof.taken[row]).tolist()
        }

    failures = [side.get("failure") for side in (proved, reached)]
    most, most_reached = (public(each and each.at_start.upper) for each in failures)
    return WorstCase(
        eps=tuple(radii) if len(radii) > 1 else radii[0],
        value=public(proved["value"].at_start),
        failure_probability=most,
        attained=ranges.is_attained,
        reached_value=public(reached["value"].at_start) if reached else None,
        reached_failure_probability=most_reached,
        undecided=int(proof.undecided.sum()),
        actions=_names(mdp, controller.allowing(proof.possible)),
        attack=attack,
        observations=ByState(mdp, seen, list(rows)),
    )


def _losses(mdp: Mdp, objective: Objective, answer: Answer, choices: Array) -> tuple[Loss, ...]:
    """With a discount they sum to the regret: the performance difference lemma."""
    best, own, occupancy = answer.best, answer.valuation, answer.occupancy
    optimal = next(iter(best.schedule), None) if best else None
    if optimal is None or not (best and best.q and own and occupancy):
        return ()
    stay = 1 - objective.discount if isinstance(objective, Discounted | Safety) else 1
    sign, found = -1 if objective.minimise else 1, []
    for state, choice in enumerate(choices.tolist()):
        if choice == optimal.support[state] or not (visits := public(occupancy(choice))):
            continue
        here = {state: Rational(1)}
        gap = sign * public(difference((best.bias or best.at)(here), best.q(choice)))
        # A run that idles for ever loses by no single step.
        idles = visits == math.inf and sign * difference(best.at(here), own.at(here)) > 0
        if gap > 0 or idles:
            loss = gap and (math.inf if math.inf in (gap, visits) else gap * visits / stay)
            names = mdp.states[state], mdp.action_of(choice), optimal.in_state(state)
            found.append(Loss(*names, visits / stay, gap, loss))
    return tuple(sorted(found, key=lambda row: (row.loss, row.gap), reverse=True))


def stated(result: NetworkGrade, clean: Actions, noisy: Sequence[NoisyActions]) -> dict[str, Any]:
    """What a certificate says of the answer, besides the question."""

    def outputs(actions: Actions) -> list[list[int]]:
        return [[k for k, kept in enumerate(row) if kept] for row in actions.possible.tolist()]

    levels = [
        {
            "eps": [str(radius) for radius in proof.noise.radii],
            "actions": outputs(proof),
            "value": plain(case.value),
            "failure": plain(case.failure_probability),
            "attained": case.attained,
        }
        for proof, case in zip(noisy, result.worst_cases, strict=True)
    ]
    figures = {
        "value": result.value,
        "regret": result.regret,
        "failure": result.failure_probability,
    }
    found = {"verdict": str(result.verdict), "actions": outputs(clean), "noise": levels}
    return found | plain(figures)
