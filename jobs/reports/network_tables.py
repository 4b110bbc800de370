"""What a report adds to a result about a network, besides pictures."""

import re
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR
from pathlib import Path
from typing import Any

from ...models.numbers import format_rounded
from ...report.pages.content import Entry, table
from ...report.pages.naming import Naming

UNITS = "Every input, range and distance is in the network's own input units."
_ATTENTION = ("undecided", "broken", "misclassified", "tied", "bracketed", "certified")
_SIDE = r"X_\d+ (?:in [\[(][^,]+, [^,]+[\])]|= [^,]+), "
_SIDES = re.compile(rf"((?:{_SIDE}){{2}})(?:{_SIDE}){{8}}\(([\d,]+) more\)")


def _shortened(text: str) -> str:
    """The first ten of an image's pixels say no more than the first two."""

    def two(found: re.Match[str]) -> str:
        rest = int(found[2].replace(",", "")) + 8
        return f"{found[1]}and {rest:,} more inputs (not listed)" if rest > 40 else found[0]

    return _SIDES.sub(two, text)


def named(entry: Entry, naming: Naming) -> Entry:
    return replace(
        entry,
        reason=naming.words(entry.reason),
        claim=naming.words(_shortened(entry.claim)),
        evidence=naming.words(_shortened(entry.evidence)),
        assumptions=[*entry.assumptions, UNITS],
        findings={label: naming.words(text) for label, text in entry.findings.items()},
    )


def of_property(entry: Entry, result: Any, naming: Naming, folder: Path) -> Entry:
    return named(entry, naming)


def of_slopes(entry: Entry, result: Any, naming: Naming, folder: Path) -> Entry:
    """The radius is the claim that a reader came for."""
    more = [entry.findings[label] for label in ("Radius", "So") if label in entry.findings]
    rest = {label: text for label, text in entry.findings.items() if text not in more}
    return named(replace(entry, claim="\n".join([entry.claim, *more]), findings=rest), naming)


def _lower(point: Any) -> str:
    return format_rounded(point.lower, ROUND_FLOOR, 4) if point.method else ""


def of_robustness(entry: Entry, result: Any, naming: Naming, folder: Path) -> Entry:
    def rank(pair: tuple[int, Any]) -> tuple[int, float]:
        return _ATTENTION.index(pair[1].status), pair[1].upper

    rows = (
        [
            number,
            point.status,
            "" if isinstance(point.label, list) else point.label,
            "ε" if point.status == "certified" else _lower(point),
            "" if point.adversarial is None else format_rounded(point.upper, ROUND_CEILING, 4),
        ]
        for number, point in sorted(enumerate(result.points), key=rank)
    )
    header = ["point", "status", "class", "certified to", "attacked at"]
    found = table("The points, weakest first", header, rows, len(result.points), 1, most=12)
    return named(replace(entry, tables=[found]), naming)
