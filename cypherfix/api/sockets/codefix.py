"""`/ws/cypherfix-codefix`: one remediation's fix session, with a decision on each edit."""

import threading

from msgspec import Struct

from cypherfix.api.sockets.feed import Idle
from cypherfix.api.sockets.fix_messages import FixTranslator, note
from cypherfix.api.sockets.handler import SocketHandler, Stream
from cypherfix.api.sockets.protocol import (
    Command,
    Decision,
    Guidance,
    Init,
    Message,
    StartFix,
    Stop,
)
from cypherfix.service import redamon
from cypherfix.service.context import Context
from cypherfix.service.fixes import campaigns, fixing, sessions
from cypherfix.service.remediations.selection import by_id
from cypherfix_core.errors import ConflictError, CypherFixError, InputError, NotFoundError
from cypherfix_core.events import CampaignStarted, FixEnded
from cypherfix_core.records.campaigns import Fix, Outcome, Tracked
from cypherfix_core.records.options import FixOptions, Mode
from cypherfix_core.records.runs import State
from cypherfix_core.store.events import LogEntry

_starting = threading.Lock()  # of two sockets that start one fix, the second is attached


class _Session(Struct, frozen=True, kw_only=True):
    campaign_id: str
    remediation_id: str
    client_id: str
    after: int  # where it begins in the log, which may hold earlier sessions of the same fix


class FixHandler(SocketHandler):
    name = "codefix"
    _session: _Session | None = None
    _is_stopping = False

    async def _connect(self, init: Init) -> None:
        if init.last_number:
            self._attach(await self._call(_session_at, await self._resume_at(init.last_number)))

    async def _handle(self, command: Command) -> None:
        session = self._session if self._is_following else None
        match command:
            case StartFix(client_id) if session is None:
                self._last_received = 0
                self._attach(await self._call(_start, client_id))
            case StartFix(client_id) if session:
                if client_id not in (session.client_id, session.remediation_id):
                    raise ConflictError("this socket is busy with another fix; open another")
            case Stop() if session:
                self._is_stopping = True
                await self._call(_stop, session)
            case Stop():
                await self._send(Message("stopped"))
            case Decision() | Guidance() if self._session is None:
                raise InputError("no fix is running; send `start_fix` first")
            # One that comes late is no failure, and any `error` would fail RedAmon's browser.
            case Decision(block_id, decision, reason) if session:
                key, accepted = session.remediation_id, decision == "accept"
                await self._call(
                    sessions.decide, key, block_id, accepted=accepted, reason=reason or ""
                )
            case Guidance(message) if session:
                await self._call(sessions.guide, session.remediation_id, message)

    def _attach(self, session: _Session) -> None:
        self._session, self._is_stopping = session, False
        self._follow(session.campaign_id, session.after, lambda it: self._forward(session, it))

    async def _forward(self, session: _Session, stream: Stream) -> None:
        key, translator = session.remediation_id, FixTranslator(session.client_id)
        async for item in stream:
            if isinstance(item, Idle):
                fix = _cut_off(key, item)
                await self._push(key)
                await self._send(*translator.ending(fix))
                break
            if isinstance(item.event, CampaignStarted):
                await self._push(key)
            elif getattr(item.event, "remediation_id", None) != key:
                continue
            if isinstance(item.event, FixEnded):
                fix = item.event.fix
                await self._push(key)
                await self._send_numbered(item, translator.ending(fix))
                break
            await self._send_numbered(item, translator.of(item.event))
        if self._is_stopping and fix.outcome is not Outcome.STOPPED:
            await self._send(Message("stopped"))  # it came too late, but the browser waits for this

    async def _push(self, remediation_id: str) -> None:
        try:
            await self._call(redamon.push, [remediation_id])
        except CypherFixError as failure:
            await self._send(note(f"RedAmon's copy is not up to date: {failure}"))


def _start(context: Context, client_id: str) -> _Session:
    redamon.pull(context)
    tracked = by_id(context, redamon.local_id(context, client_id))
    key = tracked.remediation.id
    with _starting:
        campaign_id = campaigns.taken(context).get(key) or _launch(context, tracked)
    return _session(context, campaign_id, tracked, client_id)


def _launch(context: Context, tracked: Tracked) -> str:
    if tracked.status.is_closed:
        key = tracked.remediation.id
        raise ConflictError(f"{key}: it is {tracked.status}; set it to pending to fix it")
    preferences = context.preferences
    mode = Mode.EACH_EDIT if preferences.require_approval else Mode.PUBLISH
    options = FixOptions(mode, model=preferences.model)
    return fixing.launch(fixing.begin(context, [tracked], options))


def _session_at(context: Context, entry: LogEntry) -> _Session:
    key = getattr(entry.event, "remediation_id", None)
    if key is None:
        raise NotFoundError("last_number: no fix sent a message of that number")
    return _session(context, entry.run_id, by_id(context, key), key, entry.number)


def _session(
    context: Context, campaign_id: str, tracked: Tracked, client_id: str, at: int | None = None
) -> _Session:
    starts = context.store.events.read(campaign_id, kinds=[CampaignStarted])
    return _Session(
        campaign_id=campaign_id,
        remediation_id=tracked.remediation.id,
        client_id=client_id,
        after=max((one.number - 1 for one in starts if at is None or one.number < at), default=0),
    )


def _stop(context: Context, session: _Session) -> None:
    if len(campaigns.find(context, session.campaign_id).request.remediation_ids) == 1:
        campaigns.stop(context, session.campaign_id)
    else:
        sessions.stop(context, session.remediation_id)


def _cut_off(key: str, idle: Idle) -> Fix:
    """The outcome of a fix whose campaign ended without logging one."""
    if idle.state in (State.STOPPED, State.PAUSED):
        return Fix(key, Outcome.STOPPED, idle.reason or f"the campaign was {idle.state}")
    return Fix(key, Outcome.FAILED, idle.reason or "the fix was interrupted; start it again")
