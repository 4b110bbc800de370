"""An MDP's graph, and its grid."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from ...models.numbers import Array
from .style import BLUE, INK, LINE, PALE, SOFT, WIDTH, legend, short

_SHADES = LinearSegmentedColormap.from_list("shades", ["#fbfcfe", "#74a7db"])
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
    """A node is a name and a value. `chosen` says what the bold edges are."""
    import networkx

    linked = networkx.empty_graph(len(nodes))
    linked.add_edges_from(edge[:2] for edge in edges if edge.source != edge.target)
    is_ring = len(nodes) < 4 or not networkx.is_connected(linked)
    found = (networkx.circular_layout if is_ring else networkx.kamada_kawai_layout)(linked)
    places = np.array([found[k] for k in range(len(nodes))]) * [-1, 1]
    places = (places - (places.max(axis=0) + places.min(axis=0)) / 2) / np.maximum(
        np.ptp(places, axis=0) / 2, 1e-3
    )
    is_few = len(nodes) <= 6
    height, size = 1.7 if len(nodes) < 3 else 3.4 if is_few else 4.4, 9 if is_few else 7
    figure.set_size_inches(WIDTH, height + 0.3)
    places *= [WIDTH / 2 - (1.25 if len(nodes) < 3 else 0.7), height / 2 - 0.75]  # in inches
    axes = figure.subplots()
    axes.set(xlim=(-WIDTH / 2, WIDTH / 2), ylim=(-height / 2, height / 2))
    axes.set_axis_off()
    boxes = []
    for k, (name, value) in enumerate(nodes):
        frame = {"boxstyle": "round,pad=0.45", "fc": PALE, "ec": INK if k in starts else PALE}
        label = f"{short(name, 14)}\n{value}".strip()
        text = axes.text(*places[k], label, ha="center", va="center", size=size, bbox=frame)
        boxes.append(text)
    figure.draw_without_rendering()
    for source, target, label, is_chosen in edges:
        colour, here, there = BLUE if is_chosen else _GREY, places[source], places[target]
        look = {"color": colour, "linewidth": 1.6 if is_chosen else 0.8, "mutation_scale": 9}
        if source == target:
            up = np.array([0, 1 if here[1] >= -1e-6 else -1])
            foot, side = here + up * size / 42, np.array([1, 0])
            bends = [-0.08 * side, 0.4 * up - 0.3 * side, 0.4 * up + 0.3 * side, 0.08 * side]
            loop = Path(foot + np.array(bends), [Path.MOVETO, *[Path.CURVE4] * 3])
            axes.add_patch(FancyArrowPatch(path=loop, arrowstyle="-|>", **look))
            middle = foot + 0.41 * up
        else:
            ends = {
                "patchA": boxes[source].get_bbox_patch(),
                "patchB": boxes[target].get_bbox_patch(),
            }
            bend = {"arrowstyle": "-|>", "connectionstyle": "arc3,rad=0.2"}
            axes.add_patch(FancyArrowPatch(here, there, **ends, **bend, **look))
            middle = (here + there) / 2 + 0.1 * (there - here)[::-1] * [1, -1]
        if label and (is_chosen or is_few):
            behind = {"fc": "white", "ec": "none", "pad": 1}
            tint = BLUE if is_chosen else SOFT
            words = short(label, 22)
            axes.text(*middle, words, ha="center", va="center", size=size - 1, c=tint, bbox=behind)
    kinds = {True: (BLUE, 1.6, chosen), False: (_GREY, 0.8, "other moves")}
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
    is_small = rows <= 12 and columns <= 12
    figure.set_size_inches(WIDTH, np.clip((WIDTH - 0.4) * rows / columns, 0.6, 4) + 0.45)
    axes = figure.subplots()
    extent = np.array([0, columns, rows, 0]) * stride - 0.5
    image = axes.imshow(shades, _SHADES.with_extremes(bad=LINE), extent=tuple(extent))
    axes.locator_params(integer=True)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    lift = 0.16 * bool(is_small and scale)
    if arrows:
        row, column, down, right = np.array(arrows).T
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
