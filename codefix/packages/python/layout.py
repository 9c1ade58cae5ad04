"""Where a Python project keeps its code and its tests, and whether they need pytest."""

import re
from pathlib import PurePosixPath
from posixpath import basename, dirname

from codefix.source.folders import Folder

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "manage.py")
_PYTEST_SECTION = re.compile(r"^\[(tool[.:])?pytest\b", re.MULTILINE)
_COVERAGE_OPTION = re.compile(r"""^[^#;\n]*?(?<![^\s"'=])--cov\b""", re.MULTILINE)
_TEST_MODULE = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")
_NOT_OURS = re.compile(r"(^|/)(\.[^/]+|site-packages|node_modules|venv|build|dist)/")
_PYTEST_STYLE = re.compile(
    r"^(import pytest\b|from pytest\b|(async )?def test_|class Test\w*(\((object)?\))?:)",
    re.MULTILINE,
)


def test_modules(folder: Folder) -> list[str]:
    """Empty, unless the folder is the root of a Python project."""
    is_declared = folder.has(*_MANIFESTS)
    if not is_declared and folder.path != "." and not _is_application(folder):
        return []
    modules = [n for n in folder.files if _TEST_MODULE.search(n) and not _NOT_OURS.search(n)]
    if is_declared:
        return modules
    inner = tuple(dirname(name) + "/" for name in folder.files if basename(name) in _MANIFESTS)
    return [name for name in modules if not name.startswith(inner)]


def _is_application(folder: Folder) -> bool:
    is_part = folder.has("__init__.py") or PurePosixPath(folder.path).name in ("test", "tests")
    return folder.has("requirements.txt") and not is_part


def configures_pytest(folder: Folder) -> bool:
    return (
        folder.has("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
        or folder.has("conftest.py", "tests/conftest.py", "test/conftest.py")
        or any(_PYTEST_SECTION.search(folder.text(name)) for name in _MANIFESTS)
    )


def configures_coverage(folder: Folder) -> bool:
    """pytest refuses such options unless pytest-cov is installed."""
    texts = map(folder.text, ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"))
    return any("addopts" in text and _COVERAGE_OPTION.search(text) for text in texts)


def needs_pytest(folder: Folder, modules: list[str]) -> bool:
    """Whether unittest would pass over some of these tests."""
    return any(_PYTEST_STYLE.search(folder.text(name)) for name in modules)


def import_roots(folder: Folder) -> tuple[str, ...]:
    sources = [
        folder / name
        for name in ("src", "lib")
        if not folder.has(f"{name}/__init__.py")
        and any(file.startswith(f"{name}/") and file.endswith(".py") for file in folder.files)
    ]
    return (*sources, folder.path)


def discovery_start(folder: Folder, module: str) -> str:
    """Where unittest must start to find a module: it descends only into packages."""
    parents = PurePosixPath(module).parents
    return next((str(p) for p in parents if not folder.has(str(p / "__init__.py"))), ".")
