import asyncio
import random
from itertools import pairwise
from queue import Queue

import pytest

from cypherfix_core import waiting as module
from cypherfix_core.waiting import WaitLog, Waits, logging_waits, reporting_waits, waiting


@pytest.fixture
def at_once(monkeypatch):
    monkeypatch.setattr(module, "POLL_SECONDS", 0.001)
    monkeypatch.setattr(module, "REPORTED_AFTER", 0)
    monkeypatch.setattr(module, "LOGGED_AFTER", 0)


def test_innermost_wait_is_reported_then_the_outer_one_again_then_the_end(at_once):
    reports = Queue()
    with reporting_waits(reports.put), waiting("the base's tests"):
        assert reports.get(timeout=30) == "the base's tests"
        with waiting("a build slot"):
            assert reports.get(timeout=30) == "a build slot"
        assert reports.get(timeout=30) == "the base's tests"

    assert list(reports.queue) == [""]


def test_wait_that_fails_is_over(at_once):
    reports = Queue()
    with pytest.raises(KeyError), reporting_waits(reports.put), waiting("a fetch"):
        raise KeyError(reports.get(timeout=30))

    assert list(reports.queue) == [""]


def test_wait_that_has_only_just_begun_is_not_named():
    waits = Waits()
    with waits.collecting(), waiting("a build slot"):
        assert (waits.current(3600), waits.current(0)) == ("", "a build slot")


def test_one_who_shares_work_waits_for_what_that_work_waits_for():
    shared, mine = Waits(), Waits()
    with mine.collecting(), waiting("the base's tests"), waiting(lambda: shared.current(0)):
        with shared.collecting(), waiting("an install"):
            assert mine.current(0) == "an install"
        assert mine.current(0) == "the base's tests"


def test_wait_in_a_tasks_thread_reaches_the_log(at_once):
    lines = Queue()

    def fetch():
        with waiting("a fetch"):
            return lines.get(timeout=30)

    with logging_waits(lines.put):
        assert asyncio.run(asyncio.to_thread(fetch)) == "Waiting for a fetch"


def test_long_wait_is_repeated_with_its_length():
    lines = []
    log = WaitLog(lines.append)
    for now in range(200):
        log.note("an install" if now < 70 else "", now)

    assert lines == [f"Waiting for an install{s}" for s in ("", " (0:30 so far)", " (1:00 so far)")]


@pytest.mark.parametrize("changes", [0.01, 0.2, 1])
def test_log_is_neither_silent_nor_flooded_however_often_the_wait_changes(changes):
    chance, lines, moments, what = random.Random(1), [], [], "a"
    log = WaitLog(lines.append)
    for now in range(3600):
        what = chance.choice("abc") if chance.random() < changes else what
        log.note(what, now)
        moments += [now] * (len(lines) - len(moments))

    assert all(10 <= later - earlier <= 30 for earlier, later in pairwise([-10, *moments]))
    assert moments[-1] >= 3600 - 30
