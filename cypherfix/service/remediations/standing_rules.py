"""Adds, lists and undoes standing rules. Each change ranks the stored findings again."""

import uuid
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct

from cypherfix.service.context import Context
from cypherfix.service.remediations.review import end_of_dismissal
from cypherfix.service.remediations.selection import repository_named
from cypherfix_core.errors import ConflictError, InputError, NotFoundError
from cypherfix_core.masking import mask
from cypherfix_core.patterns import first_covering, path_pattern, rule_pattern
from cypherfix_core.records.remediations import StandingRule

_ID_LENGTH = 8


class Listed(Struct, frozen=True):
    rule: StandingRule
    findings: int  # the open ones that it sets aside, and no older rule does


def add(
    context: Context,
    *,
    rules: Sequence[str],
    paths: Sequence[str],
    repository: str | None,
    reason: str,
    until: str | None,
) -> Listed:
    if not (rules or paths):
        raise InputError("a standing rule needs a scanner's rule, a path, or both")
    if not reason.strip():
        raise InputError("a standing rule needs a reason, for whoever looks later")
    for text in rules:
        rule_pattern(text)
    for text in paths:
        path_pattern(text)
    rule = StandingRule(
        id=uuid.uuid4().hex[:_ID_LENGTH],
        rules=tuple(sorted({text.strip() for text in rules})),
        paths=tuple(sorted({text.strip() for text in paths})),
        repository=None if repository is None else repository_named(context, repository),
        reason=mask(reason.strip(), context.settings.secrets),
        author=context.who,
        created_at=datetime.now(UTC),
        until=end_of_dismissal(until),
    )
    with context.store.transaction():
        for other in context.store.standing_rules.in_force():
            if other.subject == rule.subject:
                raise ConflictError(f"there is already {other}; to change it, undo it first")
        context.store.standing_rules.add(rule)
        _rank_again(context, f"set aside by {rule}")
        return _find(context, rule.id)


def listed(context: Context) -> list[Listed]:
    """The oldest first."""
    rules = context.store.standing_rules.in_force()
    findings = context.store.findings.open() if rules else []
    taken = Counter(rule.id for one in findings if (rule := first_covering(rules, one)))
    return [Listed(rule, taken[rule.id]) for rule in rules]


def undo(context: Context, rule_id: str) -> Listed:
    with context.store.transaction():
        undone = _find(context, rule_id)
        context.store.standing_rules.remove([undone.rule.id])
        _rank_again(context, f"undone: {undone.rule}")
    return undone


def _rank_again(context: Context, cause: str) -> None:
    from cypherfix.service.triaging.ranking import rank_again  # slow to load

    rank_again(context.store, cause, context.who)


def _find(context: Context, rule_id: str) -> Listed:
    for one in listed(context):
        if one.rule.id == rule_id.strip().lower():
            return one
    raise NotFoundError(f"{rule_id}: no such standing rule in project {context.project.id}")
