"""Publishes one repository's changes as its sessions finish, and tests them merged at the end."""

import asyncio
from collections.abc import Collection, Mapping

from filelock import AsyncFileLock

from codefix.delivery import Delivery
from codefix.dispatch import Dispatch
from codefix.ledger import Ledger
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import MergeTried
from cypherfix_core.records.campaigns import Fix, Outcome, Stage
from cypherfix_core.records.changes import Change, Check, Result
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.options import Mode
from cypherfix_core.store import Store

Session = asyncio.Task[Change | None]


class Outlet:
    def __init__(self, dispatch: Dispatch, store: Store, ledger: Ledger, mode: Mode) -> None:
        self._dispatch = dispatch
        self._repository = dispatch.repository
        self._store = store
        self._ledger = ledger
        self._mode = mode

    async def run(self, sessions: Mapping[Session, Collection[str]]) -> None:
        """Each session comes with the files that it is expected to change.

        A change is held while another session may change its files: were two published apart,
        a third that conflicts with both could share a branch with neither.
        """
        at_work, held, has_delivered = dict(sessions), list[Change](), False
        while at_work:
            ended, _ = await asyncio.wait(at_work, return_when=asyncio.FIRST_COMPLETED)
            for session in ended:
                del at_work[session]
                held += filter(None, [None if session.cancelled() else session.result()])
            busy = {path for files in at_work.values() for path in files}
            if ready := {one.remediation_id for one in held if busy.isdisjoint(one.paths)}:
                held = [change for change in held if change.remediation_id not in ready]
                await self._deliver(ready)
                has_delivered = True
        if has_delivered:
            await self._try_merged()

    async def _deliver(self, accepted: set[str]) -> None:
        dispatch, store, ledger = self._dispatch, self._store, self._ledger
        # Two campaigns must not sort one repository's changes into branches at once.
        lock = store.home.root / "locks" / fingerprint(self._repository.url)
        try:
            async with AsyncFileLock(lock, run_in_executor=False):
                base = await dispatch.refresh()
                await Delivery(accepted, base, dispatch, store, ledger, self._mode).run()
        except CypherFixError as error:
            for key in filter(ledger.is_unfinished, accepted):
                ledger.end(Fix(key, Outcome.FAILED, f"could not publish: {error}"))

    async def _try_merged(self) -> None:
        staged = self._store.changes.of(self._repository.name).values()
        out = {one.branch for one in staged if one.branch and one.stage is Stage.PUBLISHED}
        if len(out) > 1:
            try:
                check = await self._dispatch.try_merged(sorted(out))
            except CypherFixError as error:
                check = Check("tests", Result.SKIPPED, str(error))
            self._ledger.log(MergeTried(self._repository.name, len(out), check))
