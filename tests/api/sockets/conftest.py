import pytest

from tests.api.sockets.stage import Stage


@pytest.fixture
def stage(api, home):
    return Stage(api, home)
