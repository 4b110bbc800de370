"""SymPy finds closed forms. Nothing here is trusted: what it returns has yet to be proved."""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np

from ...models.errors import InputError, excerpt
from ...models.numbers import Array, Rational, each
from ...models.symbolic import functions
from ...models.symbolic.substitution import at, substituted
from ...models.symbolic.terms import NATURAL, ONE, REAL, Term, fresh, make, term

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_NAMES = ("exp", "log", "sin", "cos", "sinh", "cosh", "tanh")


class _Bridge:
    """To SymPy and back. What SymPy does not know goes across as a symbol."""

    def __init__(self) -> None:
        import sympy

        self.sympy: Any = sympy
        self._there: dict[Term, Any] = {}
        self._symbols: dict[Term, Any] = {}
        self._back: dict[Any, Term] = {sympy.pi: functions.pi, sympy.E: functions.exp(1)}

    def there(self, value: Any) -> Any:
        if (value := term(value)) not in self._there:
            self._there[value] = self._converted(value)
        return self._there[value]

    def _converted(self, value: Term) -> Any:
        sympy, op, args = self.sympy, value.op, value.args
        if op == "number":
            return sympy.Rational(int(value.data.numerator), int(value.data.denominator))
        if op in _OPERATORS or op == "^":
            return _OPERATORS.get(op, operator.pow)(*map(self.there, args))
        if op in _NAMES or op == "sqrt":
            return getattr(sympy, op)(self.there(args[0]))
        if op == "pi":
            return sympy.pi
        if op == "normal_cdf":
            return (1 + sympy.erf(self.there(args[0]) / sympy.sqrt(2))) / 2
        if op in ("derivative", "sum"):
            variable = fresh(args[0].sort.args[0])
            body, x, point = map(self.there, (at(args[0], variable), variable, args[1]))
            if not any(variable in self._back[s].free - {self._back[s]} for s in body.free_symbols):
                if op == "derivative":
                    return body.diff(x).subs(x, point)
                with suppress(ZeroDivisionError):  # SymPy's Gosper algorithm fails so on k²·g^k.
                    found = _generic(sympy.summation(body, (x, 0, point - 1)))
                    if not found.has(sympy.Sum):
                        return found
        return self._opaque(value)

    def _opaque(self, value: Term) -> Any:
        if value not in self._symbols:
            # Names fix SymPy's order of terms, and so the form of what it finds.
            name = f"{value.data[0] if value.op == 'symbol' else '~'} {len(self._back):04}"
            kind = (
                {"integer": True, "nonnegative": True} if value.sort is NATURAL else {"real": True}
            )
            self._symbols[value] = self.sympy.Symbol(name, **kind)
            self._back[self._symbols[value]] = value
        return self._symbols[value]

    def back(self, value: Any) -> Term:
        if value in self._back:
            return self._back[value]
        if value.is_Rational:
            return term(Rational(int(value.p), int(value.q)))
        if value.is_Add:
            first, *rest = sorted(value.as_ordered_terms(), key=_is_negative)
            return reduce(self._added, rest, self.back(first))
        if value.is_Mul and _is_negative(value):
            return -self.back(-value)
        factors = self.sympy.Mul.make_args(value)
        below = [f for f in factors if f.is_Pow and f.exp.is_number and f.exp.is_negative]
        bottom = self.sympy.Mul(value.as_coeff_Mul()[0].q, *(1 / factor for factor in below))
        if bottom != 1:
            return self.back(value * bottom) / self.back(bottom)
        if value.is_Mul:
            return reduce(operator.mul, map(self.back, value.as_ordered_factors()))
        if value.is_Pow:
            return self.back(value.base) ** self.back(value.exp)
        name = type(value).__name__
        if name == "erf":
            return 2 * functions.normal_cdf(self.back(value.args[0] * self.sympy.sqrt(2))) - 1
        if name in (*_NAMES, "Abs"):
            return functions.BY_NAME.get(name, abs)(self.back(value.args[0]))
        raise InputError(f"SymPy's answer holds {excerpt(name)}, which the kernel does not know")

    def _added(self, left: Term, right: Any) -> Term:
        return left - self.back(-right) if _is_negative(right) else left + self.back(right)

    def tidied(self, value: Any) -> Term:
        """Factored. SymPy would split (9/10)^n, and put a pole in g·g^(n-1), so powers are
        hidden."""
        hidden = {}
        for power in value.atoms(self.sympy.Pow):
            if power.exp.is_integer and not power.exp.is_number:
                number, count = power.exp.as_coeff_Add()
                base, sign = (1 / power.base, -1) if _is_negative(count) else (power.base, 1)
                name = self._opaque(self.back(base) ** self.back(sign * count))
                hidden[power] = name * power.base**number
        return self.back(self.sympy.factor(value.xreplace(hidden)))


def _is_negative(value: Any) -> bool:
    return bool(value.as_coeff_Mul()[0] < 0)


def _generic(value: Any) -> Any:
    """Without SymPy's special cases: the kernel asks for the conditions itself."""
    return value.replace(lambda part: part.is_Piecewise, lambda part: part.args[-1].expr)


def entrywise(find: Callable[[Term], Term], value: Any) -> Any:
    found = each(lambda entry: find(term(entry)), np.array(value, object))
    return found if found.ndim else found.item()


def closed_form(value: Any) -> Any:
    """With sums and derivatives worked out, and factored. An array is taken entry by entry."""
    bridge = _Bridge()
    return entrywise(lambda entry: bridge.tidied(bridge.there(entry)), value)


def solution(equations: Any, unknowns: Any) -> Any:
    """Values of the unknowns, in their shape. Of several solutions, it is the last."""
    bridge = _Bridge()
    sides = [part.args for part in _equations(functions.all_of(equations))]
    wanted = [bridge.there(unknown) for unknown in functions.flat(unknowns)]
    found = bridge.sympy.solve(
        [bridge.there(a - b) for a, b in sides], wanted, dict=True, simplify=False, check=False
    )
    if not found or set(found[-1]) != set(wanted):
        raise InputError("SymPy finds no single solution of those equations")
    return entrywise(lambda unknown: bridge.tidied(found[-1][bridge.there(unknown)]), unknowns)


def _equations(statement: Term) -> list[Term]:
    if statement.op == "and":
        return [part for arg in statement.args for part in _equations(arg)]
    if statement.op != "relation" or statement.data != "=":
        raise InputError(f"{excerpt(statement)} is not an equation")
    return [statement]


def inverse(matrix: Any) -> Array:
    if np.ndim(np.array(matrix, object)) != 2:
        raise InputError("inverse takes an array; at every size, assume that A @ N is the identity")
    bridge = _Bridge()
    square = bridge.sympy.Matrix(each(bridge.there, np.array(matrix, object)))
    if not square.is_square or (determinant := bridge.sympy.factor(square.det())) == 0:
        raise InputError("the matrix has no inverse")
    return each(bridge.tidied, np.array((square.adjugate() / determinant).tolist(), object))


def expansion(value: Any, variable: Term, order: int) -> Any:
    """The Taylor polynomial at 0, without the powers from `order` on."""
    bridge = _Bridge()
    x = bridge.there(variable)

    def find(entry: Term) -> Term:
        slope, parts = bridge.there(entry), []
        for power in range(order):
            slope = slope.diff(x) / power if power else slope
            if (coefficient := bridge.sympy.factor(slope.subs(x, 0))) != 0:
                parts.append(_times_power(bridge.back(coefficient), variable, power))
        return term(sum(parts))

    return entrywise(find, value)


def _times_power(coefficient: Term, variable: Term, power: int) -> Term:
    factor = variable if power == 1 else variable**power
    return coefficient if power == 0 else factor if coefficient is ONE else factor * coefficient


def antiderivative(body: Callable[[Term], Any]) -> Callable[[Any], Term]:
    bridge, x = _Bridge(), fresh(REAL)
    found = bridge.sympy.integrate(bridge.sympy.expand_mul(bridge.there(body(x))), bridge.there(x))
    result = bridge.back(_generic(found))
    return lambda value: substituted(result, {x: value})


def in_reciprocal(value: Term, variable: Term) -> Term | None:
    """A rational function of the variable, written in 1/variable."""
    bridge, reciprocal = _Bridge(), fresh(REAL)
    there, x, t = bridge.there(value), bridge.there(variable), bridge.there(reciprocal)
    if not there.is_rational_function(x) or not there.has(x):
        return None
    found = bridge.back(bridge.sympy.cancel(there.subs(x, 1 / t)))
    return substituted(found, {reciprocal: make("/", 1, variable)})
