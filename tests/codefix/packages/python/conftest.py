from functools import partial

import pytest

from tests.codefix.packages.kit import Project


@pytest.fixture(scope="session")
def project_of(tmp_path_factory):
    """Projects that share the fetched tools."""
    return partial(Project, tmp_path_factory.mktemp("installs"))
