"""Ranks a project's findings into its stored remediations, under its standing rules."""

from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime

from msgspec.structs import replace

from cypherfix_core.events import RULINGS, Ruled, StopAsked
from cypherfix_core.records.campaigns import Status, Tracked
from cypherfix_core.records.findings import Finding
from cypherfix_core.store import Store
from cypherfix_core.store.listing import ranked
from triage.history.lineage import Lineage
from triage.ranking import Groups
from triage.review.applying import apply_reviews


def groups_of(
    store: Store, findings: Iterable[Finding], stored: Collection[Tracked] | None = None
) -> Groups:
    """`stored` are all of the project's remediations, if the caller has read them."""
    stored = store.remediations.all() if stored is None else stored
    rules, repositories = store.standing_rules.in_force(), store.repositories.all()
    code_owners = store.code_owners.all()
    return Groups(store.project_id, findings, rules, repositories.values(), stored, code_owners)


def unstored(groups: Groups, notes: str, dismissed: Collection[str] = ()) -> list[Tracked]:
    """Remediations that are only shown, the most urgent first."""
    now = datetime.now(UTC)
    return ranked(
        Tracked(
            remediation=one,
            status=Status.DISMISSED if one.id in dismissed or one.taken_by else Status.PENDING,
            notes=f"set aside by {one.taken_by}" if one.taken_by else notes,
            last_fix=None,
            branch=None,
            pr_url=None,
            campaign_id=None,
            created_at=now,
            updated_at=now,
            is_set_aside=one.taken_by is not None,
        )
        for one in map(groups.remediation, groups.ids)
    )


def store_ranking(
    store: Store,
    findings: Iterable[Finding],
    renamed: Mapping[str, str] | None = None,
    resolved: Collection[str] = (),
) -> Lineage:
    """Stores the remediations of the open `findings`, with the reviews that still hold."""
    with store.transaction():
        reviews = store.reviews.all()
        before = {tracked.remediation.id: tracked for tracked in store.remediations.all()}
        groups = groups_of(store, findings, before.values())
        remediations = apply_reviews(groups, reviews, before)
        holding = {one.id for one in remediations if one.reviewed_by}
        store.reviews.forget({review.id for review in reviews} - holding)
        lineage = Lineage(before, remediations, renamed or {}, resolved)
        store.remediations.replace_all(remediations, keep=lineage.emptied)
        store.remediations.pass_on(
            {successor: old.remediation.id for successor, old in lineage.successors.items()}
        )
        store.remediations.backdate(lineage.first_seen)
        store.remediations.remove(lineage.superseded())
        store.remediations.note_regrouped(lineage.regrouped)
    return lineage


def rank_again(store: Store, cause: str, who: str) -> None:
    """After the standing rules changed. Logs what closed or opened, and stops needless work."""
    before = {one.remediation.id: one for one in store.remediations.all()}
    after = store_ranking(store, store.findings.open()).after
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


def end_lapsed_rules(store: Store) -> None:
    with store.transaction():
        for rule in store.standing_rules.ended():
            store.standing_rules.remove([rule.id])
            rank_again(store, f"ended: {rule}", rule.author)
