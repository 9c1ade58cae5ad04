import pytest

from cypherfix.service.context import Context
from cypherfix_core.home import Home
from cypherfix_core.records.repositories import Project
from tests import redamon_stand_in


@pytest.fixture(params=[False, True], ids=["6.0", "later"])
def webapp(request, monkeypatch):
    with redamon_stand_in.serving(is_later=request.param) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def anew(_nothing_of_the_users):
    """Gives the context of one more command."""

    def context(project_id="project-1", tell=lambda _: None):
        return Context(Home.from_environment(), Project(project_id, "default"), tell)

    return context
