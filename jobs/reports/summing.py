"""A case as a whole: its report's head, and its result, from the parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...models.property.words import listing
from ...report.pages.content import Entry, Report, tally
from ...report.signs import tone
from ...verify.verdict import Verdict
from ..result import Result, worst_of
from .deriving import Layout
from .entries import command
from .places import hashed, origin_for

_TOUR = (
    "An example of each command, with its answer checked. Some are false, to show how that looks."
)


_JUDGEMENT = (
    "Each requirement's sentence is its author's. Whether the claim under it says the same is for "
    "the reviewer to judge."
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
