"""Whether a stored page says what the page derived from the evidence says."""

import os
import re
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from ...models.errors import excerpt
from ...report.pages.earlier import modernised
from ...report.pages.marker import is_sealed
from ...verify.verdict import Rejected, insist

_HASH = re.compile(r"\b[0-9a-f]{64}\b")
_FIGURE = re.compile(r"(\d{1,40}(?:\.\d{1,40})?(?:e[-+]?\d{1,4})?)")
_LONGEST = 20_000


def doubt_about(stored: str, derived: str, writer: Any) -> str:
    """Nothing if they agree. Raises Rejected if the stored page was edited or is contradicted.

    What is left may be another release's or machine's words, or a forger's. We cannot tell which.
    """
    texts = [modernised(writer.comparable(page)).rstrip() for page in (stored, derived)]
    lines = zip_longest(*(text.split("\n") for text in texts), fillvalue="")
    if not (pairs := [(said, due) for said, due in lines if said != due]):
        insist(is_sealed(stored), "a picture, a caption, or the line of versions was changed")
        return ""
    is_contradicted = any(
        pattern.findall(texts[0]) != pattern.findall(texts[1])
        for pattern in (writer.VERDICT, _HASH)
    )
    if is_contradicted or not is_sealed(stored):
        raise Rejected(_difference(*pairs[0], writer))
    if texts[0].count("\n") == texts[1].count("\n"):
        for said, due in pairs:
            if _has_other_figures(said, due):
                raise Rejected(_difference(said, due, writer))
    return _difference(*pairs[0], writer)


def _has_other_figures(said: str, due: str) -> bool:
    """In the same words, and by more than a rounding of the fourth digit or a later one."""
    ours, theirs = _FIGURE.split(due[:_LONGEST]), _FIGURE.split(said[:_LONGEST])
    return ours[::2] == theirs[::2] and any(
        abs(Decimal(a) - Decimal(b)) * 1000 > Decimal(a)
        for a, b in zip(ours[1::2], theirs[1::2], strict=True)
    )


def _difference(said: str, due: str, writer: Any) -> str:
    readings = [writer.plain(line[:_LONGEST]) for line in (said, due)]
    said, due = readings if readings[0] != readings[1] else (said, due)
    start = max(len(os.path.commonprefix([said, due])) - 30, 0)
    said, due = (excerpt("…" * bool(start) + text[start:], 100) for text in (said, due))
    return f"it says {said}, where the evidence gives {due}"
