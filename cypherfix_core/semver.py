"""Reads a range of versions as npm does."""

import operator
import re
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

_LONGEST = 2000
_PART = r"(\d{1,16}|[xX*])"
_VERSION = re.compile(
    rf"[v=]*+{_PART}(?:\.{_PART}(?:\.{_PART}(?:-([\w.-]{{1,256}}))?)?)?(?:\+[\w.-]++)?", re.ASCII
)
_OPERATOR = re.compile(r"(?:[<>]=?|~>?|[=^])?")
_SPACE_AFTER_OPERATOR = re.compile(r"(?<=[<>=~^]) ")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class _Version(NamedTuple):
    """Its fields are in the order of precedence."""

    numbers: tuple[int, ...]  # fewer than three for `1.2` or `1.x`
    is_release: bool = True
    tags: tuple[tuple[bool, int | str], ...] = ()  # each says if it is a word, which sorts last


_Bound = tuple[str, _Version]


def is_range(text: str) -> bool:
    return bool(_alternatives(text, False))


def in_range(text: str, version: str, *, with_prereleases: bool = False) -> bool:
    """False if either cannot be read.

    `npm audit` counts pre-releases in. `npm install` takes one only if the range names a
    pre-release of the same three numbers.
    """
    try:
        given = _version(version)
    except ValueError:
        return False
    return len(given.numbers) == 3 and any(
        all(_COMPARE[sign](given, bound) for sign, bound in bounds)
        and (
            given.is_release
            or with_prereleases
            or any(bound.tags and bound.numbers == given.numbers for _, bound in bounds)
        )
        for bounds in _alternatives(text, with_prereleases)
    )


@lru_cache(4096)
def _alternatives(text: str, with_prereleases: bool) -> list[list[_Bound]]:
    """Empty if it is no range."""
    if len(text) > _LONGEST:
        return []
    try:
        return [_all_bounds(" ".join(one.split()), with_prereleases) for one in text.split("||")]
    except ValueError:
        return []


def _all_bounds(text: str, with_prereleases: bool) -> list[_Bound]:
    first, hyphen, last = text.partition(" - ")
    if hyphen:
        lowest = _version(first)
        if with_prereleases and lowest.is_release:
            lowest = lowest._replace(is_release=False)
        return _bounds(">=", lowest, with_prereleases) + _bounds("<=", _version(last), False)
    bounds = []
    for word in _SPACE_AFTER_OPERATOR.sub("", text).split():
        sign = _OPERATOR.findall(word)[0]
        bounds += _bounds(sign, _version(word.removeprefix(sign)), with_prereleases)
    return bounds


def _bounds(sign: str, version: _Version, with_prereleases: bool) -> list[_Bound]:
    """`^1.2` becomes `>=1.2.0 <2.0.0`, where the second is below 2.0.0's pre-releases too."""
    numbers, given = version.numbers, len(version.numbers)
    if not given:
        return [("<", _start_of(()))] if sign in ("<", ">") else []
    lowest = version if given == 3 else _start_of(numbers)._replace(is_release=not with_prereleases)
    if sign == "^":
        fixed = next((place for place, number in enumerate(numbers, 1) if number), given)
        return [(">=", lowest), ("<", _after(numbers[:fixed]))]
    if sign.startswith("~"):
        return [(">=", lowest), ("<", _after(numbers[:2]))]
    if given == 3:
        return [(sign, version)] if sign in _COMPARE else [(">=", version), ("<=", version)]
    at_least, at_most = (">=", lowest), ("<", _after(numbers))
    return {
        "<": [("<", _start_of(numbers))],
        "<=": [at_most],
        ">=": [at_least],
        ">": [(">=", _after(numbers)._replace(is_release=not with_prereleases))],
    }.get(sign, [at_least, at_most])


def _start_of(numbers: tuple[int, ...]) -> _Version:
    """Lower than every version that starts with these numbers."""
    return _Version((*numbers, 0, 0, 0)[:3], is_release=False)


def _after(numbers: tuple[int, ...]) -> _Version:
    return _start_of((*numbers[:-1], numbers[-1] + 1))


def _version(text: str) -> _Version:
    if not (found := _VERSION.fullmatch(text)):
        raise ValueError(text)
    *parts, prerelease = found.groups("")
    numbers = tuple(map(int, takewhile(str.isdigit, parts)))
    tags = prerelease.split(".") if prerelease else ()
    ordered = tuple((False, int(tag)) if tag.isdigit() else (True, tag) for tag in tags)
    return _Version(numbers, not tags, ordered)
