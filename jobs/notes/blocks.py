"""The lines of a document's `soundly` blocks, which share their names."""

import math
import re
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from ...models.errors import InputError, case_hint, excerpt
from ...models.notes.blocks import BadLine, Definition, Statement, parse_line
from ...models.notes.documents import Document, Passage
from ...models.notes.trees import Node, NotUnderstood
from ...models.reals import TooLarge, Undecided, Undefined
from ...verify.notes.evaluation import Evaluator, Work
from ...verify.notes.judging import Finding
from ...verify.notes.readings import judged
from .claims import Claim, Problem, under_strict
from .functions import names_for
from .time_limit import within

SECONDS = 60
"""For one link, or one definition, in a run with no deadline."""
_UNCHECKED = (NotUnderstood, TooLarge, Undecided, Undefined)
_COMMENT = re.compile(r'("[^"]*")|#.*')
_DEFINES = re.compile(r"\s*(\w+)\s*(?:\([^()]*\)\s*)?:=")


class _Worksheet:
    def __init__(self, document: Document, file: str, strict: bool, deadline: float) -> None:
        self.document, self.file, self.strict, self.deadline = document, file, strict, deadline
        self.names, self.work = names_for(Path(file).parent), Work()
        self.broken: set[str] = set()

    @property
    def seconds(self) -> float:
        return SECONDS if self.deadline == math.inf else max(self.deadline - time.monotonic(), 1e-3)

    def evaluator(self, line: Passage, trees: Any, symbols: tuple[str, ...] = ()) -> Evaluator:
        """It holds the names as they are now, so a later definition changes no earlier function."""
        used = sorted(set().union(*map(Node.free_names, trees)) - set(symbols))
        for name in used:
            if name in self.broken:
                raise NotUnderstood(f"it needs {name}, whose definition failed")
            if name not in self.names:
                column = len(re.split(rf"(?<!\w){name}(?!\w)", line.text)[0])
                hint = case_hint(name, [*symbols, *self.names])
                raise BadLine(f"{excerpt(name)} is not defined by := or by `for all`{hint}", column)
        self.work.renew()
        return Evaluator({name: self.names[name] for name in used}, self.work)

    def run(self, line: Passage) -> Iterator[Claim | Problem]:
        try:
            parsed = parse_line(line.text)
            if isinstance(parsed, Definition):
                evaluate = self.evaluator(line, [parsed.value])
                self.names[parsed.name] = within(self.seconds, partial(evaluate, parsed.value))
                self.broken.discard(parsed.name)
            else:
                yield from self.claims(parsed, line)
        except (InputError, RecursionError) as error:
            if defined := _DEFINES.match(line.text):
                self.broken.add(defined[1])
            column = error.column if isinstance(error, BadLine) else _indent(line)
            fault = str(error) if isinstance(error, InputError) else "its calls go too deep"
            yield Problem(self.file, *self.document.place(line.start + column), fault)

    def claims(self, statement: Statement, line: Passage) -> Iterator[Claim]:
        sides, relations, columns = statement.chain
        given = [side for chain in statement.hypotheses for side in chain.sides]
        edges = [(0, 0), *columns, (len(line.text), 0)]
        for index, (left, right) in enumerate(pairwise(sides)):
            try:
                evaluate = self.evaluator(line, [left, right, *given], statement.symbols)
                link = left, relations[index], right
                found = within(self.seconds, partial(_finding, *link, statement, evaluate))
            except _UNCHECKED as error:
                found = Finding("unchecked", reason=str(error))
            found = under_strict(found, relations[index]) if self.strict else found
            text = _COMMENT.sub(r"\1", line.text[edges[index][1] : edges[index + 2][0]])
            place = self.document.place(line.start + columns[index][0])
            yield Claim(self.file, *place, " ".join(text.split()), *found[:3], "block")


def _finding(
    left: Node, relation: str, right: Node, statement: Statement, evaluate: Evaluator
) -> Finding:
    if not statement.symbols:
        return judged(left, relation, right, evaluate)
    from .symbolic import judge_for_all

    try:
        return judge_for_all(left, relation, right, statement, evaluate)
    except InputError as error:
        return Finding("unchecked", reason=f"it cannot be put in symbols: {error}")


def _indent(line: Passage) -> int:
    return len(line.text) - len(line.text.lstrip())


def _statements(document: Document) -> Iterator[Passage]:
    """While a bracket is open, a line that is indented further goes on with the one before."""
    groups: list[list[Passage]] = []
    depth = 0
    for line in document.block_lines:
        if code := _COMMENT.sub(r"\1", line.text).strip():
            if depth <= 0 or _indent(line) <= _indent(groups[-1][0]):
                groups.append([])
                depth = 0
            groups[-1].append(line)
            depth += sum(map(code.count, "([")) - sum(map(code.count, ")]"))
    for lines in groups:
        yield Passage(lines[0].start, document.text[lines[0].start : lines[-1].end])


def check_blocks(
    document: Document, file: str, strict: bool, deadline: float
) -> Iterator[Claim | Problem]:
    worksheet = _Worksheet(document, file, strict, deadline)
    for line in _statements(document):
        yield from worksheet.run(line)
