import pytest

from soundly.cli.main import run


@pytest.fixture
def soundly(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (run(list(map(str, arguments))), *capsys.readouterr())
