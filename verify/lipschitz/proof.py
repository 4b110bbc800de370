"""What has been shown about a network's slopes, and the only steps that add to it.

The search and `recheck` both drive this class, so a certificate is the log of its steps.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...models.lipschitz.evidence import Evidence, Margin, Question, Step
from ...models.lipschitz.piece import Gate, Link, Piece, changes, edges
from ...models.network.graph import Affine, Input, Network
from ...models.network.operators import Dense, Identity, Operator
from ...models.network.proof import RANGE_METHODS
from ...models.numbers import Array, Rational, exact_array, root_above
from ...models.property.unsafe_set import Box
from ...models.run import Run
from ..network.goals import root_limits
from ..network.rule import SPARE, Relaxation
from ..network.witness import enclose_outputs
from ..verdict import Rejected, Verdict, insist
from .spread import spread
from .steps import check_patterns, check_sdp, check_spectrum

MAX_MARGINS = 64
MAX_POINT_BITS = 4400
"""Of the common denominator of a point, or of any of its entries. Any floats stay within it."""

Square = Rational | None
"""The square of a bound. None is infinite."""


@np.errstate(all="ignore")
def slope_limits(network: Network, question: Question, spare: bool, run: Run) -> Array:
    """A least and a greatest slope for each neuron, between any two inputs of the region."""
    limits = root_limits(network, *np.outer([-1, 1], np.full(network.inputs, np.inf)))
    if (box := question.region) is not None:
        limits = root_limits(network, *box.outer)
        relaxation = Relaxation(network, limits, RANGE_METHODS["linear"], run, box.rounded_ball)
        for index, layer in network.layers.items():
            room = spare * SPARE * relaxation.magnitudes[layer.source]
            limits[..., network.columns[index]] += np.nan_to_num([-room, room])
    lower, upper = np.fmax(limits[0, 0], -np.inf), np.fmin(limits[1, 0], np.inf)
    slopes = [
        layer.activation.slopes(lower[network.columns[i]], upper[network.columns[i]])
        for i, layer in network.layers.items()
    ]
    return np.concatenate([np.zeros((2, 0)), *slopes], axis=1)


@dataclass(frozen=True)
class Radius:
    """No input nearer to the point than √square has another class, or a tie."""

    winner: int
    """The largest output at the point. For a single output, 1 if that is positive and else 0."""
    square: Square
    rival: int | None
    """The class that sets the radius, if one does."""


class LipschitzProof:
    def __init__(self, network: Network, question: Question, slopes: Array, run: Run) -> None:
        """Empty `slopes` stand for the activations' own ranges. Otherwise they must take in
        those that the checker finds in the region."""
        self.question, self._given_slopes, self._run = question, slopes, run
        check_question(network, question)
        self.network = network if question.metric is None else network.weighted(question.metric)
        own = slope_limits(self.network, question if slopes.size else Question(), False, run)
        if slopes.size:
            insist(
                slopes.shape == own.shape and np.isfinite(slopes).all(), "the slopes are incomplete"
            )
            insist(
                (slopes[0] <= own[0]).all() and (own[1] <= slopes[1]).all(),
                "a neuron's slope may lie outside the range claimed",
            )
        ends = np.cumsum([layer.size for layer in self.network.layers.values()], dtype=int)
        by_layer = map(tuple, np.split(slopes if slopes.size else own, ends, axis=1))
        self._nodes = changes(self.network, dict(zip(self.network.layers, by_layer, strict=False)))
        self.output = len(self._nodes) - 1
        self._margins: dict[Margin, int] = {}
        self._steps: dict[int, list[Step]] = {}
        self._reduced: dict[tuple[int, int], Piece] = {}
        self._pair: Array | None = None
        self.lower_square = Rational(0)
        self.target = self.output if question.margin is None else self.margin_node(question.margin)

    @property
    def graph(self) -> Piece:
        return Piece(tuple(self._nodes))

    def margin_node(self, margin: Margin) -> int:
        if margin not in self._margins:
            insist(
                margin[0] != margin[1] and 0 <= min(margin) <= max(margin) < self.network.outputs,
                "a margin names no two outputs",
            )
            row = np.zeros((1, self.network.outputs))
            row[0, margin] = 1, -1
            self._margins[margin] = len(self._nodes)
            self._nodes.append(Affine(1, ((self.output, Dense(row)),)))
        return self._margins[margin]

    def piece(self, start: int, end: int) -> Piece:
        insist(0 <= start < end < len(self._nodes), "a step names no nodes")
        if (piece := self.graph.between(start, end)) is None:
            raise Rejected("a step leaves out a path to its end")
        return piece

    @np.errstate(all="ignore")
    def reduced(self, start: int, end: int) -> Piece:
        if (start, end) not in self._reduced:
            self._reduced = {(start, end): self.piece(start, end).reduced()}
        return self._reduced[start, end]

    @np.errstate(all="ignore")
    def accept(self, step: Step, exact: bool = False) -> None:
        """Raises Rejected unless the step holds."""
        self._run.check_time()
        insist(
            max(map(int.bit_length, map(int, step.square.as_integer_ratio()))) < 1 << 16,
            "a bound has too many digits",
        )
        if step.square == 0:
            insist(
                not self.piece(step.start, step.end).reached()[-1].any(),
                "a bound of 0 does not hold",
            )
        elif step.method == "sdp":
            check_sdp(self.reduced(step.start, step.end), step.square, step.multipliers, exact)
        elif step.method == "patterns":
            check_patterns(self.reduced(step.start, step.end), step.square, self._run)
        elif step.method == "spectrum":
            check_spectrum(self.piece(step.start, step.end), step.square, self._run)
        else:
            found = spread(self.piece(step.start, step.end))
            insist(found is not None and found <= step.square, "a spread bound does not hold")
        self._steps.setdefault(step.end, []).append(step)

    @np.errstate(all="ignore")
    def _best(self, end: int) -> tuple[Square, list[Step]]:
        """Bounds multiply along steps. A node that ends none takes the triangle inequality."""
        needed = {end}
        for index in range(end, 0, -1):
            if index in needed and index in self._steps:
                needed.update(step.start for step in self._steps[index])
            elif index in needed:
                needed.update(source for source, _ in edges(self._nodes[index]))
        squares: dict[int, Square] = {0: Rational(1)}
        used: dict[int, dict[Step, None]] = {0: {}}
        for index in sorted(needed - {0}):
            node = self._nodes[index]
            if steps := self._steps.get(index):
                options = {step: _times(step.square, squares[step.start]) for step in steps}
                step = min(options, key=lambda step: (options[step] is None, options[step] or 0))
                squares[index], used[index] = options[step], used[step.start] | {step: None}
            else:
                parts = [_times(gain, squares[source]) for source, gain in self._gains(node)]
                squares[index] = _sum_of_roots(parts)
                used[index] = {step: None for source, _ in edges(node) for step in used[source]}
        return squares[end], list(used[end])

    def _gains(self, node: Link) -> list[tuple[int, Square]]:
        if isinstance(node, Gate):
            return [(node.source, Rational(node.steepest.max()) ** 2)]

        def gain(source: int, operator: Operator) -> Square:
            alone = Piece((Input(self._nodes[source].size), Affine(node.size, ((0, operator),))))
            return Rational(1) if isinstance(operator, Identity) else spread(alone)

        return [(source, gain(source, operator)) for source, operator in edges(node)]

    def square(self, end: int | None = None) -> Square:
        """The square of the best bound so far, by default for what the question asks."""
        return self._best(self.target if end is None else end)[0]

    @property
    def verdict(self) -> Verdict:
        square = self.square()
        contracts = self.question.metric is None or (square is not None and square < 1)
        return Verdict.PROVED if square is not None and contracts else Verdict.UNKNOWN

    def try_pair(self, pair: Array) -> None:
        """Keep the slope between two inputs of the region, if it is the steepest so far."""
        pair, region = exact_array(pair), self.question.region
        insist(pair.shape == (2, self.network.inputs), "the pair is not two inputs")
        insist(region is None or all(map(region.contains, pair)), "the pair is outside the region")
        insist(_is_short(pair), "the pair has too many digits")
        centres, radii = enclose_outputs(self.network, pair)
        change, doubt = centres[0] - centres[1], radii[0] + radii[1]
        if margin := self.question.margin:
            change, doubt = np.diff(change[list(margin)]), doubt[list(margin)].sum()
        rise, run = (
            (np.maximum(np.abs(change) - doubt, 0) ** 2).sum(),
            ((pair[0] - pair[1]) ** 2).sum(),
        )
        if rise > self.lower_square * run:
            self.lower_square, self._pair = rise / run, pair

    def radius(self) -> Radius | None:
        """A lead of m cannot be lost within m / L, where L bounds the slope of that lead."""
        if (point := self.question.point) is None:
            return None
        (centres, radii), overall = enclose_outputs(self.network, point), self.square(self.output)
        winner = int(np.argmax(centres) if len(centres) > 1 else centres[0] > 0)
        found = [Radius(winner, _room(self.question.region, point), None)]
        if len(centres) == 1:
            found.append(Radius(winner, _over(abs(centres[0]) - radii[0], overall), None))
        for rival in (k for k in range(len(centres)) if k != winner and len(centres) > 1):
            node = self._margins.get((winner, rival))
            lead = centres[winner] - radii[winner] - centres[rival] - radii[rival]
            square = _times(Rational(2), overall) if node is None else self.square(node)
            found.append(Radius(winner, _over(lead, square), rival))
        return min(found, key=lambda radius: (radius.square is None, radius.square or 0))

    def evidence(self) -> Evidence:
        ends = (
            [self.target] if self.question.point is None else [self.output, *self._margins.values()]
        )
        steps = {step: None for end in ends for step in self._best(end)[1]}
        return Evidence(self._given_slopes, list(self._margins), list(steps), self._pair)


def _times(a: Square, b: Square) -> Square:
    if a == 0 or b == 0:
        return Rational(0)
    return None if a is None or b is None else _shortened(a * b)


def _shortened(square: Rational) -> Rational:
    """Rounded up to 200 bits once it is long, or deep networks would take quadratic time."""
    if (length := square.numerator.bit_length()) < 400:
        return square
    unit = Rational(2) ** (length - square.denominator.bit_length() - 200)
    return -(-square // unit) * unit


def _sum_of_roots(squares: list[Square]) -> Square:
    if len(squares) == 1:
        return squares[0]
    roots = [root_above(square) for square in squares if square is not None]
    return _shortened(sum(roots, Rational(0)) ** 2) if len(roots) == len(squares) else None


def _over(lead: Rational, square: Square) -> Square:
    if lead <= 0 or square is None:
        return Rational(0)
    return lead * lead / square if square else None


def _is_short(values: Array) -> bool:
    common = 1
    for value in values.ravel():
        common = math.lcm(common, int(value.denominator))
        if max(common.bit_length(), value.numerator.bit_length()) > MAX_POINT_BITS:
            return False
    return True


def _room(region: Box | None, point: Array) -> Square:
    """The square of a distance that one can go from the point without leaving the region."""
    if region is None:
        return None
    distances = [*(point - region.exact[0]), *(region.exact[1] - point)]
    if ball := region.ball:
        distances.append(ball.radius - root_above(((point - np.array(ball.centre)) ** 2).sum()))
    return max(min(distances), Rational(0)) ** 2


def check_question(network: Network, question: Question) -> None:
    box, point, metric, inputs = question.region, question.point, question.metric, network.inputs
    known = all(layer.activation.is_known for layer in network.layers.values())
    insist(
        known or (box is None and point is None),
        "a region or a point needs the activation itself, not only its slopes",
    )
    if box is not None:
        sizes = {len(box.lower), len(box.upper), len(box.ball.centre) if box.ball else inputs}
        insist(sizes == {inputs}, f"the region does not have the network's {inputs} inputs")
        ball = [*box.ball.centre, box.ball.radius] if box.ball else []
        insist(
            _is_short(np.array([*box.exact[0], *box.exact[1], *ball])),
            "the region has too many digits",
        )
        middle = np.array(box.ball.centre, object) if box.ball else box.exact[0]
        insist(box.contains(middle), "the region is empty")
    if point is not None:
        insist(point.shape == (inputs,), f"the point does not have the network's {inputs} inputs")
        insist(_is_short(point), "the point has too many digits")
        insist(box is None or box.contains(point), "the point is outside the region")
        insist(question.margin is None, "a radius is about all the classes, so it takes no margin")
    if metric is not None:
        insist(metric.shape == (inputs,) == (network.outputs,), "the state's size changes")
        insist(((metric > 0) & (metric < np.inf)).all(), "a weight of the norm is not positive")
        insist(box is None and point is None and question.margin is None, "a contraction is global")


def replay_steps(
    network: Network, question: Question, evidence: Evidence, exact: bool, run: Run
) -> LipschitzProof:
    """Raises Rejected at the first step that does not hold."""
    proof = LipschitzProof(network, question, evidence.slopes, run)
    insist(len(evidence.margins) <= min(network.outputs, MAX_MARGINS), "there are too many margins")
    ends = [step.end for step in evidence.steps]
    insist(len(set(ends)) == len(ends), "two steps end at one node")
    for margin in evidence.margins:
        proof.margin_node(margin)
    for number, step in enumerate(evidence.steps):
        run.progress(lambda done=number: done / len(evidence.steps), "of the steps checked")
        proof.accept(step, exact)
    if evidence.pair is not None:
        proof.try_pair(evidence.pair)
    return proof


def replay(
    network: Network,
    question: Question,
    evidence: Evidence,
    claimed: Rational,
    exact: bool,
    run: Run,
) -> LipschitzProof:
    proof = replay_steps(network, question, evidence, exact, run)
    square = proof.square()
    insist(square is not None and square <= claimed, "its steps do not add up to its bound")
    insist(proof.verdict == Verdict.PROVED, "its rate is not below 1")
    return proof
