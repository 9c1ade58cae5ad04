"""Write text and holes back as Python code that gives the same string."""

import re
from collections.abc import Sequence

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.evidence import is_a
from codefix.recipes.python.module import Module
from codefix.recipes.python.source import parse_expression
from codefix.recipes.python.strings import Hole, operand


def _text(module: Module, hole: Hole) -> str:
    """Code for the very text that the hole put into the string."""
    if hole.is_integer and not is_a(module.names, hole.value, int):
        return builtin(module, "str", builtin(module, "int", hole.code, hole), hole)
    if hole.is_text or is_a(module.names, hole.value, str):
        return hole.code
    return builtin(module, "str", hole.code, hole)


def builtin(module: Module, name: str, code: str, hole: Hole) -> str:
    if module.names.bindings(name, hole.value):
        raise UnsureError(f"the fix needs the built-in `{name}`, which is shadowed here")
    return f"{name}({code})"


def join(module: Module, parts: Sequence[str | Hole], quote: str, *, f_string: bool) -> str:
    """Code for one string made of these parts."""
    codes = [part.code for part in parts if isinstance(part, Hole)]
    plain = not any(isinstance(part, Hole) and part.is_integer for part in parts)
    if f_string and codes and plain and len(parts) > 1 and re.fullmatch(r"[\w.]+", "".join(codes)):
        body = "".join(
            f"{{{part.code}}}" if isinstance(part, Hole) else re.sub(r"[{}]", r"\g<0>\g<0>", part)
            for part in parts
        )
        return f"f{spell(body, quote)}"
    if len(parts) == 1 and isinstance(parts[0], Hole):
        return _text(module, parts[0])
    terms = []
    for part in parts:
        code = spell(part, quote) if isinstance(part, str) else _text(module, part)
        terms.append(operand(parse_expression(code), code))
    return " + ".join(terms) or quote * 2


def spell(text: str, quote: str) -> str:
    """A literal for the text, in that quotation mark."""
    escaped = (f"\\{one}" if one == quote[0] else repr(one)[1:-1] for one in text)
    return quote + "".join(escaped) + quote
