"""Names, IP addresses and URLs as assets, spelled alike for the graph and for reports."""

import re
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

from cypherfix_core.records.findings import Asset

# Not `is_global`, which also leaves out the ranges that documentation uses for public hosts.
_INTERNAL = [
    *map(ip_network, ("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8")),
    *map(ip_network, ("169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16")),
    *map(ip_network, ("::/127", "fc00::/7", "fe80::/10")),
]
# Scanners also write "host:443", and a masked password makes `urlsplit` refuse the whole URL.
_ADDRESS = re.compile(
    r"(?:(?P<scheme>\w++)://)?(?:[^/?#]*@)?(?:\[(?P<six>[^]]*+)\]|(?P<host>[^:/?#]*+))"
    r"(?::(?P<port>\d{1,5}))?(?P<path>[^?#]*+)"
)
_LIKE_AN_IP = re.compile(r"[\d.]++\Z|[\da-fA-F]*+:[\da-fA-F]*+:")
_PATH_PARAMETER = re.compile(r";[\w.-]++=[^/;]*+")  # such as `;jsessionid=`, which holds a session
_DEFAULT_PORTS = {"http": 80, "https": 443}
_REMEMBERED = 1 << 15


class Address(NamedTuple):
    """Without a URL's user, password and query."""

    host: str
    port: int | None = None
    origin: str = ""  # empty unless a URL was given
    path: str = ""

    @property
    def url(self) -> str:
        return (self.origin or self.host) + self.path


@lru_cache(_REMEMBERED)
def parse_address(text: str) -> Address:
    """Takes a name, an IP address or a URL."""
    match = _ADDRESS.match(text)
    if ip_of(text) or not match:
        return Address(text.lower())
    scheme, host = (match["scheme"] or "").lower(), (match["six"] or match["host"] or "").lower()
    usual = _DEFAULT_PORTS.get(scheme)
    port = int(match["port"]) if match["port"] else usual
    authority = (f"[{host}]" if match["six"] else host) + (f":{port}" if port != usual else "")
    path = _PATH_PARAMETER.sub("", match["path"]) or "/"
    return Address(host, port, scheme and f"{scheme}://{authority}", path)


def host_asset(address: Address, ip: str = "", port: int | None = None) -> Asset:
    ip = address.host if ip_of(address.host) else ip
    kind = "ip" if address.host == ip else "host"
    return Asset(kind, address.host, address.origin or None, ip or None, port or address.port)


def endpoint_asset(address: Address, method: str = "", ip: str = "") -> Asset:
    url, ip = address.url, address.host if ip_of(address.host) else ip
    return Asset("endpoint", f"{method} {url}".strip(), url, ip or None, address.port)


def ip_of(text: str) -> IPv4Address | IPv6Address | None:
    return _parsed_ip(text) if _LIKE_AN_IP.match(text) else None


@lru_cache(_REMEMBERED)
def _parsed_ip(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None


@lru_cache(_REMEMBERED)
def is_public(text: str) -> bool:
    ip = ip_of(text)
    return ip is not None and not any(ip in network for network in _INTERNAL)
