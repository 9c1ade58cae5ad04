"""Opens every sandbox of a fix: for tests, a scanner, a package tool or the agent's commands."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from codefix.gate.interface import Failure, InstallReport, ReadySandbox, Suite
from codefix.gate.rescan.scanners.interface import Scanner, ScanResult
from codefix.gate.rescan.scanners.running import run_scanner
from codefix.gate.suites.needs import PYTHON, ecosystem_of, label, needed_by
from codefix.git.base import Base
from codefix.packages.installs import Installs
from codefix.packages.interface import Manifests, PackageError, Workdir, failure
from codefix.workspace.config import NodeConfig
from codefix.workspace.slots import QueuedSandbox
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.repositories import Tree
from cypherfix_core.waiting import waiting
from sandbox.folders import make_mount_points, remove_tree
from sandbox.interface import MOUNTS, NO_SETUP, Mount, Network, Sandbox, SandboxChoice, SandboxSetup
from sandbox.selection import open_sandbox
from sandbox.toolchain import Toolchain

_SET_UP = "the set-up command"
_STORE = MOUNTS / "set-up"


class SandboxFactory:
    """A method that takes `patches` works on a clean checkout of the base plus exactly those."""

    def __init__(self, config: NodeConfig, base: Base, toolchain: Toolchain) -> None:
        self.has_sandbox = config.sandbox is not SandboxChoice.NONE
        # An environment of the host does not run in an image.
        self.has_venv = bool(base.repository.venv) and not toolchain.image
        self._config = config
        self._base = base
        self._toolchain = toolchain

    @contextmanager
    def for_suite(self, suite: Suite, patches: Sequence[bytes] = ()) -> Iterator[ReadySandbox]:
        with (
            self._config.check_out(self._base, patches) as tree,
            self.around(
                tree.root, tree, needed_by(suite, tree), uses_venv=suite.uses_venv
            ) as ready,
        ):
            yield ready

    @contextmanager
    def with_installs(
        self, needed: Sequence[Manifests], patches: Sequence[bytes], *, uses_venv: bool
    ) -> Iterator[ReadySandbox]:
        with (
            self._config.check_out(self._base, patches) as tree,
            self.around(tree.root, tree, needed, uses_venv=uses_venv, is_lenient=True) as ready,
        ):
            yield ready

    @contextmanager
    def for_package_tool(
        self, manifests: Manifests, patches: Sequence[bytes] = ()
    ) -> Iterator[Workdir]:
        with (
            self._config.check_out(self._base, patches) as tree,
            self.installs() as installs,
            installs.workdir(tree.root, manifests) as workdir,
        ):
            rest = fingerprint(self._toolchain, tree.listing(manifests.files), length=32)
            workdir.answers = self._config.work / "answers" / rest
            yield workdir

    def scan(
        self,
        scanner: Scanner,
        targets: Sequence[str],
        patches: Sequence[bytes] = (),
        installed_for: Tree | None = None,
    ) -> ScanResult:
        with self._config.check_out(self._base, patches) as tree, self.installs() as installs:
            sandboxed = partial(self._open, tree.root)
            return run_scanner(scanner, targets, installed_for or tree, installs, sandboxed)

    def installs(self) -> AbstractContextManager[Installs]:
        # The work folder goes with the campaign, so the next one tries a failed install again.
        failures = self._config.work / "failed-installs"
        folder = self._config.mirrors.with_name("installs")
        base = partial(self._config.check_out, self._base)
        return closing(
            Installs(folder, _identity(self._toolchain), self._open_to_install, failures, base)
        )

    @contextmanager
    def around(
        self,
        root: Path,
        tree: Tree,
        needed: Sequence[Manifests],
        *,
        uses_venv: bool,
        is_lenient: bool = False,
        around_set_up: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> Iterator[ReadySandbox]:
        """`tree` has the files in `root`. Whatever fails to install is left out, and named.

        With `is_lenient`, a package that fails to build, as old native ones do, spares the rest.
        """
        if uses_venv and self.has_venv:
            needed = [one for one in needed if ecosystem_of(one) != PYTHON]
        services = Network(services=self._base.repository.services)
        with self.installs() as installs:
            found, failures = _gather(
                needed,
                lambda one: installs.setup(tree, one) if one.files else installs.tool_itself(one),
                is_lenient=is_lenient,
            )
            setup = sum(found.values(), SandboxSetup(network=services))
            toolchain = self._toolchain
            if PYTHON in map(ecosystem_of, found):
                toolchain = _without_venv(toolchain)
            if command := self._base.repository.setup_command:
                store = root.with_name(_STORE.name)
                setup = _fresh(store) + setup
                make_mount_points(root, setup)
                online = setup + installs.online()
                with around_set_up(), waiting(_SET_UP):
                    failures |= self._set_up(command, root, toolchain, online)
                if os.path.lexists(store / "bin" / "python"):  # it displaces the install's
                    found = {one: f for one, f in found.items() if ecosystem_of(one) != PYTHON}
            installed = frozenset(path for one in found for path in one.files)
            make_mount_points(root, setup)  # now, or they would seem to be a command's doing
            with self._open(root, setup, toolchain) as sandbox:
                yield ReadySandbox(sandbox, InstallReport(installed, failures))

    @contextmanager
    def _open(
        self, root: Path, setup: SandboxSetup, toolchain: Toolchain | None = None
    ) -> Iterator[Sandbox]:
        choice, toolchain = self._config.sandbox, toolchain or self._toolchain
        with open_sandbox(choice, root, toolchain, setup=setup) as sandbox:
            slots = self._config.mirrors.with_name("slots")
            yield QueuedSandbox(sandbox, slots, self._base.repository.url)

    def _open_to_install(self, root: Path, setup: SandboxSetup) -> AbstractContextManager[Sandbox]:
        if not self.has_sandbox:
            raise PackageError("its package tool runs only in a sandbox", is_final=True)
        return self._open(root, setup)

    def _set_up(
        self, command: str, root: Path, toolchain: Toolchain, setup: SandboxSetup
    ) -> dict[str, Failure]:
        with self._open(root, setup, toolchain) as sandbox:
            ran = sandbox.run(["sh", "-c", "--", command])
        if not ran.failed:
            return {}
        error = failure(_SET_UP, ran)
        return {_SET_UP: Failure(str(error), error.output)}


def _gather(
    needed: Sequence[Manifests], fetch: Callable[[Manifests], SandboxSetup], *, is_lenient: bool
) -> tuple[dict[Manifests, SandboxSetup], dict[str, Failure]]:
    found, failures = {}, {}
    for one in needed:
        try:
            if (setup := fetch(one)) != NO_SETUP:
                found[one] = setup
        except PackageError as error:
            reason = f"{label(one)} fails ({error})"
            if is_lenient and one.files and ecosystem_of(one) in ("npm", PYTHON):
                with suppress(PackageError):
                    found[one] = fetch(replace(one, is_lenient=True))
                    reason += ", so only the packages that need no build work"
            failures[label(one)] = Failure(reason, error.output)
    return found, failures


def _identity(toolchain: Toolchain) -> str:
    """A program that is upgraded in its place may not run what the old one built."""
    programs = (program for program in toolchain.programs.values() if program.exists())
    return repr((toolchain, [program.stat().st_mtime_ns for program in programs]))


def _fresh(store: Path) -> SandboxSetup:
    remove_tree(store)
    store.mkdir()
    mount = Mount(store, _STORE, writable=True)
    return SandboxSetup((mount,), (_STORE / "bin",), {"STORE": str(_STORE)})


def _without_venv(toolchain: Toolchain) -> Toolchain:
    """Its `pytest`, say, would run the tests on its own packages and not on the install's."""
    if toolchain.image or "VIRTUAL_ENV" not in toolchain.env:
        return toolchain
    env = {name: value for name, value in toolchain.env.items() if name != "VIRTUAL_ENV"}
    return replace(toolchain, path=toolchain.path[1:], env=env)
