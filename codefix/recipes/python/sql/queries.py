"""Tie the call that runs a statement to the expressions that build it."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeGuard

from msgspec import Struct

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import strings
from codefix.recipes.python.flow import Step
from codefix.recipes.python.module import Module
from codefix.recipes.python.source import Splice, begins, ends
from codefix.recipes.python.strings import Hole, Literal, Piece

_METHODS = ("execute", "executemany", "executescript", "raw")
_TEXT = ("sqlalchemy.text", "sqlalchemy.sql.text", "sqlalchemy.sql.expression.text")
_LOOKS_LIKE_SQL = re.compile(r"\b(select|insert|update|delete|where|values|and)\b", re.IGNORECASE)


class BuiltQuery(Struct, frozen=True):
    parts: dict[ast.expr, list[Literal]]  # the expressions that make up the statement, in order
    steps: Sequence[Step] = ()  # the assignments that gather its values, if the call does not
    variable: str = ""
    cleanup: Sequence[Splice] = ()

    @property
    def literals(self) -> list[Literal]:
        return [literal for part in self.parts.values() for literal in part]

    @property
    def pieces(self) -> list[Piece]:
        return [piece for literal in self.literals for piece in literal.pieces]


def places(module: Module) -> Iterator[ast.expr]:
    """Bandit points at the string that is built, and other scanners at the call that runs it."""
    yield from filter(is_execution, module.calls)
    for node in module.names.nodes:
        is_whole = strings.is_built(node) and not strings.is_built(module.names.parent[node])
        if (
            is_whole
            and isinstance(node, ast.expr)
            and _LOOKS_LIKE_SQL.search(module.source.of(node))
        ):
            yield node


def builders(module: Module, place: ast.expr) -> list[ast.expr]:
    """The expressions that build what a call runs, which may be far from it."""
    with suppress(UnsureError):
        return list(query_of(module, place).parts) if is_execution(place) else []
    return []


def is_execution(node: ast.AST) -> TypeGuard[ast.Call]:
    match node:
        case ast.Call(func=ast.Attribute(attr=method), args=[_, *_]):
            return method in _METHODS
    return False


def is_text_clause(module: Module, node: ast.AST) -> bool:
    """Whether the node is SQLAlchemy's `text(...)`."""
    match node:
        case ast.Call(function, [_]):
            return module.names.qualified(function) in _TEXT
    return False


def execution_of(module: Module, built: ast.expr) -> ast.Call | None:
    """The call that runs a built string."""
    names = module.names
    uses: list[ast.expr] = [built]
    match step := names.parent[built]:
        case (
            ast.Assign([ast.Name() as target])
            | ast.AnnAssign(ast.Name() as target)
            | ast.AugAssign(ast.Name() as target)
        ):
            variable = module.variable(target)
            uncertain = (use for use in variable.uncertain if begins(use) > ends(step))
            uses = [*variable.uses[step], *uncertain]
    for use in uses:
        sql = parent if is_text_clause(module, parent := names.parent[use]) else use
        if is_execution(call := names.parent[sql]) and call.args[0] is sql:
            return call
    return None


def query_of(module: Module, call: ast.Call) -> BuiltQuery:
    sql = _unwrapped(module, call.args[0])
    if isinstance(sql, ast.Name):
        steps = module.variable(sql).sole_steps(sql, stays_text=True)
        parts = {
            step.value: strings.parse_string(module, step.value) for step in steps if step.value
        }
        return BuiltQuery(parts, steps, sql.id)
    template = strings.template_of(sql)
    if isinstance(template, ast.Name):
        match module.variable(template).sole_steps(template, stays_text=True):
            case [ast.Assign(value=text)] if strings.is_literal(text):
                cleanup = [module.source.replace(sql, template.id)]
                return BuiltQuery({text: strings.fill(module, text, sql)}, cleanup=cleanup)
        raise UnsureError(f"`{template.id}` is formatted in several rounds; build it in one")
    return BuiltQuery({sql: strings.parse_string(module, sql)})


def _unwrapped(module: Module, sql: ast.expr) -> ast.expr:
    return sql.args[0] if isinstance(sql, ast.Call) and is_text_clause(module, sql) else sql


def values_can_move(module: Module, query: BuiltQuery, call: ast.Call) -> bool:
    """Whether the values are the same at the call as where the statement is built."""
    if not query.steps:
        return True
    names, first = module.names, query.steps[0]
    block = names.block(first)
    holder = next(
        one
        for one in names.ancestors(call)
        if isinstance(one, ast.stmt) and names.block(one) is block
    )
    start = block.index(first)
    if block[start : start + len(query.steps) + 1] == [*query.steps, names.statement(call)]:
        return names.scope[call] is names.scope[first] and not isinstance(holder, ast.While)
    for hole in (piece for piece in query.pieces if isinstance(piece, Hole)):
        if not isinstance(hole.value, ast.Name):
            return False
        for binding in names.bindings(hole.value.id, call):
            if begins(first) <= begins(binding) < ends(holder):
                return False
    return True
