"""From formulas to the nodes of a network, with no rounding."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError, case_hint, excerpt
from ..network.activations import RELU, Activation
from ..network.curves import COSINE, SINE, SQUARE
from ..network.graph import Affine, GraphBuilder
from ..network.operators import Fractions
from ..network.smooth import TANH
from ..notes.trees import Node
from ..numbers import Array, Rational, rational, zeros
from ..property.conditions import Term, as_term, total

MAX_POWER = 64
MAX_MATRIX = 1 << 24
ARGUMENTS = {"sin": 1, "cos": 1, "tanh": 1, "abs": 1, "min": 2, "max": 2, "clip": 3}
_PLAIN = {"sin": SINE, "cos": COSINE, "tanh": TANH}


@dataclass(eq=False)
class _Atom:
    """What a term is linear in: an entry of a node, or an activation that may become one."""

    place: tuple[int, int] | None = None
    activation: Activation = RELU
    argument: Term | None = None
    depth: int = 0


def key_of(term: Term) -> object:
    return frozenset(term.coefficients.items()), term.constant


class Wiring:
    """Terms stay symbolic until a node needs them. Then like activations share a layer."""

    def __init__(self, inputs: int) -> None:
        self.graph = GraphBuilder(inputs)
        self._one = self.graph.add(Affine(1, (), np.ones(1)))
        self._atoms: list[_Atom] = []
        self._known: dict[object, Term] = {}
        self.inputs = self.entries(0)
        """These are the variables X of a property."""

    def entries(self, node: int) -> list[Term]:
        return [self._add(_Atom((node, k))) for k in range(self.graph.nodes[node].size)]

    def _add(self, atom: _Atom) -> Term:
        self._atoms.append(atom)
        return Term({("X", len(self._atoms) - 1): Rational(1)})

    def _atoms_of(self, term: Term) -> list[_Atom]:
        return [self._atoms[number] for _, number in term.coefficients]

    def is_on_inputs(self, term: Term) -> bool:
        return bool(term.coefficients) and max(term.coefficients)[1] < len(self.inputs)

    def activated(self, activation: Activation, term: Term) -> Term:
        if not term.coefficients and activation in (RELU, SQUARE):
            return term * term if activation is SQUARE else as_term(max(term.constant, 0))
        key = activation, key_of(term)
        if key not in self._known:
            depth = 1 + max([0, *(atom.depth for atom in self._atoms_of(term))])
            self._known[key] = self._add(_Atom(None, activation, term, depth))
        return self._known[key]

    def node(self, terms: Sequence[Term]) -> int:
        """An affine node whose entries are these terms."""
        needed: dict[_Atom, None] = {}
        stack = [atom for term in terms for atom in self._atoms_of(term)]
        while stack:
            if (atom := stack.pop()).place is None and atom not in needed and atom.argument:
                needed[atom] = None
                stack += self._atoms_of(atom.argument)
        layers: dict[tuple[int, str], list[_Atom]] = defaultdict(list)
        for atom in needed:
            layers[atom.depth, atom.activation.name].append(atom)
        for _, atoms in sorted(layers.items()):
            source = self._affine([atom.argument for atom in atoms if atom.argument])
            layer = self.graph.activate(source, atoms[0].activation)
            for entry, atom in enumerate(atoms):
                atom.place = layer, entry
        return self._affine(terms)

    def _affine(self, terms: Sequence[Term]) -> int:
        matrices: dict[int, Array] = {}
        for row, term in enumerate(terms):
            places = [atom.place for atom in self._atoms_of(term) if atom.place]
            parts = list(zip(places, term.coefficients.values(), strict=True))
            if term.constant:
                parts.append(((self._one, 0), term.constant))
            for (source, entry), c in parts:
                if source not in matrices:
                    if len(terms) * (size := self.graph.nodes[source].size) > MAX_MATRIX:
                        raise InputError(f"a layer is past the limit of {MAX_MATRIX:,} weights")
                    matrices[source] = zeros(len(terms), size)
                matrices[source][row, entry] += c
        parts = tuple((source, Fractions(matrices[source])) for source in sorted(matrices))
        return self.graph.add(Affine(len(terms), parts))

    def term(self, node: Node, scope: dict[str, Term]) -> Term:
        if node.kind == "number":
            return as_term(rational(node.data.value))
        if node.kind == "name":
            if node.data not in scope:
                hint = case_hint(node.data, scope)
                raise InputError(f"{excerpt(node.data)} is not known here{hint}")
            return scope[node.data]
        if node.kind == "call" and not node.data:
            name, *arguments = node.parts
            return self._call(name.data, [self.term(part, scope) for part in arguments])
        if node.kind not in ("sum", "negative", "product", "power"):
            raise InputError("a formula has numbers, names, + - * / ^ and calls such as sin(x)")
        first, *rest = parts = [self.term(part, scope) for part in node.parts]
        if node.kind == "power":
            return self._power(*parts)
        if node.kind == "product":
            for operator, factor in zip(node.data[1:], rest, strict=True):
                first = first / factor if operator == "/" else self._product(first, factor)
            return first
        return -first if node.kind == "negative" else total(parts)

    def _product(self, a: Term, b: Term) -> Term:
        if not a.coefficients or not b.coefficients:
            return a * b
        return (self.activated(SQUARE, a + b) - self.activated(SQUARE, a - b)) / 4

    def _power(self, base: Term, exponent: Term) -> Term:
        power = exponent.constant
        if exponent.coefficients or power.denominator != 1 or abs(power) > MAX_POWER:
            raise InputError(f"a power must be a whole number, up to {MAX_POWER}")
        if power < 0:
            return as_term(1) / self._power(base, -exponent)
        if power <= 1:
            return base if power else as_term(1)
        even = self.activated(SQUARE, self._power(base, as_term(power // 2)))
        return self._product(even, base) if power % 2 else even

    def _call(self, name: str, arguments: list[Term]) -> Term:
        if name not in ARGUMENTS:
            raise InputError(
                f"the function {excerpt(name)} is not one of {', '.join(ARGUMENTS)}"
                + case_hint(name, ARGUMENTS)
            )
        if len(arguments) != ARGUMENTS[name]:
            raise InputError(f"{name} takes {ARGUMENTS[name]} arguments, not {len(arguments)}")
        x, *others = arguments
        if name in _PLAIN:
            return self.activated(_PLAIN[name], x)
        if name == "abs":
            return 2 * self.activated(RELU, x) - x
        low, high = others[0], others[-1]
        if name == "clip" and ((high - low).coefficients or (high - low).constant < 0):
            raise InputError("clip(x, low, high) needs high - low to be a number, at least 0")
        raised = x if name == "min" else low + self.activated(RELU, x - low)
        return raised if name == "max" else raised - self.activated(RELU, x - high)
