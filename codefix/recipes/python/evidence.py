"""What the code shows about a value: where it comes from, its type, and whether it is logged."""

import ast
from collections.abc import Iterator

from codefix.recipes.python.names import NameIndex, last_name

_LOGGERS = {"print", "debug", "info", "warn", "warning", "error", "exception", "critical", "log"}
_TEXT_METHODS = {"strip", "lstrip", "rstrip", "lower", "upper", "format", "decode", "isoformat"}
_TEXT_FUNCTIONS = {"str", "input", "json.dumps"}


def is_logged(names: NameIndex, use: ast.AST, *, as_text: bool = False) -> bool:
    """Whether a use only prints the value. Without `as_text`, it must accept any type."""
    parent = names.parent[use]
    match parent:
        case ast.Call(function, _, keywords) if last_name(function) in _LOGGERS:
            files = (names.qualified(one.value) for one in keywords if one.arg == "file")
            return set(files) <= {"sys.stdout", "sys.stderr"}
        case ast.BinOp(left, ast.Mod()):
            passes = left is not use
        case ast.FormattedValue(format_spec=None) | ast.JoinedStr() | ast.Tuple():
            passes = True
        case ast.Call(ast.Attribute(ast.Constant(), "format")):
            passes = True
        case (
            ast.BinOp(op=ast.Add())
            | ast.Attribute(attr="strip")
            | ast.Call(ast.Attribute(attr="strip"))
        ):
            passes = as_text
        case _:
            passes = False
    return passes and is_logged(names, parent, as_text=as_text)


def sources(names: NameIndex, value: ast.expr) -> Iterator[ast.expr]:
    """A value, and what the file evidently sets it to: assignments, defaults, loops, branches."""
    seen, queue = {value}, [value]
    while queue:
        yield (node := queue.pop())
        found: list[ast.expr] = []
        match node:
            case ast.Name():
                found = names.assigned(node) + _defaults(names, node) + _items(names, node)
            case ast.Attribute(ast.Name("self")):
                found = names.fields.get(node.attr, [])
            case ast.Call(ast.Attribute(attr="get" | "getenv"), [_, default]):
                found = [default]
            case ast.IfExp():
                found = [node.body, node.orelse]
            case ast.BoolOp():
                found = node.values
        queue += [one for one in found if one not in seen]
        seen.update(found)


def texts(names: NameIndex, node: ast.expr) -> list[str]:
    """The string literals in an expression, and in what its names are set to."""
    parts = (part for part in ast.walk(node) if isinstance(part, ast.expr))
    reached = (one for part in parts for source in sources(names, part) for one in ast.walk(source))
    constants = (one.value for one in reached if isinstance(one, ast.Constant))
    return list(dict.fromkeys(value for value in constants if isinstance(value, str)))


def is_a(names: NameIndex, value: ast.expr, kind: type[str] | type[int], hops: int = 3) -> bool:
    """Whether the code shows that a value is of that type."""
    match value:
        case ast.Constant():
            return type(value.value) is kind
        case ast.JoinedStr():
            return kind is str
        case ast.Call(func=function):
            name = names.qualified(function)
            if kind is int:
                return name in ("int", "len")
            return name in _TEXT_FUNCTIONS or last_name(function) in _TEXT_METHODS
        case ast.Subscript(value=ast.Attribute(attr="args" | "form" | "GET" | "POST") as mapping):
            is_flasks = names.qualified(mapping.value) == "flask.request"
            return kind is str and (is_flasks or mapping.attr.isupper())
        case ast.Name() if hops and (bindings := names.bindings(value.id, value)):
            return all(_binds_a(names, binding, kind, hops - 1) for binding in bindings)
    return False


def _binds_a(names: NameIndex, binding: ast.AST, kind: type[str] | type[int], hops: int) -> bool:
    if isinstance(binding, ast.arg):
        return isinstance(binding.annotation, ast.Name) and binding.annotation.id == kind.__name__
    value = names.value_of(binding)
    return value is not None and is_a(names, value, kind, hops)


def _items(names: NameIndex, name: ast.Name) -> list[ast.expr]:
    """Returns the literal items that a loop assigns to the variable."""
    loops = (names.parent[binding] for binding in names.bindings(name.id, name))
    lists = (loop.iter for loop in loops if isinstance(loop, ast.For | ast.comprehension))
    return [item for one in lists for item in getattr(one, "elts", ())]


def _defaults(names: NameIndex, name: ast.Name) -> list[ast.expr]:
    for binding in names.bindings(name.id, name):
        if isinstance(given := names.parent[binding], ast.arguments):
            positional = (given.posonlyargs + given.args)[::-1]
            pairs = [
                *zip(positional, given.defaults[::-1], strict=False),
                *zip(given.kwonlyargs, given.kw_defaults, strict=True),
            ]
            return [default for one, default in pairs if one is binding and default]
    return []
