"""A result as a headline and labelled rows, shown as text or in a notebook."""

import html
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .signs import is_aligned, sign, tone, visible

WIDTH = 100
_CELL = "text-align:left;vertical-align:top;white-space:pre-wrap;padding:.15em .8em .15em 0"
_COLOURS = {"good": "#2e9e5b", "bad": "#d9443a", "open": "#d19a1a", "plain": "#7c8ba1"}
_FOLDED = {"Evidence": "evidence", "Assumes": "assumptions"}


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

    def html(self, verdict: str) -> str:
        """For a notebook, of either theme. The small print is folded away."""

        def table(labels: Iterable[str]) -> str:
            rows = (
                f'<tr style="background:none"><th style="{_CELL}">{html.escape(label)}</th>'
                f'<td style="{_CELL}{";font-family:monospace" * is_aligned(text)}">'
                f"{html.escape(visible(text))}</td></tr>"
                for label in labels
                if (text := self.rows.get(label))
            )
            return f'<table style="margin:0">{"".join(rows)}</table>'

        folded = [label for label in _FOLDED if self.rows.get(label)]
        rest = f"<details><summary>{', '.join(map(_FOLDED.__getitem__, folded))}</summary>"
        return (
            f'<div style="border-left:4px solid {_COLOURS[tone(verdict)]};padding:.2em .8em">'
            f"<strong>{sign(verdict)} {html.escape(visible(self.headline))}</strong>"
            + table(label for label in self.rows if label not in _FOLDED)
            + f"{rest}{table(folded)}</details>" * bool(folded)
            + "</div>"
        )


def _wrap(line: str, width: int) -> list[str]:
    return textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
