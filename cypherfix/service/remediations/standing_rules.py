"""Adds, lists and undoes standing rules. Each change ranks the stored findings again."""

import uuid
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from cypherfix.service.context import Context
from cypherfix.service.remediations.review import end_of_dismissal
from cypherfix.service.remediations.selection import repository_named
from cypherfix_core.errors import ConflictError, InputError, NotFoundError
from cypherfix_core.events import RULINGS, Ruled, StopAsked
from cypherfix_core.masking import mask
from cypherfix_core.patterns import path_pattern, rule_pattern
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.standing_rules import StandingRule, first_covering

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
        _rank_again(context, f"set aside by {rule}", context.who)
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
        _rank_again(context, f"undone: {undone.rule}", context.who)
    return undone


def end_lapsed(context: Context) -> None:
    with context.store.transaction():
        for rule in context.store.standing_rules.ended():
            context.store.standing_rules.remove([rule.id])
            _rank_again(context, f"ended: {rule}", rule.author)


def _find(context: Context, rule_id: str) -> Listed:
    for one in listed(context):
        if one.rule.id == rule_id.strip().lower():
            return one
    raise NotFoundError(f"{rule_id}: no such standing rule in project {context.project.id}")


def _rank_again(context: Context, cause: str, who: str) -> None:
    """Logs each remediation that this closed or opened, and stops work on what is set aside."""
    from cypherfix.service.triaging.history import store_ranking  # slow to load

    store = context.store
    before = {one.remediation.id: one for one in store.remediations.all()}
    after = store_ranking(context, store.findings.open()).after
    # One with no open finding is not ranked, and must not stay under a rule that has ended.
    rules = store.standing_rules.in_force()
    unranked = (one.remediation for key, one in before.items() if key not in after)
    store.remediations.rewrite(
        [
            replace(one, set_aside=tuple(part for part in one.set_aside if part.rule in rules))
            for one in unranked
            if one.set_aside
        ]
    )
    # A fix that was made while a rule held some findings back did not mend those.
    store.remediations.reopen(
        [
            key
            for key, old in before.items()
            if old.status is Status.RESOLVED
            and key in after
            and old.remediation.findings_set_aside.intersection(after[key].finding_ids)
        ]
    )
    for now in store.remediations.get(before):
        key = now.remediation.id
        if now.status is not before[key].status:
            store.events.append(RULINGS, Ruled(key, now.status, cause, who))
            if now.is_set_aside and (campaign := before[key].campaign_id):
                store.events.append(campaign, StopAsked(key, who))
