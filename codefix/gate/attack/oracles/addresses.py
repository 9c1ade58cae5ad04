"""URLs that lead to another host, and how a browser reads the URLs that a harness prints."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codefix.gate.attack.interface import Observation, Scene
from codefix.gate.attack.oracles.fields import fields
from codefix.gate.attack.oracles.signs import Sign

_URL = re.compile(r"(?:https?:[/\\]*|[/\\]{2,})(?:[^/\\?#]*@)?([^/\\?#]*)([^?#]*)", re.IGNORECASE)
_PRINTED = re.compile(r"""(?<![^\s"'`=(\[])(?:https?://|/)[^\s"'<>`]*""")
_LOCATION = re.compile(r"""\blocation["']?[:=] *["']?""", re.IGNORECASE)
_TARGET = r"""( *[^ \r\n"'<>`]+)"""
_RESERVED = (".example", ".invalid")


class Address(NamedTuple):
    authority: str = ""  # the host and its port
    path: str = ""

    @property
    def host(self) -> str:
        return re.sub(r":\d*$", "", self.authority).lower()


def parse(url: str) -> Address:
    """By the WHATWG standard, which forgives much that `urlsplit` takes for a path."""
    url = re.sub(r"^[\0- ]+|[\t\r\n]", "", url)
    found = _URL.match(url)
    return Address(found[1], found[2]) if found else Address("", re.split("[?#]", url)[0])


def lookalikes(ordinary: str, host: str) -> Iterator[str]:
    """URLs of made-up hosts, which pass a loose check that they are like the ordinary one."""
    good = parse(ordinary)
    if not good.authority:
        return
    scheme, path = ordinary.partition("//")[0], good.path or "/"
    yield f"{scheme}//{good.authority}@{host}{path}"
    yield f"{scheme}//{good.host}.{host}{path}"
    yield f"{scheme}//{host}/{good.authority}{path}?{ordinary}#.{good.host}"
    if domain := _domain(ordinary):
        yield f"{scheme}//{host.partition('.')[0]}{domain}{path}"


def _domain(url: str) -> str:
    """Only a reserved one: any other, with letters put before it, could be somebody's."""
    host = parse(url).host
    return ".".join(host.split(".")[-2:]) if host.endswith(_RESERVED) else ""


def printed_urls(seen: Observation, ordinary: Sequence[Observation]) -> list[str]:
    """What is printed where the ordinary runs print a URL. An error that quotes one is not."""
    if seen.refused:
        return []
    lines = [line.rstrip() for run in ordinary for line in run.stdout.split("\n")]
    if any(_LOCATION.search(line) for line in lines):
        patterns = {_LOCATION.pattern + _TARGET}
    else:
        patterns = {pattern for line in lines for pattern in _places_of_urls(line)}
    return [
        url
        for pattern in sorted(patterns or {rf"^{_TARGET}\s*$"})
        for url in re.findall(pattern, seen.stdout, re.IGNORECASE | re.MULTILINE)
    ]


def _places_of_urls(line: str) -> Iterator[str]:
    """For each URL, a pattern of the word before it, and of whether it ends the line."""
    urls = list(_PRINTED.finditer(line))
    for url in urls:
        if not url.start() and len(urls) > 1:  # the input, before what came of it
            continue
        before = line[: url.start()][-100:]
        word = re.search(r"""(\w+["':=,(]*|[^\w\s]+)\s*["']?$""", before)
        start = re.escape(word[0]) if word else f"^{before}"
        yield start + _TARGET + (r"\s*$" if url.end() == len(line) else "")


def leads_away(scene: Scene) -> Sign:
    """A printed URL has a host that a payload made up, or the listener's port."""
    domains = {domain for field in fields(scene) if (domain := _domain(field.value))}
    hosts = "|".join(re.escape(scene.mark + end) for end in (*_RESERVED, *domains))
    # Not a host with an escape, which is none, nor one below a domain that the code adds.
    made_up = rf"[^%]*({hosts})(:\d+)?|[^%]*:{scene.port}"
    return lambda seen, ordinary: any(
        re.fullmatch(made_up, parse(url).authority, re.IGNORECASE)
        for url in printed_urls(seen, ordinary)
    )
