"""A result as a headline and labelled rows, shown as text or in a notebook."""

import html
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

WIDTH = 100


@dataclass(frozen=True)
class Summary:
    headline: str
    rows: Mapping[str, str]
    """By label. A row may have several lines, and an empty one is left out."""

    def text(self) -> str:
        indent = max(map(len, self.rows)) + 2
        lines = [self.headline, ""]
        for label, text in self.rows.items():
            pieces = [piece for line in text.splitlines() for piece in _wrap(line, WIDTH - indent)]
            lines += [f"{'' if n else label:{indent}}{piece}" for n, piece in enumerate(pieces)]
        return "\n".join(lines)

    def html(self) -> str:
        style = 'style="text-align:left;vertical-align:top;white-space:pre-wrap"'
        rows = "".join(
            f"<tr><th {style}>{html.escape(label)}</th><td {style}>{html.escape(text)}</td></tr>"
            for label, text in self.rows.items()
            if text
        )
        return f"<p><strong>{html.escape(self.headline)}</strong></p><table>{rows}</table>"


def _wrap(line: str, width: int) -> list[str]:
    return textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
