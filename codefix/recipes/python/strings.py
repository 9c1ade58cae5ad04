"""Take apart a string built with `%`, `+`, `.format` or an f-string, into text and holes."""

import ast
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import last_name
from codefix.recipes.python.source import parse_expression
from codefix.recipes.python.tracing import trail

_TOKEN = re.compile(
    r"""#[^\r\n]*|(?P<prefix>[a-zA-Z]*)(?P<quote>'''|\"\"\"|'|")(?P<body>(?:\\.|[^\\])*?)(?P=quote)""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:\r\n|N\{[^}]*\}|x..|u.{4}|U.{8}|[0-7]{1,3}|[\r\n\\'\"abfnrtv])")
_PERCENT_FIELD = re.compile(r"%(?:\((?P<key>\w+)\))?(?P<type>[sdi])")
_FORMAT_FIELD = re.compile(r"\{(?P<key>\w*)(?P<path>(?:\.\w+)*)(?:!s)?(?::(?P<type>[sd]?))?\}")
_F_STRING_FIELD = re.compile(r"\{(?P<code>[^{}]*?)(?:!s)?(?::(?P<type>[sd]?))?\}")
_NOT_LISTED = "the values are not listed one by one beside the string"
_FORMATTED = "a value is formatted with a width, a precision or `repr`, which would be lost"


class Char(Struct, frozen=True):
    value: str  # empty for a backslash that joins two lines
    spelling: str


class Hole(Struct, frozen=True):
    """A place in a built string where a value is interpolated."""

    value: ast.expr
    code: str
    is_text: bool = False  # the way it is added works only for a string
    is_integer: bool = False  # it is formatted as one


Piece = Char | Hole


class Literal(Struct, frozen=True):
    """One pair of quotation marks in the source, with the holes in it or next to it."""

    start: int
    end: int
    prefix: str
    quote: str
    pieces: list[Piece]


def parts(pieces: Iterable[Piece]) -> list[str | Hole]:
    return [piece if isinstance(piece, Hole) else piece.value for piece in pieces]


def is_built(node: ast.AST) -> bool:
    match node:
        case ast.JoinedStr() | ast.Call(func=ast.Attribute(ast.Constant(str()), "format")):
            return True
        case ast.BinOp(op=ast.Add() | ast.Mod()):
            return any(is_literal(side) or is_built(side) for side in (node.left, node.right))
    return False


def is_literal(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def has_f_string(node: ast.AST) -> bool:
    return any(isinstance(one, ast.JoinedStr) for one in ast.walk(node))


def template_of(node: ast.expr) -> ast.expr | None:
    """The left side of `%` or `.format`."""
    match node:
        case ast.BinOp(left, ast.Mod()) | ast.Call(func=ast.Attribute(left, "format")):
            return left
    return None


def parse_string(module: Module, node: ast.expr) -> list[Literal]:
    literals: list[Literal] = []
    leading: list[Piece] = []
    for term in _terms(node):
        template = template_of(term)
        if is_literal(term) or isinstance(term, ast.JoinedStr):
            literals += _literals(module, term)
        elif template and is_literal(template):
            literals += fill(module, template, term)
        elif is_built(term):
            raise UnsureError("the string is formatted in several rounds; build it in one")
        else:
            hole = Hole(term, _code(module, term), is_text=True)
            (literals[-1].pieces if literals else leading).append(hole)
    if not literals:
        raise UnsureError("the whole string comes from elsewhere; fix it where it is built")
    literals[0].pieces[:0] = leading
    return literals


def fill(module: Module, template: ast.expr, formatting: ast.expr) -> list[Literal]:
    """The literals of a template, with the values that `%` or `.format` gives it."""
    values = _values(module, formatting)
    by_percent = isinstance(formatting, ast.BinOp)
    field, marks = (_PERCENT_FIELD, "%") if by_percent else (_FORMAT_FIELD, "{}")
    keys: list[str] = []

    def hole(match: re.Match[str]) -> Hole:
        key = match["key"] or str(sum(map(str.isdigit, keys)))
        keys.append(key)
        path = match.groupdict().get("path") or ""
        is_integer = match["type"] in ("d", "i")
        if values is None and key.isidentifier():
            return Hole(_parsed(module, key + path, formatting), key + path, is_integer=is_integer)
        if values is None or key not in values:
            raise UnsureError(_NOT_LISTED)
        value = values[key]
        if keys.count(key) > 1 and any(isinstance(one, ast.Call) for one in ast.walk(value)):
            raise UnsureError("a computed value is used twice; put it in a variable")
        code = _code(module, value)
        if path:
            code = operand(value, code) + path
            value = _parsed(module, code, formatting)
        return Hole(value, code, is_integer=is_integer)

    literals = _literals(module, template)
    for literal in literals:
        found = _fields([one for one in literal.pieces if isinstance(one, Char)], field, marks)
        literal.pieces[:] = [one if isinstance(one, Char) else hole(one) for one in found]
    if values is not None and set(keys) != set(values):
        raise UnsureError("the string does not use every value that it is given")
    return literals


def operand(node: ast.expr, code: str) -> str:
    tight = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant, ast.JoinedStr)
    return code if isinstance(node, tight) else f"({code})"


def _code(module: Module, node: ast.expr) -> str:
    if isinstance(node, ast.Starred | ast.NamedExpr | ast.Yield | ast.Tuple | ast.List):
        raise UnsureError(_NOT_LISTED)
    return module.source.of(node)


def _terms(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _terms(node.left) + _terms(node.right)
    return [node]


def _parsed(module: Module, code: str, inside: ast.expr) -> ast.expr:
    value = parse_expression(code)
    module.names.adopt(value, inside)
    return value


def _values(module: Module, formatting: ast.expr) -> dict[str, ast.expr] | None:
    """The values by their number or key. None if they are the local variables."""
    match formatting:
        case (
            ast.BinOp(right=ast.Call(ast.Name("locals")))
            | ast.Call(args=[], keywords=[ast.keyword(None, ast.Call(ast.Name("locals")))])
        ):
            return None
        case ast.BinOp(right=ast.Dict(keys, values)):
            names = (str(key.value) if isinstance(key, ast.Constant) else "" for key in keys)
            return dict(zip(names, values, strict=True))
        case ast.BinOp(right=ast.Tuple(values)):
            return {str(index): value for index, value in enumerate(values)}
        case ast.BinOp(right=value):
            for owner, source in trail(module, value):
                is_rest = getattr(owner.names.parent[source], "vararg", None) is source
                is_call = isinstance(source, ast.Call) and last_name(source.func) == "tuple"
                if isinstance(source, ast.Tuple) or is_rest or is_call:
                    raise UnsureError(_NOT_LISTED)
            return {"0": value}
    assert isinstance(formatting, ast.Call)
    numbered = {str(index): value for index, value in enumerate(formatting.args)}
    return numbered | {one.arg or "": one.value for one in formatting.keywords}


def _literals(module: Module, node: ast.expr) -> list[Literal]:
    """The literals that stand side by side in one string."""
    source = module.source
    literals = []
    for token in _TOKEN.finditer(source.text, source.start(node), source.end(node)):
        if token["quote"]:
            prefix = token["prefix"].lower()
            chars = list(_chars(token["body"], raw="r" in prefix))
            pieces = _interpolated(module, chars, node) if "f" in prefix else list[Piece](chars)
            kept = re.sub("[fF]", "", token["prefix"])
            literals.append(Literal(*token.span(), kept, token["quote"], pieces))
    holes = [one.value for literal in literals for one in literal.pieces if isinstance(one, Hole)]
    fields = [one.value for one in getattr(node, "values", ()) if not is_literal(one)]
    if list(map(ast.dump, holes)) != list(map(ast.dump, fields)):
        raise UnsureError("an expression in the f-string is too involved; put it in a variable")
    return literals


def _chars(body: str, *, raw: bool) -> Iterator[Char]:
    at = 0
    while at < len(body):
        if not raw and (escape := _ESCAPE.match(body, at)):
            char = Char(ast.literal_eval(parse_expression(f'"{escape[0]}"')), escape[0])
        elif body[at] == "\r":
            char = Char("\n", "\r\n" if body.startswith("\r\n", at) else "\r")
        else:
            char = Char(body[at], body[at])
        yield char
        at += len(char.spelling)


def _fields(
    chars: list[Char], field: re.Pattern[str], marks: str
) -> Iterator[Char | re.Match[str]]:
    text = "".join(char.value or "\0" for char in chars)
    at = 0
    while at < len(text):
        if text[at] not in marks or text.startswith(text[at] * 2, at):
            yield chars[at]
            at += 2 if text[at] in marks else 1
        elif match := field.match(text, at):
            yield match
            at = match.end()
        else:
            raise UnsureError(_FORMATTED)


def _interpolated(module: Module, chars: list[Char], string: ast.expr) -> list[Piece]:
    pieces: list[Piece] = []
    for found in _fields(chars, _F_STRING_FIELD, "{}"):
        if isinstance(found, Char):
            pieces.append(found)
            continue
        try:
            value = _parsed(module, code := found["code"].strip(), string)
        except (SyntaxError, ValueError):
            raise UnsureError(_FORMATTED) from None
        if isinstance(value, ast.NamedExpr | ast.Tuple):
            raise UnsureError("an expression in the f-string is too involved; put it in a variable")
        pieces.append(Hole(value, code, is_integer=found["type"] == "d"))
    return pieces
