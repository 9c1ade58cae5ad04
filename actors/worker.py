"""The actor that does the heavy work of many sessions, and a session's way to call it.

Whoever is given an actor's handle imports its module, so this one imports the work only when used.
"""

import os
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

import ray

from actors.calls import Handle, explained, forget_signing_key
from codefix.agent.interface import Briefing, EditState
from codefix.git.base import Base
from codefix.session.jobs import Job
from codefix.session.session import Attempt
from cypherfix_core.errors import DiedError
from cypherfix_core.events import BlockDecided, Event
from cypherfix_core.llm.interface import ToolCall, ToolResult
from cypherfix_core.records.blocks import Block
from cypherfix_core.records.campaigns import SessionOutcome
from cypherfix_core.records.changes import Change, Check
from cypherfix_core.records.findings import Location

if TYPE_CHECKING:
    from codefix.session.worker import SessionWorker
    from codefix.workspace.config import NodeConfig
    from codefix.workspace.node import SharedWork

T = TypeVar("T")


class WorkerActor:
    """Needs two threads for each session: one for its call, and one to close it meanwhile."""

    def __init__(self) -> None:
        forget_signing_key()
        os.nice(4)  # below the actors that all sessions wait on; its sandboxes inherit this
        from codefix.session.worker import SessionWorker

        self._new_session = SessionWorker
        self._sessions: dict[str, SessionWorker] = {}

    def open(self, config: "NodeConfig", node: "SharedWork", campaign: Handle) -> str:
        """The key of a new session."""
        self._sessions[key := uuid4().hex] = self._new_session(config, node, RemoteLog(campaign))
        return key

    def call(self, key: str, step: Callable[["SessionWorker"], T]) -> T:
        if (session := self._sessions.get(key)) is None:
            raise DiedError("the session was closed")
        return session.call(step)

    def try_merged(
        self, key: str, base: Base, patch: bytes, secrets_at: tuple[Location, ...]
    ) -> Check:
        from codefix.publishing.merge_check import try_merged

        return self.call(key, lambda its: try_merged(base, patch, secrets_at, its.config, its.node))

    def close(self, key: str) -> None:
        """Kills the session's commands, and returns when its files are gone."""
        if session := self._sessions.pop(key, None):
            session.close()


class RemoteWorker:
    """One session in a `WorkerActor`. Each step is sent there as a function."""

    def __init__(self, actor: Handle, key: str, flush: Callable[[], None]) -> None:
        """`flush` sends the session's own events, which must precede those of the gate."""
        self._actor = actor
        self._key = key
        self._flush = flush

    def start(self, job: Job) -> tuple[tuple[str, ...], SessionOutcome | None]:
        return self._call(lambda its: its.start(job))

    def attempt(self) -> Attempt:
        self._flush()
        return self._call(lambda its: its.attempt())

    def start_agent(self, earlier: Change | SessionOutcome) -> Briefing:
        return self._call(lambda its: its.start_agent(earlier))

    def start_harness_writer(self) -> Briefing:
        return self._call(lambda its: its.start_harness_writer())

    def read(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        return self._call(lambda its: its.read(calls))

    def change(self, call: ToolCall) -> tuple[ToolResult, list[Block]]:
        return self._call(lambda its: its.change(call))

    def keep(self, block_ids: Collection[str]) -> EditState:
        return self._call(lambda its: its.keep(block_ids))

    def diff(self) -> str:
        return self._call(lambda its: its.diff())

    def check(self, summary: str) -> Change | SessionOutcome:
        self._flush()
        return self._call(lambda its: its.check(summary))

    def evidence(self, statement: str) -> str | None:
        return self._call(lambda its: its.evidence(statement))

    def _call(self, step: Callable[["SessionWorker"], T]) -> T:
        with explained("the fix session's worker"):
            result: T = ray.get(self._actor.call.remote(self._key, step))
        return result


class RemoteLog:
    """The `EventLog` of a `CampaignActor`."""

    def __init__(self, campaign: Handle) -> None:
        self._campaign = campaign

    def report(self, *events: Event) -> None:
        ray.wait([self._campaign.report.remote(*events)])

    def guidance(self, remediation_id: str) -> Sequence[str]:
        return list(self._answer(self._campaign.guidance.remote(remediation_id)))

    def decision(self, remediation_id: str, block_id: str) -> BlockDecided | None:
        call = self._campaign.decision.remote(remediation_id, block_id)
        decision: BlockDecided | None = self._answer(call)
        return decision

    def decide(self, decision: BlockDecided) -> bool:
        return bool(self._answer(self._campaign.decide.remote(decision)))

    def _answer(self, call: Any) -> Any:
        with explained("the campaign"):
            return ray.get(call)
