"""Certify neural networks and solve MDPs, with proofs that anyone can check."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import formulas as formulas
    from . import graph as graph
    from . import mdp as mdp
    from .jobs.bounds import bounds as bounds
    from .jobs.certify import certify as certify
    from .jobs.check import check as check
    from .jobs.demo import demo as demo
    from .jobs.inputs import load_network as load_network
    from .jobs.inputs import load_property as load_property
    from .jobs.lipschitz.bound import contraction as contraction
    from .jobs.lipschitz.bound import lipschitz as lipschitz
    from .jobs.loop.reach import reach as reach
    from .jobs.mdp.solve import evaluate as evaluate
    from .jobs.mdp.solve import solve as solve
    from .jobs.prove import prove as prove
    from .jobs.recheck import recheck as recheck
    from .jobs.reports.write import write_report as write_report
    from .jobs.result import VacuityWarning as VacuityWarning
    from .jobs.robustness import robustness as robustness
    from .models.errors import InputError as InputError
    from .models.property.conditions import X as X
    from .models.property.conditions import Y as Y
    from .models.property.requirement import require as require

_HOMES = {
    "InputError": ".models.errors",
    "VacuityWarning": ".jobs.result",
    "X": ".models.property.conditions",
    "Y": ".models.property.conditions",
    "bounds": ".jobs.bounds",
    "certify": ".jobs.certify",
    "check": ".jobs.check",
    "contraction": ".jobs.lipschitz.bound",
    "demo": ".jobs.demo",
    "evaluate": ".jobs.mdp.solve",
    "formulas": ".formulas",
    "graph": ".graph",
    "lipschitz": ".jobs.lipschitz.bound",
    "load_network": ".jobs.inputs",
    "load_property": ".jobs.inputs",
    "mdp": ".mdp",
    "prove": ".jobs.prove",
    "reach": ".jobs.loop.reach",
    "recheck": ".jobs.recheck",
    "require": ".models.property.requirement",
    "robustness": ".jobs.robustness",
    "solve": ".jobs.mdp.solve",
    "write_report": ".jobs.reports.write",
}
__all__ = list(_HOMES)  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> Any:
    """Exports load on first use, so that a command pays only for the libraries it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(_HOMES[name], __name__)
    return module if _HOMES[name] == f".{name}" else getattr(module, name)


def __dir__() -> list[str]:
    return list(_HOMES)
