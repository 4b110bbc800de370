"""The data for pictures of MDPs."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...models.errors import InputError
from ...models.mdp.model import REWARD, Mdp
from ...models.mdp.names import text
from ...models.mdp.objectives import Discounted
from ...models.numbers import Array, Interval, nearest_float, parse_number, rational
from ...report import mdp as words
from ...report.pages.content import Picture
from ...report.pages.naming import Naming
from ...report.plots import charts
from ...report.plots import mdps as plots
from ..mdp.inputs import load_model
from ..mdp.solutions import Solution
from ..mdp.solve import evaluate
from ..mdp.traces import Trace, value_iteration

NODES, SAMPLES, SIDE, ARROWS, SWEEPS = 8, 2000, 64, 24, 30
SMALL_CHOICES = 1000
"""Up to this size, an exact trace or occupancy costs no time."""
_CELL = re.compile(r"[(r](\d{1,6})(?:, ?|c)(\d{1,6})\)?")

Chosen = Callable[[int], Mapping[int, Any]]
"""For a state, the choices to draw in bold, each with its probability or None."""


class Grid(NamedTuple):
    cells: Array
    """Each state's row and column, or -1 if it is no cell."""
    steps: dict[int, tuple[int, int]]
    """Where each action mostly leads."""


def _float(value: Any) -> float:
    if isinstance(value, Interval):
        return (_float(value.lower) + _float(value.upper)) / 2
    number = value if isinstance(value, float) else nearest_float(rational(value))
    return number if math.isfinite(number) else math.nan


def _cells(mdp: Mdp) -> Array | None:
    if _CELL.fullmatch(text(mdp.states[0])):
        with suppress(TypeError, ValueError):
            return np.array(mdp.states, int).reshape(mdp.size, 2)
        found = map(_CELL.fullmatch, map(text, mdp.states))
        return np.array([cell.groups() if cell else (-1, -1) for cell in found], int)
    if "terminated" not in mdp.labels:
        return None
    # Gymnasium numbers a grid's cells by rows, so the commonest long step is its width.
    jumps = Counter(np.abs(mdp.successor - mdp.source).tolist())
    width = next((jump for jump, _ in jumps.most_common() if jump > 1), 1)
    if 1 not in jumps or jumps[0] + jumps[1] + jumps[width] < 0.7 * len(mdp.successor):
        return None
    return np.array([divmod(s, width) if isinstance(s, int) else (-1, -1) for s in mdp.states])


def _grid(mdp: Mdp) -> Grid | None:
    """A model is a grid if its states are cells, and its moves go mostly to their neighbours."""
    if (cells := _cells(mdp)) is None or (cells.max(axis=0) + 1).prod() > 20 * mdp.size:
        return None
    edges = np.arange(0, len(mdp.successor), len(mdp.successor) // 50_000 | 1)
    choices = np.searchsorted(mdp.first_edge, edges, "right") - 1
    moves = cells[mdp.successor[edges]] - cells[mdp.owner[choices]]
    if (near := np.abs(moves).sum(axis=1) <= 1).mean() < 0.7:
        return None
    drift = np.zeros((len(mdp.actions), 2))
    chances = mdp.table.floats(mdp.probability[edges]) * near
    np.add.at(drift, mdp.action[choices], moves * chances[:, None])
    steps = np.sign(drift) * (np.abs(drift) > np.abs(drift[:, ::-1]))
    return Grid(cells, {k: (down, right) for k, (down, right) in enumerate(steps) if down or right})


def _grid_drawing(
    mdp: Mdp, grid: Grid, shade: Callable[[int], float], scale: str, chosen: Chosen | None
) -> tuple[Any, str]:
    """And what it leaves out."""
    shape = grid.cells.max(axis=0) + 1
    stride = -(-int(shape.max()) // SIDE)
    shown = np.flatnonzero(((grid.cells % stride == 0) & (grid.cells >= 0)).all(axis=1)).tolist()
    shades, arrows, names = np.full(-(-shape // stride), np.nan), [], {}
    labels = [name for name in mdp.labels if name not in ("init", "terminated")]
    for state in shown:
        row, column = grid.cells[state].tolist()
        shades[row // stride, column // stride] = shade(state)
        if shape.max() > ARROWS:
            continue
        if mdp.action_of(mdp.first_choice[state]) is None:
            names[row, column] = next((name for name in labels if mdp.labels[name][state]), "end")
            shades[row, column] = np.nan
        shares = {c: _float(p or 1) for c, p in (chosen(state) if chosen else {}).items()}
        for action in (mdp.action[c] for c in shares if 2 * shares[c] >= max(shares.values())):
            arrows += [(row, column, *grid.steps[action])] if action in grid.steps else []
    left_out = f" Left out: all but one row and column in {stride}." * (stride > 1)
    left_out += " It is too large for arrows." * bool(chosen and shape.max() > ARROWS)
    data = {"shades": shades, "stride": stride, "scale": scale, "arrows": arrows, "names": names}
    return partial(plots.grid, **data), left_out


def _graph(mdp: Mdp, value: Callable[[int], str], chosen: Chosen, meaning: str) -> Picture:
    """The states nearest the start, by the chosen moves if those reach enough."""

    def successors(choice: int) -> Mapping[int, Any]:
        is_long = mdp.first_edge[choice + 1] - mdp.first_edge[choice] > 10_000
        return {} if is_long else mdp.row(choice)

    places = {next(iter(mdp.start)): 0}
    for choices in (chosen, lambda state: mdp.choices_of(state)[:100]):
        for state in (waiting := list(places)):
            for after in (after for choice in choices(state) for after in successors(choice)):
                if after not in places and len(places) < NODES:
                    places[after] = len(places)
                    waiting.append(after)
    for state in range(mdp.size if mdp.size <= NODES else 0):
        places.setdefault(state, len(places))
    found: dict[tuple[int, int, bool], list[str]] = {}
    for state, place in places.items():
        taken = chosen(state)
        for choice in {*mdp.choices_of(state)[:100], *taken}:
            if (action := mdp.action_of(choice)) is None:
                continue
            name = words.name(action) if len(mdp.choices_of(state)) > 1 or not mdp.is_listed else ""
            name += f" ({_brief(share)})" if (share := taken.get(choice)) and share != 1 else ""
            for after in places.keys() & (row := successors(choice)):
                label = name + f" {_brief(row[after])}" * (row[after] != 1)
                found.setdefault((place, places[after], choice in taken), []).append(label.strip())
    edges = [
        plots.Edge(source, target, ", ".join(labels), is_chosen)
        for (source, target, is_chosen), labels in found.items()
        if is_chosen or (source, target, True) not in found
    ]
    caption = "An edge has its action, and its probability if that is not 1."
    caption += " Under each state is its value." * bool(value(next(iter(places))))
    caption += " In brackets is the chance of taking the action." * any(
        share not in (None, 1) for state in places for share in chosen(state).values()
    )
    if mdp.size > NODES:
        caption += f" Left out: {mdp.size - len(places):,} states that lie further from the start."
    draw = partial(
        plots.graph,
        nodes=[(words.name(mdp.states[state]), value(state)) for state in places],
        starts=[place for state, place in places.items() if state in mdp.start],
        edges=edges,
        chosen=meaning,
    )
    return Picture(f"The graph, with {meaning}" if meaning else "The graph", caption, draw)


def _brief(value: Any) -> str:
    if isinstance(value, Interval) or len(exact := words.number(value, 6)) > 7:
        return f"≈{_float(value):.4g}"
    return exact


def _model(result: Any) -> Mdp | None:
    """As it was asked about: with the certificate's constants and start."""
    if (values := getattr(result, "values", None)) is not None:
        return values.mdp
    if result.certificate is None or not result.inputs:
        return None
    stated, source = result.certificate.claim, result.inputs[0]
    mdp = source if isinstance(source, Mdp) else load_model(source, stated.get("constants"))
    return mdp.starting_at({mdp.states[int(k)]: p for k, p in stated["start"].items()})


def _choosing(mdp: Mdp, actions: Callable[[Any], Any]) -> Chosen:
    """From a state's action, its actions, or its probabilities by action."""

    def chosen(state: int) -> dict[int, Any]:
        given = actions(state)
        shares = given if isinstance(given, Mapping) else {given: None}
        found = {c: shares.get(mdp.action_of(c), 0) for c in mdp.choices_of(state)}
        return {choice: share for choice, share in found.items() if share != 0}

    return chosen


def of_solution(result: Solution, naming: Naming) -> Iterator[Picture]:
    if getattr(result, "worst_cases", None):
        yield from _under_noise(result)
    if result.frontier:
        yield _frontier(result)
    if (mdp := _model(result)) is None:
        return
    values: Any = result.values
    policy: Any = result.policy
    look_up = getattr(policy, "in_state", None) or getattr(policy, "look_up", lambda state: {})
    chosen, first = _choosing(mdp, look_up), " at the first step" * (len(result.schedule) > 1)
    if values is not None and (grid := _grid(mdp)):
        shade = lambda state: _float(values.look_up(state))  # noqa: E731
        draw, rest = _grid_drawing(mdp, grid, shade, "value", chosen if policy else None)
        caption = f"Each cell's value, rounded, and where the policy mostly aims{first}.{rest}"
        yield Picture("Values and policy", caption, draw)
        yield from _occupancy(mdp, grid, result)
    else:
        value = lambda state: "" if values is None else _brief(values.look_up(state))  # noqa: E731
        yield _graph(mdp, value, chosen, f"the policy{first}" * bool(policy))
        if values is not None and mdp.size > 3 * NODES:
            yield from _spread(mdp, values)
    objective, stated = result.objective, result.certificate.claim if result.certificate else {}
    is_plain = (
        isinstance(objective, Discounted) and objective.of == REWARD and not objective.minimise
    )
    if is_plain and stated.get("task") == "solve" and mdp.choices <= SMALL_CHOICES:
        yield from () if stated["budgets"] else _iteration(mdp, getattr(objective, "discount", 0))


def _spread(mdp: Mdp, values: Any) -> Iterator[Picture]:
    states = np.random.default_rng(0).choice(mdp.size, min(mdp.size, SAMPLES), replace=False)
    found = np.array([_float(values.look_up(state)) for state in states.tolist()])
    if len(finite := found[np.abs(found) < 1e300]):
        drawn = f", drawn at random from {mdp.size:,}" if mdp.size > SAMPLES else ""
        caption = f"Of {len(states):,} states{drawn}."
        if infinite := len(found) - len(finite):
            caption += f" Left out: {infinite:,} infinite values."
        draw = partial(charts.histogram, values=finite, labels=("value", "states"))
        yield Picture("The spread of the values", caption, draw)


def _occupancy(mdp: Mdp, grid: Grid, result: Solution) -> Iterator[Picture]:
    visits: Any = result.occupancy
    if visits is None and result.schedule and mdp.choices <= SMALL_CHOICES:
        with suppress(InputError):
            visits = evaluate(mdp, result, result.objective, timeout=2, progress=False).occupancy
    if visits is not None:
        shade = lambda state: sum(map(_float, visits.look_up(state).values()))  # noqa: E731
        draw, rest = _grid_drawing(mdp, grid, shade, "occupancy", None)
        is_share = isinstance(result.objective, Discounted)
        caption = "The discounted share of its time that a run spends in each cell, until it ends."
        yield Picture(
            "Occupancy", (caption if is_share else "Where a run spends its time.") + rest, draw
        )


def error_bounds(trace: Trace, discount: Any) -> dict[str, list[Any]]:
    """By sweep: the true error, and its bounds from contraction and from the last change."""
    return {
        "true error": [step.error for step in trace],
        "contraction bound": [trace[0].error * discount**k for k in range(len(trace))],
        "stopping bound": [step.bound for step in trace],
    }


def _iteration(mdp: Mdp, discount: Any) -> Iterator[Picture]:
    found = error_bounds(value_iteration(mdp, SWEEPS, discount=discount), discount)
    lines = [charts.Curve(name, range(SWEEPS + 1), [*map(_float, y)]) for name, y in found.items()]
    if lines[0].y[1] > 0:
        first = ", ".join(map(_brief, found["true error"][1:4]))
        caption = (
            f"From V₀ = 0, the errors ‖Vₖ − V*‖ of the first sweeps are {first}. The contraction "
            "bound is γᵏ‖V₀ − V*‖, and the stopping bound γ‖Vₖ − Vₖ₋₁‖/(1 − γ). The answer itself "
            "is exact, and does not rest on this."
        )
        draw = partial(charts.curves, lines=lines, labels=("sweeps, k", "largest error"), log=True)
        yield Picture("Value iteration’s error under its bounds", caption, draw)


def _under_noise(result: Any) -> Iterator[Picture]:
    """The chance of failure if there is one, and otherwise the value."""
    is_failure, side = result.failure_probability is not None, int(result.objective.minimise)
    clean = result.failure_probability if is_failure else result.value
    clean = clean[1 if is_failure else side] if isinstance(clean, Interval) else clean
    rows = [(0.0, _float(clean), _float(clean))]
    for case in result.worst_cases:
        values = case.value[side], case.reached_value and case.reached_value[side]
        failures = case.failure_probability, case.reached_failure_probability
        bound, reached = failures if is_failure else values
        eps = float(np.max(np.array(case.eps, object)))
        rows.append((eps, _float(bound), math.nan if reached is None else _float(reached)))
    eps, bounds, reached = np.array(sorted(rows)).T
    lines = [charts.Curve("proved worst case", eps, bounds)]
    lines += [charts.Curve("known attack", eps, reached)] * (not np.array_equal(bounds, reached))
    name = "chance of failure" if is_failure else "value"
    draw = partial(
        charts.curves, lines=lines, labels=("ε", name), marker="o", drawstyle="steps-pre"
    )
    caption = "Each dot is a bound for noise up to that ε, so it holds for all less noise too."
    yield Picture(f"The worst {name} against ε", caption, draw)


def _frontier(result: Any) -> Picture:
    ((cost, budget),) = result.certificate.claim["budgets"].items()
    costs, values = ([_float(corner[k]) for corner in result.frontier] for k in (0, 1))
    limit = nearest_float(parse_number(budget))
    if limit > costs[-1]:
        costs, values = [*costs, limit], [*values, values[-1]]
    caption = "Each corner is one policy, and between corners two are mixed. "
    if result.value is None:
        caption, point = f"{caption}The budget of {limit:g} is below them all.", None
    else:
        caption += f"With a budget of {limit:g}, the best value is {_brief(result.value)}."
        point = charts.Curve("this budget", limit, _float(result.value))
    draw = partial(
        charts.curves,
        lines=[charts.Curve("best value", costs, values)],
        labels=(f"budget for {cost}", "value"),
        point=point,
        marker="o",
    )
    return Picture("The frontier of reward and cost", caption, draw)


def of_structure(result: Any, naming: Naming) -> Iterator[Picture]:
    """For a path or a shield."""
    if (mdp := _model(result)) is None:
        return
    if is_shield := hasattr(result, "safe"):
        allowed = {state: dict.fromkeys(actions) for state, actions in result.actions.items()}
    else:
        moves = zip(pairwise(result.states), result.actions, strict=True)
        allowed = {state: {action: None} for (state, _), action in moves}
    chosen = _choosing(mdp, lambda state: allowed.get(mdp.states[state], {}))
    meaning = "the safe actions" if is_shield else "the path’s actions"
    if grid := _grid(mdp):
        draw, rest = _grid_drawing(mdp, grid, lambda s: float(mdp.states[s] in allowed), "", chosen)
        caption = f"The arrows are {meaning}, and their cells are shaded.{rest}"
        yield Picture("The shield" if is_shield else "The path", caption, draw)
    else:
        yield _graph(mdp, lambda state: "", chosen, meaning)
