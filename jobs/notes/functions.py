"""The functions of `soundly.formulas`, and the other names that a block starts with."""

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

from ...models import elementary
from ...models.errors import InputError, excerpt
from ...models.formulas import (
    bandits,
    dynamics,
    gradients,
    linear,
    networks,
    returns,
    robustness,
    statistics,
)
from ...models.formulas.arguments import MAX_COUNT, Whole, formula, vector
from ...verify.notes import arithmetic
from . import mdps
from . import networks as bounds

MODULES = [linear, statistics, bandits, returns, gradients, networks, robustness, dynamics]
MODULES += [bounds, mdps]
ELEMENTARY = (
    *("exp", "log", "sqrt", "power", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh"),
    *("tanh", "normal_cdf", "normal_pdf", "maximum", "minimum", "clip", "floor", "ceil"),
)
FORMULAS: dict[str, Callable[..., Any]] = {name: getattr(elementary, name) for name in ELEMENTARY}
FORMULAS |= {
    name: function
    for module in MODULES
    for name, function in vars(module).items()
    if hasattr(function, "is_formula")
}


def _flat(*values: Any) -> tuple[Any, ...]:
    return tuple(
        x for value in values for x in (_flat(*value) if isinstance(value, tuple) else [value])
    )


def _each(function: Any, values: Any) -> Any:
    if not isinstance(values, tuple) or not callable(function):
        raise InputError("each needs a function and a list")
    return tuple(map(function, values))


def _abs(value: Any) -> Any:
    """Only bars around a matrix mean its determinant."""
    if arithmetic.rank(arithmetic.flattened(value)) > 1:
        raise InputError("abs is for a number or a vector; a matrix has det and spectral_norm")
    return arithmetic.FUNCTIONS["abs"](value)


@formula
def count(first: Whole, last: Whole) -> tuple[Fraction, ...]:
    if not 0 <= last - first < MAX_COUNT:
        raise InputError(f"count gives from 1 to {MAX_COUNT:,} numbers")
    return tuple(map(Fraction, range(first, last + 1)))


BUILT_IN = arithmetic.CONSTANTS | {
    "π": elementary.PI,
    "true": True,
    "false": False,
    "ln": elementary.log,
    "max": lambda *values: elementary.maximum(*_flat(*values)),
    "min": lambda *values: elementary.minimum(*_flat(*values)),
    "sum": lambda values: sum(vector(values)),
    "abs": _abs,
    "flat": _flat,
    "each": _each,
    "count": count,
    **{name: arithmetic.FUNCTIONS[name] for name in ("factorial", "binomial")},
}


def names_for(folder: Path) -> dict[str, Any]:
    def file(path: Any) -> Path:
        """A block opens nothing but a model's file. An environment would be a program."""
        if not isinstance(path, str) or not (folder / path).is_file():
            raise InputError(f"{excerpt(path)} names no file, as seen from the notes' folder")
        return folder / path

    def mdp(path: Any) -> Any:
        from ..mdp.inputs import load_model

        return load_model(file(path))

    return FORMULAS | BUILT_IN | {"mdp": mdp, "network": lambda path: bounds.network(file(path))}
