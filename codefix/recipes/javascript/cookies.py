"""Set `secure` and `httpOnly` on the cookies of Express, express-session and cookie-session."""

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from codefix.recipes.cookie_readers import script_doubt
from codefix.recipes.interface import UnsureError
from codefix.recipes.javascript import expressions as js
from codefix.recipes.javascript.origins import name_of
from codefix.recipes.javascript.script import SUFFIXES, Script
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import field, text
from cypherfix_core.weaknesses import Weakness

_EXPRESS, _SESSION, _COOKIE_SESSION = "express", "express-session", "cookie-session"
_SERVERS = r"\b(createServer|createSecureServer|listen)\("
_CODE = r"^[^/*\n]*"  # the start of a line that is no comment
_TRUSTS_PROXY = rf"""{_CODE}\.(enable\(|set\((?!.*\b(false|0)\)))['"]trust proxy['"]"""
_FORCES_HTTPS = (
    rf"""{_CODE}(\.redirect\((30\d, )?['"`]https://(\$\{{|['"] \+ )req\.(host|headers?|get)"""
    r"""|['"](express-sslify|express-force-ssl|heroku-ssl-redirect|express-enforces-ssl)['"])"""
)


def _library(script: Script, call: Node) -> str:
    function = js.callee(call)
    if js.last_name(call) == "cookie" and text(field(function, "object")) in ("res", "response"):
        given = js.arguments(call)
        has_value = len(given) > 1 and js.literal(given[1]) != "" and given[1].type != "null"
        return _EXPRESS if has_value else ""
    is_candidate = js.arguments(call) and function.type != "member_expression"
    name = name_of(script, function) if is_candidate else ""
    return name if name in (_SESSION, _COOKIE_SESSION) else ""


def _object(script: Script, node: Node) -> Node:
    variable = script.scopes.variable(node)
    is_own = variable and len(variable.reads) == 1
    found = js.inner(variable.value if is_own and variable and variable.value else node)
    if not js.is_plain_object(found):
        raise UnsureError("the cookie's options are built or changed elsewhere")
    return found


def _options(script: Script, call: Node) -> Node | None:
    """The object that holds the flags, if the call has one."""
    library, given = _library(script, call), js.arguments(call)
    if library == _EXPRESS:
        return _object(script, given[2]) if given[2:] else None
    settings = _object(script, given[0])
    own = js.option(settings, "cookie") if library == _SESSION else settings
    return _object(script, own) if own else None


def _lacks(flag: str, script: Script, call: Node) -> bool:
    try:
        return text(js.option(_options(script, call), flag)) in ("", "false")
    except UnsureError:
        return False


def _find(flag: str, script: Script) -> Iterator[Node]:
    calls = script.nodes("call_expression")
    return (call for call in calls if _library(script, call) and _lacks(flag, script, call))


def _secure(script: Script, call: Node) -> tuple[str, str]:
    """The flag's value, and the doubt about it."""
    library = _library(script, call)
    if _serves_only_https(script):
        return "true", ""
    if not script.search(_FORCES_HTTPS, SUFFIXES):
        return "true", "nothing shows that the site uses HTTPS; over HTTP the cookie would be lost"
    if not script.search(_TRUSTS_PROXY, SUFFIXES):
        return "true", "behind a proxy, Express does not see HTTPS until `trust proxy` is set"
    # These follow the request, so a developer's plain HTTP keeps working.
    if library == _SESSION:
        return f"{script.quote}auto{script.quote}", ""
    if library == _EXPRESS:
        return f"{text(field(js.callee(call), 'object'))}.req.secure", ""
    return "true", "without `secure`, cookie-session sets the flag whenever it sees HTTPS"


def _serves_only_https(script: Script) -> bool:
    names = {
        name_of(one, js.callee(call))
        for one in (script, *script.others(_SERVERS))
        for call in one.calls("createServer", "createSecureServer", "listen")
    }
    return bool(names) and all(name.startswith(("https.", "http2.createSecure")) for name in names)


def _http_only(script: Script, call: Node) -> tuple[str, str]:
    library = _library(script, call)
    if library != _EXPRESS:
        if js.option(_options(script, call), "httpOnly"):
            return "true", "`httpOnly` is turned off on purpose; check that no script needs that"
        raise UnsureError(f"{library} sets `httpOnly` by default; dismiss it")
    given = js.arguments(call)[0]
    variable = script.scopes.variable(given)
    name = js.literal(variable.value if variable else given)
    if name is None:
        return "true", f"`{text(given)}` may name a cookie that a script reads"
    if js.option(_options(script, call), "httpOnly"):
        return "true", "`httpOnly` is turned off on purpose; check that no script needs that"
    spelled = rf"""\.{re.escape(name)}\b|\[(['"]{re.escape(name)}['"]|{re.escape(text(given))})\]"""
    if not script.search(rf"\.(signedC|c)ookies\??\.?({spelled})", SUFFIXES):
        return "true", f"the server never reads `{name}` back, so it may be meant for a script"
    return "true", script_doubt(script, name)


_FLAGS = {"httpOnly": _http_only, "secure": _secure}


def _is_certain(flag: str, script: Script, call: Node) -> bool:
    try:
        return _lacks(flag, script, call) and not _FLAGS[flag](script, call)[1]
    except UnsureError:
        return False


def _rewrite(flag: str, script: Script, call: Node) -> Rewrite:
    """Both recipes set every flag that is safe, so their changes to one cookie are the same."""
    _, doubt = _FLAGS[flag](script, call)
    flags = [one for one in _FLAGS if one == flag or _is_certain(one, script, call)]
    values = {one: _FLAGS[one](script, call)[0] for one in flags}
    notes = [f"Also set `{one}`, which it lacked too." for one in flags if one != flag]
    return Rewrite(list(_set(script, call, values)), notes=notes, doubt=doubt)


def _set(script: Script, call: Node, values: dict[str, str]) -> Iterator[Splice]:
    options, new = _options(script, call), []
    for flag, value in values.items():
        if old := js.option(options, flag):
            yield script.replace(old, value)
        else:
            new.append(f"{flag}: {value}")
    if new and options:
        yield script.append(options, *new)
    elif new and _library(script, call) == _EXPRESS:
        yield script.append(call.children[-1], f"{{ {', '.join(new)} }}")
    elif new:
        settings = _object(script, js.arguments(call)[0])
        yield script.append(settings, f"cookie: {{ {', '.join(new)} }}")


def _recipe(flag: str, weakness: Weakness, summary: str) -> Rewriter[Script, Node]:
    return Rewriter(
        source=Script,
        weakness=weakness,
        looks_for=f"cookie without `{flag}`",
        mentions=rf"\.cookie\(|{_SESSION}|{_COOKIE_SESSION}",
        find=partial(_find, flag),
        rewrite=partial(_rewrite, flag),
        reports=partial(_is_certain, flag),
        related=lambda script, call: filter(None, [_options(script, call)]),
        keeps_behaviour=False,
        summary=summary,
    )


SECURE = _recipe(
    "secure", Weakness.COOKIE_NOT_SECURE, "Marked the cookie `Secure`, as the site uses HTTPS."
)
HTTP_ONLY = _recipe(
    "httpOnly",
    Weakness.COOKIE_NOT_HTTPONLY,
    "Marked the cookie `HttpOnly`. The server reads it, and no script in the repository does.",
)
