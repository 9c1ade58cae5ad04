"""Requires a public address wherever a token that is limited to one project gave it.

It is checked when it is given and again at each use. A name's owner could still change it between
a check and the connection, so a name needs TLS: no private server has a certificate for it.
Callers follow no redirect to another host.
"""

import re
import socket
from contextlib import suppress

from cypherfix_core.errors import InputError
from cypherfix_core.masking import mask
from cypherfix_core.public_addresses import Address, own_addresses, read_address, why_inside

# Nothing that git, curl and Python could each read as another host. Not neo4j://, by which a
# server sends its clients on to others.
_PLAIN = re.compile(
    r"(?:(?P<scheme>https?|ssh|git|bolt|bolt\+s|bolt\+ssc)://)?(?:\w[\w.-]*@)?"
    r"(?:\[(?P<six>[\da-fA-F:.]+)\]|(?P<host>\w[\w.-]*))(?::\d{1,5})?(?:/[\w.~+:/-]*)?",
    re.ASCII,
)
_VERIFIES_NAME = ("https", "bolt+s")


def check_given(url: str) -> None:
    """Takes HOST:PORT too. A name may be given before it exists."""
    _public_addresses(url)


def check_before_use(url: str) -> None:
    """Also refuses an unknown name, which a proxy might know as a private one."""
    if not _public_addresses(url):
        raise InputError(f"{url}: the server cannot look that name up; check the address")


def _public_addresses(url: str) -> list[Address]:
    if parts := _PLAIN.fullmatch(url):
        host = parts["six"] or parts["host"]
        addresses = None
        try:
            addresses = [read_address(host)]
        except ValueError:
            if parts["scheme"] in _VERIFIES_NAME:
                addresses = _look_up(host)
        own = own_addresses()
        if addresses is not None and not any(why_inside(one, own) for one in addresses):
            return addresses
    raise InputError(
        f"{mask(url)}: a token that is limited to one project may give only a public IP address,"
        " or a public name after https:// or bolt+s://; have it set with an unrestricted token"
    )


def _look_up(host: str) -> list[Address]:
    with suppress(OSError, UnicodeError):
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        return [read_address(str(address[0])) for *_, address in found]
    return []
