"""Turn the verification of TLS certificates back on."""

import re
from collections.abc import Iterator
from itertools import takewhile

from tree_sitter import Node

from codefix.recipes import hosts
from codefix.recipes.interface import UnsureError
from codefix.recipes.javascript import expressions as js
from codefix.recipes.javascript import strings
from codefix.recipes.javascript.origins import name_of
from codefix.recipes.javascript.script import Script
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.syntax import ancestors, children, field, text
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_SETTINGS = ("rejectUnauthorized", "strictSSL")
_VARIABLE = "NODE_TLS_REJECT_UNAUTHORIZED"
_CONDITIONS = (
    "if_statement",
    "ternary_expression",
    "switch_case",
    "catch_clause",
    "binary_expression",
)
_OWN_CHECK = re.compile(r"\b(getPeerCertificate|checkServerIdentity|authorizationError)\b")
_CLIENT = re.compile(
    r"(https\.(get|request)|globalThis\.fetch|node-fetch|undici\.(fetch|request)"
    r"|(axios|got|needle|request(-promise(-native)?)?)(\.(get|head|post|put|patch|delete))?)"
)
_AGENTS = ("https.Agent", "undici.Agent")


def _find(script: Script) -> Iterator[Node]:
    """The values that turn it off."""
    for one in script.nodes("pair", "assignment_expression"):
        target, value = children(one)
        name = js.key_of(one) if one.type == "pair" else js.last_name(target)
        is_variable = _VARIABLE in text(target) and text(value).strip("'\"") == "0"
        if is_variable or (name in _SETTINGS and value.type == "false"):
            yield value


def _around(_: Script, value: Node) -> list[Node]:
    """Scanners point at the options, or at the call that takes them."""
    return list(
        takewhile(lambda one: not one.type.endswith(("block", "program")), ancestors(value))
    )


def _check_is_an_oversight(script: Script, value: Node) -> bool:
    if own := _OWN_CHECK.search(script.text):
        raise UnsureError(f"the file looks at certificates itself, with `{own[1]}`")
    if any(ancestors(value, *_CONDITIONS)):
        raise UnsureError("verification is off only under a condition; decide whether to keep that")
    if re.search(r"\brequestCert\b", script.text):
        raise UnsureError(
            "a server lets clients without a certificate in; decide whether it should"
        )
    return True


def _rewrite(script: Script, value: Node) -> Rewrite:
    _check_is_an_oversight(script, value)
    if value.type != "false":
        doubt = "it is off for the whole process; put private authorities in NODE_EXTRA_CA_CERTS"
        return Rewrite([script.replace(value, text(value).replace("0", "1"))], doubt=doubt)
    addresses = list(_addresses(script, value))
    doubt = (
        "nothing shows that it connects only to public hosts, so a self-signed certificate may be "
        "in use; pass its authority as `ca`"
    )
    is_public = addresses and all(map(hosts.is_public, addresses))
    return Rewrite([script.replace(value, "true")], doubt="" if is_public else doubt)


def _addresses(script: Script, node: Node) -> Iterator[str]:
    """Where the setting in this value is used to connect. An empty address is an unknown use."""
    parent, call = js.outer(node).parent, js.call_given(node)
    assert parent is not None
    function = name_of(script, js.callee(call)) if call else ""
    variable = script.scopes.variable(field(parent, "name") or parent)
    if parent.type in ("pair", "object"):
        yield from _addresses(script, parent)
    elif call and function in _AGENTS:
        yield from _addresses(script, call)
    elif call and _CLIENT.fullmatch(function):
        yield _address(script, js.arguments(call))
    elif variable and variable.value and not any(ancestors(parent, "export_statement")):
        for read in variable.reads:
            yield from _addresses(script, read)
    else:
        yield ""


def _address(script: Script, given: list[Node]) -> str:
    variable = script.scopes.variable(given[0])
    target = js.inner(variable.value if variable and variable.value else given[0])
    is_redirected = re.search(r"(?i)\b(proxy|baseURL|prefixUrl|servername|ca)\b", script.text)
    if is_redirected or text(js.option(target, "port")) not in ("", "443"):
        return ""
    if js.is_plain_object(target):
        keys = ("url", "uri", "hostname", "host")
        target = next(filter(None, (js.option(target, key) for key in keys)), target)
    built = strings.read(script, target, with_constants=True)
    address = "".join(part if isinstance(part, str) else "\0" for part in built.parts)
    return address if len(built.expressions) == 1 else ""


RECIPE = Rewriter(
    source=Script,
    weakness=Weakness.TLS_UNVERIFIED,
    looks_for="`rejectUnauthorized: false`",
    mentions="|".join((*_SETTINGS, _VARIABLE)),
    find=_find,
    rewrite=_rewrite,
    related=_around,
    reports=_check_is_an_oversight,
    severity=Severity.HIGH,
    keeps_behaviour=False,  # a public name may still have a private certificate
    summary=(
        "Turned on the verification of TLS certificates. A server with a self-signed, expired or "
        "mismatched certificate is now refused; for a private authority, pass it as `ca`."
    ),
)
