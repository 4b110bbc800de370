"""What may lie behind an equation that is already known to be false as it stands."""

from fractions import Fraction
from typing import Any

from ...models.errors import InputError
from ...models.notes.trees import Node, Written
from ...models.reals import Real, approximation
from .evaluation import Evaluator
from .judging import judge
from .rounding import decimals, replaced, rounds_to, sizes_within


def likely_slip(worked: Node, stated: Node, evaluate: Evaluator) -> str:
    true, claimed = evaluate(worked), evaluate(stated)
    if not (isinstance(true, Fraction | Real) and isinstance(claimed, Fraction | Real)):
        return ""
    number = stated.lone or Written(claimed, Fraction(0), False)
    shown = number if number.is_decimal else number._replace(unit=Fraction(0))
    tens = (Fraction(10) ** power for power in (1, -1, 2, -2, 3, -3))
    slips = {
        "sign": lambda: claimed and rounds_to(-true, shown),
        "factor of ten": lambda: claimed and any(rounds_to(true * ten, shown) for ten in tens),
        "a whole number is exact after =, so write ≈": lambda: rounds_to(true, number),
        "truncated": lambda: judge(worked, "=", _as_cut(stated), evaluate).verdict == "rounded",
        "rounding carried along": lambda: (
            5 * abs(true - claimed) < abs(true) and _is_carried(worked, stated, evaluate)
        ),
    }
    try:
        return next((name for name, fits in slips.items() if fits()), "")
    except InputError:
        return ""


def _as_cut(node: Node) -> Node:
    """With dots after each decimal."""
    data = node.data._replace(is_cut=True) if node.kind == "number" else node.data
    return (
        Node(node.kind, *map(_as_cut, node.parts), data=data) if node.parts or node.lone else node
    )


def _has_digits(decimal: Node, digits: int) -> bool:
    return decimal.data.value >= 10 ** (digits - 1) * decimal.data.unit


def _could_close(left: Node, right: Node, rough: list[Node], evaluate: Evaluator) -> bool:
    """Whether moving these decimals by half of their last place could make up the gap."""
    gap = Node("sum", left, Node("negative", right))

    def sway(decimal: Node) -> Any:
        moved = (decimal.data.value + decimal.data.unit / half for half in (2, -2))
        return max(abs(evaluate(replaced(gap, {decimal: x})) - evaluate(gap)) for x in moved)

    try:
        return bool(rough) and abs(evaluate(gap)) <= sum(map(sway, rough))
    except InputError:
        return False


def _is_carried(worked: Node, stated: Node, evaluate: Evaluator) -> bool:
    """The result came from more digits than are shown, or from rounding at every step."""
    # A decimal such as 0.9, 0.05 or 1.5 is seldom a rounded one.
    rough = [
        d for d in decimals(worked) if _has_digits(d, 2 if d.data.unit < Fraction(1, 10) else 3)
    ]
    if (rough or not stated.lone) and _could_close(
        worked, stated, rough + decimals(stated), evaluate
    ):
        return True
    if (number := stated.lone) is None or not number.is_decimal:
        return False
    units = number.unit, number.unit / 10
    return any(rounds_to(_rounded_throughout(worked, unit, evaluate), number) for unit in units)


def _rounded_throughout(node: Node, unit: Any, evaluate: Evaluator) -> Any:
    if node.kind not in ("sum", "product", "negative", "power", "function"):
        return evaluate(node)
    values = {}
    for part in node.parts:
        value = _rounded_throughout(part, unit, evaluate)
        if isinstance(value, Fraction | Real) and not part.lone:
            value = round(approximation(value / unit, places=6)) * unit
        values[part] = value
    return evaluate(replaced(node, values))


def innocent_rounding(worked: Node, relation: str, stated: Node, evaluate: Evaluator) -> str:
    """How the author may have rounded rightly, in a way that cannot be confirmed."""
    if stated.lone:
        size = worked.parts[0] if worked.kind == "negative" else worked
        is_multiple = size.kind == "product" and [p.kind for p in size.parts[1:]] == ["name"]
        rough = decimals(worked) if is_multiple and relation == "≈" else []
        words = "the multiple may be the rounded side, as in 0.635 ≈ 0.2π"
    else:
        rough = [decimal for decimal in decimals(stated) if _has_digits(decimal, 3)]
        sizes = sizes_within(worked, evaluate) if rough else []
        evaluate.work.spend(len(rough) * len(sizes))
        near = {d: Written(d.data.value, 20 * d.data.unit, True) for d in rough}
        rough = [d for d in rough if not any(rounds_to(size, near[d]) for size in sizes)]
        words = "a decimal may be rounded from a step that is not shown"
    return words if _could_close(worked, stated, rough, evaluate) else ""
