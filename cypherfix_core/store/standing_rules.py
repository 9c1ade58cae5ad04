"""A project's standing rules."""

from collections.abc import Collection
from datetime import UTC, datetime

from msgspec import json

from cypherfix_core.records.remediations import StandingRule
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows


class StandingRules(ProjectRows):
    _table = schema.standing_rules

    def in_force(self) -> list[StandingRule]:
        """The oldest first."""
        return [rule for rule in self._all() if not _has_ended(rule)]

    def ended(self) -> list[StandingRule]:
        """Those whose end date has come, and whose findings have yet to return."""
        return list(filter(_has_ended, self._all()))

    def add(self, rule: StandingRule) -> None:
        self._replace({rule.id: rule})

    def remove(self, ids: Collection[str]) -> None:
        self._delete(ids)

    def _all(self) -> list[StandingRule]:
        rules = (json.decode(row.record, type=StandingRule) for row in self._select())
        return sorted(rules, key=lambda rule: rule.created_at)


def _has_ended(rule: StandingRule) -> bool:
    return rule.until is not None and rule.until <= datetime.now(UTC)
