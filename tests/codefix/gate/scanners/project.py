"""A git repository on the bench that sessions use, with a node of its own."""

import re
from contextlib import contextmanager
from pathlib import Path

from codefix.gate.interface import Candidate
from codefix.gate.rescan.check import check_rescan
from codefix.gate.verdict import judge
from codefix.git.mirror import Mirror
from codefix.workspace.config import NodeConfig
from codefix.workspace.node import Node
from codefix.workspace.workspace import open_workspace
from cypherfix_core.records.changes import Edit, Origin
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository
from sandbox.interface import SandboxChoice
from tests.codefix.gate.bench import as_bytes
from tests.repositories import make_repository

FORGE = Forge("https://forge.example")
DOCS = Path(__file__).parents[4] / "docs/reference/scanners.md"


def documented(name):
    """The example that the manual gives for a file."""
    return re.search(rf"`{re.escape(name)}`:\n\n```\w*\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]


class Project:
    def __init__(self, folder, files):
        self.files = {path: as_bytes(text) for path, text in files.items()}
        self.url = str(make_repository(folder / "repository", self.files))
        (work := folder / "work").mkdir()
        self.config = NodeConfig(folder / "mirrors", work, SandboxChoice.BUBBLEWRAP)
        self.node = Node(self.config, FORGE)

    @contextmanager
    def bench(self, beneath=(), config=None, **settings):
        repository = Repository(name="app", url=self.url, **settings)
        mirror = Mirror(self.config.mirrors, repository)
        base = mirror.update(FORGE)
        with open_workspace(base, config or self.config, self.node) as workspace:
            for change in beneath:
                workspace.stack(change.patch)
            yield workspace

    def rescan(self, changes, *claims, **settings):
        with self.bench(**settings) as bench:
            found = check_rescan(Candidate(edits(bench, changes), claims, Origin.AGENT), bench)
        return f"{found.result}: {found.detail}"

    def judge(self, changes, *claims, **settings):
        with self.bench(**settings) as bench:
            return judge(Candidate(edits(bench, changes), claims, Origin.AGENT), bench)


def edits(bench, changes):
    """A change is a file's new text, None, or a pair to replace."""
    made = []
    for path, change in changes.items():
        before = bench.tree.read(path)
        if isinstance(change, tuple):
            assert change[0].encode() in before
            change = before.replace(*map(str.encode, change), 1)
        made.append(Edit(path, before, as_bytes(change)))
    return tuple(made)
