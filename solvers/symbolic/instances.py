"""Search for values of the symbols: an example of some hypotheses, or a counterexample."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import flint
import numpy as np

from ...models.errors import InputError
from ...models.numbers import Rational
from ...models.run import Run
from ...models.symbolic.substitution import Substitution, at
from ...models.symbolic.terms import NATURAL, REAL, SIGNS, Term, make, subterms, term
from ...verify.symbolic.claims import Instance
from ...verify.symbolic.evaluation import Evaluation
from ...verify.symbolic.logic import Theorem
from ...verify.verdict import Rejected
from .prover import Context, Memory

Values = dict[Term, Any]
RESTARTS, DRAWS, PROOFS = 40, 24, 4
MAX_NODES = 40_000
"""About how much is evaluated before the search gives up."""
_UNEVALUATED = ("forall", "limit", "tends", "integral", "smooth", "order")
_TEXTS = "1 -1 0 1/2 2 1/4 -1/2 3 -2 1/3 3/4 1/10 9/10 3/2 -3 10 -10 100 -100 1/1000 10000 -10000"
_NUMBERS = [term(Rational(text)) for text in _TEXTS.split()]
"""The plainest first, as the search widens from those."""
_POOLED = frozenset(map(id, _NUMBERS))


def _matrix(rows: Any) -> Term:
    if not (grid := np.atleast_2d(np.array(rows, object))).size:
        raise InputError("a matrix needs at least one row and one column")
    return make("entries", *grid.ravel(), data=grid.shape[1])


def spelled_out(values: Mapping[Any, Any]) -> Values:
    """A key may be a tuple of symbols, and a matrix is given by rows, which fixes its size."""
    found: Values = {}
    for key, value in values.items():
        if isinstance(key, tuple):
            entries = np.broadcast_to(np.ravel(np.array(value, object)), len(key))
            found |= spelled_out(dict(zip(key, entries, strict=True)))
        elif not isinstance(key, Term):
            raise InputError("values are given as {symbol: value}")
        elif key.sort.op == "shape":
            found[key] = matrix = value if isinstance(value, Term) else _matrix(value)
            sizes = zip(key.sort.args, matrix.sort.args, strict=True)
            found |= {name: size for name, size in sizes if name.op == "symbol"}
        elif key.sort.op == "signature" and not callable(value):
            found[key] = lambda *_, constant=value: constant
        else:
            found[key] = value
    return found


def satisfying(
    statement: Term, given: Values, run: Run, facts: Sequence[Theorem] = ()
) -> Instance | None:
    """Values that extend the given ones, with the kernel's proof that the statement holds there."""
    for values in islice(_candidates(statement, given, run), PROOFS):
        with suppress(Rejected):
            there = Substitution(values)(statement)
            found = Instance(values, Context(facts, Memory(run)).prove(there))
            found.check(statement)
            return found
    return None


def _symbols(statement: Term) -> list[Term]:
    """In a fixed order, with the sizes of matrices first."""
    own = [part for part in subterms(statement) if part.op == "symbol"]
    return list(dict.fromkeys(_sizes(statement) + own))


def _sizes(statement: Term) -> list[Term]:
    shapes = [part.sort for part in subterms(statement) if part.sort.op == "shape"]
    return [size for sort in shapes for size in sort.args if size.op == "symbol"]


def _candidates(statement: Term, given: Values, run: Run) -> Iterator[Values]:
    conditions = [part for part in subterms(statement, lambda s: s.op != "and") if part.op != "and"]
    chance, sides, failed = random.Random(run.seed), _sizes(statement), set()

    sizes, spent = {c: sum(1 for _ in subterms(c)) for c in conditions}, 0

    def passes(condition: Term, values: Values) -> bool:
        nonlocal spent
        own = _only(values, condition)
        if (key := (id(condition), *map(id, own.values()))) not in failed and spent <= MAX_NODES:
            spent += sizes[condition]
            if _plausible(Substitution(own)(condition)):
                return True
            if all(map(_POOLED.__contains__, key[1:])):
                failed.add(key)
        return False

    for restart in range(RESTARTS if statement.free - set(given) else 1):
        run.check_time()
        values = dict.fromkeys(sides, term(1 + restart % 2)) | given
        pool = _NUMBERS[: 3 + 2 * restart]
        if (found := _settled(conditions, values, pool, chance, passes)) is not None:
            yield found
        if spent > MAX_NODES:
            return


def _settled(
    conditions: list[Term],
    values: Values,
    pool: list[Term],
    chance: random.Random,
    passes: Callable[[Term, Values], bool],
) -> Values | None:
    """One condition after another, drawing only the symbols that it brings in."""
    while conditions:
        new = [symbol for symbol in _symbols(conditions[0]) if symbol not in values]
        ready = [c for c in conditions if c.free <= {*values, *new}]
        conditions = [c for c in conditions if not c.free <= {*values, *new}]
        equation = next((c for c in ready if c.op == "relation" and c.data == "="), None)
        for _ in range(min(DRAWS, 2 * len(pool) ** len(new) - 1)):
            tried = values | {symbol: _drawn(symbol, values, pool, chance) for symbol in new}
            tried |= {} if equation is None else _solved(equation, new, tried)
            if all(passes(condition, tried) for condition in ready):
                values = tried
                break
        else:
            return None
    return values


def _only(values: Values, condition: Term) -> Values:
    return {symbol: value for symbol, value in values.items() if symbol in condition.free}


def _drawn(symbol: Term, values: Values, pool: Sequence[Term], chance: random.Random) -> Any:
    if symbol.sort.op == "shape":
        rows, columns = (int(term(values.get(size, size)).data) for size in symbol.sort.args)
        return _matrix([chance.choices(pool, k=columns) for _ in range(rows)])
    kind = symbol.sort.args[-1] if symbol.sort.op == "signature" else symbol.sort
    number = chance.choice([n for n in pool if kind is not NATURAL or n.sort is NATURAL])
    return (lambda *_: number) if symbol.sort.op == "signature" else number


def _solved(condition: Term, new: list[Term], values: Values) -> Values:
    """One step of the secant method, which is exact for an equation that is linear in a symbol."""
    unknowns = [symbol for symbol in new if symbol.sort is REAL and symbol in condition.free]
    if not unknowns:
        return {}
    gap, x = condition.args[0] - condition.args[1], unknowns[-1]
    with suppress(Rejected):
        one, two = (
            Evaluation().value(Substitution(_only(values, gap) | {x: n})(gap)) for n in (1, 2)
        )
        if isinstance(one, flint.fmpq) and isinstance(two, flint.fmpq) and one != two:
            root = 1 - one / (two - one)
            return {x: term(Rational(int(root.p), int(root.q)))}
    return {}


def _plausible(condition: Term) -> bool:
    """True, or not seen to fail and beyond what evaluation can settle."""
    if condition.op == "forall":
        return all(_plausible(at(condition.args[0], value)) for value in range(3))
    if (truth := (evaluation := Evaluation()).truth(condition)) is not None:
        return truth
    if condition.op == "and":
        return all(map(_plausible, condition.args))
    if condition.op == "relation" and 0 in SIGNS[condition.data]:
        with suppress(Rejected):  # A ball cannot show an equality, but the algebra may.
            return evaluation.value(condition.args[0] - condition.args[1]) is not None
    return any(part.op in _UNEVALUATED for part in subterms(condition))
