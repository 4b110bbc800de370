"""Checks a policy's value as a rational function of some symbols."""

from typing import Any

import sympy

from ..verdict import insist


def check_closed_form(matrix: Any, rewards: Any, values: Any) -> None:
    """matrix·values = rewards as rational functions, which `cancel` puts in a normal form.

    The matrix is I - γP. So wherever P is stochastic, 0 ≤ γ < 1 and no denominator is 0, these
    are the policy's values.
    """
    residuals = matrix * values - rewards
    insist(all(sympy.cancel(residual) == 0 for residual in residuals), "the closed form is wrong")
