"""The results of the questions about a model's graph."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ...models.errors import InputError, excerpt
from ...models.mdp.model import Mdp
from ...models.mdp.names import Name, States
from ...models.mdp.problems import ComponentsProblem, PathProblem, ShieldProblem
from ...models.mdp.question import Question
from ...models.numbers import Array, zeros
from ...report import mdp as words
from ...verify.mdp.paths import check_path
from ...verify.mdp.structure import check_components, check_shield
from ...verify.mdp.valuation import Valuer
from ...verify.verdict import Verdict
from ..result import Result
from .views import public


def named(mdp: Mdp, states: Array) -> tuple[Name, ...]:
    """From a mask or a list of numbers."""
    return tuple(mdp.states[state] for state in np.arange(mdp.size)[states])


def groups(mdp: Mdp, roots: Array) -> tuple[tuple[Name, ...], ...]:
    """The states with each root other than -1, in the order of their first states."""
    found: dict[int, list[Name]] = {}
    for state in np.flatnonzero(roots >= 0).tolist():
        found.setdefault(roots[state], []).append(mdp.states[state])
    return tuple(map(tuple, found.values()))


def _actions(mdp: Mdp, allowed: Array) -> dict[Name, tuple[Name, ...]]:
    return {
        mdp.states[state]: tuple(mdp.action_of(c) for c in mdp.choices_of(state) if allowed[c])
        for state in np.unique(mdp.owner[allowed]).tolist()
    }


def _action_table(actions: Mapping[Name, tuple[Name, ...]]) -> str:
    rows = ([words.name(state), words.names(listed)] for state, listed in actions.items())
    return words.table(["state", "actions"], rows, len(actions)) if actions else ""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Path(Result):
    states: tuple[Name, ...]
    """Empty if the target cannot be reached."""
    actions: tuple[Name, ...]
    value: Fraction | None
    """Its length, or its probability."""
    reachable: tuple[Name, ...]

    def __bool__(self) -> bool:
        return bool(self.states)

    def to_json(self) -> dict[str, Any]:
        lists = {key: list(getattr(self, key)) for key in ("states", "actions", "reachable")}
        return super().to_json() | words.plain({"value": self.value} | lists)

    def _findings(self) -> dict[str, str]:
        moves = (
            f" -{words.name(a)}-> {words.name(s)}"
            for a, s in zip(self.actions, self.states[1:], strict=True)
        )
        path = words.name(self.states[0]) + "".join(moves) if self.states else ""
        return {"Claim": self.claim, "Path": path, "Reachable": words.names(self.reachable)}


def answer_path(valuer: Valuer, question: Question) -> Path:
    mdp, target, by = valuer.mdp, question.states or States(), question.by
    lengths = None
    if by != "probability":
        lengths = zeros(len(mdp.successor)) + 1 if by == "steps" else mdp.edge_amounts(by)
        if (lengths < 0).any():
            raise InputError(f"{excerpt(by)} is negative somewhere, so it is not a length")
    problem = PathProblem(mdp, mdp.members(target), lengths)
    route = check_path(problem, valuer.ask("path", problem))
    start, goal = f"From {words.start_words(mdp)}", words.states_words(target)
    reason, claim = "there is no path", f"{start}, no path leads to {goal}."
    if route.score is not None:
        reason = words.headline_number(public(route.score))
        measure = {"steps": "least number of steps", "probability": "greatest probability"}
        best = measure.get(by) or f"least {words.amount_words(mdp, by)}"
        claim = f"{start}, the {best} of a single path to {goal} is {reason}."
    return Path(
        verdict=Verdict.SOLVED,
        reason=reason,
        claim=claim,
        states=tuple(mdp.states[state] for state in route.states),
        actions=tuple(mdp.action_of(mdp.edge_choice[edge]) for edge in route.edges),
        value=public(route.score),
        reachable=named(mdp, route.reachable),
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Shield(Result):
    safe: tuple[Name, ...]
    """The states from which failure can be avoided for ever."""
    actions: Mapping[Name, tuple[Name, ...]]
    """For each safe state, the actions that surely lead to a safe state."""
    start_is_safe: bool

    def to_json(self) -> dict[str, Any]:
        found = {"safe": list(self.safe), "actions": {s: list(a) for s, a in self.actions.items()}}
        return super().to_json() | words.plain(found) | {"start_is_safe": self.start_is_safe}

    def _findings(self) -> dict[str, str]:
        return {"Claim": self.claim, "Shield": _action_table(self.actions)}


def answer_shield(valuer: Valuer, question: Question) -> Shield:
    mdp, failure = valuer.mdp, question.states or States()
    problem = ShieldProblem(mdp, mdp.members(failure))
    safe = check_shield(problem, valuer.ask("shield", problem))
    start_is_safe = bool(safe[list(mdp.start)].all())
    return Shield(
        verdict=Verdict.SOLVED,
        reason=f"{safe.sum():,} of {mdp.size:,} states are safe",
        claim=f"From the shield's states, and no others, {words.states_words(failure)} can be "
        f"avoided for ever. From {words.start_words(mdp)}, it can{'' if start_is_safe else 'not'}.",
        safe=named(mdp, safe),
        actions=_actions(mdp, mdp.stays_in(safe) & safe[mdp.owner]),
        start_is_safe=start_is_safe,
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Components(Result):
    components: tuple[tuple[Name, ...], ...]
    actions: Mapping[Name, tuple[Name, ...]]
    """By state, the actions that surely stay in its component."""

    def to_json(self) -> dict[str, Any]:
        found = {
            "components": [*map(list, self.components)],
            "actions": {s: list(a) for s, a in self.actions.items()},
        }
        return super().to_json() | words.plain(found)

    def _findings(self) -> dict[str, str]:
        rows = ([words.names(component)] for component in self.components)
        return {
            "Claim": self.claim,
            "Components": words.table(["states"], rows, len(self.components)),
        }


def answer_components(valuer: Valuer, question: Question) -> Components:
    problem = ComponentsProblem(valuer.mdp, closed=question.task == "end components")
    roots, inside = check_components(problem, valuer.ask("components", problem))
    found = groups(valuer.mdp, roots)
    kind = "maximal end" if problem.closed else "strongly connected"
    return Components(
        verdict=Verdict.SOLVED,
        reason=f"{len(found):,} found",
        claim=f"These are all of the model's {kind} components.",
        components=found,
        actions=_actions(valuer.mdp, inside),
    )
