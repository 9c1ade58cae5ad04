"""Classifies a scanner's check of a running host, the same way for reports and for the graph."""

import re
from functools import lru_cache

from msgspec import Struct

from cypherfix_core.records.findings import Kind, Signal
from cypherfix_core.weaknesses import Weakness, classify

INFORMATIONAL = "informational"  # the weakness of every result that only describes a host

_RELIABLE_QOD = 70
_WEAKNESSES = frozenset(weakness.value for weakness in Weakness)
_WEAKNESS_WORDS = {
    Weakness.SQL_INJECTION: "sqli|sql injection",
    Weakness.SHELL_INJECTION: "cmdi|command injection",
    Weakness.XSS: "xss|cross site scripting",
    Weakness.XXE: "xxe",
    Weakness.PATH_TRAVERSAL: "lfi|(?:path|directory) traversal|local file inclusion",
    Weakness.SSRF: "ssrf|server side request forgery",
    Weakness.OPEN_REDIRECT: "open redirect|^redirect$",
    Weakness.UNSAFE_DESERIALIZATION: "deserialization",
}
# Nuclei's tags, RedAmon's categories and GVM's types of solution.
_SETTINGS = frozenset({"misconfig", "misconfiguration", "Mitigation", "Workaround"})
_EXPOSURES = frozenset({"exposure", "token", "default-login", "takeover"})
_HEADERS_TEMPLATE = "http-missing-security-headers:"
_HEADER_OF_OID = {
    "1.3.6.1.4.1.25623.1.0.105879": "strict-transport-security",
    "1.3.6.1.4.1.25623.1.0.108247": "public-key-pins",
}


class HostCheck(Struct, frozen=True, kw_only=True):
    """What decides how a result is grouped and scored."""

    source: str  # the scanner, as RedAmon calls it
    rule: str
    tags: tuple[str, ...] = ()  # its categories
    cwes: tuple[str, ...] = ()
    missing_header: str = ""
    has_cves: bool = False
    has_technology: bool = False
    is_at_url: bool = False
    is_info: bool = False  # its severity is the lowest
    is_setting: bool = False  # known to be one, whatever its tags
    is_dast: bool = False  # the scanner's own input triggered it
    is_injectable: bool = False
    is_exploited: bool = False
    is_reliable: bool = False  # see `is_reliable`


class HostIssue(Struct, frozen=True):
    kind: Kind
    weakness: str
    signals: tuple[Signal, ...] = ()
    missing_header: str = ""


@lru_cache(1 << 15)
def issue_of(check: HostCheck) -> HostIssue:
    shown = {
        Signal.CONFIRMED_EXPLOIT: check.is_exploited,
        Signal.DAST_CONFIRMED: check.is_dast,
        Signal.INJECTABLE_PARAM: check.is_injectable,
        Signal.GVM_QOD: check.is_reliable,
    }
    signals = tuple(signal for signal, holds in shown.items() if holds)
    if header := _missing_header(check):
        return HostIssue(Kind.CONFIGURATION, f"missing-header:{header.lower()}", signals, header)
    named = {named_weakness(tag) for tag in check.tags} - {""}
    if check.is_info and not named and _only_describes(check):
        return HostIssue(Kind.CONFIGURATION, INFORMATIONAL)
    kind, weakness = _kind(check, bool(named)), f"{check.source}:{check.rule}"
    if kind is Kind.ENDPOINT:
        by_cwe = classify(check.source, check.rule, check.cwes)
        if len(named) == 1:
            weakness = named.pop()
        elif by_cwe in _WEAKNESSES:
            weakness = by_cwe
    return HostIssue(kind, weakness, signals)


def is_reliable(quality_of_detection: float) -> bool:
    return quality_of_detection >= _RELIABLE_QOD


def header_advice(header: str) -> str:
    return header and f"Send the {header} header, best from a proxy that these hosts share."


@lru_cache(4096)
def named_weakness(*texts: str) -> str:
    """The weakness in the first of the texts that names exactly one, or nothing."""
    for text in texts:
        words = re.sub(r"[_-]", " ", text.lower())
        found = [w for w, names in _WEAKNESS_WORDS.items() if re.search(rf"\b(?:{names})\b", words)]
        if len(found) == 1:
            return found[0].value
    return ""


def cves_in(text: str) -> tuple[str, ...]:
    return tuple(sorted(set(re.findall(r"CVE-\d{4}-\d+", text.upper(), re.ASCII))))


def _missing_header(check: HostCheck) -> str:
    if check.rule.startswith(_HEADERS_TEMPLATE):
        matcher = check.rule.removeprefix(_HEADERS_TEMPLATE)
        return matcher.removeprefix("missing-").title()
    return check.missing_header or _HEADER_OF_OID.get(check.rule, "").title()


def _only_describes(check: HostCheck) -> bool:
    is_flaw = check.has_cves or check.is_dast or check.is_exploited or check.is_setting
    return not is_flaw and _EXPOSURES.isdisjoint(check.tags) and _SETTINGS.isdisjoint(check.tags)


def _kind(check: HostCheck, names_weakness: bool) -> Kind:
    if check.is_setting:
        return Kind.CONFIGURATION
    if check.has_cves and not check.is_dast:
        return Kind.TECHNOLOGY if check.has_technology else Kind.HOST
    if not (names_weakness or check.is_exploited or _SETTINGS.isdisjoint(check.tags)):
        return Kind.CONFIGURATION
    return Kind.ENDPOINT if check.is_at_url else Kind.HOST
