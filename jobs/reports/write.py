"""Writing the report of a result."""

import os
import platform
from dataclasses import replace
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from ...models.errors import InputError
from ...models.files import FilePath, write_atomically
from ...report.pages.content import Entry, Report
from ...report.pages.naming import Naming
from ..output import check_destination
from ..result import Recheck, Result
from .entries import entry_of, illustrated, is_file
from .places import certificate_beside, check_report, check_unasked, format_of

PARTS, ILLUSTRATED = 200, 20
_LIBRARIES = ("numpy", "gmpy2", "python-flint", "onnx")
"""Those that a verdict depends on."""


def write_report(
    source: Result | FilePath,
    path: FilePath | None = None,
    *,
    certificate: FilePath | None = None,
    run_scripts: bool = False,
    progress: bool = True,
) -> Any:
    """Write a result's report to an .html or .md file, and return the result.

    Its certificate is saved beside the report, or as `certificate`. The source may instead be a
    case's TOML file. That is run first, and `certificate` is then a folder.
    """
    if isinstance(source, str | os.PathLike):
        from .case import run_case

        return run_case(source, path, certificate, run_scripts, progress)
    if not isinstance(source, Result) or not isinstance(path, str | os.PathLike):
        raise InputError("expected a result and the report's path, or a case's path")
    publish(source, path, certificate, is_saved=False)
    return source


def version_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "from source"


def versions() -> str:
    found = [f"{name} {version_of(name)}" for name in ("soundly", *_LIBRARIES)]
    return ", ".join([found[0], f"Python {platform.python_version()}", *found[1:]])


def writer_of(path: FilePath) -> Any:
    """The module for the report's format."""
    return import_module(f"...report.pages.{format_of(path)}", __package__)


def publish(
    result: Result, path: FilePath, certificate: FilePath | None, is_saved: bool
) -> list[FilePath]:
    """The files written. If `is_saved`, the caller has already saved the certificate."""
    given = [*result.inputs, getattr(result, "source", None)]
    files, folder = [*filter(is_file, given)], Path(path).parent
    check_report(path, [*files, *filter(None, [certificate])])
    check_destination(None if is_saved else certificate, files)
    several = getattr(result, "certificate_paths", None)
    if certificate is None and isinstance(result, Recheck):
        certificate, is_saved = result.source, result.source is not None
    places: dict[str, Path] = {}
    if several:
        places = several(certificate or Path(path).with_suffix(".cert"))
        for place in () if is_saved else places.values():
            check_unasked(place, files)
    elif result.certificate or (isinstance(result, Recheck) and certificate):
        places = {"": Path(certificate or certificate_beside(path, files))}
    if places and not is_saved:
        result.save(certificate or Path(path).with_suffix(".cert"))
    head = entry_of(result, folder, places.get(""), Naming())
    report = Report(title=_title(result), head=illustrated(head, result, Naming()))
    if several:
        report = _with_queries(report, result, folder, places)
    report = replace(report, head=_from_here(report.head), versions=versions())
    write_atomically(path, writer_of(path).page(report).encode())
    return [path, *([] if is_saved else places.values())]


def _from_here(entry: Entry) -> Entry:
    where = " Run it in this report's folder." * bool(entry.commands)
    return replace(entry, confirming=entry.confirming + where)


def _title(result: Result) -> str:
    given = [item for item in result.inputs if isinstance(item, str | os.PathLike)]
    names = [Path(item).resolve().name if is_file(item) else str(item) for item in given]
    if len(names) > 3:
        names[2:] = [f"{len(names) - 2:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or (
        "The library's theorems"
        if hasattr(result, "theorems") and not result.inputs
        else "A result"
    )


def _with_queries(report: Report, result: Any, folder: Path, places: dict[str, Path]) -> Report:
    """Each of a model's several queries is a part."""
    parts = []
    for name, query in list(result.queries.items())[:PARTS]:
        if name in result.refused:
            why, nothing = result.refused[name], "Nothing is shown: the query was refused."
            part = Entry(verdict="unknown", reason=why, claim=nothing, undecided="The query.")
        else:
            answer = replace(result[name], inputs=result.inputs)
            part = _from_here(entry_of(answer, folder, places.get(name), Naming()))
            is_early = len(parts) < ILLUSTRATED
            part = illustrated(part, answer, Naming()) if is_early else replace(part, tables=())
        label = f"Query {len(parts) + 1}" if name.isdigit() or name == query else name
        parts.append(replace(part, label=label, sentence=query))
    count = len(result.queries)
    left_out = [f"Left out: the pictures and tables after query {ILLUSTRATED}."] * (
        count > ILLUSTRATED
    )
    left_out += [f"Left out: {count - PARTS:,} queries. --json prints them all."] * (count > PARTS)
    head = replace(
        report.head,
        undecided=", ".join(part.label for part in parts if part.verdict == "unknown"),
        confirming="Each query has its own certificate, and its own command below.",
        findings={},
        left_out=left_out,
    )
    return replace(report, head=head, parts=parts)
