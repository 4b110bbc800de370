"""Grid worlds, drawn as text."""

from collections.abc import Sequence
from typing import Any

from ..errors import InputError, excerpt
from ..numbers import Rational
from .building import Outcome, completed, from_outcomes
from .floats import simple_number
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
    cells = {
        (r, c): kind for r, row in enumerate(rows) for c, kind in enumerate(row) if kind != "#"
    }
    starts, goals, cliffs = ([cell for cell in cells if cells[cell] == kind] for kind in "SGC")
    if not starts:
        raise InputError("the layout has no start, S")
    if not 0 <= (slip := simple_number(slip)) <= 1:
        raise InputError(f"the slip must be in [0, 1], not {slip}")
    step, bonus = simple_number(step_reward), {"G": goal_reward, "C": cliff_reward}
    amounts = {kind: {REWARD: step + simple_number(bonus.get(kind, 0))} for kind in "SGC."}
    outcomes = []
    for (r, c), kind in cells.items():
        for action, (down, right) in MOVES.items() if kind in "S." else ():
            ways = ((down, right), 1 - slip), ((right, down), slip / 2), ((-right, -down), slip / 2)
            for (dr, dc), probability in ways:
                after = (r + dr, c + dc) if (r + dr, c + dc) in cells else (r, c)
                outcomes.append(Outcome((r, c), action, after, probability, amounts[cells[after]]))
    labels = {"goal": goals, "cliff": cliffs, "failure": cliffs}
    start = dict.fromkeys(starts, Rational(1, len(starts)))
    return completed(from_outcomes(list(cells), outcomes), discount, start, labels)
