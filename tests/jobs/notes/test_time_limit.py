"""A line of a block that would never end."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from soundly import check
from soundly.jobs.notes import blocks
from soundly.jobs.notes.blocks import check_blocks
from soundly.jobs.notes.functions import BUILT_IN
from soundly.models.notes.documents import Document


def endless(_):
    while True:
        with suppress(Exception):
            sum(range(100))


def test_it_is_stopped_in_any_thread_and_the_rest_is_checked(monkeypatch):
    monkeypatch.setitem(BUILT_IN, "endless", endless)
    monkeypatch.setattr(blocks, "SECONDS", 0.5)
    document = Document("```soundly\nendless(1) = 1\na := endless(1)\n1 + 1 = 2\n```")
    before = threading.active_count()
    with ThreadPoolExecutor(1) as pool:
        claim, problem, rest = pool.submit(
            list, check_blocks(document, "", False, math.inf)
        ).result()
    assert (claim.verdict, claim.reason) == ("unchecked", "it takes more than 0.5 seconds")
    assert (problem.line, problem.message) == (3, claim.reason)
    assert rest.verdict == "exact" and threading.active_count() == before


def test_a_timeout_leaves_the_verdict_unknown(monkeypatch, tmp_path):
    monkeypatch.setitem(BUILT_IN, "endless", endless)
    (notes := tmp_path / "notes.md").write_text("```soundly\na := endless(1)\n1 = 2\n```")
    result = check(notes, timeout=0.2)
    assert (result.verdict, result.reason, result.problems) == ("unknown", "timeout", ())
