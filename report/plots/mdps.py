"""An MDP's graph, and its grid."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from ...models.numbers import Array
from .style import BEHIND, BLUE, INK, LINE, PALE, SOFT, WIDTH, legend, short

_SHADES = LinearSegmentedColormap.from_list("shades", ["#fbfcfe", "#74a7db"])
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center"}
_GREY = "#9aa4b1"


class Edge(NamedTuple):
    source: int
    target: int
    label: str
    is_chosen: bool


def graph(
    figure: Figure,
    nodes: Sequence[tuple[str, str]],
    starts: Sequence[int],
    edges: Sequence[Edge],
    chosen: str,
) -> None:
    """In a ring, where no two overlap. A node is a name and a value.

    `chosen` says what the bold edges are."""
    count = len(nodes)
    height, size = (1.5, 9) if count < 3 else (3.6, 9) if count < 5 else (4.2, 7.5)
    figure.set_size_inches(WIDTH, height + 0.3)
    turn = np.pi - 2 * np.pi * np.arange(count) / count
    outward = np.stack([np.cos(turn), np.sin(turn)], axis=-1)
    places = outward * [(1 if count < 5 else 1.3) * (count > 1), height / 2 - 0.75]  # in inches
    axes = figure.subplots()
    axes.set(xlim=(-WIDTH / 2, WIDTH / 2), ylim=(-height / 2, height / 2))
    axes.set_axis_off()
    texts = []
    for k, (name, value) in enumerate(nodes):
        frame = {"boxstyle": "round,pad=0.4", "fc": PALE, "ec": INK if k in starts else PALE}
        lines = textwrap.wrap(short(name, 80).replace(",", ", "), 11, max_lines=3, placeholder="…")
        label = "\n".join([*lines, value]).strip()
        texts.append(axes.annotate(label, places[k], size=size, bbox=frame, **_CENTRED))
    figure.draw_without_rendering()  # which gives the boxes their sizes
    boxes = [text.get_bbox_patch() for text in texts]
    for source, target, label, is_chosen in edges:
        here, there = places[source], places[target]
        look = {"color": BLUE if is_chosen else _GREY, "linewidth": 1.6 if is_chosen else 0.8}
        look |= {"arrowstyle": "-|>", "mutation_scale": 9}
        if source == target:
            half = texts[source].get_window_extent().size / figure.dpi / 2 + 0.06
            level = outward[source, 1]
            up = np.array([0, np.sign(level) if abs(level) > 0.1 else 1])
            is_beside = abs(level) < 0.1 and count > 4
            up = outward[source].round() if is_beside else up
            foot, side = here + up * half, up[::-1]
            bends = [-0.07 * side, 0.33 * up - 0.25 * side, 0.33 * up + 0.25 * side, 0.07 * side]
            loop = Path(foot + np.array(bends), [Path.MOVETO, *[Path.CURVE4] * 3])
            axes.add_patch(FancyArrowPatch(path=loop, **look))
            middle = foot + (0.2 * up + [0, 0.18] if is_beside else 0.34 * up)
        else:
            bend = 0.55 if count > 4 and (target - source) % count in (1, count - 1) else 0.15
            ends = {"patchA": boxes[source], "patchB": boxes[target]}
            curve = f"arc3,rad={bend}"
            axes.add_patch(FancyArrowPatch(here, there, connectionstyle=curve, **ends, **look))
            middle = (here + there) / 2 + bend / 2 * (there - here)[::-1] * [1, -1]
        if label and (is_chosen or count < 5):
            tint = BLUE if is_chosen else SOFT
            axes.annotate(short(label, 22), middle, size=size - 1, c=tint, bbox=BEHIND, **_CENTRED)
    kinds = {True: (BLUE, 1.6, chosen), False: (_GREY, 0.8, "other moves" if chosen else "moves")}
    present = sorted({edge.is_chosen for edge in edges}, reverse=True)
    handles = [
        Line2D([], [], c=c, lw=lw, label=name) for c, lw, name in map(kinds.__getitem__, present)
    ]
    start = Line2D([], [], ls="", marker="s", ms=9, mfc=PALE, mec=INK, label="start")
    legend(figure, handles=[*handles, start])


def grid(
    figure: Figure,
    shades: Array,
    stride: int,
    scale: str,
    arrows: Sequence[tuple[int, int, int, int]] = (),
    names: Mapping[tuple[int, int], str] | None = None,
) -> None:
    """NaN is a wall or an end. An arrow is a cell and a step. With no `scale`, no numbers show."""
    rows, columns = shades.shape
    is_small = max(rows, columns) <= 10
    figure.set_size_inches(WIDTH, np.clip((WIDTH - 0.4) * rows / columns, 0.6, 4) + 0.45)
    axes = figure.subplots()
    extent = np.array([0, columns, rows, 0]) * stride - 0.5
    image = axes.imshow(shades, _SHADES.with_extremes(bad=LINE), extent=tuple(extent))
    if not scale:
        image.set_clim(0, 2)
    axes.locator_params(integer=True)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    lift = 0.16 * bool(is_small and scale)
    if arrows:
        row, column, down, right = np.array(arrows).T
        shared = Counter(arrow[:2] for arrow in arrows)
        apart = np.array([0.24 * (shared[arrow[:2]] > 1) for arrow in arrows])
        row, column = row + apart * down, column + apart * right
        down, right = down * (1 - apart), right * (1 - apart)
        shape = {"angles": "xy", "scale_units": "xy", "units": "xy", "scale": 2.6, "width": 0.045}
        axes.quiver(
            column, row - lift, right, down, pivot="middle", color=INK, headwidth=4, **shape
        )
    if not is_small:
        if scale:
            figure.colorbar(image, label=scale, shrink=0.8)
        return
    axes.hlines(np.arange(rows + 1) - 0.5, *extent[:2], color="white")
    axes.vlines(np.arange(columns + 1) - 0.5, *extent[2:], color="white")
    size, pointed = min(9, 70 / max(rows, columns)), {arrow[:2] for arrow in arrows}
    for (row, column), shade in np.ndenumerate(shades):
        number = f"{shade:.3f}" if abs(shade) < 10 else f"{shade:.3g}"
        number = number if scale and not np.isnan(shade) else ""
        name = short((names or {}).get((row, column), ""), 8)
        words, below = name or number.replace("-", "−"), 0.26 * ((row, column) in pointed)
        weight = "bold" if name else "normal"
        axes.text(column, row + below, words, ha="center", va="center", size=size, weight=weight)
