"""A JavaScript or TypeScript file: its variables, its imports and its style."""

import posixpath
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Self

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.javascript.expressions import CALLS, last_name
from codefix.recipes.javascript.scopes import Scopes
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import SyntaxSource, ancestors, children, text

SUFFIXES = (".js", ".ts", ".mjs", ".cjs", ".mts", ".cts", ".jsx", ".tsx")


class Twin(Struct, frozen=True):
    """A declaration like one that the file has. It replaces that if nothing else needs it."""

    name: Node
    declaration: Node  # an import's specifier, an entry of a pattern, or a declarator
    code: str


class Script(SyntaxSource):
    languages = ("javascript", "typescript")

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self)

    @cached_property
    def quote(self) -> str:
        used = Counter(text(one)[0] for one in self.nodes("string"))
        return max("'\"", key=lambda quote: used[quote])

    def calls(self, *names: str) -> list[Node]:
        return [call for call in self.nodes(*CALLS) if last_name(call) in names]

    def imported(self, specifier: str) -> Self | None:
        """The repository's file that a relative import names. TypeScript calls `a.ts` `a.js`."""
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self.path), specifier))
        stems = (path, path.removesuffix(".js"), posixpath.normpath(f"{path}/index"))
        for one in (path, *(stem + suffix for stem in stems for suffix in SUFFIXES)):
            if one in self.tree.paths and self.reads(one):
                return self._other(one)
        return None

    def append(self, container: Node, code: str) -> Splice:
        """Add a last item to an object, an array or a call's arguments, laid out like the rest."""
        if not (items := children(container)):
            padded = f" {code} " if container.type == "object" else code
            return self.insert_after(container.children[0], padded)
        last = items[-1]
        is_below = last.start_point[0] > container.start_point[0]
        if (
            is_below
            and self.between(container.start_byte, last.start_byte).rstrip(" \t")[-1] == "\n"
        ):
            # In an object it goes first, so that no comment comes to stand beside it.
            below = self.newline + self.indentation(last)
            if container.type == "object":
                return self.insert_before(items[0], f"{code},{below}")
            return self.insert_after(last, f",{below}{code}")
        return self.insert_after(last, f", {code}")

    def import_changes(
        self, splices: Sequence[Splice], references: Collection[Twin | Splice]
    ) -> list[Splice]:
        changes = [one for one in references if isinstance(one, Splice)]
        twins = [one for one in references if isinstance(one, Twin)]
        # From the last, as `promisify(exec)` may be all that still needs an earlier `exec`.
        for twin in sorted(twins, key=lambda one: -one.name.start_byte):
            old, statement = twin.declaration, twin.declaration.parent
            assert statement is not None
            if self._is_unused(twin.name, [*splices, *changes]):
                changes.append(self.replace(old, twin.code))
            elif old.type == "variable_declarator" and len(children(statement)) == 1:
                ending = self.between(old.end_byte, statement.end_byte)
                keyword = self.between(statement.start_byte, old.start_byte)
                changes.append(self.line_after(statement, keyword + twin.code + ending))
            else:
                changes.append(self.insert_after(old, f", {twin.code}"))
        return changes

    def _is_unused(self, name: Node, splices: Sequence[Splice]) -> bool:
        variable = self.scopes.variable(name)
        assert variable is not None
        return not any(ancestors(name, "export_statement")) and all(
            any(one.start <= read.start_byte < one.end for one in splices)
            for read in variable.reads
        )
