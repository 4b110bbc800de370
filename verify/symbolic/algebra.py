"""Identities and inequalities, by a normal form and a witness whose sign is plain to see.

A number's normal form is a quotient of polynomials in its *atoms*: symbols, and the values of
functions. A matrix's is a sum of such quotients times words in matrices that do not commute.
The invariant: under the hypotheses gathered so far, every normal form has a nonzero denominator,
and the value of its term.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

import flint

from ...models.symbolic.terms import FALSE, SIGNS, ZERO, Term, closed
from ..verdict import Rejected, insist
from .defined import MAY_NOT_EXIST, domain
from .logic import Theorem, _theorem, genuine

MAX_PRODUCTS = 10**7
MAX_BITS = 10**6
MAX_WORDS = 10**6
MAX_DEGREE = 10**4
Signs = frozenset[int]
ANY: Signs = frozenset({-1, 0, 1})


class Advisor(Protocol):
    """The search. The kernel checks that each answer is a theorem, and the one that it needs."""

    def establish(self, condition: Term) -> Theorem: ...

    def rewrite(self, atom: Term) -> Theorem | None:
        """An equation that has this atom on its left, if one is known."""


class Crowded(Rejected):
    """There are more atoms than there is room for."""


class Ratio(NamedTuple):
    top: Any
    bottom: Any

    def plus(self, other: "Ratio") -> "Ratio":
        if self.bottom == other.bottom:
            return _reduced(self.top + other.top, self.bottom)
        top = _times(self.top, other.bottom) + _times(other.top, self.bottom)
        return _reduced(top, _times(self.bottom, other.bottom))

    def times(self, other: "Ratio") -> "Ratio":
        return _reduced(_times(self.top, other.top), _times(self.bottom, other.bottom))

    @property
    def constant(self) -> Any:
        """None unless it is a number."""
        is_number = self.top.is_constant() and self.bottom.is_one()
        return sum(self.top.coeffs(), flint.fmpq()) if is_number else None


Word = tuple[tuple[int, bool], ...]
"""Each letter is the number of a matrix atom, and whether it is transposed."""
Words = dict[Word, Ratio]


def _reduced(top: Any, bottom: Any) -> Ratio:
    if bottom.is_one():
        return Ratio(top, bottom)
    common = top.gcd(bottom) * bottom.leading_coefficient()  # A gcd is monic, and so is the result.
    return Ratio(top / common, bottom / common)


def _times(a: Any, b: Any) -> Any:
    insist(len(a) * len(b) <= MAX_PRODUCTS, "a product is too large to expand")
    return _bounded(a * b)


def _power(base: Any, exponent: int) -> Any:
    bits = max((number.height_bits() for number in base.coeffs()), default=0) + len(base)
    insist(bits * exponent <= MAX_BITS, "a power is too large to expand")
    insist(math.comb(len(base) + exponent, exponent) <= MAX_PRODUCTS, "a power is too large")
    return _bounded(base**exponent)


def _bounded(polynomial: Any) -> Any:
    """Or a few squarings would fill the memory. To look at every coefficient would be slow."""
    insist(polynomial.total_degree() <= MAX_DEGREE, "a degree is too large")
    insist(polynomial.leading_coefficient().height_bits() <= MAX_BITS, "a number is too large")
    return polynomial


def signed(statement: Term) -> tuple[Term, Signs]:
    """A comparison as a difference, and the signs that it allows (for a matrix, in each entry)."""
    if statement is FALSE:
        return ZERO, SIGNS["≠"]
    if statement.op == "not":
        difference, signs = signed(statement.args[0])
        insist(difference.sort.op != "shape", "a comparison of matrices has no opposite")
        return difference, ANY - signs
    insist(statement.op == "relation", "that is not a comparison")
    return statement.args[0] - statement.args[1], SIGNS[statement.data]


def _sum_signs(left: Signs, right: Signs) -> Signs:
    return frozenset().union(*(ANY if a * b < 0 else {a or b} for a in left for b in right))


def _product_signs(left: Signs, right: Signs) -> Signs:
    return frozenset(a * b for a in left for b in right)


def _signs(value: Term, known: dict[Term, Signs]) -> Signs:
    if value in known:
        return known[value]
    found, args = ANY, value.args
    if value.op == "number":
        found = frozenset({(value.data > 0) - (value.data < 0)})
    elif value.op in ("+", "-", "*", "/", "@"):
        left, right = _signs(args[0], known), _signs(args[1], known)
        right = frozenset(-sign for sign in right) if value.op == "-" else right
        found = (_sum_signs if value.op in "+-" else _product_signs)(left, right)
        found = _sum_signs(found, found) | {0} if value.op == "@" else found
    elif value.op == "^" and value.sort.op != "shape" and args[1].op == "number":
        found = frozenset(sign ** int(args[1].data) for sign in _signs(args[0], known))
    elif value.op == "transpose":
        found = _signs(args[0], known)
    elif value.op in ("identity", "zeros"):
        found = SIGNS["≥" if value.op == "identity" else "="]
    known[value] = found
    return found


class Algebra:
    def __init__(self, advisor: Advisor, room: int) -> None:
        self._advisor = advisor
        self.ring = flint.fmpq_mpoly_ctx.get(("x", room), "lex")
        self._one = self._number(1)
        self.atoms: list[Term] = []
        """The variables of the ring, from its last. So an atom outranks those inside it."""
        self.letters: list[Term] = []
        self._normal: dict[Term, Any] = {}
        self._by_key: dict[Any, Any] = {}
        self._asked: set[Any] = set()
        self._used: set[Theorem] = set()

    def conclude(self, goal: Term, witness: Term, facts: Iterable[Theorem] = ()) -> Theorem:
        """The goal's difference is identical to the witness, whose sign follows from the facts'."""
        difference, allowed = signed(closed(goal))
        gap = self.normal(difference - closed(witness))
        insist(not gap if isinstance(gap, dict) else gap.top.is_zero(), "the witness differs")
        known: dict[Term, Signs] = {}
        for fact in (facts := list(facts)):
            value, signs = signed(genuine(fact).conclusion)
            known[value] = known.get(value, ANY) & signs
        insist(_signs(witness, known) <= allowed, "the witness does not have the sign needed")
        return _theorem(goal, [*facts, *self._used])

    def normal(self, value: Term) -> Any:
        if value not in self._normal:
            found = (self._matrix if value.sort.op == "shape" else self._scalar)(value)
            self._normal[value] = found
        found = self._normal[value]
        return dict(found) if isinstance(found, dict) else found

    def _number(self, value: Any) -> Ratio:
        number = flint.fmpq(int(value.numerator), int(value.denominator))
        return Ratio(self.ring.constant(number), self.ring.constant(1))

    def _scalar(self, value: Term) -> Ratio:
        if (condition := domain(value)) is not None:
            self._require(condition)
        if value.op == "number":
            return self._number(value.data)
        if value.op not in ("+", "-", "*", "/", "^"):
            return self._atom(value)
        a, b = self.normal(value.args[0]), self.normal(value.args[1])
        if value.op in "+-":
            return a.plus(b if value.op == "+" else Ratio(-b.top, b.bottom))
        if value.op in "*/":
            insist(value.op == "*" or not b.top.is_zero(), "that divides by zero")
            return a.times(b if value.op == "*" else Ratio(b.bottom, b.top))
        if (count := b.constant) is None or count.q != 1 or count < 0:
            return self._atom(value)
        return Ratio(_power(a.top, int(count)), _power(a.bottom, int(count)))

    def _require(self, condition: Term) -> None:
        difference, allowed = signed(condition)
        number = self.normal(difference).constant
        if number is None or (number > 0) - (number < 0) not in allowed:
            theorem = genuine(self._advisor.establish(condition))
            insist(theorem.conclusion is condition, "a side condition is not shown")
            self._used.add(theorem)

    def _matrix(self, value: Term) -> Words:
        args, minus = value.args, self._number(-1)
        match value.op:
            case "identity" | "zeros":
                return {(): self._one} if value.op == "identity" else {}
            case "+" | "-":
                right = self._scaled(args[1], self._one if value.op == "+" else minus)
                return _collected([*self.normal(args[0]).items(), *right.items()])
            case "*":
                number, matrix = args if args[1].sort is value.sort else reversed(args)
                return self._scaled(matrix, self.normal(number))
            case "/":
                return self._scaled(args[0], self.normal(1 / args[1]))
            case "@":
                left, right = self.normal(args[0]).items(), self.normal(args[1]).items()
                insist(len(left) * len(right) <= MAX_WORDS, "a product is too large to expand")
                return _collected((u + v, a.times(b)) for u, a in left for v, b in right)
            case "transpose":
                return {
                    tuple((letter, not flipped) for letter, flipped in reversed(word)): coefficient
                    for word, coefficient in self.normal(args[0]).items()
                }
        return self._atom(value)

    def _scaled(self, matrix: Term, factor: Ratio) -> Words:
        return _collected((word, c.times(factor)) for word, c in self.normal(matrix).items())

    def key(self, atom: Term) -> Any:
        """Equal keys mean equal values. A branch of `cases` may have none, so it is kept whole."""

        def text(arg: Term) -> Any:
            if atom.op == "cases" or arg.sort.op == "signature":
                return frozenset({arg})  # In a set, `==` compares terms by identity.
            found = self.normal(arg)
            if isinstance(found, dict):
                return frozenset((word, str(c)) for word, c in found.items())
            return str(found)

        return atom.op, atom.data, frozenset({atom.sort}), *map(text, atom.args)

    def _atom(self, atom: Term) -> Any:
        key = self.key(atom)
        if key not in self._asked:
            self._asked.add(key)
            if (equation := self._advisor.rewrite(atom)) is not None:
                statement = genuine(equation).conclusion
                insist(statement.op == "relation" and statement.data == "=", "not an equation")
                left, right = statement.args
                insist(self.key(left) == key, "the equation is about something else")
                self._used.add(equation)
                self._by_key.setdefault(key, self.normal(right))
        if key not in self._by_key:
            insist(atom.op not in MAY_NOT_EXIST, f"{atom} may not exist")
            self._by_key[key] = self._unknown(atom)
        return self._by_key[key]

    def _unknown(self, atom: Term) -> Any:
        if atom.sort.op == "shape":
            self.letters.append(atom)
            return {((len(self.letters) - 1, False),): self._one}
        if len(self.atoms) == self.ring.nvars():
            raise Crowded(f"there are more than {len(self.atoms)} unknowns")
        self.atoms.append(atom)
        return Ratio(self.ring.gen(self.ring.nvars() - len(self.atoms)), self._one.bottom)


def _collected(items: Iterable[tuple[Any, Ratio]]) -> Words:
    words: Words = {}
    for word, coefficient in items:
        insist(len(word) <= MAX_DEGREE, "a degree is too large")
        words[word] = words[word].plus(coefficient) if word in words else coefficient
    return {word: c for word, c in words.items() if not c.top.is_zero()}
