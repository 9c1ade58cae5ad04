"""Calls a forge's API for one repository or owner, within its credential's rate limits."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, urlencode

from msgspec import Struct
from msgspec.structs import replace

from codefix.publishing.pace import RateLimiter
from cypherfix_core.github.app_tokens import installation_token
from cypherfix_core.github.transport import LimitedError, RefusedError, Reply, Transport
from cypherfix_core.records.forges import Forge

PAGE = {"per_page": 100, "limit": 100}  # GitHub's name for it, and Gitea's
MOST_PAGES = 10_000

_NEXT = re.compile(r'<[^<>?]*+\??([^<>]*+)>; *rel="next"')


class _Repository(Struct):
    full_name: str


class Api:
    """Raises `LimitedError` instead of a long wait, after which what was read would be stale.

    With an owner's name for `slug`, paths start at the root of the API.
    """

    def __init__(self, forge: Forge, slug: str, pace: RateLimiter) -> None:
        self.slug = slug
        self.current_slug = slug  # another, once a reply shows that it was renamed or transferred
        self._forge = forge
        self._pace = pace
        self._transport = Transport(forge.api_url)
        self._replies: dict[str, Reply] = {}

    def get(self, path: str, **query: object) -> Reply:
        if self._pace.is_blocked():
            raise LimitedError
        path += f"?{urlencode(query)}" if query else ""
        self._replies[path] = self._send("GET", path, None)
        return self._replies[path]

    def pages(self, path: str, **query: object) -> Iterator[Reply]:
        """Takes only the page number or cursor from a link, so none can lead a token away."""
        query |= PAGE
        followed = set[str]()
        while True:
            yield (reply := self.get(path, **query))
            if not (link := _NEXT.search(reply.headers.get("link", ""))):
                return
            if link[1] in followed or len(followed) == MOST_PAGES:
                raise RefusedError(f"{reply.address}: its pages never end; try again later")
            followed.add(link[1])
            query |= parse_qsl(link[1])

    def write(self, method: str, path: str, **body: object) -> Reply:
        with self._pace.turn() as is_ours:
            if not is_ours:
                raise LimitedError
            reply = self._send(method, path, body)
        self._pace.reset_backoff()
        return reply

    def _send(self, method: str, path: str, body: object) -> Reply:
        earlier = self._replies.get(path) if method == "GET" else None
        is_repository = "/" in self.slug
        root = f"/repos/{self.current_slug}" if is_repository else ""
        reply = self._authorised(method, root + path, body, earlier)
        if reply.moved_to and is_repository:
            self.current_slug = self._authorised("GET", root).parsed(_Repository).full_name
            reply = replace(reply, moved_to="")  # it may be returned again, as `earlier`
        return reply if self.current_slug == self.slug else self._under_known_name(reply)

    def _under_known_name(self, reply: Reply) -> Reply:
        """A pull request is known by its link, which the forge redirects from the old name too."""
        name = rf'("html_url": ?"[^"]*/){re.escape(self.current_slug)}(?=/pulls?/\d+")'
        return replace(reply, text=re.sub(name, lambda link: link[1] + self.slug, reply.text))

    def _authorised(
        self, method: str, path: str, body: object = None, earlier: Reply | None = None
    ) -> Reply:
        request = method, path, body, earlier
        try:
            try:
                return self._transport.send(self._token(anew=False), *request)
            except RefusedError as error:
                if error.status != 401 or not self._forge.app:
                    raise
            return self._transport.send(self._token(anew=True), *request)  # it was revoked
        except LimitedError as limit:
            self._pace.bar(limit.seconds)
            raise

    def _token(self, *, anew: bool) -> str:
        if app := self._forge.app:
            return installation_token(self._forge.api_url, app, self.slug, anew=anew)
        return self._forge.token or ""
