"""How verdicts and users' text look, in notebooks and in reports alike."""

import re

PARAGRAPH = 10_000
_TONES = {
    "good": ("proved", "solved", "accepted", "exact", "certified"),
    "bad": ("violated", "infeasible", "rejected", "wrong", "false", "broken", "misclassified"),
    "plain": ("rounded", "refuted", "cited only", "bracketed"),
}
_SIGNS = {"good": "✓", "bad": "✗", "open": "?", "rounded": "≈", "refuted": "¬"}
_UNSEEN = re.compile("[^\n\t -~]")


def tone(verdict: str) -> str:
    return next((name for name, verdicts in _TONES.items() if verdict in verdicts), "open")


def sign(verdict: str) -> str:
    """So that a verdict has a shape, as well as a word and a colour."""
    return _SIGNS.get(verdict) or _SIGNS.get(tone(verdict), "•")


def verb_for(verdict: str) -> str:
    """To stand between a number and the bound that it was compared with."""
    return {"proved": "is", "violated": "is not"}.get(verdict, "may or may not be")


def visible(text: object, length: int = PARAGRAPH) -> str:
    """Of a bounded length, with the characters that would hide or reorder text spelt out."""
    whole = str(text)
    shown = _UNSEEN.sub(lambda c: c[0] if c[0].isprintable() else ascii(c[0])[1:-1], whole[:length])
    return shown + f"… ({len(whole) - length:,} more characters left out)" * (len(whole) > length)


def is_aligned(text: str) -> bool:
    """Whether a finding was laid out for a terminal."""
    return "\n" in text and "  " in text
