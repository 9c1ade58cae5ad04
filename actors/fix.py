"""The actor that holds one fix session at a time: its conversation and its decisions."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from queue import SimpleQueue

from actors import dashboard
from actors.calls import Handle, forget_signing_key
from actors.model import RemoteModel
from actors.worker import RemoteLog, RemoteWorker
from codefix.session.jobs import Job
from codefix.session.session import run_session
from cypherfix_core.events import Event, PhaseEntered
from cypherfix_core.llm.interface import ModelFacts
from cypherfix_core.records.campaigns import SessionOutcome
from cypherfix_core.records.changes import Change

LINGER_SECONDS = 0.03  # events come in bursts, and a call costs far more than an event


class FixActor:
    """Keeps nothing from one session to the next."""

    def __init__(self) -> None:
        forget_signing_key()
        os.nice(4)  # below the actors that all sessions wait on

    def run(
        self,
        key: str,
        job: Job,
        worker: Handle,
        campaign: Handle,
        model: tuple[Handle, ModelFacts] | None,
    ) -> Change | SessionOutcome:
        """`key` names a session that the caller has opened in `worker`, and will close."""
        its_model = RemoteModel(*model, job.remediation.id) if model else None
        with closing(BatchingLog(campaign)) as log:
            return run_session(job, RemoteWorker(worker, key, log.flush), log, its_model)


class BatchingLog(RemoteLog):
    """Sends events in order and in batches, so that a session seldom waits for the store."""

    def __init__(self, campaign: Handle) -> None:
        super().__init__(campaign)
        self._unsent: SimpleQueue[Event] = SimpleQueue()
        self._sender = ThreadPoolExecutor(1)
        self._is_awaited = threading.Event()

    def report(self, *events: Event) -> None:
        for event in events:
            if isinstance(event, PhaseEntered):
                dashboard.show("FixActor", f"{event.remediation_id}: {event.phase}")
            self._unsent.put(event)
        self._sender.submit(self._send)

    def flush(self) -> None:
        self._is_awaited.set()
        self._sender.submit(self._is_awaited.clear).result()

    def close(self) -> None:
        """The log then has the session's events before its outcome."""
        self.flush()
        self._sender.shutdown()

    def _send(self) -> None:
        if not self._unsent.empty():
            self._is_awaited.wait(LINGER_SECONDS)
            super().report(*(self._unsent.get() for _ in range(self._unsent.qsize())))
