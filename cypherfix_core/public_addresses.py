"""Tells public addresses from private, local and reserved ones."""

import socket
from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import psutil

Address = IPv4Address | IPv6Address

# Named one by one: `is_global` also rejects the documentation ranges, where package caches live.
_INSIDE = {
    ip_network(network): kind
    for kind, networks in {
        "an unspecified address": ("0.0.0.0/8", "::/128"),
        "a loopback address": ("127.0.0.0/8", "::1/128"),
        "a private address": (
            *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7", "fec0::/10"),
            "100.64.0.0/10",  # carrier-grade NAT
            "198.18.0.0/15",  # for benchmarks, and used as private space
            "168.63.129.16/32",  # Azure's host agent
            "64:ff9b:1::/48",  # NAT64 within one site
        ),
        "a link-local address": ("169.254.0.0/16", "fe80::/10"),
        "a multicast address": ("224.0.0.0/4", "ff00::/8"),
        "a reserved address": ("192.0.0.0/24", "240.0.0.0/4", "2001::/32"),
    }.items()
    for network in networks
}
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


def why_inside(address: Address, own: Collection[Address]) -> str | None:
    """What kind of address this is, unless it is a public one."""
    for network, kind in _INSIDE.items():
        if address in network:
            return kind
    if address in own:
        return "an address of this machine"
    if isinstance(address, IPv4Address):
        return None
    if (carried := _carried(address)) is not None:
        return why_inside(carried, own)
    return None if address in _GLOBAL_UNICAST else "a reserved address"


def own_addresses() -> set[Address]:
    return {
        read_address(entry.address)
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family in (socket.AF_INET, socket.AF_INET6)
    }


def read_address(text: str) -> Address:
    return ip_address(text.partition("%")[0])


def _carried(address: IPv6Address) -> IPv4Address | None:
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.sixtofour if address.ipv4_mapped is None else address.ipv4_mapped
