import ast
import shutil
import subprocess
import sys
import zipfile

import pytest
from builders import ROOT

import soundly

MAY_IMPORT = {
    "models": set(),
    "verify": {"models"},
    "solvers": {"models", "verify"},
    "proofs": {"models", "verify", "solvers"},
    "report": {"models"},
    "jobs": {"models", "verify", "solvers", "proofs", "report"},
    "cli": {"jobs"},
}


def imported_folders(path):
    package = path.relative_to(ROOT).parent.parts
    for statement in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(statement, ast.ImportFrom) and statement.level:
            base = package[: len(package) + 1 - statement.level]
            yield (*base, *(statement.module or "the root").split("."))[0]
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            yield from ["an absolute import"] * ("soundly" in ast.unparse(statement))


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_follow_the_table(folder):
    for path in (ROOT / folder).rglob("*.py"):
        assert set(imported_folders(path)) <= MAY_IMPORT[folder] | {folder}, path


def test_every_export_loads():
    assert all(getattr(soundly, name) is not None for name in soundly.__all__)
    assert not set(soundly.__all__) & set(MAY_IMPORT)


def test_the_wheel_is_whole_and_runs_the_demo(tmp_path):
    skipped = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__", "shared")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=skipped)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
        packed = set(wheel.namelist())
    modules = [path for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*.py")]
    modules += ROOT.glob("*.py")
    assert {f"soundly/{path.relative_to(ROOT).as_posix()}" for path in modules} <= packed
    assert "soundly/py.typed" in packed and not any("tests/" in name for name in packed)
    printed = subprocess.check_output([sys.executable, "-m", "soundly", "demo"], cwd=tmp_path)
    assert printed.startswith(b"proved") and tmp_path.name.encode() in printed
