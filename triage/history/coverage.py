"""Adjusts a run's reports before they are compared: for `--complete`, and for other branches."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from cypherfix_core.records.findings import Finding
from cypherfix_core.records.scans import Coverage
from cypherfix_core.reports.interface import Report

_REF = re.compile(r"(?:refs/heads/|(?:refs/remotes/)?origin/)?(.*)", re.DOTALL)
_PULL_REQUEST = re.compile(r"(?:refs/)?(?:pull|merge-requests)/\d+/(?:head|merge)|\d+/merge")


def declared_whole(reports: Sequence[Report]) -> list[Report]:
    """Marks each scan as complete, as `--complete` says. A failed scan stays failed."""
    failed = set()
    unread: dict[str, set[str]] = defaultdict(set)
    for coverage in (one for report in reports for one in report.coverage):
        unread[coverage.scope] |= coverage.unread
        if coverage.has_failed:
            failed.add(coverage.scope)

    def whole(coverage: Coverage, is_untied: bool) -> Coverage:
        return replace(
            coverage,
            is_whole=True,
            is_partial=False,
            is_certain=coverage.is_certain or is_untied,
            has_failed=coverage.scope in failed,
            unread=frozenset(unread[coverage.scope]),
            tools=None,
        )

    declared = []
    for report in reports:
        is_untied = not any(one.repository for one in report.coverage)
        scans = tuple(whole(one, is_untied) for one in report.coverage)
        declared.append(replace(report, coverage=scans))
    return declared


def on_base(report: Report, bases: Mapping[str, str]) -> tuple[Report, list[Finding]]:
    """The report without its scans of other branches, and the findings of those.

    `bases` has the name of each repository's base branch.
    """
    others = {one.branch for one in report.coverage if _is_another(one, bases)}
    scopes = {
        one.scope
        for one in report.coverage
        if _is_another(one, bases) or (not one.repository and one.branch in others)
    }
    if not scopes:
        return report, []
    notes = (
        f"is of {name}, not the base branch, so it changes nothing in the backlog"
        for name in sorted(others)
    )
    kept = replace(
        report,
        findings=tuple(one for one in report.findings if one.scope not in scopes),
        coverage=tuple(one for one in report.coverage if one.scope not in scopes),
        notes=(*report.notes, *notes),
    )
    return kept, [one for one in report.findings if one.scope in scopes]


def _is_another(coverage: Coverage, bases: Mapping[str, str]) -> bool:
    if coverage.branch in ("", "HEAD"):
        return False
    if (base := bases.get(coverage.repository or "")) is None:
        return bool(_PULL_REQUEST.fullmatch(coverage.branch))
    return base not in (coverage.branch, _REF.sub(r"\1", coverage.branch, count=1))
