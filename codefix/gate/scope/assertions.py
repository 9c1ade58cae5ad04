"""Compares two versions of a Python test module, statement by statement.

An existing test may gain statements. It may not lose one, change one, or put one out of reach.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from codefix.gate.sources import (
    Function,
    describe,
    functions_in,
    is_docstring,
    own_nodes,
    shape,
    statements_in,
)

_ASSERTING = re.compile(r"assert.*|fail.*|raises|warns")


class _Step(Struct, frozen=True):
    node: ast.stmt
    within: tuple[ast.stmt, ...]  # the compound statements around it, inside its function


def count_checks(module: ast.Module) -> int:
    """Counts a module's tests and assertions together."""
    tests = sum(_is_test(function) for _, function in functions_in(module))
    return tests + sum(isinstance(n, ast.stmt) and _asserts(n) for n in ast.walk(module))


def weakened_python(before: ast.Module, after: ast.Module, *, is_reported: bool) -> Iterator[str]:
    # Of two definitions with one name, Python keeps the last, as these do.
    old, new = dict(functions_in(before)), dict(functions_in(after))
    for name, function in old.items():
        if not (_is_test(function) or any(_asserts(step.node) for step in _steps(function))):
            continue
        if name not in new:
            yield f"removes {name}"
        elif fault := _weakened(function, new[name], is_reported):
            yield f"{fault} {name}"
    kept = _bindings(after)
    for name, values in _bindings(before).items():
        is_guarded = name in old or not is_reported
        if is_guarded and kept.get(name) != values and (name in kept or name not in old):
            yield f"redefines {name}"


def _weakened(old: Function, new: Function, is_reported: bool) -> str | None:
    before, after = list(_steps(old)), list(_steps(new))

    def lost(steps: list[_Step]) -> bool:
        keys = [Counter(_key(step, is_reported) for step in side) for side in (steps, after)]
        return bool(keys[0] - keys[1])

    if lost([step for step in before if _asserts(step.node)]):
        return "removes or changes an assertion in"
    if _exits(after) > _exits(before):
        return "adds an early exit to"
    if is_reported:
        return None
    if lost(before) or _cases(old) - _cases(new) or type(old) is not type(new):
        return "rewrites the existing test"
    return "overwrites what is asserted in" if _overwrites(before, after) else None


def _steps(node: ast.stmt, within: tuple[ast.stmt, ...] = ()) -> Iterator[_Step]:
    for statement in statements_in(node):
        if not is_docstring(statement):
            yield _Step(statement, within)
        yield from _steps(statement, (*within, statement))


def _key(step: _Step, is_reported: bool) -> str:
    """Where a finding is being fixed, the calls inside a statement may change, and no more."""
    nodes = (*step.within, step.node)
    return repr([_outline(node) if is_reported else shape(node) for node in nodes])


def _outline(statement: ast.stmt) -> list[object]:
    outline: list[object] = []
    stack: list[ast.AST] = [statement]
    while stack:
        node = stack.pop()
        if isinstance(node, ast.Call) and not _is_asserting(node):
            outline.append("call")
        else:
            outline.append(describe(node))
            stack += [c for c in ast.iter_child_nodes(node) if not isinstance(c, ast.stmt)]
    return outline


def _overwrites(before: list[_Step], after: list[_Step]) -> bool:
    """Whether a new assignment comes between a value and the old assertion on it."""
    old = Counter(_key(step, False) for step in before)
    overwritten: set[str] = set()
    for step in after:
        if old[key := _key(step, False)] > 0:
            old[key] -= 1
            if _asserts(step.node) and overwritten & _names(step.node, ast.Load):
                return True
            overwritten -= _names(step.node, ast.Store)
        else:
            overwritten |= _names(step.node, ast.Store)
    return False


def _bindings(module: ast.Module) -> dict[str, list[str]]:
    """What the module's top level gives each name: expected values, and the tests themselves."""
    bindings: dict[str, list[str]] = {}
    for statement in module.body:
        if isinstance(statement, Function):
            bindings.setdefault(statement.name, []).append("function")
        elif isinstance(statement, ast.ClassDef):
            bindings.setdefault(statement.name, []).extend(["class", *map(shape, statement.bases)])
        elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.Delete):
            for name in _names(statement, ast.Store) | _names(statement, ast.Del):
                bindings.setdefault(name, []).append(shape(statement))
    return bindings


def _cases(function: Function) -> Counter[str]:
    """Its decorators. A list of parameters counts by its items, so that it can grow."""
    cases: Counter[str] = Counter()
    for decorator in function.decorator_list:
        for node in own_nodes(decorator, (ast.List,)):
            is_list = isinstance(node, ast.List)
            cases.update(
                map(shape, ast.iter_child_nodes(node)) if is_list else [repr(describe(node))]
            )
    return cases


def _names(statement: ast.stmt, use: type[ast.expr_context]) -> set[str]:
    return {
        n.id for n in own_nodes(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, use)
    }


def _exits(steps: list[_Step]) -> int:
    return sum(
        any(
            isinstance(n, ast.Return | ast.Break | ast.Continue | ast.Yield)
            for n in own_nodes(step.node)
        )
        for step in steps
        if not any(isinstance(outer, Function) for outer in step.within)
    )


def _is_test(function: Function) -> bool:
    return function.name.startswith("test")


def _asserts(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assert) or any(map(_is_asserting, own_nodes(statement)))


def _is_asserting(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            return bool(_ASSERTING.fullmatch(name))
    return False
