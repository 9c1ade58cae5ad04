"""Decides whether a finding that a newer scan lacks is resolved. Absence alone is not enough."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum
from functools import cache

from cypherfix_core.lockfiles.listing import lists_packages
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.repositories import Tree
from cypherfix_core.records.scans import Coverage, StoredScan, has_subject
from cypherfix_core.reports import builtin
from cypherfix_core.reports.formats import bandit
from cypherfix_core.reports.scan import scan_file
from triage.history.base_branch import BaseBranch, Presence


class OpenReason(StrEnum):
    """Why a finding stays open. A user reads it after "not seen, and still open:"."""

    STILL_THERE = "the base branch still has the reported code or version"
    NO_REPOSITORY = "there is no repository to check, and the report does not show what it tested"
    NOT_SHOWN = "neither the report nor the base branch shows a fix"
    NOT_TESTED = "the report does not show that the same test was run again"
    FILTERED = "the report's filter hides that severity"
    FAILED = "the scan failed or was cut off"
    UNREAD = "the scan did not read the file"
    UNTIED = "the report may be of another repository; name the one that it is about"


class Resolver:
    """`trees` are the base branches that are at hand. The rest is as for `BaseBranch`."""

    def __init__(
        self, trees: Mapping[str, Tree], reported: Collection[Finding], stored: Collection[Finding]
    ) -> None:
        self._trees = trees
        self._reported = cache(lambda: _by_repository(reported))
        self._stored = cache(lambda: _by_repository(stored))
        self._base = cache(self._base_branch)
        self._bandit = cache(lambda name, path: scan_file(path, trees[name].read(path) or b""))
        self._manifests = cache(self._count_manifests)
        self._versions = cache(_by_name)
        self.presence = cache(self._presence)

    def why_open(self, scan: StoredScan, finding: Finding, source: str) -> OpenReason | None:
        """`scan` is of the finding's scope, and `source` is the report that last had it."""
        coverage, path = scan.coverage, _path(finding)
        is_same_report = bool(source) and source == scan.source
        # A host or an image is the same whoever scans it. A category of some repository is not.
        is_same_thing = finding.assets and not finding.repository and has_subject(finding.scope)
        if not (coverage.is_certain or is_same_report or is_same_thing):
            return OpenReason.UNTIED if finding.repository else OpenReason.NO_REPOSITORY
        is_left_out = scan.source == builtin.SCOPE and builtin.leaves_out(finding.rule, path)
        is_left_out |= (finding.rule, path) in coverage.unsure
        if not coverage.unread.isdisjoint(_with_folders(path)):
            return OpenReason.UNREAD
        if (presence := self.presence(finding)) is Presence.GONE:
            return None
        if coverage.has_failed:
            return OpenReason.FAILED
        if finding.severity in coverage.hidden:
            return OpenReason.FILTERED
        is_there = presence is Presence.THERE
        if not (coverage.is_partial or is_left_out) and (
            (coverage.is_whole and (coverage.tools is None or finding.tool in coverage.tools))
            or self._ran_rule(coverage, finding, is_there)
            or (not is_there and self._lists_other_version(coverage, finding, is_same_report))
        ):
            return None
        if path and finding.repository and _is_outside(coverage, path):
            return OpenReason.UNREAD
        if is_there:
            return OpenReason.STILL_THERE
        if finding.assets:
            return OpenReason.NOT_TESTED
        return OpenReason.NOT_SHOWN if finding.repository else OpenReason.NO_REPOSITORY

    def is_untracked(self, finding: Finding) -> bool:
        place, tree = finding.location, self._trees.get(finding.repository or "")
        return place is not None and tree is not None and place.path not in tree.paths

    def _ran_rule(self, coverage: Coverage, finding: Finding, is_there: bool) -> bool:
        path = _path(finding)
        if finding.rule not in coverage.rules or path not in (coverage.files or ()):
            return False
        if is_there and finding.tool == bandit.NAME:
            # Its reports name no branch, so this may be of one where a fix waits to be merged.
            again = self._bandit(finding.repository, path)
            return not again.error and all(hit.rule != finding.rule for hit in again.hits)
        return True

    def _lists_other_version(
        self, coverage: Coverage, finding: Finding, is_same_report: bool
    ) -> bool:
        """Whether it lists all the packages that it met, and the reported one is not among them."""
        if not (package := finding.package) or not package.version or not coverage.packages:
            return False
        versions = self._versions(coverage.packages).get(package.name, ())
        if package.version in versions:
            return False
        if coverage.files is not None:
            return _path(finding) in coverage.files
        # The list may be of another manifest, or of an image's system packages alone.
        is_alone = finding.assets or self._manifests(finding.repository, package.ecosystem) < 2
        is_named = _path(finding) in coverage.manifests - {""}
        return bool(versions and (is_alone or is_named or is_same_report))

    def _presence(self, finding: Finding) -> Presence:
        if finding.repository not in self._trees:
            return Presence.UNKNOWN
        return self._base(finding.repository).presence(finding)

    def _base_branch(self, name: str) -> BaseBranch:
        return BaseBranch(self._trees[name], self._reported()[name], self._stored()[name])

    def _count_manifests(self, repository: str | None, ecosystem: str) -> int:
        tree = self._trees.get(repository or "")
        return sum(lists_packages(path, ecosystem) for path in tree.paths) if tree else 0


def _by_repository(findings: Collection[Finding]) -> dict[str | None, list[Finding]]:
    grouped = defaultdict(list)
    for finding in findings:
        grouped[finding.repository].append(finding)
    return grouped


def _by_name(packages: Collection[str]) -> dict[str, set[str]]:
    versions = defaultdict(set)
    for name, _, version in (text.rpartition(" ") for text in packages):
        versions[name].add(version)
    return versions


def _path(finding: Finding) -> str:
    return finding.location.path if finding.location else ""


def _is_outside(coverage: Coverage, path: str) -> bool:
    if coverage.files is not None:
        return path not in coverage.files
    return bool(coverage.folders) and coverage.folders.isdisjoint(_with_folders(path))


def _with_folders(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
