"""Decides which findings one change would fix."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from cypherfix_core.records.findings import Finding, Kind
from triage.grouping.code import group_code
from triage.grouping.hosts import group_hosts
from triage.grouping.keys import Key
from triage.grouping.packages import group_dependencies, group_images
from triage.grouping.secrets import group_secrets


def group(findings: Iterable[Finding]) -> dict[Key, list[Finding]]:
    """Puts every finding in exactly one group. The order of the findings decides nothing."""
    by_kind: defaultdict[Kind, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_kind[finding.kind].append(finding)
    grouped = chain(
        group_code(by_kind.pop(Kind.CODE, [])),
        group_dependencies(by_kind.pop(Kind.DEPENDENCY, [])),
        group_images(by_kind.pop(Kind.IMAGE, [])),
        group_secrets(by_kind.pop(Kind.SECRET, [])),
        group_hosts(chain.from_iterable(by_kind.values())),
    )
    groups: dict[Key, list[Finding]] = {}
    for key, members in grouped:
        groups.setdefault(key, []).extend(members)
    return groups
