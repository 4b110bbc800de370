"""Some steps of a loop as one network, and its claim as a property of that network.

The inputs are the first state, then each step's disturbances. Each step has a block of outputs: the
state, then the formula of each limit of the target. docs/loop-proofs.md has the layout.
"""

import hashlib
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import located
from ..network.activations import Leaky
from ..network.graph import Affine, Network
from ..network.operators import Select
from ..numbers import Array, Rational
from ..property.conditions import Row, Term, Y, as_term
from ..property.unsafe_set import Box, Case, Property
from ..run import Run
from .description import Formula, Limit, Loop
from .wiring import ARGUMENTS, Wiring, key_of

FRESH_EVERY = 8
"""This often the state passes through neurons, so that its magnitude is bounded afresh."""


class Breach(NamedTuple):
    """A limit of one of the loop's sets, which a trajectory from another breaks at a step."""

    origin: str
    target: str
    step: int
    limit: Limit


@dataclass(frozen=True, eq=False)
class Unrolled:
    network: Network
    claim: Property
    breaches: Mapping[tuple[Box, tuple[Row, ...]], Breach]
    """By box and disjunct."""
    beginnings: Property
    """Its "unsafe" inputs are those from which trajectories begin."""

    def breach(self, point: Array, rows: tuple[Row, ...]) -> Breach:
        """What it means that an input meets these rows."""
        boxes = (case.box for case in self.claim.cases if case.box.contains(point))
        return next(filter(None, (self.breaches.get((box, rows)) for box in boxes)))

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.network.digest} {self.claim.digest}".encode()).hexdigest()


def values_of(
    wiring: Wiring,
    formulas: Collection[Formula],
    definitions: Mapping[str, Formula],
    given: Mapping[str, Term],
) -> list[Term]:
    """A definition is known where every name in it is. Only those in use are worked out."""
    scope, needs = {"pi": as_term(math.pi), **given}, {}
    wanted = set[str]().union(*(formula.node.free_names() for formula in formulas))
    for name in filter(wanted.__contains__, reversed(list(definitions))):
        needs[name] = definitions[name].node.free_names()
        wanted |= needs[name]

    def value(formula: Formula) -> Term:
        with located(formula.place):
            return wiring.term(formula.node, scope)

    for name, names in reversed(needs.items()):
        if all(other in scope or other in ARGUMENTS for other in names):
            scope[name] = value(definitions[name])
    return [value(formula) for formula in formulas]


class _Unroller:
    def __init__(self, loop: Loop, steps: int) -> None:
        self.loop, self.steps = loop, steps
        self.wiring = Wiring(len(loop.states) + steps * len(loop.disturbances))
        self.blocks: list[int] = []
        self.outputs = 0

    def values(
        self, formulas: Collection[Formula], state: Sequence[Term], others: Mapping[str, Term]
    ) -> list[Term]:
        given = dict(zip(self.loop.states, state, strict=True)) | dict(others)
        return values_of(self.wiring, formulas, self.loop.definitions, given)

    def advance(self, state: Sequence[Term], step: int) -> list[Term]:
        """The action and the disturbances are held for the whole step."""
        loop, wiring, h = self.loop, self.wiring, self.loop.dt
        first = len(state) + step * len(loop.disturbances)
        held = dict(zip(loop.disturbances, wiring.inputs[first:], strict=False))
        seen = wiring.node(self.values(loop.observation, state, held))
        actions = wiring.entries(wiring.graph.attach(loop.controller, seen))
        held |= dict(zip(loop.actions, actions, strict=True))

        def moved(slopes: Sequence[Term], time: Rational) -> list[Term]:
            return [x + time * slope for x, slope in zip(state, slopes, strict=True)]

        k = [self.values(loop.dynamics.values(), state, held)]
        if loop.integrator != "rk4":
            return moved(k[0], h) if loop.integrator else k[0]
        for time in (h / 2, h / 2, h):
            k.append(self.values(loop.dynamics.values(), moved(k[-1], time), held))
        return moved([a + 2 * b + 2 * c + d for a, b, c, d in zip(*k, strict=True)], h / 6)

    def watch(self, state: Sequence[Term], limits: Sequence[Limit]) -> tuple[int, list[Row]]:
        """Add a block of outputs. Returns its node, and for each limit the row that it holds."""
        terms = self.values([limit.formula for limit in limits], state, {})
        self.blocks.append(node := self.wiring.node([*state, *terms]))
        self.outputs += len(state) + len(terms)
        # Equal formulas share a variable, so that a limit is seen to follow from itself.
        shared: dict[object, Term] = {}
        sides = [
            term if self.wiring.is_on_inputs(term) else shared.setdefault(key_of(term), Y[output])
            for output, term in enumerate(terms, self.outputs - len(terms))
        ]
        return node, [s < 0 if m.strict else s <= 0 for s, m in zip(sides, limits, strict=True)]

    def network(self) -> Network:
        graph, terms, start = self.wiring.graph, [], 0
        for block in self.blocks:
            entries = np.arange(start, start + graph.nodes[block].size)
            start += len(entries)
            terms.append((block, Select(entries, self.outputs).transposed()))
        return graph.finish(graph.add(Affine(self.outputs, tuple(terms))))


def unrolled(loop: Loop, steps: int, only_last: bool = False, run: Run | None = None) -> Unrolled:
    """No input is unsafe if and only if the claim holds up to this step, or at it alone.

    In that case earlier blocks have only the state. The block of step 0 comes last, and has the
    limits of every set.
    """
    unroller, count = _Unroller(loop, steps), len(loop.states)
    wiring, role = unroller.wiring, "invariant" if loop.invariant else "safe"
    first = state = wiring.inputs[:count]
    later: list[tuple[int, list[Row]]] = []
    for step in range(1, steps + 1):
        if run:
            run.check_time()
        limits = loop.target.limits if step == steps or not only_last else ()
        node, rows = unroller.watch(unroller.advance(state, step - 1), limits)
        if limits:
            later.append((step, rows))
        if step % FRESH_EVERY == 0:
            ones = np.ones(wiring.graph.nodes[node].size)
            node = wiring.graph.activate(node, Leaky(ones, ones))
        state = wiring.entries(node)[:count]
    sets = {"start": loop.start, "safe": loop.safe, "invariant": loop.invariant}
    regions = {name: region for name, region in sets.items() if region}
    rows = iter(unroller.watch(first, [m for r in regions.values() for m in r.limits])[1])
    at_first = {name: [next(rows) for _ in region.limits] for name, region in regions.items()}
    origin = "invariant" if loop.invariant else "start"
    promises: list[tuple[str, str, int, list[Row]]] = []
    if loop.start:
        promises.append(("start", role, 0, at_first[role]))
    if loop.invariant and loop.safe:
        promises.append((origin, "safe", 0, at_first["safe"]))
    promises += [(origin, role, step, rows) for step, rows in later]
    sources = {"start", origin} & regions.keys()
    cuts = {name: tuple(at_first[name][len(regions[name].sides) :]) for name in sources}
    boxes = {name: Box.closed(*loop.ends(regions[name], steps)) for name in sources}
    breaches: dict[tuple[Box, tuple[Row, ...]], Breach] = {}
    cases: dict[str, list[tuple[Row, ...]]] = {}
    for source, target, step, rows in promises:
        for row, limit in zip(rows, regions[target].limits, strict=True):
            disjunct = (*cuts[source], ~row)
            cases.setdefault(source, []).append(disjunct)
            breaches.setdefault((boxes[source], disjunct), Breach(source, target, step, limit))
    network = unroller.network()
    found = tuple(Case(boxes[name], tuple(disjuncts)) for name, disjuncts in cases.items())
    begun = (Case(boxes[origin], (cuts[origin],)),)
    claim, beginnings = (Property(network.inputs, network.outputs, c) for c in (found, begun))
    return Unrolled(network, claim, breaches, beginnings)
