"""Holding the number that a job proved against a requirement's limits."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

from ...models.case import Requirement
from ...models.mdp.question import Threshold
from ...models.numbers import Interval, format_exact, rational
from ...report.pages.content import Entry
from ...report.signs import verb_for
from ...verify.mdp.answers import compared
from ...verify.verdict import Verdict
from ..result import Result, worst_of

_OPEN = "Whether the limit is met."


def _exactly(value: Any) -> Interval:
    ends = value if isinstance(value, Interval) else (value, value)
    return Interval(*(end if abs(end) == math.inf else rational(end) for end in ends))


def _measured(result: Any) -> tuple[str, Interval, Interval] | None:
    """The name of the job's number, and what was proved of the least and the most it can be."""
    if hasattr(result, "certified"):
        shares = (Fraction(n, len(result.points)) for n in (result.certified, result.unbroken))
        return "the share of robust points", (ends := _exactly(Interval(*shares))), ends
    if hasattr(result, "pair"):
        # A contraction's attained slope is in one norm, and another might do better.
        ends = _exactly(Interval(0 if result.weights else result.lower, result.upper))
        scope = " of that margin" * bool(result.question.get("margin"))
        scope += " in that region" * bool(result.question.get("region"))
        return "the best rate" if result.weights else f"the Lipschitz constant{scope}", ends, ends
    if getattr(result, "value", None) is None:
        return None
    ends = _exactly(result.value)
    if not (cases := getattr(result, "worst_cases", ())):
        return "the value", ends, ends
    lows, highs = zip(*(_exactly(case.value) for case in cases), strict=True)
    reached = [_exactly(case.reached_value) for case in cases if case.reached_value]
    least = Interval(min(lows), min([ends.upper, *(low for low, _ in reached)]))
    most = Interval(max([ends.lower, *(high for _, high in reached)]), max(highs))
    return "the value under any of the noise", least, most


def limited(entry: Entry, requirement: Requirement, result: Result) -> Entry:
    if result.verdict in (Verdict.VIOLATED, Verdict.INFEASIBLE):
        return entry
    if (measured := _measured(result)) is None:
        reason = "there is no number to hold against the limit" if result else entry.reason
        return replace(entry, verdict="unknown", reason=reason, undecided=entry.undecided or _OPEN)
    subject, least, most = measured
    verdicts, limits = [], []
    for relation, limit in requirement.limits.items():
        threshold = Threshold(relation, limit)
        verdicts.append(compared(least if threshold.is_lower else most, threshold))
        limits.append(f"at {'least' if threshold.is_lower else 'most'} {format_exact(limit)}")
    verdict, demand = worst_of(verdicts), " and ".join(limits)
    if verdict == Verdict.PROVED and not result and requirement.options.keys() & {"query", "props"}:
        return entry  # the query's own bound is still open
    verb = verb_for(verdict)
    claim = entry.claim
    if "Attained" in entry.findings and (verdict != Verdict.PROVED or ">=" in requirement.limits):
        claim += f"\nThe network attains a slope of {entry.findings['Attained']}."
    return replace(
        entry,
        verdict=str(verdict),
        reason=f"{subject} {verb} {demand}",
        claim=f"{claim}\nSo {subject} {verb} {demand}.",
        undecided=entry.undecided or _OPEN * (verdict == Verdict.UNKNOWN),
    )
