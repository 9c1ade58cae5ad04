"""The session's own sandbox, in which the agent's commands run. It starts when first used."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from posixpath import dirname

from codefix.gate.interface import ReadySandbox
from codefix.gate.suites.detection import detect_suites
from codefix.gate.suites.needs import altered_manifests, alters_python, in_one_sandbox, needed_by
from codefix.packages.catalog import manifests_above
from codefix.packages.interface import Manifests
from codefix.packages.upgrading import relock
from codefix.source.edited import EditedTree
from codefix.tools.survey import Survey
from codefix.tools.working_copy import WorkingCopy
from codefix.workspace.factory import SandboxFactory
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.repositories import Repository, Tree


class Shell:
    def __init__(
        self,
        working_copy: WorkingCopy,
        repository: Repository,
        focus: Sequence[str],
        sandboxes: SandboxFactory,
    ) -> None:
        self._working_copy = working_copy
        self._repository = repository
        self._focus = focus
        self._sandboxes = sandboxes
        self._stack = ExitStack()
        self._open: tuple[list[Edit], ReadySandbox] | None = None

    def close(self) -> None:
        self._open = None
        self._stack.close()

    def sandbox(self) -> ReadySandbox:
        """With the manifests' installs and no internet. It is kept until a manifest changes."""
        edits = self._working_copy.edits
        altered = altered_manifests(self._working_copy.base, edits)
        state = [edit for edit in edits if edit.path in altered]
        if self._open is None or self._open[0] != state:
            self.close()
            self._open = state, self._start()
        return self._open[1]

    def relock(self, path: str) -> tuple[Edit, ...]:
        """What makes the lockfile follow this manifest. Nothing is written yet."""
        working_copy = self._working_copy
        tree = EditedTree(working_copy.base, working_copy.edits)
        with self._sandboxes.installs() as installs:
            return relock(tree, path, installs, working_copy.root.parent)

    def _start(self) -> ReadySandbox:
        working_copy = self._working_copy
        tree = EditedTree(working_copy.base, working_copy.edits)
        needed = self._needed(tree)
        uses_venv = not alters_python(working_copy.base, working_copy.edits)
        return self._stack.enter_context(
            self._sandboxes.around(
                working_copy.root,
                tree,
                needed,
                uses_venv=uses_venv,
                is_lenient=True,
                around_set_up=self._unproposed,
            )
        )

    @contextmanager
    def _unproposed(self) -> Iterator[None]:
        """Undoes what would otherwise become part of the fix. Ignored files stay."""
        survey = Survey(self._working_copy)
        yield
        for edit in survey.effects().edits:
            self._working_copy.restore(edit.path)

    def _needed(self, tree: Tree) -> list[Manifests]:
        suites = detect_suites(tree, self._focus, self._repository.test_command)
        needed = [one for suite in suites for one in needed_by(suite, tree)]
        folders = [dirname(path) or "." for path in self._focus] or ["."]
        return in_one_sandbox(needed or (one for f in folders for one in manifests_above(tree, f)))
