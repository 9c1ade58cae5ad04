"""Reads and edits the dependencies in a Cargo.toml, and their version requirements."""

import operator
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from codefix.packages.interface import PackageError, Workdir
from codefix.packages.tables import table, value_at
from cypherfix_core.versions import parse_version

Keys = tuple[str, ...]

_KINDS = ("dependencies", "dev-dependencies", "build-dependencies")
_TABLES = (*_KINDS, *(kind.replace("-", "_") for kind in _KINDS[1:]))

_NUMBERS = r"\d{1,18}(?:\.\d{1,18}){0,2}"
_BOUND = re.compile(rf"(?P<sign>[<>]=?|[=^~]|)\s*(?P<numbers>{_NUMBERS})(?P<rest>[^\s,]*)")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Requirement(Struct, frozen=True):
    path: str
    keys: Keys
    text: str


def parse(content: bytes | None) -> dict[str, Any]:
    """Empty when it is not TOML, which Cargo will say better."""
    try:
        return tomllib.loads((content or b"").decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return {}


def dependencies(data: dict[str, Any]) -> Iterator[tuple[Keys, object]]:
    places = [(), ("workspace",), *(("target", name) for name in table(data, "target"))]
    for keys in ((*place, section) for place in places for section in _TABLES):
        yield from (((*keys, name), entry) for name, entry in table(data, *keys).items())


def requirements_in(workdir: Workdir, crate: str) -> list[Requirement]:
    """Finds the requirements on a registry's crate in all manifests, even if renamed."""
    found = []
    for path in (path for path in workdir.manifests.files if path.endswith("Cargo.toml")):
        for keys, entry in dependencies(parse(workdir.read(path))):
            is_own = value_at(entry, "path") or value_at(entry, "git")
            if is_own or (value_at(entry, "package") or keys[-1]) != crate:
                continue
            if isinstance(entry, str):
                found.append(Requirement(path, keys, entry))
            elif isinstance(text := value_at(entry, "version"), str):
                found.append(Requirement(path, (*keys, "version"), text))
    return found


def rewrite(workdir: Workdir, requirement: Requirement, text: str) -> None:
    """Tries each string that reads like the present one, until the parser sees the right change."""
    content = workdir.read(requirement.path) or b""
    present = str(value_at(parse(content), *requirement.keys)).encode()
    for match in re.finditer(rb"(?<=[\"'])%b(?=[\"'])" % re.escape(present), content):
        changed = content[: match.start()] + text.encode() + content[match.end() :]
        if value_at(parse(changed), *requirement.keys) == text:
            workdir.write(requirement.path, changed)
            return
    raise PackageError(f"cannot rewrite {'.'.join(requirement.keys)} in {requirement.path}")


def admits(requirement: str, version: str) -> bool:
    return all(_holds(bound, version) for bound in _BOUND.finditer(requirement))


def floor_of(requirement: str) -> str:
    lower = _lower_bound(requirement)
    return _in_full(lower) if lower else "0.0.0"


def raised(requirement: str, version: str) -> str:
    """Makes this version the requirement's floor, in the same style where possible."""
    version = version.partition("+")[0]
    if (lower := _lower_bound(requirement)) is None or lower["sign"] == ">":
        return requirement if admits(requirement, version) else version
    short = version
    while short.count(".") > lower["numbers"].count(".") and short.endswith(".0"):
        short = short.removesuffix(".0")
    text = requirement[: lower.start("numbers")] + short + requirement[lower.end() :]
    if _is_wildcard(lower):
        text = f"{short}.*" if short.count(".") < 2 else f"~{short}"
    return text if admits(text, version) else version


def _lower_bound(requirement: str) -> re.Match[str] | None:
    return next((one for one in _BOUND.finditer(requirement) if "<" not in one["sign"]), None)


def _is_wildcard(bound: re.Match[str]) -> bool:
    return bound["rest"].startswith(".")


def _in_full(bound: re.Match[str]) -> str:
    numbers = bound["numbers"] + ".0" * (2 - bound["numbers"].count("."))
    return numbers if _is_wildcard(bound) else numbers + bound["rest"]


def _holds(bound: re.Match[str], text: str) -> bool:
    version, floor = (parse_version(one, "crates.io") for one in (text, _in_full(bound)))
    if version is None or floor is None:
        return False
    given, has = ([*map(int, re.findall(r"\d+", one)[:3])] for one in (bound["numbers"], text))
    sign = bound["sign"] or ("=" if _is_wildcard(bound) else "^")
    if compare := _COMPARISONS.get(sign):
        is_full = len(given) == 3
        return bool(compare(version, floor) if is_full else compare(has[: len(given)], given))
    up_to_first_nonzero = next((n for n, number in enumerate(given, 1) if number), len(given))
    fixed = {"=": len(given), "~": min(len(given), 2), "^": up_to_first_nonzero}[sign]
    return version >= floor and has[:fixed] == given[:fixed]
