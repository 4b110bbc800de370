"""How earlier releases worded a case's report, so that what they wrote is still accepted."""

import re

REWORDED: list[tuple[str, str]] = []
"""Oldest first: a pattern for what a release wrote, and what now stands for it. Both must mean the
same. tests/stored/v1-case fails until a change is listed here, and shows the two lines. A style
sheet or script is listed by the hash that those lines show."""


def modernised(page: str) -> str:
    for pattern, now in REWORDED:
        page = re.sub(pattern, now, page)
    return page
