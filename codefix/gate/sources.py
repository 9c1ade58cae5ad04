"""Reads a change: its edits as text, as changed lines and as Python."""

import ast
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from cypherfix_core.python_parser import parsing_python
from cypherfix_core.records.changes import Edit

MAX_PARSED_BYTES = 2_000_000

Function = ast.FunctionDef | ast.AsyncFunctionDef


def text_of(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", errors="replace")


def hunks(edit: Edit) -> list[tuple[list[str], list[str]]]:
    """The removed and the added lines of each place where the two sides differ."""
    old, new = text_of(edit.before).splitlines(), text_of(edit.after).splitlines()
    return [(old[removed], new[added]) for removed, added in differences(old, new)]


def differences(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[slice, slice]]:
    # The matcher's time grows with the square of its input, and most of a file is unchanged.
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[~i] != new[~i]), shorter - head)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            yield slice(head + old_start, head + old_end), slice(head + new_start, head + new_end)


@lru_cache(maxsize=4)
def parse_python(content: bytes | None) -> ast.Module | None:
    """An absent file is an empty module. The tree is shared, so it must not be changed."""
    if len(content or b"") > MAX_PARSED_BYTES:
        return None
    try:
        with parsing_python():
            return ast.parse(content or b"")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def statements_in(node: ast.AST) -> Iterator[ast.stmt]:
    """The statements directly inside a module or a compound statement."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from statements_in(child)


def own_nodes(node: ast.AST, opaque: tuple[type, ...] = ()) -> Iterator[ast.AST]:
    """A statement's nodes, without the statements inside it or the insides of `opaque` nodes."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        if not isinstance(node, opaque):
            children = [c for c in ast.iter_child_nodes(node) if not isinstance(c, ast.stmt)]
            stack.extend(reversed(children))


def shape(node: ast.AST) -> str:
    """What a statement or an expression says by itself, whatever its layout and comments."""
    return repr([describe(part) for part in own_nodes(node)])


def describe(node: ast.AST) -> tuple[object, ...]:
    """One node's kind and plain values, and how many expressions each of its lists holds."""
    values: list[object] = [type(node).__name__]
    for _, value in ast.iter_fields(node):
        if isinstance(value, list):
            values.append(
                [isinstance(v, ast.AST) or v for v in value if not isinstance(v, ast.stmt)]
            )
        else:
            values.append(isinstance(value, ast.AST) or value)
    return tuple(values)


def is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def functions_in(module: ast.Module) -> Iterator[tuple[str, Function]]:
    """Every function with its qualified name, the outer before the inner."""
    stack: list[tuple[str, ast.AST]] = [("", module)]
    while stack:
        name, node = stack.pop()
        if isinstance(node, Function | ast.ClassDef):
            name = f"{name}.{node.name}" if name else node.name
        if isinstance(node, Function):
            yield name, node
        stack.extend((name, inner) for inner in reversed(list(statements_in(node))))
