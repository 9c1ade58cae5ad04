"""Sets `HttpOnly` and `Secure` on the cookies that a server sends."""

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from codefix.recipes.cookie_readers import script_doubt
from codefix.recipes.go import layout, strings
from codefix.recipes.go.source import GoSource, function_of, method_name
from codefix.recipes.go.values import Expression
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import arguments, text
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_SERVES_TLS = r"\.(ListenAnd)?ServeTLS\("
_SERVES_PLAIN = r"\.((ListenAnd)?Serve|Run|Start)\("


def _find(flag: str, source: GoSource) -> Iterator[Node]:
    for literal in source.literals_of("net/http.Cookie"):
        function = text(function_of(literal))
        is_set = flag in layout.fields(literal) or re.search(rf"\.{flag}\s*=[^=]", function)
        if not is_set and ".SetCookie(" in function:
            yield literal


def _with(flag: str, source: GoSource, literal: Node) -> list[Splice]:
    return layout.with_field(source, literal, flag, "true")


def _hide(source: GoSource, literal: Node) -> Rewrite:
    name = layout.fields(literal).get("Name")
    names = _texts(Expression(source, name)) if name else {""}
    if "" in names:
        raise UnsureError("the cookie's name is not known, nor whether a script reads it")
    doubts = [script_doubt(source, one) for one in sorted(names)]
    for unread in sorted(names - _read_back(source)):
        doubts.append(f"the server never reads `{unread}`, so it may be meant for a script")
    return Rewrite(_with("HttpOnly", source, literal), doubt=next(filter(None, doubts), ""))


def _texts(value: Expression) -> set[str]:
    return {strings.constant(one) or "" for one in value.origins()}


def _read_back(source: GoSource) -> set[str]:
    return {
        name
        for file in (source, *source.others(r"\.Cookie\("))
        for call in file.nodes("call_expression")
        if method_name(call) == "Cookie" and arguments(call)
        for name in _texts(Expression(file, arguments(call)[0]))
    }


def _secure(source: GoSource, literal: Node) -> Rewrite:
    doubt = "" if _is_https(source, literal) else "the server may be reached over plain HTTP"
    return Rewrite(_with("Secure", source, literal), doubt=doubt)


def _is_https(source: GoSource, _: Node) -> bool:
    return bool(source.search(_SERVES_TLS, (".go",))) and not source.search(_SERVES_PLAIN, (".go",))


HTTP_ONLY = Rewriter(
    source=GoSource,
    weakness=Weakness.COOKIE_NOT_HTTPONLY,
    looks_for="cookie without `HttpOnly`",
    mentions=r"\.SetCookie\(",
    find=partial(_find, "HttpOnly"),
    reports=lambda source, literal: not _hide(source, literal).doubt,
    rewrite=_hide,
    keeps_behaviour=False,  # a script in another repository may read it
    severity=Severity.LOW,
    summary="Set `HttpOnly` on the cookie, so that scripts cannot read it.",
)
SECURE = Rewriter(
    source=GoSource,
    weakness=Weakness.COOKIE_NOT_SECURE,
    looks_for="cookie without `Secure`",
    mentions=r"\.SetCookie\(",
    find=partial(_find, "Secure"),
    reports=_is_https,
    rewrite=_secure,
    keeps_behaviour=False,  # a proxy in front may offer plain HTTP
    severity=Severity.LOW,
    summary="Set `Secure` on the cookie, so that browsers send it only over HTTPS.",
)
