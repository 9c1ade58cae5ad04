"""Writes Go as gofmt would, so that a formatted file stays formatted."""

import re

from tree_sitter import Node

from codefix.recipes.go.source import GoSource
from codefix.recipes.interface import UnsureError
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import children, field, text

_SUMS, _PRODUCTS = ("+", "-", "|", "^"), ("*", "/", "%", "<<", ">>", "&", "&^")
_END_OF_ROW = re.compile(rb",[ \t]*(//[^\r\n]*)?(?=\r?\n)")


def fields(literal: Node) -> dict[str, Node]:
    """The values of a struct literal, by key."""
    pairs = (children(one) for one in children(field(literal, "body")))
    return {text(pair[0]): children(pair[1])[0] for pair in pairs if len(pair) == 2}


def with_field(source: GoSource, literal: Node, key: str, value: str) -> list[Splice]:
    """Add a last field to a struct literal, and align its neighbours with it."""
    body = field(literal, "body")
    assert body is not None
    elements = children(body)
    if any(one.type != "keyed_element" for one in elements):
        raise UnsureError("the literal does not name its fields")
    if not elements:
        if text(body)[1:-1].strip():
            raise UnsureError("the literal holds only a comment, which would be misplaced")
        return [source.replace(body, f"{{{key}: {value}}}")]
    last = elements[-1]
    if not (end := _END_OF_ROW.match(source.content, last.end_byte)):
        return [source.insert_after(last, f", {key}: {value}")]
    run = _last_run(source, elements)
    gaps = [_gap(one) for one in run]
    keys = [len(text(children(one)[0])) for one in run]
    # Rows that were not aligned are left as they are.
    widths = {size + gap.end - gap.start for size, gap in zip(keys, gaps, strict=True)}
    width = max(len(key), *keys) if len(widths) == 1 else 0
    splices = [
        Splice(gap.start, gap.end, ": " + " " * (width - size))
        for size, gap in zip(keys, gaps, strict=True)
        if width
    ]
    closing = source.indentation(body.children[-1])
    indent = source.indentation(last) if run else closing + source.indent_unit
    row = f"{source.newline}{indent}{key + ':':<{width + 1}} {value},"
    return [*splices, Splice(end.end(), end.end(), row)]


def literal(name: str, values: dict[str, str]) -> str:
    """A struct literal with a field on each line, and no indentation of its own."""
    rows, run = [], dict[str, str]()
    for key, value in [*values.items(), ("", "\n")]:
        if "\n" not in value:
            run[key] = value
            continue
        width = max(map(len, run), default=0) + 1
        rows += [f"{one + ':':<{width}} {its}," for one, its in run.items()]
        rows, run = [*rows, f"{key}: {value},"], {}
    return "\n".join([f"{name}{{", *rows[:-1]]).replace("\n", "\n\t") + "\n}"


def without(source: GoSource, statement: Node) -> Splice:
    """Remove a statement, and the blank line below it if that would be one too many."""
    removal = source.remove_lines(statement)
    above = source.content[: removal.start].rstrip(b"\r\n")
    is_first = above.endswith(b"{") or removal.start - len(above) > len(source.newline)
    is_spare = is_first and source.content.startswith(source.newline.encode(), removal.end)
    return Splice(removal.start, removal.end + is_spare * len(source.newline), "")


def spaced(node: Node, *, is_tight: bool) -> str:
    """The expression's text for a new position.

    gofmt writes `a + b` alone, but `a+b` in a call with several arguments or an index.
    """
    operator, parts = text(field(node, "operator")), node.children
    if node.type == "binary_expression" and operator in (*_SUMS, *_PRODUCTS):
        left, right = children(node)
        own = _SUMS if operator in _SUMS else _PRODUCTS
        is_chain = text(field(left, "operator")) in own
        gap = "" if is_tight else " "
        between = text(node)[len(text(left)) : -len(text(right))]
        after = between.partition(operator)[2]
        return (
            spaced(left, is_tight=is_tight or not is_chain)
            + f"{gap}{operator}{after if after.strip(' ') else gap}"
            + spaced(right, is_tight=True)
        )
    if node.type == "call_expression" and len(given := children(parts[-1])) == 1:
        before, _, after = text(node).rpartition(text(given[0]))
        return before + spaced(given[0], is_tight=is_tight) + after
    return text(node)


def _last_run(source: GoSource, elements: list[Node]) -> list[Node]:
    """The last fields that have one line each, with no other line between them."""
    run: list[Node] = []
    for one in reversed(elements):
        first, last = source.lines_of(one)
        starts_row = len(source.indentation(one)) == one.start_point[1]
        if first != last or not starts_row or (run and source.lines_of(run[0])[0] != last + 1):
            break
        run.insert(0, one)
    return run


def _gap(element: Node) -> Splice:
    key, value = children(element)
    return Splice(key.end_byte, value.start_byte, "")
