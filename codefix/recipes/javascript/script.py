"""A JavaScript or TypeScript file: its variables, its imports and its style."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Self

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.interface import UnsureError
from codefix.recipes.javascript.expressions import CALLS, last_name
from codefix.recipes.javascript.scopes import Scopes
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import SyntaxSource, ancestors, children, text

SUFFIXES = (".js", ".ts", ".mjs", ".cjs", ".mts", ".cts", ".jsx", ".tsx")
_REQUIRE = re.compile(r"[^=]+= require\([^()]+\)[\w.;]*")
_HEADER = re.compile(r"(?i)@ts-(no)?check|@flow|<reference|copyright|licen[cs]e")
_ENDED = ("expression_statement", "lexical_declaration", "return_statement", "import_statement")


class Twin(Struct, frozen=True):
    """A declaration like one that the file has. It replaces that if nothing else needs it."""

    name: Node
    declaration: Node  # an import's specifier, an entry of a pattern, or a declarator
    code: str  # empty if the file has that declaration too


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

    def package(self, name: str, at: Node) -> tuple[str, list[Splice]]:
        """What one of Node's modules is called here, and the import that it needs, if any."""
        statements = children(self.root)
        if variable := self.scopes.lookup(name, at):
            write, *later = variable.writes
            whole = rf"(import (\* as )?)?{name}( from | = require\()['\"](node:)?{name}['\"]\)?;?"
            if later or not re.fullmatch(whole, text(write.site)):
                raise UnsureError(f"`{name}` means something else here")
            return name, []
        if name in map(text, self.nodes("identifier")):
            raise UnsureError(f"importing `{name}` would hide the global that the file uses")
        first = next(one for one in statements if not _is_preamble(one))
        is_module = self.nodes("import_statement", "export_statement")
        if not is_module and not re.search(r"\brequire\(|\bexports\b", self.text):
            raise UnsureError("nothing shows whether the file is a module, or runs in Node")
        source = self.quote + "node:" * ("node:" in self.text) + name + self.quote
        code = (
            f"import * as {name} from {source}"
            if is_module
            else f"const {name} = require({source})"
        )
        code += ";" * any(text(one).endswith(";") for one in self.nodes(*_ENDED))
        if first.type == "import_statement" or _REQUIRE.fullmatch(text(first)):
            return name, [self.line_after(first, code)]
        while (above := first.prev_sibling) and above.type == "comment":
            if above.end_point[0] + 1 < first.start_point[0] or _HEADER.search(text(above)):
                break
            first = above  # a statement's comment stays with it
        return name, [self.insert_before(first, code + self.newline * 2)]

    def append(self, container: Node, *new: str) -> Splice:
        """Add items to an object, an array or a call's arguments, laid out like the rest."""
        if not (items := children(container)):
            code = ", ".join(new)
            return self.insert_after(
                container.children[0], f" {code} " if container.type == "object" else code
            )
        last = items[-1]
        has_own_line = self.between(container.start_byte, last.start_byte).rstrip(" \t")[-1] == "\n"
        comma = "," + (self.newline + self.indentation(last) if has_own_line else " ")
        if has_own_line and container.type == "object":  # first, so that no comment is beside it
            return self.insert_before(items[0], comma.join(new) + comma)
        return self.insert_after(last, comma + comma.join(new))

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
                changes.append(self.replace(old, twin.code) if twin.code else self._removed(old))
            elif not twin.code:
                continue
            elif old.type == "variable_declarator" and len(children(statement)) == 1:
                ending = self.between(old.end_byte, statement.end_byte)
                keyword = self.between(statement.start_byte, old.start_byte)
                changes.append(self.line_after(statement, keyword + twin.code + ending))
            else:
                changes.append(self.insert_after(old, f", {twin.code}"))
        return changes

    def _removed(self, item: Node) -> Splice:
        if following := item.next_named_sibling:
            return Splice(item.start_byte, following.start_byte, "")
        if previous := item.prev_named_sibling:
            return Splice(previous.end_byte, item.end_byte, "")
        return self.remove_lines(next(ancestors(item, *_ENDED, "variable_declaration")))

    def _is_unused(self, name: Node, splices: Sequence[Splice]) -> bool:
        variable = self.scopes.variable(name)
        assert variable is not None
        return not any(ancestors(name, "export_statement")) and all(
            any(one.start <= read.start_byte < one.end for one in splices)
            for read in variable.reads
        )


def _is_preamble(statement: Node) -> bool:
    return statement.type == "hash_bang_line" or bool(re.match("['\"]use ", text(statement)))
