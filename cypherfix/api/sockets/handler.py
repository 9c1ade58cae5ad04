"""What the three sockets have in common: `init`, `ping`, errors, and following one run."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from typing import ClassVar, Concatenate, ParamSpec, TypeVar

from fastapi import WebSocket, WebSocketDisconnect
from msgspec import json
from msgspec.structs import replace
from starlette.concurrency import run_in_threadpool

from cypherfix.api.access import Caller, open_context
from cypherfix.api.sockets import protocol
from cypherfix.api.sockets.feed import EventFeed, Idle
from cypherfix.api.sockets.protocol import Command, Init, Message, Ping
from cypherfix.service.context import Context
from cypherfix_core.errors import CypherFixError, InputError, NotFoundError
from cypherfix_core.store.events import LogEntry

P = ParamSpec("P")
T = TypeVar("T")
Stream = AsyncIterator[LogEntry | Idle]
Forwarder = Callable[[Stream], Awaitable[None]]

# On RedAmon's sockets one event can make several messages, and each needs a number of its own.
NUMBERS_PER_EVENT = 10

_log = logging.getLogger(__name__)


class SocketHandler(ABC):
    name: ClassVar[str]

    def __init__(self, websocket: WebSocket, caller: Caller, feed: EventFeed) -> None:
        self._websocket = websocket
        self._caller = caller
        self._feed = feed
        self._project_id = ""
        self._is_connected = False
        self._following: asyncio.Task[None] | None = None
        self._last_received = 0  # the last message's number before the client reconnected

    async def serve(self) -> None:
        """Answers the client until it disconnects. Runs that it started go on."""
        await self._websocket.accept()
        try:
            while (frame := await self._websocket.receive())["type"] == "websocket.receive":
                try:
                    await self._dispatch(protocol.parse(frame))
                except Exception as failure:
                    await self._report(failure, recoverable=True)
        finally:
            if self._following:
                self._following.cancel()

    @abstractmethod
    async def _connect(self, init: Init) -> None:
        """Follows what `init` names, if anything."""

    @abstractmethod
    async def _handle(self, command: Command) -> None: ...

    @property
    def _is_following(self) -> bool:
        return self._following is not None and not self._following.done()

    async def _call(
        self, function: Callable[Concatenate[Context, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Calls a service function in a thread, with the project's current settings."""

        def in_context() -> T:
            with open_context(self._websocket.app.state.home, self._caller, self._project_id) as it:
                return function(it, *args, **kwargs)

        return await run_in_threadpool(in_context)

    def _follow(self, run_id: str, after: int, forward: Forwarder) -> None:
        self._following = asyncio.create_task(self._relay(run_id, after, forward))

    async def _send(self, *messages: Message) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # `serve` sees the disconnection
            for message in messages:
                await self._websocket.send_text(json.encode(message).decode())

    async def _send_numbered(self, entry: LogEntry, messages: Sequence[Message]) -> None:
        """A run is always replayed from its start, so the same message gets the same number."""
        for number, message in enumerate(messages, entry.number * NUMBERS_PER_EVENT):
            if number > self._last_received:
                await self._send(replace(message, number=number))

    async def _resume_at(self, number: int) -> LogEntry:
        """The entry that the message of this number was made of."""
        entry = await self._call(lambda it: it.store.events.entry(number // NUMBERS_PER_EVENT))
        if entry is None:
            raise NotFoundError(f"last_number: project {self._project_id} has no such message")
        self._last_received = number
        return entry

    async def _dispatch(self, command: Command | None) -> None:
        match command:
            case Ping():
                await self._send(Message("pong"))
            case Init():
                await self._init(command)
            case Command() if self._is_connected:
                await self._handle(command)
            case Command():
                raise InputError("send `init` first, and wait for `connected`")

    async def _init(self, init: Init) -> None:
        if self._is_connected:
            raise InputError("`init` was sent already; open another socket")
        named = None if self._caller.user else init.project_id  # a ticket names the project
        self._project_id = named or self._caller.project_id or ""
        if not self._project_id:
            raise InputError("init: name the project in `project_id`")
        await self._call(lambda _: None)
        await self._connect(init)
        # Nothing is awaited between here and `connected`, so no event can be sent before it.
        self._is_connected = True
        session_id = init.session_id or f"{self.name}-{time.time_ns() // 10**6}"
        await self._send(Message("connected", {"session_id": session_id}, session_id=session_id))

    async def _relay(self, run_id: str, after: int, forward: Forwarder) -> None:
        try:
            async with aclosing(self._feed.follow((self._project_id, run_id), after)) as stream:
                await forward(stream)
        except Exception as failure:
            await self._report(failure, recoverable=False)

    async def _report(self, failure: Exception, *, recoverable: bool) -> None:
        text = str(failure)
        if not isinstance(failure, CypherFixError):
            _log.error("a socket met an internal error", exc_info=failure)
            text = "the server met an internal error; see its log"
        await self._send(protocol.error(text, recoverable=recoverable))
