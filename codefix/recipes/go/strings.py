"""Takes apart a string that Go code builds with `+` and `fmt.Sprintf`, and writes it again."""

import json
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from tree_sitter import Node

from codefix.recipes.go.layout import spaced
from codefix.recipes.go.source import GoSource
from codefix.recipes.go.values import STRINGS, Expression, assigned
from codefix.recipes.interface import UnsureError
from codefix.recipes.syntax import arguments, children, descendants, field, text

_CHARACTER = re.compile(r"\\.|\r\n|.", re.DOTALL)
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "\\\\": "\\", '\\"': '"'}
_ESCAPING = re.compile(r"escap|quot|replace|saniti|slashes", re.IGNORECASE)


class Text(Struct, frozen=True):
    """One character of a literal, or a whole constant."""

    value: str
    spelling: str
    quote: str  # none for a constant
    starts_line: bool = False  # it begins an operand that stands on a new line


class Hole(Struct, frozen=True):
    value: Expression
    verb: str = ""  # none for an operand of `+`

    @property
    def code(self) -> str:
        return self.value.code

    @property
    def is_string(self) -> bool:
        return not self.verb or (self.verb != "%d" and self.value.type == "string")

    @property
    def is_harmless(self) -> bool:
        """Whether it is of a type that holds no syntax, or is a choice among constants."""
        if self.integer or self.value.type in ("bool", "float32", "float64", "time.Time"):
            return True
        return all(constant(one) is not None for one in self.value.origins())

    @property
    def integer(self) -> Expression | None:
        """The integer that is written here, if it is one."""
        if self.verb == "%d" or (self.verb == "%v" and self.value.is_integer):
            return self.value
        if self.is_string and self.value.member == "strconv.Itoa":
            return self.value.at(arguments(self.value.node)[0])
        return None


Piece = Text | Hole


def pieces_of(string: Expression) -> list[Piece]:
    return list(_pieces(string, starts_line=False))


def parts_of(pieces: Sequence[Piece]) -> list[str | Hole]:
    return [one.value if isinstance(one, Text) else one for one in pieces]


def constant(string: Expression) -> str | None:
    """Its text, if it is made of literals and constants alone."""
    parts = parts_of(pieces_of(string))
    return None if any(isinstance(one, Hole) for one in parts) else "".join(map(str, parts))


def rewritten(
    source: GoSource, string: Node, pieces: Sequence[Piece], texts: Sequence[str], *, is_tight: bool
) -> str:
    """The string's code once each piece has a new text, in the quotes and lines that it had."""
    kept: list[Text] = []
    quote, starts_line = '"', False
    for piece, new in zip(pieces, texts, strict=True):
        if isinstance(piece, Text):
            quote, starts_line = piece.quote or quote, starts_line or piece.starts_line
            if not piece.quote and new != piece.value:
                raise UnsureError(f"the constant `{piece.spelling}` would have to change")
        if isinstance(piece, Text) and new == piece.value:
            kept.append(Text(new, piece.spelling, piece.quote, starts_line))
        elif new:
            kept.append(Text(new, new, quote, starts_line))
        starts_line = starts_line and not new
    plus = "+" if is_tight else " + "
    new_line = f"{plus.rstrip()}{source.newline}{source.indentation(string)}\t"
    code = ""
    for before, one in zip([None, *kept], kept, strict=False):
        if before and (one.starts_line or one.quote != before.quote or not one.quote):
            code += before.quote + (new_line if one.starts_line else plus) + one.quote
        code += one.spelling if before else one.quote + one.spelling
    return code + kept[-1].quote if kept else '""'


def joined(source: GoSource, parts: Sequence[str | Hole], at: Node) -> str:
    """Code for these parts as one string, among a call's several arguments."""
    holes = [one for one in parts if isinstance(one, Hole)]
    values = [spaced(one.value.node, is_tight=True) for one in holes]
    if all(one.is_string for one in holes):
        codes = iter(values)
        return "+".join(_quoted(one) if isinstance(one, str) else next(codes) for one in parts)
    verbs = (one.replace("%", "%%") if isinstance(one, str) else one.verb or "%s" for one in parts)
    fmt = source.reference("fmt", at).name  # which the verbs show to be imported
    return f"{fmt}.Sprintf({', '.join([_quoted(''.join(verbs)), *values])})"


def is_escaped(value: Expression) -> bool:
    """Whether something on the value's way escapes it, or puts quotes into it."""
    nodes = [node for one in value.trail() for node in descendants(one.node)]
    has_quote = any(one.type in STRINGS and "'" in text(one) for one in nodes)
    return has_quote or any(_ESCAPING.search(text(field(one, "function"))) for one in nodes)


def check_uncommented(node: Node) -> None:
    if any(descendants(node, "comment")):
        raise UnsureError("a comment inside the code would be lost; move it")


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _pieces(string: Expression, *, starts_line: bool) -> Iterator[Piece]:
    node = string.node
    if node.type in STRINGS:
        quote, inside = string.code[0], string.code[1:-1]
        found = _CHARACTER.findall(inside) if quote == '"' else re.findall(r"(?s)\r\n|.", inside)
        for index, one in enumerate(found):
            if len(one) > 1 and one != "\r\n" and one not in _ESCAPES:
                raise UnsureError(f"the text has the escape `{one}`; write the character itself")
            yield Text(_ESCAPES.get(one, one[-1]), one, quote, starts_line and not index)
    elif node.type == "binary_expression" and text(field(node, "operator")) == "+":
        left, right = children(node)
        is_broken = left.end_point[0] != right.start_point[0]
        yield from _pieces(Expression(string.source, left, string.steps), starts_line=starts_line)
        yield from _pieces(Expression(string.source, right, string.steps), starts_line=is_broken)
    elif string.source.callee(node) == "fmt.Sprintf" and arguments(node)[0].type in STRINGS:
        yield from _formatted(string, starts_line=starts_line)
    elif (value := _named_constant(string)) is not None:
        yield Text(value, string.code, "", starts_line)
    else:
        yield Hole(string)


def _formatted(call: Expression, *, starts_line: bool) -> Iterator[Piece]:
    template, *given = map(call.at, arguments(call.node))
    characters = _pieces(template, starts_line=starts_line)
    for one in characters:
        if not isinstance(one, Text) or one.value != "%":
            yield one
            continue
        verb = "%" + "".join(map(str, parts_of([next(characters, one)])))
        if verb == "%%":
            yield one
        elif verb not in ("%s", "%v", "%d") or not given or given[0].code.endswith("..."):
            raise UnsureError(f"a value is formatted with `{verb}`, which changes its text")
        elif verb != "%d" and (value := constant(given[0])) is not None:
            yield Text(value, given.pop(0).code, "")
        else:
            yield Hole(given.pop(0), verb)
    if given:
        raise UnsureError("the format has more values than verbs")


def _named_constant(name: Expression) -> str | None:
    declared = name.declaration
    spec = declared.node.parent if declared else None
    if not declared or not spec or spec.type != "const_spec" or field(spec, "type"):
        return None
    value = assigned(declared.node)
    return constant(declared.at(value)) if value else None
