"""Every error is `{"error": "one line"}`, and never a traceback."""

from itertools import accumulate

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from cypherfix.service.patterns import fault_of
from cypherfix_core.errors import ConflictError, CypherFixError, InputError, NotFoundError
from cypherfix_core.masking import mask

_STATUSES = ((NotFoundError, 404), (ConflictError, 409), (InputError, 400), (CypherFixError, 502))
_MAX_CHARS = 1000
_SEPARATOR = " | "


class Error(BaseModel):
    error: str


def error_response(status: int, message: str) -> Response:
    line = _one_line(message.encode(errors="replace").decode())
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(Error(error=line).model_dump_json(), status, headers, "application/json")


def _one_line(message: str) -> str:
    """Joins the lines of a message, and counts those that do not fit."""
    faults = [" ".join(line.split()) for line in mask(message).splitlines() if line.strip()]
    ends = accumulate(len(fault) + len(_SEPARATOR) for fault in faults)
    fitting = max(1, sum(end <= _MAX_CHARS for end in ends))
    line = mask(_SEPARATOR.join(faults[:fitting]))[:_MAX_CHARS]
    return f"{line}{_SEPARATOR}and {len(faults) - fitting} more" if faults[fitting:] else line


def add_error_handlers(app: FastAPI) -> None:
    for kind in (CypherFixError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _explain)


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = error_response(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]  # its `input` may be a secret, so only the place is named
        if first["type"] == "json_invalid":
            return error_response(400, "body: not valid JSON")
        return error_response(400, f"{'.'.join(map(str, first['loc']))}: {fault_of(first)}")
    for kind, status in _STATUSES:
        if isinstance(error, kind):
            return error_response(status, str(error))
    return error_response(500, f"an internal error ({type(error).__name__}); see the server's log")
