"""Findings about a closed loop, in words."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR

from ..models.loop.description import Ends, Loop, Region, end_words
from ..models.loop.evidence import Safety
from ..models.loop.unrolling import Breach
from ..models.numbers import Array, format_exact, format_rounded
from ..models.property.words import listing
from .network import assumptions, proof_words

SETS = {"start": "the start set", "safe": "the safe set", "invariant": "the set"}


def _box_words(box: Mapping[str, Ends]) -> list[str]:
    return [
        f"{name} = {end_words(low)}"
        if low is not None and low == high
        else f"{name} in {'(-inf' if low is None else '[' + end_words(low)}, "
        f"{'inf)' if high is None else end_words(high) + ']'}"
        for name, (low, high) in box.items()
        if (low, high) != (None, None)
    ]


def _region_words(region: Region) -> str:
    where = dict.fromkeys(limit.words for limit in region.where)
    return listing([*_box_words(region.box), *where], str, ", ", 24)


def steps_words(steps: int) -> str:
    return f"{steps:,} {'step' if steps == 1 else 'steps'}"


def claim_words(loop: Loop) -> str:
    plant = "the discretised plant" if loop.integrator else "the discrete-time plant"
    noise = listing(_box_words(loop.disturbances), str, ", ")
    noise = f", whatever the disturbances {noise} are at each step" * bool(noise)
    if not loop.invariant:
        return (
            f"From every state with {_region_words(loop.origin)}, {plant} keeps to "
            f"{_region_words(loop.target)} for {steps_words(loop.steps)}{noise}."
        )
    words = f"From every state with {_region_words(loop.invariant)}, {plant} stays in that set"
    words += f" for ever{noise}."
    words += f" The set holds all of {_region_words(loop.start)}." if loop.start else ""
    return words + (f" All of it has {_region_words(loop.safe)}." if loop.safe else "")


def loop_assumptions(loop: Loop) -> tuple[str, ...]:
    plant = "The plant is its formulas, in real arithmetic."
    if loop.integrator:
        plant = (
            f"The plant is the {'Euler' if loop.integrator == 'euler' else 'RK4'} discretisation "
            f"with step {format_exact(loop.dt)}, in real arithmetic, and not the differential "
            "equation. Actions and disturbances are held for a step."
        )
    notes = [f"{plant} Nothing is claimed between steps.", *assumptions(loop.controller)]
    return (*notes, *["pi is its nearest float64, 3.141592653589793."] * loop.uses_pi)


def safety_words(loop: Loop, evidence: Safety) -> str:
    if loop.invariant:
        return f"{proof_words(evidence.tree)} about one step"
    stages, repeats = evidence.plan
    tube = f"sets followed in {len(stages):,} {'stage' if len(stages) == 1 else 'stages'}"
    tube += " until they repeat" * (repeats is not None)
    if not evidence.searched:
        return tube.capitalize()
    tree = f"{proof_words(evidence.tree)} about {steps_words(evidence.searched)}"
    return tree + f", and {tube}" * bool(stages)


def set_words(names: Sequence[str], lower: Array, upper: Array) -> str:
    def side(k: int) -> str:
        low, high = (
            format_rounded(lower[k], ROUND_FLOOR, 4),
            format_rounded(upper[k], ROUND_CEILING, 4),
        )
        return f"{names[k]} in [{low}, {high}]"

    return listing(range(len(names)), side, ", ")


def escape_words(loop: Loop, point: Array, last: Array, breach: Breach) -> str:
    names = loop.states
    first = listing(range(len(names)), lambda k: f"{names[k]} = {format_exact(point[k])}", ", ")
    if not breach.step:
        return (
            f"{first} is in {SETS[breach.origin]}, but not in {SETS[breach.target]}: "
            f"it breaks {breach.limit.words}."
        )
    then = listing(range(len(names)), lambda k: f"{names[k]} = {format_rounded(last[k])}", ", ")
    pushed = ", under the disturbances in the certificate" * bool(loop.disturbances)
    return (
        f"From {first}{pushed},\nstep {breach.step:,} has {then} (rounded), "
        f"which breaks {breach.limit.words}."
    )
