"""Puts one repository's accepted changes on branches that merge in any order."""

import asyncio
from collections.abc import Collection, Sequence
from itertools import groupby

from msgspec.structs import replace

from codefix.git.base import Base
from codefix.publishing.grouping import ChangeExtent, related
from codefix.publishing.holds import KEPT, held
from codefix.publishing.interface import (
    AsyncPublisher,
    NotPublished,
    Published,
    Recorder,
    Sessions,
    could_not_publish,
)
from codefix.publishing.stacking import UpgradeStack
from codefix.publishing.text import BranchChange
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import Phase, PhaseEntered
from cypherfix_core.records.campaigns import Fix, Outcome, Placement, Stage, Staged
from cypherfix_core.records.changes import Change, digests
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.store import Store
from cypherfix_core.waiting import waiting


class Batch:
    """Stored changes to the same files take part too, whether published or awaiting review."""

    def __init__(
        self,
        accepted: Collection[str],
        base: Base,
        sessions: Sessions,
        publisher: AsyncPublisher,
        store: Store,
        recorder: Recorder,
        *,
        is_last_try: bool,
    ) -> None:
        self.to_redo: set[str] = set()  # the base moved while they waited for the forge
        self._is_last_try = is_last_try
        self._accepted = accepted
        self._base = base
        self._sessions = sessions
        self._publisher = publisher
        self._store = store
        self._recorder = recorder
        stored = store.changes.of(base.repository.name)
        self._staged = related(stored, accepted)
        # Until a revision is published, its branch keeps the change that it was made from.
        self._unrevised: set[str] = set()
        for key in self._staged.keys() - set(accepted):
            self._set_revision_aside(key)
        self._tracked = {one.remediation.id: one for one in store.remediations.get(self._staged)}
        self._shared = {one.branch for one in stored.values() if one.change.is_shared_upgrade}
        self._held = held(store, self._staged.keys() - set(accepted) - self._unrevised)

    async def run(self) -> None:
        for key in set(self._accepted) - self._tracked.keys():
            self._recorder.end(Fix(key, Outcome.STOPPED, "a person withdrew it meanwhile"))
        changes = [self._staged[key].change for key in self._tracked]
        published_on = {
            key: branch
            for key, tracked in self._tracked.items()
            if (branch := self._staged[key].branch or tracked.branch)
            and not self._must_leave(key, branch)
        }
        groups = await self._publisher.group(self._base, changes, published_on)
        await asyncio.gather(*map(self._publish_group, groups))

    async def _publish_group(self, group: Sequence[ChangeExtent]) -> None:
        accepted = self._accepted
        new = [f.remediation_id for f in group if f.remediation_id in accepted and not f.branch]
        branches = sorted({extent.branch for extent in group if extent.branch})
        if len(branches) > 1:
            clash = f"needs a person: it conflicts with {' and '.join(branches)}; merge those first"
            for key in new:
                self._end(self._staged[key].change, Outcome.SKIPPED, clash)
            new = []
        for branch in branches or [self._new_branch(key) for key in new[:1]]:
            members = [
                extent.remediation_id
                for extent in group
                if extent.branch == branch
                and (extent.remediation_id in accepted or self._stays_on_branch(extent))
            ]
            members.sort(key=self._position)
            if new or any(key in accepted for key in members):
                await self._publish_branch(branch, members + new)

    def _set_revision_aside(self, key: str) -> None:
        if published := (staged := self._staged[key]).published:
            self._staged[key] = Staged(published, Stage.PUBLISHED, staged.placement)
            self._unrevised.add(key)

    def _new_branch(self, key: str) -> str:
        """A shared branch keeps its name when the change that it was named for leaves it."""
        branch = self._base.repository.branch_prefix + key
        return f"{branch}-alone" if self._must_leave(key, branch) else branch

    def _must_leave(self, key: str, branch: str) -> bool:
        """A newer advisory can make a major upgrade of one that shared a branch."""
        change = self._staged[key].change
        return change.stands_alone and branch in self._shared and not change.further_revision

    def _position(self, key: str) -> int:
        change, placement = self._staged[key].change, self._staged[key].placement
        if change.manifests and change.further_revision:
            return -1  # a package tool can redo the others on its lockfile, but not it on theirs
        return placement.position if placement else len(self._staged)

    def _stays_on_branch(self, extent: ChangeExtent) -> bool:
        """Whether a change is on its branch and accepted, but not yet merged."""
        key = extent.remediation_id
        if self._is_shared_upgrade(key) and self._recorder.is_unfinished(key):
            return False  # the others did not wait for its session, which will say where it goes
        is_accepted = self._staged[key].stage is not Stage.AWAITING_REVIEW and key not in self._held
        return is_accepted and bool(extent.spans)

    async def _publish_branch(self, branch: str, members: Sequence[str]) -> None:
        entries = await self._stack(branch, members)
        keys = [entry.change.remediation_id for entry in entries]
        async with self._recorder.push_lock:
            if not entries or not self._recorder.may_push():
                return  # they end with the campaign
            if not (stopped := self._recorder.to_stop.intersection(keys, self._accepted)):
                await self._push(branch, entries)
                return
        for key in stopped:
            self._recorder.end(Fix(key, Outcome.STOPPED, f"its session was stopped; {KEPT}"))
        rest = [key for key in keys if key not in stopped]
        if any(key in self._accepted for key in rest):
            await self._publish_branch(branch, rest)

    async def _push(self, branch: str, entries: Sequence[BranchChange]) -> None:
        try:
            with waiting(f"the push of {branch}"):
                result = await self._publisher.publish(self._base, branch, entries)
        except CypherFixError as error:
            for entry in entries:
                self._end(entry.change, Outcome.FAILED, could_not_publish(error))
            return
        if isinstance(result, NotPublished) and result.base_has_moved and not self._is_last_try:
            self.to_redo.update(entry.remediation.id for entry in entries)
            return
        for entry in entries:
            if isinstance(result, NotPublished):
                lead = "waits" if result.waits else "needs a person"
                fix = Fix.of(entry.change, Outcome.SKIPPED, f"{lead}: {result.reason}")
                self._recorder.end(replace(fix, waits=result.waits))
            else:
                self._record_published(entry.change, branch, result)

    async def _stack(self, branch: str, members: Sequence[str]) -> list[BranchChange]:
        """Redoes each change on top of those before it. One that fails there is left out."""
        entries: list[BranchChange] = []
        for are_upgrades, run in groupby(members, self._is_tool_upgrade):
            keys = list(run)
            if are_upgrades and len(keys) > 1:
                beneath, is_shared = _changes(entries), any(map(self._is_shared_upgrade, keys))
                stack = UpgradeStack(self._sessions, self._base, beneath, is_shared=is_shared)
                remediations = [self._tracked[key].remediation for key in self._as_tested(keys)]
                for entry in await stack.build(remediations, self._made_on):
                    self._place(branch, entry, entries)
                    keys.remove(entry.remediation.id)
            for key in keys:
                await self._add(branch, key, entries)
        return entries

    async def _add(self, branch: str, key: str, entries: list[BranchChange]) -> None:
        remediation, beneath = self._tracked[key].remediation, _changes(entries)
        change: Change | Fix | None = self._made_on(key, beneath)
        # What the gate showed of it among other upgrades says nothing of it without them.
        if not isinstance(change, Change) or change.together not in (
            (),
            digests([*beneath, change]),
        ):
            earlier = self._staged[key].change
            change = await self._sessions.redo(remediation, self._base, earlier, beneath)
        is_now_risky = isinstance(change, Change) and change.stands_alone
        if is_now_risky and self._is_shared_upgrade(key) and entries:
            if key in self._accepted:
                reason = (
                    f"needs a person: on {branch} it would hold up the others; merge that first"
                )
                self._recorder.withdraw(Fix(key, Outcome.SKIPPED, reason))
        elif isinstance(change, Change):
            self._place(branch, BranchChange(remediation, change), entries)
        elif self._staged[key].published and change.outcome is not Outcome.NO_FIX:
            with self._store.transaction():
                if not _broke_down(change):
                    self._store.changes.discard_unpublished(key)
                self._recorder.end(change)
            self._set_revision_aside(key)
            await self._add(branch, key, entries)
        elif _broke_down(change):
            self._recorder.end(change)
        elif key in self._accepted or change.outcome is not Outcome.NO_FIX:
            # Else it was merged meanwhile, as a follow-up will find.
            self._recorder.withdraw(change)

    def _place(self, branch: str, entry: BranchChange, entries: list[BranchChange]) -> None:
        """Noted before the push, so that after a crash it comes to this branch again."""
        key = entry.remediation.id
        redone = None if entry.change is self._staged[key].change else entry.change
        placement = Placement(branch, len(entries), self._on(key, _changes(entries)), redone)
        with self._store.transaction():
            self._store.changes.place(key, placement)
            self._recorder.log(PhaseEntered(key, Phase.CREATING_PR, "publishing"))
        entries.append(entry)

    def _made_on(self, key: str, beneath: tuple[Change, ...]) -> Change | None:
        """Its change on top of these very ones, if the store has that."""
        change, placed = self._staged[key].change, self._staged[key].placement
        state = digests([*beneath, change])
        is_here = change.together[: len(state)] == state if change.together else not beneath
        is_here = is_here and change.base_commit == self._base.commit
        if placed and placed.redone and placed.on == self._on(key, beneath):
            return change if is_here and not placed.redone.together else placed.redone
        return change if is_here else None

    def _on(self, key: str, beneath: tuple[Change, ...]) -> str:
        patches = (one.patch for one in (*beneath, self._staged[key].change))
        return fingerprint(self._base.commit, *patches)

    def _is_tool_upgrade(self, key: str) -> bool:
        return self._staged[key].change.is_tool_upgrade

    def _is_shared_upgrade(self, key: str) -> bool:
        return self._staged[key].change.is_shared_upgrade

    def _as_tested(self, keys: Sequence[str]) -> Sequence[str]:
        """In the order in which they were made together, unless some are on the branch already."""
        if any(self._staged[key].placement and key not in self._accepted for key in keys):
            return keys

        def position(key: str) -> int:
            change = self._staged[key].change
            return (
                change.together.index(digests([change])[0])
                if change.together
                else len(self._staged)
            )

        return sorted(keys, key=position)

    def _record_published(self, change: Change, branch: str, result: Published) -> None:
        key = change.remediation_id
        outcome = Outcome.PR_CREATED if result.pr_url else Outcome.BRANCH_CREATED
        reason = "; ".join(filter(None, [change.standing, result.note]))
        fix = Fix.of(change, outcome, reason, branch, result.pr_url)
        with self._store.transaction():
            now = self._store.changes.get(key)
            if key in self._unrevised or (now and now.change != self._staged[key].change):
                return  # what is stored is not what was pushed, and may still await its review
            self._store.changes.advance(key, Stage.PUBLISHED)
            self._recorder.end(replace(fix, pr_title=result.pr_title))

    def _end(self, change: Change, outcome: Outcome, reason: str) -> None:
        self._recorder.end(Fix.of(change, outcome, reason))


def _changes(entries: Sequence[BranchChange]) -> tuple[Change, ...]:
    return tuple(entry.change for entry in entries)


def _broke_down(fix: Fix) -> bool:
    """Its session did, which says nothing against the change."""
    return fix.outcome in (Outcome.FAILED, Outcome.STOPPED) and not fix.verdict
