"""The two requests that reviews need beyond REST: a GraphQL query, and a job's log."""

from typing import Generic, TypeVar
from urllib.parse import urljoin, urlsplit

import requests
from msgspec import Struct

from codefix.publishing.api import Api
from cypherfix_core.github.transport import (
    REQUEST_SECONDS,
    LimitedError,
    RefusedError,
    Transport,
    UnansweredError,
)
from cypherfix_core.masking import mask
from cypherfix_core.public_only import check_before_use

KEPT_BYTES = 2**19
MOST_BYTES = 2**27

T = TypeVar("T")


class _Error(Struct):
    message: str
    type: str = ""


class _Answer(Struct, Generic[T]):
    data: T | None = None
    errors: tuple[_Error, ...] = ()


class ReviewApi(Api):
    @property
    def is_gitea(self) -> bool:
        return self._forge.is_gitea

    def query(self, shape: type[T], query: str, **variables: object) -> T:
        """A query only reads, so it takes no turn among the writes. Its errors come as 200."""
        if self._pace.is_blocked():
            raise LimitedError
        transport = Transport(self._forge.api_url.removesuffix("/v3"))
        body = {"query": query, "variables": variables}
        try:
            reply = transport.send(self._token(anew=False), "POST", "/graphql", body)
            errors = reply.parsed(_Answer).errors
            if any(error.type.startswith("RATE_LIMIT") for error in errors):
                raise LimitedError
        except LimitedError as limit:
            self._pace.bar(limit.seconds)
            raise
        if errors or (data := reply.parsed(_Answer[shape]).data) is None:  # type: ignore[valid-type]
            complaint = mask("; ".join(error.message for error in errors)) or "no data"
            raise RefusedError(f"{reply.address}: {complaint}; check the credential and its access")
        return data

    def log_end(self, job: int) -> str:
        """GitHub redirects to its storage, by a signed address that gets no token from us."""
        if self._pace.is_blocked():
            raise LimitedError
        address = f"{self._forge.api_url}/repos/{self.current_slug}/actions/jobs/{job}/logs"
        try:
            reply = _get(address, self._token(anew=False))
            if reply.is_redirect:
                reply.close()
                reply = self._follow(address, urljoin(address, reply.headers["location"]))
            with reply:
                if reply.status_code != 200:
                    raise RefusedError(f"{address}: {reply.status_code}", reply.status_code)
                return _end(reply, address)
        except (requests.RequestException, ValueError) as error:  # its text has the signed address
            raise UnansweredError(f"{address}: no answer ({type(error).__name__})") from None

    def _follow(self, address: str, target: str) -> requests.Response:
        parts = urlsplit(target)
        if parts.scheme not in ("https", urlsplit(address).scheme):
            raise RefusedError(f"{address}: leads to an address without TLS")
        if self._forge.public_only:
            check_before_use(f"{parts.scheme}://{parts.netloc}")
        return _get(target)


def _get(address: str, token: str = "") -> requests.Response:
    return requests.get(
        address,
        headers={"Authorization": f"Bearer {token}"} if token else {},
        auth=lambda request: request,  # else requests takes one from ~/.netrc
        allow_redirects=False,
        stream=True,
        timeout=REQUEST_SECONDS,
    )


def _end(reply: requests.Response, address: str) -> str:
    kept, size = b"", 0
    for chunk in reply.iter_content(KEPT_BYTES):
        kept, size = (kept + chunk)[-KEPT_BYTES:], size + len(chunk)
        if size > MOST_BYTES:
            raise RefusedError(f"{address}: longer than {MOST_BYTES >> 20} MiB")
    if size > KEPT_BYTES:
        kept = kept.partition(b"\n")[2]  # half a secret would not be recognised
    return kept.decode("utf-8-sig", "replace")
