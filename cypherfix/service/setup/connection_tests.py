"""Tests a project's connections. Each test says what it found, or raises with the cause."""

import asyncio
from functools import partial
from http import HTTPStatus

from msgspec import Struct

from cypherfix.service.context import Context
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.records.forges import App
from cypherfix_core.records.spending import CAMPAIGN_BUDGET

MODEL_SECONDS = 60


class _User(Struct):
    id: int
    login: str


class _Repository(Struct):
    full_name: str
    private: bool


def try_forge(context: Context) -> str:
    from cypherfix_core.github.transport import LimitedError

    forge, default = context.settings.forge, context.preferences.default_repo
    slug = context.store.repositories.all()[default].slug if default else None
    try:
        if forge.app:
            return _try_app(forge.api_url, forge.app, slug)
        if forge.token:
            return _try_token(forge.api_url, forge.token, slug)
    except LimitedError:
        raise CypherFixError(f"{forge.api_url}: asks for a pause; try again later") from None
    raise InputError(f"no token is set for {forge.api_url}")


def _try_token(api_url: str, token: str, slug: str | None) -> str:
    from codefix.publishing.pull_requests import Pull
    from cypherfix_core.github.transport import RefusedError, Transport

    ask = partial(Transport(api_url).send, token, "GET")
    try:
        if slug:
            ask(f"/repos/{slug}").parsed(_Repository)  # an empty list could be anybody's answer
            ask(f"/repos/{slug}/pulls").parsed(list[Pull])
        else:
            ask("/user").parsed(_User)
    except RefusedError as error:
        if error.status == HTTPStatus.UNAUTHORIZED:
            raise CypherFixError(f"{api_url}: refused the token") from None
        if not error.status:
            raise CypherFixError(f"{api_url}: is not GitHub's API; check the address") from None
        suspects = f"the address, {slug} and the token's access" if slug else "the address"
        raise CypherFixError(f"{api_url}: answered {error.status}; check {suspects}") from None
    return f"{api_url} accepts the token" + (f" for {slug}" if slug else "")


def _try_app(api_url: str, app: App, slug: str | None) -> str:
    from cypherfix_core.github.app_tokens import installation_token

    if not slug:
        raise InputError("a GitHub App is tried on the default repository; set one on the forge")
    installation_token(api_url, app, slug, anew=True)
    return f"GitHub App {app.id} is installed on {slug}"


def try_neo4j(context: Context) -> str:
    from cypherfix.service.triaging.sources import neo4j_server
    from triage.graph.queries import check_connection

    if not (context.settings.neo4j_uri and context.settings.neo4j_password):
        raise InputError("Neo4j needs an address and a password")
    check_connection(server := neo4j_server(context.settings))
    return f"{server.uri} answers"


def try_model(context: Context) -> str:
    """Spends a few tokens."""
    from cypherfix_core.llm.gateway import Gateway

    if not (name := context.preferences.model):
        raise InputError("the project has no model")
    config = context.model_config(name)

    async def check() -> None:
        gateway = Gateway(config, CAMPAIGN_BUDGET, CAMPAIGN_BUDGET, lambda *_: None)
        try:
            await asyncio.wait_for(gateway.check(), MODEL_SECONDS)
        except TimeoutError:
            raise CypherFixError(f"{name}: no answer in {MODEL_SECONDS} seconds") from None
        finally:
            await gateway.stop()

    asyncio.run(check())
    return f"{name} answers, and takes tools"
