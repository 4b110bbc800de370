"""Turning what a user passes, a path or an object, into a model."""

import os
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np

from ..models.certificate import Certificate
from ..models.errors import InputError, excerpt, located
from ..models.files import FilePath
from ..models.network.arrays import READERS, Layers, network_from_arrays, read_layers
from ..models.network.float32 import in_float32
from ..models.network.graph import Network
from ..models.network.named_activations import Activations
from ..models.network.recurrence import state_map
from ..models.network.tails import with_tail
from ..models.numbers import Array
from ..models.policy.sources import is_agent, is_torch_module, refuse_pickles
from ..models.property.batch import Batch, batch_of
from ..models.property.unsafe_set import Property
from ..models.property.vnnlib import read_vnnlib
from ..verify.verdict import decoding

if TYPE_CHECKING:
    from onnx import ModelProto

NetworkSource = Union[FilePath, Network, Layers, "ModelProto"]
PropertySource = FilePath | Property


def load_network(
    source: NetworkSource,
    *,
    output: str | None = None,
    activation: Activations | None = None,
    input_shape: Sequence[int] | None = None,
) -> Network:
    """From a file, an onnx.ModelProto, a torch module, a Stable-Baselines3 model or (W, b) pairs.

    `output` chooses among an ONNX model's outputs, `activation` says what stands between the
    layers of plain arrays, and `input_shape` is that of a torch module's input.
    """
    is_file = isinstance(source, str | os.PathLike)
    has_arrays = (
        Path(source).suffix.lower() in READERS if is_file else isinstance(source, list | tuple)
    )
    if activation is not None and not has_arrays:
        raise InputError("this network has its own activations; only plain weights take one")
    if output is not None and (has_arrays or isinstance(source, Network)):
        raise InputError("only an ONNX model has outputs to choose from")
    if isinstance(source, Network):
        return source
    if isinstance(source, list | tuple):
        return network_from_arrays(source, activation)
    with located(source) if is_file else nullcontext():
        if is_file and has_arrays:
            return network_from_arrays(read_layers(source), activation)
        from ..models.network.onnx_file import network_from_onnx
        from ..models.policy.onnx_policy import ONE_HOT, action_output

        model = onnx_model(source, input_shape)
        network = network_from_onnx(model, action_output(model) if output is None else output)
    reading = {"one-hot": True} if model.graph.input[0].name == ONE_HOT else {}
    if is_agent(source):
        from ..models.policy.agents import agent_reading

        reading = agent_reading(source)
    elif is_torch_module(source):
        reading["torch"] = True
    return replace(network, reading={**network.reading, **reading})


def onnx_model(source: Any, input_shape: Sequence[int] | None = None) -> "ModelProto":
    from ..models.network.onnx_file import ModelProto, load_model
    from ..models.policy.onnx_policy import as_plain_network

    if isinstance(source, str | os.PathLike):
        refuse_pickles(source)
        return as_plain_network(load_model(source))
    if isinstance(source, ModelProto):
        return as_plain_network(source)
    if is_agent(source):
        from ..models.policy.agents import exported_agent

        return exported_agent(source)
    if is_torch_module(source):
        from ..models.network.torch_module import exported

        return exported(source, input_shape)
    raise InputError(
        "a network is a path, an onnx.ModelProto, a torch.nn.Module, a Stable-Baselines3 model "
        f"or a list of (W, b), not {type(source).__name__}"
    )


def load_state_map(source: Any, activation: Activations | None) -> Network:
    """From a recurrent matrix, a model with an RNN node, or a network from a state to the next."""
    is_file = isinstance(source, str | os.PathLike)
    with located(source) if is_file else nullcontext():
        if is_file and Path(source).suffix.lower() in READERS:
            source = read_layers(source)
            if len(source) == 1:
                source = source[0][0] if isinstance(source[0], tuple) else source[0]
        if _is_matrix(source):
            return state_map(source, activation)
        if not isinstance(source, Network | list | tuple) and activation is None:
            from ..models.network.onnx_file import rnn_recurrence

            if recurrence := rnn_recurrence(source := onnx_model(source)):
                return replace(state_map(*recurrence), reading={"recurrent": True})
        network = with_tail(load_network(source, activation=activation))
        if network.inputs != network.outputs:
            raise InputError(
                f"has {network.inputs} inputs but {network.outputs} outputs, so it maps no state"
            )
        return network


def _is_matrix(source: Any) -> bool:
    if isinstance(source, list | tuple) and source and isinstance(source[0], list | tuple):
        return all(isinstance(entry, Real) for entry in source[0])
    return isinstance(source, np.ndarray)


def load_as_certified(source: Any, certificate: Certificate, is_state_map: bool = False) -> Network:
    """With the options that the certificate records. Its hash then shows if they were right."""
    with decoding():
        reading = dict(certificate.claim.get("reading", {}))
        output, activation = reading.get("output"), reading.get("activation")
        output = None if output is None else str(output)
        activation = None if activation is None else [str(name) for name in activation]
    if isinstance(source, Network):
        return source
    if is_state_map:
        return load_state_map(source, activation)
    return load_network(source, output=output, activation=activation)


def one_of(role: str, given: object, choices: Collection[str]) -> str:
    if (name := str(given).lower()) not in choices:
        raise InputError(f"the {role} {excerpt(given)} is not one of {', '.join(choices)}")
    return name


def load_property(source: PropertySource) -> Property:
    """From a VNN-LIB file."""
    if isinstance(source, Property):
        return source
    if isinstance(source, str | os.PathLike):
        return read_vnnlib(source)
    raise InputError(
        f"a property is a path or the result of require(), not {type(source).__name__}"
    )


def concrete(network: Network) -> Network:
    if not all(layer.activation.is_known for layer in network.layers.values()):
        raise InputError("this needs the activation itself, not only its slopes")
    return network


def load_regions(
    network: Network, source: PropertySource | Array, float32: bool = False
) -> tuple[Network, Property | Batch]:
    """For ranges, which are of a classifier's probabilities, or of the logits behind an argmax."""
    if isinstance(source, np.ndarray):
        return _as_asked(network, True, float32), batch_of(source, network.inputs)
    claim = _fitting(network, source)
    return _as_asked(network, True, float32 or claim.is_float32), claim


def load_problem(
    network: Network, source: PropertySource, float32: bool = False
) -> tuple[Network, Property]:
    claim = load_property(source)
    if not claim.only_compares_outputs and network.tail and network.tail.kind == "argmax":
        raise InputError(
            f"the output is the winning class. State the property on the {network.outputs} logits "
            f"at {excerpt(network.tail.logits, 80)}, by comparing two outputs, as in Y_0 <= Y_1"
        )
    with nullcontext() if isinstance(source, Property) else located(source):
        _fitting(network, claim)
    return _as_asked(network, not claim.only_compares_outputs, float32 or claim.is_float32), claim


def _fitting(network: Network, source: PropertySource) -> Property:
    claim = load_property(source)
    with nullcontext() if isinstance(source, Property) else located(source):
        claim.check_fits(network.inputs, network.outputs)
        if claim.declaration:
            with located("the declared input"):
                network.check_shape(claim.declaration.tensors["X"].shape)
    return claim


def _as_asked(network: Network, needs_values: bool, float32: bool) -> Network:
    """A softmax stays off only where the order of the logits answers the question.

    In float32 it never does, because different logits may round to one probability.
    """
    if float32 and network.tail and not network.tail.is_one_node:
        raise InputError("for float32, export the model with at most one node after its logits")
    network = with_tail(concrete(network)) if needs_values or float32 else concrete(network)
    return in_float32(network) if float32 and not network.is_noisy else network
