"""Sorts a repository's upgrades by their manifests, and has each lot made together."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from codefix.campaign.dispatcher import Dispatcher
from codefix.campaign.scheduler import Scheduler
from codefix.campaign.state import CampaignState
from codefix.git.base import Base
from codefix.git.checkout import check_out
from codefix.git.mirror import Mirror
from codefix.packages.placing import placed
from codefix.packages.upgrading import manifests_id
from codefix.publishing.stacking import UpgradeStack
from codefix.workspace.work_folder import work_folder
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import GateRan, Waiting
from cypherfix_core.records.changes import Change
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.store import Store


class JointUpgrades:
    def __init__(self, store: Store, state: CampaignState, scheduler: Scheduler) -> None:
        self._store = store
        self._state = state
        self._scheduler = scheduler
        self._changes: dict[str, asyncio.Future[Change | None]] = {}

    def plan(self, remediations: Sequence[Remediation]) -> None:
        loop = asyncio.get_running_loop()
        self._changes |= {one.id: loop.create_future() for one in remediations}

    async def change(self, remediation_id: str) -> Change | None:
        """None if it is to be fixed alone."""
        planned = self._changes.get(remediation_id)
        return await asyncio.shield(planned) if planned else None

    async def run(
        self, dispatcher: Dispatcher, remediations: Sequence[Remediation], after: asyncio.Task[None]
    ) -> None:
        """Makes those of one repository, which must have been planned."""
        await asyncio.shield(after)
        lots: list[list[Remediation]] = []
        with suppress(CypherFixError):  # each session then reports it
            base = await dispatcher.base()
            left = [one for one in remediations if self._is_wanted(one.id)]
            lots = await asyncio.to_thread(self._lots, base, left)
        joint = {one.id for lot in lots for one in lot}
        for key in (one.id for one in remediations if one.id not in joint):
            self._changes[key].set_result(None)
        await asyncio.gather(*(self._make(dispatcher, base, lot) for lot in lots))

    async def _make(self, dispatcher: Dispatcher, base: Base, lot: Sequence[Remediation]) -> None:
        for one in lot:
            self._state.log(Waiting(one.id, f"the other upgrades in {one.files[0]}"))
        # Its sessions run one at a time, so they take the room of one.
        async with self._scheduler.turn(lot[0].id, base.repository.name):
            stack = await UpgradeStack(dispatcher, base, (), self._is_wanted).build(lot)
        made = {entry.remediation.id: entry.change for entry in stack}
        for one in lot:
            if change := made.get(one.id):
                self._state.log(GateRan(one.id, change.verdict))
            self._changes[one.id].set_result(change)

    def _lots(self, base: Base, remediations: Sequence[Remediation]) -> list[list[Remediation]]:
        home, lots = self._store.home, defaultdict(list)
        with (
            work_folder(home.work) as work,
            check_out(Mirror(home.mirrors, base.repository), base.commit, work) as tree,
        ):
            for one in remediations:
                with suppress(Exception):  # its session meets the same error, and alone fails of it
                    findings = placed(self._store.findings.get(one.finding_ids))
                    lots[manifests_id(findings, tree)].append(one)
        return [lot for manifests, lot in lots.items() if manifests and len(lot) > 1]

    def _is_wanted(self, remediation_id: str) -> bool:
        return self._state.is_running and self._state.is_unfinished(remediation_id)
