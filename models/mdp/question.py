"""A question about an MDP, and how it and its witnesses are stored in a certificate."""

import typing
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from fractions import Fraction
from typing import Any

import numpy as np

from ..errors import InputError
from ..numbers import Array, Integer, Rational, parse_number
from .model import Mdp
from .names import States
from .objectives import Objective
from .policy import Policy, Schedule
from .problems import Witness
from .scaled import Scaled

_OBJECTIVES = {kind.__name__: kind for kind in typing.get_args(Objective)}


@dataclass(frozen=True, eq=False)
class Question:
    task: str
    """solve, evaluate, chain, path, shield, components or end components."""
    objective: Objective | None = None
    policy: Schedule = ()
    budgets: Mapping[str, Rational] = field(default_factory=dict)
    states: States | None = None
    """A path's target, or the states that count as failure."""
    by: str = "steps"
    frontier: bool = False
    occupancy: bool = False


def encode_question(mdp: Mdp, question: Question) -> dict[str, Any]:
    start = {str(state): str(weight) for state, weight in mdp.start.items()}
    return {"start": start} | {name: _encode(value) for name, value in vars(question).items()}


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
    """The model with the claim's start. Malformed data raises one of the errors in MALFORMED."""
    states = dict(zip(map(str, range(mdp.size)), mdp.states, strict=True))
    mdp = mdp.starting_at({states[s]: parse_number(weight) for s, weight in claim["start"].items()})
    schedule = tuple(
        Policy(mdp, _integers(step["choices"]), _rationals(step["probabilities"]))
        for step in claim["policy"]
    )
    if not all(policy.is_valid for policy in schedule):
        raise InputError("its policy is not one")
    objective = None
    if claim["objective"] is not None:
        given = {k: _states(v) if isinstance(v, dict) else v for k, v in claim["objective"].items()}
        objective = _OBJECTIVES[given.pop("name")](**given)
    budgets = {name: parse_number(budget) for name, budget in claim["budgets"].items()}
    chosen = None if claim["states"] is None else _states(claim["states"])
    flags = bool(claim["frontier"]), bool(claim["occupancy"])
    return mdp, Question(
        str(claim["task"]), objective, schedule, budgets, chosen, str(claim["by"]), *flags
    )


MALFORMED = (AttributeError, KeyError, OverflowError, TypeError, ValueError)


def _states(given: Mapping[str, Any]) -> States:
    return States(tuple(map(str, given["names"])), bool(given["negated"]))


def _integers(values: Any) -> Array:
    if not all(type(value) is int for value in values):
        raise TypeError("expected a list of integers")
    return np.array(values, np.int64)


def _rationals(values: Any) -> Array:
    return np.array([parse_number(value) for value in values], object)


def encode_witness(witness: Witness) -> dict[str, Any]:
    return {
        name: {
            "numerators": [str(Rational(n)) for n in part.numerators],
            "scale": str(Integer(part.scale)),
        }
        if isinstance(part, Scaled)
        else part.tolist()
        for name, part in witness.items()
    }


def decode_witness(stored: Mapping[str, Any]) -> Witness:
    def scaled(part: Mapping[str, Any]) -> Scaled:
        if (scale := parse_number(part["scale"])).denominator != 1:
            raise ValueError("a scale is not an integer")
        return Scaled.of(_rationals(part["numerators"]), scale.numerator)

    return {name: scaled(p) if isinstance(p, dict) else _integers(p) for name, p in stored.items()}
