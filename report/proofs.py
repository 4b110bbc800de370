"""Theorems as text, JSON and HTML."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ..models.symbolic.functions import all_of
from ..models.symbolic.printing import Printer, written_values
from ..models.symbolic.terms import Term
from .summary import WIDTH, Summary

PROVED, REFUTED, CITED, FALSE, NOT_PROVED = "proved", "refuted", "cited only", "false", "not proved"
EXAMPLE = "for example"
_SCOPES = {
    "general": "for all values, and all sizes, of its symbols.",
    "fixed size": "an array, a sum or a sequence in it has one given size.",
    "core step": "the statements are checked, and the rest of the theorem is cited.",
}


@dataclass(frozen=True)
class Statement:
    """One conclusion of a theorem, exactly as the kernel checked it."""

    hypotheses: tuple[str, ...]
    conclusion: str
    holds: bool
    values: str
    """An example that satisfies the hypotheses. If it does not hold, a counterexample."""


@dataclass(frozen=True, repr=False)
class TheoremReport:
    name: str
    verdict: str
    words: str
    place: str
    """The file and line of the script, or of the step that failed."""
    scope: str | None = None
    cites: tuple[str, ...] = ()
    statements: tuple[Statement, ...] = ()
    definitions: tuple[str, ...] = ()
    step: str = ""
    reason: str = ""
    counterexample: str | None = None

    @property
    def has_failed(self) -> bool:
        return self.verdict in (FALSE, NOT_PROVED)

    def to_json(self) -> dict[str, Any]:
        statements = [asdict(s) | {"hypotheses": list(s.hypotheses)} for s in self.statements]
        lists = {"cites": list(self.cites), "definitions": list(self.definitions)}
        return asdict(self) | lists | {"statements": statements}

    def summary(self) -> Summary:
        scope = f" ({self.scope})" if self.scope else ""
        rows = {
            "In words": self.words,
            "Checked": "\n".join(_line(*line) for line in statement_lines(self.statements)),
            "Where": "\n".join(self.definitions),
            "Cites": "\n".join(self.cites),
            "Step": self.step and f"{self.place}: {self.step}",
            "Why": self.reason,
            "Fails at": self.counterexample or "",
        }
        return Summary(f"{self.name}: {self.verdict}{scope}", rows)

    def brief(self, width: int) -> str:
        head = f"{self.verdict:12}{self.scope or '':12}{self.name:{width}}"
        if not self.cites:
            return head.rstrip()
        cites = textwrap.wrap(f"cites {'; '.join(self.cites)}", WIDTH - len(head))
        return (head + f"\n{' ' * len(head)}".join(cites)).rstrip()

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html(self.verdict)


def statement_lines(statements: Sequence[Statement]) -> list[tuple[str, Sequence[str]]]:
    """A lead and formulas for each. Hypotheses come once for the conclusions that share them."""
    lines: list[tuple[str, Sequence[str]]] = []
    given = ()
    for statement in statements:
        if statement.hypotheses != given:
            kept = len(given) * (statement.hypotheses[: len(given)] == given)
            given, start = statement.hypotheses, "also given" if kept else "given"
            lines.append((start if given else "with no hypotheses", given[kept:]))
            if given and statement.holds and statement.values:
                lines.append((EXAMPLE, [statement.values]))
        where = f", at {statement.values}" * bool(statement.values)
        false = f"{statement.conclusion} is false{where}"
        lines.append(("✓", [statement.conclusion]) if statement.holds else ("✗", [false]))
    return lines


def _line(lead: str, formulas: Sequence[str]) -> str:
    line = f"{lead} {'; '.join(formulas)}".rstrip()
    return f"({line})" if lead == EXAMPLE else line


def scope_words(report: TheoremReport) -> str:
    return f"{report.scope}: {_SCOPES[report.scope or '']}"


Checked = tuple[Sequence[Term], Term, bool, Mapping[Term, Any]]


def statements_in_words(
    checked: Sequence[Checked], names: Mapping[Term, str]
) -> tuple[tuple[Statement, ...], tuple[str, ...]]:
    """The statements; then the kinds of their symbols, and the definitions of their names."""
    terms = [term for given, shown, _, _ in checked for term in (*given, shown)]
    printer = Printer(terms, names)
    statements = tuple(
        Statement(tuple(map(printer.text, given)), printer.text(shown), holds, written_values(at))
        for given, shown, holds, at in checked
    )
    return statements, (*printer.kinds(all_of(terms)), *printer.definitions)


def tally(reports: Sequence[TheoremReport]) -> str:
    counts = Counter(report.verdict for report in reports)
    scopes = Counter(report.scope for report in reports if report.verdict == PROVED)
    widths = ", ".join(f"{count} {scope}" for scope, count in scopes.most_common())
    order = FALSE, NOT_PROVED, PROVED, REFUTED, CITED
    return ", ".join(
        f"{counts[verdict]} {verdict}" + f" ({widths})" * (verdict == PROVED)
        for verdict in order
        if counts[verdict]
    )


def text(reports: Sequence[TheoremReport], in_full: bool) -> str:
    """A line each, unless `in_full`. What failed is always in full."""
    width = max(len(report.name) for report in reports) + 2
    blocks = ["\n".join(report.brief(width) for report in reports)] * (not in_full)
    blocks += [repr(report) for report in reports if in_full or report.has_failed]
    return "\n\n".join(blocks + [tally(reports)] * (len(reports) > 1))
