"""Tells public hosts from those that may have a certificate of their own making."""

import re

_PUBLIC = re.compile(
    r"(https://)?(?![^/?]*\b(corp|internal|intranet|local|lan|svc|dev|test|staging)\b)"
    r"([a-z0-9-]+\.)+(com|org|net|io|gov|edu)(:443)?([/?]|\Z)"
)


def is_public(address: str) -> bool:
    """Whether a host, or the start of a URL, is a public name on the port of HTTPS."""
    return bool(_PUBLIC.match(address))
