import re

import pytest

from codefix.packages.interface import Manifests
from codefix.packages.python.programs import fetch_poetry
from tests.codefix.packages.python.kit import changed_lines, upgraded, version_of

MANIFEST = """\
[tool.poetry]
name = "shop"
version = "1.0"
description = ""
authors = []

[tool.poetry.dependencies]
python = "^3.10"
docopt = "0.6.2"
idna = "2.6"  # for addresses
six = { version = "1.15.0" }
"""
POETRY = "POETRY_VIRTUALENVS_CREATE=false poetry-python -m poetry"


@pytest.mark.parametrize(("poetry", "form"), [("1.2.2", "1.1"), ("1.8.5", "2.0"), ("2.5.1", "2.1")])
def test_lockfile_keeps_its_format_and_only_the_package_changes(project_of, poetry, form):
    project = project_of({"pyproject.toml": MANIFEST})
    loosen = """sed -i 's/"2.6"/"^2.6"/; s/"1.15.0"/"^1.15"/' pyproject.toml"""
    with_poetry = Manifests("poetry", ".", (), fetch=fetch_poetry(poetry))
    project.prepare(with_poetry, f"{POETRY} lock; {loosen}", "poetry.lock", "pyproject.toml")
    manifest, lock = project.text("pyproject.toml"), project.text("poetry.lock")

    upgraded(project, "poetry.lock", "idna", "2.6", "2.7")
    assert project.text("pyproject.toml") == manifest.replace("^2.6", "^2.7")
    assert f'lock-version = "{form}"' in project.text("poetry.lock")
    changes = changed_lines(lock, project.text("poetry.lock"))
    assert all(re.match(r'.(version = "2|content-hash| +\{file = "idna-)', one) for one in changes)
    assert "idna-2.7-py2.py3-none-any.whl" in project.text("poetry.lock")
    assert "idna-2.6" not in project.text("poetry.lock")
    assert project.run(f"{version_of('idna')}; {version_of('six')}").output == "2.7\n1.15.0\n"
