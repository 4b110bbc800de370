"""A policy's value as a rational function of some symbols, by SymPy's elimination."""

from typing import Any

from sympy.polys.matrices import DomainMatrix


def closed_form(matrix: Any, rewards: Any) -> Any:
    """The solution of matrix·v = rewards, or None if the matrix is singular."""
    reduced, pivots = DomainMatrix.from_Matrix(matrix.row_join(rewards)).to_field().rref()
    return reduced.to_Matrix()[:, -1] if tuple(pivots) == tuple(range(matrix.rows)) else None
