import pytest

from cypherfix.service.context import Context
from cypherfix_core.home import Home
from cypherfix_core.records.repositories import Project
from tests import threats_stand_in


@pytest.fixture
def context():
    with Context(Home.from_environment(), Project("default", "default")) as context:
        yield context


@pytest.fixture
def publishers(monkeypatch):
    with threats_stand_in.serving() as server:
        for kind, url in server.urls.items():
            monkeypatch.setenv(f"CYPHERFIX_{kind.upper()}_URL", url)
        yield server
