"""unittest's own discovery."""

import shlex

from codefix.gate.interface import Suite
from codefix.gate.suites.runners import python
from codefix.gate.suites.runners.interface import Invocation, Runner
from codefix.gate.suites.runs import Run
from codefix.packages.python import layout
from codefix.source.folders import Folder


def searches(folder: Folder, modules: list[str]) -> tuple[str, ...]:
    """The options of each discovery that it takes to find all the modules."""
    found = {
        shlex.join(["-s", f"./{layout.discovery_start(folder, module)}", "-p", _pattern(module)])
        for module in modules
    }
    return tuple(sorted(found))


def discovery(suite: Suite) -> str:
    """The shell line that runs them all."""
    # From Python 3.12, a discovery that finds nothing exits with 5.
    steps = [
        f"python -m unittest discover {options} || [ $? = 5 ] || status=1"
        for options in suite.arguments
    ]
    return "; ".join(["status=0", *steps, "exit $status"])


def _pattern(module: str) -> str:
    name = module.rpartition("/")[2]
    return "test*.py" if name.startswith("test") else f"*_{name.rpartition('_')[2]}"


def _detect(folder: Folder) -> Suite | None:
    modules = layout.test_modules(folder)
    if not modules:
        return None
    return Suite("unittest", folder.path, searches(folder, modules), layout.import_roots(folder))


def _run(invocation: Invocation) -> Run:
    return python.run_tests(invocation, discovery(invocation.suite))


RUNNER = Runner("unittest", ("python",), _detect, _run)
