"""Writing the report of a result."""

import os
import platform
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from ...models.errors import InputError
from ...models.files import FilePath, write_atomically
from ...report.pages.content import Entry, Report
from ...report.pages.naming import Naming
from ..batches.folder import ROBUSTNESS_FILE
from ..result import Recheck, Result
from .entries import entry_of, illustrated, is_file
from .places import check_folder, check_report, check_unasked, folder_beside, format_of, hashed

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


def _version_of(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "from source"


def versions() -> str:
    found = [f"{name} {_version_of(name)}" for name in ("soundly", *_LIBRARIES)]
    return ", ".join([found[0], f"Python {platform.python_version()}", *found[1:]])


def writer_of(path: FilePath) -> Any:
    """The module for the report's format."""
    return import_module(f"...report.pages.{format_of(path)}", __package__)


def publish(
    result: Result,
    path: FilePath,
    certificate: FilePath | None,
    is_saved: bool,
    also_read: Sequence[Any] = (),
) -> list[FilePath]:
    """The files written. If `is_saved`, the caller has already saved the certificate.

    `also_read` are files that options named.
    """
    given = [*result.inputs, getattr(result, "source", None), *also_read]
    files, folder = [*filter(is_file, given)], Path(path).parent
    check_report(path, [*files, *filter(None, [certificate])])
    if certificate is None and isinstance(result, Recheck) and result.source is not None:
        certificate, is_saved = result.source, True
    target, places = _places(result, Path(path), certificate, is_saved, files)
    if places and not is_saved:
        result.save(target)
    head = entry_of(result, folder, places.get(""), Naming())
    others = [hashed(folder, file) for file in also_read if is_file(file)]
    head = illustrated(replace(head, inputs=[*others, *head.inputs]), result, Naming())
    report = Report(title=_title(result), head=head, versions=versions())
    if hasattr(result, "queries"):
        report = _with_queries(report, result, folder, places)
    page = writer_of(path).page(replace(report, head=_from_here(report.head)))
    write_atomically(path, page.encode())
    return [path, *([] if is_saved else places.values())]


def _places(
    result: Any, report: Path, given: FilePath | None, is_saved: bool, files: list[FilePath]
) -> tuple[Path, dict[str, Path]]:
    """What to pass to `save`, and where each certificate then is, by its query or under ""."""
    target = Path(given or report.with_suffix(".cert"))
    if hasattr(result, "rows"):
        target = Path(given or folder_beside(report))
        if not is_saved:
            check_folder(target, files)
        return target, {"": target}
    if hasattr(result, "queries"):
        places = result.certificate_paths(target)
    elif is_saved and isinstance(result, Recheck):
        places = {"": target}
    else:
        places = {"": target / ROBUSTNESS_FILE if is_saved and target.is_dir() else target}
        places = places if result.certificate else {}
    for place in () if is_saved else places.values():
        check_unasked(place, files)
    return target, places


def _from_here(entry: Entry) -> Entry:
    where = " Run it in this report's folder." * bool(entry.commands)
    return replace(entry, confirming=entry.confirming + where)


def _title(result: Result) -> str:
    given = [item for item in result.inputs if isinstance(item, str | os.PathLike)]
    names = [Path(item).resolve().name if is_file(item) else str(item) for item in given]
    if len(names) > 3:
        names[2:] = [f"{len(names) - 2:,} more"]
    if names:
        return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    kind = result.certificate.kind if result.certificate else type(result).__name__
    return kind.capitalize().replace("Mdp", "MDP")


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
    left_out = []
    if count > ILLUSTRATED:
        left_out.append(f"Left out: the pictures and tables after query {ILLUSTRATED}.")
    if count > PARTS:
        left_out.append(f"Left out: {count - PARTS:,} queries. --json prints them all.")
    head = replace(
        report.head,
        undecided=", ".join(part.label for part in parts if part.verdict == "unknown"),
        confirming="Each query has its own certificate, and its own command below.",
        findings={},
        left_out=left_out,
    )
    return replace(report, head=head, parts=parts)
