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
from .content import ASIDES, VERSIONS, Notes, Picture, Report, Table, tally
from .marker import marker, unsealed

VERDICT = re.compile(r'<span class="badge \w+"><span[^<>]*>[^<>]*</span>[^<>]*')
_UNDERIVED = re.compile(
    r'(?<=<div class="pictures">\n)(?:<figure><b>[^<>]*</b><img alt="[^"<>]*" '
    r'src="data:image/svg\+xml;base64,[\w+/=]*"><figcaption>[^<>]*</figcaption></figure>\n)+'
    rf'|(?<=<div class="asides">\n)(?:<p>(?:{"|".join(map(re.escape, ASIDES))})</p>\n)+'
    rf"|(?<=<dt>Versions</dt><dd>){VERSIONS}"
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


def _is_wordy(table: Table) -> bool:
    """Whether its columns would not fit side by side on a phone. A heading may wrap."""
    words = [max(name.split() or [""], key=len) for name in table.header]
    return sum(max(map(len, cells)) + 2 for cells in zip(words, *table.rows, strict=True)) > 50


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


def comparable(page: str) -> str:
    """Without what a recheck cannot derive, and with a hash for the style sheet and the script."""
    page = _UNDERIVED.sub("", unsealed(page))
    for tag in ("style", "script"):
        before, opening, rest = page.partition(f"<{tag}>")
        inside, closing, after = rest.partition(f"</{tag}>")
        digest = base64.b32encode(hashlib.sha256(inside.encode()).digest()).decode()
        page = before + opening + digest * bool(opening) + closing + after
    return page


def plain(line: str) -> str:
    """What a line of the page reads as."""
    return Markup(line.replace("><", "> <")).striptags()
