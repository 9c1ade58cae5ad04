"""Finds reported code again after its lines have moved."""

import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from msgspec.structs import replace

from cypherfix_core.masking import mask
from cypherfix_core.records.findings import Finding, Kind

_SPACING_OR_NOT_ASCII = re.compile(r"[^!-~]")


def locate(findings: Sequence[Finding], content: bytes) -> list[Finding]:
    """The findings whose code is still in their file, at the lines where it is now."""
    lines: dict[str, list[int]] = defaultdict(list)
    for number, line in enumerate(content.splitlines(), 1):
        lines[_essence(mask(line.decode(errors="replace").strip()))].append(number)

    located: list[Finding] = []
    by_code: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.kind is Kind.CODE and finding.location and finding.location.code:
            by_code[_essence(mask(finding.location.code))].append(finding)
        else:
            located.append(finding)
    for code, alike in by_code.items():
        now_at = _pair(sorted({_line(finding) for finding in alike}), lines[code])
        located += [_moved(one, now_at[_line(one)]) for one in alike if _line(one) in now_at]
    return located


def follow(findings: Sequence[Finding], before: bytes, after: bytes) -> list[Finding]:
    """The findings at their lines in `after`, which may have rewritten those very lines."""
    if before == after:
        return list(findings)
    now_at = {}
    matcher = SequenceMatcher(None, before.splitlines(), after.splitlines())
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        for offset in range(end - start):
            now_at[start + offset + 1] = min(new_start + offset + 1, max(new_end, 1))
    return [_moved(finding, now_at.get(_line(finding), _line(finding))) for finding in findings]


def _pair(reported: Sequence[int], present: Sequence[int]) -> dict[int, int]:
    """Matches up identical lines: in order when all are there, else the nearest first."""
    if len(reported) == len(present):
        return dict(zip(reported, present, strict=True))
    pairs = {line: line for line in set(reported).intersection(present)}
    free = set(present).difference(pairs)
    for line in reported:
        if free and line not in pairs:
            pairs[line] = min((abs(other - line), other) for other in free)[1]
            free.remove(pairs[line])
    return pairs


def _essence(code: str) -> str:
    """Scanners differ in how they decode a file, and formatters in how they space it."""
    return _SPACING_OR_NOT_ASCII.sub("", code)


def _line(finding: Finding) -> int:
    return finding.location.line if finding.location else 0


def _moved(finding: Finding, line: int) -> Finding:
    if (place := finding.location) is None or place.line == line:
        return finding
    end_line = max(line, place.end_line + line - place.line)
    return replace(finding, location=replace(place, line=line, end_line=end_line))
