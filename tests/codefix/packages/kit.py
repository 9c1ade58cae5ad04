"""A small project on which package tools run for real, in the sandbox, against the registries."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from codefix.packages.catalog import manifests_above
from codefix.packages.upgrading import propose_upgrade
from cypherfix_core.records.findings import Finding, Kind, Location, Package, Severity
from sandbox.interface import BARE, SandboxChoice
from sandbox.selection import open_sandbox
from tests.codefix.gate.bench import as_bytes, installs_at, toolchain_for, write_files
from tests.trees import MemoryTree


class Project:
    def __init__(self, installs, files):
        """`installs` is a folder that projects may share."""
        self.installs = installs_at(installs)
        self.tree = MemoryTree({path: as_bytes(text) for path, text in files.items()})

    def text(self, path):
        return self.tree.read(path).decode()

    @contextmanager
    def site(self, manifests):
        with self._checkout() as root, self.installs.site(root, manifests) as site:
            yield site

    def prepare(self, manifests, line, *kept):
        """Runs a shell line with the registries in reach, as for a first lockfile."""
        with self.site(manifests) as site:
            site.run("sh", "-ec", line)
            self._change({path: site.read(path) for path in kept})

    def upgrade(self, *findings):
        """The proposal, whose edits become the project's files."""
        proposal = propose_upgrade(findings, self.tree, self.site)
        self._change({edit.path: edit.after for edit in proposal.edits})
        return proposal

    def run(self, line, cwd="."):
        """Runs a shell line as tests are run: with the installs, and without a network."""
        needed = manifests_above(self.tree, cwd)
        fittings = sum((self.installs.fittings(self.tree, one) for one in needed), BARE)
        with (
            self._checkout() as root,
            open_sandbox(
                SandboxChoice.BUBBLEWRAP, root, toolchain_for(None), fittings=fittings
            ) as sandbox,
        ):
            return sandbox.run(["sh", "-ec", line], cwd=cwd)

    def _change(self, files):
        self.tree = MemoryTree(self.tree.files | files)

    @contextmanager
    def _checkout(self):
        with tempfile.TemporaryDirectory() as folder:
            write_files(root := Path(folder, "checkout"), self.tree.files)
            yield root


def advisory(ecosystem, path, name, version, *fixed, rule="ADVISORY-1"):
    return Finding(
        id=f"{rule} {name} {version}",
        kind=Kind.DEPENDENCY,
        tool="scanner",
        scope="",
        rule=rule,
        title=rule,
        severity=Severity.HIGH,
        package=Package(ecosystem, name, version, fixed),
        location=Location(path),
    )
