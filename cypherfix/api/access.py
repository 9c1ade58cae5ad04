"""Who is calling, by a token or by RedAmon's key or ticket, and which project they may use."""

import hashlib
import hmac
import re
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import urlsplit

import jwt
from cryptography.fernet import Fernet, InvalidToken
from fastapi import Depends, Request, WebSocket
from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.status import WS_1008_POLICY_VIOLATION

from cypherfix.service.context import Context
from cypherfix.service.server import tokens
from cypherfix.service.setup.projects import owner_of
from cypherfix_core.errors import InputError, NotFoundError
from cypherfix_core.home import Home
from cypherfix_core.records.repositories import Project
from cypherfix_core.settings import Settings

TICKET_LEEWAY_SECONDS = 30
PAGE_KEY = "pageKey"
PAGE_KEY_HEADER = "X-Page-Key"

_REDAMON_ROUTES = ("/api/remediations", "/api/cypherfix/health")
_PLACEHOLDER = "changeme"  # what RedAmon's example configuration has for a secret
_PROJECT_ID = re.compile(r"\w[\w.-]{0,99}", re.ASCII)


class Caller(Struct, frozen=True):
    name: str  # what the log calls them
    project_id: str | None = None  # None means every project
    user: str | None = None  # the project's owner, when a ticket names one
    token_digest: str | None = None

    def may_see(self, project_id: str) -> bool:
        return self.project_id in (None, project_id)


def identify(home: Home, connection: HTTPConnection) -> Caller:
    """Raises 403 for a request from another site's page, and 401 without a valid token."""
    if _is_from_another_site(connection):
        raise HTTPException(403, "a page of another site may not use this server")
    if _has_internal_key(connection):
        return Caller("redamon:service")
    if token := tokens.recognise(home, token_of(connection)):
        return Caller(token.name, token.project_id, token_digest=token.digest)
    raise HTTPException(
        401, "no valid token; send `Authorization: Bearer TOKEN` (see `cypherfix token create`)"
    )


def token_of(connection: HTTPConnection) -> str:
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return _token_in_cookie(connection)
    return secret.strip()


def seal(token: str) -> tuple[str, str]:
    """A cookie's value, and the key that opens it. Neither is of any use alone.

    A browser sends a host's cookies to all of its ports, but keeps a page's storage to one. So the
    page stores the key, and another server on the same host learns nothing from the cookie.
    """
    key = Fernet.generate_key()
    return Fernet(key).encrypt(token.encode()).decode().rstrip("="), key.decode().rstrip("=")


def cookie_name(connection: HTTPConnection) -> str:
    """Differs by host and port, so that a sign-in is valid only where it was made."""
    host = connection.headers.get("host", "").lower()
    return f"cypherfix-{hashlib.sha256(host.encode()).hexdigest()[:12]}"


def _caller_of_ticket(connection: HTTPConnection, audience: str) -> Caller | None:
    """RedAmon's web app signs a ticket for each socket. Its later releases name the socket."""
    settings = Settings()
    secret = settings.agent_ws_ticket_secret
    if not secret or secret.get_secret_value() == _PLACEHOLDER:
        return None
    if not _is_from_redamon(connection, settings):
        return None
    try:
        claims = jwt.decode(
            connection.query_params["ticket"],
            secret.get_secret_value(),
            algorithms=["HS256"],
            leeway=TICKET_LEEWAY_SECONDS,
            options={"require": ["sub", "pid", "sid", "exp"], "verify_aud": False},
        )
    except (jwt.PyJWTError, UnicodeError):
        return None
    user, project_id = claims["sub"], claims["pid"]
    if claims.get("aud", audience) not in (audience, [audience]):
        return None
    if not (user and project_id and isinstance(project_id, str)):
        return None
    acting = f" (by {claims['act']})" if claims.get("act") else ""
    return Caller(f"redamon:{user}{acting}", project_id, user)


def _token_in_cookie(connection: HTTPConnection) -> str:
    """Sockets and downloads can send no header, so their key is in the address."""
    sealed = connection.cookies.get(cookie_name(connection), "")
    key = connection.headers.get(PAGE_KEY_HEADER) or connection.query_params.get(PAGE_KEY, "")
    try:
        return Fernet(f"{key}=").decrypt(f"{sealed}==").decode()
    except (InvalidToken, ValueError):
        return ""


def _is_from_another_site(connection: HTTPConnection) -> bool:
    """Compares ports too, because even a strict cookie is sent to every port of localhost."""
    headers = connection.headers
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return True
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _is_from_redamon(connection: HTTPConnection, settings: Settings) -> bool:
    origin = connection.headers.get("origin")
    listed = settings.agent_cors_origins.replace(",", " ").split()
    if origin is None or origin in listed:
        return True
    try:
        theirs = urlsplit(origin).hostname
        ours = urlsplit(f"//{connection.headers.get('host', '')}").hostname
    except ValueError:
        return False
    return theirs is not None and theirs == ours


def _has_internal_key(connection: HTTPConnection) -> bool:
    given = connection.headers.get("x-internal-key", _PLACEHOLDER)
    if given == _PLACEHOLDER or not connection.scope["path"].startswith(_REDAMON_ROUTES):
        return False
    key = Settings().internal_api_key
    return key is not None and hmac.compare_digest(given.encode(), key.get_secret_value().encode())


def open_context(home: Home, caller: Caller, project_id: str) -> Context:
    """Reads the store, so call it in a thread. Close the context afterwards."""
    if not _PROJECT_ID.fullmatch(project_id):
        raise InputError("projectId: must be up to 100 letters, digits and _ . -")
    if not caller.may_see(project_id):
        raise NotFoundError(f"{project_id}: no such project")
    project = Project(project_id, caller.user or owner_of(home, project_id))
    return Context(home, project, caller=caller.name, is_limited=caller.project_id is not None)


async def socket_caller(websocket: WebSocket, audience: str) -> Caller | None:
    """Identifies a socket before it is accepted, or closes it and returns None."""
    caller: Caller | None = websocket.scope.get("user")
    if "ticket" in websocket.query_params:
        caller = await run_in_threadpool(_caller_of_ticket, websocket, audience)
    if caller is None:
        await websocket.close(WS_1008_POLICY_VIOLATION)
    return caller


async def _current_caller(request: Request) -> Caller:
    caller: Caller = request.user
    return caller


CurrentCaller = Annotated[Caller, Depends(_current_caller)]


# FastAPI finds `projectId` in the path of a route that has it there, and else in the query.
def _in_project(request: Request, caller: CurrentCaller, projectId: str) -> Iterator[Context]:  # noqa: N803
    with open_context(request.app.state.home, caller, projectId) as context:
        yield context


InProject = Annotated[Context, Depends(_in_project)]
