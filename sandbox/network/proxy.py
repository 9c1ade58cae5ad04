"""Answers a sandbox's connections: as an HTTP proxy, or as one listed service."""

import asyncio
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from sandbox.network.journal import Journal
from sandbox.network.policy import Endpoint, RefusedError, UnreachableError
from sandbox.network.routes import Route, Routes, cause
from sandbox.network.streams import CHUNK_BYTES, Stream, carry, connect

HEAD_BYTES = 2**15
IDLE_SECONDS = 300

_FOR_THIS_HOP = {
    *(b"host", b"connection", b"keep-alive", b"upgrade", b"te", b"expect"),
    *(b"proxy-connection", b"proxy-authorization"),
}


async def forward(service: Endpoint, journal: Journal, client: Stream) -> None:
    """With no limit on silence, because a pool keeps its connections to a database open."""
    try:
        server = await connect([service.host], service.port)
    except (OSError, UnicodeError) as error:
        journal.complain(f"could not reach {service}: {cause(error)}")
        return
    journal.reach(service)
    try:
        await carry(None, (client, server), (server, client))
    finally:
        server.drop()


class Proxy:
    """Takes one request from each connection, so that every request is judged."""

    def __init__(self, routes: Routes, journal: Journal, idle_seconds: float = IDLE_SECONDS):
        self._routes = routes
        self._journal = journal
        self._idle_seconds = idle_seconds

    async def answer(self, client: Stream) -> None:
        incoming = h11.Connection(h11.SERVER, max_incomplete_event_size=HEAD_BYTES)
        try:
            request = await self._next(incoming, client)
            if isinstance(request, h11.Request):
                await self._serve(request, incoming, client)
        except (h11.ProtocolError, ValueError):
            await self._decline(client, 400, "refused a request that is malformed or too long")
        except UnreachableError as error:
            await self._decline(client, 403 if isinstance(error, RefusedError) else 502, str(error))

    async def _serve(self, request: h11.Request, incoming: h11.Connection, client: Stream) -> None:
        tunnel = request.method == b"CONNECT"
        endpoint = _destination(request)
        route = await self._routes.open(endpoint, tunnel=tunnel)
        server = route.stream
        self._journal.reach(endpoint)
        try:
            if tunnel:
                await client.send(b"HTTP/1.1 200 Connection established\r\n\r\n")
                await server.send(incoming.trailing_data[0])
                await carry(self._idle_seconds, (client, server), (server, client))
            else:
                await self._pass_on(request, incoming, client, route)
                await _pass_head_back(server, client, self._idle_seconds)
                await carry(self._idle_seconds, (server, client))
        finally:
            server.drop()

    async def _pass_on(
        self, request: h11.Request, incoming: h11.Connection, client: Stream, route: Route
    ) -> None:
        """Writes the request anew. What follows it could be a second one, for the host's proxy."""
        outgoing = h11.Connection(h11.CLIENT)
        event: object = _rewritten(request, route)
        while isinstance(event, h11.Request | h11.Data):
            async with asyncio.timeout(self._idle_seconds):
                await route.stream.send(outgoing.send(event))
            event = await self._next(incoming, client)
        await route.stream.send(outgoing.send(h11.EndOfMessage()))

    async def _next(self, incoming: h11.Connection, client: Stream) -> object:
        async with asyncio.timeout(self._idle_seconds):
            while (event := incoming.next_event()) is h11.NEED_DATA:
                incoming.receive_data(await client.reader.read(HEAD_BYTES // 8))
        return event

    async def _decline(self, client: Stream, status: int, why: str) -> None:
        self._journal.complain(why)
        body = f"The sandbox's proxy {why}\n"
        await client.send(
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nConnection: close\r\n"
            f"Content-Type: text/plain\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        # Closing with some of the request unread would reset the connection, and lose the answer.
        client.writer.write_eof()
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                while await client.reader.read(CHUNK_BYTES):
                    pass


def _destination(request: h11.Request) -> Endpoint:
    target = request.target.decode("ascii")
    if request.method == b"CONNECT":
        return Endpoint.parse(target)
    if not target.lower().startswith("http://"):
        raise ValueError("not a request for a proxy")
    return Endpoint.of_url(target)


def _rewritten(request: h11.Request, route: Route) -> h11.Request:
    url = urlsplit(request.target)
    names = {name for name, _ in request.headers}
    if {b"content-length", b"transfer-encoding"} <= names:
        raise ValueError("servers disagree on where such a request ends")
    kept = [pair for pair in request.headers.raw_items() if pair[0].lower() not in _FOR_THIS_HOP]
    host = url.netloc.rpartition(b"@")[2]
    return h11.Request(
        method=request.method,
        target=route.origin + (url.path or b"/") + (b"?" + url.query if url.query else b""),
        headers=[(b"Host", host), *kept, *route.headers, (b"Connection", b"close")],
    )


async def _pass_head_back(server: Stream, client: Stream, seconds: float) -> None:
    """Tells the client not to use the connection again, whatever the server says of that."""
    try:
        async with asyncio.timeout(seconds):
            head = await server.reader.readuntil(b"\r\n\r\n")
    except (EOFError, asyncio.LimitOverrunError):
        raise ConnectionError("the answer is not HTTP") from None
    lines = head.split(b"\r\n")[:-2]
    kept = [line for line in lines if line.partition(b":")[0].lower() not in _FOR_THIS_HOP]
    await client.send(b"\r\n".join([*kept, b"Connection: close", b"", b""]))
