"""Reads a string built with `+`, `String.format` or a builder, and writes it without its values."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.interface import UnsureError
from codefix.recipes.java.names import Names, call_on, is_field, method
from codefix.recipes.java.source import (
    BLOCKS,
    LOOPS,
    JavaSource,
    check_uncommented,
    is_logged,
    statement_of,
)
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import ancestors, arguments, children, descendants, field, line, text

_BUILDERS = ("java.lang.StringBuilder", "java.lang.StringBuffer")
_CHARACTER = r"\\u+[0-9a-fA-F]{4}|\\[0-3][0-7]{2}|\\[0-7]{1,2}|\\\r\n|\\.|."
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "s": " ", "\n": "", "\r\n": ""}


class Hole(Struct, frozen=True):
    node: Node

    @property
    def code(self) -> str:
        return text(self.node)


class Piece(Struct, frozen=True):
    """A character of a literal, the whole text of a constant, or a value."""

    part: str | Hole
    operand: Node
    spelling: str | None = None  # a character's


class Built(Struct, frozen=True):
    expressions: dict[Node, list[Piece]]  # in the order in which they are joined
    variable: Node | None = None
    reads: Sequence[Node] = ()  # of the variable, while it may hold this text

    @property
    def parts(self) -> list[str | Hole]:
        return [piece.part for pieces in self.expressions.values() for piece in pieces]


def read(names: Names, value: Node) -> Built:
    """Everything that is put into the value, whether or not it always is."""
    variable = names.variable(field(value, "object") if method(value) == "toString" else value)
    if variable is None or is_field(variable) or not names.values(variable):
        return Built({value: list(_pieces(names, value))})
    values, reads = _while_held(names, variable, value)
    starts = set(map(_own_start, values))
    reads = [one for one in reads if one not in starts]
    expressions = [one for use in reads for one in _appended(use)]
    for one in values:
        made = next(descendants(one, "object_creation_expression"), None)
        if made and made.start_byte == one.start_byte and names.is_a(made, *_BUILDERS):
            expressions += [x for x in arguments(made) if x.type != "decimal_integer_literal"]
            expressions += _appended(made)
        else:
            expressions.append(one)
    expressions.sort(key=lambda one: one.start_byte)
    return Built({one: list(_pieces(names, one)) for one in expressions}, variable, reads)


def _while_held(names: Names, variable: Node, use: Node) -> tuple[list[Node], list[Node]]:
    """A variable's values and reads, less those of the texts that it holds earlier or later."""
    values, reads = names.values(variable), names.reads(variable)
    blocks = list(ancestors(use, *BLOCKS))
    resets = [one for one in values if _operator(one) != "+=" and _block(one) in blocks]
    earlier = [one for one in resets if one.end_byte <= use.start_byte]
    if not earlier or set(ancestors(earlier[-1], *LOOPS)) != set(ancestors(variable, *LOOPS)):
        return values, reads
    start, block = earlier[-1].start_byte, _block(earlier[-1])
    later = (one.end_byte for one in resets if one.start_byte > start and _block(one) == block)
    end = next(later, blocks[-1].end_byte)
    held = [one for one in values if start <= one.start_byte and one.end_byte < end]
    return held, [one for one in reads if start <= one.start_byte < end]


def _block(value: Node) -> Node | None:
    """The block that holds the statement of a variable's value, with no branch between."""
    statement = value.parent and value.parent.parent
    return statement.parent if statement else None


def _operator(value: Node) -> str:
    return "+=" if _own_start(value) else text(field(value.parent, "operator"))


def _own_start(value: Node) -> Node | None:
    """The second `sql` of `sql = sql + ...`, given the right side."""
    start, parent = _summands(value)[0], value.parent
    is_assigned = text(field(parent, "operator")) == "=" and field(parent, "right") == value
    return start if is_assigned and text(start) == text(field(parent, "left")) else None


def check_is_only_for(names: Names, built: Built, value: Node) -> None:
    """The text is to change, so it must be built in one way, and be read only here and by logs."""
    if built.variable is None:
        return
    name, (first, *later) = text(built.variable), built.expressions
    statements = list(map(statement_of, built.expressions))
    block = statements[0].parent
    is_in_order = statements[-1].end_byte <= value.start_byte and block in list(ancestors(value))
    is_one_way = all(one.parent == block for one in statements) and "=" not in map(_operator, later)
    is_extended = _operator(first) == "+=" or names.is_a(built.variable, *_BUILDERS)
    is_fresh = not is_extended or statement_of(built.variable).parent == block
    if not (is_in_order and is_one_way and is_fresh):
        raise UnsureError(f"`{name}` is built in branches or loops, or is changed after it is used")
    for use in built.reads:
        whole = call if (call := call_on(use)) and method(call) == "toString" else use
        if whole != value and not is_logged(whole) and not _is_only_appended_to(use):
            raise UnsureError(f"line {line(use)} also uses `{name}`, which would lose its values")


def rewritten(source: JavaSource, built: Built, texts: Sequence[str]) -> dict[Node, str]:
    """The code of each expression, given the new text of each part. Empty if nothing is left."""
    remaining = iter(texts)
    return {
        node: _code(source, node, [(piece, next(remaining)) for piece in pieces])
        for node, pieces in built.expressions.items()
    }


def splices(source: JavaSource, codes: dict[Node, str]) -> Iterator[Splice]:
    emptied = {node for node, code in codes.items() if not code}
    for node, code in codes.items():
        statement = statement_of(node) if not code else node
        if code:
            yield from [source.replace(node, code)] if code != text(node) else []
        elif all(one in emptied for one in codes if statement_of(one) == statement):
            yield source.remove_lines(statement)
        else:
            call = node.parent and node.parent.parent
            receiver = field(call, "object")
            assert call
            assert receiver
            yield Splice(receiver.end_byte, call.end_byte, "")


def _appended(builder: Node) -> Iterator[Node]:
    while (call := call_on(builder)) and method(call) == "append" and len(arguments(call)) == 1:
        yield from arguments(builder := call)


def _is_only_appended_to(use: Node) -> bool:
    calls = [one.parent.parent for one in _appended(use) if one.parent]
    return bool(calls and calls[-1] and calls[-1].parent == statement_of(use))


def _summands(node: Node) -> list[Node]:
    found = [node]
    while text(field(found[0], "operator")) == "+" and found[0].type == "binary_expression":
        found[:1] = children(found[0])
    return found


def _operands(node: Node) -> list[Node]:
    """Sums ahead of the first literal may be of numbers, and stay whole."""
    found = _summands(node)
    is_text = any(one.type == "string_literal" for one in found[:2]) or len(found) == 1
    return found if is_text or _own_start(node) or text(found[0]).isupper() else [node]


def _format(node: Node) -> list[Node]:
    """The template and the values, if the node formats a literal."""
    receiver = field(node, "object")
    given = arguments(node) if text(receiver) == "String" and method(node) == "format" else []
    given = [receiver, *arguments(node)] if receiver and method(node) == "formatted" else given
    return given if given and given[0].type == "string_literal" else []


def _pieces(names: Names, node: Node) -> Iterator[Piece]:
    if given := _format(node):
        yield from _formatted(given[0], given[1:])
        return
    start = _own_start(node)
    for operand in _operands(node):
        if operand == start:
            yield Piece("", operand)
        elif operand.type in ("string_literal", "character_literal"):
            spellings = re.findall(_CHARACTER, _inside(operand), re.DOTALL)
            yield from (Piece(_decoded(one), operand, one) for one in spellings)
        else:
            constant = constant_text(names, operand)
            yield Piece(Hole(operand) if constant is None else constant, operand)


def _formatted(template: Node, values: list[Node]) -> Iterator[Piece]:
    spellings = re.findall(f"%.|{_CHARACTER}", _inside(template), re.DOTALL)
    fields = [one for one in spellings if one[0] == "%" and one != "%%"]
    if len(fields) != len(values) or not {"%s", "%d"}.issuperset(fields):
        raise UnsureError("the format has more than plain `%s` and `%d`")
    holes = map(Hole, values)
    for one in spellings:
        plain = one.replace("%%", "%")
        yield Piece(next(holes) if one in fields else _decoded(plain), template, plain)


def constant_text(names: Names, node: Node, hops: int = 4) -> str | None:
    """The text of a literal, or of a final variable that is made of literals."""
    if node.type == "string_literal":
        return "".join(map(_decoded, re.findall(_CHARACTER, _inside(node), re.DOTALL)))
    variable = names.variable(node)
    values = names.values(variable) if variable and hops and is_final(variable) else []
    if len(values) != 1:
        return None
    texts = [constant_text(names, one, hops - 1) for one in _operands(values[0])]
    return None if None in texts else "".join(filter(None, texts))


def is_final(variable: Node) -> bool:
    modifiers = children(variable.parent and variable.parent.parent)[0]
    return modifiers.type == "modifiers" and "final" in text(modifiers).split()


def _quote(literal: Node) -> str:
    return '"""' if text(literal).startswith('"""') else text(literal)[0]


def _inside(literal: Node) -> str:
    return text(literal)[len(_quote(literal)) : -len(_quote(literal))]


def _decoded(spelling: str) -> str:
    if spelling[0] != "\\":
        return spelling
    if spelling[1] == "u":
        return chr(int(spelling[-4:], 16))
    rest = spelling[1:]
    return chr(int(rest, 8)) if rest.isdigit() else _ESCAPES.get(rest, rest)


def _code(source: JavaSource, node: Node, changes: list[tuple[Piece, str]]) -> str:
    if all(new == piece.part for piece, new in changes):
        return text(node)
    check_uncommented(node)
    spelled: dict[Node, str] = {}
    for piece, new in changes:
        if piece.spelling is None and isinstance(piece.part, str):
            if new != piece.part:
                raise UnsureError(f"the constant `{text(piece.operand)}` would have to change")
            continue
        kept = piece.spelling if new == piece.part and piece.spelling else new
        spelled[piece.operand] = spelled.get(piece.operand, "") + kept
    if given := _format(node):
        return _quote(given[0]) + spelled[given[0]] + _quote(given[0])
    code = _joined(source, _operands(node), spelled)
    return "" if code == text(_own_start(node)) else code


def _joined(source: JavaSource, operands: list[Node], spelled: dict[Node, str]) -> str:
    """Literals that a value stood between become one, unless a line ends between them."""
    code, gap, is_open = "", "", False
    for before, operand in zip([None, *operands], operands, strict=False):
        if text(operand).startswith('"""'):
            raise UnsureError("the statement joins a text block with values")
        if before and "\n" not in gap:
            gap = source.between(before.end_byte, operand.start_byte)
        inside = spelled.get(operand)
        if inside == "" or text(operand) == '""':
            continue
        inside = '\\"' if inside == '"' else inside  # it was a character
        if inside and is_open and ("\n" not in gap or not inside.strip("?);, ")):
            code = f'{code[:-1]}{inside}"'
        else:
            code += (gap if code else "") + (f'"{inside}"' if inside else text(operand))
        gap, is_open = "", bool(inside)
    return code
