"""Cargo's version requirements: what they admit, and how they read once raised."""

import operator
import re

from cypherfix_core.versions import parse_version

_NUMBERS = r"\d{1,18}(?:\.\d{1,18}){0,2}"
_BOUND = re.compile(rf"(?P<sign>[<>]=?|[=^~]|)\s*(?P<numbers>{_NUMBERS})(?P<rest>[^\s,]*)")
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def admits(requirement: str, version: str) -> bool:
    return all(_holds(bound, version) for bound in _BOUND.finditer(requirement))


def floor_of(requirement: str) -> str:
    lower = _lower_bound(requirement)
    return _in_full(lower) if lower else "0.0.0"


def raised(requirement: str, version: str) -> str:
    """With this version as its floor, and in the same style where that can admit it."""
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
