"""Checking a case's report, by deriving its page again and comparing the two."""

import os
import re
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from ...models.case import read_case
from ...models.errors import InputError, excerpt, located
from ...models.files import FilePath, read_text
from ...report.pages.content import Report
from ...report.pages.marker import origin_of
from ...verify.verdict import Rejected, Verdict, insist
from ..result import Recheck
from .deriving import CaseResult, Layout, about, allow_scripts, derive, report_of, result_of
from .places import SUFFIXES
from .write import version_of, writer_of

MAX_BYTES = 1 << 28


def _reports(source: Path) -> list[Path]:
    found = sorted(source.iterdir()) if source.is_dir() else [source]
    reports = [path for path in found if path.suffix.lower() in SUFFIXES and origin_of(path)]
    if not reports:
        raise InputError(
            f"{source}: {'holds no' if source.is_dir() else 'is not a'} report of a case. "
            "For any other report, run the command that it gives, with the inputs"
        )
    return reports


def recheck_reports(source: FilePath, exact: bool, run_scripts: bool, progress: bool) -> Recheck:
    """Accepted if each report says just what its evidence shows, be that a proof or a violation."""
    found, cases = [], []
    for path in _reports(Path(source)):
        try:
            layout = _layout(path)
            allow_scripts(layout.case, run_scripts)
            found.append(_recheck(layout, exact, progress))
            cases.append(layout.case.path)
        except Rejected as fault:
            nothing = "Nothing is shown: the report's claims may be true or false."
            rejection = Recheck(verdict=Verdict.REJECTED, reason=f"{path}: {fault}", claim=nothing)
            return replace(rejection, inputs=(path,), source=source)
    lines = [
        f"{r.report} agrees with {case}: {r.reason}." for r, case in zip(found, cases, strict=True)
    ]
    return Recheck(
        verdict=Verdict.ACCEPTED,
        reason="; ".join(dict.fromkeys(f"the report is right: {r.reason}" for r in found)),
        claim="\n".join(lines),
        evidence="Every verdict, claim and table was derived again. Pictures, their captions and "
        "the search's own remarks are not derived.",
        warnings=tuple(warning for result in found for warning in result.warnings),
        inputs=(*(result.report for result in found), *dict.fromkeys(cases)),
        source=source,
        shows=found[0].verdict if len(found) == 1 else None,
        answer=found[0] if len(found) == 1 else None,
    )


def _layout(report: Path) -> Layout:
    """The report says only where to look. The page that is derived names those places too."""
    parts = (origin_of(report) or "").split(";")
    insist(len(parts) == 3 and "%00" not in "".join(parts), "its first line was changed")
    case, certificates = (report.parent / os.fsdecode(unquote_to_bytes(p)) for p in parts[:2])
    return Layout(read_case(case), report, certificates)


def _recheck(layout: Layout, exact: bool, progress: bool) -> CaseResult:
    with located(layout.report):
        page = read_text(layout.report, MAX_BYTES).replace("\r\n", "\n")
    parts = []
    for requirement in layout.case.requirements:
        try:
            with about(requirement, layout.case):
                parts.append(derive(requirement, layout, exact, progress))
        except Rejected as fault:
            raise Rejected(f"the certificate of {requirement.id} fails: {fault}") from None
        saved = layout.certificate(requirement)
        is_named = re.search(rf"[ /]{re.escape(saved.name)}'? ", page)
        insist(saved.exists() or not is_named, f"the certificate {saved} is missing")
    whole = report_of(layout, parts, {} if layout.case.tour else None)
    _compare(page, whole, layout, writer_of(layout.report))
    return result_of(whole, layout.report)


def _compare(page: str, whole: Report, layout: Layout, writer: Any) -> None:
    origin = layout.origin(writer.UNDERIVED.findall(page))
    pages = page, writer.page(replace(whole, origin=origin))
    stated, derived = (writer.UNDERIVED.sub("", text).rstrip().split("\n") for text in pages)
    release = re.search(r"\bsoundly (\d[\w.+]*), Python", page)
    hint = ""
    if release and release[1] != version_of("soundly"):
        hint = f". It was written by soundly {release[1]}, whose wording may differ"
    for said, due in zip_longest(stated[1:], derived[1:], fillvalue=""):
        insist(said == due, _difference(said, due, writer) + hint if said != due else "")
    insist(len(stated) == len(derived), "lines were added to it")
    insist(stated[0] == derived[0], "a picture, a caption, or the line of versions was changed")


def _difference(said: str, due: str, writer: Any) -> str:
    if writer.plain(said) != writer.plain(due):
        said, due = writer.plain(said), writer.plain(due)
    start = max(len(os.path.commonprefix([said, due])) - 30, 0)
    said, due = (excerpt("…" * bool(start) + text[start:], 100) for text in (said, due))
    return f"it says {said}, where the evidence gives {due}"
