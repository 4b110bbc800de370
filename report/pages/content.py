"""What a report says, as plain data. All of its text is untrusted, and a writer escapes it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from ..proofs import TheoremReport
from ..signs import tone, visible

ROWS, CELL = 40, 200
ASIDES = TIMED_OUT, NO_PICTURE, NO_PICTURES = (
    "The search ran out of time.",
    "Left out: a picture, which could not be made.",
    "Left out: any pictures, to keep this small.",
)
VERSIONS = r"soundly {0}, Python {0}(?:, (?:numpy|gmpy2|python-flint|onnx) {0})*".format(
    r"(?:from source|\d[\w.+]{0,40})"
)
"""No recheck derives an aside or the versions, so these are all that they may say."""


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
    heading: str = "What was shown"
    """Over the claim, which must never read as shown where it was not."""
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
    """From ASIDES."""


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


def as_table(title: str, text: str) -> Table | None:
    """A finding that is a terminal's table, if its columns are beyond doubt."""
    lines = text.splitlines()
    more = re.fullmatch(r"\(([\d,]+) more\)", lines[-1])
    header, *rows = [re.split(" {2,}", line) for line in lines[: -1 if more else None]] or [[]]
    if len(header) < 2 or {len(row) for row in rows} != {len(header)}:
        return None
    count = len(rows) + (int(more[1].replace(",", "")) if more else 0)
    return table(title, header, rows, count, most=min(len(rows), ROWS))
