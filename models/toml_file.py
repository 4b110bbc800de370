"""TOML files that people write: numbers as written, known keys, and the line of each."""

import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

from .errors import InputError, case_hint, excerpt
from .files import FilePath, read_text, with_newlines

MAX_BYTES = 1 << 26
MAX_DEPTH = 100
MAX_DIGITS = 4_300
"""Of an integer. It is Python's own limit on decimal ones."""
_KEY = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = re.compile(
    rf"(?:^[ \t\[]*+|[{{,][ \t]*+)(?:{_KEY}[ \t]*+\.[ \t]*+){{{MAX_DEPTH}}}", re.M
)
"""tomllib takes quadratic time and memory over one."""
_TOO_DEEP = f"is nested more than {MAX_DEPTH} deep"
_TOO_LONG = f"has an integer of more than {MAX_DIGITS:,} digits; put it in quotes"
_WORDS = ("true", "false", "inf")

Line = Callable[..., str]
"""From some nested keys to the start of a message about them, such as 'line 7: '."""


def read_table(path: FilePath) -> tuple[dict[str, Any], Line]:
    """A number with a point or an exponent stays text, so that 0.1 can be one tenth."""
    source = with_newlines(read_text(path, MAX_BYTES))
    if _LONG_KEY.search(source):
        raise InputError(_TOO_DEEP)
    try:
        table = tomllib.loads(source, parse_float=lambda digits: digits.replace("_", ""))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"is not valid TOML: {_explained(str(error), source)}") from None
    except ValueError:
        raise InputError(_TOO_LONG) from None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    _check_sizes(table)
    return table, lambda *keys: _line_of(source, keys)


def _explained(message: str, source: str) -> str:
    """tomllib gives the place only in its message."""
    if not (place := re.search(r" \(at line (\d+), column (\d+)\)$", message)):
        return message[:200]
    rest = source.split("\n", line := int(place[1]))[line - 1][int(place[2]) - 1 :]
    word = re.split(r"\b(?<=\w)", rest[:10])[0].lstrip("+-")
    hint = "; write a decimal point" if re.match(r",\d", rest) else case_hint(word, _WORDS)
    hint = hint if rest[:1].isascii() else f"; {excerpt(rest[0])} has no place here"
    return message[: place.start()][:200] + place[0] + hint


def _check_sizes(table: dict[str, Any]) -> None:
    level: list[Any] = [table]
    for _ in range(MAX_DEPTH + 1):
        groups = (group.values() if type(group) is dict else group for group in level)
        values = [value for group in groups for value in group]
        if max((abs(v) for v in values if type(v) is int), default=0) >= 10**MAX_DIGITS:
            raise InputError(_TOO_LONG)
        if not (level := [value for value in values if type(value) in (dict, list)]):
            return
    raise InputError(_TOO_DEEP)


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
            raise InputError(
                f"the key {excerpt(key)} is not one of {', '.join(keys)}{case_hint(key, keys)}"
            )
    return value
