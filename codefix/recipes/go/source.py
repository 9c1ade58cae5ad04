"""A Go file, with the package and the module around it."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import count
from pathlib import PurePosixPath
from typing import Any, Self

from tree_sitter import Node, Parser

from codefix.recipes.go import imports
from codefix.recipes.go.imports import Import
from codefix.recipes.go.names import FUNCTIONS, Names
from codefix.recipes.splicing import Splice, spliced
from codefix.recipes.syntax import SyntaxSource, ancestors, children, field, text

_BUILT_IN = re.compile(r"u?int(8|16|32|64)?|string|byte|rune|bool|true|false|nil|len|new|append")
_DECLARES = r"^[ \t]*((func|type|var|const) +)?(\w+, *)*"


class GoSource(SyntaxSource):
    languages = ("go",)

    @cached_property
    def names(self) -> Names:
        return Names(self.root)

    @cached_property
    def imports(self) -> list[Import]:
        return [Import.of(spec) for spec in self.nodes("import_spec")]

    @cached_property
    def go_version(self) -> tuple[int, ...]:
        """The oldest Go that may build the module, or nothing if its go.mod does not say."""
        found = re.search(r"^go\s+(\d+)\.(\d+)", self._module[1], re.MULTILINE)
        return tuple(map(int, found.groups())) if found else ()

    def qualified(self, node: Node | None) -> str:
        """What a name means: `net/http.Server`, `./folder.Name` in this module, or `string`.

        Empty for a local name, and for anything that is no name.
        """
        if node is None:
            return ""
        if node.type in ("identifier", "type_identifier"):
            declared = self.names.declaration(text(node), node)
            if not declared and _BUILT_IN.fullmatch(text(node)):
                return text(node)
            is_local = declared and not self.names.is_global(declared)
            return "" if is_local else f"./{posixpath.dirname(self.path)}.{text(node)}"
        if node.type in ("selector_expression", "qualified_type"):
            owner, name = children(node)
            package = self._packages.get(text(owner))
            if package and not self.names.declaration(text(owner), owner):
                return f"{package}.{text(name)}"
        return ""

    def callee(self, call: Node) -> str:
        return self.qualified(field(call, "function"))

    def calls_to(self, *names: str) -> list[Node]:
        return [call for call in self.nodes("call_expression") if self.callee(call) in names]

    def literals_of(self, name: str) -> list[Node]:
        literals = self.nodes("composite_literal")
        return [one for one in literals if self.qualified(field(one, "type")) == name]

    def declaration(self, qualified: str) -> tuple[Self, Node] | None:
        """The file and the identifier that declare a package-level name of this module."""
        for file in self._files_with(qualified, _DECLARES):
            if found := file.names.declaration(qualified.rpartition(".")[2], file.root):
                return file, found
        return None

    def is_confined(self, declared: Node) -> bool:
        """Whether no other file can use a variable."""
        if not self.names.is_global(declared):
            return True
        users = self._files_with(self.qualified(declared), r"\b")
        return not text(declared)[0].isupper() and all(one is self for one in users)

    def reference(self, path: str, at: Node) -> Import:
        """The import by which new code at a place can reach a standard package."""
        for one in self.imports:
            is_named = one.path == path and one.name not in ("_", ".")
            if is_named and not self.names.declaration(one.name, at):
                return one
        plain = Import(path)
        is_taken = (
            plain.name in self._packages
            or self.names.declaration(plain.name, at)
            or self.declaration(f"./{posixpath.dirname(self.path)}.{plain.name}")
        )
        alias = path.replace("/", "") if "/" in path else f"std{path}"
        return Import(path, alias) if is_taken else plain

    def free_name(self, wanted: str, at: Node, skip: int = 0) -> str:
        """A name that the code around a place does not use, after passing over some."""
        around = text(function_of(at) or self.root)
        names = (f"{wanted}{number if number > 1 else ''}" for number in count(1))
        free = (name for name in names if not re.search(rf"(?<![.\w]){name}\b", around))
        return next(name for number, name in enumerate(free) if number == skip)

    def import_changes(
        self, splices: Sequence[Splice], references: Collection[Any]
    ) -> list[Splice]:
        after = spliced(self.content.decode("latin-1"), splices).encode("latin-1", "replace")
        used = Names(Parser(self.grammar).parse(after).root_node).qualifiers()
        unused = self.names.qualifiers() - used
        removed = [one for one in self.imports if one.name in unused]
        return imports.changes(self, set(references) - set(self.imports), removed)

    def _files_with(self, qualified: str, before: str) -> Iterator[Self]:
        """The files of a name's own package in which it follows a pattern."""
        if not qualified.startswith("./"):
            return
        folder, _, name = qualified.removeprefix("./").rpartition(".")
        pattern = re.compile(rf"{before}{re.escape(name)}\b".encode(), re.MULTILINE)
        for path in self._files.get(folder, ()):
            if pattern.search(self.tree.read(path) or b""):
                yield self if path == self.path else self._other(path)

    @cached_property
    def _module(self) -> tuple[str, str]:
        """The folder and the text of the nearest go.mod."""
        for folder in PurePosixPath(self.path).parents:
            if content := self.tree.read(str(folder / "go.mod")):
                return str(folder), content.decode("utf-8-sig", "replace")
        return "", ""

    @cached_property
    def _packages(self) -> dict[str, str]:
        root, manifest = self._module
        module = re.search(r'^module\s+"?([^\s"]+)', manifest, re.MULTILINE)
        packages = {one.name: one.package for one in self.imports}
        for one in self.imports:
            if module and (path := PurePosixPath(one.path)).is_relative_to(module[1]):
                folder = root / path.relative_to(module[1])
                packages[one.name] = "./" + "/".join(folder.parts)
        return packages

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for path in sorted(filter(self.reads, self.tree.paths)):
            files.setdefault(posixpath.dirname(path), []).append(path)
        return files


def method_name(call: Node) -> str:
    function = field(call, "function")
    return text(field(function, "field") or function)


def function_of(node: Node) -> Node | None:
    return next(ancestors(node, *FUNCTIONS), None)


def statement_of(node: Node) -> Node | None:
    """The statement around a node, as its block lists it."""
    around = (node, *ancestors(node))
    return next((one for one in around if one.parent and one.parent.type == "statement_list"), None)
