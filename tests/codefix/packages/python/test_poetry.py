import re

import pytest

from codefix.packages.interface import Manifests
from codefix.packages.python.programs import fetch_poetry
from tests.codefix.packages.python.kit import changed_lines, upgraded, version_of

MANIFEST = """\
[tool.poetry]
package-mode = false

[tool.poetry.dependencies]
python = "^3.10"
idna = "2.6"  # for addresses
six = { version = "1.15.0" }
"""
LOCK_AND_LOOSEN = """
POETRY_VIRTUALENVS_CREATE=false poetry-python -m poetry lock
sed -i 's/"2.6"/"^2.6"/; s/"1.15.0"/"^1.15"/' pyproject.toml
"""


@pytest.mark.slow
def test_only_the_package_changes_in_the_lockfile_and_locked_versions_are_installed(project_of):
    project = project_of({"pyproject.toml": MANIFEST})
    with_poetry = Manifests("poetry", ".", (), fetch=fetch_poetry("2.5.1"))
    project.prepare(with_poetry, LOCK_AND_LOOSEN, "poetry.lock", "pyproject.toml")
    manifest, lock = project.text("pyproject.toml"), project.text("poetry.lock")

    upgraded(project, "poetry.lock", "idna", "2.6", "2.7")
    assert project.text("pyproject.toml") == manifest.replace("^2.6", "^2.7")
    changes = changed_lines(lock, project.text("poetry.lock"))
    assert all(re.match(r'.(version = "2|content-hash| +\{file = "idna-)', one) for one in changes)
    assert "idna-2.7-py2.py3-none-any.whl" in project.text("poetry.lock")
    assert "idna-2.6" not in project.text("poetry.lock")
    assert project.run(f"{version_of('idna')}; {version_of('six')}").output == "2.7\n1.15.0\n"
