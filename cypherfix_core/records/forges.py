"""A forge: GitHub, or a server that speaks its API. And what we keep of its pull requests."""

import re
from enum import StrEnum

from msgspec import Struct


class App(Struct, frozen=True):
    """A GitHub App's credentials."""

    id: str
    private_key: str

    def __repr__(self) -> str:
        return f"App({self.id!r})"


class SigningKey(Struct, frozen=True):
    """No part of a `Forge`, which every node is given."""

    private_key: str
    email: str | None = None  # of the account that has the key; else the token's

    def __repr__(self) -> str:
        return f"SigningKey({self.email!r})"


class Forge(Struct, frozen=True):
    api_url: str
    token: str | None = None
    app: App | None = None  # used in place of the token
    public_only: bool = False  # a token that is limited to one project gave the address

    def __repr__(self) -> str:
        return f"Forge({self.api_url!r})"

    @property
    def has_credentials(self) -> bool:
        return bool(self.app or self.token)

    @property
    def is_gitea(self) -> bool:
        """GitHub Enterprise Server's API is at `/api/v3`."""
        return self.api_url.endswith("/api/v1")

    @property
    def web_url(self) -> str:
        """Where its repositories are, which is the only place that git may send the token."""
        if (without_path := re.sub(r"/api/v\d+$", "", self.api_url)) != self.api_url:
            return without_path
        return self.api_url.replace("://api.", "://", 1)


class PullPolicy(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How a project wants its pull requests."""

    title: str = "fix: {title}"
    labels: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()  # "login", or "organization/team"
    code_owners: bool = False  # those of the changed files are asked to review too
    max_open: int = 10  # on each repository
    max_revisions: int = 3  # that comments may ask for on one pull request
    revision_budget_usd: float = 25.0  # for all that comments ask for in 30 days
    public_details: bool = False
    separate_upgrades: bool = False  # each is tested by itself, and shares only where it conflicts


class PullStatus(StrEnum):
    NONE = "none"
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"

    @property
    def has_ended(self) -> bool:
        return self in (PullStatus.MERGED, PullStatus.CLOSED)


class CiStatus(StrEnum):
    """In the order in which one result outweighs another."""

    NONE = "none"
    PASSED = "passed"
    UNKNOWN = "unknown"  # the credential may not read it
    PENDING = "pending"
    FAILED = "failed"


class CommentCommand(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A `/cypherfix` comment, and what came of it."""

    id: str  # the anchor of its link, which a repository's new name leaves as it is
    slug: str
    number: int  # of the pull request
    seen_at: float  # seconds since the epoch
    campaign_id: str = ""
    refusal: str = ""  # the reply that it is owed, in Markdown
    cause: str = ""  # more about that, which is not for the public
    is_settled: bool = False


class Turns(Struct, frozen=True, omit_defaults=True):
    """What one credential has asked of its forge lately. Times are seconds since the epoch."""

    # When each write of the last hour ended. For one under way, when it will have at the latest.
    writes: tuple[float, ...] = ()
    barred_until: float = 0
    refusals: int = 0  # in a row


def backoff(refusals: int) -> int:
    """Seconds to wait when the forge does not say: a minute, doubling up to an hour."""
    return min(60 << refusals, 3600)
