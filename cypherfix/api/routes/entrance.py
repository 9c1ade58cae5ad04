"""Health, signing in and out, and who is signed in."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from cypherfix.api.access import Calling
from cypherfix.api.credentials import cookie_name
from cypherfix.service import tokens

SIGNED_IN_SECONDS = 30 * 24 * 3600

public = APIRouter(tags=["access"])  # each of these is in the guard's `PUBLIC`
router = APIRouter(tags=["access"])


class Alive(BaseModel):
    status: Literal["ok"]


class Me(BaseModel):
    name: str
    project_id: str | None = Field(serialization_alias="projectId")


@public.get("/health")
async def alive() -> Alive:
    return Alive(status="ok")


@public.get("/", include_in_schema=False)
async def front_door() -> Response:
    text = "CypherFix is running. /api/me says who you are, and /openapi.json what you can do.\n"
    return Response(text, media_type="text/plain")


@public.get("/sign-in", include_in_schema=False)
def sign_in(request: Request, token: str = "") -> Response:
    """Trades the token in a link for a cookie, and takes it out of the address bar."""
    if not tokens.recognise(request.app.state.home, token):
        raise HTTPException(401, "this link is not valid; make one with `cypherfix token create`")
    response = RedirectResponse("/", 303)
    response.set_cookie(
        cookie_name(request),
        token,
        max_age=SIGNED_IN_SECONDS,
        httponly=True,
        samesite="strict",
        secure="https" in (request.url.scheme, request.headers.get("x-forwarded-proto")),
    )
    return response


@router.post("/api/sign-out", status_code=204)
async def sign_out(request: Request, response: Response) -> None:
    """Makes this browser forget its token, which stays valid until it is revoked."""
    response.delete_cookie(cookie_name(request), httponly=True, samesite="strict")


@router.get("/api/me")
async def me(caller: Calling) -> Me:
    """The caller's name, and the one project that they are limited to, if any."""
    return Me(name=caller.name, project_id=caller.project_id)
