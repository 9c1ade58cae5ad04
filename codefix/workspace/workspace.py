"""A checkout, and the sandboxes in which changes to it are tried. The gate works with one."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from codefix.gate.interface import BaseTests, ReadySandbox, Suite
from codefix.gate.rescan.scanners.interface import Scanner, ScanResult
from codefix.gate.rescan.scanners.running import scanners_of
from codefix.git.base import Base
from codefix.git.checkout import Checkout
from codefix.packages.catalog import TOOLS
from codefix.packages.interface import Manifests, Workdir
from codefix.workspace.config import NodeConfig
from codefix.workspace.factory import SandboxFactory
from codefix.workspace.node import SharedWork
from cypherfix_core.records.changes import Edit
from cypherfix_core.reports.scan import FileScan
from cypherfix_core.waiting import waiting
from sandbox.cancellation import detached


@contextmanager
def open_workspace(base: Base, config: NodeConfig, node: SharedWork) -> Iterator["LocalWorkspace"]:
    """All that `gate.verdict.judge` needs beside the change."""
    with waiting(f"the fetch of {base.repository.name}"):
        toolchain = detached(lambda: node.prepare(base))
    with config.check_out(base) as tree:
        yield LocalWorkspace(base, tree, SandboxFactory(config, base, toolchain), node)


class LocalWorkspace:
    """No repository code runs in `tree`: each sandbox gets a checkout of its own."""

    def __init__(
        self, base: Base, tree: Checkout, sandboxes: SandboxFactory, node: SharedWork
    ) -> None:
        self.tree = tree
        self.sandboxes = sandboxes
        self.test_command = base.repository.test_command
        self.has_sandbox = sandboxes.has_sandbox
        self.has_venv = sandboxes.has_venv
        self.has_services = bool(base.repository.services)
        self.scanners = scanners_of(base.repository)
        self.stacked: list[bytes] = []  # the patches that `tree` has over the base
        self.baselines: dict[Hashable, object] = {}
        self._base = base
        self._node = node
        self._base_tests: dict[Suite, BaseTests] = {}
        self._patches: dict[tuple[Edit, ...], bytes] = {}

    def stack(self, patch: bytes) -> None:
        """Makes a patch part of the files that every later change starts from."""
        self.tree.apply(patch)
        self.stacked.append(patch)
        self._patches.clear()
        self.baselines.clear()

    def patch(self, edits: Sequence[Edit]) -> bytes:
        if (key := tuple(edits)) not in self._patches:
            self._patches[key] = self.tree.patch(edits)
        return self._patches[key]

    def sandbox_for(
        self, edits: Sequence[Edit], suite: Suite
    ) -> AbstractContextManager[ReadySandbox]:
        return self.sandboxes.for_suite(suite, self._with(edits))

    def sandbox_with(
        self, edits: Sequence[Edit], needed: Sequence[Manifests], *, uses_venv: bool
    ) -> AbstractContextManager[ReadySandbox]:
        return self.sandboxes.with_installs(needed, self._with(edits), uses_venv=uses_venv)

    def workdir(
        self, edits: Sequence[Edit], manifests: Manifests
    ) -> AbstractContextManager[Workdir]:
        return self.sandboxes.for_package_tool(manifests, self._with(edits))

    def unstacked_versions(self, manifests: Manifests, package: str) -> Sequence[str] | None:
        if not self.stacked:
            return None
        with self.sandboxes.for_package_tool(manifests) as workdir:
            return TOOLS[manifests.tool].versions(workdir, package)

    def scan(self, path: str, content: bytes) -> FileScan:
        return self._node.scan(path, content)

    def scan_with(
        self, scanner: Scanner, edits: Sequence[Edit], targets: tuple[str, ...]
    ) -> ScanResult:
        if patches := self._with(edits):
            return self.sandboxes.scan(scanner, targets, patches, self.tree)
        with waiting(f"the scan of {self._base.repository.name} on its base"):
            return detached(lambda: self._node.base_scan(self._base, scanner, targets))

    def base_tests(self, suite: Suite) -> BaseTests:
        if suite not in self._base_tests:
            with waiting(f"the tests of {self._base.repository.name} on its base"):
                self._base_tests[suite] = detached(lambda: self._node.base_tests(self._base, suite))
        return self._base_tests[suite]

    def _with(self, edits: Sequence[Edit]) -> list[bytes]:
        """By way of a patch, so that what is tested is what would be published."""
        return [*self.stacked, self.patch(edits)] if edits else self.stacked
