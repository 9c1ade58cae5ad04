"""What every test runner offers."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from posixpath import normpath

from msgspec import Struct

from codefix.gate.interface import Suite
from codefix.gate.places import Watch
from codefix.gate.runs import Run
from codefix.gate.sources import text_of
from cypherfix_core.records.repositories import Tree
from sandbox.interface import Ran, Sandbox


class Folder:
    """A folder of the repository that may be a project's root. Names are relative to it."""

    def __init__(self, tree: Tree, path: str) -> None:
        self.tree = tree
        self.path = path

    def __truediv__(self, name: str) -> str:
        return normpath(f"{self.path}/{name}")

    def has(self, *names: str) -> bool:
        return any(self / name in self.tree.paths for name in names)

    def text(self, name: str) -> str:
        return text_of(self.tree.read(self / name)) if self.has(name) else ""

    @cached_property
    def files(self) -> list[str]:
        """At any depth."""
        prefix = "" if self.path == "." else f"{self.path}/"
        return sorted(p.removeprefix(prefix) for p in self.tree.paths if p.startswith(prefix))


class Job(Struct, frozen=True):
    """A suite to run, in a sandbox in which nothing has run yet."""

    suite: Suite
    sandbox: Sandbox
    watch: Watch = Watch()
    seconds: float | None = None  # for each command; None leaves it to the sandbox

    def run(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> Ran:
        return self.sandbox.run(command, cwd=self.suite.root, env=env, seconds=self.seconds)


class Runner(Struct, frozen=True):
    name: str
    languages: tuple[str, ...]
    detect: Callable[[Folder], Suite | None]  # from the files alone; None if not a root with tests
    run: Callable[[Job], Run]
