"""Run a recipe on a few lines of any language. `#!` or `//!` ends a line that has a finding."""

import re
from textwrap import dedent

from codefix.recipes.catalog import RECIPES, propose
from tests.codefix.recipes.fixing import finding
from tests.trees import MemoryTree

_MARK = re.compile(r" +(#|//)!$", re.MULTILINE)


def unmarked(code):
    return _MARK.sub("", dedent(code).lstrip("\n"))


class Kit:
    """Without a mark, there is a finding at each place that a recipe sees, or on the last line."""

    def __init__(self, path, weakness, files=None):
        self.path, self.weakness, self.files = path, weakness, files or {}

    def attempt(self, code, files=None, newline="\n"):
        lines = dedent(code).lstrip("\n").splitlines()
        tree = self._tree(unmarked(code).replace("\n", newline), files)
        marked = [number for number, line in enumerate(lines, 1) if _MARK.search(line)]
        marked = marked or sorted({one.line for one in self._detect(tree)}) or [len(lines)]
        return propose([finding(self.weakness, line, path=self.path) for line in marked], tree)

    def fixed(self, code, files=None):
        """The rewritten code, which has fewer such places, and is the same with CRLF."""
        proposal = self.attempt(code, files)
        assert proposal.declined == ()
        [edit] = proposal.edits
        before, after = (self._detect(self._tree(one, files)) for one in (edit.before, edit.after))
        assert len(after) <= max(len(before) - len(proposal.fixed), 0)
        if b"\n" in edit.before and b"\r" not in edit.before:
            [windows] = self.attempt(code, files, "\r\n").edits
            assert windows.after == edit.after.replace(b"\n", b"\r\n")
        return edit.after.decode()

    def check(self, before, after, files=None):
        assert self.fixed(before, files) == unmarked(after)

    def declined(self, code, files=None):
        proposal = self.attempt(code, files)
        assert (proposal.edits, proposal.fixed) == ((), ())
        return proposal.declined[0]

    def detected(self, code, files=None):
        """The lines that the built-in scan would report."""
        found = self._detect(self._tree(unmarked(code), files))
        return sorted(one.line for one in found if one.is_certain)

    def _tree(self, content, files):
        return MemoryTree({**self.files, **(files or {}), self.path: content})

    def _detect(self, tree):
        recipes = [one for one in RECIPES if one.weakness == self.weakness and one.reads(self.path)]
        return [found for recipe in recipes for found in recipe.detect(self.path, tree)]
