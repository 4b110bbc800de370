"""What a case's report says of each requirement, from its inputs and its certificate alone.

Writing a report and checking it both go through here, so the search's word is never on the page.
"""

import json
import math
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from importlib import import_module
from pathlib import Path
from typing import Any

from ...models.case import FILE_OPTIONS, Case, Requirement
from ...models.certificate import read_certificate
from ...models.errors import InputError, located
from ...models.mdp.question import Threshold
from ...models.numbers import Interval, format_exact, rational
from ...models.property.words import listing
from ...report.pages.content import Entry, Report, tally
from ...report.pages.naming import Naming
from ...report.signs import tone, verb_for
from ...verify.mdp.answers import compared
from ...verify.verdict import Rejected, Verdict, insist
from ..recheck import recheck
from ..result import Result, VacuityWarning, worst_of
from .entries import command, entry_of, is_file, subject_of
from .fitting import NO_CERTIFICATE, insist_fits, unsettled
from .places import hashed, origin_for, seen_from

OWN_CHECK = ("check", "prove")
"""These jobs have no certificate. They are their own recheck."""
_OPEN = "Whether the limit is met."
_TOUR = (
    "An example of each command, with its answer checked. Some are false, to show how that looks."
)
_JUDGEMENT = (
    "Each requirement's sentence is its author's. Whether the claim under it says the same is for "
    "the reviewer to judge."
)


@dataclass(frozen=True)
class Layout:
    case: Case
    report: Path
    certificates: Path

    def certificate(self, requirement: Requirement) -> Path:
        return self.certificates / f"{requirement.id}.{'list' if requirement.is_list else 'cert'}"


def run_job(requirement: Requirement, progress: bool) -> Any:
    is_on_graph = requirement.job in ("path", "shield")
    job = getattr(import_module("...graph" if is_on_graph else "...", __package__), requirement.job)
    is_quick = is_on_graph or requirement.job == "bounds"
    return job(
        *requirement.inputs, **requirement.options, **{} if is_quick else {"progress": progress}
    )


def files_of(requirement: Requirement) -> list[str]:
    if requirement.job == "prove":
        return requirement.scripts
    options = [requirement.options.get(key) for key in (*FILE_OPTIONS, "point")]
    if requirement.job == "reach":
        from ..loop.inputs import controller_of

        options.append(controller_of(requirement.inputs[0]))
    return [str(given) for given in (*requirement.inputs, *options) if is_file(given)]


def allow_scripts(case: Case, run_scripts: bool) -> None:
    for requirement in case.requirements:
        if requirement.scripts and not run_scripts:
            raise InputError(
                f"{case.path}: {requirement.id} runs {requirement.scripts[0]}, which is a program. "
                "If you trust it, say so with --run-scripts"
            )


def derive(
    requirement: Requirement, layout: Layout, exact: bool, progress: bool, ran: Any = None
) -> Entry:
    """Raises Rejected if its certificate is false, or about something else.

    `ran` spares a job that is its own recheck from running twice.
    """
    saved, folder = layout.certificate(requirement), layout.report.parent
    naming = Naming(*requirement.names)
    if requirement.job in OWN_CHECK:
        result = run_job(requirement, progress) if ran is None else ran
        entry = entry_of(result, folder, None, naming)
    elif requirement.is_list:
        result = _rechecked_list(requirement, saved, exact)
        entry = entry_of(result, folder, saved, naming)
    elif os.path.exists(saved):
        result = _rechecked(requirement, saved, exact, progress)
        entry = entry_of(result, folder, saved, naming)
    else:
        result = unsettled(requirement)
        entry = entry_of(result, folder, None, naming)
        entry = replace(entry, claim=naming.words(entry.claim))
    named = {given.name for given in entry.inputs}
    others = [file for file in files_of(requirement) if seen_from(folder, file) not in named]
    entry = replace(
        entry,
        label=requirement.id,
        sentence=requirement.text,
        job=f"{requirement.job}: {_keys(requirement.written)}",
        inputs=[*(hashed(folder, file) for file in others if os.path.isfile(file)), *entry.inputs],
    )
    entry = replace(entry, assumptions=[*entry.assumptions, *naming.key()])
    return _limited(entry, requirement, result) if requirement.limits else entry


def _rechecked(requirement: Requirement, saved: Path, exact: bool, progress: bool) -> Result:
    """As a result of the job's own kind, where there is one."""
    for file in (saved, *files_of(requirement)):
        insist(os.path.isfile(file) or os.path.isdir(file), f"{file} is not a regular file")
    try:
        certificate = read_certificate(saved)
    except InputError as fault:
        raise Rejected(str(fault)) from None
    insist_fits(certificate, requirement)
    inputs = [*requirement.inputs, *filter(None, [requirement.options.get("observations")])]
    with warnings.catch_warnings(action="ignore", category=VacuityWarning):
        found = recheck(certificate, *inputs, progress=progress)
        insist(found, found.reason)
        if exact:  # on its own, as its words are not those of the page
            again = recheck(certificate, *inputs, exact=True, progress=progress)
            insist(again, again.reason)
    if (subject := subject_of(found)) is not found:
        return subject
    shows = found.shows or Verdict.UNKNOWN
    return replace(found, verdict=shows, reason=found.reason.replace("VIOLATED", "violated"))


def _rechecked_list(requirement: Requirement, folder: Path, exact: bool) -> Result:
    from ...models.instances import read_instances
    from ..batches.results import Row, batch_of, names_of

    instances, rows = read_instances(requirement.inputs[0]), []
    for instance, name in zip(instances, names_of(instances), strict=True):
        files = tuple(instance.path(cell) for cell in (instance.network, instance.property) if cell)
        cells = {"line": instance.line, "network": instance.network, "property": instance.property}
        row = Row(**cells, name=name, inputs=files, verdict="unknown", reason=NO_CERTIFICATE)
        if len(files) == 2 and os.path.exists(saved := folder / f"{name}.cert"):
            one = replace(requirement, inputs=tuple(map(str, files)))
            found = _rechecked(one, saved, exact, progress=False)
            notes = {"assumptions": found.assumptions, "warnings": found.warnings}
            row = replace(row, verdict=str(found.verdict), certificate=saved, **notes)
        rows.append(row)
    return batch_of(rows, requirement.inputs[0])


def _exactly(value: Any) -> Interval:
    ends = value if isinstance(value, Interval) else (value, value)
    return Interval(*(end if abs(end) == math.inf else rational(end) for end in ends))


def _measured(result: Any) -> tuple[str, Interval, Interval] | None:
    """The name of the job's number, and what was proved of the least and the most it can be."""
    if hasattr(result, "certified"):
        shares = (Fraction(n, len(result.points)) for n in (result.certified, result.unbroken))
        return "the share of robust points", (ends := _exactly(Interval(*shares))), ends
    if hasattr(result, "pair"):
        # A contraction's attained slope is in one norm, and another might do better.
        ends = _exactly(Interval(0 if result.weights else result.lower, result.upper))
        scope = " of that margin" * bool(result.question.get("margin"))
        scope += " in that region" * bool(result.question.get("region"))
        return "the best rate" if result.weights else f"the Lipschitz constant{scope}", ends, ends
    if getattr(result, "value", None) is None:
        return None
    ends = _exactly(result.value)
    if not (cases := getattr(result, "worst_cases", ())):
        return "the value", ends, ends
    lows, highs = zip(*(_exactly(case.value) for case in cases), strict=True)
    reached = [_exactly(case.reached_value) for case in cases if case.reached_value]
    least = Interval(min(lows), min([ends.upper, *(low for low, _ in reached)]))
    most = Interval(max([ends.lower, *(high for _, high in reached)]), max(highs))
    return "the value under any of the noise", least, most


def _limited(entry: Entry, requirement: Requirement, result: Result) -> Entry:
    if result.verdict in (Verdict.VIOLATED, Verdict.INFEASIBLE):
        return entry
    if (measured := _measured(result)) is None:
        reason = "there is no number to hold against the limit" if result else entry.reason
        return replace(entry, verdict="unknown", reason=reason, undecided=entry.undecided or _OPEN)
    subject, least, most = measured
    verdicts, limits = [], []
    for relation, limit in requirement.limits.items():
        threshold = Threshold(relation, limit)
        verdicts.append(compared(least if threshold.is_lower else most, threshold))
        limits.append(f"at {'least' if threshold.is_lower else 'most'} {format_exact(limit)}")
    verdict, demand = worst_of(verdicts), " and ".join(limits)
    if verdict == Verdict.PROVED and not result and requirement.options.keys() & {"query", "props"}:
        return entry  # the query's own bound is still open
    verb = verb_for(verdict)
    claim = entry.claim
    if "Attained" in entry.findings and (verdict != Verdict.PROVED or ">=" in requirement.limits):
        claim += f"\nThe network attains a slope of {entry.findings['Attained']}."
    return replace(
        entry,
        verdict=str(verdict),
        reason=f"{subject} {verb} {demand}",
        claim=f"{claim}\nSo {subject} {verb} {demand}.",
        undecided=entry.undecided or _OPEN * (verdict == Verdict.UNKNOWN),
    )


def _sum_words(parts: Sequence[Entry]) -> str:
    sentences = {
        "bad": "Shown not to be met",
        "open": "Not settled",
        "good": "Shown as stated below",
    }
    groups = {kind: [p.label for p in parts if tone(p.verdict) == kind] for kind in sentences}
    return "\n".join(
        f"{sentences[kind]}: {listing(labels, str, ', ', 30)}."
        for kind, labels in groups.items()
        if labels
    )


def _written(value: Any) -> str:
    """Near enough to TOML. A decimal was read as text."""
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, dict):
        return f"{{ {_keys(value)} }}"
    is_number = isinstance(value, str) and re.fullmatch(r"[-+]?\d[-+\d.eE]*", value)
    return value if is_number else json.dumps(value, ensure_ascii=False)


def _keys(table: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {_written(value)}" for key, value in table.items())


def report_of(layout: Layout, parts: Sequence[Entry], explorers: Any) -> Report:
    case, verdicts = layout.case, [Verdict(part.verdict) for part in parts]
    has_scripts = any(requirement.scripts for requirement in case.requirements)
    head = Entry(
        verdict=str(worst_of(verdicts)),
        reason=", ".join(f"{count} {verdict}" for verdict, count in tally(map(str, verdicts))),
        claim=_TOUR if case.tour else _sum_words(parts),
        warnings=[f"{part.label}: {warning}" for part in parts for warning in part.warnings],
        assumptions=[_JUDGEMENT, "Each requirement lists its own assumptions too."],
        undecided="\n".join(f"{part.label}: {part.undecided}" for part in parts if part.undecided),
        inputs=[hashed(layout.report.parent, case.path)],
        confirming="This derives every verdict again from the inputs and the certificates, and "
        "fails if the report says otherwise. Run it, like each command below, in this report's "
        "folder." + " It runs proof scripts, which are programs, so read them first." * has_scripts,
        commands=[command("recheck", ".", *["--run-scripts"] * has_scripts)],
    )
    origin = origin_for(layout.report, case.path, layout.certificates)
    return Report(title=case.title, head=head, parts=parts, origin=origin, explorers=explorers)


def about(requirement: Requirement, case: Case) -> Any:
    """Around its work, to locate bad input."""
    return located(f"{case.path}: {requirement.id}")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CaseResult(Result):
    """`verdicts` has each requirement's, by its ID."""

    report: Path
    verdicts: dict[str, Verdict]
    _parts: Sequence[Entry]

    def to_json(self) -> dict[str, Any]:
        listed = [
            {"id": p.label, "text": p.sentence, "verdict": p.verdict, "claim": p.claim}
            for p in self._parts
        ]
        return super().to_json() | {"report": str(self.report), "requirements": listed}

    def _findings(self) -> dict[str, str]:
        rows = {f"{p.label} ": f"{p.verdict}: {p.sentence}" for p in self._parts}
        return rows | {"Report": str(self.report)}


def result_of(report: Report, path: Path) -> CaseResult:
    return CaseResult(
        verdict=Verdict(report.head.verdict),
        reason=report.head.reason,
        claim=report.head.claim,
        undecided=report.head.undecided,
        warnings=tuple(report.head.warnings),
        report=path,
        verdicts={part.label: Verdict(part.verdict) for part in report.parts},
        _parts=report.parts,
    )
