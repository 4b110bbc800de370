"""A list of instances in VNN-COMP's form: a network, a property and a timeout on each line."""

import csv
import io
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .delimited import MAX_BYTES, TITLE_LINES, cell_number
from .errors import InputError, excerpt, located
from .files import FilePath, read_text
from .numbers import nearest_float

_FILES = [re.compile(rf"\.({kind})(\.\w+)?$", re.I) for kind in ("onnx|npz|mat", "vnnlib|smt2")]
NETWORK_FILE = _FILES[0]
_NAMES = [
    re.compile(rf"(?:{words})s?(?:[\W_]+(?:file|path|name|in|s|sec|secs|seconds))*\W*", re.I)
    for words in (
        "onnx|net|network|model",
        "vnn.?lib|prop|property|spec|specification|query",
        "time.?out|time.?limit|limit",
    )
]


@dataclass(frozen=True)
class Instance:
    """The cells are as written, so that a bad one is that row's error alone."""

    line: int
    folder: Path
    network: str
    property: str
    timeout: str
    has_semicolons: bool
    """Then a point may mark thousands."""

    def path(self, cell: str) -> Path:
        """The competition lists its files without the .gz that they are published with."""
        if not cell or "\0" in cell:
            raise InputError("needs the paths of a network and a property")
        spellings = [self.folder / text for text in (cell, cell.replace("\\", "/"))]
        spellings += [Path(f"{path}.gz") for path in spellings]
        return next(filter(os.path.exists, spellings), spellings[0])

    def seconds(self) -> float | None:
        if self.timeout.lower() in ("", "inf"):
            return None
        with located("the timeout"):
            if self.has_semicolons and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", self.timeout):
                raise InputError(f"{excerpt(self.timeout)} is ambiguous; write whole seconds")
            if not (seconds := nearest_float(cell_number(self.timeout))) > 0:
                raise InputError(f"{excerpt(self.timeout)} is not a positive number of seconds")
        return seconds


def read_instances(path: FilePath) -> list[Instance]:
    """Paths are taken from the list's own folder. Further columns are ignored."""
    with located(path):
        lines = io.StringIO(read_text(path, MAX_BYTES), newline="").readlines()
        start, delimiter, columns = _layout(lines, folder := Path(path).parent)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        instances, line = [], start
        try:
            for cells in reader:
                first, line = line + 1, start + reader.line_num
                cells = [cell.strip() for cell in cells]
                if not any(cells) or cells[0].startswith("#") or _header(cells):
                    continue
                network, property, timeout = (
                    cells[k] if 0 <= k < len(cells) else "" for k in columns
                )
                if "\n" in network + property + timeout:
                    raise InputError(f"line {first}: a cell spans several lines; close its quote")
                instances.append(
                    Instance(first, folder, network, property, timeout, delimiter == ";")
                )
        except csv.Error as error:
            raise InputError(f"line {line + 1}: {error}; is a quote misplaced?") from None
        if not instances:
            raise InputError("lists no instances")
    return instances


def _place(matches: Callable[[str], object], cells: list[str]) -> int:
    return next((k for k, cell in enumerate(cells) if matches(cell)), -1)


def _header(cells: list[str]) -> list[int] | None:
    network, property, timeout = (_place(name.fullmatch, cells) for name in _NAMES)
    if min(network, property) < 0:
        return None
    return [network, property, 2 if timeout < 0 and max(network, property) == 1 else timeout]


def _layout(lines: list[str], folder: Path) -> tuple[int, str, list[int]]:
    """Where the instances start, their delimiter, and their three columns."""
    for number, line in enumerate(lines[:TITLE_LINES]):
        if line.lstrip().startswith("#"):
            continue
        splits = {mark: [cell.strip() for cell in next(_cells(line, mark), [])] for mark in ";\t|,"}
        for mark, cells in splits.items():
            if columns := _header(cells):
                return number + 1, mark, columns
            network, property = (_place(kind.search, cells) for kind in _FILES)
            if min(network, property) >= 0 and network != property:
                return number, mark, [network, property, max(network, property) + 1]
        # An instance with a slip in it must not pass for a title.
        mark, cells = max(splits.items(), key=lambda split: len(split[1]))
        if len(cells) > 1 and _is_no_title(cells, folder):
            return number, mark, [0, 1, 2]
        if len(cells) == 1 and any(kind.search(cells[0].split(" ")[0]) for kind in _FILES):
            raise InputError(f"line {number + 1}: needs network, property, timeout, with commas")
    raise InputError("is not a list of instances, with network, property, timeout on each line")


def _cells(line: str, mark: str) -> Iterator[list[str]]:
    return csv.reader([line[:100_000]], delimiter=mark, skipinitialspace=True)


def _is_no_title(cells: list[str], folder: Path) -> bool:
    names = [cell for cell in cells[:2] if cell]
    is_timed = len(names) == 2 and len(cells) > 2 and re.fullmatch(r"[\d.,]+", cells[2])
    return bool(is_timed and all("." in name for name in names)) or any(
        os.path.isfile(folder / name) or (" " not in name and any(f.search(name) for f in _FILES))
        for name in names
    )
