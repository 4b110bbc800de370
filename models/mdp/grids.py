"""Grid worlds, drawn as text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError, excerpt
from ..numbers import Rational
from .building import Rows, completed, from_rows
from .floats import NumberTable, simple_number
from .model import REWARD, Mdp

MOVES = {"U": (-1, 0), "R": (0, 1), "D": (1, 0), "L": (0, -1)}


def grid_world(
    layout: str | Sequence[str],
    *,
    slip: Any = 0,
    step_reward: Any = 0,
    goal_reward: Any = 1,
    cliff_reward: Any = -1,
    discount: Any = None,
) -> Mdp:
    """Rows of S (start), G (goal), C (cliff), # (wall) and . (free). States are (row, column).

    A move slips to each side with probability slip / 2, and a blocked move stays. Goals and
    cliffs are terminal, and their reward comes on top of the step's.
    """
    if isinstance(layout, str):
        layout = layout.strip().splitlines() if "\n" in layout.strip() else layout.split()
    rows = ["".join("".join(row).split()) for row in layout]
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]) or not set(row) <= set("SGC#."):
            raise InputError(
                f"row {number}: {excerpt(row)} must be {len(rows[0])} of S, G, C, # and ."
            )
    kinds = np.pad(np.array([list(row) for row in rows], "U1", ndmin=2), 1, constant_values="#")
    r, c = np.nonzero(kinds != "#")
    numbers = np.full(kinds.shape, -1, np.int32)
    kinds = kinds[r, c]
    states = np.arange(len(r), dtype=np.int32)
    numbers[r, c] = states
    if not len(starts := np.flatnonzero(kinds == "S").tolist()):
        raise InputError("the layout has no start, S")
    if not 0 <= (slip := simple_number(slip)) <= 1:
        raise InputError(f"the slip must be in [0, 1], not {slip}")
    table, step = NumberTable(), simple_number(step_reward)
    earned = np.full(len(r), table.put(step), np.int32)
    for kind, bonus in (("G", goal_reward), ("C", cliff_reward)):
        earned[kinds == kind] = table.put(step + simple_number(bonus))
    after = np.array([numbers[r + down, c + right] for down, right in MOVES.values()]).T
    after = np.where(after < 0, states[:, None], after)
    # By state, action and way: ahead, or to either side. A terminal state keeps the first alone.
    successor = after[:, (np.arange(4)[:, None] + [0, 1, 3]) % 4]
    probability = np.tile(
        table.put_each(np.array([1 - slip, slip / 2, slip / 2])).astype(np.int32), (len(r), 4, 1)
    )
    action = np.tile(np.arange(4), (len(r), 1))
    reward = earned[successor]
    ends = np.isin(kinds, ["G", "C"])
    successor[ends], probability[ends], reward[ends] = states[ends, None, None], [1, 0, 0], 0
    action[ends], offered = len(MOVES), ~ends[:, None] | (np.arange(4) == 0)
    listed = Rows(
        np.nonzero(offered)[0],
        action[offered],
        3 * np.arange(offered.sum() + 1),
        successor[offered].ravel(),
        probability[offered].ravel(),
        {REWARD: reward[offered].ravel()},
    )
    cells = list(zip((r - 1).tolist(), (c - 1).tolist(), strict=True))
    mdp = replace(
        from_rows(cells, list(MOVES), listed, table, str),
        start=dict.fromkeys(starts, Rational(1, len(starts))),
        labels={"goal": kinds == "G", "cliff": kinds == "C", "failure": kinds == "C"},
    )
    return completed(mdp, discount, None, None)
