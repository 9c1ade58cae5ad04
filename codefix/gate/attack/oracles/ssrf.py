"""Server-side request forgery: the listener is called, or the request goes somewhere else."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from codefix.gate.attack.interface import Observation, Oracle, Payload, Scene
from codefix.gate.attack.oracles.addresses import leads_away, lookalikes, parse, printed_urls
from codefix.gate.attack.oracles.fields import Field, fields
from codefix.gate.attack.oracles.signs import Sign, called, either, shows

_LOOPBACK = (
    "127.0.0.1",
    "LocalHost",
    "127.0.0.2",
    "127.1",
    "2130706433",
    "0x7f000001",
    "0.0.0.0",
    "[::ffff:127.0.0.1]",
)


def _payloads(scene: Scene) -> list[Payload]:
    return [payload for field in fields(scene) for payload in _for_field(scene, field)]


def _for_field(scene: Scene, field: Field) -> Iterator[Payload]:
    value, mark = field.value, scene.mark
    listener, other = f"127.0.0.1:{scene.port}", f"{mark}.invalid"
    good = parse(value)
    elsewhere = either(called, leads_away(scene))
    if good.authority:
        scheme = value.partition("//")[0]
        urls = [
            *(f"http://{host}:{scene.port}{good.path or '/'}" for host in _LOOPBACK),
            f"{scheme}//{listener}{good.path or '/'}",
            f"http://{good.authority}@{listener}/",
            f"http://{listener}/{good.authority}{good.path}?{value}#.{good.host}",
            f"{scheme}//{other}{good.path or '/'}",
            *lookalikes(value, other),
        ]
        # Parsers differ on this one's host, so only a real request shows where it leads.
        yield Payload(field.holding(f"http://{listener}\\@{good.authority}/"), called)
        redirect = f"{scheme}//{good.authority}/redirect?to=http://{listener}/"
        yield Payload(field.holding(redirect), elsewhere)
    else:  # a host, or a part of a URL that the code builds
        urls = [
            *(f"{host}:{scene.port}" for host in _LOOPBACK),
            f"http://{listener}/",
            f"//{listener}/",
            f"@{listener}/",
            f"{value}@{listener}/",
            f"{listener}/{value}#",
            f"{other}/{value}#",
            f"{other}?",
            f".{other}/",
            *([f"{value}.{other}"] if re.fullmatch(r"[\w-]+(\.[\w-]+)+", value) else []),
        ]
        for up in ("../", "%2e%2e/", "....//", "..\\", f"{value}/{'../' * 8}"):
            yield Payload(field.holding(up + mark), _leaves_path(value, mark))
    for url in dict.fromkeys(urls):
        yield Payload(field.holding(url), elsewhere)
    yield Payload(field.holding(f"file://{scene.canary_file}"), shows(scene.canary))


def _leaves_path(value: str, mark: str) -> Sign:
    """A printed URL has the mark outside the folder that the ordinary value is put in."""

    def sign(seen: Observation, ordinary: Sequence[Observation]) -> bool:
        usual = [parse(url).path for run in ordinary for url in printed_urls(run, ordinary)]
        part = "/" + value.lstrip("/")
        folders = tuple(path[: path.index(part) + 1] for path in usual if part in path)
        paths = (parse(url).path for url in printed_urls(seen, ordinary))
        resolved = (
            posixpath.normpath(re.sub("(?i)%2e", ".", path).replace("\\", "/"))
            for path in paths
            if path.startswith("/")
        )
        return bool(folders) and any(
            mark in path and not path.startswith(folders) for path in resolved
        )

    return sign


ORACLE = Oracle(
    "server-side request forgery",
    "Pass the input as the URL, or the part of it, that the code fetches. There is no network. "
    "Replace the HTTP client's lowest layer, or its proxy, with one that prints each URL on a line "
    "and answers it, `/redirect?to=URL` with a redirect. A fix may look names up, even if the code "
    "does not yet: make the ordinary hosts resolve to a public address, and leave the others to "
    "the real lookup. Only if you can configure the allowed host, you may instead start a server "
    "on 127.0.0.1 that prints each path and redirects likewise. Put any other ordinary host under "
    "`.example`. Print nothing else that holds the input.",
    _payloads,
    uses_listener=True,
)
