"""A network seen as a classifier, whose largest output wins."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from .activations import RELU
from .graph import Affine, GraphBuilder, Network, Neurons, Tail
from .operators import Dense, Identity, Select
from .smooth import SIGMOID, SOFTPLUS
from .tails import with_tail


def _last_neuron(network: Network) -> tuple[Neurons, int] | None:
    """The neuron that a lone output is, if it is one."""
    node, entry = network.nodes[-1], 0
    while network.outputs == 1 and isinstance(node, Affine) and node.bias is None:
        match node.terms:
            case ((source, Identity()),):
                node = network.nodes[source]
            case ((source, Select(indices)),):
                node, entry = network.nodes[source], int(indices[entry])
            case _:
                return None
    return (node, entry) if isinstance(node, Neurons) else None


def without_sigmoid(network: Network) -> Network:
    """For classifying by the sign: a lone probability is above 1/2 where its logit is positive."""
    if (found := _last_neuron(network)) is None:
        return network
    layer, entry = found
    if layer.activation in (RELU, SOFTPLUS):
        raise InputError("the one output is never negative, so its sign is no class")
    if layer.activation is not SIGMOID:
        return network
    graph = GraphBuilder.continuing(network)
    logit = graph.linear(layer.source, Select(np.array([entry]), layer.size), 1)
    return replace(network, nodes=graph.finish(logit).nodes, tail=Tail("sigmoid", "", ""))


def check_one_choice(network: Network) -> None:
    """The largest of all the outputs must mean something."""
    if network.reading.get("actions") == "continuous":
        raise InputError("the policy's actions are continuous, so no output wins")
    if sum(size > 1 for size in network.output_shape or ()) > 1:
        raise InputError(
            f"the output has shape {list(network.output_shape or ())}, which is several rows of "
            "scores; export a model that gives one row"
        )


def with_two_classes(network: Network) -> Network:
    """A single output y becomes (0, y): class 1 wins where y is positive."""
    check_one_choice(network)
    if network.outputs > 1:
        return network
    network = without_sigmoid(network)
    pair = Affine(2, ((len(network.nodes) - 1, Dense(np.array([[0.0], [1.0]]))),))
    return replace(
        network, nodes=(*network.nodes, pair), reading={**network.reading, "two classes": True}
    )


def as_judged(network: Network, is_continuous: bool) -> Network:
    """With the outputs that a data set's points are judged by: values, or scores of classes."""
    if not is_continuous:
        if network.reading.get("actions") == "continuous":
            raise InputError(
                "the policy's actions are continuous; say with --delta how far they may move"
            )
        return with_two_classes(network)
    if network.tail and network.tail.kind == "argmax":
        raise InputError("the network's output is a discrete choice, so it takes no delta")
    return with_tail(network)
