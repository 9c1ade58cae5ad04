import time

import pytest

from codefix.publishing import pace
from cypherfix_core.github import app_tokens, transport
from tests.repositories import CLIENT, FEED, FEED_TEST, make_repository


class Clock:
    """Stands in for the `time` module. Sleeping moves it on at once."""

    def __init__(self):
        self.skipped = 0
        self.on_sleep = lambda seconds: None

    def time(self):
        return time.time() + self.skipped

    def sleep(self, seconds):
        self.on_sleep(seconds)
        self.skipped += seconds


@pytest.fixture
def clock(monkeypatch, github):
    github.clock = Clock()
    for module in (transport, app_tokens, pace):
        monkeypatch.setattr(module, "time", github.clock)
    return github.clock


@pytest.fixture
def shop(tmp_path, github, clock):
    """With one weakness."""
    folder = make_repository(tmp_path / "shop", {"feed.py": FEED, "test_feed.py": FEED_TEST})
    github.host(folder)
    return folder


@pytest.fixture
def tangled_shop(tmp_path, github, clock):
    """With two weaknesses, whose fixes share a branch."""
    github.host(make_repository(tmp_path / "shop", {"client.py": CLIENT}))


@pytest.fixture
def prefer(user):
    from cypherfix.service.setup import projects

    def prefer(**values):
        with user.context() as context:
            projects.update(context, values)

    return prefer
