"""Verifies certificates again, and refuses versions of TLS below 1.2."""

import re
from collections.abc import Iterator
from itertools import takewhile

from tree_sitter import Node

from codefix.recipes.go import layout, strings
from codefix.recipes.go.names import CASES, FUNCTIONS
from codefix.recipes.go.source import GoSource, method_name
from codefix.recipes.go.values import Expression, assigned, is_written, receiver
from codefix.recipes.hosts import is_public
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.syntax import ancestors, arguments, field, text
from cypherfix_core.records.findings import Finding, Severity
from cypherfix_core.weaknesses import Weakness

_CONFIG = "crypto/tls.Config"
_OLD = [f"crypto/tls.Version{one}" for one in ("SSL30", "TLS10", "TLS11")]
_OWN_CHECK = re.compile(r"\b(VerifyPeerCertificate|VerifyConnection|PeerCertificates)\b")
_WRAPPERS = ("unary_expression", "literal_element", "keyed_element", "literal_value")
# Which argument holds the address.
_DIALS = {"crypto/tls.Dial": 1, "crypto/tls.DialWithDialer": 2}
_REQUESTS = {"net/http.NewRequest": 1, "net/http.NewRequestWithContext": 2}


def _settings(source: GoSource, name: str) -> Iterator[Node]:
    """The values that this field of a `tls.Config` is given."""
    for literal in source.literals_of(_CONFIG):
        yield from filter(None, [layout.fields(literal).get(name)])
    for target in source.nodes("selector_expression"):
        if text(field(target, "field")) == name:
            yield from filter(None, [assigned(target)])


def _is_optional(value: Node) -> bool:
    around = takewhile(lambda one: one.type not in FUNCTIONS, ancestors(value))
    return any(one.type in ("if_statement", *CASES) for one in around)


def _choice(source: GoSource, value: Node) -> str:
    """What shows that a setting was chosen with care, if anything does."""
    if _is_optional(value):
        return "it is set only under a condition; decide whether to keep that option"
    row = value.start_point[0]
    if any(row - 1 <= one.end_point[0] <= row for one in source.nodes("comment")):
        return "a comment stands by the setting; check whether its reason still holds"
    return ""


def _find_unverified(source: GoSource) -> list[Node]:
    return [one for one in _settings(source, "InsecureSkipVerify") if one.type == "true"]


def _is_unverified(source: GoSource, value: Node) -> bool:
    return not _OWN_CHECK.search(source.text) and not _is_optional(value)


def _verify(source: GoSource, value: Node) -> Rewrite:
    if own := _OWN_CHECK.search(source.text):
        raise UnsureError(f"the file looks at certificates itself, with `{own[1]}`")
    hosts = list(_hosts(Expression(source, value)))
    doubt = _choice(source, value)
    if not doubt and not (hosts and all(map(is_public, hosts))):
        doubt = (
            "the code does not show that it connects only to public hosts, so a self-signed "
            "certificate may be in use; put its authority in `RootCAs`"
        )
    return Rewrite([source.replace(value, "false")], doubt=doubt)


def _hosts(held: Expression, seen: tuple[Node, ...] = ()) -> Iterator[str]:
    """Where the setting in this value is used to connect. An empty host is an unknown use."""
    source, node, parent = held.source, held.node, held.node.parent
    assert parent is not None
    call = parent.parent
    if parent.type in (*_WRAPPERS, "composite_literal"):
        yield from _hosts(held.at(parent), seen)
    elif target := receiver(node):
        while owner := field(target, "operand"):
            target = owner
        declared = source.names.declaration(text(target), target)
        made = text(assigned(declared)) if declared else ""
        if not declared or not source.is_confined(declared) or not made.endswith("}"):
            yield ""
        elif declared not in seen:
            for mention in source.names.mentions(declared):
                yield from _hosts(Expression(source, mention), (*seen, declared))
    elif call and parent.type == "argument_list" and source.callee(call) in _DIALS:
        yield from _addresses(held.at(arguments(call)[_DIALS[source.callee(call)]]))
    elif call and method_name(call) in ("Get", "Head", "Post", "PostForm", "Do"):
        is_called = field(call, "function") == parent and arguments(call)
        yield from _addresses(Expression(source, arguments(call)[0])) if is_called else [""]
    elif not (parent.type == "selector_expression" and is_written(parent)):
        yield ""


def _addresses(given: Expression) -> Iterator[str]:
    for origin in given.origins():
        if index := _REQUESTS.get(origin.source.callee(origin.node)):
            yield from _addresses(origin.at(arguments(origin.node)[index]))
        else:
            parts = strings.parts_of(strings.pieces_of(origin))
            yield "".join(one if isinstance(one, str) else "\0" for one in parts)


def _find_old(source: GoSource) -> Iterator[Node]:
    yield from (one for one in _settings(source, "MinVersion") if source.qualified(one) in _OLD)
    if not re.search(r"\.MinVersion\s*=[^=]", source.text):
        literals = source.literals_of(_CONFIG)
        yield from (one for one in literals if "MinVersion" not in layout.fields(one))


def _is_old(source: GoSource, place: Node) -> bool:
    return place.type != "composite_literal" and not _is_optional(place)


def _literal_around(source: GoSource, place: Node) -> list[Node]:
    return [one for one in ancestors(place) if one in source.literals_of(_CONFIG)]


def _raise_version(source: GoSource, place: Node) -> Rewrite:
    if any(source.qualified(one) in _OLD for one in _settings(source, "MaxVersion")):
        raise UnsureError("the file caps the version below TLS 1.2, for a peer that needs it")
    tls = source.reference("crypto/tls", place)
    version = f"{tls.name}.VersionTLS12"
    if place.type != "composite_literal":
        doubt = _choice(source, place) or (
            "an older version is asked for by name; check that no peer still needs it"
        )
        return Rewrite([source.replace(place, version)], [tls], doubt=doubt)
    # TLS 1.2 is the default for clients since Go 1.18, and for servers since 1.22.
    is_client = layout.fields(place).keys() & {
        "RootCAs",
        "ServerName",
        "InsecureSkipVerify",
    } or any(text(one).startswith("TLSClientConfig") for one in ancestors(place, "keyed_element"))
    is_default = source.go_version >= ((1, 18) if is_client else (1, 22))
    allowed = source.search(r"tls10server", (".go", "go.mod", "Dockerfile", ".yml", ".yaml"))
    return Rewrite(
        layout.with_field(source, place, "MinVersion", version),
        [tls],
        ["That is this module's default already."] if is_default else [],
        keeps_behaviour=is_default,
        doubt=next((f"{path} turns older versions on" for path in allowed.values()), ""),
    )


class _VersionRewriter(Rewriter[GoSource, Node], frozen=True, kw_only=True):
    def covers(self, finding: Finding) -> bool:
        """gosec has one rule for all the settings of TLS, and names the setting in its message."""
        is_ours = finding.rule == "G402" and "MinVersion" in finding.description
        return is_ours or super().covers(finding)


VERIFICATION = Rewriter(
    source=GoSource,
    weakness=Weakness.TLS_UNVERIFIED,
    looks_for="`InsecureSkipVerify: true`",
    mentions="InsecureSkipVerify",
    find=_find_unverified,
    reports=_is_unverified,
    related=_literal_around,
    rewrite=_verify,
    keeps_behaviour=False,  # a public name may still have a private certificate
    severity=Severity.HIGH,
    summary=(
        "Turned on the verification of TLS certificates. A server with a self-signed, expired or "
        "mismatched certificate is now refused; for a private authority, set `RootCAs`."
    ),
)
VERSION = _VersionRewriter(
    source=GoSource,
    weakness=Weakness.WEAK_TLS_VERSION,
    looks_for="`tls.Config` that allows versions below TLS 1.2",
    mentions='"crypto/tls"',
    find=_find_old,
    reports=_is_old,
    related=_literal_around,
    rewrite=_raise_version,
    keeps_behaviour=True,
    summary="Made TLS 1.2 the lowest version, so a peer with only 1.0 or 1.1 is refused.",
)
