"""Finds the changed lines of a file that a run's coverage leaves untried."""

import ast
import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from codefix.gate.sources import (
    Function,
    differences,
    is_docstring,
    own_nodes,
    parse_python,
    shape,
    statements_in,
    text_of,
)
from codefix.gate.suites.runs import Executed
from cypherfix_core.records.changes import Edit

_INERT = (ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal)
_NO_CODE = re.compile(r"[\s{}()\[\];,]*(?://.*)?|\s*(?:/\*|\* |\*/|import\b).*")


class _Need(Struct, frozen=True):
    """One of these lines must be executed, in at least this way."""

    lines: range
    least: Executed


class _Statement(Struct, frozen=True):
    node: ast.stmt
    depth: int
    least: Executed  # what it takes to try it


def missed_lines(edit: Edit, executed: Mapping[int, Executed]) -> list[int] | None:
    """None when no line could show that the change ran: it is to imports alone, say."""
    needs = _python_needs(edit) if edit.path.endswith(".py") else list(_needs(edit, executed))
    missed = {
        need.lines.start
        for need in needs
        if all(executed.get(line, Executed.NEVER) < need.least for line in need.lines)
    }
    return sorted(missed) if needs else None


def _needs(edit: Edit, executed: Mapping[int, Executed]) -> Iterator[_Need]:
    """A line that the report omits continues the last one that it lists."""
    old, new = (text_of(side).split("\n") for side in (edit.before, edit.after))
    for removed, added in differences(*([line.strip() for line in side] for side in (old, new))):
        rows = [row for row in range(added.start, added.stop) if not _NO_CODE.fullmatch(new[row])]
        if not rows and not all(map(_NO_CODE.fullmatch, old[removed])):
            rows = [added.start]  # the next line stands in for code that was removed
        for row in rows:
            if line := max((line for line in executed if line <= row + 1), default=0):
                yield _Need(range(line, line + 1), Executed.OUTSIDE_TESTS)


def _python_needs(edit: Edit) -> list[_Need]:
    before, after = parse_python(edit.before), parse_python(edit.after)
    if before is None or after is None:
        return []
    # Most of a file is definitions that did not change, and comparing their text is far cheaper.
    sides = _definitions(before, edit.before), _definitions(after, edit.after)
    untouched = set(sides[0].values()) & set(sides[1].values())
    old, new = (
        _flatten([node for node in module.body if texts.get(node) not in untouched])
        for module, texts in zip((before, after), sides, strict=True)
    )
    needs: list[_Need] = []
    for removed, added in differences([shape(s.node) for s in old], [shape(s.node) for s in new]):
        old_calls = {shape(call) for statement in old[removed] for call in _calls(statement.node)}
        for statement in new[added]:
            needs += _needs_of(statement, old_calls)
        if not new[added] and (neighbour := _beside(new, added.start, old[removed.start].depth)):
            needs += _needs_of(neighbour, set(map(shape, _calls(neighbour.node))))
    return needs


def _definitions(module: ast.Module, content: bytes | None) -> dict[ast.stmt, bytes]:
    lines = (content or b"").splitlines()
    return {
        node: b"\n".join(lines[_first_line(node) - 1 : node.end_lineno])
        for node in module.body
        if isinstance(node, Function | ast.ClassDef)
    }


def _first_line(definition: Function | ast.ClassDef) -> int:
    return min([definition.lineno, *(each.lineno for each in definition.decorator_list)])


def _flatten(body: list[ast.stmt]) -> list[_Statement]:
    flat = []
    stack = [_Statement(node, 0, Executed.OUTSIDE_TESTS) for node in reversed(body)]
    while stack:
        statement = stack.pop()
        if not isinstance(statement.node, _INERT) and not is_docstring(statement.node):
            flat.append(statement)
            inner = reversed(list(statements_in(statement.node)))
            stack.extend(_inside(statement, node) for node in inner)
    return flat


def _inside(outer: _Statement, node: ast.stmt) -> _Statement:
    least = outer.least
    if isinstance(outer.node, Function):
        # An import executes the heading of a function, and so any body on the same line.
        is_on_heading = node.lineno == outer.node.lineno
        least = Executed.BY_PASSING_TEST if is_on_heading else Executed.IN_GREEN_RUN
    return _Statement(node, outer.depth + 1, least)


def _beside(statements: list[_Statement], gap: int, depth: int) -> _Statement | None:
    """The statement that stands in for one that was removed: the next in its block, or the last."""
    if gap < len(statements) and statements[gap].depth == depth:
        return statements[gap]
    return next((s for s in reversed(statements[:gap]) if s.depth <= depth), None)


def _needs_of(statement: _Statement, old_calls: set[str]) -> Iterator[_Need]:
    """A statement of several lines can run without all its calls, so each new one must too."""
    if isinstance(statement.node, Function):
        # Defining a function with a new default tries nothing. Calling it does.
        body = (inner for inner in statement.node.body if not is_docstring(inner))
        statement = _inside(statement, next(body, statement.node))
        old_calls = old_calls | set(map(shape, _calls(statement.node)))
    node, least = statement.node, statement.least
    last = max(getattr(part, "lineno", 0) for part in own_nodes(node))
    yield _Need(range(node.lineno, last + 1), least)
    at_once = set(own_nodes(node, (ast.Lambda, ast.GeneratorExp)))
    for call in _calls(node):
        if shape(call) not in old_calls:
            # An import executes the line of a lambda without calling it.
            is_later = call not in at_once and least is Executed.OUTSIDE_TESTS
            lines = range(call.lineno, call.lineno + 1)
            yield _Need(lines, Executed.BY_PASSING_TEST if is_later else least)


def _calls(statement: ast.stmt) -> list[ast.Call]:
    # Pythons disagree on the positions inside an f-string.
    return [node for node in own_nodes(statement, (ast.JoinedStr,)) if isinstance(node, ast.Call)]
