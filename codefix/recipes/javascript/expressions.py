"""Reads calls, members, objects and literals, whatever brackets and types stand around them."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from codefix.recipes.syntax import ancestors, children, descendants, field, text

FUNCTIONS = (
    "arrow_function",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
)
ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression", "update_expression")
LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
CALLS = ("call_expression", "new_expression")
NAMES = ("identifier", "shorthand_property_identifier")
STRINGS = ("string", "template_string")
_WRAPPERS = (
    "as_expression",
    "await_expression",
    "non_null_expression",
    "parenthesized_expression",
    "satisfies_expression",
)
_ESCAPES = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True))
_SPELLING = re.compile(r"\\(?:u\{\w+\}|u\w{4}|x\w\w|\r\n|.)|\r\n|.", re.DOTALL)


def inner(node: Node) -> Node:
    while node.type in _WRAPPERS:
        node = children(node)[0]
    return node


def outer(node: Node) -> Node:
    while node.parent and node.parent.type in _WRAPPERS:
        node = node.parent
    return node


def callee(call: Node) -> Node:
    return inner(field(call, "function") or field(call, "constructor") or call)


def arguments(call: Node) -> list[Node]:
    """A tagged template has none."""
    given = field(call, "arguments")
    return children(given) if given and given.type == "arguments" else []


def call_given(node: Node) -> Node | None:
    """The call of which this is an argument."""
    parent = outer(node).parent
    return parent.parent if parent and parent.type == "arguments" else None


def last_name(node: Node) -> str:
    """`c` of `a.b.c`, and of `a.b.c()`."""
    node = callee(node) if node.type in CALLS else node
    return text(node if node.type in NAMES else field(node, "property"))


def alternatives(node: Node) -> list[Node]:
    """The values between which `?:`, `||` or `??` chooses."""
    node = inner(node)
    if node.type == "ternary_expression":
        options = children(node)[1:]
    elif node.type == "binary_expression" and text(field(node, "operator")) in ("||", "??"):
        options = children(node)
    else:
        return [node]
    return [one for option in options for one in alternatives(option)]


def function_of(node: Node) -> Node | None:
    return next(ancestors(node, *FUNCTIONS), None)


def parameters(function: Node) -> list[Node]:
    lone = field(function, "parameter")
    return [lone] if lone else children(field(function, "parameters"))


def results(function: Node) -> list[Node]:
    body = field(function, "body")
    if body is None or body.type != "statement_block":
        return [body] if body else []
    own = (one for one in descendants(body, "return_statement") if function_of(one) == function)
    return [value for one in own for value in children(one)]


def key_of(entry: Node) -> str:
    key = field(entry, "key") or field(entry, "name") or entry
    return literal(key) or text(key)


def entry(mapping: Node, key: str) -> Node | None:
    return next((one for one in reversed(children(mapping)) if key_of(one) == key), None)


def option(mapping: Node | None, key: str) -> Node | None:
    found = entry(mapping, key) if mapping else None
    return inner(field(found, "value") or found) if found else None


def is_plain_object(node: Node) -> bool:
    """Whether it is an object whose every key can be seen."""
    hidden = (one.type == "spread_element" or key_of(one)[0] == "[" for one in children(node))
    return node.type == "object" and not any(hidden)


def literal(node: Node | None) -> str | None:
    """The text of a string that holds no values."""
    if node and node.type in STRINGS and not any(descendants(node, "template_substitution")):
        return "".join(value for value, _ in characters(text(node)[1:-1]))
    return None


def characters(spelling: str) -> Iterator[tuple[str, str]]:
    """Each character of a string's source, and how it is spelled."""
    for spelled in _SPELLING.findall(spelling):
        code = spelled[1:]
        if spelled[0] != "\\":
            yield spelled.replace("\r\n", "\n"), spelled
        elif re.fullmatch(r"[ux]\{?[\da-fA-F]{2,5}\}?", code):
            yield chr(int(code[1:].strip("{}"), 16)), spelled
        else:
            yield _ESCAPES.get(code, code.strip("\r\n")), spelled
