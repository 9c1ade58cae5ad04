import re

import pytest

from codefix.packages.interface import Manifests, PackageError
from codefix.packages.python.programs import fetch_poetry
from tests.codefix.packages.kit import advisory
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


def by_hand(python, wanted, locked):
    manifest = f'{MANIFEST.partition("python")[0]}python = "{python}"\n{wanted}\n'
    metadata = (
        f'[metadata]\nlock-version = "2.1"\npython-versions = "{python}"\ncontent-hash = ""\n'
    )
    package = f'[[package]]\n{locked}\noptional = false\npython-versions = "*"\ngroups = ["main"]\n'
    return {"pyproject.toml": manifest, "poetry.lock": f"{package}\n{metadata}"}


@pytest.mark.slow
@pytest.mark.parametrize("wanted", ['zipp = "*"', 'zipp = "^3.15"'])
def test_fix_that_the_projects_python_cannot_have_is_left_to_a_person(project_of, wanted):
    project = project_of(by_hand("^3.7", wanted, 'name = "zipp"\nversion = "3.15.0"\nfiles = []'))
    (left,) = project.upgrade(advisory("PyPI", "poetry.lock", "zipp", "3.15.0", "3.19.1")).declined
    assert (
        "zipp 3.19.1 needs Python 3.8 or later, and poetry.lock is for Python ^3.7" in left.reason
    )
    assert left.needs_person


def test_install_refuses_an_archive_that_is_not_the_locked_one(project_of):
    locked = f'name = "six"\nversion = "1.15.0"\nfiles = [{{hash = "sha256:{"0" * 64}"}}]'
    with pytest.raises(PackageError, match="Hash mismatch"):
        project_of(by_hand("^3.9", 'six = "~1.15 || ^2"', locked)).run("true")
