"""What a report adds to checked notes, and to proofs."""

import ast
import inspect
import os
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...models.errors import InputError
from ...models.files import read_text, with_newlines
from ...models.notes.documents import MAX_BYTES
from ...models.property.words import listing
from ...report import notes as words
from ...report.pages.content import Entry, Mark, Notes, Theorem, table
from ...report.pages.naming import Naming
from .entries import command, is_file
from .places import hashed, seen_from

PAGE_CHARACTERS, FILES, THEOREMS = 80_000, 100, 200
"""Typeset, a page may be forty times as long."""
_RANK = {"wrong": 0, "unchecked": 1, "rounded": 2, "exact": 3}


def _remark(claim: Any) -> str:
    return (
        "; ".join(words.remarks(claim)).replace("~", "≈")
        if claim.verdict in ("wrong", "unchecked")
        else ""
    )


def _pages(result: Any, folder: Path) -> tuple[list[Notes], list[str]]:
    """Those with wrong claims come first, and what does not fit is named."""
    marks: dict[str, list[Mark]] = {file: [] for file in result.inputs}
    for claim in result.claims:
        marks[claim.file].append(Mark(claim.line, claim.column, claim.verdict, _remark(claim)))
    files = sorted(marks, key=lambda file: all(mark.verdict != "wrong" for mark in marks[file]))
    pages, left_out, room = [], [], PAGE_CHARACTERS
    for done, file in enumerate(files):
        if room <= 0 or done == FILES:
            left_out.append(f"Left out: the pages of {len(files) - done:,} more files.")
            break
        try:
            text = with_newlines(read_text(file, MAX_BYTES))
        except InputError:
            continue  # it is among the problems
        kept = text if len(text) <= room else text[:room].rpartition("\n")[0]
        room, lines, name = room - len(text), kept.count("\n") + bool(kept), seen_from(folder, file)
        pages.append(Notes(name, kept, [mark for mark in marks[file] if mark.line <= lines]))
        left_out += [f"Left out: {name} after line {lines:,}."] * (kept != text)
    return pages, left_out


def of_notes(entry: Entry, result: Any, naming: Naming, folder: Path) -> Entry:
    def place(item: Any) -> str:
        return seen_from(folder, item.file) + f":{item.line}" * bool(item.line)

    open_claims = [claim for claim in result.claims if claim.verdict in ("wrong", "unchecked")]
    open_claims.sort(key=lambda claim: _RANK[claim.verdict])
    rows = ([claim.verdict, claim.text, _remark(claim), place(claim)] for claim in open_claims)
    faults = ([place(problem), problem.message] for problem in result.problems)
    tables = [
        table("What could not be read", ["place", "why"], faults, len(result.problems)),
        table(
            "What needs attention", ["verdict", "claim", "why", "place"], rows, len(open_claims), 0
        ),
    ]
    pages, left_out = _pages(result, folder)
    files = [seen_from(folder, file) for file in result.inputs]
    if len(files) > FILES:
        left_out.append(f"Left out: the hashes of {len(files) - FILES:,} files.")
        files = [seen_from(folder, os.path.commonpath(map(os.path.abspath, result.inputs)))]
    wrong, checked = result.counts["wrong"], len(result.claims) - result.counts["unchecked"]
    rounding = "A rounded number is right only after ≈." if result.strict else _ROUNDING
    return replace(
        entry,
        heading=Entry.heading,
        claim=f"Of the {checked:,} claims in the notes that could be checked, "
        f"{wrong or 'none'} {'are' if wrong > 1 else 'is'} wrong.",
        evidence=f"{result.summary()}.",
        assumptions=["Numbers are what was written: 0.1 is one tenth.", rounding],
        undecided=f"Unchecked claims: {result.undecided}." if result.undecided else entry.undecided,
        inputs=entry.inputs[:FILES],
        confirming="There is no certificate: checking the notes again is the confirmation.",
        commands=[command("check", *files, *["--strict"] * result.strict)],
        findings={},
        tables=[found for found in tables if found.rows],
        notes=pages,
        left_out=left_out,
    )


_ROUNDING = "A number is right if it is the true one, rounded to the digits that it shows."


def _steps(script: Any, report: Any) -> list[tuple[str, bool]]:
    """The statements of the theorem's function."""
    try:
        lines, first = inspect.getsourcelines(script.steps)
        source = textwrap.dedent("".join(lines))
        (function,) = ast.parse(source).body
    except (OSError, SyntaxError, ValueError):
        return []
    if not isinstance(function, ast.FunctionDef):
        return []
    failed = int(report.place.rpartition(":")[2]) - first + 1 if report.has_failed else 0
    return [
        (
            textwrap.dedent(ast.get_source_segment(source, step, padded=True) or ""),
            step.lineno <= failed <= (step.end_lineno or 0),
        )
        for step in function.body[ast.get_docstring(function) is not None :]
    ]


def _verdict_words(result: Any) -> str:
    names: dict[str, list[str]] = {}
    for report in sorted(result.theorems, key=lambda report: not report.has_failed):
        names.setdefault(report.verdict, []).append(report.name)
    return "\n".join(f"{key.capitalize()}: {listing(names[key], str, ', ')}." for key in names)


def of_proofs(entry: Entry, result: Any, naming: Naming, folder: Path) -> Entry:
    pairs = sorted(
        zip(result.scripts, result.theorems, strict=True), key=lambda p: not p[1].has_failed
    )
    targets = [getattr(getattr(t, "steps", None), "__code__", t) for t in result.inputs]
    targets = list(dict.fromkeys(getattr(target, "co_filename", target) for target in targets))
    scripts = [t for t in targets if is_file(t) and str(t).lower().endswith(".py")]
    names = [seen_from(folder, t) if t in scripts else str(t) for t in targets]
    rows = ([report.name, report.verdict, report.scope or ""] for _, report in pairs)
    overview = table("Theorems", ["name", "verdict", "scope"], rows, len(pairs), 1, THEOREMS)
    (only, *others) = result.theorems
    return replace(
        entry,
        heading=Entry.heading,
        claim=only.words
        if only.words and only.verdict == "proved" and not others
        else _verdict_words(result),
        assumptions=[f"Cited, and not proved here: {source}." for source in result.assumptions]
        + ["The statements are what was checked. The words are their author's summary."],
        inputs=[hashed(folder, script) for script in scripts],
        confirming="There is no certificate: running the proofs again is the confirmation."
        + " A script is a program, so read it first." * bool(scripts),
        commands=[command("prove", *names)],
        findings={},
        tables=[overview] * (len(pairs) > 3),
        theorems=[Theorem(report, _steps(script, report)) for script, report in pairs[:THEOREMS]],
    )
