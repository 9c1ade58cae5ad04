"""A client of RedAmon's web app, which signs in with the internal key."""

import re
from typing import Any, TypeVar
from urllib.parse import quote

import requests
from msgspec import DecodeError, json

from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.masking import mask
from cypherfix_core.settings import Settings

CONNECT_SECONDS, ANSWER_SECONDS = 3, 30
_MAX_ERROR_CHARS = 200

T = TypeVar("T")
Json = dict[str, Any]


class RejectedFieldError(CypherFixError):
    """RedAmon answered 400, as its later releases do for some fields and statuses."""


class AbsentError(CypherFixError):
    """RedAmon has no such project, user or row."""


class Webapp(requests.Session):
    def __init__(self, environment: Settings) -> None:
        super().__init__()
        self._url = (environment.webapp_api_url or "").rstrip("/")
        self._secrets = environment.secrets
        if not re.fullmatch(r"https?://[^\s@?#]+", self._url):
            raise InputError("WEBAPP_API_URL: not a plain web address (such as http://HOST:3000)")
        if not environment.internal_api_key:
            raise InputError("WEBAPP_API_URL is set, so INTERNAL_API_KEY must be: RedAmon's own")
        self.headers["X-Internal-Key"] = environment.internal_api_key.get_secret_value()
        self.headers["Content-Type"] = "application/json"

    def call(
        self, method: str, *path: str, gives: type[T], body: Json | None = None, **query: str
    ) -> T:
        route = "/api/" + "/".join(quote(part, safe="") for part in path)
        try:
            reply = self.request(
                method,
                self._url + route,
                params=query,
                data=body and json.encode(body),
                timeout=(CONNECT_SECONDS, ANSWER_SECONDS),
                allow_redirects=False,  # the key would go along
            )
        except (requests.RequestException, ValueError):
            raise self._error("no answer; check WEBAPP_API_URL and that it is running") from None
        if reply.status_code in (401, 403):
            raise self._error("refused our key; check INTERNAL_API_KEY")
        try:
            if reply.status_code in (200, 201):
                return json.decode(reply.content, type=gives)
            complaint = str(json.decode(reply.content, type=Json).get("error"))
        except DecodeError:
            cause = f"{route} gave {reply.status_code} and not what RedAmon sends"
            raise self._error(f"{cause}; check WEBAPP_API_URL") from None
        kind = {400: RejectedFieldError, 404: AbsentError}.get(reply.status_code, CypherFixError)
        complaint = " ".join(mask(complaint, self._secrets).split())[:_MAX_ERROR_CHARS]
        raise self._error(f"{method} {route} gave {reply.status_code} ({complaint})", kind)

    def _error(self, cause: str, kind: type[CypherFixError] = CypherFixError) -> CypherFixError:
        return kind(f"RedAmon at {self._url}: {cause}")
