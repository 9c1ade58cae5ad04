"""Reads and raises a range of versions as it is written, in pip's notation or in Poetry's."""

import re
from collections.abc import Iterator

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from codefix.packages.interface import PackageError

_CLAUSE = re.compile(r"(?P<sign>[=!<>~^]*)(?P<gap>[\s\\]*)v?(?P<version>\d[\w.!+*-]*)")
_EXACT = ("==", "===", "=", "")
_FLOORS = (*_EXACT, ">=", ">", "~=", "~", "^")


def exact(written: str) -> str | None:
    clauses = [] if "|" in written else _CLAUSE.finditer(written)
    pins = (one["version"] for one in clauses if one["sign"] in _EXACT)
    return next((pin for pin in pins if "*" not in pin), None)


def floor(written: str) -> str | None:
    """The lowest version that a range names."""
    clauses = _CLAUSE.finditer(written.partition("|")[0])
    floors = [one["version"].removesuffix(".*") for one in clauses if one["sign"] in _FLOORS]
    return max(floors, key=_parsed, default=None)


def admits(written: str, version: str) -> bool:
    try:
        ranges = [SpecifierSet(standard(part)) for part in re.split(r"\|+", written)]
    except InvalidSpecifier:
        raise PackageError(f"{written} is not a range of versions") from None
    return any(one.contains(version, prereleases=True) for one in ranges)


def standard(written: str) -> str:
    """In pip's notation, which has no alternatives: several become the span of them all."""
    if len(alternatives := re.split(r"\|+", written)) > 1:
        alternatives.sort(key=lambda one: _parsed(floor(one) or "0"))
        lowest, highest = floor(alternatives[0]), exact(alternatives[-1])
        limits = [one for one in standard(alternatives[-1]).split(",") if one.startswith("<")]
        floors = [f">={lowest}"] if lowest else []
        return ",".join(floors + ([f"<={highest}"] if highest else limits))
    clauses = _CLAUSE.finditer(written)
    return ",".join(part for one in clauses for part in _standard(one["sign"], one["version"]))


def python_variable(version: str) -> str:
    """The marker's variable that can be compared with this version of Python."""
    return "python_full_version" if version.count(".") > 1 else "python_version"


def raised(written: str, target: str) -> str:
    """The range in the same style, beginning at the target. A limit in the way moves up."""
    if "|" in written:
        if admits(written, target):
            return written
        raise PackageError(f"none of the alternatives in {written} allows {target}")
    text = _CLAUSE.sub(lambda clause: _raised(clause, target), written)
    if (lowest := floor(text)) and _parsed(lowest) < _parsed(target):
        text += f"{', ' if ', ' in text else ','}>={target}"
    if not admits(text, target):
        raise PackageError(f"{target} is needed, which {written} rules out")
    return text


def _standard(sign: str, version: str) -> Iterator[str]:
    if sign not in ("^", "~"):
        yield f"{'==' if sign in ('', '=') else sign}{version}"
        return
    release = _parsed(version).release
    first_set = next((place for place, part in enumerate(release) if part), len(release) - 1)
    place = first_set if sign == "^" else min(1, len(release) - 1)
    yield f">={version}"
    yield "<" + _dotted(*release[:place], release[place] + 1)


def _raised(clause: re.Match[str], target: str) -> str:
    sign, version = clause["sign"], clause["version"]
    old, new = _parsed(version.removesuffix(".*")), _parsed(target)
    width = len(old.release)
    parts = (*new.release, *[0] * width)[:width]
    if sign == "<" and not admits(clause[0], target):
        place = max((place for place, part in enumerate(old.release) if part), default=0)
        version = _dotted(*parts[:place], parts[place] + 1, *[0] * (width - place - 1))
    elif sign in ("<", "!=") or old >= new:
        return clause[0]
    elif version.endswith(".*"):
        version = _dotted(*parts) + ".*"
    elif sign == "~=" and len(new.release) != width:  # its width decides where the range ends
        version = _dotted(*parts)
    else:
        sign, version = ">=" if sign == ">" else sign, target
    return f"{sign}{clause['gap']}{version}"


def _dotted(*parts: int) -> str:
    return ".".join(map(str, parts))


def _parsed(version: str) -> Version:
    try:
        return Version(version)
    except InvalidVersion:
        raise PackageError(f"{version} is not a version") from None
