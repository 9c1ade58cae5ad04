"""Read, add and remove a call's arguments, in the layout that the call has."""

import ast
import re

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.source import Node, SourceFile, Splice, last_line

# What may follow an argument: its own closing brackets, blank space and comments.
_TRIVIA = re.compile(r"[\s\\]+|#[^\r\n]*|[(),]")


def keyword(call: ast.Call, name: str) -> ast.keyword | None:
    return next((one for one in call.keywords if one.arg == name), None)


def argument(call: ast.Call, position: int, name: str) -> ast.expr | None:
    if named := keyword(call, name):
        return named.value
    return call.args[position] if position < len(call.args) else None


def is_unpacked(call: ast.Call) -> bool:
    """Whether `*args` or `**kwargs` hides some of the arguments."""
    starred = any(isinstance(one, ast.Starred) for one in call.args)
    return starred or any(one.arg is None for one in call.keywords)


def append(source: SourceFile, call: ast.Call, text: str) -> list[Splice]:
    given = _in_order(source, call)
    close = source.end(call) - 1
    if not given:
        return [Splice(close, close, text)]
    last = given[-1]
    if source.end(last) > close:
        raise UnsureError("the call's argument is a bare generator; put it in brackets")
    end, comma = _tail(source, last, close)
    indent = source.before(last)
    rest = re.compile(r"[ \t]*(#[^\r\n]*)?(?=[\r\n])").match(source.text, comma or end)
    if indent.strip() or not (rest or len(given) > 1):
        return [Splice(end, end, f", {text}")]
    line = source.newline(last_line(last)) + indent + text
    if not rest:
        return [Splice(end, end, f",{line}")]
    if comma:
        return [Splice(rest.end(), rest.end(), f"{line},")]
    return [Splice(end, rest.end(), f",{rest[0]}{line}")]


def remove(source: SourceFile, call: ast.Call, target: Node) -> Splice:
    """Remove an argument that is not the only one. A comment beside it stays."""
    given = _in_order(source, call)
    index = given.index(target)
    start, close = source.start(target), source.end(call) - 1
    following = given[index + 1 :]
    end, comma = _tail(source, target, source.start(following[0]) if following else close)
    rest = source.text[comma or end : source.line_start(last_line(target) + 1)]
    if not source.before(target).strip() and not rest.strip():
        return Splice(source.line_start(target.lineno), (comma or end) + len(rest), "")
    if index:
        previous, _ = _tail(source, given[index - 1], start)
        between = source.text[previous:start]
        leads_line = not source.before(target).strip() and (following or "#" in rest)
        if "#" not in between and not leads_line:
            return Splice(previous, end, "")
    return Splice(start, (comma or end) + len(rest) - len(rest.lstrip(" \t")), "")


def _in_order(source: SourceFile, call: ast.Call) -> list[Node]:
    given: list[Node] = [*call.args, *call.keywords]
    return sorted(given, key=source.start)


def _tail(source: SourceFile, node: Node, limit: int) -> tuple[int, int | None]:
    """Where an argument ends with its brackets, and where the comma after it ends."""
    end = source.end(node)
    for token in _TRIVIA.finditer(source.text, end, limit):
        if token[0] == ",":
            return end, token.end()
        if token[0] == ")":
            end = token.end()
    return end, None
