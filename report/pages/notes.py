"""A user's page of notes, with each claim marked where it stands."""

import html
import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from markdown_it import MarkdownIt

from ...models.notes.documents import LATEX, MARKDOWN, Document, Passage
from ..signs import sign, tone, visible
from .content import Mark, Notes
from .maths import FLAG, mathml

_SLOT = "\ue001"
_OPENER = re.compile(r"(?:\$\$|\$`?|\\\\?[(\[]|\\begin\s*\{[\w*]+\}(?:\{\w+\})?)\Z")
_CLOSER = re.compile(r"\$\$|`\$|\\\\?[)\]]|\\end\{[\w*]+\}|\$")
_UNSET = re.compile(
    r"\\(?:label|tag)\*?\{[^{}]*\}|\\no(?:number|tag)\b|(?<!\\)%.*"
    r"|\\(?:begin|end)\{(?:align(?:ed|\*)?|split|gathered|equation\*?)\}"
)

Placed = Sequence[tuple[int, Mark]]


def _badge(mark: Mark) -> str:
    remark = f": {html.escape(visible(mark.remark, 300))}" * bool(mark.remark)
    return (
        f'<span class="mark {tone(mark.verdict)}" data-line="{mark.line}">'
        f"{sign(mark.verdict)}&nbsp;{mark.verdict}{remark}</span>"
    )


def _formula(formula: Passage, source: str, marks: Placed, display: bool) -> str:
    """A sign stands over each relation. Where the sign is not enough, words follow."""
    latex = formula.text
    for number, (offset, _) in reversed(list(enumerate(marks))):
        at = offset - formula.start
        latex = rf"{latex[:at]}\text{{{FLAG}{number}}}{latex[at:]}"
    typeset = mathml(_UNSET.sub("", latex), [mark.verdict for _, mark in marks], display)
    said = [mark for _, mark in marks if typeset is None or mark.verdict == "wrong"]
    return " ".join([typeset or f"<code>{html.escape(visible(source))}</code>", *map(_badge, said)])


def notes_html(notes: Notes) -> str:
    """HTML in the notes stays text, and their links and images are not followed."""
    suffix = Path(notes.file).suffix.lower()
    document = Document(re.sub(f"[{FLAG}{_SLOT}]", "\ufffd", notes.text), suffix)
    text = document.text
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    placed = sorted((starts[m.line - 1] + m.column - 1, m) for m in notes.marks)
    offsets, unused = [offset for offset, _ in placed], dict(enumerate(placed))
    edits: list[tuple[int, int, str]] = []
    for formula in document.formulas:
        start, end = formula.start, formula.end
        inside = range(bisect_left(offsets, start), bisect_left(offsets, end))
        marks = [unused.pop(number) for number in inside if number in unused]
        if formula.is_bare:
            edits.append((end, end, "".join(f" {_badge(mark)}" for _, mark in marks)))
            continue
        opener = _OPENER.search(text, max(start - 40, edits[-1][1] if edits else 0), start)
        if opener and (closer := _CLOSER.match(text, end, end + (1 if opener[0] == "$" else 40))):
            start, end = opener.start(), closer.end()
        display = not opener or not re.fullmatch(r"\$`?|\\+\(", opener[0])
        edits.append((start, end, _formula(formula, text[start:end], marks, display)))
    for _, mark in unused.values():
        edits.append((starts[mark.line] - 1, starts[mark.line] - 1, f" {_badge(mark)}"))
    pieces, position = [], 0
    edits.sort(key=lambda edit: edit[:2])
    for number, (start, end, _) in enumerate(edits):
        pieces += text[position:start], f"{_SLOT}{number}{_SLOT}"
        position = max(position, end)
    page = _laid_out("".join(pieces) + text[position:], suffix)
    return re.sub(rf"{_SLOT}(\d+){_SLOT}", lambda slot: edits[int(slot[1])][2], page)


def _laid_out(text: str, suffix: str) -> str:
    text = _SLOT.join(visible(part, len(part)) for part in text.split(_SLOT))
    if suffix not in MARKDOWN:
        return f'<div class="{"source" if suffix in LATEX else "lines"}">{html.escape(text)}</div>'
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = parser.disable(["link", "image", "autolink", "reference", "entity"]).parse(text)
    for token in tokens:
        token.info = ""  # it would become an attribute
        if token.type.startswith("heading"):
            token.tag = f"h{min(int(token.tag[1]) + 3, 6)}"
    return parser.renderer.render(tokens, parser.options, {})


def notes_lines(notes: Notes) -> str:
    """The source, with a line under each claim that points at it."""
    by_line: dict[int, list[Mark]] = {}
    for mark in notes.marks:
        by_line.setdefault(mark.line, []).append(mark)
    lines = []
    for number, line in enumerate(re.split(r"\r\n?|\n", notes.text.replace("\xa0", " ")), 1):
        lines.append(visible(line))
        for _, column, verdict, remark in by_line.get(number, ()):
            said = f"{sign(verdict)} {verdict}" + f": {visible(remark, 300)}" * bool(remark)
            lines.append(f"{' ' * min(column - 1, 200)}^ {said}")
    return "\n".join(lines).rstrip()
