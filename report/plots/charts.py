"""Curves, bars and histograms."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from ...models.numbers import Array
from .style import BLUE, INK, ORANGE, PALE, SOFT, WIDTH, legend, short

_LINES = [(BLUE, "-"), (ORANGE, "--"), (SOFT, ":")]


class Curve(NamedTuple):
    label: str
    x: Any
    y: Any


def curves(
    figure: Figure,
    lines: Sequence[Curve],
    labels: tuple[str, str],
    *,
    point: Curve | None = None,
    log: bool = False,
    limits: tuple[float, float] | None = None,
    **style: Any,
) -> None:
    """Up to three, which differ in their dashes as well as their colours."""
    axes = figure.subplots()
    for line, (colour, dashes) in zip(lines, _LINES, strict=False):
        axes.plot(line.x, line.y, dashes, color=colour, label=line.label, linewidth=1.8, **style)
    if point:
        axes.plot(point.x, point.y, "D", color=ORANGE, markersize=7, label=point.label)
    if log:
        axes.set_yscale("log", nonpositive="mask")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    if limits:
        axes.set_ylim(*limits)
    axes.set(xlabel=short(labels[0], 55), ylabel=short(labels[1], 36))
    axes.grid(axis="y")
    legend(figure)


def ladder(figure: Figure, rungs: Mapping[str, tuple[float, str]]) -> None:
    """By name, each one's size and its digits. The first is attained, and the others are bounds."""
    figure.set_size_inches(WIDTH, 0.6 + 0.5 * len(rungs))
    axes = figure.subplots()
    sizes, digits = zip(*rungs.values(), strict=True)
    colours = [ORANGE, BLUE, PALE][: len(rungs)]
    bars = axes.barh(list(rungs), sizes, 0.55, color=colours)
    axes.bar_label(bars, digits, padding=4, color=INK)
    axes.set(xlim=(0, 1.3 * max(sizes) or 1), xlabel="slope")
    axes.tick_params(axis="y", length=0, labelcolor=INK)
    axes.invert_yaxis()


def histogram(figure: Figure, values: Array, labels: tuple[str, str]) -> None:
    axes, middle = figure.subplots(), float(values.mean())
    room = max(1e-9 * abs(middle), 1e-12)
    ends = min(values.min(), middle - room), max(values.max(), middle + room)
    axes.hist(values, 30, range=ends, color=BLUE, rwidth=0.9)
    axes.set(xlabel=labels[0], ylabel=labels[1])
