from builders import CONTROLLER, HOLDS

import soundly
from soundly.report import progress


def test_unfinished_work_never_reads_as_all_of_it():
    assert [progress.percentage(s) for s in (0, 0.12349, 1)] == ["0%", "12.34%", "99.99%"]


def test_progress_goes_to_standard_error_unless_turned_off(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    soundly.certify(CONTROLLER, HOLDS, progress=False)
    assert capsys.readouterr() == ("", "")
    soundly.certify(CONTROLLER, HOLDS)
    printed = capsys.readouterr()
    assert "of the region proved" in printed.err and not printed.out
