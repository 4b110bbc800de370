"""A proof about a network, as data. docs/certificates.md gives the meaning of each field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ..numbers import Array, Rational, parse_number
from ..sparse import owned_by
from ..stored import short_rationals, whole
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
    "optimised": Method(intervals=True, ramp=(63 / 128, 65 / 128)),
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


FULL_SHARE = 127


@dataclass(frozen=True, eq=False)
class Choices:
    """Slopes for the neurons in `columns`, as 127ths of their range, with a row for each bound.

    A negative share asks for the default. `limits` are those neurons', if narrower than the goal's.
    """

    columns: Array
    shares: Array
    limits: Array | None = None


@dataclass(frozen=True, eq=False)
class Tightening:
    """New limits on one layer. Row k bounds neuron faces[k] // 2, from above if faces[k] is odd."""

    layer: int
    faces: Array
    columns: Array
    shares: Array


@dataclass(frozen=True, eq=False)
class NeuronTree:
    """Split k turns node split_node[k] into nodes 2k + 1 and 2k + 2. A leaf has a row of hints."""

    disjunct: int
    columns: Array
    split_node: Array
    split_column: Array
    split_point: Array
    leaf_node: Array
    multipliers: Array
    shares: Array
    pushes: Entries


Refinement = Tightening | NeuronTree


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
    refinements: Mapping[int, Sequence[Refinement]]
    """By node, in the order taken."""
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
        refinements, arrays = encode_refinements(self.refinements)
        arrays |= _arrays_of(self, "")
        exact = [
            {"node": node, "disjunct": disjunct, "steps": [_encode_step(s) for s in steps]}
            for node, proofs in self.exact.items()
            for disjunct, steps in proofs.items()
        ]
        return {"ramp": list(self.ramp), "exact": exact, "refinements": refinements}, arrays


def encode_refinements(
    by_node: Mapping[int, Sequence[Refinement]],
) -> tuple[list[dict[str, int]], dict[str, Array]]:
    entries, arrays = [], {}
    for node, steps in by_node.items():
        for step in steps:
            arrays |= _arrays_of(step, f"refinement{len(entries)}_")
            subject = "layer" if isinstance(step, Tightening) else "disjunct"
            entries.append({"node": node, subject: getattr(step, subject)})
    return entries, arrays


def _arrays_of(record: Any, prefix: str) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for name, table in vars(record).items():
        if isinstance(table, Entries):
            arrays |= _arrays_of(table, f"{prefix}{name}_")
        elif isinstance(table, np.ndarray):
            arrays[prefix + name] = table.ravel()
    return arrays


def _tables(kind: type, arrays: Mapping[str, Array], prefix: str) -> dict[str, Any]:
    """The fields of a record that are arrays, flat, or sparse tables."""
    tables: dict[str, Any] = {}
    for part in fields(kind):
        name = prefix + part.name
        if part.type is Entries:
            tables[part.name] = Entries(**_tables(Entries, arrays, f"{name}_"))
        elif part.type == Array:
            real = name.endswith(("_point", "_value", "_multipliers"))
            if arrays[name].dtype.kind != ("f" if real else "i"):
                raise TypeError(f"{name} has the wrong type")
            wide = np.float64 if real else np.int8 if part.name == "shares" else np.int64
            tables[part.name] = arrays[name].astype(wide, casting="safe", copy=False)
    return tables


def _decode_refinement(
    entry: Mapping[str, Any], arrays: Mapping[str, Array], prefix: str
) -> Refinement:
    if "layer" in entry:
        tables = _tables(Tightening, arrays, prefix)
        tables["shares"] = tables["shares"].reshape(len(tables["faces"]), len(tables["columns"]))
        return Tightening(whole(entry["layer"]), **tables)
    tables = _tables(NeuronTree, arrays, prefix)
    tables["shares"] = tables["shares"].reshape(len(tables["leaf_node"]), len(tables["columns"]))
    tables["multipliers"] = tables["multipliers"].reshape(len(tables["leaf_node"]), -1)
    return NeuronTree(whole(entry["disjunct"]), **tables)


def decode_refinements(
    body: Mapping[str, Any], arrays: Mapping[str, Array]
) -> dict[int, list[Refinement]]:
    refinements: dict[int, list[Refinement]] = {}
    for number, entry in enumerate(body.get("refinements", ())):
        step = _decode_refinement(entry, arrays, f"refinement{number}_")
        refinements.setdefault(whole(entry["node"]), []).append(step)
    return refinements


def decode_tree(body: Mapping[str, Any], arrays: Mapping[str, Array]) -> ProofTree:
    """Raises KeyError, TypeError or ValueError if the data has another form."""
    exact: dict[int, dict[int, ExactSteps]] = {}
    for proof in body["exact"]:
        short_rationals([step["point"] for step in proof["steps"] if "variable" in step])
        steps = [_decode_step(step) for step in proof["steps"]]
        exact.setdefault(whole(proof["node"]), {})[whole(proof["disjunct"])] = steps
    start, end = body["ramp"]
    refinements, tables = decode_refinements(body, arrays), _tables(ProofTree, arrays, "")
    return ProofTree((float(start), float(end)), exact, refinements, **tables)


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
    slopes, pushes = (_by_variable(step[name]) for name in ("slopes", "pushes"))
    return ExactLeaf(short_rationals(step["multipliers"]), slopes, pushes)


def _by_variable(pairs: Any) -> dict[int, Rational]:
    texts = {whole(variable): text for variable, text in pairs}
    return dict(zip(texts, short_rationals([*texts.values()]), strict=True))
