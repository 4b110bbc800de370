"""Tables of text, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

from .errors import InputError, excerpt
from .files import FilePath, read_text, write_atomically
from .numbers import Rational, parse_number

MAX_BYTES = MAX_CELLS = 1 << 28
TITLE_LINES = 50
MAX_HEADER = 1 << 20
"""In characters."""
_REMARKS = re.compile("(note|comment|remark|description)s?")
_FORMULA = re.compile(r"['=@]|[+-](?!\d+$)")

Row = dict[str, str | None]
"""By column. A cell is None if its line ends before it."""


def lines_in(text: str) -> Iterator[str]:
    """With their ends. A StringIO would take four bytes for each character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def top_lines(text: str) -> Iterator[tuple[int, str]]:
    """Where a header or the first row may be: lines that are not blank, numbered from 1."""
    return islice((pair for pair in enumerate(lines_in(text), 1) if pair[1].strip()), TITLE_LINES)


def cells_in(line: str, delimiter: str) -> list[str]:
    """Of a line that may be a title, and so need not be well formed."""
    try:
        cells = next(csv.reader([line[:MAX_HEADER]], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def rows_in(text: str, above: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows below line `above` that are not empty, each with the line that it starts on."""
    lines = islice(lines_in(text), above, None)
    if delimiter not in " \t" and '"' in text:
        # The csv module refuses spaces after a closing quote. A doubled quote closes nothing.
        spaced = re.compile(rf'(?<!")"[ \t]++(?=[{delimiter}\r\n]|\Z)')
        lines = (spaced.sub('"', line) for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = above + 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}; is a quote misplaced?") from None


def read_table(path: FilePath, required: Sequence[str], known: str) -> Iterator[tuple[int, Row]]:
    """Each row below the header, with its line. Other columns must match the pattern `known`."""
    text = read_text(path, MAX_BYTES)
    above, delimiter, header = _find_header(text, required)
    counts = Counter(filter(None, header))
    for name, count in counts.items():
        if not (name in required or re.fullmatch(known, name) or _REMARKS.fullmatch(name)):
            raise InputError(f"line {above}: the column {excerpt(name)} is not known")
        if count > 1:
            raise InputError(f"line {above}: the column {excerpt(name)} appears twice")
    wanted = [(k, name) for k, name in enumerate(header) if name and not _REMARKS.fullmatch(name)]
    lacking: Row = {name: None for _, name in wanted}
    for count, (line, cells) in enumerate(rows_in(text, above, delimiter), 1):
        if count * len(wanted) > MAX_CELLS:  # Short rows cost as much as full ones.
            raise InputError(f"has more than the limit of {MAX_CELLS:,} cells")
        if cells[0].lower() == header[0] and _names(cells) == header:
            continue
        # A first column with no name holds the row numbers that pandas and R write.
        if any(cells[k] and not (k < len(header) and header[k]) for k in range(1, len(cells))):
            raise InputError(
                f"line {line}: has more cells than the header has names"
                + "; a decimal comma needs quotes, or semicolons between cells" * (delimiter == ",")
            )
        row = {name: _unquoted(cells[k]) for k, name in wanted[: len(cells)] if k < len(cells)}
        if any(len(cell.splitlines()) > 1 for cell in row.values()):
            raise InputError(f"line {line}: a cell spans several lines; is a quote unclosed?")
        yield line, lacking | row


def _names(cells: Iterable[str]) -> list[str]:
    """In lower case, up to a dot: what follows one is the user's own name."""
    parts = (cell.partition(".") for cell in cells)
    return [kind.lower() + dot + name for kind, dot, name in parts]


def _find_header(text: str, required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in top_lines(text):
        for delimiter in ",;\t|":
            if set(required) <= set(header := _names(cells_in(line, delimiter))):
                if len(line) > MAX_HEADER:
                    raise InputError(
                        f"line {number}: is past the limit of {MAX_HEADER:,} characters"
                    )
                return number, delimiter, header
    raise InputError(f"has no header with the columns {', '.join(required)}")


@lru_cache(1 << 12)
def cell_number(text: str) -> Rational:
    """As parse_number, but also with a decimal comma, a percent sign or a typeset minus."""
    plain = text.replace("\N{MINUS SIGN}", "-").removesuffix("%").strip()
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", plain):
        raise InputError(f"{excerpt(text)} is ambiguous; write it with a decimal point, or none")
    try:
        return parse_number(plain := plain.replace(",", ".")) / (100 if text.endswith("%") else 1)
    except InputError as error:  # It should quote the cell as it was written.
        raise InputError(str(error).replace(excerpt(plain), excerpt(text), 1)) from None


def _unquoted(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell


def write_table(path: FilePath, rows: Iterable[Sequence[str]]) -> None:
    """An apostrophe goes before a cell that a spreadsheet would run. Reading takes it off."""
    stream = io.StringIO()
    quoted = (["'" * bool(_FORMULA.match(cell)) + cell for cell in row] for row in rows)
    csv.writer(stream).writerows(quoted)
    write_atomically(path, stream.getvalue().encode())
