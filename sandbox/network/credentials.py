"""Tells whether a command failed for want of a mirror's credentials."""

import asyncio
import re
import ssl
from collections.abc import Iterable
from urllib.parse import quote, urlsplit

import h11

from sandbox.network.host import Mirror
from sandbox.network.journal import Journal
from sandbox.network.policy import UnreachableError
from sandbox.network.routes import Routes, ask

_ASK_SECONDS = 10
_TAIL_CHARACTERS = 2**16
_DENIAL = re.compile(
    r"\b(?:E|FETCH_|got |status(?: code)?:? |code:? |error:? )40[13]\b"
    r"|\b40[13]\W+(?:Unauthorized|Forbidden)",
    re.IGNORECASE,
)


async def wanting_credentials(
    mirrors: Iterable[Mirror], journal: Journal, output: str, routes: Routes, bundle: str
) -> list[str]:
    """A line for each such mirror among those that the command reached.

    The proxy cannot see into TLS and pip does not print the status, so the mirror is asked too.
    """
    # The proxy's own refusals are 403 as well.
    is_denied = not journal.complaints and _DENIAL.search(output[-_TAIL_CHARACTERS:])
    lines = {}
    for mirror in mirrors:
        if mirror.endpoint not in journal.reached or mirror.endpoint in lines:
            continue
        # Without a login on the host, 403 may only mean that the mirror lists no folders.
        denials = (401, 403) if mirror.has_credentials else (401,)
        is_evident = is_denied and mirror.has_credentials
        if is_evident or await _status(mirror, routes, bundle) in denials:
            lines[mirror.endpoint] = (
                f"the mirror {mirror.endpoint} wants credentials, which never enter the sandbox; "
                "let this machine read it without them, or use a mirror that adds them"
            )
    return list(lines.values())


async def _status(mirror: Mirror, routes: Routes, bundle: str) -> int | None:
    url = urlsplit(mirror.url)
    try:
        async with asyncio.timeout(_ASK_SECONDS):
            route = await routes.open(mirror.endpoint, tunnel=url.scheme == "https")
            try:
                if url.scheme == "https":
                    context = ssl.create_default_context(cadata=bundle or None)
                    await route.stream.writer.start_tls(
                        context, server_hostname=mirror.endpoint.host
                    )
                request = h11.Request(
                    method="GET",
                    target=route.origin + quote(url.path or "/", safe="/%@:").encode(),
                    headers=[(b"Host", url.netloc.encode()), *route.headers],
                )
                return await ask(route.stream, request)
            finally:
                route.stream.drop()
    except (OSError, UnreachableError):
        return None
