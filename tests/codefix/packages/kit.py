"""A small project on which package tools run for real, in the sandbox, against the registries."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from codefix.packages.catalog import manifests_above
from codefix.packages.upgrading import propose_upgrade, relock
from cypherfix_core.records.findings import Finding, Kind, Location, Package, Severity
from sandbox.interface import NO_SETUP, SandboxChoice
from sandbox.selection import open_sandbox
from tests.codefix.gate.bench import as_bytes, installs_at, toolchain_for, write_files
from tests.trees import MemoryTree


class Project:
    def __init__(self, installs, files):
        """`installs` is a folder that projects may share."""
        self.tree = MemoryTree({path: as_bytes(text) for path, text in files.items()})
        self.installs = installs_at(installs, self.tree)

    def text(self, path):
        return self.tree.read(path).decode()

    @contextmanager
    def workdir(self, manifests):
        with self._checkout() as root, self.installs.workdir(root, manifests) as workdir:
            yield workdir

    def prepare(self, manifests, line, *kept):
        """Runs a shell line with the registries in reach, as for a first lockfile."""
        with self.workdir(manifests) as workdir:
            workdir.run("sh", "-ec", line)
            self._change({path: workdir.read(path) for path in kept})

    def upgrade(self, *findings):
        """The proposal, whose edits become the project's files."""
        proposal = propose_upgrade(findings, self.tree, self.workdir)
        self._change({edit.path: edit.after for edit in proposal.edits})
        return proposal

    def relock(self, path, old, new):
        """Edits a manifest, and has the lockfile follow. Returns the paths that this changed."""
        assert old in self.text(path)
        self._change({path: self.text(path).replace(old, new).encode()})
        with tempfile.TemporaryDirectory() as work:
            edits = relock(self.tree, path, self.installs, Path(work))
        self._change({edit.path: edit.after for edit in edits})
        return [edit.path for edit in edits]

    def run(self, line, cwd="."):
        """Runs a shell line as tests are run: with the installs, and without a network."""
        needed = manifests_above(self.tree, cwd)
        setup = sum((self.installs.setup(self.tree, one) for one in needed), NO_SETUP)
        with (
            self._checkout() as root,
            open_sandbox(
                SandboxChoice.BUBBLEWRAP, root, toolchain_for(None), setup=setup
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
