"""The pendulum's energy under Euler's method and RK4, beside the theorems about them."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

from ...models.formulas.dynamics import euler_step, pendulum, pendulum_energy, rk4_step
from ...report.pages.content import Picture
from ...report.pages.naming import Naming
from ...report.plots import charts

STEP, STEPS = Fraction(1, 10), 80
_STARTS = {"θ = π/2 at rest": (1.5707963267948966, 0), "θ = 0, ω = 1": (0, 1)}


def _energies(method: Callable[..., Any], state: Any) -> list[float]:
    found = []
    for _ in range(STEPS + 1):
        state = [Fraction(float(x)) for x in state]
        found.append(float(pendulum_energy(state)))
        state = method(pendulum, state, STEP)
    return found


def of_proofs(result: Any, naming: Naming) -> Iterator[Picture]:
    ours = [s for s in result.scripts if ".proofs.library." in s.steps.__module__]
    if not any(word in s.name for s in ours for word in ("euler", "rk4", "energy", "conservation")):
        return
    times = [float(k * STEP) for k in range(STEPS + 1)]
    for name, start in _STARTS.items():
        euler, rk4 = _energies(euler_step, start), _energies(rk4_step, start)
        yield Picture(
            f"Energy over time, from {name}",
            "The pendulum with m = l = g = 1 and steps of 0.1. Its true energy is constant. The "
            f"first step changes it by {euler[1] - euler[0]:.4g} with Euler, and by "
            f"{rk4[1] - rk4[0]:.4g} with RK4.",
            partial(
                charts.curves,
                lines=[charts.Curve("RK4", times, rk4), charts.Curve("Euler", times, euler)],
                labels=("time", "energy"),
            ),
        )
