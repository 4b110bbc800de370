"""What a report adds to the results for a list of instances."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...report.pages.content import Entry, Picture, table
from ...report.pages.naming import Naming
from .network_tables import named
from .places import hashed

ROWS, FILES = 1000, 250
_ATTENTION = ("violated", "error", "unknown", "proved")


def of_batch(entry: Entry, result: Any, naming: Naming, folder: Path) -> Entry:
    ranked = sorted(result.rows, key=lambda row: _ATTENTION.index(row.verdict))
    rows = (
        [row.line, row.verdict, row.network, row.property, "" if row.certificate else row.reason]
        for row in ranked
    )
    header = ["line", "verdict", "network", "property", "why not decided"]
    header = header[: 4 + any(not row.certificate for row in ranked)]
    rows = (cells[: len(header)] for cells in rows)
    files = [*dict.fromkeys(file for row in ranked for file in row.inputs)]
    hashes = (hashed(folder, file) for file in files)
    tables = [
        table("The instances, worst first", header, rows, len(ranked), 1, ROWS),
        table("Their files", ["file", "SHA-256"], hashes, len(files), most=FILES),
    ]
    tables[1] = replace(tables[1], left_out=tables[1].left_out.partition(" --json")[0])
    return named(replace(entry, heading=Entry.heading, tables=tables), Naming())


def pictures(result: Any, naming: Naming) -> Iterator[Picture]:
    from ...report.plots import charts

    if len(times := sorted(row.seconds for row in result.rows if row.certificate)) >= 5:
        decided = charts.Curve("decided", [0, *times], range(len(times) + 1))
        labels = "seconds for one instance", "instances"
        draw = partial(charts.curves, lines=[decided], labels=labels, drawstyle="steps-post")
        caption = "How many instances were decided within each time, the check included."
        yield Picture("Instances against time", caption, draw)
