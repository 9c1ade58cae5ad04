"""Builds the FastAPI application from the routes, the sockets and the middleware."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection

from cypherfix.api import pages, sockets
from cypherfix.api.errors import Error, add_error_handlers
from cypherfix.api.middleware import AccessMiddleware
from cypherfix.api.routes import (
    auth,
    backlog,
    campaigns,
    checks,
    projects,
    remediations,
    reports,
    repositories,
    review,
    standing_rules,
    status,
    threats,
    triages,
)
from cypherfix.service.server.upkeep import upkeep
from cypherfix_core.home import Home

ROUTERS = (
    auth.router,
    remediations.router,
    backlog.router,
    standing_rules.router,
    status.router,
    repositories.router,
    reports.router,
    triages.router,
    threats.router,
    campaigns.router,
    checks.router,
    review.router,
    sockets.router,
    projects.router,
)


class _Bearer(HTTPBearer):
    """Tells OpenAPI which token the middleware checks."""

    async def __call__(self, request: HTTPConnection) -> None:
        return None


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with upkeep(app.state.home):
        yield


def create_app(home: Home) -> FastAPI:
    app = FastAPI(
        title="CypherFix",
        version=version("cypherfix"),
        docs_url=None,  # these two pages load their scripts from other sites
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_lifespan,
        responses={"4XX": {"model": Error}, "502": {"model": Error}},
    )
    app.state.home = home
    app.add_middleware(AccessMiddleware, home=home)
    add_error_handlers(app)
    app.include_router(auth.public)
    app.include_router(pages.router)
    for router in ROUTERS:
        app.include_router(router, dependencies=[Depends(_Bearer(scheme_name="token"))])
    return app
