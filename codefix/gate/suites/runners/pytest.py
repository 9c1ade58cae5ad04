"""pytest. Where it is not installed, unittest stands in if it can find the same tests."""

import shlex

from codefix.gate.interface import Suite
from codefix.gate.suites.runners import python, unittest
from codefix.gate.suites.runners.interface import Invocation, Runner
from codefix.gate.suites.runs import Run
from codefix.packages.python import layout
from codefix.source.folders import Folder

_COMMAND = "python -m pytest -q --tb=short --maxfail=0 --continue-on-collection-errors"
_HAS_PYTEST = (
    "python -c 'import importlib.util as u; raise SystemExit(not u.find_spec(\"pytest\"))'"
)
_COLLECTED_ONLY_BY_NAME = ("test.py", "tests.py")


def _detect(folder: Folder) -> Suite | None:
    modules = layout.test_modules(folder)
    if not modules:
        return None
    roots = layout.import_roots(folder)
    if layout.needs_pytest(folder, modules):
        is_named = all(name.rpartition("/")[2] in _COLLECTED_ONLY_BY_NAME for name in modules)
        named = modules if is_named and not layout.configures_pytest(folder) else ()
        return Suite("pytest", folder.path, tuple(f"./{name}" for name in named), roots)
    if layout.configures_pytest(folder):
        return Suite("pytest or unittest", folder.path, unittest.searches(folder, modules), roots)
    return None


def _run(invocation: Invocation) -> Run:
    return python.run_tests(invocation, f"{_COMMAND} {shlex.join(invocation.suite.arguments)}")


def _run_either(invocation: Invocation) -> Run:
    otherwise = unittest.discovery(invocation.suite)
    return python.run_tests(invocation, f"{_HAS_PYTEST} || {{ {otherwise}; }}; {_COMMAND}")


RUNNER = Runner("pytest", ("python",), _detect, _run)
EITHER = Runner("pytest or unittest", ("python",), _detect, _run_either)
