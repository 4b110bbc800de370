import json
import subprocess
import sys

import pytest
from builders import ROOT

TOML, CSV = (ROOT / f"examples/mdps/home-field.{kind}" for kind in ("toml", "csv"))


@pytest.fixture
def asked(soundly):
    def ask(*arguments):
        status, out, err = soundly(*arguments, "--json")
        assert not err
        return status, json.loads(out)

    return ask


def test_solve_then_recheck_with_no_flags(asked):
    status, found = asked("solve", CSV, "--discount", "1/2", "--start", "field", "--q", "-o", "c")
    assert (status, found["value"], found["values"]) == (0, "4", {"home": "2", "field": "4"})
    assert found["policy"]["field"] == "harvest" and found["advantages"]["field"]["return"] == "-3"
    status, again = asked("recheck", "c", CSV)
    assert (status, again["verdict"], again["claim"]) == (0, "accepted", found["claim"])
    assert asked("recheck", "c", TOML)[0] == 1


def test_a_saved_policy_is_graded(asked):
    status, found = asked("solve", TOML, "--budget", "cost=4.5", "--save-policy", "p.csv")
    assert (status, found["value"], found["multipliers"]) == (0, "14", {"cost": "8/9"})
    status, found = asked("evaluate", TOML, "p.csv", "--failure", "field", "-o", "c")
    assert (found["value"], found["regret"], found["costs"]) == ("14", "4", {"cost": "9/2"})
    assert (found["failure_probability"], found["occupancy"]["home"]["go"]) == ("1", "1/20")
    status, again = asked("recheck", "c", TOML)
    assert status == 0 and "go: 1/11" in again["claim"] and again["answer"]["regret"] == "4"
    assert asked("recheck", "c", TOML, "p.csv")[0] == 0
    assert asked("recheck", "c", TOML, CSV.with_name("coin-toss.csv"))[0] == 1


def test_an_infeasible_budget(asked):
    status, found = asked("solve", TOML, "--budget", "cost=-1", "-o", "c")
    assert (status, found["verdict"], found["costs"]) == (1, "infeasible", {"cost": "0"})
    assert asked("recheck", "c", TOML)[1]["shows"] == "infeasible"


def test_other_objectives(asked):
    assert asked("solve", CSV)[1]["value"] == "inf"
    assert asked("solve", CSV, "--average")[1]["structure"] == "multichain"
    assert (
        asked("solve", CSV, "--horizon", 3, "--start", "home=1/2", "--start", "field=0.5")[1][
            "value"
        ]
        == "5"
    )
    assert asked("solve", TOML, "--safety", "field")[1]["values"] == {"home": "1", "field": "-1"}
    assert {"lower", "upper"} <= asked("solve", TOML, "--temperature", "0.5")[1].keys()


def test_an_enclosure_is_not_called_exact(asked):
    found = asked("solve", TOML, "--temperature", "0.5")[1]
    assert found["evidence"] == "Checked in ball arithmetic."


def test_paths_and_shields(asked):
    found = asked("path", "gym:FrozenLake-v1", "goal", "--by", "probability")[1]
    assert (found["value"], found["states"][-1]) == ("1/729", 15)
    assert asked("shield", TOML, "field")[1]["actions"] == {"home": ["rest"]}


@pytest.mark.parametrize("name", ["budget", "grade", "total", "average", "reach", "soft", "path"])
def test_stored_certificates_of_version_1_open(asked, name):
    assert asked("recheck", ROOT / f"tests/stored/v1-mdp-{name}.cert", TOML)[0] == 0


def test_recheck_loads_no_solver(tmp_path):
    script = f"""
import soundly, sys
assert soundly.recheck({str(ROOT / "tests/stored/v1-mdp-budget.cert")!r}, {str(TOML)!r})
sys.exit("soundly.solvers" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
