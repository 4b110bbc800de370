"""Binding a symbol, and putting values in the place of bound and free ones.

A bound variable is a de Bruijn index, so that substitution cannot capture one.
"""

from collections.abc import Callable, Mapping
from typing import Any

from ..errors import InputError, excerpt
from .terms import REAL, Term, _new, closed, fits, fresh, make, shape, signature


def _mapped(root: Term, visit: Callable[[Term, int, Any], Term | None]) -> Term:
    """`visit` gets a subterm, its depth in binders and the recursion. None means to look inside."""
    done: dict[tuple[int, int], Term] = {}

    def go(part: Term, depth: int) -> Term:
        if (found := done.get((id(part), depth))) is None:
            if (found := visit(part, depth, go)) is not None:
                pass
            elif part.op == "lambda":
                found = _lambda(part.sort.args[0], go(part.args[0], depth + 1))
            else:
                found = make(part.op, *(go(arg, depth) for arg in part.args), data=part.data)
            done[id(part), depth] = found
        return found

    return go(root, 0)


def _lambda(over: Term, body: Term) -> Term:
    return _new("lambda", (body,), None, signature(over, body.sort))


def abstract(variable: Term, body: Any) -> Term:
    """The function that takes `variable` to `body`."""
    if variable.op != "symbol" or not fits(variable.sort, REAL):
        raise InputError(f"{excerpt(variable)} is not a symbol for a number")

    def visit(part: Term, depth: int, _: Any) -> Term | None:
        if part is variable:
            return _new("bound", (), depth, variable.sort)
        if variable in part.free and part.op in ("symbol", "identity", "zeros"):
            raise InputError(f"{variable} is the size of a matrix, so it cannot be bound")
        return None if variable in part.free else part

    return _lambda(variable.sort, _mapped(closed(body), visit))


def at(function: Term, argument: Any) -> Term:
    """The value of a function from `abstract`."""
    value = closed(argument)
    if closed(function).op != "lambda" or not fits(value.sort, function.sort.args[0]):
        raise InputError(f"{excerpt(value)} is not of the kind that is needed here")
    return _mapped(
        function.args[0],
        lambda part, depth, _: (
            part if part.loose <= depth else value if part.op == "bound" else None
        ),
    )


def substituted(root: Term, values: Mapping[Term, Any]) -> Term:
    """All at once. A function symbol takes a Python function, which is called once, on symbols."""
    return Substitution(values)(root)


class Substitution:
    """One reading of `values`, so that it means the same in every term that it is applied to."""

    def __init__(self, values: Mapping[Term, Any]) -> None:
        self.values: dict[Term, tuple[tuple[Term, ...], Term]] = {}
        for name, value in values.items():
            if type(name) is not Term or name.op != "symbol":
                raise InputError(f"{excerpt(name)} is not a symbol, so it cannot be given a value")
            slots = tuple(map(fresh, name.sort.args[:-1])) if name.sort.op == "signature" else ()
            self.values[name] = slots, closed(value(*slots) if slots else value)
        for name, (slots, value) in self.values.items():
            wanted = name.sort.args[-1] if slots else name.sort
            if not fits(value.sort, shape(*map(self, wanted.args)) if wanted.args else wanted):
                raise InputError(f"{excerpt(value)} is not of the kind or size of {name}")

    def __call__(self, root: Term) -> Term:
        return _mapped(root, self._visit)

    def _visit(self, part: Term, _: int, go: Any) -> Term | None:
        if part.free.isdisjoint(self.values):
            return part
        if part.op == "lambda":  # Opened, so that no argument below holds a loose index.
            variable = fresh(part.sort.args[0])
            return abstract(variable, self(at(part, variable)))
        if part.op == "apply" and part.args[0] in self.values:
            slots, body = self.values[part.args[0]]
            return substituted(
                body, {s: go(a, 0) for s, a in zip(slots, part.args[1:], strict=True)}
            )
        if part.op == "symbol" and part not in self.values:
            raise InputError(f"{part} needs a value, as its size has been given one")
        return self.values[part][1] if part.op == "symbol" else None
