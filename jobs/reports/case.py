"""Running a whole case, and writing its report and certificates."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...models.case import Requirement, read_case
from ...models.errors import InputError
from ...models.files import FilePath, write_atomically
from ...report.pages.content import NO_PICTURES, TIMED_OUT, Entry
from ...report.pages.marker import sealed
from ...report.pages.naming import Naming
from ...verify.verdict import Rejected, Verdict
from ..output import make_folder
from .deriving import OWN_CHECK, Layout, about, allow_scripts, derive, files_of, run_job
from .entries import illustrated
from .fitting import check_names
from .places import (
    check_folder,
    check_report,
    check_unasked,
    folder_beside,
    format_of,
    pages_in,
    places_named_by,
)
from .summing import CaseResult, report_of, result_of
from .write import ILLUSTRATED, versions, writer_of


def run_case(
    path: FilePath,
    report: FilePath | None,
    folder: FilePath | None,
    run_scripts: bool,
    progress: bool,
) -> CaseResult:
    """No file is written until every job has run."""
    case = read_case(path)
    allow_scripts(case, run_scripts)
    target = Path(report or Path(folder or case.path.parent, f"{case.path.stem}.html"))
    layout = Layout(case, target, Path(folder or folder_beside(target)))
    _check_places(layout)
    results = []
    for requirement in case.requirements:
        with about(requirement, case):
            check_names(requirement)
    for requirement in case.requirements:
        with about(requirement, case):
            results.append(result := run_job(requirement, progress))
            if hasattr(result, "queries"):
                raise InputError("a requirement has one query; name it with the key query")
    make_folder(layout.certificates)
    parts = []
    for requirement, result in zip(case.requirements, results, strict=True):
        with about(requirement, case):
            parts.append(_part(requirement, result, layout, len(parts) < 3 * ILLUSTRATED, progress))
    explorers = None
    if case.tour:
        from .explorers import frames

        explorers = frames() if format_of(target) == "html" else {}
    whole = report_of(layout, parts, explorers)
    page = writer_of(target).page(replace(whole, versions=versions()))
    write_atomically(target, sealed(page).encode())
    return result_of(whole, target)


def _check_places(layout: Layout) -> None:
    case, report, folder = layout.case, layout.report, layout.certificates
    files = [case.path, *(file for given in case.requirements for file in files_of(given))]
    format_of(report)
    if folder.exists() or report.parent != folder:
        check_report(report, [*files, folder])
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder}: is not a folder, so the certificates cannot go there")
    for requirement in case.requirements if folder.exists() else ():
        check = check_folder if requirement.is_list else check_unasked
        check(layout.certificate(requirement), files)
    for page in {*pages_in(folder), *pages_in(folder.parent), *pages_in(report.parent)} - {report}:
        theirs = [*map(os.path.realpath, places_named_by(page) or [case.path, folder])]
        if theirs[0] != os.path.realpath(case.path) and theirs[1] == os.path.realpath(folder):
            raise InputError(f"{folder}: holds the certificates of {page}, which is another case")


def _part(
    requirement: Requirement, result: Any, layout: Layout, is_drawn: bool, progress: bool
) -> Entry:
    """Where the search gave up, an earlier run's certificate still counts if it is accepted."""
    saved = layout.certificate(requirement)
    if requirement.is_list or result.certificate is not None:
        result.save(saved)
    try:
        entry = derive(requirement, layout, False, progress, result)
    except Rejected as fault:
        if requirement.is_list:
            earlier = [saved / f"{row.name}.cert" for row in result.rows if not row.certificate]
        else:
            earlier = [saved] if result.verdict == Verdict.UNKNOWN else []
        if not earlier:
            raise RuntimeError(
                f"{requirement.id}: a new certificate is rejected: {fault}"
            ) from None
        for stale in earlier:
            stale.unlink(missing_ok=True)
        entry = derive(requirement, layout, False, progress)
    if requirement.job not in OWN_CHECK and not saved.exists() and "timeout" in result.reason:
        entry = replace(entry, asides=[TIMED_OUT])
    if not is_drawn:
        return replace(entry, asides=[*entry.asides, NO_PICTURES])
    return illustrated(entry, result, Naming(*requirement.names))
