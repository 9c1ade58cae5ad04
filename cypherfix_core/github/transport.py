"""One request to a forge's API, and what its reply means."""

import time
from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import urljoin, urlsplit

from github import Github
from github.Requester import HTTPRequestsConnectionClass, HTTPSRequestsConnectionClass
from msgspec import DecodeError, Struct, json
from requests import RequestException, Response

from cypherfix_core.errors import CypherFixError
from cypherfix_core.masking import mask

REQUEST_SECONDS = 15  # GitHub gives up on a request after ten
LONGEST_WAIT = 24 * 3600
MOST_REDIRECTS = 5

_LIMIT_WORDS = ("rate limit", "abuse detection", "submitted too quickly")

T = TypeVar("T")


class RefusedError(CypherFixError):
    def __init__(self, message: str, status: int = 0, complaint: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.complaint = complaint  # the forge's own words


class UnansweredError(CypherFixError):
    """The forge may have done what it was asked, or not."""


class LimitedError(Exception):
    """A rate limit was hit. The same request can be made again later."""

    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds  # if the forge said how long


class Reply(Struct, frozen=True):
    address: str
    headers: Mapping[str, str]
    text: str
    moved_to: str = ""  # the path that answered, after a redirect

    def parsed(self, shape: type[T]) -> T:
        try:
            return json.decode(self.text, type=shape)
        except DecodeError:
            raise RefusedError(
                f"{self.address}: not a reply of GitHub's API; check GITHUB_API_URL"
            ) from None


class _Detail(Struct):
    message: str = ""
    field: str = ""
    code: str = ""


class _Complaint(Struct):
    message: str = "no message"
    errors: list[_Detail | str] | None = None


class Transport:
    """Never repeats a request and never waits, as only its callers know when either is right."""

    def __init__(self, api_url: str) -> None:
        self._api_url = api_url
        self._requester = Github(
            base_url=api_url, seconds_between_requests=None, seconds_between_writes=None
        ).requester
        address = urlsplit(api_url)
        is_secure = address.scheme == "https"
        kind = HTTPSRequestsConnectionClass if is_secure else HTTPRequestsConnectionClass
        self._connection = kind(str(address.hostname), address.port, timeout=REQUEST_SECONDS)
        self._connection.session.hooks["response"].append(_keep_redirect_from_pygithub)

    def send(
        self, token: str, method: str, path: str, body: object = None, earlier: Reply | None = None
    ) -> Reply:
        """Returns `earlier` when it is still current, which GitHub does not count as a request."""
        address = self._api_url + path.partition("?")[0]
        headers = {"Authorization": f"Bearer {token}"}
        if earlier and "etag" in earlier.headers:
            headers["If-None-Match"] = earlier.headers["etag"]
        moved_to = ""
        for _ in range(MOST_REDIRECTS):
            request = method, moved_to or path, None, headers, body, self._connection
            try:
                status, theirs, text = self._requester.requestJson(*request)
            except RequestException as error:
                cause = f"no answer ({type(error).__name__}); check GITHUB_API_URL"
                raise UnansweredError(f"{address}: {cause}") from None
            except ValueError:  # requests parses a redirect's address, even if it follows none
                raise RefusedError(f"{address}: leads nowhere; check GITHUB_API_URL") from None
            if status not in (307, 308):
                break
            moved_to = self._path_in_api(address, theirs.get("location", ""))
        else:
            raise RefusedError(f"{address}: its redirects never end; check GITHUB_API_URL")
        if status == 304 and earlier:
            return earlier
        if status < 300:
            return Reply(address, theirs, text, moved_to)

        complaint = mask(_complaint(text), [token])
        if _is_limit(status, theirs, complaint):
            raise LimitedError(_seconds_to_wait(theirs))
        if status >= 500:
            raise UnansweredError(f"{address}: {status} {complaint}; try again later")
        hint = "; check the credential and its access" if status in (401, 403, 404) else ""
        raise RefusedError(f"{address}: {status} {complaint}{hint}", status, complaint)

    def _path_in_api(self, address: str, location: str) -> str:
        """A renamed repository redirects within the API. The token follows nowhere else."""
        target = urljoin(address, location)
        if not target.lower().startswith(f"{self._api_url.lower()}/"):
            raise RefusedError(f"{address}: leads to another host; check GITHUB_API_URL")
        return target[len(self._api_url) :]


def _keep_redirect_from_pygithub(response: Response, **_: object) -> None:
    """It follows a 301 unseen, but not Gitea's relative ones. It leaves a 308 to its caller."""
    if response.status_code == 301:
        response.status_code = 308


def _is_limit(status: int, headers: Mapping[str, str], complaint: str) -> bool:
    """403 is also what a credential gets that lacks a permission, which no wait cures."""
    says_so = any(words in complaint.lower() for words in _LIMIT_WORDS)
    shows_it = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
    return status == 429 or (status in (403, 422) and says_so) or (status == 403 and shows_it)


def _seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        return min(max(float(after), 1), LONGEST_WAIT)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        seconds = float(reset) + 1 - time.time()
        return min(seconds, LONGEST_WAIT) if seconds > 0 else None  # else the clocks disagree
    return None


def _complaint(text: str) -> str:
    try:
        complaint = json.decode(text, type=_Complaint)
    except DecodeError:
        complaint = _Complaint()
    details = [
        one if isinstance(one, str) else one.message or f"{one.field} is {one.code}"
        for one in complaint.errors or []
    ]
    return " ".join(": ".join([complaint.message, *details]).split())
