"""A line of a block that would never end."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from soundly.jobs.notes.blocks import check_blocks
from soundly.jobs.notes.functions import BUILT_IN
from soundly.models.notes.documents import Document


def endless(_):
    while True:
        with suppress(Exception):
            sum(range(100))


def test_it_is_stopped_in_any_thread_and_the_rest_is_checked(monkeypatch):
    monkeypatch.setitem(BUILT_IN, "endless", endless)
    document = Document("```soundly\nendless(1) = 1\na := endless(1)\n1 + 1 = 2\n```")
    before = threading.active_count()
    with ThreadPoolExecutor(1) as pool:
        claim, problem, rest = pool.submit(list, check_blocks(document, "", False, 0.5)).result()
    assert (claim.verdict, claim.reason) == ("unchecked", "it takes more than 0.5 seconds")
    assert (problem.line, problem.message) == (3, claim.reason)
    assert rest.verdict == "exact" and threading.active_count() == before
