"""Django's `manage.py test`, unless the project is set up for pytest."""

import shlex

from codefix.gate.interface import Suite
from codefix.gate.suites.runners import python
from codefix.gate.suites.runners.interface import Invocation, Runner
from codefix.gate.suites.runs import Run
from codefix.packages.python import layout
from codefix.source.folders import Folder


def _detect(folder: Folder) -> Suite | None:
    if "django" not in folder.text("manage.py").lower() or layout.configures_pytest(folder):
        return None
    modules = layout.test_modules(folder)
    if not modules or layout.needs_pytest(folder, modules):
        return None
    starts = {layout.discovery_start(folder, module) for module in modules}
    labels = () if starts == {"."} else tuple(f"./{start}" for start in sorted(starts))
    return Suite("Django", folder.path, labels, layout.import_roots(folder))


def _run(invocation: Invocation) -> Run:
    labels = shlex.join(invocation.suite.arguments)
    return python.run_tests(invocation, f"python manage.py test --noinput {labels}")


RUNNER = Runner("Django", ("python",), _detect, _run)
