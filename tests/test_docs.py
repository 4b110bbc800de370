"""The examples in the docs, run in a folder that holds a copy of examples/."""

import doctest
import os
import re
import shlex
import shutil
from fractions import Fraction

import pytest
from builders import ROOT

import soundly
from soundly.cli.main import run

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pages_with("pycon")
def test_python_examples(page):
    source = "\n".join(blocks(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(source, {}, page.name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=FLAGS).run(examples)
    assert outcome.attempted and not outcome.failed


@pages_with("console")
def test_command_examples(page, capsys):
    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.M)[1:]:
        command, _, expected = example.partition("\n")
        program, *arguments = shlex.split(command)
        {"cd": lambda words: os.chdir(*words), "soundly": run}[program](arguments)
        printed = "".join(capsys.readouterr())
        assert doctest.OutputChecker().check_output(expected, printed, FLAGS), printed


def test_the_two_model_files_are_one_model(tmp_path):
    results = []
    for kind in ("toml", "csv"):
        (path := tmp_path / f"model.{kind}").write_text(*blocks(ROOT / "docs/mdp-models.md", kind))
        results.append(soundly.evaluate(path, {"home": "go"}, discount=0.9))
    for result in results:
        # 2/3 · 0.9 · 2 / 0.1 - 5/3
        assert (result.value, result.failure_probability) == (Fraction(31, 3), Fraction(1, 3))
        assert result.costs == {"fuel": 6, "wear": 3}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
