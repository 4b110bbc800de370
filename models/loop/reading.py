"""A loop's TOML file, or the same thing as dictionaries. docs/loops.md has the format."""

import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ..errors import InputError, bare_excerpt, case_hint, excerpt, located
from ..network.graph import Network
from ..notes.blocks import Definition, Statement, parse_line
from ..notes.trees import Node, Written
from ..numbers import Rational, fraction, rational
from ..reals import TooLarge
from ..toml_file import Line, as_table
from .description import Ends, Formula, Limit, Loop, Region, end_words
from .unrolling import unrolled, values_of
from .wiring import ARGUMENTS, Wiring

KEYS = (
    *("controller", "output", "activation", "observation", "actions", "define", "disturbance"),
    *("next", "derivative", "integrator", "dt", "start", "safe", "steps", "invariant"),
)
INTEGRATORS = ("euler", "rk4")
MAX_STEPS = 10_000
MAX_NAMES = 1_000
MAX_LENGTH = 20_000
_NAME = re.compile(r"(?!(in|where|inf|pi)\Z)[^\W\d_]\w*")


def loop_from(
    table: Mapping[str, Any], line: Line, controller: Callable[[], Network], steps: Any
) -> Loop:
    """`steps`, unless it is None, stands in for the table's own."""
    return _Reader(table, line).loop(controller, steps)


def _plain(text: str) -> str:
    """On one line, with no comments."""
    return " ".join(re.sub("#.*", "", text).split())


def _parsed(text: str) -> Definition | Statement:
    if len(text) > MAX_LENGTH:
        raise InputError(f"is past the limit of {MAX_LENGTH:,} characters")
    if "%" in text:  # the grammar of notes would read 7 % -3 as 0.07 - 3
        raise InputError("a formula has no %, for a remainder or a percentage")
    try:
        return parse_line(text.replace("**", "^"), "the formula stops short")
    except TooLarge:
        raise InputError("a number here has too many digits") from None


def _number(value: Rational) -> Node:
    return Node("number", data=Written(fraction(value), fraction(value), False))


def _at_most(left: Node, right: Node, place: str, strict: bool, words: str) -> Limit:
    return Limit(Formula(Node("sum", left, Node("negative", right)), place), strict, words)


class _Reader:
    def __init__(self, table: Mapping[str, Any], line: Line) -> None:
        self.table, self.line = as_table(table), line
        for key in table:
            with located(line(key).removesuffix(": ") or "loop"):
                as_table({key: None}, KEYS)
        self.used: set[str] = set()
        self.names: set[str] = set()
        self.definitions = self.formulas("define")

    def place(self, *keys: str) -> str:
        return self.line(*keys) + ".".join(bare_excerpt(key) for key in keys)

    def required(self, key: str, example: str) -> Any:
        if key not in self.table:
            raise InputError(f"lacks {key}, as in {example}")
        return self.table[key]

    def name(self, name: Any, *keys: str) -> str:
        with located(self.place(*keys)):
            if not isinstance(name, str) or not _NAME.fullmatch(name) or name in ARGUMENTS:
                raise InputError(f"{excerpt(name)} cannot be a name")
            if name in self.names:
                raise InputError(f"the name {excerpt(name)} is given twice")
            if len(self.names) == MAX_NAMES:
                raise InputError(f"is past the limit of {MAX_NAMES:,} names")
        self.names.add(name)
        return name

    def section(self, key: str) -> Mapping[Any, Any]:
        with located(self.place(key)):
            return as_table(self.table.get(key, {}))

    def formula(self, given: Any, place: str) -> Formula:
        with located(place):
            if isinstance(given, bool | list | Mapping):
                raise InputError(f"expected a number or a formula, not {excerpt(given)}")
            if not isinstance(given, str):
                return Formula(_number(rational(given)), place)
            parsed = _parsed(f"x := {_plain(given).removeprefix('+')}")
        if not isinstance(parsed, Definition):
            raise TypeError("a line with := is a definition")
        self.used |= parsed.value.free_names()
        return Formula(parsed.value, place)

    def formulas(self, key: str) -> dict[str, Formula]:
        return {
            self.name(name, key, name): self.formula(given, self.place(key, name))
            for name, given in self.section(key).items()
        }

    def constant(self, given: Any, place: str) -> Rational:
        (term,) = values_of(Wiring(1), [self.formula(given, place)], self.definitions, {})
        if term.coefficients or abs(term.constant) > sys.float_info.max:
            raise InputError(f"{place}: expected a rational number within the range of float64")
        return term.constant

    def ends(self, given: Any, place: str, is_bounded: bool) -> Ends:
        pair = given if isinstance(given, list | tuple) else [given, given]
        if len(pair) != 2:
            raise InputError(f"{place}: expected [lowest, highest], or one value")
        low, high = (
            None if str(end) in endless and not is_bounded else self.constant(end, place)
            for end, endless in zip(pair, (["-inf"], ["inf", "+inf"]), strict=True)
        )
        if low is not None and high is not None and low > high:
            raise InputError(f"{place}: is empty, as its lowest value is above its highest")
        return low, high

    def region(self, key: str, states: Mapping[str, Formula]) -> Region | None:
        if key not in self.table:
            return None
        given, is_bounded = self.section(key), key != "safe"
        with located(self.place(key)):
            as_table(given, (*states, "where"))
            for name in states if is_bounded else ():
                if name not in given:
                    raise InputError(f"lacks {name}; every state needs [lowest, highest] here")
        box: dict[str, Ends] = dict.fromkeys(states, (None, None))
        sides: list[Limit] = []
        for name in filter(given.__contains__, states):
            place, state = self.place(key, name), Node("name", data=name)
            low, high = box[name] = self.ends(given[name], place, is_bounded)
            if low is not None:
                words = f"{name} >= {end_words(low)}"
                sides.append(_at_most(_number(low), state, place, False, words))
            if high is not None:
                words = f"{name} <= {end_words(high)}"
                sides.append(_at_most(state, _number(high), place, False, words))
        place = self.place(key, "where")
        where = [m for text in _listed(given.get("where", [])) for m in self.limits(text, place)]
        if not sides + where:
            raise InputError(f"{self.place(key)}: limits nothing")
        return Region(box, tuple(sides), tuple(where))

    def limits(self, text: Any, place: str) -> list[Limit]:
        words = _plain(str(text))
        with located(place):
            parsed = _parsed(words) if re.search("[<>≤≥]", words) else None
            if (
                not isinstance(parsed, Statement)
                or parsed.symbols
                or set(parsed.chain.relations) - set("<>≤≥")
            ):
                raise InputError(f"expected a comparison such as x + y <= 1, not {excerpt(text)}")
        sides, found = parsed.chain.sides, []
        self.used.update(*(side.free_names() for side in sides))
        for left, relation, right in zip(sides, parsed.chain.relations, sides[1:], strict=False):
            low, high = (left, right) if relation in "<≤" else (right, left)
            lows = [low]
            if low.kind == "call" and len(low.parts) == 2 and low.parts[0].data == "abs":
                lows = [low.parts[1], Node("negative", low.parts[1])]  # two linear limits
            found += [_at_most(low, high, place, relation in "<>", words) for low in lows]
        return found

    def timing(self) -> tuple[str | None, Rational]:
        if ("next" in self.table) == ("derivative" in self.table):
            raise InputError("needs the dynamics in one table: [next] or [derivative]")
        if "next" in self.table:
            for key in {"integrator", "dt"} & self.table.keys():
                raise InputError(f"{self.place(key)}: goes with [derivative], not with [next]")
            return None, Rational(1)
        integrator = str(self.required("integrator", 'integrator = "rk4"')).lower()
        if integrator not in INTEGRATORS:
            raise InputError(f"{self.place('integrator')}: must be euler or rk4")
        dt = self.constant(self.required("dt", "dt = 0.05"), self.place("dt"))
        if dt <= 0:
            raise InputError(f"{self.place('dt')}: must be positive")
        return integrator, dt

    def steps(self, given: Any) -> int:
        if "invariant" in self.table:
            if given is not None or "steps" in self.table:
                raise InputError("an invariant set is about every step, so it takes no steps")
            return 1
        self.required("start", "[start], unless it has an [invariant]")
        self.required("safe", "[safe], unless it has an [invariant]")
        steps = self.required("steps", "steps = 50") if given is None else given
        if type(steps) is not int or not 1 <= steps <= MAX_STEPS:
            place = self.place("steps") if given is None else "steps"
            raise InputError(f"{place}: must be a whole number from 1 to {MAX_STEPS:,}")
        return steps

    def loop(self, controller: Callable[[], Network], steps: Any) -> Loop:
        integrator, dt = self.timing()
        dynamics = self.formulas("derivative" if integrator else "next")
        if not dynamics:
            raise InputError("the dynamics have no state")
        seen = _listed(self.required("observation", 'observation = ["x", "v"]'))
        acts = _listed(self.required("actions", 'actions = ["u"]'))
        loop = Loop(
            observation=tuple(self.formula(text, self.place("observation")) for text in seen),
            actions=tuple(self.name(name, "actions") for name in acts),
            definitions=self.definitions,
            dynamics=dynamics,
            integrator=integrator,
            dt=dt,
            disturbances={
                self.name(name, "disturbance", name): self.ends(
                    ends, self.place("disturbance", name), True
                )
                for name, ends in self.section("disturbance").items()
            },
            steps=self.steps(steps),
            own_steps=self.steps(None) if "steps" in self.table else 0,
            start=self.region("start", dynamics),
            safe=self.region("safe", dynamics),
            invariant=self.region("invariant", dynamics),
            uses_pi=False,
            controller=controller(),
        )
        self.check(loop)
        return replace(loop, uses_pi="pi" in self.used)

    def check(self, loop: Loop) -> None:
        inputs, outputs = loop.controller.inputs, loop.controller.outputs
        if (inputs, outputs) != (len(loop.observation), len(loop.actions)):
            raise InputError(
                f"the controller maps shape [{inputs}] to [{outputs}], but the loop's observation "
                f"has shape [{len(loop.observation)}] and its actions [{len(loop.actions)}]"
            )
        known = (self.names - loop.definitions.keys()) | {"pi", *ARGUMENTS}
        for name, formula in loop.definitions.items():
            for unknown in sorted(formula.node.free_names() - known):
                raise InputError(
                    f"{formula.place}: {excerpt(unknown)} is not defined before it"
                    + case_hint(unknown, known)
                )
            known.add(name)
        unrolled(loop, 1)


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]
