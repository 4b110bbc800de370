"""Checking the hand-computed examples in notes."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from ..models.errors import InputError
from ..models.files import FilePath
from ..models.notes.documents import SUFFIXES, read_document
from ..models.run import deadline_after
from ..report import notes as words
from ..report.pages.marker import origin_of
from ..report.progress import progress_bar
from ..report.summary import Summary
from ..verify.verdict import Verdict
from .notes.claims import Claim, Problem
from .notes.prose import check_prose
from .result import Result

OUT_OF_TIME = "Time ran out, so the rest of the notes were not checked."


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Check(Result):
    """True in an `if` only when something was checked, and nothing is wrong or unreadable."""

    claims: tuple[Claim, ...]
    problems: tuple[Problem, ...]
    """Files and lines of blocks that could not be read."""
    strict: bool

    @property
    def counts(self) -> dict[str, int]:
        return _counts(self.claims)

    def messages(self, every: bool = False) -> list[str]:
        """As `file:line:column: …`. Unless `every`, only on what needs attention."""
        return words.messages(self.claims, self.problems, every)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "counts": self.counts,
            "claims": [claim.to_json() for claim in self.claims],
            "problems": [problem._asdict() for problem in self.problems],
        }

    def summary(self) -> str:
        return words.summary(self.claims, self.problems, self.counts)

    def _summary(self) -> Summary:
        return Summary(self.summary(), {"Messages": "\n".join(self.messages())})

    def __repr__(self) -> str:
        return "\n".join([*self.messages(), self.summary()])


def _counts(claims: Any) -> dict[str, int]:
    found = Counter(claim.verdict for claim in claims)
    return {verdict: found[verdict] for verdict in ("exact", "rounded", "wrong", "unchecked")}


def _files(path: FilePath) -> Iterator[str]:
    """In a folder, our own reports are not notes."""
    if not os.path.isdir(path):
        yield os.fspath(path)
    for folder, inner, names in os.walk(path):
        inner[:] = sorted(name for name in inner if name[0] != "." and name != "node_modules")
        found = (Path(folder, name) for name in sorted(names) if name[0] != ".")
        notes = (file for file in found if file.suffix.lower() in SUFFIXES and file.is_file())
        yield from (str(file) for file in notes if origin_of(file) is None)


def _check_file(file: str, strict: bool, deadline: float) -> Iterator[Claim | Problem]:
    try:
        document = read_document(file)
    except InputError as error:
        yield Problem(file, 0, 0, str(error))
        return
    yield from check_prose(document, file, strict)
    if document.block_lines:
        from .notes.blocks import check_blocks

        yield from check_blocks(document, file, strict, deadline)


def check(
    *notes: FilePath, strict: bool = False, timeout: float | None = None, progress: bool = True
) -> Check:
    """Check files of notes, or folders of them. With `strict`, a rounded = is wrong."""
    deadline = deadline_after(timeout)
    if not all(isinstance(path, str | os.PathLike) for path in notes):
        raise InputError("notes are given as paths of files or folders")
    files = list({os.path.realpath(file): file for path in notes for file in _files(path)}.values())
    found: list[Claim | Problem] = []
    is_late = False
    with progress_bar(progress) as show:
        for done, file in enumerate(files):
            show(lambda done=done: done / len(files), "of the files checked")
            items = _check_file(file, strict, deadline)
            in_time = takewhile(lambda _: time.monotonic() < deadline, items)
            found += sorted(in_time, key=lambda item: (item.line, item.column))
            if is_late := time.monotonic() >= deadline:
                break
    claims = tuple(item for item in found if isinstance(item, Claim))
    problems = tuple(item for item in found if isinstance(item, Problem))
    counts = _counts(claims)
    if counts["wrong"]:
        verdict, reason = Verdict.VIOLATED, "a claim is wrong"
    elif is_late:
        verdict, reason = Verdict.UNKNOWN, "timeout"
    elif problems:
        verdict, reason = Verdict.UNKNOWN, "some input could not be read"
    elif any(claim.kind == "block" and claim.verdict == "unchecked" for claim in claims):
        verdict, reason = Verdict.UNKNOWN, "a claim in a block could not be checked"
    elif counts["unchecked"] == len(claims):
        verdict, reason = Verdict.UNKNOWN, "nothing could be checked"
    else:
        verdict, reason = Verdict.PROVED, "every claim that could be checked is right"
    return Check(
        verdict=verdict,
        reason=reason,
        claim="Each link that is counted as exact or rounded holds.",
        undecided=f"{words.left_out(claims)} {OUT_OF_TIME * is_late}".strip(),
        warnings=(OUT_OF_TIME,) * is_late,
        inputs=tuple(files),
        claims=claims,
        problems=problems,
        strict=strict,
    )
