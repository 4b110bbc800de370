"""A list of instances as a table."""

import html
from collections.abc import Mapping, Sequence
from itertools import zip_longest

Table = Sequence[Sequence[str]]
"""The header first. A row may end early."""

_ORDER = ("proved", "violated", "rejected", "unknown", "error")


def counts_words(counts: Mapping[str, int]) -> str:
    parts = [f"{counts[name]:,} {name}" for name in _ORDER if counts.get(name)]
    return ", ".join(parts).replace("error", "with bad input")


def share_words(counts: Mapping[str, int], total: int) -> str:
    holds, fails = counts.get("proved", 0), counts.get("violated", 0)
    return (
        f"The property is shown to hold in {holds:,} of {total:,} rows, and to fail in {fails:,}."
    )


def _printable(cell: str) -> str:
    return cell if cell.isprintable() else repr(cell)[1:-1]


def table_text(table: Table) -> str:
    rows = [[_printable(cell) for cell in row] for row in table]
    widths = [min(max(map(len, column)), 60) for column in zip_longest(*rows, fillvalue="")]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def table_html(table: Table) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        inner = (f'<{tag} style="text-align:left">{html.escape(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(inner)}</tr>"

    return f"<table>{line(table[0], 'th')}{''.join(line(row, 'td') for row in table[1:])}</table>"
