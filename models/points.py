"""One input of a network, as typed or saved."""

import os
import re
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from .array_files import read_npy
from .delimited import TITLE_LINES, cell_number, lines_in
from .errors import InputError, excerpt, located
from .files import read_text
from .network.graph import MAX_TENSOR_SIZE
from .numbers import Array, each, rational

MAX_BYTES = 1 << 28
_WORD = re.compile(r"[^][()\s;,\"]+")
_WORD_WITH_COMMAS = re.compile(r"[^][()\s;\"]+")
_TITLE = re.compile(r"[\s\"#,;]*+(?:(?!(?:nan|inf|infinity)\b)[^\W\d]|\Z)", re.I)


def read_point(source: Any, inputs: int) -> Array:
    """Flat and exact: from numbers, from text such as "0.5, 2.5", or from a text or .npy file.

    `inputs` is how many numbers there should be, which may explain a fault.
    """
    if not isinstance(source, str | os.PathLike):
        with located("the point"):
            return each(rational, np.ravel(np.asarray(source, object)))
    if (
        isinstance(source, str)
        and not os.path.exists(source)
        and re.fullmatch(r"[^,]*,.*|[][()\d\s.;/eE+-]+", source)
    ):
        with located("the point"):
            return _listed(source, inputs)
    with located(source):
        if Path(source).suffix.lower() == ".npy":
            return each(rational, _few(read_npy(source).ravel()).astype(object))
        text = read_text(source, MAX_BYTES)
        title = takewhile(_TITLE.match, islice(lines_in(text), TITLE_LINES))
        return _listed(text[sum(map(len, title)) :] or text, inputs)


def _few(entries: Any) -> Any:
    if len(entries) > MAX_TENSOR_SIZE:
        raise InputError(f"holds more than the limit of {MAX_TENSOR_SIZE:,} numbers")
    return entries


def _words(pattern: re.Pattern[str], text: str) -> list[str]:
    return _few([word[0] for word in islice(pattern.finditer(text), MAX_TENSOR_SIZE + 1)])


def _listed(text: str, inputs: int) -> Array:
    """Between semicolons, a comma is a decimal one."""
    words = _words(_WORD_WITH_COMMAS if ";" in text else _WORD, text)
    if len(words) > inputs == len(_words(_WORD_WITH_COMMAS, text)):
        raise InputError(
            f"has {len(words):,} numbers for {inputs:,} inputs; if its commas are decimal ones, "
            "put semicolons between the numbers"
        )
    if len(words) > 1 and (debit := re.search(r"\(\d[\d.]*+\)", text)):
        raise InputError(f"{excerpt(debit[0])} may be negative; write it without brackets")
    return np.array([cell_number(word.replace(",", ".")) for word in words], object)
