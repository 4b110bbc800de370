import numpy as np
import oracle
from hypothesis import given
from hypothesis import strategies as st

from soundly.models.numbers import exact_array
from soundly.models.run import Run
from soundly.solvers.inequalities import Solution, solve_inequalities

row = st.tuples(st.lists(st.integers(-2, 2), min_size=4, max_size=4), st.booleans())


@given(st.lists(row, min_size=1, max_size=7))
def test_agrees_with_elimination(rows):
    table, strict = exact_array([a for a, _ in rows]), np.array([s for _, s in rows])
    outcome = solve_inequalities(table[:, :-1], table[:, -1], strict.tolist(), Run())
    assert isinstance(outcome, Solution) == oracle.feasible(rows)
    if isinstance(outcome, Solution):
        values = table @ [*outcome.point, 1]
        assert (values <= 0).all() and (values[strict] < 0).all()
    else:
        *gradient, constant = outcome.multipliers @ table
        assert (outcome.multipliers >= 0).all() and not any(gradient)
        assert constant > 0 or (constant == 0 and outcome.multipliers[strict].any())
