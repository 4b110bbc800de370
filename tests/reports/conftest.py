import os
import shutil
from pathlib import Path

import pytest
from builders import ROOT

from soundly.cli.main import run

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
QUIET += ["--disable-gpu", "--disable-quic", "--no-first-run"]


@pytest.fixture
def soundly(capsys, tmp_path, monkeypatch):
    """Runs a command in a copy of examples/."""
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    return lambda *arguments: (run(list(map(str, arguments))), *capsys.readouterr())


@pytest.fixture(scope="module")
def browser():
    """One context for all pages, as each costs a start."""
    if (program := shutil.which("chromium")) is None:
        if os.environ.get("SOUNDLY_REQUIRE_CHROMIUM"):
            pytest.fail("chromium is required, but is not on the PATH")
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield launched.new_context()
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens a report, which must load nothing, log nothing, and fit a phone."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append("a dialog") or dialog.dismiss())
    page.on(
        "request",
        lambda r: r.is_navigation_request() or r.url[:5] == "data:" or faults.append(r.url),
    )

    def open_report(path):
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto(Path(path).resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        page.set_viewport_size({"width": 1000, "height": 800})
        return page

    yield open_report
    page.close()
    assert faults == []
