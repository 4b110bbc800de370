"""A report as one Markdown file. Its pictures are kept at the end, out of the text's way."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from ..proofs import scope_words, statement_lines
from ..signs import is_aligned, sign, visible
from .content import ASIDES, VERSIONS, Entry, Picture, Report, Theorem, tally
from .marker import marker, unsealed

_INERT = r"\[-?\d[-+\d./e]*, -?\d[-+\d./e]*\](?![(\[:])|(?<= )[<>](?= )"
"""An interval, or a comparison."""
_TEXT = rf"(?:[^\n\\<>\[\]*`$|#]|\\.|{_INERT})*"
VERDICT = re.compile(r"^\*\*[✓✗?] \w+:\*\*|[✓✗?] \w+(?= \|$)", re.M)
_UNDERIVED = re.compile(
    rf"(?<=\n\n)(?:!\[{_TEXT}\]\[picture-\d+\]\n\n\*Illustration, not rechecked: {_TEXT}\*"
    rf"|\*Aside: (?:{'|'.join(map(re.escape, ASIDES))})\*|\*\*Versions\.\*\* (?:{VERSIONS})?"
    r"|\[picture-\d+\]: data:image/png;base64,[\w+/=]*)\n\n"
)
"""What a recheck cannot derive. It is plain text under a label, and hides nothing else."""

_SPECIAL = re.compile(
    rf"(?P<inert>{_INERT})|[\\`*\[\]|#~$@<>]|&(?=[\w#])|(?<![^\W_])_|_(?![^\W_])|:(?=\S)"
    r"|(?<=www)\.|^[-+=]|^\d+[.)](?= |$)",
    re.I,
)


def _escaped(found: re.Match[str]) -> str:
    entity = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}.get(found[0])
    return found["inert"] or entity or f"{found[0][:-1]}\\{found[0][-1]}"


def _text(value: object) -> str:
    """On one line, and inert in CommonMark and in GitHub's dialect."""
    return _SPECIAL.sub(_escaped, " ".join(visible(value).split()))


def _lines(text: str) -> str:
    return "\\\n".join(_text(line) for line in visible(text).splitlines() if line.strip())


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _listed(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _verdict(verdict: str) -> str:
    return f"{sign(verdict)} {_text(verdict)}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _typeset(text: str) -> str:
    from .maths import statement_latex

    return f"$`{latex}`$" if (latex := statement_latex(text)) else _text(text)


def _outcome(entry: Entry) -> Iterator[str]:
    yield f"**{_verdict(entry.verdict)}:** {_text(entry.reason)}"
    yield f"**{entry.heading}.** {_lines(entry.claim)}"
    yield from (f"**Warning.** {_text(warning)}" for warning in entry.warnings)


def _facts(entry: Entry, versions: str | None) -> Iterator[str]:
    for label, text in (("Job", entry.job), ("Evidence", entry.evidence)):
        yield from [f"**{label}.** {_lines(text)}"] * bool(text)
    yield "**Assumptions.**" + " None." * (not entry.assumptions)
    yield _listed(map(_text, entry.assumptions))
    yield f"**Undecided.** {_lines(entry.undecided or 'Nothing.')}"
    if entry.inputs:
        yield _table(["input", "SHA-256"], ([_text(name), sha] for name, sha in entry.inputs))
    if versions is not None:
        yield f"**Versions.** {versions}"
    yield f"**To confirm.** {_text(entry.confirming)}"
    if entry.commands:
        yield _fenced("\n".join(map(visible, entry.commands)))


def _theorem(shown: Theorem) -> Iterator[str]:
    theorem = shown.report
    yield f"### {_text(theorem.name)}: {_verdict(theorem.verdict)}"
    yield _text(theorem.words)
    lines = [*statement_lines(theorem.statements), *(("where", [d]) for d in theorem.definitions)]
    yield _listed(f"{lead} {'; '.join(map(_typeset, formulas))}" for lead, formulas in lines)
    if theorem.reason:
        yield f"**Why not.** {_text(theorem.reason)}"
    if theorem.counterexample:
        yield f"**Fails at** {_typeset(theorem.counterexample)}"
    if shown.steps:
        steps = (visible(step) + "  # ✗ this step failed" * failed for step, failed in shown.steps)
        yield from ("**Steps.**", _fenced("\n".join(steps), "python"))
    if theorem.scope:
        yield f"**Scope.** {scope_words(theorem)}"
    yield f"**Cites.** {_text('; '.join(theorem.cites) or 'Nothing.')}"


def _details(entry: Entry, pictures: list[Picture]) -> Iterator[str]:
    for picture in entry.pictures:
        pictures.append(picture)
        yield f"![{_text(picture.title)}][picture-{len(pictures)}]"
        yield f"*Illustration, not rechecked: {_text(f'{picture.title}. {picture.caption}')}*"
    yield from (f"*Aside: {_text(aside)}*" for aside in entry.asides)
    for label, text in entry.findings.items():
        body = f"\n\n{_fenced(visible(text))}" if is_aligned(text) else f" {_lines(text)}"
        yield f"**{_text(label)}.**{body}"
    for table in entry.tables:
        rows = (
            [_verdict(cell) if k == table.verdicts else _text(cell) for k, cell in enumerate(row)]
            for row in table.rows
        )
        yield f"**{_text(table.title)}**"
        yield from (_table([*map(_text, table.header)], rows), _text(table.left_out))
    for notes in entry.notes:
        from .notes import notes_lines

        yield from (f"### {_text(notes.file)}", _fenced(notes_lines(notes)))
    for theorem in entry.theorems:
        yield from _theorem(theorem)
    yield from map(_text, entry.left_out)


def _blocks(report: Report) -> Iterator[str]:
    pictures: list[Picture] = []
    yield from (marker(report.origin), f"# {_text(report.title)}")
    if report.explorers is None:
        yield from _outcome(report.head)
    else:
        counts = tally(part.verdict for part in report.parts)
        yield ", ".join(f"**{sign(verdict)} {count} {verdict}**" for verdict, count in counts)
        yield f"{_lines(report.head.claim)} The two explorers are in the HTML report only."
        yield from (f"**Warning.** {_text(warning)}" for warning in report.head.warnings)
    if report.parts:
        rows = ([_text(p.label), _text(p.sentence), _verdict(p.verdict)] for p in report.parts)
        yield _table(["name", "statement", "verdict"], rows)
    yield from _facts(report.head, report.versions)
    yield from _details(report.head, pictures)
    for part in report.parts:
        yield f"## {_text(part.label)}: {_text(part.sentence)}"
        yield from (*_outcome(part), *_facts(part, None), *_details(part, pictures))
    yield "Only soundly's checker gives a verdict. Pictures illustrate it, and prove nothing."
    for number, picture in enumerate(pictures, 1):
        from ..plots.style import encoded

        yield f"[picture-{number}]: {encoded(picture.draw, 'png')}"


def page(report: Report) -> str:
    return "".join(f"{block}\n\n" for block in _blocks(report) if block)


def comparable(page: str) -> str:
    """Without what a recheck cannot derive."""
    return _UNDERIVED.sub("", unsealed(page).rstrip() + "\n\n")


def plain(line: str) -> str:
    """What a line of the page reads as."""
    return html.unescape(re.sub(r"\\(.)|\*\*", r"\1", line))
