"""A second reading of an ONNX model, by the format's own reference evaluator."""

import copy

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from ..errors import InputError
from ..numbers import Array
from .onnx_file import FLOAT_TYPES, model_input


def reference_outputs(model: onnx.ModelProto, points: Array) -> Array:
    """The outputs at each point, run in float64 so that rounding cannot hide a misreading."""
    model = copy.deepcopy(model)
    tensors = list(model.graph.initializer)
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name in ("value_float", "value_floats"):
                value = np.array(onnx.helper.get_attribute_value(attribute))
                widened = onnx.helper.make_attribute("value", numpy_helper.from_array(value))
                attribute.CopyFrom(widened)
            if attribute.HasField("t"):
                tensors.append(attribute.t)
    for tensor in tensors:
        if tensor.data_type in FLOAT_TYPES:
            values = numpy_helper.to_array(tensor).astype(np.float64)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    name, shape = model_input(model)
    try:
        evaluator = ReferenceEvaluator(model)
        runs = [evaluator.run(None, {name: point.reshape(shape)}) for point in points]
    except Exception as error:  # the evaluator raises errors of many kinds
        raise InputError(f"ONNX's reference evaluator cannot run the model: {error}") from None
    return np.array([np.ravel(np.asarray(outputs)) for outputs in runs])
