"""Spell a library's name as a file would, add the imports that takes, and drop those it orphans."""

import ast
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from typing import Protocol

from msgspec import Struct

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.names import FUNCTIONS, NameIndex, bound_name
from codefix.recipes.python.source import SourceFile, Splice, last_line


class Parsed(Protocol):
    source: SourceFile
    names: NameIndex

    def assignments(self) -> Iterator[tuple[ast.expr, ast.expr]]: ...


class ImportedName(Struct, frozen=True):
    """How to spell a name at some place, and what must be imported for that."""

    text: str
    statement: str = ""  # a new import for the top of the file
    joins: ast.ImportFrom | None = None  # or the import that gains `text`


def reference(module: Parsed, dotted: str, at: ast.expr) -> ImportedName:
    """Spell `library.name` at a node, in the way of the node itself if it is of that library."""
    names = module.names
    library, _, name = dotted.rpartition(".")
    if isinstance(at, ast.Attribute) and names.qualified(at.value) == library:
        return ImportedName(f"{module.source.of(at.value)}.{name}")
    for target, suffix in ((dotted, ""), (library, f".{name}")):
        for alias, imported in names.imports.items():
            if imported == target and _is_ready(module, alias, at):
                return ImportedName(bound_name(alias) + suffix)
    if _is_free(module, name, dotted, at) and (statement := _import_from(module, library, at)):
        return ImportedName(name, joins=statement)
    if _is_free(module, library, library, at):
        return ImportedName(f"{library}.{name}", f"import {library}")
    if _is_free(module, name, dotted, at):
        return ImportedName(name, f"from {library} import {name}")
    raise UnsureError(f"the fix needs {dotted}, but both of those names mean something else here")


def tidy(module: Parsed, splices: Sequence[Splice], used: Collection[ImportedName]) -> list[Splice]:
    """The changes to imports that go with these splices."""
    source, names = module.source, module.names
    orphans = set(_orphans(module, splices))
    gains: dict[ast.AST, set[str]] = {names.parent[alias]: set() for alias in orphans}
    for one in used:
        if one.joins:
            gains.setdefault(one.joins, set()).add(one.text)
    changes: list[Splice] = []
    emptied = set()
    for statement, gained in gains.items():
        assert isinstance(statement, ast.Import | ast.ImportFrom)
        if gained or not orphans.issuperset(statement.names):
            changes += _relist(source, statement, orphans, sorted(gained))
        else:
            emptied.add(statement)
    changes += _delete(module, emptied)
    return changes + _add(source, sorted({one.statement for one in used} - {""}))


def _import_from(module: Parsed, library: str, at: ast.expr) -> ast.ImportFrom | None:
    """Always the first that will do, so that a file gains a name only once."""
    for alias in sorted(module.names.imports, key=lambda alias: alias.lineno):
        match module.names.parent[alias]:
            case ast.ImportFrom(origin, _, 0) as statement if origin == library:
                if _is_ready(module, alias, at):
                    return statement
    return None


def _is_ready(module: Parsed, alias: ast.alias, at: ast.expr) -> bool:
    """Whether an import has surely run, and is not shadowed, when the node is reached."""
    names = module.names
    bindings = names.bindings(bound_name(alias), at)
    same = (isinstance(one, ast.alias) and names.imports[one] for one in bindings)
    if alias not in bindings or set(same) != {names.imports[alias]}:
        return False
    block = names.block(names.statement(alias))
    statements = (one for one in names.ancestors(at) if isinstance(one, ast.stmt))
    on_the_way = any(names.block(statement) is block for statement in statements)
    deferred = block is names.root.body and isinstance(names.scope[at], FUNCTIONS)
    return on_the_way and (alias.lineno < at.lineno or deferred)


def _is_free(module: Parsed, name: str, target: str, at: ast.expr) -> bool:
    """Whether importing `target` as `name` would reach the node, and disturb nothing."""
    names = module.names
    bindings = names.bindings(name, at)
    if not bindings:
        return not names.reads(name, at)  # else a star import supplies it
    return all(
        isinstance(one, ast.alias)
        and names.imports[one] == target
        and names.scope[one] is names.root
        for one in bindings
    )


def _orphans(module: Parsed, splices: Sequence[Splice]) -> Iterator[ast.alias]:
    """The imports whose every use the splices remove."""
    source, names = module.source, module.names
    written = set(re.findall(r"(?<![\w.])\w+", " ".join(splice.text for splice in splices)))
    exported = {
        word
        for target, value in module.assignments()
        if isinstance(target, ast.Name) and target.id == "__all__"
        for word in re.findall(r"\w+", source.of(value))
    }
    for alias in names.imports:
        name = bound_name(alias)
        if name in written or name in exported:
            continue
        uses = [source.start(use) for use in names.reads(name, alias)]
        if uses and all(any(one.start <= use < one.end for one in splices) for use in uses):
            yield alias


def _relist(
    source: SourceFile,
    statement: ast.Import | ast.ImportFrom,
    orphans: set[ast.alias],
    gained: list[str],
) -> Iterator[Splice]:
    aliases = statement.names
    kept = [alias for alias in aliases if alias not in orphans]
    lost = [alias for alias in aliases if alias in orphans]
    if gained:
        place = lost.pop(0) if lost else kept[-1]
        indent = source.before(place)
        separator = ", " if indent.strip() else f",{source.newline(place.lineno)}{indent}"
        listed = gained if place in orphans else [*gained, source.of(place)]
        yield source.replace(place, separator.join(sorted(listed)))
        kept.append(place)
    last_kept = max(map(aliases.index, kept))
    for alias in lost:
        index = aliases.index(alias)
        if not source.before(alias).strip() and source.after(alias).strip() in ("", ","):
            yield Splice(source.line_start(alias.lineno), source.line_start(alias.lineno + 1), "")
            continue
        if index < last_kept:
            start, end = source.start(alias), source.start(aliases[index + 1])
        else:
            start, end = source.end(aliases[index - 1]), source.end(alias)
        if "#" not in source.text[start:end]:  # a comment is worth more than a tidy import
            yield Splice(start, end, "")


def _delete(module: Parsed, statements: set[ast.Import | ast.ImportFrom]) -> Iterator[Splice]:
    source, names = module.source, module.names
    for statement in statements:
        whole: ast.stmt = statement
        parent = names.parent[statement]
        if isinstance(parent, ast.ExceptHandler):
            parent = names.parent[parent]
        if isinstance(parent, ast.Try):
            inside = {one for one in ast.walk(parent) if isinstance(one, ast.stmt)} - {parent}
            whole = parent if inside <= statements else statement
        block = names.block(whole)
        alone = all(one is whole or one in statements for one in block)
        if (alone and whole is block[0]) or not source.has_own_lines(whole):
            yield source.replace(whole, "pass")
        else:
            start, end = source.line_start(whole.lineno), source.line_start(last_line(whole) + 1)
            yield Splice(start, end, "")


def _add(source: SourceFile, statements: list[str]) -> list[Splice]:
    """Put new imports in order among those of their kind, at the top of the file."""
    if not statements:
        return []
    body = source.root.body
    prologue = body[:1] if ast.get_docstring(source.root, clean=False) is not None else []
    rest = body[len(prologue) :]
    leading = list(takewhile(lambda one: isinstance(one, ast.Import | ast.ImportFrom), rest))
    prologue += [one for one in leading if _library(one) == "__future__"]
    leading = [one for one in leading if one not in prologue]
    standard = [one for one in leading if _library(one) in sys.stdlib_module_names]
    others = [one for one in leading if _library(one) and one not in standard]
    groups = [_group(statement, standard, others) for statement in statements]
    if all(groups) and all(source.has_own_lines(one) for group in groups for one in group):
        return [_among(source, *each) for each in zip(groups, statements, strict=True)]
    first = body[len(prologue)]
    if prologue and last_line(prologue[-1]) == first.lineno:
        return [Splice(source.start(first), source.start(first), "; ".join([*statements, ""]))]
    line = _top_line(source, first)
    newline = source.newline(line)
    blank = 2 if isinstance(first, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) else 1
    text = newline.join(statements) + newline * (blank + 1)
    return [Splice(source.line_start(line), source.line_start(line), text)]


def _group(statement: str, standard: list[ast.stmt], others: list[ast.stmt]) -> list[ast.stmt]:
    library = statement.split()[1].partition(".")[0]
    if library in sys.stdlib_module_names:
        return standard
    return [one for one in others if _library(one) == library] or others[:1] or standard


def _among(source: SourceFile, group: list[ast.stmt], statement: str) -> Splice:
    def order(text: str) -> tuple[bool, str]:
        return text.startswith("from"), text.lower()

    later = next((one for one in group if order(source.of(one)) > order(statement)), None)
    line = later.lineno if later else last_line(group[-1]) + 1
    at = source.line_start(line)
    return Splice(at, at, statement + source.newline(line if later else line - 1))


def _library(statement: ast.stmt) -> str:
    match statement:
        case ast.Import(names=[ast.alias(name=name), *_]) | ast.ImportFrom(str(name), _, 0):
            return name.partition(".")[0]
    return ""


def _top_line(source: SourceFile, statement: ast.stmt) -> int:
    """Where a statement starts, with its decorators and the comment that belongs to it."""
    start = min(one.lineno for one in (statement, *getattr(statement, "decorator_list", ())))
    line = start
    while line > 1 and source.lines[line - 2].startswith("#"):
        line -= 1
    return start if line <= 2 else line  # a comment at the very top is about the file
