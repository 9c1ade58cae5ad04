"""Reads the pins of pip's requirements files, and holds them against advisories."""

import codecs
import re
from collections.abc import Sequence

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from codefix.gate.sources import text_of
from cypherfix_core.records.changes import Edit
from cypherfix_core.versions import parse_versions

_FILE = re.compile(r"(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in)$", re.IGNORECASE)
_COMMENT_OR_OPTION = re.compile(r"(^|\s)(#|--?[a-z]).*")


def is_requirements_file(path: str) -> bool:
    return bool(_FILE.search(path))


def requirements_in(content: bytes | None) -> dict[str, list[Requirement]]:
    """By canonical name. A package can be listed once for each platform."""
    # PowerShell's `pip freeze >` writes UTF-16, and pip reads it.
    if content and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", errors="replace").encode()
    found: dict[str, list[Requirement]] = {}
    text = re.sub(r"(?m)^[ \t]*#.*", "", text_of(content))
    for line in re.sub(r"\\\r?\n", "", text).splitlines():
        try:
            requirement = Requirement(_COMMENT_OR_OPTION.sub("", line).strip())
        except InvalidRequirement:
            continue  # a blank, an option, a path or a bare URL
        found.setdefault(canonicalize_name(requirement.name), []).append(requirement)
    return found


def pinned_version(requirement: Requirement) -> Version | None:
    exact = (each.version for each in requirement.specifier if each.operator in ("==", "==="))
    return next((version.key for version in parse_versions(exact, "PyPI")), None)


def changed_pins(edits: Sequence[Edit]) -> dict[str, list[str]]:
    """The versions that the edits newly pin, by package."""
    pins: dict[str, list[str]] = {}
    for edit in edits:
        if is_requirements_file(edit.path):
            before = requirements_in(edit.before)
            for name, requirements in requirements_in(edit.after).items():
                old = {None, *map(pinned_version, before.get(name, ()))}
                for version in map(pinned_version, requirements):
                    if version not in old:
                        pins.setdefault(name, []).append(str(version))
    return pins
