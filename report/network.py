"""Findings about a network, in words."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR
from itertools import groupby

from ..models.errors import excerpt
from ..models.network.graph import Network
from ..models.network.proof import NeuronTree, ProofTree
from ..models.numbers import Array, format_exact, format_rounded
from ..models.property.batch import Batch
from ..models.property.conditions import Row
from ..models.property.unsafe_set import Property
from ..models.property.words import box_words, listing, row_words

REAL_ARITHMETIC = (
    "The network is its real-number function, with the weights exactly as stored. "
    "Running it in float32 adds rounding errors, which this does not cover."
)


FLOAT32_ARITHMETIC = (
    "The network runs in float32, on float32 inputs, with its sums in any order, with or without "
    "fused operations and flushing to zero."
)
SMOOTH_FLOAT32 = (
    "The runtime's sigmoid, tanh, softplus and softmax err by under 2^-20 of 1 + their size."
)
SEARCHES_IN_RATIONALS = "The searches' proofs were replayed in rationals."


def arithmetic_words(exact: bool) -> str:
    """That of a replay."""
    return "exact arithmetic" if exact else "float64, with every rounding error bounded"


def confirmation_words(network: Network) -> str:
    if network.is_noisy:
        return "Confirmed for every rounding that float32 allows."
    return "Confirmed in exact arithmetic" + ("." if network.is_rational else ", with enclosures.")


def assumptions(network: Network) -> tuple[str, ...]:
    notes = [FLOAT32_ARITHMETIC if network.is_noisy else REAL_ARITHMETIC]
    if network.is_noisy and not all(
        layer.activation.is_rational for layer in network.layers.values()
    ):
        notes.append(SMOOTH_FLOAT32)
    if (output := network.reading.get("output")) is not None:
        notes.append(f"It is about the model's output {excerpt(output, 200)}.")
    if tail := network.tail:
        name = f" {excerpt(tail.logits, 80)}" * bool(tail.logits)
        notes.append(
            f"The outputs are the logits{name}, before the model's {tail.kind}, "
            "which keeps their order."
        )
    if names := network.reading.get("activation"):
        runs = [(excerpt(name), len(list(same))) for name, same in groupby(names)]
        stretches = [
            f"{name} {count} times" if count > 1 and len(runs) > 1 else name for name, count in runs
        ]
        notes.append(f"The activation is {', then '.join(stretches)}.")
    if network.reading.get("torch"):
        notes.append(
            "The module is what torch exports of it, which agrees with it on sample inputs."
        )
    if agent := network.reading.get("agent"):
        own = "after its" if network.reading["normalised"] else "with no"
        notes.append(
            f"The network is the {agent} model's deterministic action, {own} VecNormalize. It "
            "agrees with predict() on sample inputs."
        )
    if network.reading.get("one-hot"):
        notes.append("The input is the one-hot vector that the model makes of a discrete one.")
    if network.reading.get("two classes"):
        notes.append("Class 1 wins where the one output, or its logit, is positive.")
    if network.reading.get("lacks biases"):
        notes.append("Biases that were not given are 0.")
    if not all(layer.activation.is_known for layer in network.layers.values()):
        notes.append(
            "The bound holds for any activation with those slopes. The attained slope is for the "
            "one with the lower slope below 0, and the higher one above."
        )
    return tuple(notes)


def proof_words(tree: ProofTree) -> str:
    leaves = int((tree.children < 0).sum())
    steps = (step for steps in tree.refinements.values() for step in steps)
    splits = sum(len(step.split_node) for step in steps if isinstance(step, NeuronTree))
    neurons = f", with {splits:,} {'split' if splits == 1 else 'splits'} of neurons" * bool(splits)
    return f"A proof in {leaves:,} {'box' if leaves == 1 else 'boxes'}{neurons}"


def vacuity_warnings(claim: Property, reason: str | None) -> tuple[str, ...]:
    if reason:
        return (f"the property holds vacuously, for any network: {reason}",)
    if claim.empty_boxes:
        return (f"{claim.empty_boxes:,} of the input boxes hold no point, and so are vacuous",)
    return ()


def violation_words(point: Array, outputs: Array, rows: Sequence[Row]) -> str:
    inputs = listing(range(len(point)), lambda i: f"X_{i} = {format_exact(point[i])}", ", ")
    values = listing(range(len(outputs)), lambda i: f"Y_{i} = {format_rounded(outputs[i])}", ", ")
    unsafe = f", so {listing(rows, row_words, ' and ')}" if rows else ""
    return f"At {inputs}\nthe network gives {values} (rounded){unsafe}."


def range_words(claim: Property | Batch, lower: Array, upper: Array) -> str:
    if isinstance(claim, Batch):
        return f"On each of {len(claim.sides):,} boxes, the outputs lie within its row of ranges."

    def line(i: int) -> str:
        low, high = format_rounded(lower[i], ROUND_FLOOR), format_rounded(upper[i], ROUND_CEILING)
        return f"Y_{i} in [{low}, {high}]"

    region = listing(claim.cases, lambda case: box_words(case.box), ", or with ", most=4)
    return f"For every input with {region}:\n" + listing(range(len(lower)), line, "\n", most=100)
