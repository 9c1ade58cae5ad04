"""Reads pom.xml with the place of each element, so that an edit changes no other byte."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from xml.parsers import expat

_START_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_INDENT = re.compile(rb"\n([ \t]+)<\w")

Nested = tuple[str, "str | Sequence[Nested]"]  # a tag, and its text or its children


@dataclass
class Element:
    tag: str = ""
    start: int = 0
    opened: int = 0  # where its content begins
    closing: int = 0  # and ends
    end: int = 0
    content: str = ""
    children: list["Element"] = field(default_factory=list)

    def all(self, path: str) -> list["Element"]:
        found = [self]
        for tag in path.split("/"):
            found = [child for one in found for child in one.children if child.tag == tag]
        return found

    def walk(self) -> list["Element"]:
        """Itself and all below it."""
        found = [self]
        for one in found:
            found.extend(one.children)
        return found

    def first(self, path: str) -> "Element | None":
        return next(iter(self.all(path)), None)

    def text(self, path: str) -> str:
        return found.content.strip() if (found := self.first(path)) else ""


@lru_cache(1024)
def parse(content: bytes) -> Element:
    """The root, which is not to be changed. Empty for what is not XML, as Maven will say."""
    open_ones = [document := Element()]
    parser = expat.ParserCreate()

    def start(tag: str, _: object) -> None:
        match = _START_TAG.match(content, parser.CurrentByteIndex)
        if match is None or b"\0" in match[0]:
            raise ValueError("an encoding that does not extend ASCII")
        open_ones[-1].children.append(element := Element(tag, *match.span()))
        open_ones.append(element)

    def end(_: str) -> None:
        one = open_ones.pop()
        one.closing = one.end = one.opened
        if not content.endswith(b"/>", 0, one.opened):
            one.closing = parser.CurrentByteIndex
            one.end = content.index(b">", one.closing) + 1

    def text(data: str) -> None:
        open_ones[-1].content += data

    def refuse(*_: object) -> None:
        raise ValueError("an entity of its own")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = text, refuse
    parser.UseForeignDTD(True)  # Maven allows HTML's entities, as in a developer's name.
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError):
        return Element()
    return document.children[0]


def with_text(content: bytes, element: Element, text: str) -> bytes:
    """Keeps the spaces and comments around the old text."""
    inside = content[element.opened : element.closing]
    old = rb"(<!--.*?-->)|%b" % re.escape(element.content.strip().encode())
    new = re.sub(old, lambda match: match[1] or text.encode(), inside, flags=re.DOTALL)
    spliced = text.encode() if new == inside else new
    return content[: element.opened] + spliced + content[element.closing :]


def without(content: bytes, elements: Sequence[Element]) -> bytes:
    for one in sorted(elements, key=lambda element: -element.start):
        content = content[: one.start] + content[one.end :]
    return content


def with_child(content: bytes, parent: Element, child: Nested, before: Element | None) -> bytes:
    """Indented as the file is. It goes last, unless `before` is one of the parent's children."""
    newline = "\r\n" if b"\r\n" in content else "\n"
    step = match[1].decode() if (match := _INDENT.search(content)) else "  "
    line = content[content.rfind(b"\n", 0, parent.start) + 1 : parent.start]
    indent = line[: len(line) - len(line.lstrip())].decode()
    added = "".join(newline + indent + step + one for one in _lines(child, step))
    if parent.opened == parent.end:
        whole = f"<{parent.tag}>{added}{newline}{indent}</{parent.tag}>"
        return content[: parent.start] + whole.encode() + content[parent.end :]
    at = len(content[: parent.closing].rstrip())
    if before:  # and before the comments that are about it
        at = max([parent.opened, *(one.end for one in parent.children if one.end <= before.start)])
    return content[:at] + added.encode() + content[at:]


def _lines(element: Nested, step: str) -> Iterator[str]:
    tag, inside = element
    if isinstance(inside, str):
        yield f"<{tag}>{inside}</{tag}>"
        return
    yield f"<{tag}>"
    yield from (step + line for child in inside for line in _lines(child, step))
    yield f"</{tag}>"
