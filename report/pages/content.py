"""What a report says, as plain data. All of its text is untrusted, and a writer escapes it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from ..proofs import TheoremReport

ROWS, CELL, PARAGRAPH = 40, 200, 10_000
_TONES = {
    "good": ("proved", "solved", "accepted", "exact", "certified"),
    "bad": ("violated", "infeasible", "rejected", "wrong", "false", "broken", "misclassified"),
    "plain": ("rounded", "refuted", "cited only", "bracketed"),
}
_SIGNS = {"good": "✓", "bad": "✗", "open": "?", "rounded": "≈", "refuted": "¬"}
_UNSEEN = re.compile("[^\n\t -~]")


def tone(verdict: str) -> str:
    return next((name for name, verdicts in _TONES.items() if verdict in verdicts), "open")


def sign(verdict: str) -> str:
    """So that a verdict has a shape, as well as a word and a colour."""
    return _SIGNS.get(verdict) or _SIGNS.get(tone(verdict), "•")


def visible(text: object, length: int = PARAGRAPH) -> str:
    """Of a bounded length, with the characters that would hide or reorder text spelt out."""
    whole = str(text)
    shown = _UNSEEN.sub(lambda c: c[0] if c[0].isprintable() else ascii(c[0])[1:-1], whole[:length])
    return shown + f"… ({len(whole) - length:,} more characters left out)" * (len(whole) > length)


def tally(verdicts: Iterable[str]) -> list[tuple[str, int]]:
    """What needs attention comes first."""
    order = ["bad", "open", "good", "plain"]
    return sorted(Counter(verdicts).items(), key=lambda pair: (order.index(tone(pair[0])), pair[0]))


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left_out: str = ""
    verdicts: int | None = None
    """The column that holds verdicts."""


def table(
    title: str,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    count: int,
    verdicts: int | None = None,
    most: int = ROWS,
) -> Table:
    shown = [[visible(cell, CELL) for cell in row] for row in islice(rows, most)]
    rest = f"Left out: {count - most:,} of the {count:,} rows. --json prints them all."
    return Table(title, header, shown, rest * (count > most), verdicts)


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    draw: Callable[[Any], None]
    """A function of report/plots with its data. It takes a matplotlib figure."""


@dataclass(frozen=True)
class Theorem:
    report: TheoremReport
    steps: Sequence[tuple[str, bool]]
    """Each one's source, and whether it is the one that failed."""


class Mark(NamedTuple):
    line: int
    column: int
    verdict: str
    remark: str


@dataclass(frozen=True)
class Notes:
    file: str
    text: str
    marks: Sequence[Mark]


class Input(NamedTuple):
    name: str
    digest: str
    """Its SHA-256, or nothing if it is not a file."""


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One result."""

    verdict: str
    reason: str
    claim: str
    label: str = ""
    sentence: str = ""
    """A requirement's or a query's name, and its own words."""
    job: str = ""
    evidence: str = ""
    warnings: Sequence[str] = ()
    assumptions: Sequence[str] = ()
    undecided: str = ""
    inputs: Sequence[Input] = ()
    commands: Sequence[str] = ()
    confirming: str = ""
    """What the commands do."""
    findings: Mapping[str, str] = field(default_factory=dict)
    tables: Sequence[Table] = ()
    notes: Sequence[Notes] = ()
    theorems: Sequence[Theorem] = ()
    left_out: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    asides: Sequence[str] = ()
    """Like pictures, these come from the search, and no recheck derives them."""


@dataclass(frozen=True, kw_only=True)
class Report:
    title: str
    head: Entry
    """The one result, or the sum of the parts."""
    parts: Sequence[Entry] = ()
    versions: str = ""
    origin: str = ""
    """Where a case's file and its certificates are, in characters that need no escaping."""
    explorers: Mapping[str, Any] | None = None
    """A tour has these, and its parts add up to no verdict."""


def claim_label(verdict: str) -> str:
    """A claim must never read as shown where it was not."""
    labels = {"unknown": "Not settled", "violated": "Claim tested", "rejected": "Outcome"}
    return labels.get(verdict, "What was shown")


def is_aligned(text: str) -> bool:
    """Whether a finding is a table that was laid out for a terminal."""
    return "\n" in text and "  " in text
