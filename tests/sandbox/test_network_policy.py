"""The policy by itself. Nothing here looks a name up or connects."""

from ipaddress import IPv4Address, IPv6Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cypherfix_core.errors import InputError
from cypherfix_core.public_addresses import why_inside
from sandbox.interface import Network
from sandbox.network.policy import BlockedError, HostPort, Policy, read_policy

PUBLIC, PRIVATE, OWN = map(ip_address, ("198.51.100.7", "10.0.0.7", "198.51.100.8"))
REGISTRY = HostPort("registry.example", 443)


@pytest.mark.parametrize(
    ("kind", "addresses"),
    {
        "an unspecified address": "0.0.0.0 0.1.2.3 ::",
        "a loopback address": "127.0.0.1 127.255.255.254 ::1",
        "a private address": "10.255.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.0 "
        "100.127.255.255 198.19.0.1 fc00::1 fdff::1 fec0::1 64:ff9b:1::1",
        "a link-local address": "169.254.0.1 169.254.255.255 fe80::1",
        "a multicast address": "224.0.0.1 239.255.255.255 ff02::1",
        "a reserved address": "255.255.255.255 192.0.0.8 2001::1 ::127.0.0.1 ::ffff:0:10.0.0.1",
        "an address of this machine": f"{OWN} ::ffff:{OWN}",
        None: "203.0.113.80 172.15.255.255 172.32.0.0 100.63.255.255 100.128.0.0 2001:db8::1",
    }.items(),
)
def test_each_range_is_named(kind, addresses):
    assert {why_inside(ip_address(one), [OWN]) for one in addresses.split()} == {kind}


@given(st.sampled_from([0, 10, 100, 127, 169, 172, 192, 203, 224]), st.integers(0, 2**24 - 1))
def test_an_address_carried_in_ipv6_is_judged_as_itself(first, rest):
    plain = IPv4Address(first << 24 | rest)
    forms = (f"::ffff:{plain}", f"64:ff9b::{plain}", 0x2002 << 112 | int(plain) << 80)
    assert {why_inside(IPv6Address(form), []) for form in forms} == {why_inside(plain, [])}


def test_only_the_public_addresses_of_a_name_are_permitted():
    assert Policy().permitted(REGISTRY, [PRIVATE, PUBLIC, OWN], [OWN]) == [PUBLIC]


def test_a_mirror_is_allowed_by_its_host_and_port_only():
    policy = read_policy(
        {"CYPHERFIX_MIRRORS": "https://Registry.example/npm, [fd00::1]:81"}, [], Network()
    )
    assert policy.mirrors == {REGISTRY, HostPort("fd00::1", 81)}
    assert policy.permitted(REGISTRY, [PRIVATE], []) == [PRIVATE]
    for other in (HostPort(REGISTRY.host, 22), HostPort(str(PRIVATE), 443)):
        with pytest.raises(BlockedError, match="a private address"):
            policy.permitted(other, [PRIVATE], [])


def test_allowed_hosts_add_to_the_registries_and_open_no_private_address():
    environ = {"CYPHERFIX_ALLOWED_HOSTS": "git.example,*.files.example,other.example:8443"}
    learned = Network(registries=True, hosts=(str(REGISTRY),))
    policy = read_policy(environ, [HostPort("mirror.example", 443)], learned)
    allowed = "registry.example:443 mirror.example:443 git.example:443 git.example:80"
    for place in f"{allowed} a.files.example:443 other.example:8443".split():
        policy.check_name(HostPort.parse(place))
    refused = "a.registry.example:443 registry.example.test:443 registry.example:80 git.example:22"
    for place in f"{refused} myfiles.example:443 other.example:443 {PUBLIC}:443".split():
        with pytest.raises(BlockedError, match=f"{place}.*CYPHERFIX_ALLOWED_HOSTS"):
            policy.check_name(HostPort.parse(place))
    with pytest.raises(BlockedError, match="a private address"):
        policy.permitted(REGISTRY, [PRIVATE], [])


def test_by_default_no_host_is_allowed():
    with pytest.raises(BlockedError):
        read_policy({}, [], Network(registries=True)).check_name(REGISTRY)


def test_the_hosts_proxy_is_given_a_name_only_if_it_is_a_listed_one():
    listing = Policy(hosts=(str(REGISTRY),))
    assert Policy().for_upstream(REGISTRY, [PUBLIC], []) == HostPort(str(PUBLIC), 443)
    assert listing.for_upstream(REGISTRY, [PUBLIC], []) == REGISTRY
    assert listing.for_upstream(REGISTRY, [], []) == REGISTRY
    with pytest.raises(BlockedError, match="cannot look up"):
        Policy().for_upstream(REGISTRY, [], [])
    with pytest.raises(BlockedError, match="a private address"):
        listing.for_upstream(REGISTRY, [PRIVATE], [])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CYPHERFIX_ALLOWED_HOSTS", "https://registry.example"),
        ("CYPHERFIX_ALLOWED_HOSTS", "*"),
        ("CYPHERFIX_MIRRORS", "mirror.example"),
        ("CYPHERFIX_MIRRORS", "https://me:hunter2@mirror.example:99999"),
    ],
)
def test_a_mistaken_setting_is_named_and_not_quoted(name, value):
    with pytest.raises(InputError, match=f"^{name}: ") as caught:
        read_policy({name: value}, [], Network())
    assert "hunter2" not in str(caught.value)
