"""Gets a GitHub App's tokens, each good for an hour and one repository, or one owner's."""

import re
import time
from datetime import datetime
from functools import cache
from itertools import count

import jwt
from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.github.transport import LimitedError, RefusedError, Reply, Transport
from cypherfix_core.records.forges import App, backoff

SPARE_SECONDS = 15 * 60  # more than a git call may take


class _Installation(Struct):
    id: int


class _Grant(Struct):
    token: str
    expires_at: datetime


@cache
def _grants() -> dict[tuple[str, App, str], _Grant]:
    """In this process's memory alone, and dropped with its other caches between campaigns."""
    return {}


def installation_token(api_url: str, app: App, slug: str, *, anew: bool = False) -> str:
    grant = _grants().get((api_url, app, slug))
    if anew or not grant or grant.expires_at.timestamp() - time.time() < SPARE_SECONDS:
        grant = _grants()[api_url, app, slug] = _obtain(Transport(api_url), app, slug)
    return grant.token


def token_for_git(api_url: str, app: App, slug: str) -> str:
    """Waits out a limit by itself, as git also runs on nodes that have no store."""
    refusals = count()
    while True:
        try:
            return installation_token(api_url, app, slug)
        except LimitedError as limit:
            time.sleep(limit.seconds or backoff(next(refusals)))


def _obtain(exchange: Transport, app: App, slug: str) -> _Grant:
    proof = _signed(app)
    try:
        found = _installation(exchange, proof, slug)
    except RefusedError as error:
        advice = {
            401: "is refused; check GITHUB_APP_ID, GITHUB_APP_PRIVATE_KEY and this machine's clock",
            404: f"is not installed on {slug}; install it there",
        }.get(error.status)
        raise RefusedError(f"GitHub App {app.id} {advice}" if advice else str(error)) from None
    scope: object = {"repositories": [slug.partition("/")[2]]} if "/" in slug else {}
    if renamed := re.match(r"/repositories/(\d+)/", found.moved_to):
        scope = {"repository_ids": [int(renamed[1])]}
    path = f"/app/installations/{found.parsed(_Installation).id}/access_tokens"
    return exchange.send(proof, "POST", path, scope).parsed(_Grant)


def _installation(exchange: Transport, proof: str, slug: str) -> Reply:
    def under(kind: str) -> Reply:
        return exchange.send(proof, "GET", f"/{kind}/{slug}/installation")

    if "/" in slug:
        return under("repos")
    try:
        return under("orgs")
    except RefusedError as error:
        if error.status != 404:
            raise
    return under("users")


def _signed(app: App) -> str:
    now = int(time.time())  # a minute's room at both ends, for clocks that differ
    try:
        return jwt.encode(
            {"iss": app.id, "iat": now - 60, "exp": now + 540}, app.private_key, "RS256"
        )
    except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
        raise InputError(
            "GITHUB_APP_PRIVATE_KEY: not an RSA private key; give the whole text of the .pem file"
        ) from None
