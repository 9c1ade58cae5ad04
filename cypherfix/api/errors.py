"""Every error is `{"error": "one line"}`, and never a traceback."""

from itertools import accumulate

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from cypherfix_core.errors import ConflictError, CypherFixError, InputError, NotFoundError
from cypherfix_core.masking import mask

_STATUSES = ((NotFoundError, 404), (ConflictError, 409), (InputError, 400), (CypherFixError, 502))
_LONGEST = 1000
_BETWEEN = " | "


class Error(BaseModel):
    error: str


def refusal(status: int, message: str) -> Response:
    line = _one_line(message.encode(errors="replace").decode())
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(Error(error=line).model_dump_json(), status, headers, "application/json")


def _one_line(message: str) -> str:
    """Several faults come a line each. Those that do not fit are counted."""
    faults = [" ".join(line.split()) for line in mask(message).splitlines() if line.strip()]
    ends = accumulate(len(fault) + len(_BETWEEN) for fault in faults)
    fitting = max(1, sum(end <= _LONGEST for end in ends))
    line = mask(_BETWEEN.join(faults[:fitting]))[:_LONGEST]
    return f"{line}{_BETWEEN}and {len(faults) - fitting} more" if faults[fitting:] else line


def explain_errors(app: FastAPI) -> None:
    for kind in (CypherFixError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _explain)


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = refusal(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]  # its `input` may be a secret, so only the place is named
        if first["type"] == "json_invalid":
            return refusal(400, "body: not valid JSON")
        return refusal(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")
    for kind, status in _STATUSES:
        if isinstance(error, kind):
            return refusal(status, str(error))
    return refusal(500, f"an internal error ({type(error).__name__}); see the server's log")
