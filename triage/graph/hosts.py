"""Turns the graph's names, addresses and URLs into assets, and knows which face the internet."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

from cypherfix_core.records.findings import Asset, Signal
from triage.graph.rows import Host, Place

# Not `is_global`, which also leaves out the ranges that documentation uses for public hosts.
_INTERNAL = [
    *map(ip_network, ("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8")),
    *map(ip_network, ("169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16")),
    *map(ip_network, ("::/127", "fc00::/7", "fe80::/10")),
]
# Scanners also write "host:443", and a masked password makes `urlsplit` refuse the whole URL.
_ADDRESS = re.compile(
    r"(?:(?P<scheme>\w+)://)?(?:[^/?#]*@)?(?:\[(?P<six>[^]]*)\]|(?P<host>[^:/?#]*))"
    r"(?::(?P<port>\d{1,5}))?(?P<path>[^?#]*)"
)
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Address(NamedTuple):
    host: str
    port: int | None = None
    origin: str = ""  # empty unless a URL was given
    path: str = ""


def parse_address(text: str) -> Address:
    """Takes a name, an IP address or a URL."""
    match = _ADDRESS.match(text)
    if _ip(text) or not match:
        return Address(text.lower())
    scheme, host = (match["scheme"] or "").lower(), (match["six"] or match["host"] or "").lower()
    usual = _DEFAULT_PORTS.get(scheme)
    port = int(match["port"]) if match["port"] else usual
    authority = (f"[{host}]" if match["six"] else host) + (f":{port}" if port != usual else "")
    return Address(host, port, scheme and f"{scheme}://{authority}", match["path"] or "/")


class Hosts:
    def __init__(self, rows: Iterable[Host]) -> None:
        self._ips: defaultdict[str, set[str]] = defaultdict(set)
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        for row in rows:
            names = {row.name.lower(), *(parse_address(url).host for url in row.urls)}
            for name in names - {"", row.address}:
                for ip in filter(None, (row.address, *row.resolves_to)):
                    self._ips[name].add(ip)
                    self._names[ip].add(name)

    def host(self, text: str, ip: str = "", port: int | None = None) -> Asset:
        """An address is called by its name when it has just one."""
        address = parse_address(text or ip)
        name = address.host
        if _ip(name):
            ip = name
            if len(names := self._names.get(ip, set())) == 1:
                (name,) = names
        kind = "ip" if name == ip else "host"
        ip = ip or min(self._ips.get(name, ()), default="")
        return Asset(kind, name, address.origin or None, ip or None, port or address.port)

    def endpoint(self, url: str, method: str = "") -> Asset:
        address, host = parse_address(url), self.host(url)
        url = (address.origin or address.host) + address.path
        return Asset("endpoint", f"{method} {url}".strip(), url, host.ip, host.port)

    def at(self, places: Iterable[Place]) -> tuple[Asset, ...]:
        """The hosts that these nodes are, or belong to."""
        texts = ((host_of(place), place.port) for place in places)
        return tuple(dict.fromkeys(self.host(text, port=port) for text, port in texts if text))

    def endpoints(self, places: Iterable[Place]) -> tuple[Asset, ...]:
        found = (place for place in places if "Endpoint" in place.labels and place.baseurl)
        return tuple(self.endpoint(p.baseurl.rstrip("/") + p.path, p.method) for p in found)

    def reachability(self, assets: Iterable[Asset]) -> tuple[Signal, ...]:
        for asset in assets:
            name = parse_address(asset.url or asset.name).host
            if any(map(_is_public, (asset.ip or "", *self._ips.get(name, ())))):
                return (Signal.CHAIN_REACHABILITY,)
        return ()


def host_of(place: Place) -> str:
    is_name = "Domain" in place.labels or "Subdomain" in place.labels
    return place.url or place.baseurl or place.address or place.ip_address or place.name * is_name


@lru_cache(maxsize=4096)
def _ip(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None


def _is_public(text: str) -> bool:
    ip = _ip(text)
    return ip is not None and not any(ip in network for network in _INTERNAL)
