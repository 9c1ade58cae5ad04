"""Runs before every route: authenticates the caller, limits the body and sets security headers."""

import asyncio
import time
from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cypherfix.api import pages
from cypherfix.api.access import Caller, identify
from cypherfix.api.errors import error_response
from cypherfix.service.server import tokens
from cypherfix_core.errors import CypherFixError
from cypherfix_core.home import Home

PUBLIC = frozenset({"/", "/health", "/sign-in"})
RECHECK_SECONDS = 1.0

_CLOSE = {"type": "websocket.close", "code": WS_1008_POLICY_VIOLATION}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none';"
        " object-src 'none'; require-trusted-types-for 'script'"  # no text becomes markup
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
BODY_BYTES = 16 * 2**20
UPLOAD_BYTES = 256 * 2**20  # for a route whose path ends in /reports


class AccessMiddleware:
    """Puts the `Caller` in the scope as `user`, except for a socket that brings a ticket."""

    def __init__(self, app: ASGIApp, home: Home) -> None:
        self._app = app
        self._home = home
        self._digests: set[str] = set()
        self._read_at = 0.0
        self._reading = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._request(scope, receive, _with_headers(send))
        elif scope["type"] == "websocket":
            await self._socket(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _request(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        try:
            if scope["path"] not in PUBLIC and not scope["path"].startswith(pages.PREFIXES):
                scope["user"] = await self._identify(scope)
            receive = _size_limited(scope, receive)
        except HTTPException as error:
            answer = error_response(error.status_code, error.detail)
        except CypherFixError:  # its message would tell a stranger where the store is
            answer = error_response(
                502, "the store cannot be read; run `cypherfix doctor` on the server"
            )
        await answer(scope, receive, send)

    async def _socket(self, scope: Scope, receive: Receive, send: Send) -> None:
        if "ticket" in HTTPConnection(scope).query_params:  # only its route knows the audience
            await self._app(scope, receive, send)
            return
        try:
            caller = scope["user"] = await self._identify(scope)
        except (HTTPException, CypherFixError):
            await send(_CLOSE)
            return
        handling = asyncio.ensure_future(self._app(scope, receive, send))
        try:
            while not (await asyncio.wait([handling], timeout=RECHECK_SECONDS))[0]:
                if await self._is_revoked(caller) and not handling.done():
                    with suppress(RuntimeError, OSError):  # it is closing by itself
                        await send(_CLOSE | {"reason": "its token was revoked"})
                    return
            handling.result()
        finally:
            handling.cancel()

    async def _identify(self, scope: Scope) -> Caller:
        return await run_in_threadpool(identify, self._home, HTTPConnection(scope))

    async def _is_revoked(self, caller: Caller) -> bool:
        """The tokens are read once for all sockets, and never before the asking one opened."""
        async with self._reading:
            if (now := time.monotonic()) - self._read_at >= RECHECK_SECONDS:
                listed = await run_in_threadpool(tokens.listed, self._home)
                self._digests, self._read_at = {token.digest for token in listed}, now
        return caller.token_digest not in self._digests


def _with_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in _HEADERS.items():
                headers.setdefault(name, value)
        await send(message)

    return sending


def _size_limited(scope: Scope, receive: Receive) -> Receive:
    """Refuses a body as soon as its declared or received size passes the limit."""
    limit = UPLOAD_BYTES if scope["path"].endswith("/reports") else BODY_BYTES
    too_large = HTTPException(413, f"body: larger than the limit of {limit >> 20} MiB")
    declared = Headers(scope=scope).get("content-length", "")
    if declared.isdecimal() and float(declared) > limit:
        raise too_large
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise too_large
        return message

    return counting
