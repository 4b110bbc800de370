"""Reasons to think that a link does not mean what it seems to. A doubt only ever stops an alarm."""

import re
from collections.abc import Iterator

from .chains import Link, Tokens
from .documents import Document

NEARBY = 1500
"""How many characters on either side of a link can be its context."""


def _words(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.I)


_NOT_ASSERTED = _words(
    r"contradict|absurd|impossib|nonsens|fallac|untrue|inconsistent|\bwhether\b|\bno solution",
    r"\bfalse\b(?![ -](?:pos|neg|alarm|disc|acc|rej))|\b(?:not|never)\W+(?:true|holds?|the case)\b",
    r"\bcannot (?:be|hold|happen)\b|\\(?:neg|lnot|wedge|vee|land|lor|bot)\b",
)
_SUPPOSED = _words(
    r"\b(?:if|suppose|assume|statement|pretend|convention|definition that)(?: that)?[\s\\$(`“\"']*$"
)
_NOT_MET = _words(r"violat|\bfails\b|infeasible|\bnot (?:satisf|met\b)|\bwould (?:need|require)")
_OTHER_INTEGERS = _words(
    r"\bmod(?:ulo|ular)?\b|\\[pb]mod|\\equiv|\\mathbb\s*\{?[ZF]\}?\s*[_/]|\b(?-i:[ZF])_\{?[2-9pq]",
    r"\bGF\s*\(|finite field|\bbase[ -]\$?(?:\d|two|eight)|\boctal|hexadecimal|\bBoolean|\bXOR\b",
    r"tropical|overflow|integer (?:division|arithmetic)|\bremainder",
)
_FLOATS = _words(r"floating[ -]point|\bfloat(?:16|32|64)\b|IEEE[ -]754|machine epsilon")
_METHOD = _words(
    r"Taylor|Maclaurin|Newton|lineari[sz]|(?:linear|quadratic|constant|order|line) approximation"
)
_ESTIMATED = _words(r"\b(?:approximate|approximation|estimate)(?: that)?[\s:\\$(\[]*$")
_DIRECTED = _words(r"\bround(?:s|ed|ing)?(?: \w+)? (?:up|down)\b|\bat (?:least|most)\b")
_UNIT = re.compile(
    r"(?:\$+|\\[)\]])?[\s~-]*(?:\\?%|°|(?:dB|per ?cent|hundred|thousand|[mb]illion|trillion|dozen"
    r"|degrees?|cents?|[kKMGT]i?[Bb]|[kmcnµ](?:m|g|s|l|Hz|W|V|A)|[kKMGB]"
    r"|(?:kilo|mega|giga|milli|centi)\w+)\b)"
)
_SENTENCE_END = re.compile(
    r"[.!?][\s*_\"')]*\s(?=[A-Z*#$\\-])|\n\s*(?:[-*+]|\d+[.)]|\\item)\s|^#+ [^$\n]*$", re.M
)
_PARAGRAPH_END = re.compile(r"\n\s*\n")
_BRACKETS = re.compile(r"^\[[-\d./]+\]$|(?:-|-\d+[·×]?|\][·×])\[[^][,]+,[^][,]+\]")
_SIZES = re.compile(r"(?:\(\d+×\d+\)[·×]?){2,} \(?\d+×\d+\)?")
_REMARK = re.compile(r"(?:\\[ ;:]|~)\s*\([^()]*\)$|\d\s*\([\d.]+\\?%\)$")
_GOES_ON = re.compile(r"\s*(?:\$\$?|\\[)\]])\s*(?:\$\$?|\\[(\[])\s*(?:\+|\\cdot\b|\\times\b)")
_AS_SYMBOL = re.compile(
    r"^(pi)\(\d+\)(?!\^)|(?:^|\()1-(pi|e)(?:$|\))|(pi)\^\{?[01](?![\d./])|(pi|e)\[\d+\]"
    r"|(e)\^\{\(\d+\)\}"
)
_TRIES = {"pi": r"3\.[0-3]\d*…?|22/7", "e": r"2\.[6-8]\d*…?"}
"""What someone may write who means the constant."""


def _spelt(side: Tokens) -> str:
    return "".join(token.value for token in side)


def constants_as_symbols(link: Link) -> list[str]:
    """π and e, if the link uses them as a policy, a probability or an error is used."""
    found = []
    for side, other in ((link.left, link.right), (link.right, link.left)):
        if len(side) == 1 and side[0].kind == "CONSTANT" and side[0].value in _TRIES:
            is_number = all(token.kind in ("NUMBER", "MINUS", "DOTS") for token in other)
            is_stated = side is link.left and link.relation.value in ("=", ":=", "∈")
            is_try = re.fullmatch(_TRIES[side[0].value], _spelt(other))
            is_plain = not any(t.kind in ("FUNCTION", "SERIES", "CONSTANT") for t in other)
            if not is_try and (is_number or (is_stated and is_plain)):
                found.append(side[0].value)
        elif any(token.kind == "CONSTANT" for token in side):
            found += map("".join, _AS_SYMBOL.findall(_spelt(side)))
            if re.fullmatch(r"pi\^\{?\d\}? (?:[01]|0?\.\d+)", f"{_spelt(side)} {_spelt(other)}"):
                found.append("pi")
    return list(dict.fromkeys(found))


def taken_constants(links: list[Link]) -> set[str]:
    """Those that a document gives a value or a range of their own. π > 3 does not."""
    stating = (link for link in links if link.relation.value in ("=", ":=", "∈"))
    return {name for link in stating for name in constants_as_symbols(link)}


def _as_binary(side: Tokens) -> Tokens:
    """Nothing, if it has other digits than 0 and 1 in anything but a power of 2."""
    if not re.fullmatch(r"(?:[×·]2\^\{?-?\d+\}?|[^2-9,e])*", _spelt(side)):
        return []
    end = next((i for i, token in enumerate(side) if token.value == "2"), len(side))
    based = [
        t._replace(kind="BASED", value=f"{t.value}_2") if t.kind == "NUMBER" else t for t in side
    ]
    return based[:end] + side[end:]


def other_spellings(link: Link) -> Iterator[tuple[str, Tokens, Tokens, bool]]:
    """What else the sides may mean, how they would then be written, and if they may be rounded."""
    sides = link.left, link.right
    numbers = [token.value for side in sides for token in side if token.kind == "NUMBER"]
    left, right = map(_as_binary, sides)
    if left and right:
        yield "the digits are binary", left, right, False
    for binary, both in ((left, (left, link.right)), (right, (link.left, right))):
        if binary and binary[0].kind == "BASED" and (len(binary) == 1 or "." in binary[0].value):
            yield "the digits on one side are binary", *both, False
    left, right = ([t for t in side if t.kind not in ("PERCENT", "DEGREE")] for side in sides)
    if (left == link.left) != (right == link.right):
        labelled = link.right if left == link.left else link.left
        if "100" in numbers or not re.fullmatch(r"-?0?\.\d+%", _spelt(labelled)):
            yield "the % or ° is only a label", left, right, True


def _around(prose: str, link: Link, boundary: re.Pattern[str], more: int = 0) -> str:
    """A link's formula and the text up to a boundary on either side, or up to `more` beyond."""
    start, end, here = link.formula.start, link.formula.end, link.relation.start
    before = boundary.split(prose[max(start - NEARBY, 0) : start])[-1 - more :]
    after = boundary.split(prose[end : end + NEARBY])[: 1 + more]
    return " ".join([*before, prose[max(start, here - NEARBY) : min(end, here + NEARBY)], *after])


def _from_notation(link: Link, taken: set[str]) -> dict[str, object]:
    tokens, sides = [*link.left, *link.right], [_spelt(link.left), _spelt(link.right)]
    numbers = [token.value for token in tokens if token.kind == "NUMBER"]
    constants = {
        token.value
        for token, following in zip(tokens, [*tokens[1:], tokens[-1]], strict=True)
        if token.kind == "CONSTANT" and (token.value, following.kind) != ("e", "CARET")
    }
    is_try = any(re.fullmatch(_TRIES.get(sides[i], "$^"), sides[1 - i]) for i in (0, 1))
    are_integers = all(re.fullmatch(r"-?\d+", side) for side in sides)
    return {
        "its commas or its < and > can be read in another way": not link.is_sure,
        "it may be false on purpose": are_integers and link.is_alone and link.relation.value == "=",
        "it may be Boolean, or modulo 2": sides[0] == "1+1" and sides[1] in ("0", "1"),
        "π or e is also a symbol in this file": constants & taken and not is_try,
        "the e may be Euler's number": any(re.fullmatch(r"\d+e[+-][12]", n) for n in numbers),
        "square brackets may be an interval, or mean rounding": any(map(_BRACKETS.search, sides)),
        "it may be a falling factorial": any(re.search(r"\(\d\d?\)_", side) for side in sides),
        "they may be the sizes of matrices": _SIZES.fullmatch(" ".join(sides)),
        "the last bracket may be a remark": _REMARK.search(
            link.formula.excerpt(link.right[0].start, link.right[-1].end)
        ),
        "dots leave digits out": any(re.search(r"\d…[^%°]|[\d)][-+·×*/][\d.]+…", s) for s in sides),
        "digits in brackets may repeat": re.fullmatch(r"\d*\.\d+\(\d+\)", sides[1]),
    }


def _from_context(link: Link, prose: str) -> dict[str, object]:
    start, end, tokens = link.formula.start, link.formula.end, [*link.left, *link.right]
    last = link.right[-1].end
    before, rest = prose[max(start - 40, 0) : start], prose[last : last + 40]
    is_first = not prose[start : min(link.left[0].start, start + 40)].strip()
    are_whole = all(token.value.isdigit() for token in tokens if token.kind == "NUMBER")
    is_one_value = any(token.kind in ("FUNCTION", "ROOT", "CARET") for token in tokens)
    is_one_value &= not re.search(r"\+|[\d)}]-", f"{_spelt(link.left)} {_spelt(link.right)}")
    # A displayed formula is often a paragraph of its own, within a sentence.
    is_apart = re.search(r"\n\s*\n\s*\S*\s*$", before)
    is_continued = is_apart and not re.search(r"[.$`\]}]\s*\n\s*\n\s*\S*\s*$", before)
    paragraph = _around(prose, link, _PARAGRAPH_END, bool(is_continued))
    wider = _around(prose, link, _PARAGRAPH_END, 1)
    sentence = min(_around(prose, link, _SENTENCE_END), paragraph, key=len)
    return {
        "it may go on from what is before it": is_first
        and (link.left[0].kind == "PLUS" or re.search(r"[\d×]\$$", before)),
        "it may go on in the next formula": _GOES_ON.match(prose, last),
        "it may be a condition that is not met": link.relation.value not in ("=", "≈")
        and _NOT_MET.search(sentence),
        "a unit follows it": not rest[: end - last].strip() and _UNIT.match(prose, end),
        "it is a question": re.match(r"[\s$]*(?:\\[)\]])?\?|\W*Is (?:this|that|it) ", rest),
        "it may be false on purpose": _NOT_ASSERTED.search(sentence)
        or (is_first and _SUPPOSED.search(before)),
        "the text speaks of another kind of arithmetic": _FLOATS.search(paragraph)
        or (are_whole and _OTHER_INTEGERS.search(wider)),
        "it may be rounded up or down on purpose": link.relation.value == "≈"
        and _spelt(link.right).isdigit()
        and _DIRECTED.search(paragraph),
        "it may be what a method of approximation gives": link.relation.value == "≈"
        and is_one_value
        and (_METHOD.search(wider) or _ESTIMATED.search(before)),
    }


def doubt_about(link: Link, document: Document, taken: set[str]) -> str:
    """Why a link that is false as written should not be called wrong, if there is a reason.

    `taken` are the constants that the document uses as symbols somewhere.
    """
    doubts = [*_from_notation(link, taken).items(), *_from_context(link, document.prose).items()]
    return next((words for words, holds in doubts if holds), "")
