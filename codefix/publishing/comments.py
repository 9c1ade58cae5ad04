"""Reads and posts the comments on a repository's pull requests."""

import re
from contextlib import suppress
from urllib.parse import quote

from msgspec import Struct

from codefix.publishing.api import Api
from cypherfix_core.github.transport import RefusedError

_MARK = "<!-- CypherFix comment: {} -->"
_ANY_MARK = re.compile(_MARK.format(r"\S+") + r"\s*\Z")


class Author(Struct, frozen=True):
    login: str
    type: str = "User"  # Gitea has no other kind


class Comment(Struct, frozen=True, kw_only=True):
    """Its body is as it was written, so it is untrusted and not masked."""

    html_url: str  # identifies it, whatever its kind
    user: Author | None = None  # an account can be deleted
    body: str = ""
    path: str = ""
    line: int | None = None

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.path, self.line) if part)

    @property
    def is_marked(self) -> bool:
        """Ours are. The author does not tell, since the token may be a person's own."""
        return bool(_ANY_MARK.search(self.body))


class _Permission(Struct):
    permission: str


class Comments:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._may_write: dict[str, bool] = {}

    def of(self, number: int) -> list[Comment]:
        """The pull request's conversation, oldest first. Reviews are not part of it."""
        pages = self._api.pages(f"/issues/{number}/comments")
        return [comment for page in pages for comment in page.parsed(list[Comment])]

    def post_once(self, number: int, key: str, markdown: str) -> bool:
        """Posts unless the pull request has our comment with that key. Returns whether it did.

        The caller escapes whatever in `markdown` came from outside.
        """
        mark = _MARK.format(quote(key, safe="/:"))
        for comment in self.of(number):
            if comment.body.rstrip().endswith(mark) and self._could_be_ours(comment):
                return False
        self._api.write("POST", f"/issues/{number}/comments", body=f"{markdown}\n\n{mark}")
        return True

    def is_by_writer(self, comment: Comment) -> bool:
        """Whether its author is a person who may write to the repository."""
        if not comment.user or comment.user.type != "User":
            return False
        if (login := comment.user.login) not in self._may_write:
            self._may_write[login] = self._permission(login) in ("write", "admin", "owner")
        return self._may_write[login]

    def _could_be_ours(self, comment: Comment) -> bool:
        """So that a stranger cannot silence us by posting the mark first."""
        with suppress(RefusedError):  # Gitea always answers for the token's own account
            return bool(comment.user and comment.user.type == "Bot") or self.is_by_writer(comment)
        return False

    def _permission(self, login: str) -> str:
        try:
            reply = self._api.get(f"/collaborators/{quote(login, safe='')}/permission")
        except RefusedError as error:
            if error.status == 404:
                return "none"
            if error.status != 403:
                raise
            raise RefusedError(
                f"{self._api.slug}: cannot learn whether {login} may write ({error.complaint});"
                " on GitHub the credential needs Metadata: read, and on Gitea its account must"
                " administer the repository",
                error.status,
            ) from None
        return reply.parsed(_Permission).permission
