"""Parses one file into its outline, with the queries in `queries/`.

A query captures a definition under its kind, with its `@name` and perhaps an `@owner`. Of two
patterns that find one name, the first counts. `@text` is no code, except for the `@code` in it.
"""

import codecs
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from codefix.index.outline import (
    SCOPES,
    VALUES,
    Definition,
    Outline,
    Parsed,
    Unparsed,
    parts_of,
    words_of,
)
from codefix.source.generated import is_minified
from codefix.source.languages import grammar_for, language_of

MAX_BYTES = 2**20
DEADLINE_SECONDS = 10.0

_MAX_NESTING = 32
_CHUNK_BYTES = 2**16
_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_CPP = re.compile(rb"^[ \t]*(?:class \w|namespace[ {]|template ?<)|\bstd::\w", re.MULTILINE)
_CALLABLES = frozenset({"function", "method", "constructor"})
_NOT_TYPES = _CALLABLES | {"namespace", "module"}

_Captures = dict[str, list[Node]]


def parse_file(root: Path, path: str) -> Parsed:
    with (root / path).open("rb") as file:
        return parse(path, file.read(MAX_BYTES + 1))


def parse(path: str, content: bytes) -> Parsed:
    if len(content) > MAX_BYTES:
        return Unparsed(f"larger than {MAX_BYTES // 2**20} MiB")
    if b"\0" in content:
        return Unparsed("not UTF-8 text")
    if ".min." in Path(path).name or is_minified(content):
        return Unparsed("minified")
    if path.endswith(".h") and _CPP.search(content):
        path += "pp"
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        matches = _matches(path, content)
    except TimeoutError:
        return Unparsed("too slow to parse")
    code = _code(content, matches)
    definitions = []
    for definition, name in _definitions(content, matches):
        definitions.append(definition)
        if definition.kind not in SCOPES:
            _blank_name(code, name, definition.name)
    words = words_of(bytes(code))
    uses = {word.decode(errors="replace"): count for word, count in Counter(words).items()}
    return Outline(tuple(definitions), b" %s " % b" ".join(words), uses)


def _matches(path: str, content: bytes) -> list[tuple[int, _Captures]]:
    grammar, language = grammar_for(path), language_of(path)
    assert grammar is not None
    query = _query(grammar, language)
    # The thread's own clock, so that a busy machine does not get a sound file passed over.
    deadline = time.thread_time() + DEADLINE_SECONDS
    earliest = time.monotonic() + DEADLINE_SECONDS

    def is_late(*_: object) -> bool:
        return time.monotonic() > earliest and time.thread_time() > deadline

    try:
        tree = Parser(grammar).parse(
            lambda offset, _: content[offset : offset + _CHUNK_BYTES], progress_callback=is_late
        )
    except ValueError:
        raise TimeoutError from None
    matches = QueryCursor(query).matches(tree.root_node, progress_callback=is_late)
    if is_late():
        raise TimeoutError
    return matches


@cache
def _query(grammar: Language, language: str) -> Query:
    return Query(grammar, _query_text(language))


def _query_text(name: str) -> str:
    text = (files("codefix.index") / "queries" / f"{name}.scm").read_text()
    base = re.match(r"; extends (\w+)", text)
    return text + _query_text(base[1]) if base else text


def _code(content: bytes, matches: Iterable[tuple[int, _Captures]]) -> bytearray:
    """The content with its comments and strings turned to spaces."""
    sources = {"text": content.translate(_BLANK), "code": content}
    spans = sorted(
        (node.start_byte, -node.end_byte, role)
        for _, captures in matches
        for role in sources
        for node in captures.get(role, ())
    )
    code = bytearray(content)
    for start, end, role in spans:
        code[start:-end] = sources[role][start:-end]
    return code


def _blank_name(code: bytearray, node: Node, name: str) -> None:
    """The qualifier stays: `Shape::area` defines area, and uses Shape."""
    spelled = name.encode()
    if (start := code.rfind(spelled, node.start_byte, node.end_byte)) >= 0:
        code[start : start + len(spelled)] = b" " * len(spelled)


def _definitions(
    content: bytes, matches: Iterable[tuple[int, _Captures]]
) -> Iterator[tuple[Definition, Node]]:
    around: list[tuple[int, int, Definition]] = []  # each with its position and its last byte
    package: tuple[str, ...] = ()
    position = 0
    for kind, node, name_node, owners in _candidates(matches):
        while around and around[-1][1] <= node.start_byte:
            around.pop()
        parent, _, outer = around[-1] if around else (None, 0, None)
        is_local = outer and outer.kind in _CALLABLES and kind in VALUES
        if is_local or kind == "import" or len(around) > _MAX_NESTING:
            continue
        spelled = (content[each.start_byte : each.end_byte] for each in (*owners, name_node))
        *qualifiers, name = (p for text in spelled for p in parts_of(text.decode(errors="replace")))
        if not name:
            continue
        scope = (*outer.scope, outer.name, *qualifiers) if outer else (*package, *qualifiers)
        is_minor = kind in VALUES and _is_indented(content, name_node)
        kind = _refined(kind, name, outer)
        definition = Definition(name, kind, scope, *_lines(node, name_node), parent, is_minor)
        yield definition, name_node
        if kind == "package":
            package = (*qualifiers, name)
        elif _can_enclose(kind, node):
            around.append((position, node.end_byte, definition))
        position += 1


def _candidates(
    matches: Iterable[tuple[int, _Captures]],
) -> list[tuple[str, Node, Node, list[Node]]]:
    """The kind, the whole, the name and the owners of each, outer ones before inner ones."""
    found: dict[int, tuple[str, Node, Node, list[Node]]] = {}
    for _, captures in sorted((m for m in matches if "name" in m[1]), key=lambda m: m[0]):
        kind = next(key for key in captures if key not in ("name", "owner") and key[0] != "_")
        name = _declared(captures["name"][0])
        found.setdefault(
            name.start_byte, (kind, captures[kind][0], name, captures.get("owner", []))
        )
    return sorted(found.values(), key=lambda c: (c[1].start_byte, -c[1].end_byte, c[2].start_byte))


def _declared(node: Node) -> Node:
    """C wraps a name in its type, as in `*(*name)(void)`."""
    while node.type.endswith("_declarator") and node.named_child_count:
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return node


def _lines(node: Node, name: Node) -> tuple[int, int]:
    """From the name on, past any annotations; but a typedef has its name at the end."""
    first_row = (node if node.type == "type_definition" else name).start_point[0]
    last_row, last_column = node.end_point
    return first_row + 1, last_row + bool(last_column)


def _is_indented(content: bytes, node: Node) -> bool:
    return content[node.start_byte - node.start_point[1]] in b" \t"


def _can_enclose(kind: str, node: Node) -> bool:
    """Of values, only a JavaScript object has members. In `a, b = 1, 2`, b is no part of a."""
    if kind in VALUES:
        value = node.child_by_field_name("value")
        return value is not None and value.type == "object"
    return kind != "prototype"


def _refined(kind: str, name: str, outer: Definition | None) -> str:
    is_member = outer is not None and outer.kind not in _NOT_TYPES
    if kind in VALUES and name.isupper():
        return "constant"
    return {"function": "method", "variable": "field"}.get(kind, kind) if is_member else kind
