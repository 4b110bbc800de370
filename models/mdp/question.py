"""A question about an MDP, and how it and its witnesses are stored in a certificate."""

import typing
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..numbers import Array, Integer, Rational, each, parse_number
from ..sparse import shared
from ..stored import stored_rationals
from .model import Mdp
from .names import States
from .objectives import Objective
from .policy import Policy, Schedule
from .problems import Witness
from .scaled import Scaled

_OBJECTIVES = {kind.__name__: kind for kind in typing.get_args(Objective)}
_TAKES = {
    "solve": "objective budgets frontier occupancy states summary threshold precision",
    "evaluate": "objective policy states",
    "chain": "policy",
    "path": "states by",
    "shield": "states",
    "components": "",
    "end components": "",
}
"""A task's checker looks at no other field, so any other would stand in its claim unchecked."""


class Threshold(NamedTuple):
    relation: str
    """<, <=, > or >=."""
    bound: Rational

    @property
    def is_lower(self) -> bool:
        return self.relation in (">", ">=")


@dataclass(frozen=True, eq=False)
class Question:
    task: str
    """solve, evaluate, chain, path, shield, components or end components."""
    objective: Objective | None = None
    policy: Schedule = ()
    budgets: Mapping[str, Rational] = field(default_factory=dict)
    states: States | None = None
    """A path's target, the states that count as failure, or those that a summary is over."""
    by: str = "steps"
    frontier: bool = False
    occupancy: bool = False
    summary: str = ""
    """min, max, avg, range or state: what to make of the values in `states`."""
    threshold: Threshold | None = None
    precision: Rational | None = None
    """If there is one, the answer is an interval from floats."""

    @property
    def fault(self) -> str:
        """Why no checker answers it, if none does."""
        if self.task not in _TAKES:
            return "its task is not known"
        taken, plain = _TAKES[self.task].split(), vars(Question(self.task))
        strays = [k for k, value in vars(self).items() if k not in taken and value != plain[k]]
        return f"the task {self.task} takes no {strays[0]}" if strays else ""


def encode_question(mdp: Mdp, question: Question) -> dict[str, Any]:
    start = {str(state): str(weight) for state, weight in mdp.start.items()}
    constants = {"constants": mdp.scope.used} if mdp.scope and mdp.scope.used else {}
    return (
        {"start": start}
        | constants
        | {name: _encode(value) for name, value in vars(question).items()}
    )


def _encode(value: Any) -> Any:
    if isinstance(value, Policy):
        return {"choices": value.support.tolist(), "probabilities": _encode(list(value.weights))}
    if isinstance(value, Objective):
        given = {f.name: getattr(value, f.name) for f in fields(value)}
        return {"name": type(value).__name__} | _encode(given)
    if isinstance(value, Mapping | States):
        return {
            k: _encode(v) for k, v in (vars(value) if isinstance(value, States) else value).items()
        }
    if isinstance(value, list | tuple):
        return [_encode(part) for part in value]
    return str(value) if isinstance(value, Fraction | Rational) else value


def decode_question(mdp: Mdp, claim: Mapping[str, Any]) -> tuple[Mdp, Question]:
    """The model with the claim's start. Malformed data raises one of Python's own errors."""
    start = {int(state): weight for state, weight in _by_name(claim["start"]).items()}
    if start != mdp.start:
        if not all(0 <= state < mdp.size for state in start):
            raise ValueError("it starts in no state of the model")
        mdp = mdp.starting_at({mdp.states[state]: weight for state, weight in start.items()})
    schedule = tuple(
        Policy(mdp, _integers(step["choices"]), stored_rationals(step["probabilities"]))
        for step in claim["policy"]
    )
    if not all(policy.is_valid for policy in schedule):
        raise InputError("its policy is not one")
    objective = None
    if claim["objective"] is not None:
        given = {k: _states(v) if isinstance(v, dict) else v for k, v in claim["objective"].items()}
        margins = claim["objective"].get("margins")
        read = {} if margins is None else {"margins": _by_name(dict(margins))}
        objective = _OBJECTIVES[given.pop("name")](**given | read)
    budgets = _by_name(claim["budgets"])
    chosen = None if claim["states"] is None else _states(claim["states"])
    flags = bool(claim["frontier"]), bool(claim["occupancy"])
    threshold, precision = claim.get("threshold"), claim.get("precision")
    return mdp, Question(
        str(claim["task"]),
        objective,
        schedule,
        budgets,
        chosen,
        str(claim["by"]),
        *flags,
        str(claim.get("summary", "")),
        None if threshold is None else Threshold(str(threshold[0]), parse_number(threshold[1])),
        None if precision is None else parse_number(precision),
    )


def _by_name(texts: Mapping[str, Any]) -> dict[str, Rational]:
    return dict(zip(texts, stored_rationals(list(texts.values())), strict=True))


def _states(given: Mapping[str, Any]) -> States:
    names, condition = tuple(map(str, given["names"])), str(given.get("condition", ""))
    return States(names, bool(given["negated"]), condition)


def _integers(values: Any) -> Array:
    if not all(type(value) is int for value in values):
        raise TypeError("expected a list of integers")
    return np.array(values, np.int64)


def is_in_floats(witness: Witness) -> bool:
    """Then all its parts are stored as arrays."""
    return any(isinstance(p, np.ndarray) and p.dtype.kind == "f" for p in witness.values())


def encode_witness(witness: Witness) -> dict[str, Any]:
    def scaled(part: Scaled) -> dict[str, Any]:
        few, places = shared(part.numerators)
        found = {"numerators": [str(Rational(n)) for n in few], "scale": str(Integer(part.scale))}
        return found | ({"places": places.tolist()} if len(few) < len(part) else {})

    return {name: scaled(p) if isinstance(p, Scaled) else p.tolist() for name, p in witness.items()}


def decode_witness(stored: Mapping[str, Any]) -> Witness:
    def scaled(part: Mapping[str, Any]) -> Scaled:
        if (scale := parse_number(part["scale"])).denominator != 1:
            raise ValueError("a scale is not an integer")
        # No common denominator is taken, as one long denominator would lengthen every entry.
        few = stored_rationals(part["numerators"])
        if all(number.denominator == 1 for number in few):
            few = each(lambda number: number.numerator, few)
        if "places" not in part:
            return Scaled(few, scale.numerator)
        if ((places := _integers(part["places"])) < 0).any():
            raise ValueError("a place is negative")
        return Scaled(few[places], scale.numerator)

    return {name: scaled(p) if isinstance(p, dict) else _integers(p) for name, p in stored.items()}
