"""Gets one repository's accepted changes onto branches that merge in any order."""

import asyncio
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from codefix.dispatch import Dispatch
from codefix.ledger import Ledger
from codefix.publishing.grouping import Footprint
from codefix.publishing.publisher import Published, Withheld
from codefix.publishing.text import Entry
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import Phase, PhaseEntered
from cypherfix_core.records.campaigns import Fix, Outcome, Stage
from cypherfix_core.records.changes import Change
from cypherfix_core.records.options import Mode
from cypherfix_core.store import Store


class Delivery:
    """Changes from earlier campaigns take part too: published ones, and those awaiting review."""

    def __init__(self, dispatch: Dispatch, store: Store, ledger: Ledger, mode: Mode) -> None:
        self._mode = mode
        self._dispatch = dispatch
        self._store = store
        self._ledger = ledger
        self._crew = dispatch.crew
        self._staged = store.changes.all()
        self._tracked = {
            tracked.remediation.id: tracked
            for tracked in store.remediations.get(self._staged)
            if tracked.remediation.repository == dispatch.repository.name
        }

    async def run(self, accepted: Collection[str]) -> None:
        changes = [self._staged[key].change for key in self._tracked]
        published_on = {key: one.branch for key, one in self._tracked.items() if one.branch}
        try:
            groups = await self._crew.group(await self._dispatch.base(), changes, published_on)
        except CypherFixError as error:
            for key in accepted:
                self._end(self._staged[key].change, Outcome.FAILED, str(error))
            return
        await asyncio.gather(*(self._deliver_group(group, accepted) for group in groups))

    async def _deliver_group(self, group: Sequence[Footprint], accepted: Collection[str]) -> None:
        newcomers = [
            f.remediation_id for f in group if f.remediation_id in accepted and not f.branch
        ]
        branches = sorted({footprint.branch for footprint in group if footprint.branch})
        if len(branches) > 1:
            clash = f"needs a person: it conflicts with {' and '.join(branches)}; merge those first"
            for key in newcomers:
                self._end(self._staged[key].change, Outcome.SKIPPED, clash)
            newcomers = []
        for branch in branches or [
            self._dispatch.repository.branch_prefix + key for key in newcomers[:1]
        ]:
            members = [
                footprint.remediation_id
                for footprint in group
                if footprint.branch == branch
                and (footprint.remediation_id in accepted or self._is_out(footprint))
            ]
            if newcomers or any(key in accepted for key in members):
                await self._deliver(branch, members + newcomers)

    def _is_out(self, footprint: Footprint) -> bool:
        """Whether a change is on its branch with consent, and not yet merged."""
        stage = self._staged[footprint.remediation_id].stage
        return stage is not Stage.AWAITING_REVIEW and bool(footprint.spans)

    async def _deliver(self, branch: str, members: Sequence[str]) -> None:
        entries = await self._stack(members)
        if not entries:
            return
        for entry in entries:
            self._ledger.log(PhaseEntered(entry.remediation.id, Phase.CREATING_PR, "publishing"))
        try:
            result = await self._crew.publish(await self._dispatch.base(), branch, entries)
        except CypherFixError as error:
            for entry in entries:
                self._end(entry.change, Outcome.FAILED, f"could not publish: {error}")
            return
        for entry in entries:
            if isinstance(result, Withheld):
                self._end(entry.change, Outcome.SKIPPED, f"needs a person: {result.reason}")
            else:
                self._published(entry.change, branch, result)

    async def _stack(self, members: Sequence[str]) -> list[Entry]:
        """Redoes each change on top of those before it. One that fails there is left out."""
        entries: list[Entry] = []
        for key in members:
            remediation = self._tracked[key].remediation
            change = self._staged[key].change
            if entries or change.base_commit != (await self._dispatch.base()).commit:
                job = replace(
                    await self._dispatch.job(remediation, change),
                    beneath=tuple(entry.change for entry in entries),
                    # A model would write lines that no reviewer has seen.
                    may_use_model=self._mode is Mode.PUBLISH,
                )
                redone = await self._dispatch.fix(job)
                if isinstance(redone, Fix):
                    self._ledger.withdraw(redone)
                    continue
                change = redone
            entries.append(Entry(remediation, change))
        return entries

    def _published(self, change: Change, branch: str, result: Published) -> None:
        key = change.remediation_id
        outcome = Outcome.PR_CREATED if result.pr_url else Outcome.BRANCH_CREATED
        reason = "; ".join(filter(None, [change.standing, result.note]))
        with self._store.transaction():
            # The stored change is the one made on the base alone, which later ones are compared to.
            self._ledger.stage(self._staged[key].change, Stage.PUBLISHED)
            self._ledger.end(
                Fix(key, outcome, reason, change.verdict, change.diff, branch, result.pr_url)
            )

    def _end(self, change: Change, outcome: Outcome, reason: str) -> None:
        self._ledger.end(Fix(change.remediation_id, outcome, reason, change.verdict, change.diff))
