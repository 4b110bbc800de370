"""A case: requirements, each with the job that shows it. docs/reports.md has the format."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .errors import InputError, case_hint, excerpt, located
from .files import FilePath
from .numbers import Rational, nearest_float, rational
from .toml_file import as_table, read_table

MAX_REQUIREMENTS = 1000
_ID = re.compile(r"[^\W_][\w.-]{0,59}")
_MISLEADING = r"[≤≥≠]|[<>=](?: |-?\d)|(?:^| )(?:[-+−*·]|in [\[(]|[XY]_?[\d₀-₉]+$)|^[.,]?\d"
_MISLEADING_UNIT = rf"(?!^1/)(?:{_MISLEADING})|,|\b(?:and|or)\b"
"""Names and units stand in claims, so they may not add a number, a relation or a clause to one."""


def _of_type(what: str, *types: type) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if type(value) not in types:
            raise InputError(f"expected {what}, not {excerpt(value)}")
        return value

    return read


def _list_of(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Or one alone."""
    return lambda value: [*map(read, value)] if isinstance(value, list) else read(value)


def _table_of(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: {key: read(part) for key, part in as_table(value).items()}


_FLAG, _WHOLE = _of_type("true or false", bool), _of_type("a whole number", int)
_TEXT, _NUMBER = _of_type("text", str), _of_type("a number", int, str)
_STATE = _of_type("a name", int, str)


def _seconds(value: Any) -> float:
    return nearest_float(rational(_NUMBER(value)))


_OPTIONS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("float32", "average", "minimise", "strict", "labels"), _FLAG),
    **dict.fromkeys(("frontier", "occupancy"), _FLAG),
    **dict.fromkeys(("seed", "horizon", "steps"), _WHOLE),
    **dict.fromkeys(("output", "method", "solver", "query", "of", "by"), _TEXT),
    **dict.fromkeys(("box", "props", "observations"), _TEXT),
    **dict.fromkeys(("within", "delta", "norm", "discount", "temperature", "precision"), _NUMBER),
    **dict.fromkeys(("eps", "clip", "point"), _list_of(_NUMBER)),
    **dict.fromkeys(("safety", "failure", "target"), _list_of(_STATE)),
    **dict.fromkeys(("timeout", "effort"), _seconds),
    "sweep": _list_of(_list_of(_NUMBER)),
    "activation": _list_of(_TEXT),
    "margin": _list_of(_WHOLE),
    "budget": _table_of(_NUMBER),
    "const": _table_of(_of_type("a number, true or false", int, str, bool)),
    "start": lambda value: (_table_of(_NUMBER) if isinstance(value, dict) else _STATE)(value),
}
_OBJECTIVE = "query discount horizon average temperature safety of minimise const start timeout"
JOBS = {
    "certify": ("network property", "float32 activation output timeout seed"),
    "bounds": ("network property", "method activation output timeout"),
    "lipschitz": (
        "network",
        "method solver margin box point within activation output timeout seed",
    ),
    "contraction": ("network", "activation timeout seed"),
    "robustness": (
        "network data",
        "eps delta labels norm clip effort activation output timeout seed",
    ),
    "solve": ("model", f"{_OBJECTIVE} props precision budget frontier occupancy method"),
    "evaluate": (
        "model policy",
        f"{_OBJECTIVE} failure observations eps sweep effort output activation",
    ),
    "path": ("model", "target by const start"),
    "shield": ("model", "failure const start"),
    "reach": ("loop", "steps timeout seed"),
    "check": ("notes", "strict timeout"),
    "prove": ("theorems", "timeout"),
}
"""For each, the keys of its inputs, and those of its options."""
MEASURING = ("lipschitz", "contraction", "robustness", "solve", "evaluate")
_LIMITS = {"at_least": ">=", "at_most": "<="}
FILE_OPTIONS = ("box", "props", "observations")


class Quantity(NamedTuple):
    name: str
    unit: str = ""


Names = tuple[tuple[Quantity, ...], tuple[Quantity, ...]]
"""Of a network's inputs, and of its outputs."""


@dataclass(frozen=True)
class Requirement:
    id: str
    text: str
    job: str
    inputs: tuple[str, ...]
    options: Mapping[str, Any]
    """A file, here or in `inputs`, is named as from the working folder."""
    limits: Mapping[str, Rational]
    """On the job's number, by relation."""
    names: Names
    written: Mapping[str, Any]
    """The keys that describe the job, as the file has them."""

    @property
    def is_list(self) -> bool:
        """Whether its one input is a list of instances to certify."""
        return self.job == "certify" and len(self.inputs) == 1

    @property
    def scripts(self) -> list[str]:
        return [given for given in self.inputs if self.job == "prove" and _is_script(given)]


@dataclass(frozen=True)
class Case:
    path: Path
    title: str
    requirements: tuple[Requirement, ...]
    tour: bool
    """Whether its report teaches, and so ends with the explorers."""


def _is_script(name: str) -> bool:
    return name.lower().endswith(".py") or "/" in name or os.sep in name


def read_case(path: FilePath) -> Case:
    with located(path):
        table, _ = read_table(path)
        as_table(table, ("title", "tour", "names", "requirement"))
        listed, folder = table.get("requirement"), Path(path).parent
        if not isinstance(listed, list) or not 0 < len(listed) <= MAX_REQUIREMENTS:
            raise InputError(f"needs from 1 to {MAX_REQUIREMENTS:,} tables headed [[requirement]]")
        with located("names"):
            names = {
                os.path.normpath(file): _names(file, given)
                for file, given in as_table(table.get("names", {})).items()
            }
        found: dict[str, Requirement] = {}
        for number, given in enumerate(listed, 1):
            label = given.get("id") if isinstance(given, dict) else None
            with located(f"requirement {number if label is None else excerpt(label)}"):
                requirement = _requirement(as_table(given), folder, names)
                if found.setdefault(requirement.id.casefold(), requirement) is not requirement:
                    raise InputError("an earlier requirement has that ID")
        used = {os.path.normpath(r.written.get("network", "")) for r in found.values()}
        for file in sorted(names.keys() - used):
            raise InputError(f"names: no requirement has the network {excerpt(file)}")
        title = _value(table, "title", _TEXT) if "title" in table else Path(path).name
        tour = "tour" in table and _value(table, "tour", _FLAG)
    return Case(Path(path), title, tuple(found.values()), tour)


def _value(table: Mapping[str, Any], key: str, read: Callable[[Any], Any]) -> Any:
    if key not in table:
        raise InputError(f"needs the key {key}{case_hint(key, table)}")
    with located(key):
        return read(table[key])


def _names(file: str, given: Any) -> Names:
    def quantity(entry: Any) -> Quantity:
        table = as_table({"name": entry} if isinstance(entry, str) else entry, ("name", "unit"))
        name, unit = _value(table, "name", _TEXT), _value({"unit": ""} | dict(table), "unit", _TEXT)
        if not name.strip() or max(len(name), len(unit)) > 80:
            raise InputError("a name has 1 to 80 characters, and a unit up to 80")
        name, unit = " ".join(name.split()), " ".join(unit.split())
        for text, pattern in ((name, _MISLEADING), (unit, _MISLEADING_UNIT)):
            if re.search(pattern, text):
                raise InputError(f"{excerpt(text)} could be misread as part of a formula")
        return Quantity(name, unit)

    def side(entries: Any) -> tuple[Quantity, ...]:
        return tuple(map(quantity, _of_type("a list", list)(entries)))

    with located(excerpt(file)):
        table = {"inputs": [], "outputs": []} | dict(as_table(given, ("inputs", "outputs")))
        inputs, outputs = _value(table, "inputs", side), _value(table, "outputs", side)
        if len({name for name, _ in inputs + outputs}) < len(inputs + outputs):
            raise InputError("two of its inputs and outputs have one name")
    return inputs, outputs


def _requirement(table: Mapping[str, Any], folder: Path, names: Mapping[str, Names]) -> Requirement:
    def placed(name: str) -> str:
        is_environment = name.startswith("gym:") and name == table.get("model")
        if is_environment or (job == "prove" and not _is_script(name)):
            return name
        if not os.path.exists(folder / name):
            raise InputError(f"{folder / name}: there is no such file")
        if not (os.path.isfile(folder / name) or os.path.isdir(folder / name)):
            raise InputError(f"{folder / name}: is not a regular file")
        return str(folder / name)

    label = str(_value(table, "id", _STATE))
    if not _ID.fullmatch(label):
        raise InputError("an ID names a file, so it has up to 60 letters, digits, and . - or _")
    if not (text := " ".join(_value(table, "text", _TEXT).split())):
        raise InputError("its text is empty")
    if (job := _value(table, "job", _TEXT).lower()) not in JOBS:
        raise InputError(f"the job {excerpt(job)} is not one of {', '.join(JOBS)}")
    files, keys = (words.split() for words in JOBS[job])
    files = ["instances"] if job == "certify" and "instances" in table else files
    as_table(table, ("id", "text", "job", *files, *keys, *(_LIMITS if job in MEASURING else ())))
    inputs: list[str] = []
    for key in files:
        given = _value(table, key, _list_of(_TEXT) if job in ("check", "prove") else _TEXT)
        inputs += map(placed, [given] if isinstance(given, str) else given)
    if not inputs:
        raise InputError(f"{files[0]}: the list is empty")
    wanted = [key for key in keys if key in table or (job, key) == ("path", "target")]
    options = {key: _value(table, key, _OPTIONS[key]) for key in wanted}
    point_file = ["point"] if isinstance(options.get("point"), str) else []
    options |= {key: placed(options[key]) for key in (*FILE_OPTIONS, *point_file) if key in options}
    limits = {
        relation: _value(table, key, lambda value: rational(_NUMBER(value)))
        for key, relation in _LIMITS.items()
        if key in table
    }
    if limits and job == "robustness" and "eps" not in options:
        raise InputError("a limit on the share of robust points needs an eps")
    written = {key: value for key, value in table.items() if key not in ("id", "text", "job")}
    named = names.get(os.path.normpath(table.get("network", "")), ((), ()))
    return Requirement(label, text, job, tuple(inputs), options, limits, named, written)
