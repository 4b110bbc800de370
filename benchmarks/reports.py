"""The time and size of the largest reports. Run: python benchmarks/reports.py"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import soundly
from soundly.mdp import grid_world

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def seconds(*arguments: object) -> float:
    """The best of three."""
    times = []
    for _ in range(3):
        start, command = (
            time.perf_counter(),
            [sys.executable, "-m", "soundly", *map(str, arguments)],
        )
        if subprocess.run(command, cwd=EXAMPLES, capture_output=True).returncode > 1:
            raise SystemExit(f"failed: {command}")
        times.append(time.perf_counter() - start)
    return min(times)


def large_results() -> dict[str, object]:
    rows = ["S" + "." * 999, *["." * 1000] * 998, "." * 999 + "G"]
    digits = np.tile(np.loadtxt(EXAMPLES / "small/digits.csv", delimiter=","), (250, 1))
    images = digits[:, 1:] + np.random.default_rng(0).normal(0, 0.05, digits[:, 1:].shape)
    data, classifier = (images, digits[:, 0].astype(int)), EXAMPLES / "digits/classifier.onnx"
    return {
        "a million states": soundly.solve(grid_world(rows, discount="0.5"), precision="1e-3"),
        "10,000 images": soundly.robustness(classifier, data, eps="0.05", effort=0),
    }


def main(report: Path) -> None:
    def show(name: str, times: str) -> None:
        print(f"{name:20} {times:40} {report.stat().st_size / 1000:7,.0f} kB", flush=True)

    written = seconds("demo", "--report", report)
    show("demo", f"{written:.2f} s, and {seconds('recheck', report):.2f} s to recheck")
    for name, result in large_results().items():
        start = time.perf_counter()
        soundly.write_report(result, report)
        show(name, f"{time.perf_counter() - start:.2f} s, with the certificate")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "report.html"))
