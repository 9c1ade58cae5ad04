"""A YAML file whose nodes know where they are written, so that all other bytes stay."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

import yaml
from msgspec import Struct

from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Source, splices_of
from codefix.recipes.splicing import Splice, spliced
from cypherfix_core.records.repositories import Tree

MAX_DEPTH = 64

_BOM = "\ufeff"
_REST_OF_LINE = re.compile(r"[^\r\n]*")


class Node(Struct, eq=False):
    """A scalar, a list or a mapping. Every scalar is text, and what is absent is false."""

    start: int = -1
    end: int = -1
    text: str = ""
    style: str = ""  # a scalar's quote, `|` or `>`; `[` or `{` for what is written inline
    items: list["Node"] = []
    entries: dict[str, "Node"] = {}
    key: "Node | None" = None  # where it is a mapping's value
    alias_of: "Node | None" = None
    is_shared: bool = False  # it is an alias, has an anchor, or lies within one that has

    def __bool__(self) -> bool:
        return self.start >= 0

    def __getitem__(self, name: str) -> "Node":
        """Follows merge keys."""
        waiting, seen = [self], set[Node]()
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen.add(node)
                if name in node.entries:
                    return node.entries[name]
                if merged := node.entries.get("<<"):
                    waiting += reversed(merged.items or [merged])
        return ABSENT

    def walk(self) -> Iterator["Node"]:
        """Itself and each node within it, once, however many aliases lead there."""
        waiting, seen = [self], set[Node]()
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen.add(node)
                yield node
                waiting += reversed([*node.items, *node.entries.values()])

    @property
    def all_text(self) -> str:
        return "\n".join(node.text for node in self.walk() if node.text)


ABSENT = Node()


class YamlSource(Source[Node]):
    def __init__(self, path: str, tree: Tree) -> None:
        super().__init__(path, tree)
        try:
            text = self.content.decode()
        except UnicodeDecodeError:
            raise UnsureError("the file is not UTF-8") from None
        self._bom = _BOM if text.startswith(_BOM) else ""
        self.text = text.removeprefix(_BOM)
        self.documents = _parse(self.text)
        self.root = self.documents[0] if self.documents else ABSENT
        self.newline = "\r\n" if "\r\n" in self.text else "\n"
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", self.text))]

    @classmethod
    def reads(cls, path: str) -> bool:
        return path.endswith((".yml", ".yaml"))

    def lines_of(self, place: Node) -> tuple[int, int]:
        first = (place.key or place).start
        return self._line(first), self._line(max(first, place.end - 1))

    def rewritten(self, rewrites: Sequence[Rewrite]) -> bytes:
        text = spliced(self.text, splices_of(rewrites))
        try:
            _parse(text)
        except UnsureError:
            raise UnsureError("the layout of this YAML cannot be rewritten safely") from None
        return (self._bom + text).encode()

    def replace(self, node: Node, text: str) -> Splice:
        require_own(node)
        return Splice(node.start, node.end, text)

    def add_entry(self, mapping: Node, entry: str, after: Node = ABSENT) -> Splice:
        """Adds lines below one of the mapping's values, or its last. A tab stands for a level."""
        require_own(mapping)
        if mapping.style or not mapping.entries:
            line = self._line(mapping.start)
            raise UnsureError(f"line {line} is not written with one key on each line")
        values = list(mapping.entries.values())
        above = after if after in values else values[-1]
        return self._below(above, self.column(above.key or above), entry)

    def add_within(self, mapping: Node, name: str, entry: str, after: Node = ABSENT) -> Splice:
        """Adds lines to `mapping[name]`, which is made if it is absent."""
        if mapping[name]:
            return self.add_entry(mapping[name], entry)
        return self.add_entry(mapping, f"{name}:\n{entry}".replace("\n", "\n\t"), after)

    def add_item(self, sequence: Node, item: str) -> Splice:
        require_own(sequence)
        if sequence.style:
            at = sequence.items[-1].end if sequence.items else sequence.start + 1
            return Splice(at, at, f'{", " if sequence.items else ""}"{item}"')
        if not sequence.items:
            raise UnsureError(f"line {self.lines_of(sequence)[0]} holds no list")
        dash = self.text.index("-", sequence.start)
        return self._below(sequence.items[-1], dash - self._line_start(dash), f"- {item}")

    def column(self, node: Node) -> int:
        return node.start - self._line_start(node.start)

    def end_of_line(self, offset: int) -> int:
        rest = _REST_OF_LINE.match(self.text, offset)
        return rest.end() if rest else offset

    def _below(self, node: Node, column: int, lines: str) -> Splice:
        if _last(node).style.endswith("+"):
            raise UnsureError("a `|+` block keeps the blank lines where the new ones belong")
        at, margin = self.end_of_line(node.end), self.newline + " " * column
        return Splice(at, at, f"\n{lines}".replace("\n", margin).replace("\t", "  "))

    def _line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def _line_start(self, offset: int) -> int:
        return self._line_starts[self._line(offset) - 1]


def require_own(node: Node) -> None:
    if node.is_shared:
        raise UnsureError("it is shared through a YAML anchor, so a change would reach further")


def _last(node: Node) -> Node:
    while not node.alias_of and (within := node.items or list(node.entries.values())):
        node = within[-1]
    return node


def _parse(text: str) -> list[Node]:
    try:
        return _Composer(text).documents()
    except yaml.YAMLError:  # its message would quote a line, which may hold a secret
        raise UnsureError("the file does not parse as YAML; it may be a template") from None


class _Composer:
    """PyYAML's own forgets where an alias stood, and which nodes have anchors."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)
        self._anchors: dict[str, Node] = {}

    def documents(self) -> list[Node]:
        starts = (one for one in self._events if isinstance(one, yaml.NodeEvent))
        return [self._node(event, 0, is_shared=False) for event in starts]

    def _node(self, event: Any, depth: int, *, is_shared: bool) -> Node:
        start, end = event.start_mark.index, event.end_mark.index
        if depth > MAX_DEPTH:
            raise UnsureError(f"the file is nested more than {MAX_DEPTH} deep")
        if type(event) is yaml.AliasEvent:
            if (of := self._anchors.get(event.anchor or "")) is None:
                raise UnsureError("the file has an alias without an anchor")
            return Node(start, end, of.text, of.style, of.items, of.entries, None, of, True)
        node = Node(start, end, is_shared=is_shared or bool(event.anchor))
        if isinstance(event, yaml.ScalarEvent):
            node.text, node.style = event.value, event.style or ""
            if node.style in ("|", ">"):  # its marks include the blank lines below
                node.end = start + len(self._text[start:end].rstrip())
                node.style += "+" * ("+" in self._text[start : start + 3])
        else:
            self._fill(node, event, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _fill(self, node: Node, opening: Any, depth: int) -> None:
        within = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            within.append(self._node(event, depth + 1, is_shared=node.is_shared))
        is_list = isinstance(opening, yaml.SequenceStartEvent)
        node.style = ("[" if is_list else "{") if opening.flow_style else ""
        node.end = event.end_mark.index if node.style and event.end_mark else within[-1].end
        if is_list:
            node.items = within
            return
        for key, value in zip(within[::2], within[1::2], strict=True):
            if key.style == "{" or key.text in node.entries:
                raise UnsureError("the file is a template, or gives one key twice")
            value.key, node.entries[key.text] = key, value
