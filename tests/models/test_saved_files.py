"""Files as people save them give the same result, or a message that names the cause."""

import re

import pytest
from samples import TEXTS

from soundly import InputError

TABLES = ("csv", "policy", "observations", "data", "instances", "point")
NOTES = ("markdown", "latex", "text")
"""Their commands are LaTeX's, which differ by case."""


def spaced(text):
    """A space within a name in quotes would make it another name."""
    text = re.sub(r'("[^"\n]*")| ', lambda match: match[1] or "  ", text)
    return "".join(f" {line} \t\n" for line in text.splitlines())


def in_cells(change):
    return lambda text: re.sub(r"[^,\n]+", lambda cell: change(cell[0]), text)


def with_decimal_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


ANY_TEXT = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "stray spaces": spaced,
    "blank rows": lambda text: "\n \n" * 40 + text.replace("\n", "\n\n"),
}
ANY_TABLE = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": with_decimal_commas,
    "title": lambda text: "Results of run 3, 2024\n\n" + text,
    "title in cells": lambda text: with_decimal_commas("Results,,\n,,\n" + text),
    "empty cells": lambda text: text.replace("\n", "\n,,\n"),
    "spaced cells": in_cells(" {} ".format),
    "quoted cells": in_cells('"{}"'.format),
    "spaced quotes": in_cells(' "{}" '.format),
    "header case": lambda text: re.sub(r"(?<![.\w])\w+", lambda m: m[0].upper(), text, count=3),
}


@pytest.mark.parametrize("name", TEXTS)
def test_the_same_result(name, tmp_path):
    sample = TEXTS[name]
    expected = sample.result(tmp_path)
    for variant, change in (ANY_TEXT | (ANY_TABLE if name in TABLES else {})).items():
        assert sample.result(tmp_path, change(sample.contents)) == expected, variant
    for encoding in ("utf-16", "utf-16-be"):
        with pytest.raises(InputError, match="save the file as UTF-8"):
            sample.result(tmp_path, sample.contents.encode(encoding))


OWN_NAMES = r"go|done|time|fuel|far|away|deadlock|failure|rest|harvest|back|b|x|k|temperature"
"""Where one of these stands only once, in another case it is just another name."""
PATHS = r"n|npz|gym"


@pytest.mark.parametrize("name", [name for name in TEXTS if name not in NOTES])
def test_each_word_in_another_case(name, tmp_path):
    sample, text = TEXTS[name], TEXTS[name].contents
    expected = sample.result(tmp_path)
    for word, place in {m[0]: m.start() for m in re.finditer(r"[A-Za-z_]+", text)}.items():
        if re.fullmatch(f"{OWN_NAMES}|{PATHS}", word):
            continue
        changed = text[:place] + word.swapcase() + text[place + len(word) :]
        try:
            assert sample.result(tmp_path, changed) == expected, word
        except InputError as error:
            assert re.search("letter case matters|looks like", str(error)), word


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("lab", '"init"', '"Init"', "letter case matters"),
        ("tra", "Transitions (MDP)", "transitions (ctmc)", "ctmc is not supported"),
        ("properties", "k+1", "K+1", "letter case matters: 'K' is not 'k'"),
        ("csv", "go,ditch", "Go,ditch", "letter case matters: 'Go' is not 'go'"),
        ("csv", "1.5,,", "1,5,,x", "a decimal comma needs quotes"),
        ("vnnlib", "-0.5", "-0,5", "line 5: .* write a decimal point"),
        ("toml", "0.9", "0,9", "line 1.* write a decimal point"),
        ("toml", " 0.9", "\xa00.9", r"line 1.*'\\xa0' has no place"),
        ("case", "1.5", "True", "letter case matters"),
        ("point", "0.5,-2.25,", "0,5\n-2,25\n", "if its commas are decimal ones"),
        ("point", "-2.25", "(2.25)", "may be negative"),
    ],
)
def test_the_cause_is_named(name, old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        TEXTS[name].result(tmp_path, TEXTS[name].contents.replace(old, new))
