"""Each kind of report, in Chromium. The figures are those of the worked examples."""

import json
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from builders import vnnlib_text
from markdown_it import MarkdownIt

from soundly import X, Y, bounds, certify, demo, require, robustness, solve, write_report
from soundly.mdp import grid_world

BRAKES = "braking/controller.onnx braking/brakes_when_close.vnnlib"
AFAR = "braking/controller.onnx braking/brakes_from_afar.vnnlib"
CLIFF = "cliff/grid.toml cliff/policy.onnx --observations cliff/cells.csv"
SMALL = [([[1, 1], [1, -1]], [-1, 0]), ([[1, -2]], [-1])]
KINDS = {
    f"certify {BRAKES}": ("proved", 1, "X₂ ≤ X₁ − 5: Y₀ < Y₂ and Y₁ < Y₂", "real-number"),
    f"certify {AFAR}": ("violated", 2, "This is false: For every input", "The counterexample"),
    f"certify {BRAKES} --timeout 1e-9": ("unknown", 1, "Neither proved nor", "0% of the region"),
    "certify small/network.npz small/positive.vnnlib": ("proved", 2, "boundary and the proof"),
    "lipschitz small/network.npz --point 0.5,2.5": ("proved", 2, "√10 ≤ 3.162278", "0.3162277"),
    "contraction small/recurrent.npz": ("proved", 1, "a contraction at rate 0.5"),
    "robustness digits/classifier.onnx small/digits.csv --eps 0.05": (
        "solved",
        2,
        "model's softmax",
    ),
    "solve mdps/home-field.toml --q": ("solved", 2, "field 20", "rest 17.2", "are 18, 16.2, 14.58"),
    "solve mdps/home-field.toml --budget cost=4.5": ("solved", 2, "is 14.", "8/9", "go: 1/11"),
    "solve mdps/home-field.toml --budget cost=-1": ("infeasible", 2, "no policy keeps"),
    "solve cliff/grid.toml": ("solved", 3, "≈0.04993822826", "Occupancy"),
    "solve gym:FrozenLake-v1 --query 'Pmax=? [F \"goal\"]'": ("solved", 2, "14/17"),
    "solve mdps/courier.prism --const N=1 --props mdps/courier.props": ("solved", 3, "3 of 3"),
    f"evaluate {CLIFF} --eps 0.1": ("solved", 3, "The worst chance of failure against ε"),
    "path cliff/grid.toml goal": ("solved", 1, "to goal is 7."),
    "shield cliff/grid.toml": ("solved", 1, "20 of 24 states are safe"),
    "reach pendulum/weakened.toml": ("violated", 2, "This is false", "pendulum/weakened.onnx"),
    "check notes/first-page.md": ("violated", 0, "wrong: the true value is 2/3"),
    "prove euler-energy": ("proved", 2, "by -0.004996 with Euler, and by -1.639e-09 with RK4"),
    "prove proofs/slips.py": ("violated", 0, "this step failed", "Fails at"),
}


def words(page, selector="main"):
    return " ".join(page.text_content(selector).split())


@pytest.mark.parametrize("command", KINDS)
def test_each_kind(soundly, visit, command):
    verdict, pictures, *phrases = KINDS[command]
    os.mkdir("out")
    status, _, _ = soundly(*shlex.split(command), "--report", "out/report.html")
    page = visit("out/report.html")
    assert words(page, "header .badge").split()[1] == verdict
    assert status == {"proved": 0, "solved": 0, "unknown": 3}.get(verdict, 1)
    assert page.locator("figure img").count() == pictures
    labels = "Assumptions", "Undecided", "Versions", "To confirm"
    text = " ".join(page.inner_text("main").split()) + words(page)
    assert [phrase for phrase in (*labels, *phrases) if phrase not in text] == []
    os.chdir("out")
    lines = page.locator(".command").all_text_contents()
    assert bool(lines) == (verdict != "unknown")
    for line in lines:
        found = json.loads(soundly(*shlex.split(line)[1:], "--json")[1])
        assert found.get("shows", found["verdict"]) in (verdict, *["proved"] * (len(lines) > 1))


def test_a_rejection(soundly, visit):
    soundly("certify", *BRAKES.split(), "-o", "proof.cert")
    assert soundly("recheck", "proof.cert", *AFAR.split(), "--report", "proof.html")[0] == 1
    text = words(visit("proof.html"))
    assert "✗ rejected it was made for another property" in text and "Nothing is shown" in text


def test_a_list_of_instances(soundly, visit):
    rows = [BRAKES, AFAR, "braking/controller.onnx lost.vnnlib"]
    Path("list.csv").write_text("".join(f"{row.replace(' ', ',')},60\n" for row in rows))
    soundly("certify", "list.csv", "--jobs", "1", "--report", "list.html")
    page = visit("list.html")
    verdicts = page.locator("td .badge").all_text_contents()
    assert verdicts == ["✗ violated", "? error", "✓ proved"]
    found = soundly(*shlex.split(words(page, ".command"))[1:])[1]
    assert "1 proved" in found and "1 violated" in found


def test_interval_bounds_from_python(tmp_path, visit):
    box = require([("0.8", "1.2"), ("1.8", "2.2")], Y[0] > 0)
    write_report(bounds(SMALL, box, method="interval"), tmp_path / "box.html")
    text = words(visit(tmp_path / "box.html"))
    low, high = map(float, text.split("Y₀ in [")[1].split("]")[0].split(","))
    assert 0.6 - 1e-5 < low <= 0.6 and 1.4 <= high < 1.4 + 1e-5
    assert "soundly.recheck('box.cert', input_1, input_2)" in text


def test_observations_in_an_array(tmp_path, visit):
    result = robustness(SMALL, np.array([[0.5, 2.5], [2, 1]]), eps="0.3", norm=2, jobs=1)
    write_report(result, tmp_path / "r.html")
    text = words(visit(tmp_path / "r.html"))
    assert "2 of 2 points" in text and "The boundary and the certified regions" in text


def test_a_counterexample_is_an_image(soundly, visit):
    image = np.loadtxt("small/digits.csv", delimiter=",")[0, 1:]
    near = require(np.stack([image - 0.4, image + 0.4], axis=1), [Y[0] > Y[6]], [X[0] <= 1])
    write_report(certify("digits/classifier.onnx", near), "image.html")
    text = words(visit("image.html"))
    assert "read as an image of shape 8×8" in text and "and 62 more inputs (not listed)" in text


def test_notes_are_marked_in_place(soundly, visit):
    soundly("check", "notes/first-page.md", "--report", "notes.html")
    page = visit("notes.html")
    marked = page.locator(".notes mover").all_text_contents()
    assert marked == ["=?", "=≈", "=✓", "=?", "=✓", "=✗"]
    assert page.locator(".notes msqrt").count() == 1
    assert "(7.25, 7.75) ✓ exact" in words(page, ".notes pre")


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    return demo(report=tmp_path_factory.mktemp("demo") / "report.html").report


def readings(page, section):
    slots = page.locator(f"#{section} [data-shows]").all()
    return {slot.get_attribute("data-shows"): slot.text_content() for slot in slots}


def choose(page, **choices):
    for name, value in choices.items():
        page.check(f"input[name={name}][value='{value}']")


def policy(page):
    arrows = "".join(page.locator(".cells b").all_text_contents())
    letters = arrows.translate(str.maketrans("↑→↓←", "URDL"))
    return "/".join(letters[k : k + 6] for k in range(0, 19, 6))


def test_the_cliff_explorer(tour, visit):
    page, sweep = visit(tour), "input[name=sweep]"
    found = readings(page, "cliff")
    assert (found["sweep"], found["fall"], found["error"]) == ("6", "0.2145", "0.4564")
    assert float(found["contraction"]) == pytest.approx(0.9332762210 * 0.9**6, abs=1e-4)
    assert float(found["stopping"]) > 0.4564 and policy(page) == "URRRRD/RRRRRD/RRRRRD/U"
    page.click("[data-move='-1']")
    assert readings(page, "cliff")["fall"] == "0.1673"
    page.fill(sweep, "11")
    found = readings(page, "cliff")
    assert (found["fall"], found["error"]) == ("0.06745", "0.02496")
    assert policy(page) == "RRRRRD/RRRRRD/UURRRD/U"
    page.fill(sweep, "30")
    assert words(page, ".cells .start span") == "0.050"
    choose(page, slip="0")
    assert (words(page, ".cells .start span"), readings(page, "cliff")["fall"]) == ("0.323", "0")
    choose(page, slip="0.3", step="-0.3")
    assert (words(page, ".cells .start span"), policy(page)) == ("−1.396", "RRRRRD/RRRRRD/RRRRRD/R")
    assert readings(page, "cliff")["fall"] == "0.9069"


def test_the_network_explorer(tour, visit):
    def figures():
        found = readings(page, "network")
        return [found[key] for key in ("x", "y", "output", "radius", "distance")]

    page = visit(tour)
    assert figures() == ["0.5", "2.5", "1", "0.3162", "0.707"]
    assert readings(page, "network")["product"] == readings(page, "network")["patterns"] == "3.1623"
    choose(page, scale="2")
    assert figures()[2:4] == ["3", "0.4743"]
    choose(page, scale="1")
    box = page.locator(".plane").bounding_box()
    page.click(".plane", position={"x": box["width"] * 265 / 390, "y": box["height"] * 185 / 392})
    assert figures() == ["2", "1", "−1", "0.3162", "0.316"]
    assert [page.get_attribute(".nearest", end) for end in ("x2", "y2")] == ["1.9", "1.3"]
    straight = page.get_attribute(".boundary", "d")
    choose(page, activation="tanh")
    assert page.get_attribute(".boundary", "d") != straight
    assert float(figures()[2].replace("−", "-")) == pytest.approx(-1.559, abs=1e-3)


def test_the_demo_shows_each_command_and_prints(tour, visit, soundly):
    page = visit(tour)
    jobs = {line.split(":")[0] for line in page.locator("dt:text-is('Job') + dd").all_inner_texts()}
    assert jobs == set(
        shlex.split("certify bounds lipschitz contraction robustness solve evaluate reach")
    ) | {"path", "shield", "check", "prove"}
    assert words(page, ".tally").startswith("✗ 2 violated")
    assert re.search("attained slope .*; SDP bound .*; product of norms", words(page, "main"))
    assert page.pdf().startswith(b"%PDF")
    assert soundly("recheck", tour.parent)[0] == 0


HOSTILE = '<img src=x onerror="alert(1)"></script>**b**[l](x)`|$\\q$&amp;'


def hostile_commands():
    name = json.dumps(HOSTILE)
    model = Path("<i>*m*_[x](y).toml")
    model.write_text(f"discount = 0.5\n[states.{name}]\n{name} = {{ to = {name}, reward = 1 }}\n")
    formulas = rf"$\text{{{HOSTILE[:37]}}} + \href{{x}}{{y}} + \style{{color:red}}{{z}} = 2$"
    Path("notes.md").write_text(f"{HOSTILE}\n\n![i](x.png)\n\n{formulas}\n\n````\n```\n````\n")
    Path("p.vnnlib").write_text(vnnlib_text([(0, 1)] * 2, outputs=1))
    Path("case.toml").write_text(
        f"title = {name}\nnames.'small/network.npz'.inputs = [{name}, 'b']\n[[requirement]]\n"
        f"id = 'A'\ntext = {name}\njob = 'bounds'\nnetwork = 'small/network.npz'\n"
        "property = 'p.vnnlib'\n"
    )
    return [("solve", model), ("check", "notes.md"), ("report", "case.toml")]


def test_markup_stays_text_in_html(soundly, visit):
    for command in hostile_commands():
        soundly(*command, "--report", "r.html")
        page = visit("r.html")
        assert HOSTILE[:37] in words(page)
        foreign = "script, main i, img:not(figure > img), [href]:not(nav a, link), main [style]"
        assert page.locator(foreign).count() == 0
    assert soundly("recheck", ".")[0] == 0


def test_markup_stays_text_in_markdown(soundly):
    for command in hostile_commands():
        soundly(*command, "--report", "r.md")
        blocks = MarkdownIt("commonmark").enable("table").parse(Path("r.md").read_text("utf-8"))
        inline = [token for block in blocks for token in block.children or ()]
        assert [block.type for block in blocks].count("html_block") == 1  # the first line
        assert not {"html_inline", "link_open", "code_inline"} & {token.type for token in inline}
        assert all(t.attrs["src"].startswith("data:image/png") for t in inline if t.type == "image")
        fences = [block for block in blocks if block.type == "fence"]
        assert any(HOSTILE in token.content for token in inline + fences)
    assert soundly("recheck", ".")[0] == 0


def test_large_results_are_summarised(tmp_path, visit):
    rows = ["S" + "." * 99, *["." * 100] * 98, "." * 99 + "G"]
    many = solve(grid_world(rows, discount="0.5"), precision="1e-3")
    points = np.random.default_rng(0).uniform(2, 3, (2000, 2)) * [1, 3]
    data = robustness(SMALL, (points, np.ones(2000, int)), eps="0.01", jobs=1)
    for result, omitted in (
        (many, "9,976 of the 10,000 rows"),
        (data, "1,988 of the 2,000 rows"),
    ):
        write_report(result, path := tmp_path / "large.html")
        assert path.stat().st_size < 1e6 and f"Left out: {omitted}" in words(visit(path))
