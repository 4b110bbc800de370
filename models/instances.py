"""A list of instances in VNN-COMP's form: a network, a property and a timeout on each line."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .delimited import MAX_BYTES, cell_number, cells_in, rows_in, top_lines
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
        text, instances = read_text(path, MAX_BYTES), []
        start, delimiter, columns = _layout(text, folder := Path(path).parent)
        for line, cells in rows_in(text, start, delimiter):
            if cells[0].startswith("#") or _header(cells):
                continue
            network, property, timeout = (cells[k] if 0 <= k < len(cells) else "" for k in columns)
            if "\n" in network + property + timeout:
                raise InputError(f"line {line}: a cell spans several lines; close its quote")
            instances.append(Instance(line, folder, network, property, timeout, delimiter == ";"))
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


def _layout(text: str, folder: Path) -> tuple[int, str, list[int]]:
    """Where the instances start, their delimiter, and their three columns."""
    for number, line in top_lines(text):
        if line.lstrip().startswith("#"):
            continue
        splits = {mark: cells_in(line, mark) for mark in ";\t|,"}
        for mark, cells in splits.items():
            if columns := _header(cells):
                return number, mark, columns
            network, property = (_place(kind.search, cells) for kind in _FILES)
            if min(network, property) >= 0 and network != property:
                return number - 1, mark, [network, property, max(network, property) + 1]
        # An instance with a slip in it must not pass for a title.
        mark, cells = max(splits.items(), key=lambda split: len(split[1]))
        if len(cells) > 1 and _is_no_title(cells, folder):
            return number - 1, mark, [0, 1, 2]
        if len(cells) == 1 and any(kind.search(cells[0].split(" ")[0]) for kind in _FILES):
            raise InputError(f"line {number}: needs network, property, timeout, with commas")
    raise InputError("is not a list of instances, with network, property, timeout on each line")


def _is_no_title(cells: list[str], folder: Path) -> bool:
    names = [cell for cell in cells[:2] if cell]
    is_timed = len(names) == 2 and len(cells) > 2 and re.fullmatch(r"[\d.,]+", cells[2])
    return bool(is_timed and all("." in name for name in names)) or any(
        os.path.isfile(folder / name) or (" " not in name and any(f.search(name) for f in _FILES))
        for name in names
    )
