"""A file as tree-sitter parses it. Offsets count bytes, so any encoding like ASCII is kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, ClassVar

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Source, references_of, splices_of
from codefix.recipes.splicing import Splice, spliced
from codefix.source.languages import grammar_for, language_of
from cypherfix_core.records.repositories import Tree

_INDENTATION = re.compile(rb"[ \t]*")
_REST_OF_LINE = re.compile(rb"[ \t]*(//[^\r\n]*|/\*[^\r\n]*?\*/[ \t]*)?(?=\r?\n|\Z)")
_INDENTS = re.compile(r"^[ \t]*(?=[^\s*])", re.MULTILINE)

_query = cache(Query)


def text(node: Node | None) -> str:
    return _decode(node.text or b"") if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def children(node: Node | None) -> list[Node]:
    """Those that are code: no punctuation, and no comments."""
    return [one for one in node.named_children if not one.is_extra] if node else []


def arguments(call: Node) -> list[Node]:
    return children(field(call, "arguments"))


def line(node: Node) -> int:
    return node.start_point[0] + 1


def ancestors(node: Node, *types: str) -> Iterator[Node]:
    """From the nearest outward. With types, only those."""
    parent = node.parent
    while parent:
        if not types or parent.type in types:
            yield parent
        parent = parent.parent


def descendants(node: Node, *types: str) -> Iterator[Node]:
    """The node and the named ones below it, in the file's order. With types, only those."""
    pending = [node]
    while pending:
        one = pending.pop()
        if not types or one.type in types:
            yield one
        pending += reversed(one.named_children)


class SyntaxSource(Source[Node]):
    languages: ClassVar[tuple[str, ...]]

    def __init__(self, path: str, tree: Tree) -> None:
        super().__init__(path, tree)
        grammar = grammar_for(path)
        assert grammar is not None
        self.grammar: Language = grammar
        self.root = Parser(grammar).parse(self.content).root_node
        if self.root.has_error:
            first = line(_first_error(self.root))
            raise UnsureError(f"the file does not parse as {language_of(path)} (line {first})")

    @classmethod
    def reads(cls, path: str) -> bool:
        return language_of(path) in cls.languages

    def lines_of(self, place: Node) -> tuple[int, int]:
        return line(place), place.end_point[0] + 1

    def rewritten(self, rewrites: Sequence[Rewrite]) -> bytes:
        splices = splices_of(rewrites)
        splices += self.import_changes(splices, references_of(rewrites))
        # Latin-1 has one character for each byte.
        raw = [Splice(one.start, one.end, _encode(one.text).decode("latin-1")) for one in splices]
        content = spliced(self.content.decode("latin-1"), raw).encode("latin-1")
        if Parser(self.grammar).parse(content).root_node.has_error:
            raise UnsureError("the layout of this code cannot be rewritten safely")
        return content

    def import_changes(
        self, splices: Sequence[Splice], references: Collection[Any]
    ) -> list[Splice]:
        """Add the imports that the rewrites refer to, and remove those that they leave unused."""
        return []

    def nodes(self, *types: str) -> list[Node]:
        found = (node for one in types for node in self._by_type.get(one, ()))
        return sorted(found, key=lambda node: node.start_byte)

    def captures(self, query: str, name: str, within: Node | None = None) -> list[Node]:
        return [match[name] for match in self.matches(query, within) if name in match]

    def matches(self, query: str, within: Node | None = None) -> list[dict[str, Node]]:
        """For each match, the first node that each of its names captured."""
        found = QueryCursor(_query(self.grammar, query)).matches(within or self.root)
        return [{name: nodes[0] for name, nodes in match.items() if nodes} for _, match in found]

    def between(self, start: int, end: int) -> str:
        return _decode(self.content[start:end])

    def indentation(self, node: Node) -> str:
        """That of the line on which the node starts."""
        found = _INDENTATION.match(self.content, self._line_start(node))
        return _decode(found[0]) if found else ""

    def has_own_lines(self, node: Node) -> bool:
        before = self.between(self._line_start(node), node.start_byte).lstrip("\ufeff")
        return not before.strip() and bool(_REST_OF_LINE.match(self.content, node.end_byte))

    def replace(self, node: Node, text: str) -> Splice:
        return Splice(node.start_byte, node.end_byte, text)

    def insert_before(self, node: Node, text: str) -> Splice:
        return Splice(node.start_byte, node.start_byte, text)

    def insert_after(self, node: Node, text: str) -> Splice:
        return Splice(node.end_byte, node.end_byte, text)

    def line_before(self, statement: Node, text: str) -> Splice:
        """Add lines above a statement, at its indentation."""
        return self.insert_before(statement, self._indented(statement, f"{text}\n"))

    def line_after(self, statement: Node, text: str) -> Splice:
        """Add lines below a statement and its comment, at its indentation."""
        lines = self._indented(statement, f"\n{text}")
        return Splice(self._line_end(statement), self._line_end(statement), lines)

    def remove_lines(self, node: Node) -> Splice:
        """Remove a node, with its lines if it shares them with no other code."""
        if not self.has_own_lines(node):
            return self.replace(node, "")
        end = self.content.find(b"\n", self._line_end(node)) + 1 or len(self.content)
        return Splice(node.start_byte - len(self.indentation(node)), end, "")

    @cached_property
    def text(self) -> str:
        return _decode(self.content)

    @cached_property
    def newline(self) -> str:
        return "\r\n" if self.content.partition(b"\n")[0].endswith(b"\r") else "\n"

    @cached_property
    def indent_unit(self) -> str:
        """What the file most often adds for one more level."""
        pairs = pairwise(_INDENTS.findall(self.text))
        steps = Counter(new.removeprefix(old) for old, new in pairs if len(new) > len(old))
        return next((step for step, _ in steps.most_common(1)), "    ")

    @cached_property
    def _by_type(self) -> dict[str, list[Node]]:
        nodes = defaultdict(list)
        for node in descendants(self.root):
            nodes[node.type].append(node)
        return nodes

    def _indented(self, statement: Node, text: str) -> str:
        if not self.has_own_lines(statement):
            raise UnsureError("the statement shares its line; put it on a line of its own")
        return text.replace("\n", self.newline + self.indentation(statement))

    def _line_start(self, node: Node) -> int:
        return self.content.rfind(b"\n", 0, node.start_byte) + 1

    def _line_end(self, node: Node) -> int:
        rest = _REST_OF_LINE.match(self.content, node.end_byte)
        return rest.end() if rest else node.end_byte


def _first_error(node: Node) -> Node:
    while faulty := next((child for child in node.children if child.has_error), None):
        node = faulty
    return node


def _decode(content: bytes) -> str:
    return content.decode(errors="surrogateescape")


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
