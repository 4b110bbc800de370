"""Make report.png, the README's picture of a report. It needs Playwright, and chromium."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import soundly

DOCS = Path(__file__).parent
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = shutil.copytree(DOCS.parent / "examples" / "braking", Path(scratch, "braking"))
        report = soundly.write_report(folder / "case.toml").report
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 960, "height": 800}, device_scale_factor=1.5)
        page.goto(report.as_uri())
        box = page.locator("#part-2").bounding_box()
        clip = {"x": 0, "y": box["y"] + 4, "width": 960, "height": box["height"] + 20}
        shot = page.screenshot(clip=clip, full_page=True)
    palette = Image.open(io.BytesIO(shot)).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
    palette.save(DOCS / "report.png", optimize=True)
