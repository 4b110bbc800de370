"""Running a whole case, and writing its report and certificates."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...models.case import Requirement, read_case
from ...models.errors import InputError
from ...models.files import FilePath, write_atomically
from ...report.pages.content import Entry
from ...report.pages.naming import Naming
from ...verify.verdict import Rejected, Verdict
from ..result import Result
from .deriving import (
    OWN_CHECK,
    CaseResult,
    Layout,
    about,
    allow_scripts,
    derive,
    files_of,
    report_of,
    result_of,
    run_job,
)
from .entries import illustrated
from .fitting import check_names
from .places import check_report, check_unasked, folder_beside, format_of, is_free, make_folder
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
    _check_places(layout, is_asked=report is not None)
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
    whole, writer = report_of(layout, parts, explorers), writer_of(target)
    page = writer.page(replace(whole, versions=versions(), origin="unsealed"))
    page = page.replace("unsealed", layout.origin(writer.UNDERIVED.findall(page)), 1)
    write_atomically(target, page.encode())
    return result_of(whole, target)


def _check_places(layout: Layout, is_asked: bool) -> None:
    case, report, folder = layout.case, layout.report, layout.certificates
    files = [case.path, *(file for given in case.requirements for file in files_of(given))]
    format_of(report)
    if not (is_asked or is_free(report)):
        raise InputError(f"{report}: is not a report, so it is left as it is; give --report")
    if folder.exists() or report.parent != folder:
        check_report(report, [*files, folder])
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is not a folder, so the certificates cannot go there")
    for requirement in case.requirements if folder.exists() else ():
        if not requirement.is_list:
            check_unasked(layout.certificate(requirement), files)


def _part(
    requirement: Requirement, result: Any, layout: Layout, is_drawn: bool, progress: bool
) -> Entry:
    """Where the search gave up, an earlier run's certificate still counts if it is accepted."""
    saved = layout.certificate(requirement)
    if requirement.is_list:
        for row in result.rows:
            if not row.certificate:
                (saved / f"{row.name}.cert").unlink(missing_ok=True)
    if requirement.is_list or result.certificate is not None:
        result.save(saved)
    try:
        entry = derive(requirement, layout, False, progress, result)
    except Rejected as fault:
        if result.verdict != Verdict.UNKNOWN or requirement.is_list:
            raise RuntimeError(
                f"{requirement.id}: a new certificate is rejected: {fault}"
            ) from None
        saved.unlink()
        entry = derive(requirement, layout, False, progress)
    if requirement.job not in OWN_CHECK and not saved.exists():
        entry = replace(entry, asides=[_account(result)])
    if not is_drawn:
        return replace(entry, asides=[*entry.asides, "Left out, to keep this small: any pictures."])
    return illustrated(entry, result, Naming(*requirement.names))


def _account(result: Result) -> str:
    said = f"The search stopped, and said: {result.reason}. {result.undecided}"
    return " ".join(said.split())
