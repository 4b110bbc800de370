"""Finding the formulas and the `soundly` blocks in Markdown, LaTeX or plain text."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from ..files import FilePath, read_text, with_newlines
from .plain import bare_arithmetic

MAX_BYTES = 32 << 20
LATEX = (".tex", ".ltx", ".latex")
MARKDOWN = (".md", ".markdown", ".mdx", ".qmd", ".rmd")
SUFFIXES = (*LATEX, *MARKDOWN, ".txt")

_DISPLAYS = (
    "align|alignat|flalign|(?:IEEE)?eqnarray|equation|gather|multline|displaymath|d?math|aligned"
)
_OPENER = re.compile(
    rf"\\begin\s*\{{(?P<name>(?:{_DISPLAYS})\*?)\}}(?:\{{(?:\d|[rclRCL]{{2,}})\}})?"
    r"|\\\\?[(\[]|\$\$|\$`?|`+|<!--|<(?:pre|code)\b|\\."
)
_CLOSERS = {
    "\\(": "\\)",
    "\\[": "\\]",
    "\\\\(": "\\\\)",
    "\\\\[": "\\\\]",
    "$": "$",
    "$$": "$$",
    "$`": "`$",
}
_SKIPPED = {"<!--": "-->", "<pre": "</pre>", "<code": "</code>"}
_NOT_TYPESET = re.compile(
    r"\\begin\s*\{(?P<name>[vV]erbatim\*?|lstlisting|minted|comment|alltt)\}"
    r"(?s:.*?)(?:\\end\s*\{(?P=name)\}|\Z)"
    r"|\\iffalse\b(?s:.*?)(?:\\(?:fi|else)\b|\Z)"
    r"|\\(?:verb\*?|lstinline)(?P<mark>[^\w\s{\[]).{0,500}?(?P=mark)"
    r"|\\(?:url|href)\{[^{}\n]*\}"
    r"|%.*"
    r"|(?P<escape>\\[\\%])"
)
_PROSE_FENCE = re.compile(
    r"\{(prf:.*|note|tip|hint|important|warning|admonition|exercise|solution|margin|dropdown)\}"
)
_ADMONITION = re.compile(r"^(?:!!!|\?\?\?\+?|===) (?=\S)", re.M)
"""What is indented under one is text, as it is under an item of a list."""
_TO_DOLLAR = re.compile(r"(?:[^$\\]|\\(?:text|mbox)\{[^{}]*+\}|\\.)*+(?=\$)", re.S)
_PARAGRAPH_END = re.compile(r"\n[ \t>]*\n")
_QUOTED = re.compile(r"^[ \t]*(?:>[ \t]*)+", re.M)


class Passage(NamedTuple):
    start: int
    """Where its first character is in the document."""
    text: str
    is_bare: bool = False
    """It has no delimiters, and is not LaTeX."""

    def excerpt(self, start: int, end: int) -> str:
        """On one line, by places in the document."""
        return " ".join(self.text[start - self.start : end - self.start].split())

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Document:
    def __init__(self, text: str, suffix: str = ".md") -> None:
        self.text = text = with_newlines(text).replace("\xa0", " ")
        self._starts = [0, *(found.end() for found in re.finditer("\n", text)), len(text) + 1]
        self._is_latex = suffix in LATEX
        self.block_lines: list[Passage] = []
        self.formulas: list[Passage] = []
        self._indented: set[int] = set()
        self.prose = self._without_fences(suffix in MARKDOWN)
        """The text, with spaces for code and for LaTeX's comments."""
        if self._is_latex:
            self.prose = _NOT_TYPESET.sub(lambda m: m["escape"] or _blank(m[0]), self.prose)
        self._marked: list[tuple[int, int]] = []
        self.formulas += self._delimited()
        self.formulas = sorted([*self.formulas, *(() if self._is_latex else self._bare())])

    def place(self, offset: int) -> tuple[int, int]:
        """The line and the column, both from 1."""
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1

    def _without_fences(self, is_markdown: bool) -> str:
        lines, tokens = self.text.split("\n"), []
        if is_markdown:
            tokens = _markdown().parse(_ADMONITION.sub("-   ", self.text))
        elif "```" in self.text:
            tokens = _markdown().parse(re.sub(r"^[ \t]+(?=```)", "", self.text, flags=re.M))
        for token in tokens:
            first, last = token.map or (0, 0)
            if token.type == "code_block" and is_markdown:
                self._indented.update(range(first + 1, last + 1))
            language = "".join(token.info.lower().split()[:1])
            is_ours = language.strip("{.}") == "soundly"
            if token.type != "fence" or (self._is_latex and not is_ours):
                continue
            content = [
                Passage(self._starts[number + 1] - 1 - len(line := whole.rstrip("\n")), line)
                for number, whole in enumerate(re.findall(".*\n|.+", token.content), first + 1)
            ]
            if is_ours:
                self.block_lines += content
            elif language in ("math", "{math}") and content:
                whole = self.text[content[0].start : content[-1].end]
                options = re.sub(r"^[ \t]*:\w+:.*", lambda m: _blank(m[0]), whole, flags=re.M)
                self.formulas.append(self._unquoted(content[0].start, options))
            for number in {first, last - 1} if _PROSE_FENCE.match(language) else range(first, last):
                lines[number] = _blank(lines[number])
        return "\n".join(lines)

    def _unquoted(self, start: int, text: str) -> Passage:
        """In a quotation, the > that begins each line is no relation."""
        may_be = "\n" in text and not self._is_latex
        if may_be and _QUOTED.match(self.text, self._starts[self.place(start)[0] - 1]):
            first, *rest = text.split("\n", 1)
            text = "\n".join([first, *(_QUOTED.sub(lambda m: _blank(m[0]), r) for r in rest)])
        return Passage(start, text)

    def _delimited(self) -> Iterator[Passage]:
        text, position, paragraph_end = self.prose, 0, -1
        missing: dict[str, int] = {}  # How far each closer is known to be absent.
        while found := _OPENER.search(text, position):
            opener, position = found[0], found.end()
            if self._indented and self.place(position - 1)[0] in self._indented:
                continue
            if position > paragraph_end:
                gap = _PARAGRAPH_END.search(text, position)
                paragraph_end = gap.start() if gap else len(text)
            skipped = _SKIPPED.get(opener, opener if opener[0] == "`" else "")
            ending = found["name"] and f"\\end{{{found['name']}}}"
            closer = ending or _CLOSERS.get(opener, skipped)
            limit = len(text) if ending or opener in ("$$", "\\[", *_SKIPPED) else paragraph_end
            is_markdown_only = skipped or opener.startswith("\\\\")
            if self._is_latex and is_markdown_only:
                continue
            if not closer or missing.get(closer, -1) >= limit:
                continue
            if opener == "$":
                if not (inside := _TO_DOLLAR.match(text, position, limit)):
                    missing[closer] = limit
                if not inside or (not self._is_latex and _is_money(text, position, inside.end())):
                    continue
                end = inside.end()
            elif (end := text.find(closer, position, limit)) < 0:
                missing[closer] = limit
                continue
            if not skipped:
                yield self._unquoted(position, text[position:end])
            position = end + len(closer)
            self._marked.append((found.start(), position))

    def _bare(self) -> Iterator[Passage]:
        parts, position = [], 0
        for start, end in self._marked:
            parts += self.prose[position:start], "$" * (end - start)
            position = end
        for start, text in bare_arithmetic("".join(parts) + self.prose[position:]):
            if self.place(start)[0] not in self._indented:
                yield Passage(start, text, is_bare=True)


def _is_money(text: str, start: int, end: int) -> bool:
    """Whether the dollar signs before `start` and at `end` are those of two prices."""
    before, after = text[max(start - 2, 0) : start - 1], text[end + 1 : end + 2]
    opens_next = text[end - 1].isspace() and (after.isalpha() or after == "\\")
    return before.isdigit() or after.isdigit() or (text[start].isdigit() and opens_next)


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


@cache
def _markdown() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).disable(["inline", "text_join", "reference"])


def read_document(path: FilePath) -> Document:
    return Document(read_text(path, MAX_BYTES), Path(path).suffix.lower())
