"""The equations of a policy's value in a small model whose numbers may be SymPy expressions."""

from collections.abc import Mapping
from typing import Any

import sympy

from ..errors import InputError, excerpt
from ..toml_file import no_line
from .building import Outcome, outcomes_of, place
from .floats import simple_number
from .model import Mdp
from .names import Name, text
from .tables import table_outcomes

MAX_STATES = 60


def symbolic_number(value: Any) -> Any:
    """Text is only ever read as a number, never as an expression."""
    if isinstance(value, sympy.Expr):
        exact: Any = value.xreplace(
            {f: symbolic_number(float(f)) for f in value.atoms(sympy.Float)}
        )
        if not exact.is_rational_function():
            raise InputError(f"{excerpt(value)} is not a rational function of its symbols")
        return exact
    number = simple_number(value)
    return sympy.Rational(int(number.numerator), int(number.denominator))


def _check_distribution(probabilities: list[Any], where: str) -> None:
    if any(p.is_negative for p in probabilities):
        raise InputError(f"{where}: a probability is negative")
    if (total := sympy.cancel(sum(probabilities))) != 1:
        raise InputError(f"{where}: the probabilities sum to {total}, not 1")


def equations(
    model: Mdp | Mapping[str, Any], policy: Mapping[Name, Any], discount: Any, of: str
) -> tuple[list[Name], Any, Any]:
    """The states, I - γP and r. A terminal state's row says that its value is 0."""
    if isinstance(model, Mdp):
        states, outcomes = list(model.states), outcomes_of(model, symbolic_number)
    else:
        outcomes = list(table_outcomes(model, symbolic_number, no_line))
        states = list(model["states"])
    if len(states) > MAX_STATES:
        raise InputError(f"a symbolic model may have at most {MAX_STATES} states")
    rows: dict[Name, dict[Name, list[Outcome]]] = {}
    for outcome in outcomes:
        rows.setdefault(outcome.state, {}).setdefault(outcome.action, []).append(outcome)
    if not any(of in o.amounts for row in rows.values() for listed in row.values() for o in listed):
        raise InputError(f"there is no cost {excerpt(of)}")
    matrix, rewards = sympy.eye(len(states)), sympy.zeros(len(states), 1)
    for state, row in rows.items():
        for action, listed in row.items():
            _check_distribution([outcome.probability for outcome in listed], place(state, action))
            for outcome in (outcome for outcome in listed if outcome.successor not in states):
                raise InputError(
                    f"{place(state, action)}: there is no state {excerpt(outcome.successor)}"
                )
        for action, weight in _weights(state, list(row), policy).items():
            for outcome in row[action]:
                share, here = weight * outcome.probability, states.index(state)
                matrix[here, states.index(outcome.successor)] -= discount * share
                rewards[here] += share * outcome.amounts.get(of, 0)
    return states, matrix, rewards


def _weights(state: Name, actions: list[Name], policy: Mapping[Name, Any]) -> dict[Name, Any]:
    where = f"policy: state {excerpt(text(state))}"
    if state not in policy and len(actions) > 1:
        raise InputError(f"{where} has no action")
    given = policy.get(state, actions[0])
    weights = {
        a: symbolic_number(w)
        for a, w in (given if isinstance(given, Mapping) else {given: 1}).items()
    }
    for action in (action for action in weights if action not in actions):
        raise InputError(f"{where} does not offer {excerpt(text(action))}")
    _check_distribution(list(weights.values()), where)
    return weights
