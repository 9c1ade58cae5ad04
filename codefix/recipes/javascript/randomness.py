"""Draw a secret's random values from `crypto` instead of `Math.random`."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from codefix.recipes.interface import UnsureError
from codefix.recipes.javascript import evidence
from codefix.recipes.javascript import expressions as js
from codefix.recipes.javascript.origins import Code, name_of
from codefix.recipes.javascript.script import Script
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.syntax import field, text
from cypherfix_core.weaknesses import Weakness

# The functions that take a secret, and the argument that holds it.
_TAKES_SECRET = {
    r"jsonwebtoken\.(sign|verify)|crypto\.(createHmac|pbkdf2(Sync)?|scrypt(Sync)?)": 1,
    r"crypto\.createCipheriv": 2,
    r"(bcrypt(js)?|argon2)\.hash(Sync)?|cookie-parser": 0,
}
_TAKES_SECRET_OPTION = re.compile(r"express-session|cookie-session|express-jwt(\.expressjwt)?")
_CARRIES = re.compile(
    r"String|Number|parseInt|btoa|floor|ceil|round|trunc|from|fromCharCode|charAt|concat|map|update"
)
_HOLDERS = ("template_substitution", "template_string", "array", "subscript_expression")
_LINK = re.compile(r"[?&](token|code|key)=(\$\{|['\"]\s*\+\s*)$", re.IGNORECASE)
_BROWSER = re.compile(r"\b(window|document|navigator|localStorage|sessionStorage)\.\w")
_NODE = re.compile(
    r"""\b(require\(|from )['"](node:|(crypto|fs|path|https?|express|jsonwebtoken)['"])"""
)
# Each has 48 random bits.
_IN_NODE = "{}.randomBytes(6).readUIntBE(0, 6) / 2 ** 48"
_IN_BROWSER = "crypto.getRandomValues(new Uint16Array(3)).reduce((a, b) => (a + b) / 65536, 0)"


def _find(script: Script) -> list[Node]:
    calls = script.calls("random")
    return [call for call in calls if name_of(script, js.callee(call)) == "globalThis.Math.random"]


def _makes_a_secret(script: Script, call: Node) -> bool:
    return any(map(_is_secret, _uses(Code(script, call))))


def _rewrite(script: Script, call: Node) -> Rewrite:
    uses = _uses(Code(script, call))
    doubt = "" if any(map(_is_secret, uses)) else "nothing shows that the value is a secret"
    if re.search(r"seedrandom|Math\.random\s*=[^=]", script.text):
        raise UnsureError("the file replaces `Math.random`, so its values may be meant to repeat")
    in_browser = any(_BROWSER.search(use.script.text) for use in uses)
    if in_browser and (_NODE.search(script.text) or not _BROWSER.search(script.text)):
        raise UnsureError("the code may run both in Node and in a browser, whose `crypto` differ")
    if in_browser:
        if script.scopes.lookup("crypto", call):
            raise UnsureError("`crypto` means something else here")
        return Rewrite([script.replace(call, _IN_BROWSER)], doubt=doubt)
    crypto, imports = script.package("crypto", call)
    is_bare = call.parent and call.parent.type in ("arguments", "parenthesized_expression")
    code = _IN_NODE.format(crypto)
    return Rewrite([script.replace(call, code if is_bare else f"({code})")], imports, doubt=doubt)


def _uses(start: Code) -> list[Code]:
    """The expressions that hold the value, or something made of it."""
    found, seen = [start], {start.node}
    for code in found:
        for one in _next(code) if len(found) < 500 else ():
            if one.node not in seen:
                seen.add(one.node)
                found.append(one)
    return found


def _next(code: Code) -> Iterator[Code]:
    script, node = code.script, js.outer(code.node)
    parent, call = node.parent, js.call_given(node)
    assert parent is not None
    target = field(parent, "name") or (field(parent, "left") if "assign" in parent.type else None)
    if call and js.last_name(call) == "push":
        target = field(js.callee(call), "object")
    function = js.function_of(node)
    if target and target != node:
        variable = script.scopes.variable(target)
        yield from (Code(script, read) for read in (variable.reads if variable else ()))
    elif function and (parent.type == "return_statement" or field(function, "body") == node):
        yield from (
            [Code(script, function)]
            if js.call_given(function)
            else evidence.callers(script, function)
        )
    elif call and _CARRIES.fullmatch(js.last_name(call)):
        yield Code(script, call)
    elif (
        parent.type in _HOLDERS
        or node in (field(parent, "object"), field(parent, "function"))
        or text(field(parent, "operator")) in ("+", "-", "*", "/", "%", "|", "~", "||", "??")
    ):
        yield Code(script, parent)


def _is_secret(code: Code) -> bool:
    script, node = code.script, js.outer(code.node)
    parent = node.parent
    assert parent is not None
    if call := js.call_given(node):
        name, position = name_of(script, js.callee(call)), js.arguments(call).index(node)
        is_cookie = position == 1 and js.last_name(call) == "cookie"
        return is_cookie or any(
            position == at and re.fullmatch(names, name) for names, at in _TAKES_SECRET.items()
        )
    if parent.type == "pair" and parent.parent and js.key_of(parent) in ("secret", "keys", "genid"):
        call = js.call_given(parent.parent)
        return bool(call and _TAKES_SECRET_OPTION.fullmatch(name_of(script, js.callee(call))))
    if parent.type == "assignment_expression":
        return bool(re.match(r"req\.session\.|document\.cookie", text(field(parent, "left"))))
    return bool(_LINK.search(script.between(max(node.start_byte - 20, 0), node.start_byte)))


RECIPE = Rewriter(
    source=Script,
    weakness=Weakness.WEAK_RANDOM,
    looks_for="secret made with `Math.random`",
    mentions=r"Math\.random\(",
    find=_find,
    rewrite=_rewrite,
    reports=_makes_a_secret,
    keeps_behaviour=True,
    summary="Drew the random values from `crypto`. Their range and distribution are the same.",
)
