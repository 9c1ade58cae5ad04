"""Compares the remediations after a triage with those before it, by the findings that they hold."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from cypherfix_core.records.campaigns import Status, Tracked
from cypherfix_core.records.remediations import Remediation


class Lineage:
    """`renamed` and `resolved` are the findings that this triage tied, and showed to be gone."""

    def __init__(
        self,
        before: Mapping[str, Tracked],
        after: Sequence[Remediation],
        renamed: Mapping[str, str],
        resolved: Collection[str],
    ) -> None:
        self._before = before
        self.after = {remediation.id: remediation for remediation in after}
        self.emptied: set[str] = set()  # remediations with no open finding
        self.gone: list[Tracked] = []  # those of them that lost the last one just now
        self.regrouped: set[str] = set()  # those whose open findings are all in others now
        predecessors = defaultdict(list)
        holders = {key: one.id for one in after for key in one.finding_ids}
        for key, tracked in before.items():
            findings = [renamed.get(one, one) for one in tracked.remediation.finding_ids]
            successors = {holders[one] for one in findings if one in holders}
            if successors and key not in self.after:
                self.regrouped.add(key)
            elif key not in self.after:
                self.emptied.add(key)
                if any(one in resolved for one in findings):
                    self.gone.append(tracked)
            for successor in successors:
                if successor not in before:
                    predecessors[successor].append(tracked)
        self.new = self.after.keys() - before.keys() - predecessors.keys()
        self.first_seen = {
            successor: min(tracked.created_at for tracked in earlier)
            for successor, earlier in predecessors.items()
        }
        # A regrouped remediation inherits a closed status only if all its sources were closed.
        self.successors = {
            successor: earlier[0]
            for successor, earlier in predecessors.items()
            if all(tracked.status.is_closed and not tracked.is_set_aside for tracked in earlier)
        }
        self._inherited = [old for key in self.successors for old in predecessors[key]]

    def predecessor(self, key: str) -> Tracked | None:
        """The row whose status a remediation has: its own, or the one that it inherits from."""
        return self._before.get(key) or self.successors.get(key)

    def superseded(self) -> set[str]:
        """The old remediations whose status was inherited, and that hold no other work."""
        bare = (one for one in self._inherited if not (one.is_edited or one.branch or one.pr_url))
        return {tracked.remediation.id for tracked in bare} - self.after.keys()

    def returned(self, confirmed: Mapping[str, float]) -> set[str]:
        """The resolved ones that have a finding again. `confirmed` says when scans saw findings."""
        return {
            key
            for key, remediation in self.after.items()
            if (tracked := self.predecessor(key))
            and tracked.status is Status.RESOLVED
            and _is_seen_again(tracked, remediation, confirmed)
        }


def _is_seen_again(tracked: Tracked, now: Remediation, confirmed: Mapping[str, float]) -> bool:
    if tracked.resolved_at is None:  # resolved by a scan, so any open finding reopens it
        return True
    since = tracked.resolved_at.timestamp()
    return any(confirmed.get(key, since) > since for key in now.finding_ids)
