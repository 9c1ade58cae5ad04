"""Requires a key, kept in the home, for the self-hosted model: Serve's proxy checks none."""

import asyncio
import secrets

from ray import serve
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from actors.ray_private import serve_details
from cypherfix_core.home import Home
from cypherfix_core.llm.endpoint import Endpoint, announce


def guard(app: Starlette, model: str, window: int) -> None:
    """Call it last: middleware that is added later would run before the check."""
    # Made here and not in the replica, so that sessions keep their access when it is restarted.
    app.add_middleware(_Guard, model, window, secrets.token_urlsafe(32))


class _Guard:
    def __init__(self, app: ASGIApp, model: str, window: int, key: str) -> None:
        self._app = app
        self._model = model
        self._window = window
        self._key = key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            address = await asyncio.to_thread(_address, serve.get_replica_context().app_name)
            here = Endpoint(model=self._model, window=self._window, key=self._key, address=address)
            announce(Home.from_environment(), here)
            await self._app(scope, receive, send)
        elif scope["type"] != "http":
            await WebSocketClose(1008)(scope, receive, send)
        elif self._has_key(scope):
            await self._app(scope, receive, send)
        else:
            refusal = {"error": "the self-hosted model answers only CypherFix itself"}
            await JSONResponse(refusal, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    def _has_key(self, scope: Scope) -> bool:
        given = dict(scope["headers"]).get(b"authorization", b"")
        return secrets.compare_digest(given, f"Bearer {self._key}".encode())


def _address(application: str) -> str:
    details = serve_details()
    proxy = details["http_options"]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(proxy["host"], proxy["host"])
    host = f"[{host}]" if ":" in host else host
    route = details["applications"][application]["route_prefix"].rstrip("/")
    return f"http://{host}:{proxy['port']}{route}/v1"
