"""Marks the reported places in a copy of the base, to see which of them a run reaches.

Place N makes the folder `reachedN` in `SEEN`. If `stubN` is there, its function returns at once.
If `stubN-list` is, it returns an empty list, on which a caller that wants rows does not crash.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from codefix.gate.attack.places import Place
from codefix.gate.attack.running import SEEN
from codefix.gate.sources import MAX_PARSED_BYTES
from codefix.source.languages import grammar_for, language_of
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.repositories import Tree

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = {
    *("function_definition", "lambda", "function_declaration", "function_expression"),
    *("generator_function", "generator_function_declaration", "arrow_function"),
    *("method_definition", "method_declaration", "constructor_declaration"),
    *("func_literal", "lambda_expression"),
}
_BLOCKS = {
    *("module", "block", "program", "statement_block", "statement_list", "constructor_body"),
    *("switch_case", "switch_default", "switch_block_statement_group"),
    *("expression_case", "default_case", "type_case", "communication_case"),
}
_STATEMENT = re.compile(r".*_(statement|declaration|definition)")
_NOT_RUN = {"package_declaration", "import_declaration", "future_import_statement"}
_JAVA_TYPES = {"class_body", "interface_body", "enum_body"}
_JAVA_LIST = re.compile(r"(java\.util\.)?(List|ArrayList|Collection)\b(?!.*\]$)")
_JAVA_ZERO = {"void_type": "", "boolean_type": "false", "integral_type": "0"}
_ROUTE = re.compile(rb"""\(\s*(["'`])/[^"'`]*\1\s*,""")
# Where a template prints a value.
_EXPRESSION = re.compile(
    rb"(?<!\{)(?=\{\{(?![-~#/>!]| *(?:define|block|if|else|range|with|end)\b)|<%[-=]|\{!!)"
)

_Insertion = tuple[int, str]  # at a byte


class Trace(Struct, frozen=True):
    name: str
    stubs: tuple[str, ...] = ()  # the files that each make its function return
    is_top_level: bool = False  # it runs whenever its module is loaded, whatever the input
    statement: range = range(0)  # its lines, counted from 0
    function: range = range(0)  # and those of the function around it


def traced(places: Sequence[Place], tree: Tree) -> tuple[list[Edit], dict[Place, Trace]]:
    """The edits that add the traces. A place that cannot take one is left out."""
    insertions: dict[str, set[_Insertion]] = defaultdict(set)
    traces = {}
    for number, place in enumerate(places):
        content = tree.read(place.path) if place.line and place.path in tree.paths else None
        if content and len(content) <= MAX_PARSED_BYTES:
            mark = _in_code if language_of(place.path) else _in_template
            if found := mark(place, content, number):
                traces[place] = found[0]
                insertions[place.path].update(found[1])
    edits = []
    for path, texts in insertions.items():
        before = after = tree.read(path) or b""
        for at, text in sorted(texts, reverse=True):
            after = after[:at] + text.encode() + after[at:]
        edits.append(Edit(path, before, after))
    return edits, traces


def _line_of(place: Place, content: bytes) -> tuple[int, bytes]:
    """The reported line without its indent, and where that starts."""
    lines = content.split(b"\n")
    line = b"".join(lines[place.line - 1 : place.line])
    start = sum(len(each) + 1 for each in lines[: place.line - 1])
    return start + len(line) - len(line.lstrip()), line.strip()


def _in_template(
    place: Place, content: bytes, number: int
) -> tuple[Trace, list[_Insertion]] | None:
    start, line = _line_of(place, content)
    name = f"reached{number}"
    found = [(start + at.start(), f"cypherfix{name}x") for at in _EXPRESSION.finditer(line)]
    return (Trace(name), found) if found and b"<" in content else None


def _in_code(place: Place, content: bytes, number: int) -> tuple[Trace, list[_Insertion]] | None:
    from tree_sitter import Parser

    language = language_of(place.path) or ""
    start, line = _line_of(place, content)
    if language not in _WRITERS or not line:
        return None
    root = Parser(grammar_for(place.path)).parse(content).root_node
    end = start + len(line)
    start += len(line) - len(line.lstrip(b"}) ") or line)  # as in `} else if`
    node = _what_runs(root, start, end, content)
    if node is None:
        return None
    scope = next((up for up in _ancestors(node) if up.type in _FUNCTIONS), None)
    if scope is None and language in ("go", "java"):
        return None
    name, stub = f"reached{number}", f"stub{number}"
    found = _WRITERS[language](root, node, scope, f'"{SEEN / name}"', f'"{SEEN / stub}"', content)
    stubs = tuple(one for one in (stub, f"{stub}-list") if any(one in text for _, text in found))
    function = _lines(scope) if scope else range(0)
    return Trace(name, stubs, not scope, _lines(node), function), found


def _lines(node: "Node") -> range:
    return range(node.start_point.row, node.end_point.row + 1)


def _what_runs(root: "Node", start: int, end: int, content: bytes) -> "Node | None":
    """The statement at a line, or the first thing that a function which starts there runs."""
    first = root.named_descendant_for_byte_range(start, start + 1)
    if first is None or "comment" in first.type:
        return None
    outer = next(filter(_is_unit, [first, *_ancestors(first)]), None)
    if outer is None:
        return None
    if outer.type == "decorated_definition":
        outer = outer.named_children[-1]
    starts = (node for node in _on_line(outer, start, end) if node.type in _FUNCTIONS)
    function = outer if outer.type in _FUNCTIONS else next(starts, None)
    if function and (body := function.child_by_field_name("body")):
        is_nested = any(up.type in _FUNCTIONS for up in _ancestors(outer))
        is_callback = function.parent is not None and "argument" in function.parent.type
        # In a function, a callback on the line may never be called. A route's is the place itself.
        if not (is_nested and is_callback) or _ROUTE.search(content, start, end):
            return _first_in(body)
    return None if outer.type in _NOT_RUN else outer


def _is_unit(node: "Node") -> bool:
    """Whether it is a statement, a named function, or the whole body of a short function."""
    if (parent := node.parent) is None or node.type in _BLOCKS:
        return False
    if _is_short_body(node):
        return parent.type != "lambda_expression"  # Java has no way to put a statement there
    if node.type in _FUNCTIONS and parent.type in (*_JAVA_TYPES, "source_file"):
        return True
    return bool(_STATEMENT.fullmatch(node.type)) and (parent.type in _BLOCKS or _is_branch(node))


def _is_short_body(node: "Node") -> bool:
    parent = node.parent
    return bool(parent and parent.type in _FUNCTIONS and parent.child_by_field_name("body") == node)


def _is_branch(node: "Node") -> bool:
    """Whether it is a statement that an `if`, an `else` or a loop runs without braces."""
    if (parent := node.parent) is None or parent.type in _BLOCKS or _is_short_body(node):
        return False
    branches = map(parent.child_by_field_name, ("consequence", "alternative", "body"))
    return parent.type == "else_clause" or node in branches


def _first_in(body: "Node") -> "Node | None":
    if body.type not in _BLOCKS:
        return body if _is_unit(body) else None
    inner = (n for n in body.named_children if n.type in _BLOCKS or _STATEMENT.fullmatch(n.type))
    first = next(inner, None)
    return first and (_first_in(first) if first.type in _BLOCKS else first)


def _ancestors(node: "Node") -> Iterator["Node"]:
    while parent := node.parent:
        yield (node := parent)


def _on_line(node: "Node", start: int, end: int) -> Iterator["Node"]:
    """The nodes that start in a range, the outer before the inner."""
    stack = [node]
    while stack:
        node = stack.pop()
        if node.start_byte >= start:
            yield node
        stack += (n for n in node.named_children[::-1] if n.start_byte < end and n.end_byte > start)


def _before(node: "Node", statements: str) -> list[_Insertion]:
    if _is_branch(node):
        # Without a semicolon, a statement's node ends with the comment that follows it.
        return [(node.start_byte, f"{{ {statements} "), (node.end_byte, "\n}")]
    return [(node.start_byte, f"{statements} ")]


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _of_list(stub: str) -> str:
    return f'{stub[:-1]}-list"'


def _python(
    root: "Node", node: "Node", scope: "Node | None", trace: str, stub: str, content: bytes
) -> list[_Insertion]:
    call = f'__import__("os").makedirs({trace}, exist_ok=True)'.replace('"', "'")
    if _is_short_body(node):
        return [(node.start_byte, f"{call} or ("), (node.end_byte, ")")]
    indent = content[node.start_byte - node.start_point.column : node.start_byte].decode("latin-1")
    if indent.strip():
        return [(node.start_byte, f"{call}; ")]
    lines = [call, f'if __import__("os").path.exists({stub}): return'] if scope else [call]
    if scope and "yield" not in _text(scope):  # an async generator may return no value
        lines.append(f'if __import__("os").path.exists({_of_list(stub)}): return []')
    return [(node.start_byte, "".join(f"{line}\n{indent}" for line in lines))]


def _javascript(
    root: "Node", node: "Node", scope: "Node | None", trace: str, stub: str, content: bytes
) -> list[_Insertion]:
    found, fs = [], 'require("fs")'
    if any(child.type in ("import_statement", "export_statement") for child in root.children):
        first = next(child for child in root.children if child.type != "hash_bang_line")
        found, fs = [(first.start_byte, '\nimport * as cypherfixFs from "fs";\n')], "cypherfixFs"
    call = f"{fs}.mkdirSync({trace}, {{ recursive: true }})"
    # A request that is never answered would keep the harness waiting.
    stubbed, emptied = (
        f"{fs}.existsSync({one}) && setTimeout(() => process.exit(1), 500).unref()"
        for one in (stub, _of_list(stub))
    )
    if _is_short_body(node):
        opening = f"({call}, {stubbed} ? undefined : {emptied} ? [] : "
        return [*found, (node.start_byte, opening), (node.end_byte, ")")]
    returns = f" if ({stubbed}) return; if ({emptied}) return [];" if scope else ""
    return found + _before(node, f";{call};{returns}")


def _go(
    root: "Node", node: "Node", scope: "Node | None", trace: str, stub: str, content: bytes
) -> list[_Insertion]:
    package = next((n for n in root.children if n.type == "package_clause"), root)
    result = scope and scope.child_by_field_name("result")
    types = [result] if result else []
    if result and result.type == "parameter_list":
        types = [
            kind
            for one in result.named_children
            if (kind := one.child_by_field_name("type"))
            for _ in one.children_by_field_name("name") or [one]
        ]
    zeros = ", ".join(f"*new({_text(kind)})" for kind in types)
    test = f"if _, e := cypherfixos.Stat({stub}); e == nil {{ return {zeros} }};"
    statements = f"cypherfixos.Mkdir({trace}, 0700); {test}"
    return [(package.end_byte, '; import cypherfixos "os"'), *_before(node, statements)]


def _java(
    root: "Node", node: "Node", scope: "Node | None", trace: str, stub: str, content: bytes
) -> list[_Insertion]:
    statements = f"new java.io.File({trace}).mkdir();"
    if kind := scope and scope.child_by_field_name("type"):
        zero = "0" if kind.type == "floating_point_type" else _JAVA_ZERO.get(kind.type, "null")
        zero = "new java.util.ArrayList<>()" if _JAVA_LIST.match(_text(kind)) else zero
        statements += f" if (new java.io.File({stub}).exists()) return {zero};"
    return _before(node, statements)


_WRITERS = {
    "python": _python,
    "javascript": _javascript,
    "typescript": _javascript,
    "go": _go,
    "java": _java,
}
