"""Where reports and certificates go, and what they must never replace."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from soundly import InputError, solve, write_report
from soundly.cli.main import commands
from soundly.jobs import demo
from soundly.jobs.reports import write

FARM = "solve", "mdps/home-field.toml"


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(write, "illustrated", lambda entry, *_: entry)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_every_command_with_a_result_takes_the_option():
    lacking = [
        n for n, c in commands.commands.items() if "report" not in {p.name for p in c.params}
    ]
    assert lacking == ["supports"]


@pytest.mark.parametrize(("more", "saved"), [([], "r.cert"), (["-o", "mdps/x"], "mdps/x")])
def test_the_certificate_is_beside_the_report_unless_it_is_put_elsewhere(soundly, more, saved):
    before = contents()
    assert soundly(*FARM, "--report", "r.md", *more)[:2] == soundly(*FARM)[:2]
    assert contents().keys() - before.keys() == {Path("r.md"), Path(saved)}
    page = Path("r.md").read_text("utf-8")
    assert f"soundly recheck {saved} {FARM[1]}" in page
    for file in (saved, FARM[1]):
        assert hashlib.sha256(Path(file).read_bytes()).hexdigest() in page
    assert soundly(*FARM, "--report", "r.md", *more)[0] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*FARM, "--report", "r.pdf"], "ends in .html or .md"),
        ([*FARM, "--report", "no/r.html"], "folder does not exist"),
        ([*FARM, "--report", "r.html", "-o", "./r.html"], "another output"),
        ([*FARM, "--report", "r.html", "--save-policy", "r.cert"], "another output"),
        ([*FARM, "--report", "link.html"], "one of the inputs"),
        ([*FARM, "--report", "mine.html"], "mine.cert: is not a certificate"),
        ([*FARM, "--report", "index.html"], "index.html: is not a report"),
        (["certify", "braking/instances.csv", "--report", "r.md"], "not a summary of ours"),
        ([*FARM, "--report", "notes/first-page.md"], "is not a report"),
        (["check", "notes/first-page.md", "--report", "notes/first-page.md"], "one of the inputs"),
        (["report", "braking/case.toml", "-o", "mine.cert/x"], "mine.cert"),
        (["demo", "--report", "r.html", "-o", "r.html"], "another output"),
    ],
)
def test_nothing_is_lost_and_no_work_begins(soundly, arguments, message):
    os.symlink(FARM[1], "link.html")
    Path("mine.cert").write_text("-----BEGIN CERTIFICATE-----")
    os.mkdir("r-certificates")
    for mine in ("index.html", "r-certificates/summary.csv"):
        Path(mine).write_text("mine")
    before = contents()
    status, out, err = soundly(*arguments)
    assert (status, out) == (2, "") and message in err and contents() == before


def test_python_guards_its_files_too(soundly):
    result, before = solve(FARM[1]), contents()
    for place in (FARM[1], "r.html"):
        with pytest.raises(InputError, match="one of the inputs, or another output"):
            write_report(result, "r.html", certificate=place)
    assert contents() == before


def test_a_report_among_notes_is_not_checked(soundly):
    os.mkdir("own")
    Path("own/n.md").write_text("$1 + 1 = 2$")
    first, second = (soundly("check", "own", "--report", "own/r.md") for _ in range(2))
    assert first == second and first[0] == 0


def test_the_demo_never_replaces_what_is_not_its_own(soundly):
    assert demo.free_place() == demo.free_place() == os.path.join("soundly-demo", "report.html")
    Path("soundly-demo/report.html").write_text("mine")
    edited = Path("soundly-demo-2/report-examples/tour.toml")
    edited.parent.mkdir(parents=True)
    edited.write_text("mine")
    assert demo.free_place() == os.path.join("soundly-demo-3", "report.html")
    assert soundly("demo", "--report", "soundly-demo-2/report.html")[0] == 2
    before = contents()
    assert demo.demo().verdict == "proved" and contents() == before


def test_plots_and_templates_load_only_for_a_report(soundly):
    script = (
        f"import sys, soundly.cli.main as m; m.run({list(FARM)!r});"
        "sys.exit(bool({'matplotlib', 'jinja2', 'latex2mathml'} & set(sys.modules)))"
    )
    assert b"solved" in subprocess.check_output([sys.executable, "-c", script])


def test_the_notebook_view_is_compact_and_safe():
    view = solve({"discount": 0, "states": {"<b>": {"a": {"to": "<b>"}}}})._repr_html_()
    assert "✓ solved" in view and "<details>" in view and "&lt;b&gt;" in view and "<b>" not in view


@pytest.mark.parametrize("text", ["", "name,verdict,date,certificate\n"])
def test_a_summary_that_only_looks_like_ours_is_refused_before_the_work(soundly, text):
    os.mkdir("r-certificates")
    Path("r-certificates/summary.csv").write_text(text)
    before = contents()
    status, out, err = soundly("certify", "braking/instances.csv", "--report", "r.md")
    assert (status, out) == (2, "") and "not a summary of ours" in err and contents() == before
