"""Confirming a counterexample, in exact arithmetic."""

from dataclasses import dataclass

from ...models.network.graph import Network
from ...models.numbers import Array, exact_array
from ...models.property.conditions import Row
from ...models.property.unsafe_set import Property
from ..verdict import Rejected, Verdict


@dataclass(frozen=True, eq=False)
class Violation:
    input: Array
    output: Array
    rows: tuple[Row, ...]
    """The disjunct that they meet."""
    verdict: Verdict = Verdict.VIOLATED


def confirm(network: Network, claim: Property, point: Array) -> Violation | None:
    """The violation at `point`, if it lies in a box and meets each row of one of its disjuncts."""
    point = exact_array(point)
    if point.shape != (network.inputs,):
        return None
    cases = [case for case in claim.cases if case.box.contains(point)]
    values = {"X": point, "Y": network.evaluate(point) if cases else point[:0]}
    for rows in (rows for case in cases for rows in case.disjuncts):
        if all(row.holds(values) for row in rows):
            return Violation(point, values["Y"], rows)
    return None


def check_violation(network: Network, claim: Property, point: Array) -> Violation:
    if violation := confirm(network, claim, point):
        return violation
    raise Rejected("its input is outside the region, or is not unsafe")
