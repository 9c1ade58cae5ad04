"""What a fix session is asked to do."""

from msgspec import Struct

from codefix.git.base import Base
from cypherfix_core.records.changes import Change, Feedback, Harness, Revision
from cypherfix_core.records.findings import Finding, Location
from cypherfix_core.records.remediations import Remediation


class CompetingPullRequest(Struct, frozen=True):
    """An open pull request that is not ours, and may make the same upgrade."""

    url: str
    commit: str
    words: str  # its branch, title and text, in lower case

    def mentions(self, package: str) -> bool:
        return package.lower().rpartition(":")[2] in self.words


class Job(Struct, frozen=True):
    remediation: Remediation
    findings: tuple[Finding, ...]
    base: Base
    secrets_at: tuple[Location, ...]  # where the repository holds reported secrets
    beneath: tuple[Change, ...] = ()  # changes that it must be redone on top of
    earlier: Change | None = None  # a model's, to be used again rather than paid for again
    harnesses: tuple[Harness, ...] = ()  # those of an earlier change, a recipe's too
    revision: Revision | None = None  # the one to make, or else that of the earlier change
    feedback: Feedback | None = None  # by which the agent revises the earlier change
    competitors: tuple[CompetingPullRequest, ...] = ()
    may_use_model: bool = False
    may_ask_for_harness: bool = False  # not when a change is redone: it was asked for then
    asks_each_edit: bool = False
    defers_gate: bool = False  # its upgrade is checked later, together with others
    # Such upgrades, each on top of the last. The session only checks them, and gives the verdict.
    to_check: tuple[Change, ...] = ()
    confirms_failure: bool = True  # by running the tests again
