"""A policy's values in closed form."""

from collections.abc import Mapping
from typing import Any

from ...models.errors import InputError
from ...models.mdp.names import Name
from ...models.mdp.objectives import as_discount
from ...models.mdp.policy_tables import as_policy
from .inputs import load_model
from .solve import policy_of


def symbolic_values(
    model: Any, policy: Any = None, discount: Any = None, *, of: str = "reward"
) -> dict[Name, Any]:
    """By state, a SymPy expression that holds for discounts below 1 wherever it is defined.

    The discount is the symbol gamma unless it is given. A model given as dictionaries, and a
    policy given as one, may have SymPy expressions for numbers.
    """
    import sympy

    from ...models.mdp.symbolic import equations, symbolic_number
    from ...solvers.mdp.symbolic import closed_form
    from ...verify.mdp.symbolic import check_closed_form

    discount = sympy.Symbol("gamma") if discount is None else symbolic_number(discount)
    if discount.is_number and as_discount(str(discount)) == 1:
        raise InputError("a closed form needs a discount below 1; take its limit for a total")
    model, policy = model if isinstance(model, dict) else load_model(model), policy_of(policy)
    if policy is not None and not isinstance(policy, Mapping):
        policy = as_policy(load_model(model), policy)
    states, matrix, rewards = equations(model, policy or {}, discount, of)
    if (values := closed_form(matrix, rewards)) is None:
        raise InputError("the equations of the policy's value have no single solution")
    values = values.applyfunc(sympy.factor)
    check_closed_form(matrix, rewards, values)
    return dict(zip(states, values, strict=True))
