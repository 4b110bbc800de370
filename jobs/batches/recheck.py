"""Checking a folder of results against the user's own list of instances. No solver is loaded."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...models.certificate import COUNTEREXAMPLE, PROOF, read_certificate
from ...models.errors import InputError, located
from ...models.files import FilePath
from ...models.instances import Instance, read_instances
from ...models.run import Lost, Run, Task
from ...report.batches import counts_words, share_words
from ...report.progress import progress_bar
from ...verify.verdict import Verdict
from ..recheck import recheck
from ..result import Recheck, warn_caller
from .folder import ROBUSTNESS_FILE
from .results import names_of
from .workers import InProcess, each, hire

LINES_NAMED = 10


def recheck_folder(
    folder: FilePath, inputs: tuple[Any, ...], exact: bool, jobs: int | None, progress: bool
) -> Recheck:
    """The folder of `certify` needs its list, and that of `robustness` its network and data."""
    if len(inputs) != 1:
        return recheck(Path(folder, ROBUSTNESS_FILE), *inputs, exact=exact, progress=progress)
    if not isinstance(source := inputs[0], str | os.PathLike):
        raise InputError(f"{folder}: needs the path of its list of instances")
    instances = read_instances(source)
    tasks = (
        Task(_check, exact, (instance, Path(folder, f"{name}.cert")), Run())
        for instance, name in zip(instances, names_of(instances), strict=True)
    )
    found: dict[int, Recheck] = {}
    with (
        progress_bar(progress) as show,
        hire(jobs, None) as workers,
        each(workers or InProcess(), tasks) as results,
        located(source),
    ):
        for ended in results:
            if ended:
                (instance, _), answer = ended[0].argument, ended[1]
                found[instance.line] = _unknown(str(answer)) if isinstance(answer, Lost) else answer
            show(lambda: len(found) / len(instances), f"of {len(instances):,} instances checked")
    result = replace(_joined(dict(sorted(found.items()))), inputs=inputs, source=folder)
    warn_caller(result)
    return result


def _unknown(reason: str) -> Recheck:
    return Recheck(verdict=Verdict.UNKNOWN, reason=reason, claim="")


def _check(exact: bool, item: tuple[Instance, Path], run: Run) -> Recheck:
    instance, path = item
    if not path.exists():
        return _unknown("it has no certificate")
    try:
        certificate = read_certificate(path)
        if certificate.kind not in (PROOF, COUNTEREXAMPLE):
            raise InputError(f"{path}: is neither a proof nor a counterexample")
    except InputError as error:
        return Recheck(verdict=Verdict.REJECTED, reason=str(error), claim="")
    with located(f"line {instance.line}"), warnings.catch_warnings(action="ignore"):
        files = map(instance.path, (instance.network, instance.property))
        return replace(recheck(certificate, *files, exact=exact, progress=False), certificate=None)


def _assumptions(found: dict[int, Recheck]) -> Iterator[str]:
    """Runs with different options may have left their certificates side by side."""
    accepted = {line: result.assumptions for line, result in found.items() if result}
    for text in dict.fromkeys(text for own in accepted.values() for text in own):
        lines = [str(line) for line, own in accepted.items() if text in own]
        rest = f" and {len(lines) - LINES_NAMED:,} more" * (len(lines) > LINES_NAMED)
        place = f"Only for line{'s' * (len(lines) > 1)} {', '.join(lines[:LINES_NAMED])}{rest}: "
        yield place * (len(lines) < len(accepted)) + text


def _joined(found: dict[int, Recheck]) -> Recheck:
    counts = Counter(str(r.shows or r.verdict) for r in found.values())
    worst = (verdict for verdict in (Verdict.REJECTED, Verdict.UNKNOWN) if counts[verdict])
    verdict, shows = next(worst, Verdict.ACCEPTED), None
    if verdict == Verdict.ACCEPTED:
        shows = Verdict.VIOLATED if counts[Verdict.VIOLATED] else Verdict.PROVED
    return Recheck(
        verdict=verdict,
        shows=shows,
        reason=counts_words(counts),
        claim=share_words(counts, len(found)),
        assumptions=tuple(_assumptions(found)),
        evidence="Each certificate was checked against the files that the list names.",
        undecided="\n".join(f"line {line}: {r.reason}" for line, r in found.items() if not r),
        warnings=tuple(f"line {line}: {text}" for line, r in found.items() for text in r.warnings),
    )
