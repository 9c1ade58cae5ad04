"""Answers a sandbox's connections: as an HTTP proxy, or as one listed service."""

import asyncio
import ssl
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from sandbox.network.connector import Connector, OutboundConnection, cause
from sandbox.network.policy import BlockedError, HostPort, UnreachableError
from sandbox.network.streams import CHUNK_BYTES, Stream, carry, connect

_MOST_COMPLAINTS = 10
_MOST_ENDPOINTS = 1000

HEAD_BYTES = 2**15
IDLE_SECONDS = 300

_FOR_THIS_HOP = {
    *(b"host", b"connection", b"keep-alive", b"upgrade", b"te", b"expect"),
    *(b"proxy-connection", b"proxy-authorization"),
}

_HANDSHAKE = b"\x16"
_MOST_BYTES = 2**16


class NetworkLog:
    """What one command did on the network. Bounded, since the command controls its size."""

    def __init__(self) -> None:
        self.complaints: list[str] = []
        self.contacted: set[HostPort] = set()

    def complain(self, line: str) -> None:
        if line not in self.complaints and len(self.complaints) < _MOST_COMPLAINTS:
            self.complaints.append(line)

    def contact(self, endpoint: HostPort) -> None:
        if len(self.contacted) < _MOST_ENDPOINTS:
            self.contacted.add(endpoint)

    def clear(self) -> None:
        self.complaints, self.contacted = [], set()


async def forward(service: HostPort, log: NetworkLog, client: Stream) -> None:
    """Forwards to a service. It has no idle timeout, since database pools stay connected."""
    try:
        server = await connect([service.host], service.port)
    except (OSError, UnicodeError) as error:
        log.complain(f"could not reach {service}: {cause(error)}")
        return
    log.contact(service)
    try:
        await carry(None, (client, server), (server, client))
    finally:
        server.drop()


class Proxy:
    """Takes one request from each connection, so that every request is judged."""

    def __init__(self, routes: Connector, log: NetworkLog, idle_seconds: float = IDLE_SECONDS):
        self._connector = routes
        self._log = log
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
            await self._decline(client, 403 if isinstance(error, BlockedError) else 502, str(error))

    async def _serve(self, request: h11.Request, incoming: h11.Connection, client: Stream) -> None:
        tunnel = request.method == b"CONNECT"
        endpoint = _destination(request)
        self._log.contact(endpoint)
        route = await self._connector.open(endpoint, tunnel=tunnel)
        server = route.stream
        try:
            if tunnel:
                await client.send(b"HTTP/1.1 200 Connection established\r\n\r\n")
                await self._tunnel(endpoint, incoming.trailing_data[0], client, server)
            else:
                await self._pass_on(request, incoming, client, route)
                await _pass_head_back(server, client, self._idle_seconds)
                await carry(self._idle_seconds, (server, client))
        finally:
            server.drop()

    async def _tunnel(
        self, endpoint: HostPort, sent: bytes, client: Stream, server: Stream
    ) -> None:
        """Registries share their addresses with other sites, which TLS tells apart by name."""
        policy = self._connector.policy
        if not (policy.anywhere or endpoint.is_address):
            async with asyncio.timeout(self._idle_seconds):
                sent, site = await read_client_hello(client, sent)
            # A mirror may speak plain HTTP, and Java names no site whose name has no dot.
            is_exempt = endpoint in policy.mirrors and not (is_tls(sent) and "." in endpoint.host)
            if sent and site != endpoint.host and not is_exempt:
                self._log.complain(f"refused a tunnel to {endpoint} that is not TLS for it")
                return
        await server.send(sent)
        await carry(self._idle_seconds, (client, server), (server, client))

    async def _pass_on(
        self,
        request: h11.Request,
        incoming: h11.Connection,
        client: Stream,
        route: OutboundConnection,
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
        self._log.complain(why)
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


def _destination(request: h11.Request) -> HostPort:
    target = request.target.decode("ascii")
    if request.method == b"CONNECT":
        return HostPort.parse(target)
    if not target.lower().startswith("http://"):
        raise ValueError("not a request for a proxy")
    return HostPort.of_url(target)


def _rewritten(request: h11.Request, route: OutboundConnection) -> h11.Request:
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


def is_tls(sent: bytes) -> bool:
    return sent.startswith(_HANDSHAKE)


async def read_client_hello(client: Stream, sent: bytes) -> tuple[bytes, str | None]:
    """All that the client has sent, of which `sent` is the start, and the site that it names."""
    names: list[str | None] = []
    context, incoming = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.MemoryBIO()
    context.sni_callback = lambda _connection, name, _context: names.append(name and name.lower())
    server = context.wrap_bio(incoming, ssl.MemoryBIO(), server_side=True)
    incoming.write(sent)
    with suppress(ssl.SSLError):  # With no certificate, the handshake ends after the greeting.
        while len(sent) < _MOST_BYTES:
            with suppress(ssl.SSLWantReadError):
                server.do_handshake()
            if not (chunk := await client.reader.read(CHUNK_BYTES)):
                break
            sent += chunk
            incoming.write(chunk)
    return sent, names[0] if names else None
