"""What `reach` returns, and what `recheck` makes again from its certificate."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from ...models.loop.description import Loop
from ...models.loop.evidence import Escape
from ...models.loop.unrolling import unrolled
from ...models.numbers import Array, exact_array, fraction, json_exact, json_float
from ...models.property.unsafe_set import RowTable
from ...report.loop import claim_words, escape_words, loop_assumptions, set_words, steps_words
from ...verify.network.loop import Departure
from ...verify.network.witness import confirm
from ...verify.verdict import Verdict
from ..result import Result

DRAWS = 4096
MAYBE_EMPTY = (
    "no state was found in the set that trajectories begin in, so the claim may be vacuous"
)


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One that leaves. Its first state and disturbances are exact, and its states rounded."""

    start: tuple[Fraction, ...]
    disturbances: tuple[tuple[Fraction, ...], ...]
    states: Array
    """A row for each step from 0. The last is outside."""

    def to_json(self) -> dict[str, Any]:
        given = [*self.start, *(value for step in self.disturbances for value in step)]
        return {
            "input": [json_exact(value) for value in given],
            "output": _rows(self.states)[-1],
            "states": _rows(self.states),
        }


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Reachability(Result):
    states: tuple[str, ...]
    lower: Array
    upper: Array
    """Proved bounds on the state, with a row for each step from 0, as far as there are any."""
    target: Array
    """The box around the safe or invariant set: a row of lower ends, and one of upper ends."""
    counterexample: Trajectory | None = None
    samples: Array = field(default_factory=lambda: np.zeros((0, 0, 0)))
    """Simulated states, by trajectory and step. They are for pictures, and prove nothing."""

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "counterexample": self.counterexample and self.counterexample.to_json(),
            "states": list(self.states),
            "lower": _rows(self.lower),
            "upper": _rows(self.upper),
        }

    def _findings(self) -> dict[str, str]:
        if (last := len(self.lower) - 1) < 1:
            return {"Property": self.claim}
        reached = set_words(self.states, self.lower.min(axis=0), self.upper.max(axis=0))
        final = set_words(self.states, self.lower[-1], self.upper[-1])
        return {"Property": self.claim, "Reached": f"{reached}\nat step {last:,}: {final}"}


def _rows(values: Array) -> list[list[float | str]]:
    return [[json_float(value) for value in row] for row in values.tolist()]


def _has_a_beginning(loop: Loop) -> bool:
    """Whether the checker confirms a state in the set that trajectories begin in."""
    if not loop.origin.where:
        return True
    problem, (lower, upper) = unrolled(loop, 0), loop.origin.outer
    network, claim = problem.network, problem.beginnings
    # The middle, and draws from a widened box that are clipped, so that faces and corners are hit.
    shares = np.random.default_rng(0).uniform(-0.5, 1.5, (DRAWS, len(lower))).clip(0, 1)
    shares[0] = 0.5
    with np.errstate(all="ignore"):
        points = np.nan_to_num(lower * (1 - shares) + upper * shares)
        rows = RowTable(claim.cases[0], network.inputs, network.outputs)
        excess = rows.values(points, network.evaluate(points))[:, 1:].max(axis=1)
    likeliest = np.clip(exact_array(points[np.argsort(excess)[:4]]), *loop.ends(loop.origin, 0))
    return any(confirm(network, claim, point) for point in likeliest)


def result_of(loop: Loop, verdict: Verdict, sets: list[Array], **fields: Any) -> Reachability:
    boxes, target = np.array(sets), loop.target.outer
    if verdict == Verdict.PROVED and not loop.invariant:
        rest = np.tile(target, (loop.steps + 1 - len(boxes), 1, 1))
        boxes = np.clip(np.concatenate([boxes, rest]), *target)
        fields["reason"] = f"the loop stays safe for {steps_words(loop.steps)}"
    fields.setdefault("reason", "the set is invariant")
    return Reachability(
        verdict=verdict,
        claim=claim_words(loop),
        assumptions=loop_assumptions(loop),
        warnings=() if verdict == Verdict.VIOLATED or _has_a_beginning(loop) else (MAYBE_EMPTY,),
        states=loop.states,
        lower=boxes[:, 0],
        upper=boxes[:, 1],
        target=target,
        **fields,
    )


def violated(loop: Loop, escape: Escape, departure: Departure) -> Reachability:
    count, breach = len(loop.states), departure.breach
    noise = escape.point[count:].reshape(escape.steps, len(loop.disturbances))[: breach.step]
    found = Trajectory(
        tuple(map(fraction, escape.point[:count])),
        tuple(tuple(map(fraction, pushes)) for pushes in noise),
        departure.states,
    )
    return result_of(
        loop,
        departure.verdict,
        [loop.origin.outer],
        reason=f"a trajectory leaves at step {breach.step:,}"
        if breach.step
        else "the sets are not nested as claimed",
        evidence=escape_words(loop, escape.point, departure.states[-1], breach)
        + "\nConfirmed with every rounding error bounded.",
        counterexample=found,
    )
