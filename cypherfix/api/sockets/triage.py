"""`/ws/cypherfix-triage`: starts a project's triage, and reports it in RedAmon's messages."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from msgspec import to_builtins

from cypherfix.api.sockets.feed import Idle
from cypherfix.api.sockets.handler import SocketHandler, Stream
from cypherfix.api.sockets.protocol import Command, Init, Message, StartTriage, Stop, error
from cypherfix.service import redamon
from cypherfix.service.context import Context
from cypherfix.service.triaging import triage_runs
from cypherfix_core.errors import InputError
from cypherfix_core.events import BatchEvent, BatchThought, BatchThoughtStreamed, TriagePhase
from cypherfix_core.records.options import TriageRequest
from cypherfix_core.records.runs import State
from cypherfix_core.records.triages import TriageEnded, TriageResult
from cypherfix_core.store.events import RunEvent

Translate = Callable[[RunEvent], list[Message]]


class TriageHandler(SocketHandler):
    name = "triage"
    _run_id = ""

    async def _connect(self, init: Init) -> None:
        entry = await self._resume_at(init.last_number) if init.last_number else None
        if init.triage_id:
            self._attach((await self._call(triage_runs.find, init.triage_id)).id, _as_logged)
        elif entry:
            run = await self._call(triage_runs.find, entry.run_id)
            self._attach(run.id, TriageTranslator().of)

    async def _handle(self, command: Command) -> None:
        match command:
            case StartTriage() if not self._is_following:
                run_id, self._last_received = await self._call(_start), 0
                self._attach(run_id, TriageTranslator().of)
            case Stop() if self._is_following:
                await self._call(triage_runs.stop, self._run_id)

    def _attach(self, run_id: str, translate: Translate) -> None:
        self._run_id = run_id
        self._follow(run_id, 0, partial(self._forward, translate))

    async def _forward(self, translate: Translate, stream: Stream) -> None:
        async for item in stream:
            if isinstance(item, Idle):
                await self._send(_ending(TriageEnded(item.state, item.reason)))
                break
            await self._send_numbered(item, translate(item.event))
            if isinstance(item.event, TriageEnded):
                break


class TriageTranslator:
    """RedAmon shows one text, which `thinking` replaces, so one batch streams into it at a time."""

    def __init__(self) -> None:
        self._so_far: defaultdict[int, str] = defaultdict(str)
        self._shown: int | None = None

    def of(self, event: RunEvent) -> list[Message]:
        match event:
            case BatchThoughtStreamed(batch, chunk):
                return self._streamed(batch, chunk)
            case BatchThought(batch, thought):
                self._so_far[batch], self._shown = "", None
                return [Message("thinking", {"thought": thought})]
        return _as_logged(event)

    def _streamed(self, batch: int, chunk: str) -> list[Message]:
        self._so_far[batch] += chunk
        if self._shown is None:
            self._shown = batch
            return [Message("thinking", {"thought": self._so_far[batch]})]
        return [Message("thinking_chunk", {"chunk": chunk})] if self._shown == batch else []


def _as_logged(event: RunEvent) -> list[Message]:
    match event:
        case TriagePhase() | BatchEvent():
            payload = to_builtins(event)
            return [Message(payload.pop("type"), payload)]
        case TriageEnded():
            return [_ending(event)]
    return []


def _start(context: Context) -> str:
    redamon.pull(context)  # its settings name the model
    request = TriageRequest(neo4j=bool(context.settings.neo4j_uri), model=context.preferences.model)
    if not request.neo4j and not context.store.repositories.all():
        raise InputError("nothing to triage: add a repository to the project, or set NEO4J_URI")
    return triage_runs.start_triage(context, request)


def _ending(ended: TriageEnded) -> Message:
    if result := ended.result:
        counts = {"by_severity": result.by_severity, "by_type": result.by_type}
        return Message(
            "triage_complete",
            {"total_remediations": result.remediations, **counts, "summary": _summary(result)},
        )
    if ended.state is State.STOPPED:
        return Message("stopped")
    return error(ended.reason or "the triage was interrupted; start it again", recoverable=False)


def _summary(result: TriageResult) -> str:
    """Includes the warnings, because RedAmon's browser has no other place for them."""
    read = sum(one.results for one in result.inputs)
    lines = [f"Results read: {read}. Remediations: {result.remediations}."]
    lines += [f"{one.path}: {note}." for one in result.inputs for note in one.notes]
    lines += [f"{one}." for one in result.not_seen]
    for left in result.review["unreviewed"] if result.review else ():
        lines.append(f"{len(left['ids'])} not reviewed by the model: {left['reason']}.")
    return " ".join(lines)
