"""A dense network from lists of arrays, or from the .npz and .mat files that hold them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..array_files import read_mat, read_npy, read_npz
from ..errors import InputError, excerpt, located
from ..files import FilePath
from ..numbers import Array
from .graph import MAX_WEIGHTS, GraphBuilder, Network, finite_weights
from .named_activations import Activations, activate, names_by_layer
from .operators import Dense

Layers = Sequence[Any]
READERS = {".npz": read_npz, ".mat": read_mat, ".npy": lambda path: {"w": read_npy(path)}}


def network_from_arrays(layers: Layers, activation: Activations | None = None) -> Network:
    """Each layer is (W, b), for W x + b, or a NumPy matrix W alone.

    The activation, by default a ReLU, follows every layer but the last.
    """
    if not layers:
        raise InputError("a network needs at least one layer")
    parsed = []
    for number, layer in enumerate(layers):
        with located(f"layer {number}"):
            parsed.append(_layer(layer))
    names = names_by_layer(activation, len(parsed) - 1)
    builder, node = GraphBuilder(parsed[0][0].shape[1]), 0
    for number, (matrix, bias) in enumerate(parsed):
        if number:
            with located(f"layer {number - 1}"):
                node = activate(builder, node, names[number - 1])
        if matrix.shape[1] != (size := builder.nodes[node].size):
            raise InputError(
                f"layer {number}: W has shape {matrix.shape}, but the layer before has {size} "
                "outputs; W must have a row for each output and a column for each input"
            )
        with located(f"layer {number}"):
            node = builder.shift(builder.linear(node, Dense(matrix), len(matrix)), bias)
    reading: dict[str, Any] = {} if activation is None else {"activation": names}
    if any(isinstance(layer, np.ndarray) for layer in layers):
        reading["lacks biases"] = True
    return replace(builder.finish(node), reading=reading)


def read_layers(path: FilePath) -> Layers:
    """From lists `weights` and `biases`, from w1, b1, w2, ..., or from one lone matrix."""
    stored = READERS[Path(path).suffix.lower()](path)
    parts = (part for a in stored.values() for part in (a.flat if a.dtype == object else [a]))
    if sum(map(np.size, parts)) > MAX_WEIGHTS:
        raise InputError(f"holds more than the limit of {MAX_WEIGHTS:,} weights")
    if "weights" not in stored and len(stored) == 1:
        return list(stored.values())
    if "weights" in stored:
        if others := sorted(stored.keys() - {"weights", "biases"}):
            raise InputError(f"beside `weights` only `biases` is read, not {excerpt(others[0])}")
        weights = _cells(stored["weights"])
        biases = _cells(stored.get("biases", np.zeros(0, object)))
        if biases and len(biases) != len(weights):
            raise InputError(f"has {len(weights)} weights, but {len(biases)} biases")
        numbered = {"w": dict(enumerate(weights)), "b": dict(enumerate(biases))}
    else:
        numbered = _numbered(stored)
    weights, biases = numbered["w"], numbered["b"]
    numbers = sorted(weights)
    if not numbers or numbers[-1] - numbers[0] >= len(numbers) or biases.keys() - weights.keys():
        found = ", ".join(map(excerpt, list(stored)[:10])) or "nothing"
        raise InputError(f"needs `weights`, or w1, w2, ... with no gap, but holds {found}")
    return [(weights[k], np.ravel(biases[k])) if k in biases else weights[k] for k in numbers]


def _cells(stack: Array) -> list[Array]:
    """Matrices of one shape are often saved as one array, and not as a cell array."""
    if stack.dtype == object:
        return [np.asarray(cell) for cell in stack.ravel()]
    return list(stack) if stack.ndim == 3 else [stack]


def _numbered(stored: Mapping[str, Array]) -> dict[str, dict[int, Array]]:
    found: dict[str, dict[int, Array]] = {"w": {}, "b": {}}
    for name, array in stored.items():
        if not (match := re.fullmatch(r"(w|weights?|arr|b|bias)_?(\d{1,6})", name)):
            raise InputError(f"{excerpt(name)} is neither a weight, like w1, nor a bias, like b1")
        if found["b" if name[0] == "b" else "w"].setdefault(int(match[2]), array) is not array:
            raise InputError(f"{excerpt(name)} is there twice, under two spellings")
    return found


def _layer(layer: Any) -> tuple[Array, Array]:
    if isinstance(layer, np.ndarray):
        layer = (layer, np.zeros(layer.shape[:1]))
    if not isinstance(layer, Sequence) or len(layer) != 2:
        raise InputError("expected a pair (W, b), or a NumPy matrix W")
    matrix, bias = real_array("W", layer[0]), real_array("b", layer[1])
    if matrix.ndim != 2 or bias.shape not in ((len(matrix),), (len(matrix), 1)):
        raise InputError(
            f"expected W of shape (m, n) and b of shape (m,), not {matrix.shape} and {bias.shape}"
        )
    return matrix, bias.ravel()


def real_array(name: str, values: Any) -> Array:
    with located(name):
        try:
            # A copy, so that later changes to the user's arrays cannot reach the network.
            array = np.array(values, None if hasattr(values, "dtype") else object)
            if array.dtype.kind in "biufO":
                is_short = array.dtype.kind in "iu" and array.itemsize < 8  # so float64 holds it
                return finite_weights(array.astype(float) if is_short else array)
        except InputError:
            raise
        except (TypeError, ValueError, OverflowError):
            pass
        raise InputError("expected a rectangular array of real numbers")
