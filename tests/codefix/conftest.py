import pytest


@pytest.fixture
def user(tmp_path):
    from tests.codefix.campaigns import User

    return User(tmp_path / "state")
