import pytest

from tests.codefix.conftest import user  # noqa: F401
from tests.codefix.publishing.conftest import clock  # noqa: F401


@pytest.fixture
def context(user):  # noqa: F811
    with user.context() as context:
        yield context
