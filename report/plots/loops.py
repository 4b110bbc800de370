"""A closed loop's reachable sets, over sample trajectories."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from ...models.numbers import Array
from .style import BLUE, INK, PALE, RED, SOFT, WIDTH, legend, short

_SAMPLE = {"color": SOFT, "linewidth": 0.5}
_LIMIT = {"color": INK, "linewidth": 1, "linestyle": "--"}
_ESCAPE = {"color": RED, "linewidth": 2, "marker": "X", "markevery": [-1], "markersize": 8}


class Tube(NamedTuple):
    """Each array's last axis is the states."""

    names: Sequence[str]
    lower: Array
    upper: Array
    target: Array
    samples: Array
    escape: Array | None


def _legend(figure: Figure, tube: Tube) -> None:
    name = "proved bounds" if len(tube.lower) > 1 else "start box"
    handles: list[Any] = [Patch(fc=PALE, ec=BLUE, linewidth=0.6, label=name)]
    handles += [Line2D([], [], **_SAMPLE, label="samples")] * bool(tube.samples.size)
    handles += [Line2D([], [], **_LIMIT, label="limits")]
    if tube.escape is not None:
        handles.append(Line2D([], [], color=RED, linewidth=2, label="leaves"))
    legend(figure, len(handles), handles)


def _view(tube: Tube, k: int) -> tuple[float, float]:
    """A trajectory that runs away must not squash all the rest."""
    parts = [tube.lower[0], tube.upper[0], tube.target, tube.lower, tube.upper]
    parts = parts[:3] if np.isfinite(tube.target[:, k]).all() else [*parts, tube.samples]
    parts += [] if tube.escape is None else [tube.escape]
    values = np.concatenate([part[..., k].ravel() for part in parts if part.size])
    values = values[np.abs(values) < 1e300]
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    room = (high - low) / 10 or 1
    return low - room, high + room


def over_time(figure: Figure, tube: Tube) -> None:
    figure.set_size_inches(WIDTH, 0.9 + 1.5 * len(tube.names))
    panels = figure.subplots(len(tube.names), sharex=True, squeeze=False)[:, 0]
    for k, axes in enumerate(panels):
        ends = (side[:, k].clip(-1e300, 1e300) for side in (tube.lower, tube.upper))
        axes.fill_between(range(len(tube.lower)), *ends, fc=PALE, ec=BLUE, linewidth=0.8)
        if tube.samples.size:
            axes.plot(tube.samples[..., k].T, **_SAMPLE)
        for limit in tube.target[np.isfinite(tube.target[:, k]), k]:
            axes.axhline(limit, **_LIMIT)
        if tube.escape is not None:
            axes.plot(tube.escape[:, k], **_ESCAPE)
        axes.set(ylabel=short(tube.names[k], 18), ylim=_view(tube, k))
    panels[-1].set_xlabel("step")
    _legend(figure, tube)


def in_plane(figure: Figure, tube: Tube) -> None:
    figure.set_size_inches(WIDTH, 3.9)
    axes, view = figure.subplots(), np.array([_view(tube, 0), _view(tube, 1)]).T
    beyond = view + np.outer([-1, 1], view[1] - view[0])

    def box(low: Array, high: Array, **style: Any) -> None:
        low, high = low[:2].clip(*beyond), high[:2].clip(*beyond)
        axes.add_patch(Rectangle(tuple(low), *(high - low), **style))

    for low, high in zip(tube.lower, tube.upper, strict=True):
        box(low, high, fc=PALE, linewidth=0)
        box(low, high, fill=False, ec=BLUE, linewidth=0.4, alpha=0.6, zorder=1.5)
    box(*tube.target, fill=False, **_LIMIT, zorder=2)
    if tube.samples.size:
        axes.plot(tube.samples[..., 0].T, tube.samples[..., 1].T, **_SAMPLE)
    if tube.escape is not None:
        axes.plot(*tube.escape[:, :2].T, **_ESCAPE)
    axes.set(xlim=view[:, 0], ylim=view[:, 1])
    axes.set(xlabel=short(tube.names[0], 40), ylabel=short(tube.names[1], 40))
    _legend(figure, tube)
