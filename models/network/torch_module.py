"""A torch.nn.Module, through torch's own export to ONNX."""

import io
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from ..errors import InputError, bare_excerpt


@contextmanager
def keeping_modes(module: Any) -> Iterator[None]:
    """Afterwards each part is in training mode, or not, as it was before."""
    modes = [(part, part.training) for part in module.modules()]
    try:
        yield
    finally:
        for part, training in modes:
            part.training = training


def exported(module: Any, input_shape: Sequence[int] | None) -> onnx.ModelProto:
    """The module as it runs after eval(), which leaves the module itself as it was."""
    torch = sys.modules["torch"]
    if input_shape is None:
        first: Any = next((part for part in module.modules() if list(part.parameters(False))), None)
        if not hasattr(first, "in_features"):
            raise InputError("give the module's input shape: load_network(module, input_shape=...)")
        input_shape = (1, first.in_features)
    example = next(module.parameters(), torch.zeros(1)).new_zeros(tuple(input_shape))
    stream = io.BytesIO()
    with keeping_modes(module):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", (DeprecationWarning, FutureWarning))
                # A trace that took a branch on the data would be another function.
                warnings.simplefilter("error", torch.jit.TracerWarning)
                # Folding a BatchNorm into its convolution would round the weights.
                torch.onnx.export(
                    module, (example,), stream, dynamo=False, do_constant_folding=False
                )
            model = onnx.load_model_from_string(stream.getvalue())
            agrees = _agrees(module.eval(), model, example)
        except Exception as error:  # the module's own code runs here
            raise InputError(
                f"torch cannot export the module: {bare_excerpt(error, 300)}"
            ) from None
    if not agrees:
        raise InputError(
            "torch's export gives other outputs than the module; "
            "does it use .data, or write in place to a view?"
        )
    return model


def _agrees(module: Any, model: onnx.ModelProto, example: Any) -> bool:
    """A trace drops some operations without a warning."""
    torch = sys.modules["torch"]
    evaluator = ReferenceEvaluator(model)
    random = np.random.default_rng(0)
    for scale in (0.1, 1, 100):
        point = example.new_tensor(scale * random.standard_normal(example.shape))
        with torch.no_grad(), np.errstate(all="ignore"):
            theirs: Any = evaluator.run(None, {model.graph.input[0].name: point.cpu().numpy()})
            own = module(point.clone())
        for a, b in zip(own if isinstance(own, tuple | list) else [own], theirs, strict=True):
            a = a.cpu().numpy()
            if a.shape != b.shape or not np.allclose(a, b, 0, 1e-3 * np.abs(a).max() + 1e-6):
                return False
    return True
