"""A report as one HTML file, which loads nothing."""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from ..proofs import scope_words, statement_lines
from ..signs import is_aligned, sign, tone, visible
from .content import Notes, Picture, Report, tally
from .marker import marker

UNDERIVED = re.compile(
    r'(?<=<div class="pictures">\n)(?:<figure><b>[^<>]*</b><img alt="[^"<>]*" '
    r'src="data:image/svg\+xml;base64,[\w+/=]*"><figcaption>[^<>]*</figcaption></figure>\n)+'
    r'|(?<=<div class="asides">\n)(?:<p>[^<>]*</p>\n)+'
    r"|(?<=<dt>Versions</dt><dd>)[\w .,+-]+"
    r'|(?<=<script type="application/json" id="frames">)[^<]+'
)
"""What a recheck cannot derive. Its form and its place leave it no way to affect the rest."""


def _asset(name: str) -> str:
    return files(__package__ or "").joinpath(name).read_text("utf-8")


def _image(picture: Picture) -> Markup:
    from ..plots.style import encoded

    return Markup(encoded(picture.draw, "svg"))


def _notes(notes: Notes) -> Markup:
    from .notes import notes_html

    return Markup(notes_html(notes))


def _typeset(text: str) -> Markup:
    from .maths import mathml, statement_latex

    latex = statement_latex(text)
    return Markup((latex and mathml(latex)) or Markup("<code>{}</code>").format(visible(text)))


def _numeric(rows: Sequence[Sequence[str]]) -> list[bool]:
    """By column: whether it is set flush right."""
    number = re.compile(r"[-−≈\[]*(?:\d[-+\d.,/e% \]]*|inf)|ε|")
    return [any(cells) and all(map(number.fullmatch, cells)) for cells in zip(*rows, strict=True)]


def _is_wordy(rows: Sequence[Sequence[str]]) -> bool:
    """Whether its columns would not fit side by side on a phone."""
    return sum(max(map(len, cells)) for cells in zip(*rows, strict=True)) > 60


def _shown(value: Any) -> Any:
    return value if isinstance(value, Markup) else visible(value)


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    shared = (tone, sign, tally, is_aligned)
    own = (_image, _notes, _typeset, _numeric, _is_wordy, scope_words, statement_lines)
    environment.filters |= {function.__name__.lstrip("_"): function for function in shared + own}
    return environment.from_string(_asset("report.html"))


def page(report: Report) -> str:
    script = "" if report.explorers is None else _asset("explorers.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    return _template().render(
        report=report,
        marker=Markup(marker(report.origin)),
        policy=Markup(policy + f"; script-src 'sha256-{digest}'" * bool(script)),
        style=Markup(_asset("report.css") + (script and _asset("explorers.css"))),
        explorers=Markup(script and _asset("explorers.html")),
        script=Markup(script),
        frames=Markup(json.dumps(report.explorers, separators=(",", ":")).replace("<", r"\u003c")),
    )


def plain(line: str) -> str:
    """What a line of the page reads as."""
    return Markup(line.replace("><", "> <")).striptags()
