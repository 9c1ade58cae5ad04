"""Posts a message to a Slack incoming webhook, or to a server that takes the same JSON.

Whoever knows the URL's path can post, so no error names more than its origin.
"""

import re
import threading
import urllib.request
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError

from msgspec import Struct, json

from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.prose import cut, visible
from cypherfix_core.public_only import check_before_use

REQUEST_SECONDS = 5
LONGEST_SECTION = 3_000  # Slack refuses the whole message for a longer one

_URL = re.compile(r"(https?://(?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d{1,5})?)(?:/[!-~]*)?", re.ASCII)
_SLACK_ERROR = re.compile(rb"[a-z]+(?:_[a-z]+){1,5}")  # such as `channel_is_archived`


class WebhookError(CypherFixError):
    def __init__(self, message: str, *, is_final: bool = False) -> None:
        super().__init__(message)
        self.is_final = is_final  # the same message would be refused again


class Message(Struct, frozen=True):
    summary: str  # all that a phone, or a server without Slack's blocks, shows
    sections: Sequence[str] = ()


def origin(url: str) -> str:
    if not (parts := _URL.fullmatch(url)):
        raise InputError("webhook: not an address like https://HOST/PATH; copy it again")
    return parts[1]


def post(url: str, message: Message, *, public_only: bool = False) -> None:
    """With `public_only`, a token that is limited to one project gave the URL."""
    where, sent = origin(url), Future[None]()

    def send() -> None:
        try:
            _send(url, message, public_only)
            sent.set_result(None)
        except Exception as error:
            sent.set_exception(error)

    # A socket's timeout bounds neither a look-up nor a reply that trickles.
    threading.Thread(target=send, daemon=True).start()
    try:
        sent.result(REQUEST_SECONDS)
    except TimeoutError:
        raise WebhookError(f"{where}: no answer in {REQUEST_SECONDS} seconds") from None


def _send(url: str, message: Message, public_only: bool) -> None:
    where = origin(url)
    if public_only:
        check_before_use(where)
    headers = {"Content-Type": "application/json", "User-Agent": "CypherFix"}
    request = urllib.request.Request(url, _payload(message), headers)
    # Not `requests`, which logs each path that it asks for.
    opener = urllib.request.build_opener(_NoRedirects)
    try:
        opener.open(request, timeout=REQUEST_SECONDS).close()
    except HTTPError as error:
        raise _refusal(where, error) from None
    except (OSError, HTTPException, ValueError, OverflowError) as error:
        cause = getattr(getattr(error, "reason", error), "strerror", None)
        raise WebhookError(f"{where}: no answer" + (f" ({cause})" if cause else "")) from None


def _payload(message: Message) -> bytes:
    """Slack reads no mention, link or emphasis in `plain_text`."""
    texts = [_inert(text) for text in (message.summary, *message.sections)]
    blocks = [
        {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
        for text in texts
    ]
    quiet = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    return json.encode({"text": texts[0], "blocks": blocks, **quiet})


def _inert(text: str) -> str:
    """Slack's three escapes, and no address that a client could turn into a link by itself."""
    escaped = visible(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return cut(escaped.replace("://", "[:]//"), LONGEST_SECTION)


def _refusal(where: str, error: HTTPError) -> WebhookError:
    said = b""
    with error, suppress(OSError, HTTPException):
        said = error.read(100).strip()
    # Any other page may quote the path.
    code = f" {said.decode()}" if _SLACK_ERROR.fullmatch(said) else ""
    if error.code == HTTPStatus.TOO_MANY_REQUESTS or error.code >= 500:
        return WebhookError(f"{where}: answered {error.code}{code}; try again later")
    step = "check the webhook's URL, and set it again"
    return WebhookError(f"{where}: answered {error.code}{code}; {step}", is_final=True)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        return None
