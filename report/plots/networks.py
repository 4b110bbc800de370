"""Ranges, inputs, images and planes."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ...models.numbers import Array
from .style import BEHIND, BLUE, INK, ORANGE, PALE, RED, SOFT, UNSAFE, WIDTH, legend, short

SAMPLED = "sampled"
_CLASSES = [PALE, "#fbe5cf", "#e0f0e3", "#ece2f3", "#f5f0c9", "#e4e7eb"]


class Panel(NamedTuple):
    """One quantity's range by each method. It is unsafe below or above a limit, if it has one."""

    title: str
    ranges: Mapping[str, tuple[float, float]]
    limit: float | None = None
    is_unsafe_above: bool = False


def _view(panel: Panel) -> tuple[float, float]:
    """One loose bound must not squash the others, so it may run off the axis."""
    limit = [] if panel.limit is None else [panel.limit]
    bounds = [[*ends, *limit] for name, ends in panel.ranges.items() if name != SAMPLED]
    narrowest = min(map(np.ptp, bounds), default=0)
    kept = [end for ends in bounds if np.ptp(ends) <= 12 * narrowest for end in ends]
    kept += [*panel.ranges.get(SAMPLED, ()), *limit]
    low, high = min(kept, default=0), max(kept, default=0)
    room = (high - low) / 10 or abs(low) / 10 or 1
    return low - room, high + room


def ranges(figure: Figure, panels: Sequence[Panel]) -> None:
    figure.set_size_inches(WIDTH, 0.3 + sum(0.6 + 0.17 * len(panel.ranges) for panel in panels))
    for axes, panel in zip(figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True):
        low, high = axes.set_xlim(_view(panel))
        for row, (method, ends) in enumerate(panel.ranges.items()):
            colour, shown = ORANGE if method == SAMPLED else BLUE, np.clip(ends, low, high)
            axes.plot(shown, [row, row], "|-", color=colour, linewidth=3, solid_capstyle="butt")
            for end, edge, side in zip(ends, shown, ("left", "right"), strict=True):
                if end != edge:
                    words = f"◂ {end:.4g}" if side == "left" else f"{end:.4g} ▸"
                    axes.annotate(words, (edge, row), ha=side, va="center", size=7.5, bbox=BEHIND)
        if panel.limit is not None:
            axes.axvspan(panel.limit, high if panel.is_unsafe_above else low, **UNSAFE)
            axes.axvline(panel.limit, color=RED, linewidth=1)
        axes.set_yticks(range(len(panel.ranges)), list(panel.ranges))
        axes.set_ylim(len(panel.ranges) - 0.4, -0.6)
        axes.set_title(short(panel.title, 46), loc="left")
        axes.xaxis.set_major_locator(MaxNLocator(6))
        axes.tick_params(axis="y", length=0)
    if any(panel.limit is not None for panel in panels):
        legend(figure, handles=[Patch(**UNSAFE, label="the unsafe condition holds")])


def point_in_box(figure: Figure, names: Sequence[str], sides: Array, point: Array) -> None:
    figure.set_size_inches(WIDTH, 0.6 + 0.42 * len(names))
    axes, rows = figure.subplots(), np.arange(len(names))
    widths = sides[1] - sides[0]
    shares = np.where(widths > 0, (point - sides[0]) / np.where(widths > 0, widths, 1), 0.5)
    axes.hlines(rows, 0, 1, color=PALE, linewidth=6, label="allowed range")
    axes.plot(0.5 + 0 * rows, rows, "o", color=BLUE, fillstyle="none", label="centre")
    axes.plot(shares, rows, "X", color=RED, markersize=8, label="counterexample")
    for row, low, high, share, value in zip(rows, *sides, shares, point, strict=True):
        axes.text(-0.04, row, f"{low:.4g}", ha="right", va="center", color=SOFT)
        axes.text(1.04, row, f"{high:.4g}", va="center", color=SOFT)
        axes.text(share, row - 0.22, f"{value:.5g}", ha="center", color=RED)
    axes.set(xlim=(-0.25, 1.25), ylim=(len(names) - 0.5, -0.7), xticks=[])
    axes.set_yticks(rows, [short(name, 20) for name in names])
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(False)
    legend(figure)


def images(figure: Figure, pairs: Sequence[tuple[str, Array, Array]], other: str) -> None:
    """A row for each: its title, the original and the changed image, and their difference."""
    figure.set_size_inches(WIDTH, 0.1 + 1.5 * len(pairs))
    for row, (title, before, after) in zip(
        figure.subplots(len(pairs), 3, squeeze=False), pairs, strict=True
    ):
        low, high = min(before.min(), after.min()), max(before.max(), after.max())
        for axes, image in zip(row, (before, after), strict=False):
            axes.imshow((image - low) / (high - low or 1), "gray_r", vmin=0, vmax=1)
        change = after - before
        size = np.abs(change).max()
        row[2].imshow(0.5 + change / (2 * size or 1), "RdBu_r", vmin=0, vmax=1)
        for axes, name in zip(row, (title, other, f"change, ±{size:.3g}"), strict=True):
            axes.set(xticks=[], yticks=[])
            axes.set_title(short(name, 20), fontsize=9)
            axes.spines[:].set(visible=True, color="#c3cad3")


class Plane(NamedTuple):
    """The network on a grid over two inputs."""

    x: Array
    y: Array
    labels: tuple[str, str]


def _axes(figure: Figure, plane: Plane) -> Any:
    figure.set_size_inches(WIDTH, 3.9)
    axes = figure.subplots()
    axes.set(xlim=plane.x[[0, -1]], ylim=plane.y[[0, -1]])
    axes.set(xlabel=short(plane.labels[0], 40), ylabel=short(plane.labels[1], 40))
    return axes


def proof_boxes(
    figure: Figure, plane: Plane, safety: Array, boxes: Array, name: str, point: Array | None
) -> None:
    """`safety` is at most 0 where an input is unsafe. A box is a pair of corners."""
    axes = _axes(figure, plane)
    handles: list[Any] = [Patch(**UNSAFE, label="unsafe"), Patch(fc=PALE, ec=BLUE, label=name)]
    corners = np.stack([boxes[:, [0, 1, 1, 0], 0], boxes[:, [0, 0, 1, 1], 1]], axis=-1)
    axes.add_collection(PolyCollection(list(corners), fc=PALE), False)
    axes.add_collection(PolyCollection(list(corners), fc="none", ec=BLUE, lw=0.6, zorder=3), False)
    if safety.min() <= 0:
        levels = [safety.min() - 1, 0]
        unsafe = axes.contourf(*plane[:2], safety, levels, colors=[UNSAFE["facecolor"]], zorder=2)
        unsafe.set(hatch=UNSAFE["hatch"], edgecolor=UNSAFE["edgecolor"], linewidth=0, alpha=0.85)
        axes.contour(*plane[:2], safety, [0], colors=RED, linewidths=1.3, zorder=3)
    if point is not None:
        handles += axes.plot(*point, "X", color=RED, mec="white", ms=10, label="counterexample")
    legend(figure, handles=handles)


def disks(
    figure: Figure, plane: Plane, scores: Array, centres: Array, outlines: Sequence[Array]
) -> None:
    """`scores` has a last axis of classes. Each outline is a polygon that is certified."""
    axes, winners = _axes(figure, plane), scores.argmax(axis=-1)
    for rank, winner in enumerate(np.unique(winners)[:12]):
        lead = scores[..., winner] - np.delete(scores, winner, axis=-1).max(axis=-1)
        axes.contourf(*plane[:2], lead, [0, np.inf], colors=[_CLASSES[rank % len(_CLASSES)]])
        axes.contour(*plane[:2], lead, [0], colors=INK, linewidths=1.1)
        rows, columns = np.nonzero(lead >= np.quantile(lead[winners == winner], 0.7))
        k = np.argmin(np.hypot(rows - rows.mean(), columns - columns.mean()))
        at = (
            np.clip(columns[k] / len(plane.x), 0.1, 0.9),
            np.clip(rows[k] / len(plane.y), 0.05, 0.95),
        )
        axes.text(*at, f"class {winner}", ha="center", color=SOFT, transform=axes.transAxes)
    axes.add_collection(PolyCollection(outlines, fc="#ffffffaa", ec=BLUE, linewidth=1.3), False)
    axes.plot(*centres.T, "o", color=BLUE, markersize=3)
    axes.set_aspect("equal")
    boundary = Line2D([], [], color=INK, linewidth=1.1, label="decision boundary")
    legend(figure, handles=[boundary, Patch(fc="white", ec=BLUE, label="certified")])
