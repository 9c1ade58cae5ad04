"""How much a caller may send."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope

BODY_BYTES = 16 * 2**20
UPLOAD_BYTES = 256 * 2**20  # for a route whose path ends in /reports


def limited(scope: Scope, receive: Receive) -> Receive:
    """Refuses a body that is declared too large at once, and any other as soon as it is."""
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
