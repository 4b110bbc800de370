"""Tables of text, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest

from .errors import InputError, excerpt
from .files import FilePath, read_text, write_atomically
from .numbers import Rational, parse_number

MAX_BYTES = 1 << 28
TITLE_LINES = 50
_REMARKS = re.compile("(note|comment|remark|description)s?")
_FORMULA = re.compile(r"['=@]|[+-](?!\d+$)")

Row = dict[str, str | None]
"""By column. A cell is None if its line ends before it."""


def read_table(path: FilePath, required: Sequence[str], known: str) -> Iterator[tuple[int, Row]]:
    """Each row below the header, with its line. Other columns must match the pattern `known`."""
    lines = io.StringIO(read_text(path, MAX_BYTES), newline="").readlines()
    above, delimiter, header = _find_header(lines, required)
    for name in filter(None, header):
        if not (name in required or re.fullmatch(known, name) or _REMARKS.fullmatch(name)):
            raise InputError(f"line {above}: the column {excerpt(name)} is not known")
        if header.count(name) > 1:
            raise InputError(f"line {above}: the column {excerpt(name)} appears twice")
    wanted = {name for name in header if name and not _REMARKS.fullmatch(name)}
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            cells, line = [cell.strip() for cell in cells], above + reader.line_num
            if not any(cells) or (cells[0].lower() == header[0] and _names(cells) == header):
                continue
            pairs = list(zip_longest(header, cells))
            # A first column with no name holds the row numbers that pandas and R write.
            if any(cell and not name for name, cell in pairs[1:]):
                raise InputError(f"line {line}: has more cells than the header has names")
            if any(name in wanted and cell and len(cell.splitlines()) > 1 for name, cell in pairs):
                raise InputError(f"line {line}: a cell spans several lines; is a quote unclosed?")
            yield line, {name: cell and _unquoted(cell) for name, cell in pairs if name in wanted}
    except csv.Error as error:
        raise InputError(
            f"line {above + reader.line_num}: {error}; is a quote misplaced?"
        ) from None


def _names(cells: Iterable[str]) -> list[str]:
    """In lower case, up to a dot: what follows one is the user's own name."""
    parts = (cell.strip().partition(".") for cell in cells)
    return [kind.lower() + dot + name for kind, dot, name in parts]


def _find_header(lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:TITLE_LINES], 1):
        for delimiter in ",;\t|":
            cells = csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True)
            if set(required) <= set(header := _names(next(cells, []))):
                return number, delimiter, header
    raise InputError(f"has no header with the columns {', '.join(required)}")


@lru_cache(1 << 12)
def cell_number(text: str) -> Rational:
    """As parse_number, but also with a decimal comma, a percent sign or a typeset minus."""
    plain = text.replace("\N{MINUS SIGN}", "-").removesuffix("%").strip()
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", plain):
        raise InputError(f"{excerpt(text)} is ambiguous; write it with a decimal point, or none")
    try:
        return parse_number(plain.replace(",", ".")) / (100 if text.endswith("%") else 1)
    except InputError:
        raise InputError(f"{excerpt(text)} is not a number that can be read") from None


def _unquoted(cell: str) -> str:
    return cell[1:] if cell[0] == "'" and _FORMULA.match(cell, 1) else cell


def write_table(path: FilePath, rows: Iterable[Sequence[str]]) -> None:
    """An apostrophe goes before a cell that a spreadsheet would run. Reading takes it off."""
    stream = io.StringIO()
    quoted = (["'" * bool(_FORMULA.match(cell)) + cell for cell in row] for row in rows)
    csv.writer(stream).writerows(quoted)
    write_atomically(path, stream.getvalue().encode())
