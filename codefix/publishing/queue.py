"""Publishes one repository's changes as its sessions finish, and tests them merged at the end."""

import asyncio
from collections.abc import Collection, Mapping
from pathlib import Path

from filelock import AsyncFileLock

from codefix.publishing.batch import Batch
from codefix.publishing.grouping import mergeable
from codefix.publishing.interface import AsyncPublisher, Recorder, Sessions, could_not_publish
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import MergeTried
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Fix, Outcome, Stage
from cypherfix_core.records.changes import Change, Check, Result
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.options import Mode
from cypherfix_core.records.repositories import Repository
from cypherfix_core.store import Store
from cypherfix_core.waiting import waiting

TRIES = 3  # at publishing on a base that keeps moving; each takes the gate again

Session = asyncio.Task[Change | None]


def publishing_lock(home: Home, repository: Repository) -> Path:
    """Only one at a time may sort a repository's changes into branches, or close one of those."""
    return home.root / "locks" / fingerprint(repository.url)


class PublishQueue:
    def __init__(
        self, sessions: Sessions, publisher: AsyncPublisher, store: Store, recorder: Recorder
    ) -> None:
        self._sessions = sessions
        self._publisher = publisher
        self._store = store
        self._recorder = recorder
        self._repository = sessions.repository

    async def run(self, sessions: Mapping[Session, Collection[str]]) -> None:
        """Each session comes with the files that it is expected to change.

        A change waits while another session may change its files: were two published apart,
        a third that conflicts with both could share a branch with neither. Upgrades that
        were made together do not wait for those that were left out, nor does a major one.
        """
        running, finished, submitted = dict(sessions), list[Change](), 0
        while running:
            ended, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for session in ended:
                del running[session]
                finished += filter(None, [None if session.cancelled() else session.result()])
            busy = {path for files in running.values() for path in files}
            if ready := {
                one.remediation_id
                for one in finished
                if one.together or one.stands_alone or busy.isdisjoint(one.paths)
            }:
                finished = [change for change in finished if change.remediation_id not in ready]
                await self._publish(ready)
                submitted += len(ready)
        # Accepting a single change only pushes it, and starts no sandbox.
        if submitted > (1 if self._recorder.mode is Mode.PUBLISH_ACCEPTED else 0):
            await self._try_merged()

    async def _publish(self, accepted: set[str]) -> None:
        sessions, store, recorder = self._sessions, self._store, self._recorder
        lock = publishing_lock(store.home, self._repository)
        try:
            async with AsyncFileLock(lock, run_in_executor=False):
                for tries in range(1, TRIES + 1):
                    parts = await sessions.refresh(), sessions, self._publisher, store, recorder
                    batch = Batch(accepted, *parts, is_last_try=tries == TRIES)
                    await batch.run()
                    if not (accepted := accepted & batch.to_redo):
                        break
        except CypherFixError as error:
            for key in filter(recorder.is_unfinished, accepted):
                recorder.end(Fix(key, Outcome.FAILED, could_not_publish(error)))

    async def _try_merged(self) -> None:
        staged = self._store.changes.of(self._repository.name).values()
        out = mergeable([one for one in staged if one.stage is Stage.PUBLISHED])
        if len(out) > 1:
            try:
                with waiting(f"the tests of {self._repository.name} with its fix branches merged"):
                    check = await self._sessions.try_merged(sorted(out))
            except CypherFixError as error:
                check = Check("tests", Result.SKIPPED, str(error))
            self._recorder.log(MergeTried(self._repository.name, len(out), check))
