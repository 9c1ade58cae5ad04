"""Gives groups their ids, so that regrouping code loses neither an id nor what was done with it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from cypherfix_core.records.campaigns import Status, Tracked
from cypherfix_core.records.findings import Finding, Kind, fingerprint
from triage.grouping.families import FAMILIES
from triage.grouping.keys import Key

_ID_LENGTH = 12

Group = tuple[Key, list[Finding]]


def identified(
    project_id: str, groups: Mapping[Key, list[Finding]], stored: Iterable[Tracked]
) -> dict[str, Group]:
    """A group that continues none of the `stored` remediations has an id made from its key."""
    by_id = dict(_continued(groups, stored))
    continued = {one.id for _, members in by_id.values() for one in members}
    remasked = []
    for key, members in groups.items():
        if rest := [one for one in members if one.id not in continued]:
            made = fingerprint(project_id, text := str(key), length=_ID_LENGTH)
            while made in by_id:  # it went with the findings that had this key before
                made = fingerprint(made, length=_ID_LENGTH)
            by_id[made] = key, rest
            remasked += [(one.remediation_id, text, made) for one in rest if one.remediation_id]
    for earlier, _, made in sorted(remasked):
        if made in by_id and earlier not in by_id:
            by_id[earlier] = by_id.pop(made)
    return by_id


def _continued(
    groups: Mapping[Key, list[Finding]], stored: Iterable[Tracked]
) -> Iterator[tuple[str, Group]]:
    """Where several remediations become one, those that somebody acted on stay as they were."""
    rows = {one.remediation.key: one for one in stored if Key.is_of_code(one.remediation.key)}
    keys = {str(key): key for key in groups if key.kind is Kind.CODE} if rows else {}
    holders = {
        finding_id: text
        for text in sorted(rows, key=keys.__contains__)  # a group that still exists has the say
        for finding_id in rows[text].remediation.finding_ids
    }
    for text, key in sorted(keys.items()):
        parts = defaultdict(list)
        for finding in groups[key]:
            earlier = holders.get(finding.id, text)
            parts[earlier if earlier in rows and earlier not in keys else text].append(finding)
        sources = {one: rows.pop(one) for one in (text, *parts) if one in rows}
        untouched = [one for one in sources if not _is_acted_on(sources[one])]
        # What was decided about one member of a family says nothing of the others.
        candidates = untouched if untouched or key.subject[-1] in FAMILIES else sources
        heir = text if text in sources else min(candidates, default=text)
        merged = {text, heir, *(untouched if heir in untouched else ())}
        for one in parts.keys() - merged:
            yield sources[one].remediation.id, (Key.parse(one), parts[one])
        members = [finding for one in parts if one in merged for finding in parts[one]]
        if members and heir in sources:
            yield sources[heir].remediation.id, (key, members)


def _is_acted_on(tracked: Tracked) -> bool:
    return tracked.status is not Status.PENDING or tracked.is_edited
