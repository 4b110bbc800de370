import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from builders import ROOT

from soundly.jobs.reports import case as running
from soundly.jobs.reports import network_tables
from soundly.jobs.reports.comparing import doubt_about
from soundly.jobs.reports.write import writer_of
from soundly.models.case import Quantity, read_case
from soundly.models.errors import InputError
from soundly.report.pages import earlier
from soundly.report.pages.marker import sealed, unsealed
from soundly.report.pages.naming import Naming
from soundly.verify.verdict import Rejected

NET = {"network": "small/network.npz"}
BRAKES = {"network": "braking/controller.onnx", "property": "braking/brakes_when_close.vnnlib"}
FARM = {"model": "mdps/home-field.toml"}
CLIFF = {"model": "cliff/grid.toml"}
POLICY = CLIFF | {"policy": "cliff/policy.onnx", "observations": "cliff/cells.csv"}
DIGITS = {"network": "digits/classifier.onnx", "data": "small/digits.csv", "eps": 0.001}


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(part)}" for key, part in value.items()) + "}"
    return json.dumps(value)


def write_case(*requirements, name="case.toml"):
    tables = [{"id": f"R{k}", "text": "It holds."} | r for k, r in enumerate(requirements, 1)]
    Path(name).write_text(f"requirement = [{', '.join(map(toml, tables))}]")
    return name


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch, request):
    """They take most of the time, and play no part in a verdict."""
    if "picture" not in request.node.name:
        monkeypatch.setattr(running, "illustrated", lambda entry, *_: entry)


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_an_edited_report_or_picture_is_rejected(soundly, suffix):
    report = Path(f"braking/report.{suffix}")
    status, out, _ = soundly("report", "braking/case.toml", "--report", report, "--json")
    verdicts = [row["verdict"] for row in json.loads(out)["requirements"]]
    assert (status, verdicts) == (1, ["proved", "violated", "proved"])
    page = report.read_text("utf-8")
    assert "gap in [0, 25] m, speed in [15, 30] m/s" in page and "Y_" not in page.split("data:")[0]
    assert "X₀ is gap (m)" in page and "Y₂ is brake" in page
    assert soundly("recheck", "braking", "--exact")[0] == 0
    edits = [
        ("violated", "proved"),
        ("✗", "✓"),
        ("[0, 25] m", "[0, 95] m"),
        ("This is false: ", ""),
        ("within 25 m", "within 95 m"),
        ("which this does not cover", "which this covers"),
        ("BRK-2.cert", "BRK-1.cert"),
        ("is at most 30", "is at most 3"),
        ("Where each input", "Where no input"),
        ("base64,", "base64,AAAA"),
        ("Undecided", "<style>.bad{display:none}</style>Undecided"),
    ]
    for old, new in edits:
        for edited in {page.replace(old, new, 1), new.join(page.rsplit(old, 1))}:
            with pytest.raises(Rejected):
                doubt_about(edited, page, writer_of(report))
    for edited in (page[: len(page) // 2], page + "All is well.\n"):
        with pytest.raises(Rejected):
            doubt_about(edited, page, writer_of(report))
    report.write_text(page.replace("[0, 25] m", "[0, 95] m"), "utf-8")
    assert re.search(
        r"it says .*95.*, where the evidence gives .*25", soundly("recheck", report)[1]
    )
    report.write_bytes(page.replace("\n", "\r\n").encode())
    assert soundly("recheck", shutil.copytree("braking", "../a copy"))[0] == 0


def forge(report, page):
    report.write_text(sealed(unsealed(page)), "utf-8")


@pytest.mark.parametrize("suffix", ["html", "md"])
def test_a_forger_who_mends_the_hash_is_never_accepted(soundly, suffix):
    """A verdict or a figure is rejected. Other words may be another release's, so are unknown."""
    report = Path(f"braking/report.{suffix}")
    soundly("report", "braking/case.toml", "--report", report)
    page = report.read_text("utf-8")
    edits = [
        ("violated", "proved", 1),
        ("[0, 25] m", "[0, 95] m", 1),
        ("This is false: ", "", 3),
        (", Python", ", all requirements are met, Python", 3),
        ("<style>\n", "<style>\n.bad{display:none}\n", 3),
        ('<div class="asides">\n', '<div class="asides">\n<p>BRK-2 holds after all.</p>\n', 3),
        ("\n\n## BRK-2", "\n\n*Aside: BRK-2 holds after all.*\n\n## BRK-2", 3),
        ("\n\n## BRK-2", "\n\n**Versions.** BRK-2 holds after all\n\n## BRK-2", 3),
    ]
    for old, new, status in (edit for edit in edits if edit[0] in page):
        forge(report, page.replace(old, new))
        found, out, _ = soundly("recheck", "braking")
        assert (found, "it says" in out) == (status, True), new


def test_a_forged_copy_beside_the_true_report_is_not_passed_over(soundly):
    soundly("report", "braking/case.toml")
    page, copy = Path("braking/case.html").read_text("utf-8"), Path("braking/final.html")
    copy.write_text(page.partition("\n")[2].replace("violated", "proved"), "utf-8")
    assert soundly("recheck", "braking")[0] == 1
    copy.write_text("All is well.")
    out = soundly("recheck", "braking")[1]
    assert "case.html is right" in out and "not checked: 'final.html'" in out


def test_a_stored_case_is_still_accepted(soundly):
    """If a page's words or look have changed, list the change in report/pages/earlier.py."""
    status, out, _ = soundly("recheck", ROOT / "tests/stored/v1-case")
    assert status == 0, out


def test_a_release_with_other_words_accepts_what_it_lists(soundly, monkeypatch):
    soundly("report", "braking/case.toml")
    before, now = network_tables.UNITS, "Nothing is converted between units."
    monkeypatch.setattr(network_tables, "UNITS", now)
    assert soundly("recheck", "braking")[0] == 3
    monkeypatch.setattr(earlier, "REWORDED", [(before.replace("'", "&#39;"), now)])
    assert soundly("recheck", "braking")[0] == 0
    report = Path("braking/case.html")
    forge(report, report.read_text("utf-8").replace("[0, 25] m", "[0, 95] m"))
    assert soundly("recheck", "braking")[0] == 1


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize(
    ("name", "status"),
    [("x.html", 0), ("case.toml", 1), ("controller.onnx", 2), ("case-certificates/BRK-1.cert", 1)],
)
def test_a_pipe_is_never_waited_for(soundly, name, status):
    shutil.copytree(ROOT / "examples/braking", "own")
    soundly("report", "own/case.toml")
    Path("own", name).unlink(missing_ok=True)
    os.mkfifo(Path("own", name))
    assert soundly("recheck", "own")[0] == status


def test_a_tour_cannot_put_its_own_words_in_place_of_the_verdict(soundly):
    case = Path("braking/case.toml")
    case.write_text('tour = "All are proved."\n' + case.read_text())
    assert "tour: expected true or false" in soundly("report", case)[2]


def test_two_cases_do_not_share_a_folder_of_certificates(soundly):
    soundly("report", write_case({"job": "solve"} | FARM, name="a.toml"), "-o", "out")
    other = write_case({"job": "solve"} | CLIFF, name="b.toml")
    assert "which is another case" in soundly("report", other, "-o", "out")[2]
    assert soundly("recheck", "out")[0] == 0


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('unit = "m" ', 'unit = "000 m" '),
        ('unit = "m" ', 'unit = "m or any other gap" '),
        ('"gap"', '"gap in [0, 99] or gap"'),
        ('"brake"]', '"brake - 5"]'),
        ('"cruise"', '"Y_2"'),
    ],
)
def test_a_name_cannot_add_to_a_claim(soundly, old, new):
    case = Path("braking/case.toml")
    case.write_text(case.read_text().replace(old, new))
    assert "could be misread" in soundly("report", case)[2]


def test_changed_evidence_is_rejected(soundly):
    soundly("report", "braking/case.toml")
    saved = "case-certificates/BRK-{}.cert"
    changes = {
        "is missing": lambda: os.remove(saved.format(2)),
        "another property": lambda: shutil.copy(saved.format(1), saved.format(2)),
        "not a certificate of the job": lambda: shutil.copy(saved.format(3), saved.format(1)),
        "is damaged": lambda: Path(saved.format(1)).write_text("PK"),
        "fails: it was made for": lambda: shutil.copy(*sorted(Path().glob("*.vnnlib"))[::-1]),
        "it says": lambda: Path("case.toml").write_text(
            Path("case.toml").read_text().replace("25 m", "95 m")
        ),
    }
    original = Path("braking").resolve()
    for number, (message, change) in enumerate(changes.items()):
        os.chdir(shutil.copytree(original, original.with_name(str(number))))
        change()
        status, out, _ = soundly("recheck", ".")
        assert status == 1 and message in " ".join(out.split())


OTHER_QUESTIONS = [
    ("certify", BRAKES, {"float32": True}),
    ("bounds", BRAKES, {"method": "interval"}),
    ("lipschitz", NET, {"point": [2, 1], "within": 0.1}),
    ("lipschitz", NET, {"activation": "tanh"}),
    ("lipschitz", {"network": "braking/controller.onnx"}, {"margin": [0, 1]}),
    ("contraction", {"network": "small/recurrent.npz"}, {"activation": "sigmoid"}),
    ("robustness", DIGITS, {"eps": 0.0001}),
    ("robustness", DIGITS, {"norm": 2}),
    ("robustness", DIGITS, {"clip": [0, 1.1]}),
    ("solve", FARM, {"discount": 0.5}),
    ("solve", FARM, {"minimise": True}),
    ("solve", FARM, {"of": "cost"}),
    ("solve", FARM | {"horizon": 3}, {"horizon": 2}),
    ("robustness", NET | {"data": "points.csv", "eps": 0.1, "delta": 1}, {"delta": 5}),
    ("solve", FARM, {"start": "field"}),
    ("solve", FARM, {"budget": {"cost": 4.5}}),
    ("solve", FARM, {"precision": 0.5}),
    ("solve", CLIFF | {"query": 'P>=0.5 [F "goal"]'}, {"query": 'P>=0 [F "goal"]'}),
    ("solve", {"model": "mdps/courier.prism", "query": "Pmax=? [F place=1]", "const": {"N": 2}},
     {"const": {"N": 3}}),
    ("evaluate", POLICY | {"eps": 0.1}, {"eps": 0.01}),
    ("evaluate", POLICY, {"failure": "goal"}),
    ("path", CLIFF | {"target": "goal"}, {"by": "probability"}),
    ("shield", CLIFF, {"failure": "goal"}),
    ("reach", {"loop": "pendulum/balance.toml", "steps": 2}, {"steps": 1}),
]  # fmt: skip


@pytest.mark.parametrize(("job", "asked", "change"), OTHER_QUESTIONS)
def test_a_valid_answer_to_another_question_is_rejected(soundly, job, asked, change):
    """By the certificate itself, so that making the page agree with it would not help."""
    Path("points.csv").write_text("0.5,2.5\n2,1\n")
    soundly("report", write_case({"job": job} | asked, {"job": job} | asked | change))
    assert soundly("recheck", ".")[0] == 0
    shutil.copy("case-certificates/R2.cert", "case-certificates/R1.cert")
    status, out, _ = soundly("recheck", ".")
    assert status == 1 and "R1 fails: it answers another question" in out


@pytest.mark.parametrize(
    ("requirement", "verdict"),
    [
        ({"job": "solve", "at_least": 18, "at_most": 18} | FARM, "proved"),
        ({"job": "solve", "at_least": "18.000000000000000000001"} | FARM, "violated"),
        ({"job": "solve", "query": 'P>=0 [F "goal"]', "at_least": 5} | CLIFF, "violated"),
        ({"job": "solve", "budget": {"cost": -1}, "at_least": 0} | FARM, "infeasible"),
        ({"job": "lipschitz", "at_most": 3.1623} | NET, "proved"),
        ({"job": "lipschitz", "at_most": 3.1622} | NET, "violated"),
        ({"job": "lipschitz", "network": "braking/controller.onnx", "at_most": 27}, "unknown"),
        ({"job": "contraction", "network": "small/recurrent.npz", "at_most": 0.4}, "unknown"),
        ({"job": "robustness", "at_least": 1} | DIGITS, "proved"),
        ({"job": "robustness", "at_least": 1} | DIGITS | {"eps": 0.5}, "violated"),
        ({"job": "evaluate", "at_least": 0} | POLICY, "proved"),
        ({"job": "evaluate", "at_least": 0, "eps": 0.5} | POLICY, "violated"),
        ({"job": "certify", "timeout": 1e-9} | BRAKES, "unknown"),
        ({"job": "check", "notes": "notes/first-page.md"}, "violated"),
    ],
)
def test_verdicts(soundly, requirement, verdict):
    found = json.loads(soundly("report", write_case(requirement), "-o", "out", "--json")[1])
    again = json.loads(soundly("recheck", "out", "--json")[1])
    assert (found["verdict"], again["verdict"], again["shows"]) == (verdict, "accepted", verdict)


def test_a_broken_limit_on_slopes_comes_with_the_slope_that_breaks_it(soundly):
    found = soundly("report", write_case({"job": "lipschitz", "at_most": 3} | NET), "--json")[1]
    assert "attains a slope of 3.162277" in json.loads(found)["requirements"][0]["claim"]


def test_a_table_is_graded_only_by_its_own_certificate(soundly):
    tables = {"a.csv": "home,rest\nfield,harvest\n", "b.csv": "home,go\nfield,harvest\n"}
    for name, rows in tables.items():
        Path(name).write_text(f"state,action\n{rows}")
    soundly("report", write_case(*({"job": "evaluate", "policy": name} | FARM for name in tables)))
    assert soundly("recheck", ".")[0] == 0
    shutil.copy("case-certificates/R2.cert", "case-certificates/R1.cert")
    assert "the certificate of R1 fails" in soundly("recheck", ".")[1]


def test_an_old_certificate_of_another_claim_does_not_outlive_a_timeout(soundly):
    soundly("report", write_case({"job": "certify"} | BRAKES))
    false = BRAKES | {"property": "braking/brakes_from_afar.vnnlib", "timeout": 1e-9}
    assert soundly("report", write_case({"job": "certify"} | false))[0] == 3
    assert "ran out of time" in Path("case.html").read_text("utf-8")
    assert soundly("recheck", ".")[0] == 0


def test_a_list_of_instances(soundly):
    names = ["brakes_when_close", "brakes_from_afar"]
    Path("braking/l.csv").write_text("".join(f"controller.onnx,{n}.vnnlib,60\n" for n in names))
    assert soundly("report", write_case({"job": "certify", "instances": "braking/l.csv"}))[0] == 1
    assert soundly("recheck", ".")[0] == 0
    next(Path("case-certificates").glob("*/*afar*.cert")).unlink()
    assert soundly("recheck", ".")[0] == 1


def test_a_list_that_times_out_keeps_earlier_proofs_while_they_hold(soundly):
    Path("braking/l.csv").write_text("controller.onnx,brakes_when_close.vnnlib,60")
    job = {"job": "certify", "instances": "braking/l.csv"}
    assert soundly("report", write_case(job))[0] == 0
    hurried = write_case(job | {"timeout": 1e-9})
    assert soundly("report", hurried)[0] == soundly("recheck", ".")[0] == 0
    claim = Path("braking/brakes_when_close.vnnlib")
    claim.write_text(claim.read_text() + "(assert (<= X_0 24))")
    assert soundly("report", hurried)[0] == 3


def test_the_recheck_of_a_case_has_a_report_too(soundly):
    soundly("report", "braking/case.toml")
    assert soundly("recheck", "braking", "--report", "braking/case.html")[0] == 2
    assert soundly("recheck", "braking", "--report", "checked.md")[0] == 0
    assert "\nsoundly recheck braking\n" in Path("checked.md").read_text("utf-8")


def test_a_script_runs_only_when_that_is_asked(soundly):
    Path("s.py").write_text(Path("proofs/annuity.py").read_text() + "\nopen('ran', 'w').close()\n")
    case = write_case({"job": "prove", "theorems": "s.py"})
    assert soundly("report", case)[0] == 2 and not Path("ran").exists()
    assert soundly("report", case, "--run-scripts")[0] == 0
    os.remove("ran")
    assert soundly("recheck", ".")[0] == 2 and not Path("ran").exists()
    assert soundly("recheck", ".", "--run-scripts")[0] == 0


def test_recheck_needs_no_search_and_no_plots(soundly):
    soundly("report", "braking/case.toml")
    script = (
        "import sys, soundly; assert soundly.recheck('braking');"
        "print([m for m in sys.modules if m == 'matplotlib' or 'solvers.network' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"[]"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "../x"}, "an ID names a file"),
        ({"id": "r1"}, "an earlier requirement has that ID"),
        ({"job": "guess"}, "the job 'guess' is not one of"),
        ({"discont": 0.5}, "the key 'discont' is not one of"),
        ({"timeout": "soon"}, "timeout: 'soon' is not a number"),
        ({"average": "no"}, "average: expected true or false"),
        ({"model": "lost.toml"}, "there is no such file"),
        ({"text": " "}, "its text is empty"),
        ({"discount": 2}, "case.toml: R2: discount"),
    ],
)
def test_a_bad_case_gets_one_line_and_writes_nothing(soundly, change, message):
    good = {"job": "solve"} | FARM
    status, out, err = soundly("report", write_case(good, good | change))
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
    assert [path.name for path in Path().glob("case*")] == ["case.toml"]


def test_names_must_fit_the_network(soundly):
    case = Path("braking/case.toml")
    text = case.read_text()
    case.write_text(text.replace('"cruise", ', ""))
    assert "2 outputs are named, but the network has 3" in soundly("report", case)[2]
    case.write_text(text.replace('names."controller', 'names."other'))
    with pytest.raises(InputError, match="no requirement has the network"):
        read_case(case)


@pytest.mark.parametrize(
    ("plain", "named"),
    [
        ("Y_0 >= 500", "altitude ≥ 500 m"),
        ("X_0 in (-1, 2.5e-7], X_1 = 1/3", "X_1 in (-1, 2.5e-7] m, speed = 1/3 m/s"),
        ("Y_0 <= X_0 + 5 and Y_0 < X_1 - 5", "altitude ≤ X_1 + 5 m and altitude < speed − 5"),
        ("2*Y_0 <= 7 or Y_0 <= 25*X_0", "2·altitude ≤ 7 or altitude ≤ 25·X_1"),
        ("2*X_1 + Y_0 <= 7, Y_12 > 0", "2·speed + altitude ≤ 7, Y₁₂ > 0"),
    ],
)
def test_a_unit_follows_a_number_only_where_it_is_right(plain, named):
    naming = Naming([Quantity("X_1", "m"), Quantity("speed", "m/s")], [Quantity("altitude", "m")])
    assert naming.words(plain) == named
