"""From a result to what a report says of it.

Any result has a verdict, a claim, assumptions and findings. Some kinds add tables and pictures.
"""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ...models.errors import InputError
from ...models.files import FilePath
from ...models.run import OutOfTime
from ...report.pages.content import NO_PICTURE, Entry, Input, Picture, as_table
from ...report.pages.marker import origin_of
from ...report.pages.naming import Naming
from ...verify.verdict import Verdict
from ..result import Recheck, Result
from .places import hashed, seen_from

_KINDS = {
    "Certification": ("network_tables.of_property", "network_pictures.of_property"),
    "Bounds": ("network_tables.of_property", "network_pictures.of_property"),
    "Lipschitz": ("network_tables.of_slopes", "network_pictures.of_slopes"),
    "Robustness": ("network_tables.of_robustness", "dataset_pictures.of_robustness"),
    "Solution": ("mdp_tables.of_solution", "mdp_pictures.of_solution"),
    "Reachability": ("loops.of_loop", "loops.pictures"),
    "Batch": ("batches.of_batch", "batches.pictures"),
    "Path": (None, "mdp_pictures.of_structure"),
    "Shield": (None, "mdp_pictures.of_structure"),
    "Check": ("texts.of_notes", None),
    "Proofs": ("texts.of_proofs", "energy.of_proofs"),
}
"""By the name of a result's class: what adds to its entry, and what pictures it. They are named,
and not imported, so that a report loads only the libraries of its own kind."""


def _function(result: Result, column: int) -> Callable[..., Any] | None:
    names = [kind.__name__ for kind in type(result).__mro__]
    if isinstance(result, Recheck) and result.certificate:
        names += ["Certification"] * result.certificate.kind.startswith("network ")
    if (found := next((_KINDS[name][column] for name in names if name in _KINDS), None)) is None:
        return None
    module, _, function = found.partition(".")
    return getattr(import_module(f".{module}", __package__), function)


def subject_of(result: Result) -> Result:
    """An accepted certificate stands for the result that it gives again."""
    if not isinstance(result, Recheck) or not isinstance(result.answer, Result):
        return result
    return replace(result.answer, certificate=result.certificate, inputs=result.inputs)


def is_file(given: Any) -> bool:
    return isinstance(given, str | os.PathLike) and os.path.exists(given)


def _input(folder: Path, given: Any) -> Input:
    if is_file(given):
        return hashed(folder, given)
    return Input(given if isinstance(given, str) else f"a Python {type(given).__name__}", "")


def command(*words: str) -> str:
    return shlex.join(["soundly", *words])


def _confirmation(result: Result, folder: Path, certificate: FilePath | None) -> tuple[str, str]:
    """What confirms the result, in words and as a command."""
    if certificate is None:
        return "There is no certificate, and so nothing to confirm.", ""
    saved, inputs = seen_from(folder, certificate), list(result.inputs)
    if len(inputs) == 2 and isinstance(inputs[1], tuple) and hasattr(result, "schedule"):
        del inputs[1]  # the certificate holds that policy
    if inputs and is_file(inputs[0]) and origin_of(inputs[0]):
        return "This checks the case's report again.", command("recheck", saved)
    names = [seen_from(folder, given) if is_file(given) else given for given in inputs]
    if names and all(isinstance(name, str) for name in names):
        return "This checks the certificate with no search.", command("recheck", saved, *names)
    shown = [repr(n) if isinstance(n, str) else f"input_{k}" for k, n in enumerate(names, 1)]
    call = f"soundly.recheck({saved!r}, {', '.join(shown) or 'model'})"
    return "The inputs were objects, so pass the same ones to this in Python.", call


def entry_of(result: Result, folder: Path, certificate: FilePath | None, naming: Naming) -> Entry:
    """Files are named as seen from `folder`."""
    subject = subject_of(result)
    inputs = [_input(folder, given) for given in result.inputs]
    inputs += [hashed(folder, certificate)] if certificate and os.path.isfile(certificate) else []
    digests = result.certificate.hashes if result.certificate else {}
    inputs += [Input(f"the {role}, as loaded", str(digest)) for role, digest in digests.items()]
    confirming, call = _confirmation(result, folder, certificate)
    entry = Entry(
        verdict=str(result.verdict),
        reason=result.reason,
        claim=result.claim,
        evidence=result.evidence,
        warnings=result.warnings,
        assumptions=result.assumptions,
        undecided=result.undecided or subject.undecided,
        inputs=list(dict.fromkeys(inputs)),
        commands=[call] * bool(call),
        confirming=confirming,
        findings={k: text for k, text in subject._findings().items() if text not in result.claim},
    )
    entry = _guarded(entry, result)
    if extend := _function(subject, 0):
        entry = extend(entry, subject, naming, folder)
    findings = {label: _rounded(text) for label, text in entry.findings.items()}
    tables = {label: as_table(label, text) for label, text in findings.items()}
    return replace(
        entry,
        reason=_rounded(entry.reason),
        claim=_rounded(entry.claim),
        findings={label: text for label, text in findings.items() if not tables[label]},
        tables=[*filter(None, tables.values()), *entry.tables],
    )


def _guarded(entry: Entry, result: Result) -> Entry:
    """A result's claim may be what was asked, and not what was found."""
    if result.verdict == Verdict.VIOLATED and hasattr(result, "counterexample"):
        opening = "At least one of these is false:\n" if "\n" in entry.claim else "This is false: "
        return replace(entry, claim=opening + entry.claim)
    if result.verdict not in (Verdict.UNKNOWN, Verdict.REJECTED):
        return entry
    heading = "What was shown so far" if result.certificate else "Neither proved nor refuted"
    heading = "Outcome" if entry.claim.startswith("Nothing is shown") else heading
    return replace(entry, heading=heading, undecided=entry.undecided or "The whole question.")


def _rounded(text: str) -> str:
    """In small type, a tilde reads as a minus sign. A long fraction tells a reader nothing."""
    text = re.sub(r"(?<=\d) \(a fraction of [\d,]+ characters\)", "", text)
    text = re.sub(r"(?<![\w-])-?\d{13,}/\d{13,} \((~[-+\d.e]+)\)", r"\1", text)
    return re.sub(r"(?<![^\s(])~(?=-?\d|(?:visits|gap|loss)\b)", "≈", text).replace("≈-", "≈−")


def illustrated(entry: Entry, result: Result, naming: Naming) -> Entry:
    """A picture that cannot be made does not cost the reader the report."""
    pictures: list[Picture] = []
    subject, asides = subject_of(result), list(entry.asides)
    make: Callable[..., Iterator[Picture]] | None = _function(subject, 1)
    try:
        with np.errstate(all="ignore"):
            pictures.extend(make(subject, naming) if make else ())
    except (InputError, OutOfTime, OverflowError):
        asides.append(NO_PICTURE)
    return replace(entry, pictures=pictures, asides=asides)
