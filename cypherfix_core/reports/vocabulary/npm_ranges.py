"""npm audit tells which versions are vulnerable, but neither which is installed nor the fix."""

import re

from cypherfix_core.reports.interface import Observation

_CEILING = re.compile(r"(<=?| - )\s*+v?(\d{1,18}\.\d{1,18}\.)(\d{1,18})(-[\w.-]++)?")


class Unversioned(Observation, frozen=True, kw_only=True):
    """An observation whose package takes its version from the lockfile that it is tied to."""

    affected: str  # a range as npm writes it; empty if there is none


def first_clear(affected: str, *, has_later_release: bool) -> list[str]:
    """Where each part of a range ends.

    "<=1.2.3" names no release. If a later one is known to be clear, the next number stands for it.
    """
    fixes = []
    for operator, line, patch, early in _CEILING.findall(affected):
        if operator == "<":
            fixes.append(line + patch + early.removesuffix("-0"))
        elif has_later_release:
            fixes.append(f"{line}{int(patch) + (not early)}")
    return fixes
