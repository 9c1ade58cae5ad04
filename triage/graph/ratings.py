"""Reads the severities, CVEs and weaknesses that the graph's scanners give."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from cypherfix_core.records.findings import Finding, Package, Severity, Signal
from cypherfix_core.weaknesses import Weakness
from triage.graph.rows import Cve, Texts, joined

_SEVERITIES = {severity.value: severity for severity in Severity} | {
    "moderate": Severity.MEDIUM,
    "informational": Severity.INFO,
    "log": Severity.INFO,
    "none": Severity.INFO,
}
_CVSS_FLOORS = {9: Severity.CRITICAL, 7: Severity.HIGH, 4: Severity.MEDIUM, 0.1: Severity.LOW}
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


def rated(finding: Finding, severity: str, cves: Iterable[Cve] = ()) -> Finding:
    """Gives a finding its severity, and what the graph knows of its CVEs."""
    cves = tuple(cves)
    scores = (finding.cvss, *(cve.cvss for cve in cves))
    cvss = max((score for score in scores if score and 0 < score <= 10), default=None)
    level = _SEVERITIES.get(severity.lower())
    if level is None and cvss:
        level = next((lv for floor, lv in _CVSS_FLOORS.items() if cvss >= floor), Severity.INFO)
    return replace(
        finding,
        severity=level or Severity.MEDIUM,
        severity_assumed=level is None,
        cvss=cvss,
        epss=max((cve.epss for cve in cves if cve.epss is not None), default=None),
        cwes=tuple(sorted({*finding.cwes, *(cwe for cve in cves for cwe in cve.cwes)})),
        capecs=tuple(sorted({capec for cve in cves for capec in cve.capecs})),
        signals=finding.signals + (Signal.CISA_KEV,) * any(cve.kev for cve in cves),
    )


def cve_names(*properties: Texts) -> tuple[str, ...]:
    text = " ".join(map(joined, properties)).upper()
    return tuple(sorted(set(re.findall(r"CVE-\d{4}-\d+", text))))


def cwe_names(texts: Texts) -> tuple[str, ...]:
    return tuple(f"CWE-{number}" for number in re.findall(r"\d+", joined(texts)))


def named_weakness(*texts: str) -> str:
    """The weakness in the first of the texts that names exactly one, or nothing."""
    for text in texts:
        words = re.sub(r"[_-]", " ", text.lower())
        found = [w for w, names in _WEAKNESS_WORDS.items() if re.search(rf"\b(?:{names})\b", words)]
        if len(found) == 1:
            return found[0].value
    return ""


def software(name: str, version: str) -> Package:
    """nmap writes the version into the name, after a slash."""
    product, _, suffix = name.rpartition("/")
    if product and (suffix == version or (not version and suffix[:1].isdigit())):
        return Package("", product, suffix)
    return Package("", name, version)
