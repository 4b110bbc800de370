"""Inputs, with labels or without: from an .npz or .npy file, a CSV file, or arrays."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from .array_files import read_npy, read_npz
from .delimited import cell_number, cells_in, rows_in, top_lines
from .errors import InputError, excerpt, located
from .files import read_text
from .network.graph import Network, finite_weights
from .numbers import Array, nearest_float

MAX_BYTES = 1 << 30
_NUMERIC = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d")
_UNUSUAL = re.compile(r"[^-+.,0-9eE ]")
_LABEL_NAMES = {"label", "class", "target"}


@dataclass(frozen=True, eq=False)
class Dataset:
    inputs: Array
    """A flat row for each point."""
    classes: Array | None
    """For each point, the output that should be largest. None if there are no labels."""
    labels: tuple[Any, ...]
    """What the user calls each output."""
    is_rounded: bool
    """Whether some decimal had to be taken to the nearest float64."""

    @cached_property
    def digest(self) -> str:
        classes = np.full(len(self.inputs), -1) if self.classes is None else self.classes
        digest = hashlib.sha256(f"{len(classes)}\n".encode())
        digest.update(classes.astype("<i8").tobytes())
        for row in self.inputs:
            digest.update((row + 0.0).astype("<f8").tobytes())
        return digest.hexdigest()


def read_dataset(source: Any, network: Network, labelled: bool | None = None) -> Dataset:
    """If `labelled` is None, the data must show by itself whether it has labels."""
    is_file, lines = isinstance(source, str | os.PathLike), None
    with located(source) if is_file else nullcontext():
        if is_file and Path(source).suffix.lower() == ".npz":
            x, y = _in_npz(read_npz(source), labelled)
        elif is_file and Path(source).suffix.lower() == ".npy":
            x, y = read_npy(source), None
        elif is_file:
            x, y, lines = _read_csv(read_text(source, MAX_BYTES), network.inputs, labelled)
        elif labelled is not False and _is_pair(source, network):
            x, y = source
        elif isinstance(source, tuple | list) or hasattr(source, "__array__"):
            x, y = source, None
        else:
            raise InputError("data is a path, an array of inputs, or a pair of inputs and labels")
        if labelled and y is None:
            raise InputError("has no labels")
        inputs = flat_inputs(x, network, partial(_place, lines=lines))
        labels = output_names(network)
        classes = None if y is None else _classes(y, labels, len(inputs), lines)
    return Dataset(inputs, classes, labels, lines is not None and has_decimals(inputs))


def has_decimals(inputs: Array) -> bool:
    """Whether some of these, which were read from text, may have been rounded."""
    return bool((inputs % 2.0**-20).any())


def output_names(network: Network) -> tuple[Any, ...]:
    labels = (network.tail and network.tail.labels) or tuple(range(network.outputs))
    if not len(labels) == len(set(labels)) == network.outputs:
        raise InputError("the model's list of classes does not name each output once")
    return labels


def _in_npz(arrays: dict[str, Array], labelled: bool | None) -> tuple[Array, Array | None]:
    if len(arrays) == 1 and "y" not in arrays:
        return next(iter(arrays.values())), None
    if "x" in arrays and (labelled is False or "y" in arrays):
        return arrays["x"], None if labelled is False else arrays["y"]
    held = excerpt(", ".join(arrays), 80)
    raise InputError(f"needs the arrays x and y, or one array alone, but holds {held}")


def _is_pair(source: Any, network: Network) -> bool:
    """As against a list of two inputs."""
    if not isinstance(source, tuple | list) or len(source) != 2:
        return False
    rows = source[0] if isinstance(source[0], tuple | list | np.ndarray) else ()
    is_flat = getattr(rows, "ndim", 1) == 1 and len(rows) > 0 and all(map(np.isscalar, rows))
    return network.inputs == 1 or not is_flat


def _classes(y: Any, labels: tuple[Any, ...], count: int, lines: list[int] | None) -> Array:
    given, places = _labels(y, len(labels)), {label: k for k, label in enumerate(labels)}
    if count != len(given):
        raise InputError(f"has {count:,} inputs, but {len(given):,} labels")
    for row, label in enumerate(given):
        if label not in places:
            is_counted = labels == tuple(range(len(labels)))
            known = f"from 0 to {len(labels) - 1}" if is_counted else f"one of {excerpt([*labels])}"
            raise InputError(f"{_place(row, lines)}: the label {excerpt(label)} is not {known}")
    return np.array([places[label] for label in given])


def _refuse_masks(values: Any) -> None:
    """NumPy would take whatever lies under a mask."""
    parts = values if isinstance(values, list | tuple) else [values]
    if any(hasattr(part, "mask") and np.ma.is_masked(part) for part in parts):
        raise InputError("has masked entries; fill them in, or leave their rows out")


def _place(row: int, lines: list[int] | None) -> str:
    return f"row {row}" if lines is None else f"line {lines[row]}"


def flat_inputs(x: Any, network: Network, place: Callable[[int], str]) -> Array:
    """Rows keep their own type, since a test set in float64 may be eight times its file."""
    _refuse_masks(x)
    if not isinstance(x, list | tuple):
        x = np.asarray(x)
    if getattr(x, "ndim", 1) == 0 or not len(x):
        raise InputError("holds no points")
    for row, entries in enumerate(x):
        with located(place(row)):
            try:
                point = np.asarray(entries)
            except ValueError:
                raise InputError("is not a rectangular array") from None
            network.check_shape(point.shape)
            if point.dtype.kind not in "biuf":
                raise InputError("does not hold real numbers")
            may_round = point.dtype.itemsize > 4 and point.dtype != np.float64
            if may_round or not np.isfinite(point).all():
                finite_weights(point)
    return (
        x.reshape(len(x), -1)
        if isinstance(x, np.ndarray)
        else np.array([np.ravel(point) for point in x])
    )


def _labels(y: Any, classes: int) -> list[Any]:
    _refuse_masks(y)
    labels = np.asarray(y, object)
    if (
        labels.ndim == 2
        and labels.shape[1] == classes
        and ((labels == 1).sum(axis=1) == 1).all()
        and ((labels == 0) | (labels == 1)).all()
    ):
        return (labels == 1).argmax(axis=1).tolist()
    if labels.ndim < 1 or labels.size != len(labels):
        raise InputError(
            f"needs one label for each point, not an array of shape {list(labels.shape)}"
        )
    return [label if np.isscalar(label) else str(label) for label in labels.ravel()]


def _numbers(cells: list[str], delimiter: str) -> Array:
    text = " ".join(cells)
    if delimiter != "," and "." not in text:
        cells = [cell.replace(",", ".") for cell in cells]
    if not _UNUSUAL.search(text):
        with suppress(ValueError):
            return np.array(cells, float)
    return np.array([nearest_float(cell_number(cell)) for cell in cells])


def _read_csv(
    text: str, inputs: int, labelled: bool | None
) -> tuple[Array, list[Any] | None, list[int]]:
    """The first row's width says whether there are labels, if the caller does not."""
    # A controller may well observe a target.
    label_names = _LABEL_NAMES - {"target"} if labelled is False else _LABEL_NAMES
    start, delimiter, names_label = _first_row(text, label_names, inputs)
    if names_label and labelled is False:
        raise InputError("its header says that the first column is a label; take that column out")
    has_labels, rows, numbers = names_label or labelled, [], []
    for line, cells in rows_in(text, start, delimiter):
        filled = len(cells)
        while not cells[filled - 1]:
            filled -= 1
        numbers.append(line)
        has_labels = filled != inputs if has_labels is None else has_labels
        del cells[max(filled, inputs + has_labels) :]
        with located(f"line {line}"):
            if len(cells) != inputs + has_labels:
                wanted = f"{'a label and ' * has_labels}{inputs} inputs"
                raise InputError(f"has {len(cells)} cells, not {wanted}")
            rows.append(_numbers(cells, delimiter))
    table = np.array(rows, ndmin=2)
    first = [int(cell) if cell.is_integer() else cell for cell in table[:, :1].ravel().tolist()]
    if not has_labels and labelled is None and all(isinstance(cell, int) for cell in first):
        raise InputError(
            f"has {inputs} columns, of which the first could be labels, though the network takes "
            f"{inputs} inputs. If these are inputs alone, say so with --no-labels"
        )
    return (table[:, 1:], first, numbers) if has_labels else (table, None, numbers)


def _first_row(text: str, label_names: set[str], inputs: int) -> tuple[int, str, bool]:
    """Lines of words above the numbers are a title or a header, which may name a label."""
    has_header = names_label = False
    for number, line in top_lines(text):
        delimiter = next((mark for mark in ";\t|," if mark in line.strip()), " ")
        first, *rest = (cell.lower() for cell in cells_in(line, delimiter))
        counted = rest in ([str(k + start) for k in range(len(rest))] for start in (0, 1))
        if counted and [first, *rest[:1]] == ["0", "1"] and not has_header:
            raise InputError(f"line {number}: may be a header or a point; add a header in words")
        # A title may end in a year, but a row with a word for its label must not pass for one.
        may_be_row = rest and not counted and (" " not in first or len(rest) == inputs)
        if _NUMERIC.match(first) or (may_be_row and all(map(_NUMERIC.match, rest))):
            return number - 1, delimiter, names_label
        if delimiter != " " and first not in label_names and label_names & set(rest):
            raise InputError(f"line {number}: the label must be the first column")
        has_header |= delimiter != " " and bool(first)
        names_label |= first in label_names
    raise InputError("has no rows of numbers")
