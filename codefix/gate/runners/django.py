"""Django's `manage.py test`, unless the project is set up for pytest."""

from codefix.folders import Folder
from codefix.gate import probing
from codefix.gate.interface import Suite
from codefix.gate.runners import python
from codefix.gate.runners.interface import Job, Runner
from codefix.gate.runs import Run


def _detect(folder: Folder) -> Suite | None:
    if "django" not in folder.text("manage.py").lower() or python.configures_pytest(folder):
        return None
    modules = python.test_modules(folder)
    if not modules or python.needs_pytest(folder, modules):
        return None
    starts = {python.discovery_start(folder, module) for module in modules}
    labels = () if starts == {"."} else tuple(f"./{start}" for start in sorted(starts))
    return Suite("Django", folder.path, labels, python.import_roots(folder))


def _run(job: Job) -> Run:
    env = probing.install(job.sandbox, job.suite, job.watch)
    ran = job.run(["python", "manage.py", "test", "--noinput", *job.suite.arguments], env)
    return probing.read(job.sandbox, ran, job.watch)


RUNNER = Runner("Django", ("python",), _detect, _run)
