"""Reads which software a network scanner's check is about from the check's name."""

import re
from functools import lru_cache

from cypherfix_core.records.findings import Finding

_GREENBONE = ("openvas", "gvm")
_SYSTEM_UPDATE = re.compile(r"^[\w ]{1,30}: Security Advisory\b|\(KB\d+\)")
# Greenbone names a check "PRODUCT [VERSIONS] [KIND OF FLAW] Vulnerability".
_AFTER_THE_PRODUCT = re.compile(
    r" (?:[<>=('\"\d]|(?:Vulnerabilit(?:y|ies)|Multiple|Remote|Local|Arbitrary|Cross|XSS|CSRF"
    r"|RCE|DoS|Denial|SQLi|SQL Injection|Command|Code Execution|Buffer|Information Disclosure"
    r"|Compromised|Backdoor|Privilege|Authentication"
    r"|Security Bypass|Directory Traversal|Path Traversal)\b)"
)
_VENDORS = frozenset(
    {"adobe", "apache", "apple", "cisco", "google", "hp", "ibm", "microsoft", "oracle", "vmware"}
)


def is_system_update(finding: Finding) -> bool:
    """Whether it is a notice of the operating system's vendor that a host has not followed."""
    return finding.tool in _GREENBONE and bool(_SYSTEM_UPDATE.search(finding.title))


def product_of(finding: Finding) -> str:
    """Empty when the name does not tell."""
    return _product(finding.title) if finding.tool in _GREENBONE else ""


@lru_cache(4096)
def _product(title: str) -> str:
    product = _AFTER_THE_PRODUCT.split(title, maxsplit=1)[0]
    is_named = "Vulnerabilit" in title and product != title and ":" not in product
    return product if is_named and product.lower() not in _VENDORS else ""
