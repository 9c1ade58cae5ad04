"""One repository's part of a forge's API, at its credential's pace."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from urllib.parse import urlencode

from codefix.publishing.exchange import Exchange, LimitedError, RefusedError, Reply
from codefix.publishing.installations import installation_token
from codefix.publishing.pace import Pace
from cypherfix_core.records.forges import Forge

PAGE = {"per_page": 100, "limit": 100}  # GitHub's name for it, and Gitea's


class Api:
    """Raises `LimitedError` instead of a long wait, after which what was read would be stale."""

    def __init__(self, forge: Forge, slug: str, pace: Pace) -> None:
        self.slug = slug
        self._forge = forge
        self._pace = pace
        self._exchange = Exchange(forge.api_url)
        self._replies: dict[str, Reply] = {}

    def get(self, path: str, **query: object) -> Reply:
        if self._pace.is_barred():
            raise LimitedError
        path += f"?{urlencode(query)}" if query else ""
        self._replies[path] = self._send("GET", path, None)
        return self._replies[path]

    def pages(self, path: str, **query: object) -> Iterator[Reply]:
        for page in count(1):
            yield (reply := self.get(path, **query, **PAGE, page=page))
            if 'rel="next"' not in reply.headers.get("link", ""):
                return

    def write(self, method: str, path: str, **body: object) -> Reply:
        with self._pace.turn() as is_ours:
            if not is_ours:
                raise LimitedError
            reply = self._send(method, path, body)
        self._pace.forgive()
        return reply

    def _send(self, method: str, path: str, body: object) -> Reply:
        earlier = self._replies.get(path) if method == "GET" else None
        request = method, f"/repos/{self.slug}{path}", body, earlier
        with self._noting_limits():
            try:
                return self._exchange.send(self._token(anew=False), *request)
            except RefusedError as error:
                if error.status != 401 or not self._forge.app:
                    raise
            return self._exchange.send(self._token(anew=True), *request)  # it was revoked

    @contextmanager
    def _noting_limits(self) -> Iterator[None]:
        try:
            yield
        except LimitedError as limit:
            self._pace.bar(limit.seconds)
            raise

    def _token(self, *, anew: bool) -> str:
        if app := self._forge.app:
            return installation_token(self._forge.api_url, app, self.slug, anew=anew)
        return self._forge.token or ""
