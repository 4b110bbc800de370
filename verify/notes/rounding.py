"""When a decimal counts as a rounded number."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import combinations, islice, product
from typing import Any

from ...models.errors import InputError
from ...models.notes.trees import Node, NotUnderstood, Written
from ...models.reals import Exact, Real, Undecided, approximation
from .evaluation import Evaluator

MAX_TRIALS = 512
ANY_GROUP, ADJACENT_GROUP = 6, 16
"""Among so many terms or factors, any of them, or any that are adjacent, make a subexpression."""


def rounds_to(value: Any, number: Written, is_decimal: bool = False) -> bool:
    """A tie goes either way. After dots, the digits may also be the value's first ones.

    A value that `is_decimal` may have been rounded up itself, as in 0.66… ≈ 0.67.
    """
    if not isinstance(value, Fraction | Real):
        return False
    if number.value < 0:
        return rounds_to(-value, number.times(Fraction(-1)), is_decimal)
    lowest, following = number.value - number.unit / 2, number.value + number.unit
    if not number.is_cut:
        return lowest <= value <= lowest + number.unit
    # Nines may go on for ever: 0.99… may be 1, but 0.4… is not 1/2.
    ends_in_nine = round(approximation(following / number.unit, places=1)) % 10 == 0
    return lowest <= value and (
        value <= following if ends_in_nine or is_decimal else value < following
    )


def decimals(node: Node) -> list[Node]:
    """None is negative, as a sign is a node of its own."""
    return [part for part in node.walk() if part.kind == "number" and part.data.is_decimal]


def replaced(node: Node, values: dict[Node, Any]) -> Node:
    if node in values:
        return Node("value", data=values[node])
    parts = tuple(replaced(part, values) for part in node.parts)
    return node if parts == node.parts else Node(node.kind, *parts, data=node.data)


def _factors(node: Node, divides: bool = False) -> Iterator[tuple[str, Node]]:
    if node.kind != "product":
        yield "/" if divides else "·", node
        return
    for operator, part in zip(node.data, node.parts, strict=True):
        yield from _factors(part, divides != (operator == "/"))


def _subexpressions(node: Node) -> Iterator[Node]:
    yield node
    for part in node.parts if node.kind not in ("series", "lambda") else ():
        yield from _subexpressions(part)
    if node.kind not in ("sum", "product"):
        return
    members = [(" ", part) for part in node.parts] if node.kind == "sum" else [*_factors(node)]
    count, groups = len(members), ()
    if count <= ANY_GROUP:
        groups = (group for size in range(1, count) for group in combinations(members, size))
    elif count <= ADJACENT_GROUP:
        groups = (members[i:j] for i, j in combinations(range(count + 1), 2))
    neutral = Node("value", data=Fraction(node.kind == "product"))
    for group in groups:
        operators, parts = zip(*group, strict=True)
        yield Node(node.kind, neutral, *parts, data=" " + "".join(operators))


def sizes_within(node: Node, evaluate: Evaluator) -> list[Exact]:
    """The absolute values of a side's subexpressions and of their entries, each once."""
    found, values = {}, []
    for part in _subexpressions(node):
        try:
            values.append(evaluate(part))
        except InputError:
            evaluate.work.spend(0)
    while values:
        if isinstance(value := values.pop(), tuple):
            values += value
        elif isinstance(value, Fraction | Real):
            size = abs(value)
            found[(id(size),) if isinstance(size, Real) else size] = size
    return list(found.values())


def _meanings(side: Node, other: Node, evaluate: Evaluator) -> Iterator[tuple[Node, list[Exact]]]:
    """For each decimal that may stand for a part of the other side: all that it may be."""
    written = decimals(side)
    sizes = sizes_within(other, evaluate) if written else []
    evaluate.work.spend(len(written) * len(sizes))
    for node in written:
        value = node.data.value
        near = [x for x in sizes if rounds_to(x, node.data)]
        others = [x for x in near if isinstance(x, Real) or x != value]
        if others:
            # A decimal that is on both sides is most likely carried over as it is.
            yield node, [value, *others] if len(others) < len(near) else [*others, value]


def is_rounded_in_place(
    left: Node, right: Node, evaluate: Evaluator, are_equal: Callable[[Any, Any], bool]
) -> bool:
    """Whether the sides are exactly equal once some decimals give way to subexpressions of the
    other side that round to them."""
    meanings = dict([*_meanings(right, left, evaluate), *_meanings(left, right, evaluate)])
    trials = list(islice(product(*meanings.values()), MAX_TRIALS + 1)) if meanings else []
    doubt = None
    for trial in trials:
        values = dict(zip(meanings, trial, strict=True))
        try:
            if are_equal(evaluate(replaced(left, values)), evaluate(replaced(right, values))):
                return True
        except Undecided as error:
            doubt = error
        except InputError:
            evaluate.work.spend(0)
    if doubt or len(trials) > MAX_TRIALS:
        raise doubt or NotUnderstood("there are too many ways that it may have been rounded")
    return False
