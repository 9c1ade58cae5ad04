"""Limits the time that a client has to send a request's headers to a server."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from codefix.recipes.go import layout
from codefix.recipes.go.names import FUNCTIONS
from codefix.recipes.go.source import GoSource, function_of, method_name, statement_of
from codefix.recipes.go.strings import check_uncommented
from codefix.recipes.go.values import STRINGS
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import ancestors, arguments, children, descendants, field, text
from cypherfix_core.weaknesses import Weakness

# The server's field for each argument. The others go to its method of the same name.
_FIELDS = {
    "net/http.ListenAndServe": ("Addr", "Handler"),
    "net/http.ListenAndServeTLS": ("Addr", "", "", "Handler"),
    "net/http.Serve": ("", "Handler"),
    "net/http.ServeTLS": ("", "Handler", "", ""),
}
_SET_LATER = r"\.Read(Header)?Timeout\s*=[^=]"


def _find(source: GoSource) -> Iterator[Node]:
    for literal in source.literals_of("net/http.Server"):
        if not layout.fields(literal).keys() & {"ReadHeaderTimeout", "ReadTimeout"}:
            yield literal
    yield from source.calls_to(*_FIELDS)


def _rewrite(source: GoSource, place: Node) -> Rewrite:
    time = source.reference("time", place)
    limit = f"{time.name}.Minute"
    if place.type == "call_expression":
        return Rewrite(_as_server(source, place, limit), [time])
    for path in source.search(_SET_LATER, (".go",)).values():
        raise UnsureError(f"{path} sets a timeout for reading later, which this would override")
    return Rewrite(layout.with_field(source, place, "ReadHeaderTimeout", limit), [time])


def _as_server(source: GoSource, call: Node, limit: str) -> list[Splice]:
    keys, given, statement = _FIELDS[source.callee(call)], arguments(call), statement_of(call)
    if len(keys) != len(given) or not statement or not _runs_first(call, statement):
        raise UnsureError("the call is inside other code; make an `http.Server` ahead of it")
    if any("\n" in text(one) for one in descendants(call, *STRINGS)):
        raise UnsureError("a text of several lines inside the call would be indented")
    values, rest = {}, []
    for key, node in zip(keys, given, strict=True):
        if not key:
            rest.append(node)
        elif text(node) != "nil":
            code = layout.spaced(node, is_tight=False).replace(source.newline, "\n")
            values[key] = code.replace("\n" + source.indentation(node), "\n")
    if any(one.is_extra for one in call.children[-1].children):
        check_uncommented(call)
    # Each call in a block gets a name of its own, whichever of them are rewritten.
    block = children(statement.parent)
    siblings = [one for one in source.calls_to(*_FIELDS) if statement_of(one) in block]
    name = source.free_name("server", call, skip=siblings.index(call))
    http = text(field(field(call, "function"), "operand"))
    server = layout.literal(f"{name} := &{http}.Server", values | {"ReadHeaderTimeout": limit})
    passed = ", ".join(layout.spaced(one, is_tight=len(rest) > 1) for one in rest)
    return [
        *_ahead_of(source, statement, server),
        source.replace(call, f"{name}.{method_name(call)}({passed})"),
    ]


def _runs_first(call: Node, statement: Node) -> bool:
    """Whether the call's arguments can be worked out just ahead of its statement."""
    if any(descendants(function_of(call) or statement, "goto_statement")):
        return False
    for one in ancestors(call):
        is_optional = text(field(one, "operator")) in ("&&", "||")
        is_later = is_optional or (one.type == "if_statement" and one != statement)
        if is_later or one.type in (*FUNCTIONS, "for_statement", "labeled_statement"):
            return False
        if one == statement:
            break
    before = (one for one in descendants(statement) if one.end_byte <= call.start_byte)
    return not any(one.type in ("call_expression", "short_var_declaration") for one in before)


def _ahead_of(source: GoSource, statement: Node, lines: str) -> list[Splice]:
    block, indent = next(ancestors(statement, "block")), source.indentation(statement)
    is_one_liner = block.start_point[0] == block.end_point[0]
    if is_one_liner and children(statement.parent) == [statement]:
        check_uncommented(block)
        opened = re.sub(r"\n(?!\n)", f"\n{indent}\t", f"\n{lines}\n").replace("\n", source.newline)
        return [
            Splice(block.start_byte + 1, statement.start_byte, opened),
            Splice(statement.end_byte, block.end_byte - 1, source.newline + indent),
        ]
    if len(indent) != statement.start_point[1]:
        raise UnsureError("the statement shares its line; put it on a line of its own")
    indented = re.sub(r"\n(?!\n)", f"\n{indent}", f"{lines}\n").replace("\n", source.newline)
    return [source.insert_before(statement, indented)]


RECIPE = Rewriter(
    source=GoSource,
    weakness=Weakness.NO_SERVER_TIMEOUT,
    looks_for="HTTP server without a timeout for headers",
    mentions=r"\.(Server\s*\{|(ListenAnd)?Serve(TLS)?\()",
    find=_find,
    rewrite=_rewrite,
    keeps_behaviour=True,
    summary=(
        "Gave clients one minute to send a request's headers, with `ReadHeaderTimeout`. "
        "Uploads, streamed responses and idle keep-alive connections still have no limit."
    ),
)
