"""Looking things up in an ONNX graph, whatever its nodes mean."""

from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, numpy_helper

from ..errors import InputError, bare_excerpt
from ..numbers import Array

STANDARD_DOMAINS = ("", "ai.onnx")


def operator_name(node: NodeProto) -> str:
    return node.op_type if node.domain in STANDARD_DOMAINS else f"{node.domain}.{node.op_type}"


def free_inputs(model: ModelProto) -> list[ValueInfoProto]:
    """Without the weights, which older exporters list as inputs too."""
    stored = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in stored]


def ancestors(model: ModelProto, tensor: str) -> dict[int, NodeProto]:
    """The nodes that a tensor depends on, in order, by their place in the graph."""
    wanted, found = {tensor}, []
    for number, node in reversed(list(enumerate(model.graph.node))):
        if wanted.intersection(node.output):
            wanted.update(filter(None, node.input))
            found.append((number, node))
    return dict(reversed(found))


def stored_array(tensor: TensorProto) -> Array:
    # The library would look for the other file in the working folder.
    if tensor.data_location == TensorProto.EXTERNAL:
        raise InputError("is stored in another file; pass the model's path")
    try:
        return numpy_helper.to_array(tensor)
    except (LookupError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"is damaged: {bare_excerpt(error, 100)}") from None
