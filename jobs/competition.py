"""VNN-LIB's standard command line, and the result file of the VNN-COMP competition."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..models.errors import InputError, excerpt
from ..models.files import FilePath, write_atomically
from ..models.network.tails import with_tail
from ..models.numbers import nearest_float
from ..models.property.unsafe_set import Declared, Property
from ..verify.verdict import Verdict
from .certify import Certification, certify
from .inputs import load_network, load_property
from .output import make_folder

_THEORIES = {
    "onnx-opset-versions": "7 22",
    "onnx-element-types": "real float32",
    "vnnlib-versions": "1.0 2.0",
    "hidden-node-theories": "NH",
    "multiple-input-output-theories": "SIO",
    "multiple-network-theories": "SNET",
    "multiple-node-comparison-theories": "MNC",
    "arithmetic-complexity-theories": "LIN",
    "optimised-disjunctive-reasoning": "false",
    "serialise-assignments": "true",
}


def supports(capability: str) -> list[str]:
    if capability == "onnx-operators":
        from ..models.network.onnx_nodes import RULES

        return [name for name in RULES if "." not in name]
    if capability not in _THEORIES:
        known = ", ".join(f"--{name}" for name in ("onnx-operators", *_THEORIES))
        raise InputError(f"the capability {excerpt(capability)} is not one of {known}")
    return _THEORIES[capability].split()


def verify(
    query: FilePath,
    networks: Sequence[str],
    timeout: float | None,
    jobs: int | None,
    folder: FilePath | None,
    listed: bool,
) -> tuple[Certification, str]:
    """The result, and its text: in the standard's form, or if `listed` in that of VNN-LIB 1.0."""
    claim = load_property(query)
    network = load_network(path := _model_path(claim, networks))
    result = replace(certify(network, claim, timeout=timeout, jobs=jobs), inputs=(path, query))
    if (found := result.counterexample) is None:
        timed_out = "timeout" if listed else "timed-out"
        undecided = timed_out if result.reason == "timeout" else "unknown"
        return result, "unsat" if result.verdict == Verdict.PROVED else undecided
    point, outputs = (np.array([*map(nearest_float, side)]) for side in (found.input, found.output))
    if network.tail and network.tail.kind != "argmax":
        with np.errstate(all="ignore"):
            outputs = with_tail(network).evaluate(point)
    values = {"X": point, "Y": outputs}
    flat = {kind: Declared(kind, "real", side.shape) for kind, side in values.items()}
    lines, tensors = ["sat"], claim.declaration.tensors if claim.declaration else flat
    if folder is not None:
        for kind, tensor in tensors.items():
            _serialise(Path(folder), tensor, values[kind])
    elif listed and not claim.declaration:
        pairs = [
            f"({kind}_{i} {_decimal(x)})"
            for kind, side in values.items()
            for i, x in enumerate(side)
        ]
        lines.append("(" + "\n ".join(pairs) + ")")
    else:
        for kind, (name, element, shape) in tensors.items():
            lines += [
                f"{name} {element} [{','.join(map(str, shape))}]",
                *map(_decimal, values[kind]),
            ]
    return result, "\n".join(lines)


def write_result(path: FilePath, text: str) -> None:
    write_atomically(path, f"{text}\n".encode())


def _decimal(value: float) -> str:
    return np.format_float_positional(value, trim="0")


def _model_path(claim: Property, networks: Sequence[str]) -> str:
    """A VNN-LIB 1.0 query names no network, so any name or none will do."""
    if len(networks) != 1:
        raise InputError(
            f"the query has one network, but --network was given {len(networks)} times"
        )
    name, _, path = networks[0].partition("=")
    if not path or not name.isidentifier():
        return networks[0]
    if claim.declaration and name != claim.declaration.name:
        raise InputError(
            f"the query's network is {excerpt(claim.declaration.name)}, not {excerpt(name)}"
        )
    return path


def _serialise(folder: Path, tensor: Declared, values: np.ndarray) -> None:
    from onnx import numpy_helper

    make_folder(folder)
    typed = values.astype(np.float32 if tensor.element == "float32" else np.float64)
    packed = numpy_helper.from_array(typed.reshape(tensor.shape), tensor.name)
    write_atomically(folder / f"{tensor.name}.pb", packed.SerializeToString())
