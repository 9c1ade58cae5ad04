"""Which hosts an install may connect to."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Self
from urllib.parse import urlsplit

from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.public_addresses import Address, why_inside
from sandbox.interface import Network

ALLOWED_HOSTS = "CYPHERFIX_ALLOWED_HOSTS"
MIRRORS = "CYPHERFIX_MIRRORS"

_NAME = r"[a-z0-9_][a-z0-9_.-]{0,252}"
_ENDPOINT = re.compile(rf"(?:({_NAME})|\[([0-9a-f:.]{{2,45}})\]):([0-9]{{1,5}})")
_HOST_PATTERN = re.compile(rf"(?:\*\.)?{_NAME}(?::[0-9]{{1,5}})?")
_PORTS = {"http": 80, "https": 443}


class UnreachableError(Exception):
    """A connection was not made. The message is a line for the command's output."""


class BlockedError(UnreachableError):
    """The policy forbids it."""


class HostPort(Struct, frozen=True):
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
    def is_address(self) -> bool:
        """Whether the host is an IP address rather than a name."""
        return ":" in self.host or self.host.replace(".", "").isdigit()

    @property
    def is_loopback(self) -> bool:
        """Judged by spelling alone, as tools do when they decide to bypass a proxy."""
        return self.host in ("localhost", "127.0.0.1", "::1")


class Policy(Struct, frozen=True):
    """Allows `mirrors` at any address, and `hosts` at public addresses only."""

    mirrors: frozenset[HostPort] = frozenset()
    hosts: tuple[str, ...] = ()  # each HOST:PORT, where the host may begin with "*."
    anywhere: bool = False  # every other public address too

    def names(self, endpoint: HostPort) -> bool:
        """Whether it is a registry, or the operator vouches for it."""
        place = str(endpoint)
        patterns = (one[1:] for one in self.hosts if one.startswith("*."))
        return endpoint in self.mirrors or place in self.hosts or place.endswith(tuple(patterns))

    def check_name(self, endpoint: HostPort) -> None:
        """Refuses an unknown name before its DNS look-up, which could itself leak data."""
        if not (self.anywhere or self.names(endpoint)):
            raise BlockedError(
                f"refused {endpoint}, which is not a known package registry; to allow it, add it "
                f"to {ALLOWED_HOSTS}, or if it is on your own network, to {MIRRORS}"
            )

    def permitted(
        self, endpoint: HostPort, addresses: Sequence[Address], own: Collection[Address]
    ) -> Sequence[Address]:
        """Returns the addresses that may be connected to. Raises if there are none."""
        if endpoint in self.mirrors:
            return addresses
        if public := [address for address in addresses if not why_inside(address, own)]:
            return public
        raise BlockedError(
            f"refused {endpoint}, which is {why_inside(addresses[0], own)}; "
            f"if it is a package mirror, add it to {MIRRORS}"
        )

    def for_upstream(
        self, endpoint: HostPort, addresses: Sequence[Address], own: Collection[Address]
    ) -> HostPort:
        """What to ask the host's proxy for. It looks a name up anew, so it must be trusted."""
        permitted = self.permitted(endpoint, addresses, own) if addresses else ()
        if self.names(endpoint):
            return endpoint
        if permitted:
            return HostPort(str(permitted[0]), endpoint.port)
        raise BlockedError(
            f"refused {endpoint}, whose address this machine cannot look up; "
            f"to leave that to the host's proxy, list it in {ALLOWED_HOSTS}"
        )


def read_policy(
    environ: Mapping[str, str], mirrors: Iterable[HostPort], network: Network
) -> Policy:
    """The registries, and what the operator adds to them."""
    allowed = _entries(environ.get(ALLOWED_HOSTS, "").lower())
    if not all(map(_HOST_PATTERN.fullmatch, allowed)):
        raise InputError(
            f"{ALLOWED_HOSTS}: not a list of hosts; write it like "
            "`git.example,*.files.example,registry.example:8443`, without schemes"
        )
    hosts = [one if ":" in one else f"{one}:{port}" for one in allowed for port in _PORTS.values()]
    try:
        added = [
            HostPort.of_url(entry) if "://" in entry else HostPort.parse(entry)
            for entry in _entries(environ.get(MIRRORS, ""))
        ]
    except ValueError:
        raise InputError(
            f"{MIRRORS}: not a list of mirrors; write it like "
            "`https://mirror.example,cache.example:8081`"
        ) from None
    return Policy(frozenset((*mirrors, *added)), (*network.hosts, *hosts), network.anywhere)


def _entries(text: str) -> list[str]:
    return text.replace(",", " ").split()
