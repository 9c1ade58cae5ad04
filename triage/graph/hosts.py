"""Turns the graph's names, addresses and URLs into assets, and knows which face the internet."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from cypherfix_core.addresses import endpoint_asset, host_asset, ip_of, is_public, parse_address
from cypherfix_core.records.findings import Asset, Signal
from triage.graph.rows import AttachedNode, Host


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
        self._public = {name for name, ips in self._ips.items() if any(map(is_public, ips))}
        # A host has many findings, which then share one asset.
        self.host = cache(self._host)

    def _host(self, text: str, ip: str = "", port: int | None = None) -> Asset:
        """An address is called by its name when it has just one."""
        address = parse_address(text or ip)
        if ip_of(address.host):
            ip = address.host
            if len(names := self._names.get(ip, ())) == 1:
                address = address._replace(host=min(names))
        return host_asset(address, ip or self._ip_of(address.host), port)

    def endpoint(self, url: str, method: str = "") -> Asset:
        address = parse_address(url)
        return endpoint_asset(address, method, self._ip_of(address.host))

    def at(self, places: Iterable[AttachedNode]) -> tuple[Asset, ...]:
        """The hosts that these nodes are, or belong to."""
        texts = ((host_of(place), place.port) for place in places)
        return tuple(dict.fromkeys(self.host(text, port=port) for text, port in texts if text))

    def endpoints(self, places: Iterable[AttachedNode]) -> tuple[Asset, ...]:
        found = (place for place in places if "Endpoint" in place.labels and place.baseurl)
        return tuple(self.endpoint(p.baseurl.rstrip("/") + p.path, p.method) for p in found)

    def reachability(self, assets: Iterable[Asset]) -> tuple[Signal, ...]:
        for asset in assets:
            name = parse_address(asset.url or asset.name).host
            if name in self._public or is_public(asset.ip or ""):
                return (Signal.CHAIN_REACHABILITY,)
        return ()

    def _ip_of(self, name: str) -> str:
        return min(self._ips.get(name, ()), default="")


def host_of(place: AttachedNode) -> str:
    is_name = "Domain" in place.labels or "Subdomain" in place.labels
    return place.url or place.baseurl or place.address or place.ip_address or place.name * is_name
