"""A standing rule sets aside present and future findings by their rule and path."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from cypherfix_core.patterns import fits
from cypherfix_core.records.findings import Finding


class StandingRule(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    rules: tuple[str, ...] = ()  # patterns; none means any
    paths: tuple[str, ...] = ()
    repository: str | None = None
    reason: str
    author: str
    created_at: datetime
    until: datetime | None = None

    def covers(self, finding: Finding) -> bool:
        is_there = self.repository in (None, finding.repository)
        return is_there and fits(finding, self.rules, self.paths)

    @property
    def subject(self) -> str:
        """Such as "B101 in tests/ of acme/shop"."""
        paths = f" in {', '.join(self.paths)}" if self.paths else ""
        repository = f" of {self.repository}" if self.repository else ""
        return f"{', '.join(self.rules) or 'every rule'}{paths}{repository}"

    def __str__(self) -> str:
        return f"standing rule {self.id} ({self.subject}) by {self.author}: {self.reason}"


class SetAside(Struct, frozen=True):
    """The findings of one remediation that one rule took."""

    rule: StandingRule
    finding_ids: tuple[str, ...]


def first_covering(rules: Iterable[StandingRule], finding: Finding) -> StandingRule | None:
    return next((rule for rule in rules if rule.covers(finding)), None)
