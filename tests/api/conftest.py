import pytest
from fastapi.testclient import TestClient

from cypherfix.api.app import create_app
from cypherfix.service import tokens
from cypherfix_core.home import Home


@pytest.fixture
def home(_nothing_of_the_users):
    return Home.from_environment()


@pytest.fixture
def api(home):
    """The application in this process, without Ray, called by a token named `tester`."""
    headers = {"Authorization": f"Bearer {tokens.create(home, 'tester')}"}
    with TestClient(create_app(home), headers=headers) as client:
        yield client
