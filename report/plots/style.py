"""One look for every picture, and turning a picture into a data URL."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ..signs import visible

INK, SOFT, LINE = "#1b2430", "#566170", "#d9dee5"
BLUE, PALE, ORANGE, RED = "#1f5fa8", "#dbe8f6", "#c2620a", "#a8231b"
WIDTH, HEIGHT = 4.4, 3.0
"""In inches: half of a wide page, and legible on a phone."""
BEHIND = {"fc": "white", "ec": "none", "pad": 1}
UNSAFE = {"facecolor": "#fdf0ee", "edgecolor": "#e9a8a1", "hatch": "///", "linewidth": 0}

_SETTINGS = {
    "axes.edgecolor": SOFT,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 9.5,
    "font.size": 9,
    "grid.color": LINE,
    "hatch.linewidth": 0.6,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "soundly",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": SOFT,
    "ytick.color": SOFT,
}


def short(text: object, length: int = 24) -> str:
    line = " ".join(visible(text).split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def legend(figure: Figure, columns: int = 3, handles: Sequence[Any] | None = None) -> None:
    figure.legend(
        handles=handles, loc="outside lower center", ncols=columns, columnspacing=1.2, fontsize=8.5
    )


def encoded(draw: Callable[[Figure], None], kind: str) -> str:
    """As "svg" or "png". The user's own matplotlib settings neither apply nor change."""
    stream = io.BytesIO()
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings(action="ignore"):
        layout = ConstrainedLayoutEngine()
        draw(figure := Figure((WIDTH, HEIGHT), layout=layout))
        # Left to savefig, the layout would cost a second drawing.
        layout.execute(FigureCanvasAgg(figure).figure)
        figure.set_layout_engine(None)
        figure.savefig(stream, format=kind, dpi=130, metadata={"Date": None})
    data = stream.getvalue()
    if kind == "svg":
        data, kind = data.replace(b"'DejaVu Sans'", b"Arial, 'DejaVu Sans'"), "svg+xml"
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
