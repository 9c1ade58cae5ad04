"""Write a built string back as a constant, on the lines and in the quotes that it had."""

import ast
import re
from collections.abc import Sequence

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.module import Module
from codefix.recipes.python.source import Splice, parse, parse_expression
from codefix.recipes.python.spelling import spell
from codefix.recipes.python.strings import Char, Literal

_STRING = re.compile(r"""'[^'\n]*'|"[^"\n]*\"""")


def constant(
    module: Module, node: ast.expr, literals: Sequence[Literal], contents: Sequence[list[Char]]
) -> Splice:
    """Replace an expression with its literals, each holding its new content."""
    source = module.source
    lead = source.text[source.start(node) : literals[0].start]
    tail = source.text[literals[-1].end : source.end(node)]
    groups: list[tuple[str, Literal, list[Char]]] = []  # the gap ahead of each literal that stays
    end = literals[0].start
    for literal, chars in zip(literals, contents, strict=True):
        gap = _gap(source.text[end : literal.start])
        if groups and not (gap and chars):
            groups[-1][2].extend(chars if _is_alike(groups[-1][1], literal) else _respelled(chars))
        else:
            groups.append((gap, literal, list(chars)))
        end = literal.end
    text = "".join(gap + _literal(literal, chars) for gap, literal, chars in groups)
    closing = re.match(r"\s*\)", tail)
    if lead.count("(") == 1 and closing:
        text, tail = lead + text + closing[0], tail[closing.end() :]
    elif isinstance(module.names.parent[node], ast.stmt) and not _is_enclosed(module, node, text):
        text = f"({text})"
    if "#" in _STRING.sub("", tail) or ("#" in lead and not text.startswith(lead)):
        raise UnsureError("a comment among the values would be lost; move it")
    expected = "".join(char.value for chars in contents for char in chars)
    if _value(text) != expected:
        raise UnsureError("the statement's escapes cannot be rewritten safely")
    return source.replace(node, text)


def _gap(between: str) -> str:
    """What to keep between two literals: nothing on one line, else the break and any comments."""
    lines = between.splitlines(keepends=True)
    if not re.search(r"[\r\n]", between):
        return ""
    if not re.sub(r"#.*|[\s\\]", "", between):
        return between
    if "#" in _STRING.sub("", between):
        raise UnsureError("a comment among the values would be lost; move it")
    first = lines[0].rstrip("\r\n")
    last = re.split(r"[\r\n]", between)[-1]
    continued = " \\" if first.endswith("\\") else ""
    return continued + lines[0][len(first) :] + last[: len(last) - len(last.lstrip())]


def _is_alike(one: Literal, other: Literal) -> bool:
    return (one.prefix, one.quote) == (other.prefix, other.quote)


def _respelled(chars: list[Char]) -> list[Char]:
    return [Char(char.value, spell(char.value, "`")[1:-1].replace("\\`", "`")) for char in chars]


def _literal(literal: Literal, chars: list[Char]) -> str:
    value = "".join(char.value for char in chars)
    text = literal.prefix + literal.quote + "".join(char.spelling for char in chars) + literal.quote
    return text if _value(text) == value else spell(value, literal.quote)


def _value(code: str) -> object:
    try:
        return getattr(parse_expression(code), "value", None)
    except SyntaxError:
        return None


def _is_enclosed(module: Module, node: ast.expr, text: str) -> bool:
    """Whether the text can stand in the node's statement without brackets of its own."""
    source = module.source
    if "(" in source.text[source.start(module.names.statement(node)) : source.start(node)]:
        return True
    try:
        return len(parse(text).body) == 1
    except SyntaxError:
        return False
