"""The laws of limits and integrals, which no grid can test, beside the textbook's statements."""

import pytest

from soundly.models.symbolic.printing import written
from soundly.verify.symbolic import laws

BOTH = "if (u(x) → a) and (v(x) → b)"
OF_LIMITS = {
    "value": "if (u(x) → a) then lim[real x → ∞](u(x)) = a",
    "same": "if (v(x) → b) and (for all real x: if x > 0 then u(x) = v(x)) and a = b "
    "then (u(x) → a)",
    "constant": "a → a",
    "+": f"{BOTH} then (u(x) + v(x) → a + b)",
    "-": f"{BOTH} then (u(x) - v(x) → a - b)",
    "*": f"{BOTH} then (u(x)·v(x) → a·b)",
    "/": f"{BOTH} and b ≠ 0 then (u(x)/v(x) → a/b)",
    "shift": "(u(x) → a) just if (u(x + 1) → a)",
    "order": f"{BOTH} and (for all real x: if x > 0 then u(x) ≤ v(x)) then a ≤ b",
    "smooth": "if (u(x) → a) and (f(x) is smooth at x = a) then (f(u(x)) → f(a))",
    "squeeze": "if (u(x) → a) and (w(x) → a) "
    "and (for all real x: if x > 0 then u(x) ≤ v(x) and v(x) ≤ w(x)) then (v(x) → a)",
    "reciprocal": "1/x → 0",
    "reciprocal root": "1/sqrt(x) → 0",
    "decay": "if a < 0 then (exp(a·x) → 0)",
    "normal_cdf": "if a > 0 then (normal_cdf(a·x + b) → 1)",
}
OTHERS = {
    "powers vanish": "if a > -1 and a < 1 then (a^k → 0 as natural k → ∞)",
    "powers outweigh": "if a > -1 and a < 1 then (k·a^k → 0 as natural k → ∞)",
    "mean value": "if (for all real x: if x ≥ a and x ≤ b "
    "then (f(y) is smooth at y = x) and ∂(f(x))/∂x ≥ 0) and a ≤ b then f(a) ≤ f(b)",
    "fundamental theorem": "if (for all real x: if x ≥ a "
    "then (f(y) is smooth at y = x) and ∂(f(x))/∂x = g(x)) and (f(x) → b) "
    "then ∫[x ≥ a](g(x)) = b - f(a)",
}


def in_words(statement):
    return written(statement).replace(" as real x → ∞", "")


def test_the_laws_of_limits():
    found = {name: in_words(statement) for name, (_, statement) in laws._of_limits("real").items()}
    assert found == {f"real limit: {name}": words for name, words in OF_LIMITS.items()}


@pytest.mark.parametrize("name", OTHERS)
def test_a_classical_result_is_stated_rightly_and_listed(name):
    theorem = laws.law(name)
    assert in_words(theorem.conclusion) == OTHERS[name] and len(theorem.hypotheses) == 1
