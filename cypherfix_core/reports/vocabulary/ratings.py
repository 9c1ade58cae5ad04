"""Read the severities, scores and CWEs that scanners give, each in its own way."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from cypherfix_core.records.findings import Confidence, Severity

MALICIOUS_CODE = "CWE-506"

_WORDS = {severity.value: severity for severity in Severity} | {
    "important": Severity.HIGH,
    "moderate": Severity.MEDIUM,
    "negligible": Severity.INFO,
    "unimportant": Severity.INFO,
    "informational": Severity.INFO,
    "log": Severity.INFO,
    "none": Severity.INFO,
}
_CONFIDENCES = {
    "low": Confidence.LOW,
    "medium": Confidence.MEDIUM,
    "high": Confidence.HIGH,
    "very-high": Confidence.HIGH,
}
_FLOORS = ((9, Severity.CRITICAL), (7, Severity.HIGH), (4, Severity.MEDIUM))
_LONGEST_VECTOR = 300
_CWE = re.compile(r"\bcwe[-:/ ]0*+(\d{1,5})\b|^0*+(\d{1,5})\Z", re.IGNORECASE | re.ASCII)


def severity_named(word: str | None) -> Severity | None:
    return _WORDS.get(word.strip().lower()) if word else None


def confidence_named(word: object) -> Confidence | None:
    return _CONFIDENCES.get(word.strip().lower()) if isinstance(word, str) else None


def severity_of_cvss(score: float | None) -> Severity | None:
    if score is None or not 0 <= score <= 10:
        return None
    lowest = Severity.LOW if score else Severity.INFO
    return next((severity for floor, severity in _FLOORS if score >= floor), lowest)


def marks_malware(advisories: Iterable[str], cwes: Collection[str] = ()) -> bool:
    return MALICIOUS_CODE in cwes or any(name.startswith("MAL-") for name in advisories)


def assumed_severity(*, is_malicious: bool) -> Severity:
    """The lists of malicious packages rate nothing, and such a package has run its code already."""
    return Severity.CRITICAL if is_malicious else Severity.MEDIUM


def cvss_of(value: object) -> float | None:
    """From a number, its text or a vector. Scanners write 0 when they have no score."""
    if isinstance(value, str) and "AV:" in value:
        value = _base_score(value.strip()) if len(value) <= _LONGEST_VECTOR else None
    return _within(value, 10) or None


def epss_of(value: object) -> float | None:
    return _within(value, 1)


def cwes_in(values: str | int | Iterable[object] | None) -> tuple[str, ...]:
    """Those named in texts ("CWE-79: ...", "external/cwe/cwe-079") or given as bare numbers."""
    items = (values,) if isinstance(values, str | int) else values or ()
    texts = (str(item).strip() for item in items if type(item) in (str, int))
    numbers = (named or bare for text in texts for named, bare in _CWE.findall(text))
    return tuple(dict.fromkeys(f"CWE-{number}" for number in numbers))


def _within(value: object, highest: int) -> float | None:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if 0 <= number <= highest else None


@lru_cache(4096)
def _base_score(vector: str) -> float | None:
    from cvss import CVSS2, CVSS3, CVSS4, CVSSError

    version = {"CVSS:3": CVSS3, "CVSS:4": CVSS4}.get(vector[:6], CVSS2)
    try:
        return float(version(vector.removeprefix("CVSS:2.0/")).base_score)
    except CVSSError:
        return None
