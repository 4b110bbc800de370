"""From a condition with nested 'and' and 'or' to boxes, each with its disjuncts."""

import heapq
import itertools
import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ..errors import InputError
from ..numbers import Rational
from .conditions import Condition, Junction, Row, all_of, bounded
from .unsafe_set import Box, Case, Limit, Property

MAX_DISJUNCTS = 100_000
MAX_ENTRIES = 5_000_000

Side = tuple[int, int]
"""(input, sign): sign·X_input has an upper limit."""


@dataclass(frozen=True, eq=False)
class _Block:
    """The rows of one 'and'. Disjuncts share blocks, so a large box is not copied for each."""

    limits: dict[Side, Limit]
    rows: tuple[Row, ...]
    possible: bool

    @cached_property
    def size(self) -> int:
        """A long comparison counts once for every two of its terms."""
        return sum((len(row.terms) + 1) // 2 for row in self.rows)


def _check_entries(count: int) -> None:
    if count > MAX_ENTRIES:
        raise InputError(f"multiplied out, it has over {MAX_ENTRIES:,} comparisons")


def property_from_unsafe(unsafe: Condition, inputs: int, outputs: int | None) -> Property:
    boxes: dict[tuple[object, ...], Box | None] = {}
    cases: dict[Box, dict[tuple[Row, ...], None]] = {}
    case_of: dict[int, dict[tuple[Row, ...], None]] = {}
    entries, mentioned = 0, _mentioned(unsafe, inputs)
    for blocks in _expand(all_of([unsafe])):
        rows = tuple(dict.fromkeys(row for block in blocks for row in block.rows))
        limiting = [block for block in blocks if block.limits]
        relations = [row for row in rows if row.terms[-1][0][0] == "X"]
        key = (*limiting, *relations)
        entries += sum(block.size for block in blocks) + (2 * inputs if key not in boxes else 0)
        _check_entries(entries)
        if key not in boxes:
            box = boxes[key] = _box(limiting, relations, inputs)
            if box:
                case_of[id(box)] = cases.setdefault(box, {})
        if (box := boxes[key]) and all(block.possible for block in blocks):
            case_of[id(box)][rows] = None
    return Property(
        inputs,
        outputs,
        tuple(Case(box, tuple(disjuncts)) for box, disjuncts in cases.items()),
        mentioned,
        sum(box is None for box in boxes.values()),
    )


def _mentioned(condition: Condition, inputs: int) -> int:
    """One more than the highest output named. An input beyond `inputs` is an error."""
    if isinstance(condition, Junction):
        return max((_mentioned(part, inputs) for part in condition.parts), default=0)
    variables = [variable for variable, _ in condition.terms] if isinstance(condition, Row) else []
    for kind, index in variables:
        if kind == "X" and index >= inputs:
            raise InputError(f"X_{index} is beyond the last input, X_{inputs - 1}")
    return max((index + 1 for kind, index in variables if kind == "Y"), default=0)


def _expand(condition: Condition) -> list[tuple[_Block, ...]]:
    if not isinstance(condition, Junction):
        return [(_block([condition]),)]
    choices: list[list[tuple[_Block, ...]]] = []
    count, held = int(condition.every), 0
    for part in condition.parts:
        if isinstance(part, Junction) or not condition.every:
            # 'false' is kept as a disjunct that is impossible, so that its box is kept too.
            choices.append(_expand(part) or [(_Block({}, (), False),)])
            count = count * len(choices[-1]) if condition.every else count + len(choices[-1])
            if count > MAX_DISJUNCTS:
                raise InputError(f"multiplied out, it has over {MAX_DISJUNCTS:,} disjuncts")
            _check_entries(held := held + sum(map(len, choices[-1])))
    if not condition.every:
        return [blocks for choice in choices for blocks in choice]
    _check_entries(sum(count // len(choice) * sum(map(len, choice)) for choice in choices))
    own = _block(condition.parts)
    return [(own, *itertools.chain(*picked)) for picked in itertools.product(*choices)]


def _block(parts: Iterable[Condition]) -> _Block:
    limits: dict[Side, Limit] = {}
    rows, possible = [], True
    for row in parts:
        if not isinstance(row, Row):
            continue
        if not row.terms:
            possible &= row.holds({})
        elif len(row.terms) == 1 and row.terms[0][0][0] == "X":
            (_, index), coefficient = row.terms[0]
            limit = (-row.constant / abs(coefficient), row.strict)
            _tighten(limits, (index, _sign(coefficient)), limit)
        else:
            rows.append(row)
    return _Block(limits, tuple(rows), possible)


def _sign(value: Rational) -> int:
    return 1 if value > 0 else -1


def _tighten(limits: dict[Side, Limit], side: Side, limit: Limit) -> None:
    old = limits.get(side)
    if old is None or limit[0] < old[0] or (limit[0] == old[0] and limit[1]):
        limits[side] = limit


def _box(blocks: list[_Block], relations: list[Row], inputs: int) -> Box | None:
    """The box that the blocks describe, or None if it is empty."""
    limits: dict[Side, Limit] = {}
    for block in blocks:
        for side, limit in block.limits.items():
            _tighten(limits, side, limit)
    if len(limits) < 2 * inputs:
        _derive_all(limits, relations)
    for (index, sign), (value, is_open) in limits.items():
        other, other_open = limits.get((index, -sign), (math.inf, False))
        if value < -other or (value == -other and (is_open or other_open)):
            return None
    for side in itertools.product(range(inputs), (-1, 1)):
        name = f"X_{side[0]} has no {'upper' if side[1] > 0 else 'lower'} bound"
        if side not in limits:
            raise InputError(f"{name}; every input needs both, in every branch of an 'or'")
        if abs(limits[side][0]) > sys.float_info.max:
            raise InputError(f"{name} within the range of float64")
    lower = tuple((-limits[i, -1][0], limits[i, -1][1]) for i in range(inputs))
    return Box(lower, tuple(limits[i, 1] for i in range(inputs)))


def _derive_all(limits: dict[Side, Limit], relations: list[Row]) -> None:
    """As by passes over the rows, in order, but only those that a new limit can help."""
    waiting: dict[Side, list[int]] = {}
    lacking = [0] * len(relations)
    for number, row in enumerate(relations):
        for (_, index), c in row.terms:
            if (index, -_sign(c)) not in limits:
                waiting.setdefault((index, -_sign(c)), []).append(number)
                lacking[number] += 1
    queue = [(0, number) for number, count in enumerate(lacking) if count < 2]
    while queue:
        turn, number = heapq.heappop(queue)
        for side in _derive(limits, relations[number]):
            for other in waiting.get(side, ()):
                lacking[other] -= 1
                if lacking[other] < 2:
                    heapq.heappush(queue, (turn + (other <= number), other))


def _derive(limits: dict[Side, Limit], row: Row) -> list[Side]:
    """Add the missing limits that a row between inputs implies, and list them."""
    least = {
        index: -abs(c) * limits[index, -_sign(c)][0]
        for (_, index), c in row.terms
        if (index, -_sign(c)) in limits
    }
    known, added = sum(least.values(), row.constant), []
    for (_, index), c in row.terms:
        if len(least) - (index in least) == len(row.terms) - 1 and (index, _sign(c)) not in limits:
            added.append((index, _sign(c)))
            limits[added[-1]] = bounded((least.get(index, 0) - known) / abs(c)), False
    return added
