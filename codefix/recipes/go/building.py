"""Follows a call's argument back to the statements that build its string."""

import re

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.go import strings
from codefix.recipes.go.source import GoSource, function_of, statement_of
from codefix.recipes.go.strings import Hole, Piece
from codefix.recipes.go.values import Expression, appended, assigned, is_written
from codefix.recipes.interface import UnsureError
from codefix.recipes.syntax import ancestors, children, descendants, field, text

_LOGGING = re.compile(r"(log|log/slog|github\.com/sirupsen/logrus)\.\w+|fmt\.Print(f|ln)?")


class Built(Struct, frozen=True):
    steps: dict[Node, list[Piece]]  # the expressions that are joined, in order
    statements: list[Node] = []  # those that hold them, if the argument is a variable
    logs: list[Node] = []  # the other mentions of that variable

    @property
    def pieces(self) -> list[Piece]:
        return [piece for pieces in self.steps.values() for piece in pieces]


def built_at(source: GoSource, argument: Node) -> list[Node]:
    """The expressions that an argument is, or that its local variable is given."""
    declared = source.names.declaration(text(argument), argument)
    if not declared or source.names.is_global(declared):
        return [argument]
    writes = [declared, *filter(is_written, source.names.mentions(declared))]
    return list(filter(None, (assigned(one) or appended(one) for one in writes))) or [argument]


def read_string(source: GoSource, argument: Node) -> Built:
    """Raises `UnsureError` unless its values could as well be read where the argument stands."""
    nodes = built_at(source, argument)
    steps = {one: strings.pieces_of(Expression(source, one)) for one in nodes}
    for node in nodes:
        strings.check_uncommented(node)
    if nodes == [argument]:
        return Built(steps)
    name, user = text(argument), statement_of(argument)
    declared = source.names.declaration(name, argument)
    assert declared is not None
    statements = list(filter(None, map(statement_of, nodes)))
    block = children(user.parent if user else None)
    is_straight = (
        user is not None
        and user.type != "for_statement"
        and statement_of(declared) == statements[0]
        and all(one in block[: block.index(user)] for one in statements)
        and all(map(_is_whole, statements, nodes))
        and all(text(field(one, "operator")) == "+=" for one in statements[1:])
    )
    if not user or not is_straight:
        raise UnsureError(f"`{name}` is built in branches, or away from its use")
    others = [one for one in source.names.mentions(declared) if one != argument]
    logs = [one for one in others if statement_of(one) not in statements]
    if len(others) - len(logs) >= len(statements) or not all(
        _is_logged(source, one) for one in logs
    ):
        raise UnsureError(f"`{name}` is used elsewhere too")
    for statement, pieces in zip(statements, steps.values(), strict=True):
        between = block[block.index(statement) + 1 : block.index(user)]
        for hole in (one for one in pieces if isinstance(one, Hole)):
            _check_is_steady(
                hole.value, [one for one in between if one not in statements], argument
            )
    return Built(steps, statements, logs)


def _is_whole(statement: Node, value: Node) -> bool:
    """Whether the statement does nothing but give this value to one variable."""
    lists = descendants(statement, "expression_list")
    return statement.end_byte == value.end_byte and all(len(children(one)) == 1 for one in lists)


def _is_logged(source: GoSource, mention: Node) -> bool:
    return any(_LOGGING.fullmatch(source.callee(one)) for one in ancestors(mention))


def _check_is_steady(value: Expression, between: list[Node], user: Node) -> None:
    """Raises `UnsureError` if the value may be another after these statements."""
    source = value.source
    names = [one for one in descendants(value.node, "identifier") if not _is_package(source, one)]
    is_plain = value.is_from_request or not any(descendants(value.node, "call_expression"))
    touched = {
        text(one)
        for statement in between
        for one in descendants(statement, "identifier")
        if is_written(one) or not (value.node.type == "identifier" or _is_logged(source, one))
    }
    declarations = [source.names.declaration(text(one), one) for one in names]
    is_hidden = declarations != [source.names.declaration(text(one), user) for one in names]
    is_shared = any(not one or function_of(one) != function_of(user) for one in declarations)
    if is_hidden or touched & set(map(text, names)) or (between and (is_shared or not is_plain)):
        raise UnsureError(f"`{value.code}` may change between building the string and its use")


def _is_package(source: GoSource, name: Node) -> bool:
    return bool(source.qualified(name.parent))
