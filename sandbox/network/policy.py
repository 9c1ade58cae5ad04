"""Which hosts an install may connect to."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Self
from urllib.parse import urlsplit

from msgspec import Struct

from cypherfix_core.errors import InputError
from sandbox.network.addresses import Address, why_inside

ALLOWED_HOSTS = "CYPHERFIX_ALLOWED_HOSTS"
MIRRORS = "CYPHERFIX_MIRRORS"

_NAME = r"[a-z0-9_][a-z0-9_.-]{0,252}"
_ENDPOINT = re.compile(rf"(?:({_NAME})|\[([0-9a-f:.]{{2,45}})\]):([0-9]{{1,5}})")
_HOST_PATTERN = re.compile(rf"(?:\*\.)?{_NAME}")
_PORTS = {"http": 80, "https": 443}


class UnreachableError(Exception):
    """A connection was not made. The message is a line for the command's output."""


class RefusedError(UnreachableError):
    """The policy forbids it."""


class Endpoint(Struct, frozen=True):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads HOST:PORT, or raises `ValueError`."""
        match = _ENDPOINT.fullmatch(text.lower())
        if not match or not 0 < int(match[3]) < 2**16:
            raise ValueError("not HOST:PORT")
        return cls(match[1] or match[2], int(match[3]))

    @classmethod
    def of_url(cls, url: str) -> Self:
        """Where a web address leads, or raises `ValueError`."""
        parts = urlsplit(url)
        if parts.scheme not in _PORTS or not parts.hostname:
            raise ValueError("not a web address")
        port = _PORTS[parts.scheme] if parts.port is None else parts.port
        return cls.parse(str(cls(parts.hostname, port)))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        """By its spelling, which is what tools go by when they leave a proxy out."""
        return self.host in ("localhost", "127.0.0.1", "::1")


class Policy(Struct, frozen=True):
    """Mirrors wherever they are, and public addresses: of `hosts` only, when there are any."""

    mirrors: frozenset[Endpoint] = frozenset()
    hosts: tuple[str, ...] = ()

    def names(self, endpoint: Endpoint) -> bool:
        """Whether the host's settings or the operator vouch for this name."""
        return endpoint in self.mirrors or any(fnmatchcase(endpoint.host, h) for h in self.hosts)

    def check_name(self, endpoint: Endpoint) -> None:
        """Comes before the look-up, which would itself carry a message out."""
        if self.hosts and not self.names(endpoint):
            raise RefusedError(f"refused {endpoint}, which is not in {ALLOWED_HOSTS}")

    def permitted(
        self, endpoint: Endpoint, addresses: Sequence[Address], own: Collection[Address]
    ) -> Sequence[Address]:
        """Those of the endpoint's addresses that may be connected to. Never none."""
        if endpoint in self.mirrors:
            return addresses
        if public := [address for address in addresses if not why_inside(address, own)]:
            return public
        raise RefusedError(
            f"refused {endpoint}, which is {why_inside(addresses[0], own)}; "
            f"if it is a package mirror, add it to {MIRRORS}"
        )

    def for_upstream(
        self, endpoint: Endpoint, addresses: Sequence[Address], own: Collection[Address]
    ) -> Endpoint:
        """What to ask the host's proxy for. It looks a name up anew, so it must be trusted."""
        permitted = self.permitted(endpoint, addresses, own) if addresses else ()
        if self.names(endpoint):
            return endpoint
        if permitted:
            return Endpoint(str(permitted[0]), endpoint.port)
        raise RefusedError(
            f"refused {endpoint}, whose address this machine cannot look up; "
            f"to leave that to the host's proxy, list it in {ALLOWED_HOSTS}"
        )


def read_policy(environ: Mapping[str, str], mirrors: Iterable[Endpoint]) -> Policy:
    """The operator's policy, with the mirrors that the host's package tools use."""
    hosts = _entries(environ.get(ALLOWED_HOSTS, "").lower())
    if not all(map(_HOST_PATTERN.fullmatch, hosts)):
        raise InputError(
            f"{ALLOWED_HOSTS}: not a list of host names; write it like "
            "`registry.example,*.files.example`, without schemes or ports"
        )
    try:
        added = [
            Endpoint.of_url(entry) if "://" in entry else Endpoint.parse(entry)
            for entry in _entries(environ.get(MIRRORS, ""))
        ]
    except ValueError:
        raise InputError(
            f"{MIRRORS}: not a list of mirrors; write it like "
            "`https://mirror.example,cache.example:8081`"
        ) from None
    return Policy(frozenset((*mirrors, *added)), tuple(hosts))


def _entries(text: str) -> list[str]:
    return text.replace(",", " ").split()
