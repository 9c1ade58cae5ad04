"""Connects to what the policy allows, directly or by way of the host's own proxy."""

import asyncio
import base64
import os
import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Self
from urllib.parse import unquote, urlsplit

import h11
from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.public_addresses import Address, own_addresses, read_address
from sandbox.network.policy import HostPort, Policy, UnreachableError
from sandbox.network.streams import Stream, connect

Headers = tuple[tuple[bytes, bytes], ...]

_OPEN_SECONDS = 60
_ANSWER_SECONDS = 60


class Upstream(Struct, frozen=True):
    """The host's own proxy."""

    endpoint: HostPort
    headers: Headers

    def __repr__(self) -> str:
        return f"Upstream({self.endpoint})"  # The headers hold its password.

    @classmethod
    def named_by(cls, variable: str, environ: Mapping[str, str]) -> Self | None:
        if not (url := _either_case(variable, environ)):
            return None
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            endpoint = HostPort.of_url(parts.geturl()) if parts.scheme == "http" else None
        except ValueError:
            endpoint = None
        if endpoint is None:
            raise InputError(f"{variable}: installs need a proxy of the form http://HOST:PORT")
        if parts.username is None:
            return cls(endpoint, ())
        login = base64.b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode())
        return cls(endpoint, ((b"Proxy-Authorization", b"Basic " + login),))


class OutboundConnection(Struct, frozen=True):
    """An open connection, and what a plain HTTP request must say on it."""

    stream: Stream
    origin: bytes = b""  # goes before the path
    headers: Headers = ()


class _Names:
    """Looks a name up once a minute, however many connect to it.

    A package tool opens dozens of connections at once. Name servers drop such a burst, and the
    tool then waits up to a minute before it tries again.
    """

    def __init__(self) -> None:
        self._asked: dict[HostPort, asyncio.Task[list[Address]]] = {}
        self._since = time.monotonic()

    async def resolve(self, endpoint: HostPort) -> list[Address]:
        if time.monotonic() - self._since > _ANSWER_SECONDS:
            self._asked, self._since = {}, time.monotonic()
        asked = self._asked.get(endpoint)
        if asked is None or (asked.done() and asked.exception()):
            asked = self._asked[endpoint] = asyncio.create_task(_resolve(endpoint))
        return await asyncio.shield(asked)


class Connector:
    def __init__(self, policy: Policy, environ: Mapping[str, str]) -> None:
        self.policy = policy
        self._names = _Names()
        self._for_tunnels = Upstream.named_by("HTTPS_PROXY", environ)
        self._for_plain = Upstream.named_by("HTTP_PROXY", environ)
        self._no_proxy = _either_case("NO_PROXY", environ).lower().replace(",", " ").split()

    async def open(self, endpoint: HostPort, *, tunnel: bool) -> OutboundConnection:
        """Raises `UnreachableError`, which says why."""
        self.policy.check_name(endpoint)
        upstream = self._for_tunnels if tunnel else self._for_plain
        way = ""
        try:
            async with asyncio.timeout(_OPEN_SECONDS):
                if upstream is None or self._is_direct(endpoint):
                    return OutboundConnection(
                        await connect(await self._permitted_addresses(endpoint), endpoint.port)
                    )
                target = await self._for_upstream(endpoint)
                way = " by way of the host's proxy"
                stream = await connect([upstream.endpoint.host], upstream.endpoint.port)
                if not tunnel:
                    return OutboundConnection(stream, f"http://{target}".encode(), upstream.headers)
                await _open_tunnel(stream, target, upstream)
                return OutboundConnection(stream)
        except (OSError, UnicodeError) as error:
            raise UnreachableError(f"could not reach {endpoint}{way}: {cause(error)}") from error

    async def _permitted_addresses(self, endpoint: HostPort) -> Sequence[str]:
        """Resolves the name once, so that no second look-up can give another answer."""
        addresses = await self._names.resolve(endpoint)
        return [str(one) for one in self.policy.permitted(endpoint, addresses, own_addresses())]

    async def _for_upstream(self, endpoint: HostPort) -> HostPort:
        try:
            addresses = await self._names.resolve(endpoint)
        except socket.gaierror:
            addresses = []
        return self.policy.for_upstream(endpoint, addresses, own_addresses())

    def _is_direct(self, endpoint: HostPort) -> bool:
        return endpoint.is_loopback or any(_covers(entry, endpoint) for entry in self._no_proxy)


def _covers(entry: str, endpoint: HostPort) -> bool:
    """An entry of NO_PROXY is a domain, an address or a range."""
    with suppress(ValueError):
        return ip_address(endpoint.host) in ip_network(entry, strict=False)
    domain = "." + entry.lstrip("*.")
    return entry == "*" or any(f".{name}".endswith(domain) for name in (endpoint.host, endpoint))


def cause(error: Exception) -> str:
    if isinstance(error, socket.gaierror | UnicodeError):
        return "the name is not known"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return str(error) or "no answer in time"


async def ask(stream: Stream, request: h11.Request) -> int:
    """The status of the answer to a request without a body. Reads no further than its head."""
    connection = h11.Connection(h11.CLIENT)
    await stream.send(connection.send(request))
    try:
        connection.receive_data(await stream.reader.readuntil(b"\r\n\r\n"))
        response = connection.next_event()
    except (EOFError, asyncio.LimitOverrunError, h11.ProtocolError):
        response = None
    if not isinstance(response, h11.Response):
        raise ConnectionError("its answer is not HTTP")
    return response.status_code


async def _open_tunnel(stream: Stream, target: HostPort, upstream: Upstream) -> None:
    name = str(target).encode()
    request = h11.Request(
        method="CONNECT", target=name, headers=[(b"Host", name), *upstream.headers]
    )
    try:
        if (status := await ask(stream, request)) != 200:
            raise ConnectionError(f"it answered {status}")
    except BaseException:
        stream.drop()
        raise


async def _resolve(endpoint: HostPort) -> list[Address]:
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(read_address(str(address[0])) for *_, address in found))


def _either_case(variable: str, environ: Mapping[str, str]) -> str:
    return environ.get(variable.lower()) or environ.get(variable, "")
