"""Serves the web app's files. They hold no data, so they need no token."""

from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, PlainTextResponse

from cypherfix_core.errors import NotFoundError

STATIC = Path(__file__).with_name("static")
PREFIXES = ("/assets/", "/projects/")

_FOR_EVER = {"Cache-Control": "public, max-age=31536000, immutable"}  # each name holds a hash
_NOT_BUILT = """\
CypherFix is running, but this installation has no web app: it was built without Node.js or with
too old a one, or npm could not fetch its packages.

To get it, install Node.js 20.19, 22.12 or newer, and install CypherFix again (in a checkout, run
`make webapp`). The commands, the REST API and the WebSockets work without it.
"""

router = APIRouter(include_in_schema=False)


@router.get("/")
@router.get("/projects/{view:path}")
def page() -> Response:
    """The app reads the view from the address."""
    index = STATIC / "index.html"
    return FileResponse(index) if index.exists() else PlainTextResponse(_NOT_BUILT)


@router.get("/assets/{name}")
def asset(name: str) -> Response:
    for path in STATIC.glob("assets/*"):
        if path.name == name:
            return FileResponse(path, headers=_FOR_EVER)
    raise NotFoundError("no such file of the web app; reload the page")
