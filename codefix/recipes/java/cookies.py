"""Set `Secure` and `HttpOnly` on a servlet's cookie."""

import re
from functools import partial

from tree_sitter import Node

from codefix.recipes.cookie_readers import script_doubt
from codefix.recipes.interface import UnsureError
from codefix.recipes.java.names import call_on, call_with, method
from codefix.recipes.java.source import JavaSource, statement_of
from codefix.recipes.java.strings import constant_text
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import arguments, line, text
from cypherfix_core.weaknesses import Weakness

_JAKARTA, _JAVAX = "jakarta.servlet.http.Cookie", "javax.servlet.http.Cookie"
_SERVLET_3 = re.compile(r":(javax\.servlet-api|javaee(-web)?-api|spring-boot-starter-web)$")
_SETTINGS = ("application.properties", "web.xml", ".java")
_ONLY_HTTPS = (
    r"^\s*server\.(ssl\.enabled|servlet\.session\.cookie\.secure)\s*=\s*true\s*$"
    r"|^\s*<secure>true</secure>|^[^/*\n]*anyRequest\(\)\s*\.requiresSecure\(\)"
)


def _uses(source: JavaSource, made: Node) -> list[Node]:
    """The calls that are made on the cookie or with it, and its other mentions."""
    variable = source.names.holder(made)
    reads = source.names.reads(variable) if variable else [made]
    return [call_on(use) or call_with(use) or use for use in reads]


def _find(setter: str, source: JavaSource) -> list[Node]:
    def lacks_it(made: Node) -> bool:
        calls = (one for one in _uses(source, made) if method(one) == setter)
        return all(text(arguments(one)[0]) == "false" for one in calls if arguments(one))

    return list(filter(lacks_it, source.names.created(_JAKARTA, _JAVAX)))


def _set(source: JavaSource, made: Node, setter: str) -> Splice:
    variable = source.local(made, "cookie")
    for use in _uses(source, made):
        if method(use) == setter:
            raise UnsureError(f"line {line(use)} turns the flag off on purpose")
        if not re.match(r"[gs]et[A-Z]|addCookie$", method(use)):
            raise UnsureError(
                f"line {line(use)} passes the cookie on, and its flags may be set there"
            )
    return source.line_after(statement_of(made), f"{text(variable)}.{setter}(true);")


def _secure(source: JavaSource, made: Node) -> Rewrite:
    module = source.path.partition("src/main/")[0]
    is_shown = any(
        path.startswith(module) for path in source.search(_ONLY_HTTPS, _SETTINGS).values()
    )
    doubt = "nothing shows that the site is served only over HTTPS; over HTTP the cookie is lost"
    return Rewrite([_set(source, made, "setSecure")], doubt="" if is_shown else doubt)


def _http_only(source: JavaSource, made: Node) -> Rewrite:
    libraries = source.build.libraries
    has_setter = source.names.is_a(made, _JAKARTA) or (
        "javax.servlet:servlet-api" not in libraries and any(map(_SERVLET_3.search, libraries))
    )
    if not has_setter:
        raise UnsureError("`setHttpOnly` needs Servlet 3.0, which the build does not declare")
    return Rewrite([_set(source, made, "setHttpOnly")], doubt=_reader_doubt(source, made))


def _reader_doubt(source: JavaSource, made: Node) -> str:
    """A cookie is for the server if that reads it back, and no script does."""
    given = arguments(made)[0]
    name = constant_text(source.names, given)
    if name is None:
        return f"`{text(given)}` may name a cookie that a script reads"
    if doubt := script_doubt(source, name):
        return doubt
    spelled = "|".join(map(re.escape, {f'"{name}"', text(given)}))
    reads = rf"(@CookieValue|getCookie\w*|equals\w*)\([^)]*({spelled})|({spelled})\.equals"
    if not source.search(reads, (".java", ".jsp")):
        return f"the server never reads `{name}` back, so it may be meant for a script"
    return ""


def _is_sent(source: JavaSource, made: Node) -> bool:
    """Whether it is sent here with a value. One that only deletes a cookie gives nothing away."""
    has_value = not {'""', "null"}.intersection(map(text, arguments(made)))
    return has_value and "addCookie" in map(method, _uses(source, made))


SECURE = Rewriter(
    source=JavaSource,
    weakness=Weakness.COOKIE_NOT_SECURE,
    looks_for="cookie without `setSecure(true)`",
    mentions=r"new [\w.]*Cookie\(",
    find=partial(_find, "setSecure"),
    related=_uses,
    reports=lambda source, made: _is_sent(source, made) and not _secure(source, made).doubt,
    rewrite=_secure,
    keeps_behaviour=False,
    summary="Marked the cookie `Secure`, as the application's settings show that it uses HTTPS.",
)
HTTP_ONLY = Rewriter(
    source=JavaSource,
    weakness=Weakness.COOKIE_NOT_HTTPONLY,
    looks_for="cookie without `setHttpOnly(true)`",
    mentions=r"new [\w.]*Cookie\(",
    find=partial(_find, "setHttpOnly"),
    related=_uses,
    reports=lambda source, made: _is_sent(source, made) and not _http_only(source, made).doubt,
    rewrite=_http_only,
    keeps_behaviour=False,
    summary="Marked the cookie `HttpOnly`. The server reads it, and no script here does.",
)
