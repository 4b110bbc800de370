"""A proof about a network, as data. docs/certificates.md gives the meaning of each field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ..numbers import Array, Rational, parse_number
from ..sparse import owned_by
from .activations import Ramp


@dataclass(frozen=True)
class Method:
    """How neurons are bounded: by intervals, by lines with slopes from a ramp, or by both."""

    intervals: bool
    ramp: Ramp | None


RANGE_METHODS = {
    "interval": Method(intervals=True, ramp=None),
    "zonotope": Method(intervals=False, ramp=(0.0, 1.0)),
    "linear": Method(intervals=True, ramp=(63 / 128, 65 / 128)),
}


@dataclass(frozen=True, eq=False)
class Entries:
    """A sparse matrix, sorted by row: value[k] stands at (row[k], column[k])."""

    row: Array
    column: Array
    value: Array

    def dense(self, rows: Array, width: int, default: float) -> Array:
        """The first `width` columns of the given rows."""
        matrix = np.full((len(rows), width), default)
        which, entry = owned_by(self.row, rows)
        fits = self.column[entry] < width
        matrix[which[fits], self.column[entry[fits]]] = self.value[entry[fits]]
        return matrix


@dataclass(frozen=True, eq=False)
class Hints:
    """The free choices of the proof rule, a row for each refutation.

    A slope of NaN asks for the default. `slopes` and `pushes` have a column for each variable.
    """

    multipliers: Array
    slopes: Array | None = None
    pushes: Array | None = None


@dataclass(frozen=True)
class ExactSplit:
    variable: int
    point: Rational


@dataclass(frozen=True)
class ExactLeaf:
    multipliers: Sequence[Rational]
    slopes: Mapping[int, Rational] = field(default_factory=dict)
    pushes: Mapping[int, Rational] = field(default_factory=dict)


ExactSteps = Sequence[ExactSplit | ExactLeaf]
"""A tree in preorder: a split, the steps below its point, then the steps above."""


@dataclass(frozen=True, eq=False)
class ProofTree:
    ramp: Ramp
    exact: Mapping[int, Mapping[int, ExactSteps]]
    """By node, then by disjunct."""
    roots: Array
    children: Array
    split_variable: Array
    split_point: Array
    refutation_node: Array
    refutation_disjunct: Array
    multipliers: Entries
    slopes: Entries
    pushes: Entries
    cuts: Entries

    def encode(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays: dict[str, Array] = {}
        for name, table in vars(self).items():
            if isinstance(table, Entries):
                arrays |= {f"{name}_{part}": array for part, array in vars(table).items()}
            elif isinstance(table, np.ndarray):
                arrays[name] = table
        exact = [
            {"node": node, "disjunct": disjunct, "steps": [_encode_step(s) for s in steps]}
            for node, proofs in self.exact.items()
            for disjunct, steps in proofs.items()
        ]
        return {"ramp": list(self.ramp), "exact": exact}, arrays


def decode_tree(body: Mapping[str, Any], arrays: Mapping[str, Array]) -> ProofTree:
    """Raises KeyError, TypeError or ValueError if the data has another form."""
    exact: dict[int, dict[int, ExactSteps]] = {}
    for proof in body["exact"]:
        steps = [_decode_step(step) for step in proof["steps"]]
        exact.setdefault(whole(proof["node"]), {})[whole(proof["disjunct"])] = steps

    def array(name: str) -> Array:
        real = name.endswith(("_point", "_value"))
        if arrays[name].dtype.kind != ("f" if real else "i"):
            raise TypeError(f"{name} has the wrong type")
        return arrays[name].astype(np.float64 if real else np.int64, casting="safe")

    tables: dict[str, Any] = {
        f.name: Entries(*(array(f"{f.name}_{part.name}") for part in fields(Entries)))
        if f.type is Entries
        else array(f.name)
        for f in fields(ProofTree)[2:]
    }
    start, end = body["ramp"]
    return ProofTree((float(start), float(end)), exact, **tables)


def whole(value: Any) -> int:
    if type(value) is not int or value < 0:
        raise ValueError("an index is not a whole number")
    return value


def _encode_step(step: ExactSplit | ExactLeaf) -> dict[str, Any]:
    if isinstance(step, ExactSplit):
        return {"variable": step.variable, "point": str(step.point)}
    return {
        "multipliers": [str(value) for value in step.multipliers],
        "slopes": [[variable, str(value)] for variable, value in step.slopes.items()],
        "pushes": [[variable, str(value)] for variable, value in step.pushes.items()],
    }


def _decode_step(step: Mapping[str, Any]) -> ExactSplit | ExactLeaf:
    if "variable" in step:
        return ExactSplit(whole(step["variable"]), parse_number(step["point"]))
    slopes, pushes = (
        {whole(variable): parse_number(value) for variable, value in step[name]}
        for name in ("slopes", "pushes")
    )
    return ExactLeaf([parse_number(value) for value in step["multipliers"]], slopes, pushes)
