"""Checking a case's report, by deriving its page again and comparing the two."""

import os
from dataclasses import replace
from pathlib import Path

from ...models.case import read_case
from ...models.errors import InputError, located
from ...models.files import FilePath, read_text
from ...models.property.words import listing
from ...report.pages.marker import opening_of, origin_of
from ...verify.verdict import Rejected, Verdict, insist
from ..result import Recheck
from .comparing import doubt_about
from .deriving import Layout, about, allow_scripts, derive
from .entries import command
from .places import SUFFIXES, pages_in, places_named_by, seen_from
from .summing import CaseResult, report_of, result_of
from .write import writer_of

MAX_BYTES = 1 << 28
_DOUBT = (
    "Its verdicts and the hashes of its inputs agree with the evidence, but its text does not. "
    "Another release, library or machine may have written it so, and so may a forger. To read what "
    "the evidence shows, write the report again."
)


def _pages(source: Path) -> tuple[list[Path], list[Path]]:
    """The reports of cases, and the other pages that a reader might take for one."""
    pages = pages_in(source) if source.is_dir() else [source]
    reports = [path for path in pages if path.suffix.lower() in SUFFIXES and origin_of(path)]
    if not reports:
        raise InputError(
            f"{source}: {'holds no' if source.is_dir() else 'is not a'} report of a case. "
            "For any other report, run the command that it gives, with the inputs"
        )
    return reports, sorted(set(pages) - set(reports))


def recheck_reports(source: FilePath, exact: bool, run_scripts: bool, progress: bool) -> Recheck:
    """Accepted if each report says just what its evidence shows, be that a proof or a violation."""
    reports, others = _pages(Path(source))
    found, cases, doubts = [], [], []
    for path in (*others, *reports):
        try:
            if path in others:
                is_copy = b"derives every verdict again from" in opening_of(path, 1 << 22)
                insist(not is_copy, "it reads as a case's report, but its first line was changed")
                continue
            layout = _layout(path)
            allow_scripts(layout.case, run_scripts)
            result, doubt = _recheck(layout, exact, progress)
        except Rejected as fault:
            nothing = "Nothing is shown: the report's claims may be true or false."
            rejection = Recheck(verdict=Verdict.REJECTED, reason=f"{path}: {fault}", claim=nothing)
            return replace(rejection, inputs=(path,), source=source)
        found.append(result)
        cases.append(layout.case.path)
        doubts += [f"{path}: {doubt}"] * bool(doubt)
    inputs = (*reports, *dict.fromkeys(cases))
    if doubts:
        unsure = Recheck(verdict=Verdict.UNKNOWN, reason=doubts[0], claim=_DOUBT)
        return replace(unsure, inputs=inputs, source=source)
    lines = [
        f"{r.report} agrees with {case}: {r.reason}." for r, case in zip(found, cases, strict=True)
    ]
    unchecked = listing([path.name for path in others], repr, ", ")
    return Recheck(
        verdict=Verdict.ACCEPTED,
        reason="; ".join(f"{r.report.name} is right: {r.reason}" for r in found),
        claim="\n".join(lines),
        evidence="Every verdict, claim and table was derived again. Pictures and their captions "
        "are not derived.",
        undecided=f"Other pages in the folder were not checked: {unchecked}." * bool(others),
        warnings=tuple(warning for result in found for warning in result.warnings),
        inputs=inputs,
        source=source,
        shows=found[0].verdict if len(found) == 1 else None,
        answer=found[0] if len(found) == 1 else None,
    )


def _layout(report: Path) -> Layout:
    """The report says only where to look. The page that is derived names those places too."""
    if (places := places_named_by(report)) is None:
        raise Rejected("its first line was changed")
    insist(os.path.isfile(places[0]), f"its case {str(places[0])!r} is missing")
    return Layout(read_case(places[0]), report, places[1])


def _recheck(layout: Layout, exact: bool, progress: bool) -> tuple[CaseResult, str]:
    with located(layout.report):
        page = read_text(layout.report, MAX_BYTES).replace("\r\n", "\n")
    parts = []
    for requirement in layout.case.requirements:
        saved = layout.certificate(requirement)
        is_named = command("recheck", seen_from(layout.report.parent, saved)) + " " in page
        insist(os.path.exists(saved) or not is_named, f"the certificate {saved} is missing")
        try:
            with about(requirement, layout.case):
                parts.append(derive(requirement, layout, exact, progress))
        except Rejected as fault:
            raise Rejected(f"the certificate of {requirement.id} fails: {fault}") from None
    whole = report_of(layout, parts, {} if layout.case.tour else None)
    writer = writer_of(layout.report)
    return result_of(whole, layout.report), doubt_about(page, writer.page(whole), writer)
