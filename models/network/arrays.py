"""A dense ReLU network from lists of arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError, located
from ..numbers import Array
from .activations import RELU
from .graph import GraphBuilder, Network, finite_weights
from .operators import Dense

Layers = Sequence[Any]


def network_from_arrays(layers: Layers) -> Network:
    """Each layer is (W, b), for W x + b, or a NumPy matrix W alone.

    A ReLU follows every layer but the last.
    """
    if not layers:
        raise InputError("a network needs at least one layer")
    parsed = []
    for number, layer in enumerate(layers):
        with located(f"layer {number}"):
            parsed.append(_layer(layer))
    builder, node = GraphBuilder(parsed[0][0].shape[1]), 0
    for number, (matrix, bias) in enumerate(parsed):
        if number:
            node = builder.activate(node, RELU)
        if matrix.shape[1] != (size := builder.nodes[node].size):
            raise InputError(
                f"layer {number}: W has shape {matrix.shape}, but the layer before has {size} "
                "outputs; W must have a row for each output and a column for each input"
            )
        node = builder.shift(builder.linear(node, Dense(matrix), len(matrix)), bias)
    return builder.finish(node)


def _layer(layer: Any) -> tuple[Array, Array]:
    if isinstance(layer, np.ndarray):
        layer = (layer, np.zeros(layer.shape[:1]))
    if not isinstance(layer, Sequence) or len(layer) != 2:
        raise InputError("expected a pair (W, b), or a NumPy matrix W")
    matrix, bias = _numbers("W", layer[0]), _numbers("b", layer[1])
    if matrix.ndim != 2 or bias.shape not in ((len(matrix),), (len(matrix), 1)):
        raise InputError(
            f"expected W of shape (m, n) and b of shape (m,), not {matrix.shape} and {bias.shape}"
        )
    return matrix, bias.ravel()


def _numbers(name: str, values: Any) -> Array:
    with located(name):
        try:
            # A copy, so that later changes to the user's arrays cannot reach the network.
            array = np.array(values, None if hasattr(values, "dtype") else object)
            if array.dtype.kind in "biufO":
                return finite_weights(array)
        except InputError:
            raise
        except (TypeError, ValueError, OverflowError):
            pass
        raise InputError("expected a rectangular array of real numbers")
