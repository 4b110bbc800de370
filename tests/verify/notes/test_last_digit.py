"""Claims that are right, beside those that miss by the least that can be written."""

import math
import random
from decimal import Decimal
from fractions import Fraction as F

import mpmath
import pytest
from links import in_block, in_latex

from soundly.models.notes.trees import written
from soundly.verify.notes.rounding import rounds_to

mp = mpmath.mp.clone()
mp.dps = 60
THIRD = mp.mpf(1) / 3
NAMES = "sin cos tan cot sec csc sinh cosh tanh coth sech csch arcsin arccos arctan"
FUNCTIONS = {
    rf"\operatorname{{{name}}}(1/3)": getattr(mp, name.replace("arc", "a"))(THIRD)
    for name in NAMES.split()
} | {
    r"\sinh^{-1}(-3)": mp.asinh(-3),
    r"\cosh^{-1}(3)": mp.acosh(3),
    r"\tanh^{-1}(1/3)": mp.atanh(THIRD),
    r"\log_3 5": mp.log(5, 3),
    r"\sqrt[5]{-3}": -mp.root(3, 5),
    r"\sqrt[4]{3}": mp.root(3, 4),
    r"\|(1,-2)\|_3": mp.cbrt(9),
    r"|(1,-2)|": mp.sqrt(5),
    r"\left\|\begin{pmatrix}1&1\\0&1\end{pmatrix}\right\|_2": +mp.phi,
}
SUMS = {
    r"_{k=3}^\infty k^3(2/5)^k": sum(k**3 * (mp.mpf(2) / 5) ** k for k in range(3, 200)),
    r"_{k=-2}^\infty k^2(-1/6)^k": sum(k**2 * (-THIRD / 2) ** k for k in range(-2, 200)),
    r"_{k=0}^\infty \frac{(k+2)(3-k)}{7\cdot3^{2k+1}}": sum(
        (k + 2) * (3 - k) * THIRD ** (2 * k + 1) / 7 for k in range(99)
    ),
    r"_{k=1}^\infty (2k/3^k)^3": sum((2 * k * THIRD**k) ** 3 for k in range(1, 99)),
    r"_{k=1}^\infty k\exp(1-2k)": sum(k * mp.exp(1 - 2 * k) for k in range(1, 99)),
    r"_{k=3}^\infty \frac{(-2)^k}{k!}": mp.exp(-2) - 1,
    r"_{k=3}^\infty \frac{1}{k3^k}": mp.log(1.5) - THIRD - THIRD**2 / 2,
    r"_{k=2}^\infty \frac{(-1)^k}{k}": 1 - mp.log(2),
    r"_{k=3}^\infty \frac{(-1)^k}{k^3}": -mp.altzeta(3) + mp.mpf(7) / 8,
    r"_{k=3}^\infty k^{-4}": mp.zeta(4, 3),
    r"_{k=1}^\infty k^{-6}": mp.zeta(6),
    r"_{k=1}^\infty k^{-32}": mp.zeta(32),
}
VALUES = FUNCTIONS | {rf"\sum{rest}": value for rest, value in SUMS.items()}


@pytest.mark.parametrize("formula", VALUES)
def test_thirty_places_agree_with_mpmath(formula):
    nearest = int(mp.nint(VALUES[formula] * 10**30))
    found = [in_latex(f"{formula} = {Decimal(f'{nearest + d}e-30'):f}").verdict for d in (-1, 0, 1)]
    assert found == ["wrong", "rounded", "wrong"]


def test_only_the_nearest_decimal_is_a_rounded_fraction():
    chance = random.Random(3)
    for _ in range(60):
        value = F(chance.randint(-999, 999), chance.choice([3, 7, 8, 16, 40, 200]))
        places = chance.randint(1, 3)
        scaled = value * 10**places
        for digits in range(math.floor(scaled) - 1, math.floor(scaled) + 3):
            gap, decimal = abs(digits - scaled), f"{Decimal(f'{digits}e-{places}'):f}"
            expected = "exact" if not gap else "rounded" if 2 * gap <= 1 else "wrong"
            sides = [f"{value.numerator}/{value.denominator}", decimal]
            chance.shuffle(sides)
            assert in_block(chance.choice([" = ", " ≈ "]).join(sides)).verdict == expected, sides


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "digits, is_cut, lowest, highest, is_reached",
    [
        ("0.12", False, "0.115", "0.125", True),
        ("0.12", True, "0.115", "0.13", False),
        ("0.19", True, "0.185", "0.2", True),
        ("1.2e3", False, "1150", "1250", True),
    ],
)
def test_the_ends_of_what_a_decimal_stands_for(sign, digits, is_cut, lowest, highest, is_reached):
    number, hair = written(digits)._replace(is_cut=is_cut).times(F(sign)), F(1, 10**50)
    values = F(lowest) - hair, F(lowest), F(highest) - hair, F(highest), F(highest) + hair
    found = [rounds_to(sign * value, number) for value in values]
    assert found == [False, True, True, is_reached, False]


@pytest.mark.parametrize(
    "right, miss",
    [
        (r"1 = 0.99\ldots", r"1/2 = 0.4\ldots"),
        (r"0.66\ldots \approx 0.67", r"0.66\ldots \approx 0.68"),
        (r"-0.66\ldots \approx -0.67", r"-0.66\ldots \approx -67/100"),
        (r"1/200 = 0.00\ldots", r"-1/150 = 0.00\ldots"),
        (r"1049+1 \approx 1100", r"1048+1 \approx 1100"),
        (r"1004+1 \approx 1010", r"1003+1 \approx 1010"),
        (r"1+1/2 \approx 2", r"1+0.499 \approx 2"),
        (r"1/2 \approx 0", r"501/1000 \approx 0"),
        (r"1+0.05 \approx 1.10 - 0.05", r"1+0.094 \approx 1.10"),
        (r"1449+1 \approx 15\times10^2", r"1448+1 \approx 15\times10^2"),
        (r"\arctan(3/4) \approx 37^\circ", r"\arctan(3/4) \approx 36^\circ"),
        (r"2+\frac23 = 2+0.67", r"2+\frac23 = 2+0.68"),
        (r"2\cdot0.67 = 2\cdot\frac23", r"2\cdot0.67 = 2\cdot\frac23+10^{-40}"),
        (r"1-\sqrt2 = 1-1.41", r"1-\sqrt2 = 1+1.41"),
        (r"5\cdot2/3 = 5\cdot0.67", r"5\cdot2/3 = 5\cdot0.66"),
        (r"7/(2\cdot3) = 0.17\cdot7", r"7/(2\cdot3) = 0.16\cdot7"),
        (r"\frac{7}{3/2} = 0.67\cdot7", r"\frac{7}{3/2} = 0.68\cdot7"),
    ],
)
def test_a_near_miss_in_a_formula(right, miss):
    assert in_latex(right).verdict in ("exact", "rounded")
    assert in_latex(miss).verdict == "wrong"


@pytest.mark.parametrize(
    "claim, value",
    [
        ("sqrt(2)*sqrt(8) = {}", 4),
        ("binomial(5, 5) + binomial(5, 0) + binomial(6, 2) + factorial(0) = {}", 18),
        ("sum(k -> k, 2, 2) + prod(k -> k, 2, 4) = {}", 26),
        ("sum(k -> 0*k, 0, inf) = {}", 0),
        ("(((1, 2), (3, 4)) * ((0, 1), (5, 0)))[2] = ({}, 3)", 20),
        ("(1, 5) * ((1, 2), (3, 4)) = (16, {})", 22),
        ("((1, 2), (3, 4)) * (1, 5) / 2 = (11/2, {}/2)", 23),
        ("((1,), (2,)) * ((3,), (4,)) = {}", 11),
        ("((1, 2),) * (3, 4, 5, 6)[1] = ({}, 6)", 3),
        ("((1, 2),) * ((3, 4),) = {}", 11),
        ("((1, 1), (0, 1))^-3 = ((1, {}), (0, 1))", -3),
        ("((1, 1), (0, 1))^65535 = ((1, {}), (0, 1))", 65535),
        ("((2, 1), (0, 2))^0 = ((1, 0), (0, {}))", 1),
        ("-(1, 2) * 3 + (1, 1) = (-2, {})", -5),
        ("[[1]] + 2 = [{}]", 3),
        ("{} in [2, 2]", 2),
        ("(1, {}) in (0, 2]", 2),
        ("{} <= 2", 2),
        ("(1, 2) >= (1, {})", 2),
    ],
)
def test_a_near_miss_in_a_block(claim, value):
    assert in_block(claim.format(f"({value} + 0)")).verdict == "exact"
    assert in_block(claim.format(f"({value} + 10^-40)")).verdict == "wrong"


@pytest.mark.parametrize(
    "formula, value",
    [
        (r"(1,2,3)\times(4,6,5) = (-8,7,%s)", -2),
        (r"\operatorname{tr}\begin{pmatrix}1&2\\3&4\end{pmatrix} = %s", 5),
        (r"\left|\begin{pmatrix}1&2\\3&4\end{pmatrix}\right| = %s", -2),
        (r"\left\|\begin{pmatrix}1&-2\\3&4\end{pmatrix}\right\|_1 = %s", 6),
        (r"\left\|\begin{pmatrix}1&-2\\3&4\end{pmatrix}\right\|_\infty = %s", 7),
        (r"\|-3\| + \|(1,-2)\|_\infty = %s", 5),
        (r"\gcd(12,18) + \operatorname{lcm}(4,6) = %s", 18),
        (r"\max(1,2) - \min(3,4) = %s", -1),
        (r"\sqrt[3]{0} = %s", 0),
        (r"\sum_{k=0}^\infty \frac{(k!)^2}{(k!)^3} - e = %s", 0),
        (r"3+1+\frac13+\cdots = %s/2", 9),
        (r"%s \in \{1, 2\}", 2),
    ],
)
def test_a_near_miss_in_what_only_latex_writes(formula, value):
    assert in_latex(formula % f"({value}+0)").verdict == "exact"
    assert in_latex(formula % f"({value}+10^{{-40}})").verdict == "wrong"


def test_each_relation_at_a_hair_from_equal():
    holds = {"=": [0], "!=": [-1, 1], "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1]}
    for relation, signs in holds.items():
        for sign in -1, 0, 1:
            found = in_block(f"sqrt(2) + {sign}/10^60 {relation} sqrt(2)")
            assert found.verdict == ("exact" if sign in signs else "wrong")
