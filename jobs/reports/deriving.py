"""What a case's report says of each requirement, from its inputs and its certificate alone.

Writing a report and checking it both go through here, so the search's word is never on the page.
"""

import json
import os
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ...models.case import FILE_OPTIONS, Case, Requirement
from ...models.certificate import read_certificate
from ...models.errors import InputError, located
from ...report.pages.content import Entry
from ...report.pages.naming import Naming
from ...verify.verdict import Rejected, Verdict, insist
from ..recheck import recheck
from ..result import Result, VacuityWarning
from .entries import entry_of, is_file, subject_of
from .fitting import NO_CERTIFICATE, insist_fits, unsettled
from .limits import limited
from .places import hashed, seen_from

OWN_CHECK = ("check", "prove")
"""These jobs have no certificate. They are their own recheck."""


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
    if is_on_graph or requirement.job == "bounds":  # these show no progress
        return job(*requirement.inputs, **requirement.options)
    return job(*requirement.inputs, **requirement.options, progress=progress)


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
    return limited(entry, requirement, result) if requirement.limits else entry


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


def about(requirement: Requirement, case: Case) -> Any:
    """Around its work, to locate bad input."""
    return located(f"{case.path}: {requirement.id}")
