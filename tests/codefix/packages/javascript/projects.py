"""Small Node projects whose lockfiles their own tool wrote, some years ago."""

import difflib
import json
import shutil

from codefix.packages.catalog import TOOLS, manifests_owning
from tests.codefix.packages.kit import Project, advisory
from tests.components import require


def manifest(indent=2, **fields):
    return (json.dumps(fields, indent=indent) + "\n").encode()


def npm_lock(**packages):
    return manifest(packages={f"node_modules/{name}": entry for name, entry in packages.items()})


class NodeProject(Project):
    def __init__(self, installs, lockfile, files):
        require(shutil.which("npm"), "npm is not installed")
        super().__init__(installs, files)
        self.lockfile = lockfile

    def locked_by(self, line):
        self.prepare(manifests_owning(self.tree, "package.json"), line, self.lockfile)
        return self

    def change(self, files):
        self._change(files)
        return self

    def raised(self, name, version, *fixed):
        """The proposal, which must have been made."""
        proposal = self.upgrade(advisory("npm", self.lockfile, name, version, *fixed))
        assert proposal.edits, proposal.declined
        return proposal

    def refusal(self, name, version, *fixed):
        (declined,) = self.upgrade(advisory("npm", self.lockfile, name, version, *fixed)).declined
        return declined.reason

    def versions(self, name):
        with self.workdir(manifests := manifests_owning(self.tree, self.lockfile)) as workdir:
            return sorted(TOOLS[manifests.tool].versions(workdir, name))

    def output(self, line, cwd="."):
        ran = self.run(line, cwd)
        assert ran.status == 0, ran.output
        return ran.output.split()


def added(proposal, path):
    """The lines that it adds to a file."""
    (edit,) = [edit for edit in proposal.edits if edit.path == path]
    lines = difflib.ndiff(*(text.decode().splitlines() for text in (edit.before, edit.after)))
    return [line[2:].strip() for line in lines if line.startswith("+ ")]
