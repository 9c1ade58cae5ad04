"""Reads a Go file's imports, and changes them as gofmt would have them."""

import re
from collections.abc import Collection
from itertools import groupby

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.interface import UnsureError
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import SyntaxSource, children, descendants, field, text

_PATH = re.compile(r'\s*(?:[\w.]+\s+)?"([^"]+)"')


class Import(Struct, frozen=True, order=True):
    path: str
    alias: str = ""

    @classmethod
    def of(cls, spec: Node) -> "Import":
        return cls(text(field(spec, "path"))[1:-1], text(field(spec, "name")))

    @property
    def package(self) -> str:
        """The path without its major version."""
        return re.sub(r"/v\d+(?=/|$)", "", self.path)

    @property
    def name(self) -> str:
        return self.alias or self.package.rpartition("/")[2]

    def __str__(self) -> str:
        return f'{self.alias} "{self.path}"'.lstrip()


def changes(
    source: SyntaxSource, added: Collection[Import], removed: Collection[Import]
) -> list[Splice]:
    """Only standard packages are added. They go into the first declaration that is not cgo's."""
    splices = []
    for declaration in source.nodes("import_declaration"):
        held = [Import.of(spec) for spec in descendants(declaration, "import_spec")]
        if Import("C") not in held and (added or any(one in removed for one in held)):
            splices.append(_changed(source, declaration, added, removed))
            added = ()
    if added:
        new = _declaration([f"\t{one}" for one in sorted(added)], "\n")
        splices.append(source.line_after(source.nodes("package_clause")[0], f"\n{new}"))
    return splices


def _changed(
    source: SyntaxSource, declaration: Node, added: Collection[Import], removed: Collection[Import]
) -> Splice:
    [content] = children(declaration)
    lines = text(content).splitlines()
    if content.type == "import_spec":
        lines = ["(", f"\t{text(content)}", ")"]
    specs = list(descendants(content, "import_spec"))
    rows = lines[1:-1]
    if (
        lines[0] != "("
        or lines[-1].strip() != ")"
        or sum(map(bool, map(_path, rows))) != len(specs)
    ):
        raise UnsureError("the imports do not have a line each; run gofmt")
    remaining = iter(specs)
    rows = [row for row in rows if not _path(row) or Import.of(next(remaining)) not in removed]
    groups = [list(run) for is_filled, run in groupby(rows, _is_filled) if is_filled]
    for one in sorted(added):
        _insert(groups, one)
    if not groups:
        following = declaration.next_named_sibling
        end = following.start_byte if following else declaration.end_byte
        return Splice(declaration.start_byte, end, "")
    rows = [row for group in groups for row in ("", *group)][1:]
    return source.replace(declaration, _declaration(rows, source.newline))


def _insert(groups: list[list[str]], new: Import) -> None:
    group = next((one for one in groups if any(map(_is_standard, one))), None)
    if group is None:
        groups.insert(0, [f"\t{new}"])
        return
    after = max((at + 1 for at, row in enumerate(group) if "" < _path(row) < new.path), default=0)
    group.insert(after, f"\t{new}")


def _declaration(rows: list[str], newline: str) -> str:
    return newline.join(["import (", *rows, ")"])


def _path(row: str) -> str:
    found = _PATH.match(row)
    return found[1] if found else ""


def _is_filled(row: str) -> bool:
    return bool(row.strip())


def _is_standard(row: str) -> bool:
    return bool(_path(row)) and "." not in _path(row).partition("/")[0]
