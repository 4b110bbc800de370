"""One comparison at a time, under fixed facts: the kernel's advisor."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ...models.symbolic.terms import FALSE, ZERO, Term, make, subterms
from ...verify.symbolic.algebra import Algebra, Crowded, Signs, signed
from ...verify.symbolic.defined import domain
from ...verify.symbolic.logic import Theorem, deduce
from ...verify.verdict import Rejected
from . import atoms
from .known import NIL, NONZERO, Known, Polynomials, flipped
from .signs import EFFORTS, SignSearch
from .steps import Stuck, core_op
from .words import matrix_witness

if TYPE_CHECKING:
    from .prover import Context

_ARITHMETIC = ("number", "+", "-", "*", "/", "@", "transpose", "identity", "zeros")


def _defines_an_atom(statement: Term) -> bool:
    if statement.op != "relation" or statement.data != "=":
        return False
    left, right = statement.args
    is_atom = left.op not in _ARITHMETIC and (left.op != "^" or left.args[1].op != "number")
    return is_atom and left not in set(subterms(right))


def _is_of_matrices(statement: Term) -> bool:
    return statement.op == "relation" and statement.args[0].sort.op == "shape"


class Workspace(Polynomials):
    def __init__(self, context: "Context", room: int) -> None:
        super().__init__(Algebra(self, room))
        self.context = context
        self._waiting = [
            fact for fact in context.comparisons if not _is_of_matrices(fact.conclusion)
        ]
        self._definitions = [f for f in context.comparisons if _defines_an_atom(f.conclusion)]
        self._known: list[Known] = []
        self._search = SignSearch(self.algebra, [], context.run)
        self._bounded = self._searched = 0
        """How many atoms have had their bounds read, and how many facts the search was given."""
        self._in_hand: set[Term] = set()
        """Conditions that are being proved, and so cannot be used for their own proof."""
        self._is_reading = False
        self._has_read = False

    def rewrite(self, atom: Term) -> Theorem | None:
        if found := atoms.rewriting(atom, self):
            return found
        for fact in list(self._definitions):
            left = fact.conclusion.args[0]
            if left is atom or (left.op == atom.op != "symbol" and self._is_same(fact, atom)):
                return fact
        return atoms.worked_out(atom, self)

    def _is_same(self, definition: Theorem, atom: Term) -> bool:
        left = definition.conclusion.args[0]
        if definition not in self._definitions or left.sort is not atom.sort:
            return False
        if left.args and left.args[0].sort.op == "signature" and left.args[0] is not atom.args[0]:
            return False
        self._definitions.remove(definition)  # Its own arguments may lead back here.
        try:
            return self.algebra.key(left) == self.algebra.key(atom)
        finally:
            self._definitions.append(definition)

    def establish(self, condition: Term, effort: int = EFFORTS[-1]) -> Theorem:
        if condition.op == "and":
            return deduce(condition, *(self.establish(part, effort) for part in condition.args))
        if found := self.context.facts.get(condition) or self.context.recall(condition):
            return found
        if condition in self._in_hand:
            raise Stuck(condition, is_condition=True)
        self._in_hand.add(condition)
        try:
            found = self.prove(condition, effort) if core_op(condition) == "relation" else None
        finally:
            self._in_hand.remove(condition)
        if found is None:
            raise Stuck(condition, is_condition=True)
        return self.context.remember(found)

    def quickly(self, condition: Term) -> Theorem:
        return self.establish(condition, 1)

    def prove(self, goal: Term, effort: int) -> Theorem | None:
        if not self._has_read:
            self._has_read = True
            self.search()
        difference, allowed = signed(goal)
        if _is_of_matrices(goal):
            return matrix_witness(goal, self)
        value = self.algebra.normal(difference)
        if (number := value.constant) is not None and (number > 0) - (number < 0) in allowed:
            return self.algebra.conclude(goal, self.term(value.top))
        if found := self._as_written(goal):
            return found
        search = self.search()
        if goal is FALSE or number is not None:
            absurd = search.find(0 * value.top, NONZERO, effort)
            return absurd and deduce(
                goal, self.algebra.conclude(FALSE, absurd.witness, absurd.facts)
            )
        bottom = self._denominator(value.bottom, allowed, search, effort)
        if bottom is None:
            return None
        top = search.find(value.top, allowed if 1 in bottom.signs else flipped(allowed), effort)
        if top is None:
            return None
        witness = top.witness if value.bottom.is_one() else top.witness / bottom.witness
        return self.algebra.conclude(goal, witness, top.facts + bottom.facts)

    def _as_written(self, goal: Term) -> Theorem | None:
        """A sum or product of positive parts, which the normal form would hide."""
        if goal.op != "relation" or goal.args[1] is not ZERO or goal.data == "=":
            return None
        if goal.args[0].op not in ("+", "*", "/", "^") or goal.data not in ("≥", ">", "≠"):
            return None
        facts: list[Theorem] = []

        def witness(part: Term, relation: str) -> Term:
            claim = make("relation", part, 0, data=relation)
            if claim not in self.context.facts:
                if (part.op == "number" and part.data > 0) or (
                    relation == "≥" and _is_square(part)
                ):
                    return part
                if part.op in ("+", "*", "/"):
                    with suppress(Stuck):
                        right = ">" if part.op == "/" else relation
                        left = witness(part.args[0], relation)
                        return make(part.op, left, witness(part.args[1], right))
            if part is goal.args[0]:
                raise Stuck(goal)
            facts.append(self.establish(claim, 0 if part.op in ("+", "*") else 1))
            return part - 0

        with suppress(Rejected):
            found = witness(goal.args[0], "≥" if goal.data == "≥" else ">")
            return self.algebra.conclude(goal, found, facts)
        return None

    def _denominator(
        self, bottom: Any, signs: Signs, search: SignSearch, effort: int
    ) -> Known | None:
        if signs == NIL or bottom.is_one():
            return self.plain(bottom)
        if signs == NONZERO:
            return search.find(bottom, NONZERO, effort)
        return search.sign(bottom, effort)

    def search(self) -> SignSearch:
        """With all the facts that can be read by now."""
        nested, self._is_reading = self._is_reading, True
        try:
            for fact in self._unread(nested):
                with suppress(Stuck):
                    self._read(fact)
        finally:
            self._is_reading = nested
        if self._searched != len(self._known):
            self._search = SignSearch(self.algebra, self._known, self.context.run)
            self._searched = len(self._known)
        return self._search

    def _unread(self, nested: bool) -> Iterator[Theorem]:
        """While one fact is being read, its side conditions may use those that have none."""
        while True:
            plain = (fact for fact in self._waiting if not _has_conditions(fact.conclusion))
            if fact := next(plain, None):
                self._waiting.remove(fact)
                yield fact
            elif self._bounded < len(self.algebra.atoms):
                self._bounded += 1
                yield from atoms.bounds(self.algebra.atoms[self._bounded - 1], self)
            elif self._waiting and not nested:
                yield self._waiting.pop(0)
            else:
                return

    def _read(self, fact: Theorem) -> None:
        difference, signs = signed(fact.conclusion)
        try:
            value = self.algebra.normal(difference)
        except Crowded:
            raise
        except Rejected:
            return
        known = Known(value.top, difference, signs, (fact,))
        if not value.bottom.is_one():
            if (bottom := self._denominator(value.bottom, signs, self.search(), 1)) is None:
                return
            self._known += [bottom] * (signs != NIL)
            known = replace(known * bottom, polynomial=value.top)
        if not (value.top.is_zero() and 0 in signs):
            self._known.append(known)

    def leftover(self, goal: Term) -> Term | None:
        """The difference of the goal's sides, as far as the equations reduce it."""
        if goal is FALSE:
            return None
        value = self.algebra.normal(signed(goal)[0])
        if isinstance(value, dict):
            return None
        return self.quotient(value._replace(top=self.search().remainder(value.top)))

    def undecided(self, goal: Term) -> Term | None:
        """A test that decides some maximum or case: of one in the goal, if there is any."""
        tests = {
            atom: atom.args[0] if atom.op == "cases" else atom.args[0] >= atom.args[1]
            for atom in self.algebra.atoms
            if atom.op in ("max", "cases")
        }
        rest = self.leftover(goal)
        own = set(subterms(goal if rest is None else rest))
        fresh = [a for a, test in tests.items() if not self.context.has_split(test)]
        return next((tests[a] for a in sorted(fresh, key=lambda atom: atom not in own)), None)


def _is_square(part: Term) -> bool:
    return part.op == "^" and part.args[1].op == "number" and part.args[1].data % 2 == 0


def _has_conditions(statement: Term) -> bool:
    """Whether putting it in normal form may call for other proofs."""
    return any(
        part.op in ("derivative", "limit", "max", "cases")
        or ((needed := domain(part)) is not None and bool(needed.free or needed.loose))
        for part in subterms(statement)
    )
