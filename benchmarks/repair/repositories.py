"""Makes a git repository of each task, and opens workspaces on it."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.repair.task import Task, write_files
from codefix.git.base import Base
from codefix.git.command import git
from codefix.workspace.config import NodeConfig
from codefix.workspace.node import Node
from codefix.workspace.workspace import LocalWorkspace, open_workspace
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository, Tree
from sandbox.interface import SandboxChoice

_PERSON = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")


class Repositories:
    def __init__(self, folder: Path, cache: Path | None = None) -> None:
        """Installs are kept in `cache`, which runs may share."""
        self.folder = folder
        (work := folder / "work").mkdir(parents=True)
        self._config = NodeConfig((cache or folder) / "mirrors", work, SandboxChoice.BUBBLEWRAP)
        self._node = Node(self._config, Forge(""))

    def create(self, task: Task) -> Path:
        root = self.folder / task.name
        write_files(root, task.repository)
        git(root, "init", "--quiet", "--initial-branch=main")
        git(root, "add", ".")
        git(root, *_PERSON, "commit", "--quiet", "--message=Start")
        return root

    def open(self, task: Task, branch: str = "main") -> AbstractContextManager[LocalWorkspace]:
        root = self.folder / task.name
        repository = Repository(name=task.name, url=str(root), venv=sys.prefix)
        commit = git(root, "rev-parse", branch).decode().strip()
        return open_workspace(Base(repository, branch, commit), self._config, self._node)


def edits_to(tree: Tree, files: dict[str, str]) -> tuple[Edit, ...]:
    edits = (Edit(path, tree.read(path), text.encode()) for path, text in files.items())
    return tuple(edit for edit in edits if edit.before != edit.after)
