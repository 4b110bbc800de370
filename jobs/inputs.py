"""Turning what a user passes, a path or an object, into a model."""

import os
from contextlib import nullcontext
from typing import TYPE_CHECKING, Union

from ..models.errors import InputError, located
from ..models.files import FilePath
from ..models.network.arrays import Layers, network_from_arrays
from ..models.network.graph import Network
from ..models.property.unsafe_set import Property
from ..models.property.vnnlib import read_vnnlib

if TYPE_CHECKING:
    from onnx import ModelProto

NetworkSource = Union[FilePath, Network, Layers, "ModelProto"]
PropertySource = FilePath | Property


def load_network(source: NetworkSource) -> Network:
    """From an ONNX file, an onnx.ModelProto, or a list of (W, b) with a ReLU between layers."""
    if isinstance(source, Network):
        return source
    if isinstance(source, list | tuple):
        return network_from_arrays(source)
    from ..models.network.onnx_file import ModelProto, network_from_onnx, read_onnx

    if isinstance(source, str | os.PathLike):
        return read_onnx(source)
    if isinstance(source, ModelProto):
        return network_from_onnx(source)
    raise InputError(
        f"a network is a path, an onnx.ModelProto or a list of (W, b), not {type(source).__name__}"
    )


def load_property(source: PropertySource) -> Property:
    """From a VNN-LIB file."""
    if isinstance(source, Property):
        return source
    if isinstance(source, str | os.PathLike):
        return read_vnnlib(source)
    raise InputError(
        f"a property is a path or the result of require(), not {type(source).__name__}"
    )


def load_problem(network: NetworkSource, property: PropertySource) -> tuple[Network, Property]:
    model, claim = load_network(network), load_property(property)
    with nullcontext() if isinstance(property, Property) else located(property):
        claim.check_fits(model.inputs, model.outputs)
    return model, claim
