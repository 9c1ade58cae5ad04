"""Reads a forge's long lists: an owner's repositories, and alerts."""

import re
from enum import StrEnum

from msgspec import Struct

from codefix.publishing.api import Api
from codefix.publishing.pace import RateLimiter
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.github.transport import LimitedError, Reply
from cypherfix_core.masking import mask
from cypherfix_core.records.forges import Forge

LONGEST_PAUSE = 300
ATTEMPTS = 5

_OWNER_OR_SLUG = re.compile(r"\w[\w.-]*(?:/(?!\.\.?$)[\w.-]+)?", re.ASCII)


class ListedRepository(Struct, frozen=True):
    """A repository, as the forge tells of it."""

    full_name: str
    default_branch: str | None = None
    size: int | None = None
    archived: bool = False
    disabled: bool = False
    fork: bool = False

    @property
    def name(self) -> str:
        return self.full_name.partition("/")[2]


class Account(StrEnum):
    ORGANISATION = "Organization"
    USER = "User"


class _Profile(Struct):
    type: str = ""


class _Installed(Struct):
    repositories: list[ListedRepository]


class Listings(Api):
    """Waits out a short limit and goes on from the same page. A long one is an error."""

    def __init__(self, forge: Forge, slug: str, pace: RateLimiter) -> None:
        if not _OWNER_OR_SLUG.fullmatch(slug):
            raise InputError(f"{mask(slug)}: not a name on GitHub; write OWNER or OWNER/NAME")
        if not forge.has_credentials:
            raise InputError(f"{slug}: cannot ask GitHub without a credential; set GITHUB_TOKEN")
        super().__init__(forge, slug, pace)

    def get(self, path: str, **query: object) -> Reply:
        for _ in range(ATTEMPTS):
            if not self._pace.wait_to_read(LONGEST_PAUSE):
                break
            try:
                reply = super().get(path, **query)
            except LimitedError:
                continue
            self._pace.reset_backoff()
            return reply
        wait = self._pace.wait()
        when = f"after {wait.until:%H:%M} UTC" if wait else "later"
        raise CypherFixError(f"{self.slug}: GitHub's rate limit is used up; try again {when}")

    def account(self) -> Account:
        kind = self.get(f"/users/{self.slug}").parsed(_Profile).type
        return Account.ORGANISATION if kind == Account.ORGANISATION else Account.USER

    def repositories(self, account: Account) -> list[ListedRepository]:
        """All of the owner's that the credential can see."""
        if self._forge.app:
            pages = self.pages("/installation/repositories")
            found = [one for page in pages for one in page.parsed(_Installed).repositories]
        elif account is Account.ORGANISATION:
            found = self._listed(f"/orgs/{self.slug}/repos")
        else:  # a user's own list holds only the public ones
            found = self._listed(f"/users/{self.slug}/repos")
            found += self._listed("/user/repos", affiliation="owner,collaborator")
        by_slug = {one.full_name.lower(): one for one in found}
        prefix = f"{self.slug.lower()}/"
        return [by_slug[slug] for slug in sorted(by_slug) if slug.startswith(prefix)]

    def is_empty(self, repository: ListedRepository) -> bool:
        """GitHub works sizes out late and in kilobytes, so a size of 0 alone does not tell."""
        path = f"/repos/{repository.full_name}/branches"
        return repository.size == 0 and not self.get(path, per_page=1).parsed(list[object])

    def _listed(self, path: str, **query: object) -> list[ListedRepository]:
        pages = self.pages(path, **query, sort="full_name")
        return [one for page in pages for one in page.parsed(list[ListedRepository])]
