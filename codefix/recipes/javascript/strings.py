"""Reads a string that is built with templates, `+` and a local variable, and writes strings."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.interface import UnsureError
from codefix.recipes.javascript import evidence
from codefix.recipes.javascript import expressions as js
from codefix.recipes.javascript.scopes import Variable
from codefix.recipes.javascript.script import Script
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import ancestors, children, descendants, field, text

_LOGS = re.compile(r"(console|(this\.)?log(ger)?)\.(log|debug|info|warn|error|trace)|debug")
_OPERANDS = (*js.NAMES, *js.STRINGS, *js.CALLS, "member_expression", "subscript_expression")


class Value(Struct, frozen=True):
    node: Node
    is_added: bool  # with `+`, which asks an object for its `valueOf` and not its `toString`

    @property
    def code(self) -> str:
        return text(self.node)


class _Piece(Struct, frozen=True):
    part: str | Value
    spelling: str
    operand: Node


class Built(Struct, frozen=True):
    """The string that a call is given."""

    argument: Node
    expressions: list[Node]  # the argument, or all that is written to its variable
    variable: Variable | None
    pieces: list[list[_Piece]]  # of each expression

    @property
    def parts(self) -> list[str | Value]:
        return [piece.part for pieces in self.pieces for piece in pieces]

    @property
    def values(self) -> list[Value]:
        return [part for part in self.parts if isinstance(part, Value)]

    def respelled(self, script: Script, texts: Sequence[str]) -> list[Splice]:
        """Give each part its new text, and keep the spelling and the lines of the rest."""
        new, splices = iter(texts), []
        for expression, pieces in zip(self.expressions, self.pieces, strict=True):
            changes = [(piece, next(new)) for piece in pieces]
            if any(piece.part != changed for piece, changed in changes):
                splices.append(script.replace(expression, _respelled(script, changes)))
        return splices

    def check_can_move(self, script: Script) -> None:
        """Raises `UnsureError` unless the call could read the values, and is the only user."""
        if self.variable is None:
            return
        name, writes = text(self.argument), self.variable.writes
        statements = [write.site.parent for write in writes]
        block = statements[0].parent if statements[0] else None
        is_straight = block in [*ancestors(self.argument)] and all(
            statement
            and statement.parent == block
            and write.site.end_byte <= self.argument.start_byte
            for write, statement in zip(writes, statements, strict=True)
        )
        starts = [one for one in writes if one.value]
        if (
            not is_straight
            or starts != [one for one in writes if one.value or _added(one.site)][:1]
        ):
            raise UnsureError(f"`{name}` is built in branches or steps; collect its values as well")
        for read in self.variable.reads:
            if read != self.argument and not any(map(_is_log, ancestors(read, *js.CALLS))):
                raise UnsureError(f"line {script.lines_of(read)[0]} reads `{name}` too")
        for value in self.values:
            is_in_scope = all(
                script.scopes.lookup(text(one), self.argument) is script.scopes.variable(one)
                for one in descendants(value.node, "identifier")
            )
            is_same = evidence.is_settled(script, value.node) or self._is_used_at_once(script)
            if not (is_in_scope and is_same):
                raise UnsureError(
                    f"`{value.code}` may change between building `{name}` and its use"
                )

    def _is_used_at_once(self, script: Script) -> bool:
        """Whether nothing with an effect runs between the first write and the call."""
        assert self.variable is not None
        start, end = self.expressions[0].end_byte, self.argument.start_byte
        if any(
            one.start_byte > start for one in ancestors(self.argument, *js.FUNCTIONS, *js.LOOPS)
        ):
            return False
        own = {write.site for write in self.variable.writes}
        return all(
            _is_log(one) or own.intersection([one, *ancestors(one)])
            for one in script.nodes(
                *js.CALLS, *js.ASSIGNMENTS, "await_expression", "yield_expression"
            )
            if start <= one.start_byte and one.end_byte <= end
        )


def read(script: Script, argument: Node, *, with_constants: bool = False) -> Built:
    """`with_constants` takes a name that only ever holds one literal for its text."""
    argument = js.inner(argument)
    variable, expressions = script.scopes.variable(argument), [argument]
    written = [one.value or _added(one.site) for one in variable.writes] if variable else []
    if (
        variable
        and any(written)
        and not any(one.steps or one.is_parameter for one in variable.writes)
    ):
        expressions = [js.inner(one) for one in written if one]
    else:
        variable = None
    pieces = [
        [piece for operand in _operands(one) for piece in _pieces(script, operand, with_constants)]
        for one in expressions
    ]
    return Built(argument, expressions, variable, pieces)


def built_at(script: Script, call: Node) -> list[Node]:
    """Where the string that a call is given first was put together."""
    return read(script, js.arguments(call)[0]).expressions


def spell(script: Script, parts: Sequence[str | Value]) -> str:
    """An expression that gives the string which these parts made."""
    values = [part for part in parts if isinstance(part, Value)]
    if not values:
        return quoted("".join(map(str, parts)), script.quote)
    is_lone, first = len(parts) == 1, values[0]
    if is_lone and evidence.is_text(script, first.node):
        return first.code
    if is_lone and (not first.is_added or _is_from_request(script, first)):
        return f"String({text(_unbracketed(first.node))})"
    if not any(value.is_added for value in values):
        inside = (quoted(p, "`")[1:-1] if isinstance(p, str) else f"${{{p.code}}}" for p in parts)
        return f"`{''.join(inside)}`"
    has_text = any(isinstance(part, str) for part in parts[:2])
    return " + ".join(
        quoted(part, script.quote) if isinstance(part, str) else _operand(part)
        for part in (parts if has_text else ["", *parts])
    )


def quoted(value: str, quote: str) -> str:
    is_plain = all(char.isprintable() or char.isascii() for char in value)
    inside = json.dumps(value, ensure_ascii=not is_plain)[1:-1].replace('\\"', '"')
    inside = inside.replace(quote, "\\" + quote)
    return quote + (inside.replace("${", "\\${") if quote == "`" else inside) + quote


def _is_from_request(script: Script, value: Value) -> bool:
    return all(map(evidence.is_request, evidence.sources(script, value.node)))


def _unbracketed(node: Node) -> Node:
    inside = children(node)[0] if node.type == "parenthesized_expression" else node
    return node if inside.type == "sequence_expression" else inside


def _operand(value: Value) -> str:
    return value.code if value.is_added or value.node.type in _OPERANDS else f"({value.code})"


def _added(site: Node) -> Node | None:
    return field(site, "right") if text(field(site, "operator")) == "+=" else None


def _is_log(node: Node) -> bool:
    return node.type in js.CALLS and bool(_LOGS.fullmatch(text(js.callee(node))))


def _operands(node: Node) -> list[Node]:
    """Until it meets a string, `+` may add numbers, so that much stays one operand."""
    spine = [node]
    while spine[-1].type == "binary_expression" and text(field(spine[-1], "operator")) == "+":
        spine.append(children(spine[-1])[0])
    spine.reverse()
    operands = [spine[0], *(children(one)[-1] for one in spine[1:])]
    first = next((at for at, one in enumerate(operands) if one.type in js.STRINGS), len(operands))
    return [spine[first - 1], *operands[first:]] if first else operands


def _pieces(script: Script, operand: Node, with_constants: bool) -> Iterator[_Piece]:
    def piece(node: Node, spelling: str) -> _Piece:
        variable = script.scopes.variable(node) if with_constants else None
        constant = js.literal(variable.value) if variable else None
        return _Piece(constant or Value(node, is_added=node == operand), spelling, operand)

    if operand.type not in js.STRINGS:
        yield piece(operand, text(operand))
        return
    done = operand.start_byte + 1
    for hole in (*(one for one in children(operand) if one.type == "template_substitution"), None):
        spelling = script.between(done, hole.start_byte if hole else operand.end_byte - 1)
        yield from (_Piece(*character, operand) for character in js.characters(spelling))
        if hole:
            yield piece(children(hole)[0], text(hole))
            done = hole.end_byte


def _respelled(script: Script, changes: list[tuple[_Piece, str]]) -> str:
    """Operands that come to stand side by side on a line become one string."""
    runs: list[tuple[str, str, str]] = []  # what stands before it, its quote and its content
    line_break, last = "", changes[0][0].operand
    for operand, group in groupby(changes, lambda change: change[0].operand):
        own = list(group)
        gap, last = script.between(last.end_byte, operand.start_byte), operand
        if "/" in line_break + gap and (line_break or "\n" not in gap):
            raise UnsureError("a comment stands where the string would be joined; move it")
        line_break = gap if "\n" in gap else line_break
        content = "".join(one.spelling if one.part == new else new for one, new in own)
        if operand.type in js.STRINGS:
            quote = text(operand)[0]
        else:
            is_kept = own[0][0].part == own[0][1]
            quote = "" if is_kept else (runs and runs[-1][1]) or script.quote
        needs_line = line_break and ("/" in line_break or re.search(r"[^\W\d]", content))
        if content and runs and quote and quote == runs[-1][1] and not needs_line:
            runs[-1] = (*runs[-1][:2], runs[-1][2] + content)
            line_break = line_break if operand.type not in js.STRINGS else ""
        elif content:
            runs.append(((line_break or " + ") if runs else "", quote, content))
            line_break = ""
    if "/" in line_break:
        raise UnsureError("a comment stands where the string would be joined; move it")
    return "".join(gap + _requoted(script, quote, content) for gap, quote, content in runs)


def _requoted(script: Script, quote: str, content: str) -> str:
    """Linters object to a template that could be a plain string."""
    if quote == "`" and not re.search(rf"[\r\n\\{script.quote}]|\$\{{", content):
        quote = script.quote
    return quote + content + quote
