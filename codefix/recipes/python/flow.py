"""Follow a local variable between where it is built and where it is used."""

import ast
from collections.abc import Iterator

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import Names, last_name

Assignment = ast.Assign | ast.AnnAssign | ast.AugAssign

_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_LOGGERS = {"print", "debug", "info", "warn", "warning", "error", "exception", "critical", "log"}
_TEXT_METHODS = {"strip", "lstrip", "rstrip", "lower", "upper", "format", "decode", "isoformat"}
_TEXT_FUNCTIONS = {"str", "input", "json.dumps"}


def building(names: Names, use: ast.Name) -> list[Assignment]:
    """The assignment, and any `+=` after it, that surely give a variable its value at a use."""
    bindings = names.bindings(use.id, use)
    if any(names.scope[binding] is not names.scope[use] for binding in bindings):
        return []
    steps: list[Assignment] = []
    earlier = [one for one in bindings if _end(names.statement(one)) <= _start(use)]
    for binding in sorted(earlier, key=_start, reverse=True):
        step = names.parent[binding]
        if not isinstance(step, Assignment) or len(getattr(step, "targets", [0])) > 1:
            return []
        if steps and steps[0] not in names.block(step):
            return []
        steps.insert(0, step)
        if not isinstance(step, ast.AugAssign):
            return steps if _always_reaches(names, steps, use) else []
        if not isinstance(step.op, ast.Add):
            return []
    return []


def sole_building(module: Module, use: ast.Name) -> list[Assignment]:
    """Like `building`, for a value that may be changed because nothing else but a log reads it."""
    names = module.names
    steps = building(names, use)
    if not steps:
        raise UnsureError(
            f"`{use.id}` is not built in one straight run of code just before its use"
        )
    for other in names.reads(use.id, use):
        if other is use or is_logged(names, other):
            continue
        theirs = building(names, other)
        looped = any(isinstance(one, _LOOPS) for one in names.ancestors(steps[0]))
        ahead = names.scope[other] is names.scope[use] and _start(other) < _start(steps[0])
        if theirs[0] is steps[0] if theirs else looped or not ahead:
            raise UnsureError(f"`{use.id}` is also used on line {other.lineno}")
    for binding in names.bindings(use.id, use):
        step = names.parent[binding]
        if isinstance(step, ast.AugAssign) and _start(step) > _start(use):
            between = names.bindings(use.id, use)
            resets = (one for one in between if isinstance(names.parent[one], ast.Assign))
            if not any(_start(use) < _start(one) < _start(step) for one in resets):
                raise UnsureError(f"`{use.id}` is extended again on line {step.lineno}")
    return steps


def is_logged(names: Names, use: ast.expr) -> bool:
    """Whether a value is only printed there, in a way that works for any type."""
    parent = names.parent[use]
    match parent:
        case ast.FormattedValue(format_spec=None) | ast.JoinedStr() | ast.BinOp(op=ast.Mod()):
            return getattr(parent, "left", None) is not use and is_logged(names, parent)
        case ast.Call(func=ast.Attribute(value=ast.Constant(), attr="format")):
            return is_logged(names, parent)
    return isinstance(parent, ast.Call) and last_name(parent.func) in _LOGGERS


def sources(names: Names, value: ast.expr) -> Iterator[ast.expr]:
    """A value, and what the file evidently sets it to: assignments, defaults and branches."""
    seen, queue = {value}, [value]
    while queue:
        yield (node := queue.pop())
        found: list[ast.expr] = []
        match node:
            case ast.Name():
                found = names.assigned(node) + _defaults(names, node)
            case ast.IfExp():
                found = [node.body, node.orelse]
            case ast.BoolOp():
                found = node.values
        queue += [one for one in found if one not in seen]
        seen.update(found)


def is_a(names: Names, value: ast.expr, kind: type[str] | type[int], hops: int = 3) -> bool:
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
            return kind is str and last_name(mapping.value) == "request"
        case ast.Name() if hops and (bindings := names.bindings(value.id, value)):
            return all(_binds_a(names, binding, kind, hops - 1) for binding in bindings)
    return False


def _binds_a(names: Names, binding: ast.AST, kind: type[str] | type[int], hops: int) -> bool:
    if isinstance(binding, ast.arg):
        return isinstance(binding.annotation, ast.Name) and binding.annotation.id == kind.__name__
    value = names.value_of(binding)
    return value is not None and is_a(names, value, kind, hops)


def _defaults(names: Names, name: ast.Name) -> list[ast.expr]:
    for binding in names.bindings(name.id, name):
        if isinstance(given := names.parent[binding], ast.arguments):
            positional = (given.posonlyargs + given.args)[::-1]
            pairs = [
                *zip(positional, given.defaults[::-1], strict=False),
                *zip(given.kwonlyargs, given.kw_defaults, strict=True),
            ]
            return [default for one, default in pairs if one is binding and default]
    return []


def _always_reaches(names: Names, steps: list[Assignment], use: ast.Name) -> bool:
    block = names.block(steps[0])
    bindings = names.bindings(use.id, use)
    for ancestor in names.ancestors(use):
        # A statement that holds the use and binds the name may bind it first, or on a later turn.
        inside = [one for one in bindings if ancestor in names.ancestors(one)]
        if isinstance(ancestor, _LOOPS) and inside:
            return False
        heads = any(names.statement(one) is ancestor for one in inside)
        if heads and not isinstance(ancestor, Assignment):
            return False
        if ancestor in block:
            return all(step.value for step in steps)
    return False


def _start(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _end(node: ast.stmt) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0
