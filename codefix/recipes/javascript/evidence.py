"""What the repository shows about a value: where it comes from, and what type it has."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from codefix.recipes.javascript import expressions as js
from codefix.recipes.javascript.origins import Code, origins
from codefix.recipes.javascript.scopes import Write
from codefix.recipes.javascript.script import Script
from codefix.recipes.syntax import children, descendants, field, text

_REQUEST = re.compile(
    r"(req|request|ctx)(?:\.request)?\??\.(?:params|query|body|headers|cookies)\b[\w.?]*"
)
_TO_NUMBER = re.compile(r"Number|(Number\.)?parse(Int|Float)|Math\.\w+|Date\.now")
_TO_TEXT = {"String", "toString", "toISOString", "toLowerCase", "toUpperCase", "trim"}
_ESCAPES = re.compile(r"(?i)escap|sanit|quot|slashes|literal")
_MAX_DEPTH = 6


def callers(script: Script, function: Node) -> Iterator[Code]:
    """The calls in shipped code that lead to this function, or may."""
    holder = js.outer(function).parent
    label = field(function, "name") or field(holder, "name") or field(holder, "key")
    left = field(holder, "left")
    name = text(label) or (js.last_name(left) if left else "")
    if not name.isidentifier():
        return
    for one in (script, *script.others(rf"\b{name}\(")):
        for call in one.calls(name):
            found = origins(one, js.callee(call))
            ours = (
                isinstance(each, Code)
                and (each.script.path, each.node.byte_range) == (script.path, function.byte_range)
                for each in found
            )
            if "?" in found or any(ours):
                yield Code(one, call)


def sources(script: Script, node: Node, depth: int = _MAX_DEPTH) -> Iterator[Code]:
    """The expressions whose value it may have. A name that cannot be followed is its own source."""
    for one in js.alternatives(node):
        variable = script.scopes.variable(one) if depth else None
        if variable is None:
            yield Code(script, one)
        for write in variable.writes if variable else ():
            given = _given(script, write)
            if not given and (write.site.type != "variable_declarator"):
                yield Code(script, one)
            for value in given:
                yield from _taken(value, write, depth - 1, Code(script, one))


def _ingredients(script: Script, node: Node) -> Iterator[Code]:
    """All code that may have a part in the value, with the repository's functions that it calls."""
    pending, seen = [Code(script, node)], set()
    while pending:
        code = pending.pop()
        for source in sources(code.script, code.node):
            if source.node in seen:
                continue
            seen.add(source.node)
            yield source
            if source.node.type in js.CALLS:
                yield from _bodies(source)
            if source.node.type not in js.FUNCTIONS:
                pending += [Code(source.script, one) for one in children(source.node)]


def is_escaped(script: Script, node: Node) -> bool:
    """Whether its quotes may be escaped already, which nothing would undo after a rewrite."""
    for one in _ingredients(script, node):
        name = js.last_name(one.node) if one.node.type in js.CALLS else ""
        given = js.arguments(one.node) if name in ("replace", "replaceAll", "join") else []
        texts = (text(each) if each.type == "regex" else js.literal(each) or "" for each in given)
        is_replaced = re.search(r"""['"\\]""", "".join(texts).replace("\\s", ""))
        if is_replaced or _ESCAPES.search(name) or "''" in (js.literal(one.node) or ""):
            return True
    return False


def is_request(code: Code) -> bool:
    """Whether it is a field of the request that Express, Fastify or Koa passes to a handler."""
    found = _REQUEST.fullmatch(text(code.node))
    variable = code.script.scopes.lookup(found[1], code.node) if found else None
    return bool(variable and variable.writes[0].is_parameter)


def is_function(code: Code) -> bool:
    variable = code.script.scopes.variable(code.node)
    return (variable.writes[0].site if variable else code.node).type in js.FUNCTIONS


def is_number(code: Code) -> bool:
    node = code.node
    is_arithmetic = text(field(node, "operator")) in ("-", "*", "/", "%", "++", "--")
    is_converted = node.type == "call_expression" and _TO_NUMBER.fullmatch(text(js.callee(node)))
    return node.type == "number" or is_arithmetic or bool(is_converted)


def is_harmless(code: Code) -> bool:
    """Whether it is a constant, or of a type that holds no quote."""
    node = code.node
    is_test = text(field(node, "operator")) in ("!", "==", "===", "!=", "!==", "<", ">", "<=", ">=")
    is_date = node.type == "call_expression" and js.last_name(node) == "toISOString"
    is_constant = node.type in ("true", "false", "null") or js.literal(node) is not None
    return is_number(code) or is_test or is_date or is_constant


def is_text(script: Script, node: Node) -> bool:
    """Whether it is a string when it runs, which TypeScript's types do not show."""
    variable = script.scopes.variable(node)
    node = js.inner(variable.value) if variable and variable.value else node
    return node.type in js.STRINGS or (node.type in js.CALLS and js.last_name(node) in _TO_TEXT)


def _bodies(call: Code) -> Iterator[Code]:
    for function in origins(call.script, js.callee(call.node)):
        if isinstance(function, Code):
            yield from (Code(function.script, one) for one in descendants(function.node))


def _given(script: Script, write: Write) -> list[Code]:
    if write.value:
        return [Code(script, write.value)]
    if write.site.type in ("augmented_assignment_expression", "update_expression"):
        return [Code(script, write.site)]
    if write.site.type == "import_statement":
        return [one for one in origins(script, write.name) if isinstance(one, Code)]
    function = js.function_of(write.site)
    if not write.is_parameter or function is None:
        return []
    position = js.parameters(function).index(write.site)
    passed = [
        Code(call.script, argument)
        for call in callers(script, function)
        for argument in js.arguments(call.node)[position : position + 1]
    ]
    default = field(write.site, "right") or field(write.site, "value")
    return passed + ([Code(script, default)] if default else [])


def _taken(value: Code, write: Write, depth: int, name: Code) -> Iterator[Code]:
    """The sources of what a write takes from a value, which destructuring makes a part of it."""
    for source in sources(value.script, value.node, depth):
        is_whole = not write.steps or write.site.type == "import_statement"
        if is_whole or is_request(source):
            yield source
        elif source.node.type == "object" and (part := js.option(source.node, write.steps[0][1:])):
            yield from sources(source.script, part, depth)
        else:
            yield name


def is_settled(script: Script, node: Node) -> bool:
    """Whether reading it at another time gives the same value, and has no effect."""
    assigned = {text(field(one, "left")) for one in script.nodes("assignment_expression")}
    variables = map(script.scopes.variable, descendants(node, "identifier"))
    return all(variable and variable.is_constant for variable in variables) and all(
        one.type in ("identifier", "string", "number")
        or (is_request(Code(script, one)) and text(one) not in assigned)
        for one in js.alternatives(node)
    )
