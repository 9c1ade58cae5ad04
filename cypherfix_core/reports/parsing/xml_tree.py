"""Parses a report's XML, without entities and to a limited depth."""

import re
from collections.abc import Collection
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from xml.parsers.expat import errors

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from cypherfix_core.errors import InputError
from cypherfix_core.reports.parsing.json_values import CUT_SHORT, line_at

MAX_DEPTH = 100
OPENING = r"<(?:\?xml|!--|!DOCTYPE|[A-Za-z_][\w:.-]*+(?:\s*+/?>|\s++[\w:.-]++\s*+=))"

_ROOT = re.compile(
    r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*+(?:\[.*?\]\s*+)?>)*+<([\w:.-]++)", re.DOTALL
)
_MARKUP_LINE = re.compile(r"^[ \t]*+<", re.MULTILINE)
_ENDED_EARLY = (errors.XML_ERROR_NO_ELEMENTS, errors.XML_ERROR_UNCLOSED_TOKEN)
_SMALLEST_PIECE = 2**16


def root_tag(text: str, start: int) -> str:
    root = _ROOT.match(text, start)
    return root[1] if root else ""


def parse_tree(text: str, start: int) -> Element:
    """The document that opens at `start`. Lines of a log may follow it."""
    if not (root := _ROOT.match(text, start)):
        raise InputError(f"no XML element from line {line_at(text, start)}; write the report again")
    try:
        # Entities can be declared only above the root, so the rest may go to the fast parser.
        DefusedXMLParser(forbid_dtd=True).feed(text[start : root.end()])
        return _build(text[start : _end(text, root[1])])
    except DefusedXmlException:
        raise InputError("has a DOCTYPE, and XML entities are off; remove the DOCTYPE") from None
    except ParseError as error:
        line, column = error.position
        line += line_at(text, start) - 1
        if (cause := errors.messages[error.code]) in _ENDED_EARLY:
            raise InputError(f"{CUT_SHORT} at line {line}; run the scanner again") from None
        place = f"line {line}, column {column + 1}"
        raise InputError(f"not valid XML at {place}: {cause}; write the report again") from None


def as_json(element: Element, lists: Collection[str]) -> object:
    """What JSON would hold, without namespaces. The elements named in `lists` are arrays.

    Any other is its text, or an object of its attributes, its children, its "tag" and its "text".
    """
    tag, text = _local(element.tag), (element.text or "").strip()
    if tag in lists:
        return [as_json(child, lists) for child in element]
    if not (len(element) or element.attrib):
        return text or None
    children = {_local(child.tag): as_json(child, lists) for child in element}
    return {"tag": tag, "text": text, **element.attrib, **children}


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def _end(text: str, tag: str) -> int:
    head, closing, rest = text.rpartition(f"</{tag}>")
    return len(head) + len(closing) if closing and not _MARKUP_LINE.search(rest) else len(text)


def _build(text: str) -> Element:
    builder = TreeBuilder()
    top = builder.start("top", {})  # through which the tree can be seen while it grows
    parser = XMLParser(target=builder)
    size = max(_SMALLEST_PIECE, len(text) // 32)  # few pieces: Expat rereads a token that spans two
    for offset in range(0, len(text), size):
        parser.feed(text[offset : offset + size])
        _check_depth(top, slice(-1, None))  # only the open elements, to refuse early
    parser.close()
    _check_depth(top, slice(None))
    return top[0]


def _check_depth(top: Element, children: slice) -> None:
    level = top[children]
    for _ in range(MAX_DEPTH):
        level = [child for element in level if len(element) for child in element[children]]
    if level:
        raise InputError(f"nested more than {MAX_DEPTH} deep; write the report again")
