"""A node in which every ReLU is split is a linear program, whose duals are hints like any other."""

import numpy as np

from ...models.numbers import Array
from .condensed import Condensed
from .dual import Trials


def solve_node(system: Condensed, rows: Array, constants: Array, trials: Trials, k: int) -> None:
    """Minimise the worst of the rows and the splits, and leave the solution in trial k."""
    from scipy.optimize import linprog

    lower, inputs = trials.lower[k], system.inputs
    # Each variable and each neuron's argument, as a function of the inputs and of 1.
    values = np.eye(inputs + system.unstable, inputs + 1)
    z = np.zeros((system.unstable, inputs + 1))
    for block in system.blocks:
        z[block.own] = block.matrix @ values[block.reads]
        z[block.own, -1] += block.bias
        values[inputs:][block.own] = z[block.own] * (lower[block.own, None] >= 0)
    signs = np.where(lower >= 0, -1, 1) / np.diff(system.limits, axis=0)[0]
    table = np.vstack([rows @ values, z * signs[:, None]])
    table[: len(rows), -1] += constants
    if not np.isfinite(table).all():
        return
    matrix = np.column_stack([table[:, :-1], -np.ones(len(table))])
    ranges = [(-1, 1)] * inputs + [(None, None)]
    found = linprog(np.arange(inputs + 1) == inputs, matrix, -table[:, -1], bounds=ranges)
    if found.success:
        duals = np.maximum(-found.ineqlin.marginals, 0)
        trials.weights[k], trials.pushes[k] = duals[: len(rows)], duals[len(rows) :] * signs
        trials.offsets[k] = found.x[:-1]
