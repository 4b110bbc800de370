"""TOML files that people write: numbers as written, known keys, and the line of each."""

import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

from .errors import InputError, excerpt
from .files import FilePath, read_text

MAX_BYTES = 1 << 26

Line = Callable[..., str]
"""From some nested keys to the start of a message about them, such as 'line 7: '."""


def read_table(path: FilePath) -> tuple[dict[str, Any], Line]:
    """A number with a point or an exponent stays text, so that 0.1 can be one tenth."""
    source = read_text(path, MAX_BYTES)
    try:
        table = tomllib.loads(source, parse_float=lambda digits: digits.replace("_", ""))
    except ValueError as error:
        raise InputError(f"is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError("is nested too deeply") from None
    return table, lambda *keys: _line_of(source, keys)


def no_line(*keys: object) -> str:
    """The `Line` of dictionaries that come from no file."""
    return ""


def _line_of(source: str, keys: tuple[object, ...]) -> str:
    """tomllib keeps no positions, so look for each key in turn, where a key can stand."""
    position = 0
    for depth, key in enumerate(keys):
        quoted = rf"""["']?{re.escape(str(key))}["']?[ \t]*"""
        patterns = [rf"^[ \t]*{quoted}[.=]", rf"(?:[\[.{{,])[ \t]*{quoted}[\].=]"]
        if depth == 1:
            patterns.insert(0, rf"{re.escape(str(keys[0]))}[ \t]*\.[ \t]*{quoted}[\].=]")
        matches = (re.compile(pattern, re.M).search(source, position) for pattern in patterns)
        if not (match := next(filter(None, matches), None)):
            break
        position = match.start()
    return f"line {source.count(chr(10), 0, position) + 1}: "


def as_table(value: Any, keys: tuple[str, ...] = ()) -> Mapping[Any, Any]:
    """If `keys` are given, any other is an error, so that a misspelt one is never ignored."""
    if not isinstance(value, Mapping):
        raise InputError(f"expected a table, not {excerpt(value)}")
    for key in value if keys else ():
        if key not in keys:
            raise InputError(f"the key {excerpt(key)} is not one of {', '.join(keys)}")
    return value
