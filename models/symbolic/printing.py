"""Terms as text. Large parts that repeat get names, so the text grows no faster than the term."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

from ..errors import excerpt
from ..numbers import format_exact
from .functions import cosh, iff, sinh, tanh
from .substitution import at
from .terms import ELEMENTARY, NATURAL, REAL, SIGNS, TRUTH, Term, fresh, subterms, symbol, term

LONG = 30
"""A part with more nodes than this is written once, if it occurs twice."""
_OPPOSITE = {"=": "≠", "≠": "=", "<": "≥", "≥": "<", ">": "≤", "≤": ">"}
_QUANTIFIER, _IMPLIES, _OR, _AND, _RELATION, _SUM, _PRODUCT, _POWER, _ATOM = range(9)
_MINUS_ONE = term(-1)
_OWN_FUNCTIONS = (*ELEMENTARY, "sinh", "cosh", "tanh", "max", "min", "cases")


def written(value: Term) -> str:
    printer = Printer([value])
    text = printer.text(value)
    return f"{text}, where {', '.join(printer.definitions)}" if printer.definitions else text


def misfit(op: str, args: tuple[Term, ...]) -> str:
    """Why these do not make a term."""
    kinds = [arg.sort.op for arg in args]
    name, shown = (args[0], args[1:]) if op == "apply" else (op, args)
    wanted = set(args[0].sort.args[:-1]) if kinds[:1] == ["signature"] else None
    advice = "their kinds or sizes do not fit"
    if op == "*" and kinds == ["shape", "shape"]:
        advice = "a product of matrices is written with @"
    elif op == "/" and kinds[-1] == "shape":
        advice = "for an inverse, take a matrix N and assume that A @ N is the identity"
    elif wanted == {NATURAL} and any(arg.sort is REAL for arg in shown):
        advice = "it needs a natural number; n - 1 counts as real, so use n and n + 1"
    values = ", ".join(excerpt(arg) for arg in shown if arg.op != "lambda")
    return f"{name} does not apply to {values}: {advice}"


def _is_lookalike(named: Term) -> bool:
    """A symbol that would read as one of the kernel's own constants or functions."""
    own = {"signature": _OWN_FUNCTIONS, "shape": ("I",)}.get(named.sort.op, ("π",))
    return named.data[0] in own


def _negated(value: Term) -> Term | None:
    return value.args[1] if value.op == "*" and value.args[0] is _MINUS_ONE else None


def _hyperbolic(value: Term) -> tuple[str, Term] | None:
    """These are built from exp, and are easier to read by name."""
    inner = value
    while inner.op in ("/", "+", "-"):
        inner = inner.args[0]
    if value.op != "/" or inner.op != "exp":
        return None
    x = inner.args[0]
    return next(((f.__name__, x) for f in (sinh, cosh, tanh) if f(x) is value), None)


class Printer:
    """For terms that are read together. `names` are abbreviations that their author chose."""

    def __init__(self, terms: Iterable[Term], names: Mapping[Term, str] | None = None) -> None:
        parts = {part for root in terms for part in subterms(root)}
        self._uses = Counter(arg for part in parts for arg in part.args)
        self._taken = {part.data[0] for part in parts if part.op == "symbol"}
        self._names = dict(names or {})
        self._shown: dict[Term, str] = {}
        self._sizes: dict[Term, int] = {}
        self.definitions: list[str] = []

    def _size(self, value: Term) -> int:
        if value in self._names:
            return 1
        if value not in self._sizes:
            self._sizes[value] = 1 + sum(map(self._size, value.args))
        return self._sizes[value]

    def _unused(self, *wishes: str) -> str:
        numbered = (f"{wishes[0]}{number}" for number in count(1))
        free = (name for name in wishes if name not in self._taken and name != "#")
        return next(free, None) or next(name for name in numbered if name not in self._taken)

    def text(
        self, value: Term, level: int = _QUANTIFIER, bound: frozenset[Term] = frozenset()
    ) -> str:
        repeats = self._uses[value] > 1 and self._size(value) > LONG and value.op != "lambda"
        if (value in self._names or repeats) and not value.free & bound and value.args:
            if value not in self._shown:
                self._shown[value] = name = self._unused(self._names.get(value, "#"))
                self._taken.add(name)
                link = " means" if value.sort is TRUTH else " ="
                self.definitions.append(f"{name}{link} {self._form(value, bound)[0]}")
            return self._shown[value]
        text, own = self._form(value, bound)
        return f"({text})" if own < level else text

    def kinds(self, statement: Term) -> list[str]:
        """Of its symbols that are not real: n² ≥ n, or A·B = B·A, is true of some kinds only."""
        groups: dict[str, list[str]] = {}
        for named in sorted(statement.free, key=lambda part: part.data[0]):
            sort = named.sort
            if sort.op == "shape":
                kind = " by ".join(self.text(size, _ATOM) for size in sort.args)
            elif sort is NATURAL or (sort.op == "signature" and sort.args[-1] is NATURAL):
                kind = "natural"
            else:
                continue
            groups.setdefault(kind, []).append(self._symbol(named))
        return [
            f"{', '.join(names)} {'are' if names[1:] else 'is'} {kind}"
            for kind, names in sorted(groups.items())
        ]

    def _symbol(self, value: Term) -> str:
        """Two symbols of different kinds may have one name, and must not read as the same."""
        if value not in self._shown:
            name = value.data[0]
            self._taken.add(name)
            clashes = name in self._shown.values() or _is_lookalike(value)
            self._shown[value] = self._unused(name) if clashes else name
            self._taken.add(self._shown[value])
        return self._shown[value]

    def _form(self, value: Term, bound: frozenset[Term]) -> tuple[str, int]:
        def show(part: Term, level: int = _QUANTIFIER) -> str:
            return self.text(part, level, bound)

        op, args = value.op, value.args
        if args and args[0].op == "lambda":
            return self._binder(value, bound)
        if (inside := _negated(value)) is not None:
            if inside.op == "max" and None not in {_negated(arg) for arg in inside.args}:
                return f"min({', '.join(show(arg.args[1]) for arg in inside.args)})", _ATOM
            return f"-{show(inside, _PRODUCT)}", _SUM
        if (named := _hyperbolic(value)) is not None:
            return f"{named[0]}({show(named[1])})", _ATOM
        match op:
            case "symbol":
                return self._symbol(value), _ATOM
            case "number":
                text = format_exact(value.data)
                text = text if len(text) < 8 and "f" not in text else str(value.data)
                return text, _SUM if value.data < 0 else _PRODUCT if "/" in text else _ATOM
            case "pi" | "identity" | "zeros":
                return {"pi": "π", "identity": "I", "zeros": "0"}[op], _ATOM
            case "+" | "-":
                return f"{show(args[0], _SUM)} {op} {show(args[1], _PRODUCT)}", _SUM
            case "*" | "@" | "/":
                right = _PRODUCT if op == args[1].op != "/" else _POWER
                mark = "/" if op == "/" else "·"
                return f"{show(args[0], _PRODUCT)}{mark}{show(args[1], right)}", _PRODUCT
            case "^":
                return f"{show(args[0], _ATOM)}^{show(args[1], _ATOM)}", _POWER
            case "transpose":
                return f"{show(args[0], _ATOM)}ᵀ", _POWER
            case "max" if _negated(args[1]) is args[0]:
                return f"|{show(args[0])}|", _ATOM
            case "apply":
                return f"{show(args[0])}({', '.join(map(show, args[1:]))})", _ATOM
            case "entries":
                rows = [
                    args[start : start + value.data] for start in range(0, len(args), value.data)
                ]
                return f"[{'; '.join(', '.join(map(show, row)) for row in rows)}]", _ATOM
            case "relation":
                return f"{show(args[0], _SUM)} {value.data} {show(args[1], _SUM)}", _RELATION
            case "not" if args[0].data in SIGNS and args[0].args[0].sort.op != "shape":
                left, right = (show(side, _SUM) for side in args[0].args)
                return f"{left} {_OPPOSITE[args[0].data]} {right}", _RELATION
            case "not":
                return f"not {show(args[0], _ATOM)}", _RELATION
            case "and" if (
                len(args) == 2 and args[0].op == "implies" and value is iff(*args[0].args)
            ):
                return " just if ".join(show(side, _RELATION) for side in args[0].args), _IMPLIES
            case "and" | "or":
                joined = f" {op} ".join(show(arg, _AND) for arg in args)
                return joined or ("true" if op == "and" else "false"), _AND if op == "and" else _OR
            case "implies":
                return f"if {show(args[0], _OR)} then {show(args[1], _OR)}", _IMPLIES
            case "bound" | "lambda" | "sort" | "shape" | "signature":
                return f"<{op}>", _ATOM
        return f"{op}({', '.join(map(show, args))})", _ATOM

    def _step(self, function: Term, bound: frozenset[Term]) -> Term:
        """The variable of an O(·): if possible, one that makes its author's names fit."""
        used = {part for named in self._names for part in named.free if part.sort is REAL}
        for variable in sorted(used - function.free - bound, key=lambda part: part.data[0]):
            parts = subterms(at(function, variable))
            if any(part in self._names and variable in part.free for part in parts):
                return variable
        usual = symbol("h")
        return fresh(REAL, "h") if usual in function.free | bound else usual

    def _binder(self, value: Term, bound: frozenset[Term]) -> tuple[str, int]:
        function, *rest = value.args
        if value.op == "derivative" and rest[0].op == "symbol" and rest[0] not in function.free:
            return (
                f"∂({self.text(at(function, rest[0]), bound=bound)})/∂{self._symbol(rest[0])}",
                _SUM,
            )
        over = function.sort.args[0]
        if value.op == "order":
            body = self.text(at(function, variable := self._step(function, bound)), bound=bound)
            name = self.text(variable)
        else:
            self._taken.add(name := self._unused(*("kjit" if over is NATURAL else "xyzt")))
            variable = symbol(name, over)
            self._shown[variable], opened = name, at(function, variable)
            self._uses.update(a for p in subterms(opened) if p not in self._uses for a in p.args)
            body = self.text(opened, bound=bound | {variable})
            self._taken.discard(name)
            del self._shown[variable]
        other = self.text(rest[0], _SUM, bound) if rest else ""
        kind = "natural" if over is NATURAL else "real"
        return {
            "forall": (f"for all {kind} {name}: {body}", _QUANTIFIER),
            "sum": (f"Σ[{name} < {other}]({body})", _POWER),
            "greatest": (f"max[{name} ≤ {other}]({body})", _POWER),
            "limit": (f"lim[{kind} {name} → ∞]({body})", _POWER),
            "integral": (f"∫[{name} ≥ {other}]({body})", _POWER),
            "derivative": (f"(∂({body})/∂{name} at {name} = {other})", _ATOM),
            "tends": (f"{body} → {other} as {kind} {name} → ∞", _IMPLIES),
            "smooth": (f"{body} is smooth at {name} = {other}", _IMPLIES),
            "order": (f"{body} = O({name}^{other}) as {name} → 0", _IMPLIES),
        }[value.op]


def written_values(values: Mapping[Term, Any]) -> str:
    """As in x = 1, f(k) = k/2."""
    parts = []
    for name, value in values.items():
        if name.sort.op == "signature":
            sorts = name.sort.args[:-1]
            slots = [
                symbol(("kji" if s is NATURAL else "xyz")[i % 3], s) for i, s in enumerate(sorts)
            ]
            name, value = name(*slots), value(*slots)
        parts.append(f"{written(name)} = {written(term(value))}")
    return ", ".join(sorted(parts))
