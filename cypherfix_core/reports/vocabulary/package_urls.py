"""Read a package URL, such as pkg:maven/org.yaml/snakeyaml@1.30."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from cypherfix_core.records.findings import Package
from cypherfix_core.reports.vocabulary.ecosystems import package_of

SYSTEM_TYPES = ("apk", "deb", "rpm", "alpm", "portage")

# Qualifiers are left out: they may hold a registry's address, with its password.
_URL = re.compile(r"pkg:/*+(?P<type>[A-Za-z][\w.+-]*+)/(?P<path>[^\s?#]++)")


def package_at(url: str | None, fixed_versions: Iterable[str] = ()) -> Package | None:
    """None for a text that does not start with a package URL."""
    if not (match := _URL.match(url or "")):
        return None
    # Some tools leave the @ of an npm scope unescaped.
    *folders, last = match["path"].split("/")
    name, _, version = map(unquote, last.partition("@"))
    word, namespace = match["type"].lower(), unquote("/".join(folders))
    if not name:
        return None
    if word in SYSTEM_TYPES:
        return package_of(namespace, name, version, fixed_versions)
    if word == "javascript":  # a copied file, which no package tool installed
        word = ""
    separator = ":" if word == "maven" else "/"
    full_name = f"{namespace}{separator}{name}" if namespace else name
    return package_of(word, full_name, version, fixed_versions)


def is_of_a_system(url: str | None) -> bool:
    """Whether it names a package of an operating system."""
    return bool((match := _URL.match(url or "")) and match["type"].lower() in SYSTEM_TYPES)
