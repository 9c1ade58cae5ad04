"""What every test runner offers."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from codefix.gate.interface import Suite
from codefix.gate.suites.runs import Run
from codefix.source.folders import Folder
from sandbox.interface import SCRATCH, CommandResult, Sandbox


class Invocation(Struct, frozen=True):
    """A suite to run, in a sandbox in which nothing has run yet."""

    suite: Suite
    sandbox: Sandbox
    seconds: float | None = None  # for each command; None leaves it to the sandbox
    only: tuple[str, ...] = ()  # the tests to run, if not all; others of like name may run too
    measured: tuple[str, ...] = ()  # the files whose coverage is wanted
    modules: tuple[str, ...] = ()  # the names by which the changed Python files are imported

    def run(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> CommandResult:
        return self.sandbox.run(command, cwd=self.suite.root, env=env, seconds=self.seconds)

    def reports(self, pattern: str) -> list[bytes]:
        """The files that commands left in the scratch folder."""
        scratch = self.sandbox.scratch
        paths = (SCRATCH / path.relative_to(scratch) for path in sorted(scratch.glob(pattern)))
        return list(filter(None, map(self.sandbox.collect, paths)))


class Runner(Struct, frozen=True):
    name: str
    languages: tuple[str, ...]
    detect: Callable[[Folder], Suite | None]  # from the files alone; None if not a root with tests
    run: Callable[[Invocation], Run]
