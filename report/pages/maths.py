"""Typesetting: LaTeX as MathML that holds nothing but mathematics, and theorems as LaTeX."""

import html
import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from ..signs import sign, tone, visible

LONGEST = 4000
FLAG = "\ue000"
"""`\\text{FLAG 3}` in a formula sets the fourth verdict's sign over the symbol that follows."""

_TAGS = {"mi", "mn", "mo", "mtext", "mspace", "mrow", "mfrac", "msqrt", "mroot", "mstyle"}
_TAGS |= {"msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"}
_ATTRIBUTES = {"stretchy", "fence", "form", "accent", "mathvariant", "displaystyle"}
_ATTRIBUTES |= {"linethickness", "movablelimits", "columnalign"}
_GAP = '<mspace width="1em"></mspace>'
"""What the end of a line becomes."""
_BREAKS = set("=≠<>≤≥≈+−,;:→·⋅×")
_GREEK = re.compile(
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi"
    "|psi|omega|Gamma|Delta|Theta|Lambda|Sigma|Phi|Psi|Omega"
)
_PROSE = (
    "for all (?:natural|real)|just if|is smooth at|as natural|as real|natural|real"
    "|and|or|not|if|then|as|at|is|are|by|means|true|false"
)
_TOKEN = re.compile(
    rf"(?P<prose> ?\b(?:{_PROSE})\b(?![('*]) ?)|(?P<big>Σ|∫|max|lim)\[|(?P<number>\d+(?:\.\d+)?)"
    r"|(?P<stem>[A-Za-z]+|#)(?P<primes>'*)(?P<index>\d*)(?P<star>\*?)|.",
    re.S,
)
_SYMBOLS = {"·": r"\cdot ", "≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "→": r"\to ", "π": r"\pi "}
_SYMBOLS |= {"∞": r"\infty ", "∂": r"\partial ", "ᵀ": r"{}^{\top}", "|": r"\vert ", "_": r"\_"}
_SYMBOLS |= {":": r"\text{: }"}
_BIG = {"Σ": r"\sum", "∫": r"\int", "max": r"\max", "lim": r"\lim"}


def mathml(latex: str, verdicts: Sequence[str] = (), display: bool = False) -> str | None:
    """None if it cannot be typeset. A long formula is cut into rows, between which it may wrap."""
    if len(latex) > LONGEST or re.search(r"\\(?:(?:re)?newcommand|def|newenvironment)\b", latex):
        return None
    braces = re.sub(r"\\.", "", latex)
    if braces.count("{") != braces.count("}"):
        return None  # the converter would drop a part
    try:
        rows, row = [], ""
        for piece, may_break in _children(convert_to_element(latex)[0], verdicts):
            if piece == _GAP:
                rows, row = [*rows, row, _GAP], ""
                continue
            row += piece
            if may_break:
                rows, row = [*rows, row], ""
    except Exception:  # the converter has no common base for its errors
        return None
    inside = "".join(f"<mrow>{row}</mrow>" for row in [*rows, row] if row)
    inside = inside.replace(f"<mrow>{_GAP}</mrow>", '<mrow class="break"></mrow>')
    opening = '<math class="display" displaystyle="true">' if display else "<math>"
    return f"{opening}{inside}</math>"


def _children(parent: Element, verdicts: Sequence[str]) -> Iterator[tuple[str, bool]]:
    verdict, after_operand = None, False
    for child in parent:
        text = html.unescape(child.text or "")
        if text.startswith(FLAG):
            verdict = verdicts[int(text[1:])]
        elif text != "&":
            piece = _element(child, text, verdicts)
            if verdict:
                mark = f'<mtext class="sign {tone(verdict)}">{sign(verdict)}</mtext>'
                piece, verdict = f"<mover>{piece}{mark}</mover>", None
            yield piece, after_operand and (text in _BREAKS or child.tag == "mtext")
            after_operand = text not in _BREAKS and text not in ("(", "[")


def _element(element: Element, text: str, verdicts: Sequence[str]) -> str:
    """The converter passes on a user's markup, links and styles, so we write its tree ourselves."""
    tag = element.tag if element.tag in _TAGS else "mrow"
    kept = {name: value for name, value in element.items() if name in _ATTRIBUTES}
    if tag == "mspace":
        kept = {"width": "1em" if element.get("linebreak") else "0.25em"}
    elif tag == "mo" and text.isalpha() and text.isascii():
        tag, kept = "mi", {}
    elif text in ("/", "|"):
        tag, kept = "mo", {"lspace": "0", "rspace": "0"} | ({"stretchy": "false"} | kept)
    attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in kept.items())
    shown = html.escape(visible(text.replace("\xa0", " "))).replace(" ", "\xa0")
    inside = "".join(piece for piece, _ in _children(element, verdicts))
    return f"<{tag}{attributes}>{shown}{inside}</{tag}>"


def statement_latex(text: str) -> str | None:
    """From the text that the proof kernel prints. None if it has characters of any other kind."""
    if len(text) > LONGEST or re.search(r"[^\w ()\[\],;:.'*#|+/^=<>·≤≥≠→∞∂∫-]", text):
        return None
    return _group(iter(list(_TOKEN.finditer(text))), "")


def _group(tokens: Iterator[re.Match[str]], closer: str) -> str:
    parts = []
    for token in tokens:
        if token[0] == closer:
            break
        parts.append(_power(tokens) if token[0] == "^" else _atom(token, tokens))
    return "".join(parts)


def _power(tokens: Iterator[re.Match[str]]) -> str:
    token = next(tokens, None)
    if token is None:
        return ""
    return f"^{{{_group(tokens, ')') if token[0] == '(' else _atom(token, tokens)}}}"


def _atom(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> str:
    if token["prose"]:
        return rf"\text{{{token[0]}}}"
    if token["big"]:
        return f"{_BIG[token['big']]}_{{{_group(tokens, ']')}}}"
    if token[0] in ("(", "["):
        closer = ")" if token[0] == "(" else "]"
        return token[0] + _group(tokens, closer) + closer
    if not (stem := token["stem"]):
        return _SYMBOLS.get(token[0], token[0])
    if _GREEK.fullmatch(stem) and token[0] != "pi":  # that symbol must not read as the constant
        stem = rf"\{stem} "
    elif len(stem) > 1 or stem == "#":
        stem = r"\#" if stem == "#" else rf"\operatorname{{{stem}}}"
    raised = r"\prime " * len(token["primes"]) + token["star"]
    name = stem + f"_{{{token['index']}}}" * bool(token["index"]) + f"^{{{raised}}}" * bool(raised)
    if (
        token.string[token.end() : token.end() + 1] == "("
        and token.string[token.start() - 1] == "^"
    ):
        next(tokens)  # an exponent takes its function's arguments with it
        return f"{name}({_group(tokens, ')')})"
    return f"{{{name}}}" if raised else name
