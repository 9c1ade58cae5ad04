"""Signing in and out, the health check, and facts about the caller and the server."""

from importlib.metadata import version
from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from codefix.session.approval import APPROVAL_SECONDS
from cypherfix.api.access import (
    PAGE_KEY,
    PAGE_KEY_HEADER,
    CurrentCaller,
    cookie_name,
    seal,
    token_of,
)
from cypherfix.api.schemas import Reply
from cypherfix.service.server import tokens
from cypherfix.service.server.presence import running_server
from cypherfix_core.settings import Settings

SIGNED_IN_SECONDS = 30 * 24 * 3600

public = APIRouter(tags=["access"])  # each is in the middleware's `PUBLIC`
router = APIRouter(tags=["access"])


class Alive(BaseModel):
    status: Literal["ok"]


class Me(Reply):
    name: str
    project_id: str | None


class Server(Reply):
    version: str
    dashboard_url: str | None = Field(description="Ray's, on the server's own loopback")
    allowed_folders: list[str] = Field(description="Those that local paths may lie below")
    approval_seconds: float = Field(description="How long an edit waits for a decision")


@public.get("/health")
async def alive() -> Alive:
    return Alive(status="ok")


@public.get("/sign-in", include_in_schema=False)
def follow_link(request: Request, token: str = "") -> Response:
    """Trades the token in a link for a cookie, and takes it out of the address bar."""
    if not tokens.recognise(request.app.state.home, token):
        if "text/html" in request.headers.get("accept", ""):
            return RedirectResponse("/#link-refused", 303)  # the sign-in page explains
        raise HTTPException(401, "this link is not valid; make one with `cypherfix token create`")
    sealed, key = seal(token)
    response = RedirectResponse(f"/#{PAGE_KEY}={key}", 303)
    _set_cookie(request, response, sealed)
    return response


@router.post("/api/sign-in", status_code=204)
async def sign_in(request: Request, response: Response) -> None:
    """Trades the token that the request bears for a cookie, and its key in `X-Page-Key`."""
    sealed, response.headers[PAGE_KEY_HEADER] = seal(token_of(request))
    _set_cookie(request, response, sealed)


@router.post("/api/sign-out", status_code=204)
async def sign_out(request: Request, response: Response) -> None:
    """Makes this browser forget its token, which stays valid until it is revoked."""
    response.delete_cookie(cookie_name(request), httponly=True, samesite="strict")


@router.get("/api/me")
async def me(caller: CurrentCaller) -> Me:
    """The caller's name, and the one project that they are limited to, if any."""
    return Me(name=caller.name, project_id=caller.project_id)


@router.get("/api/server")
def describe_server(request: Request) -> Server:
    server = running_server(request.app.state.home)
    return Server(
        version=version("cypherfix"),
        dashboard_url=server.cluster.dashboard_url if server else None,
        allowed_folders=list(map(str, Settings().cypherfix_allowed_folders)),
        approval_seconds=APPROVAL_SECONDS,
    )


def _set_cookie(request: Request, response: Response, sealed: str) -> None:
    response.set_cookie(
        cookie_name(request),
        sealed,
        max_age=SIGNED_IN_SECONDS,
        httponly=True,
        samesite="strict",
        secure="https" in (request.url.scheme, request.headers.get("x-forwarded-proto")),
    )
