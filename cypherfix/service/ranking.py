"""Stores a project's remediations: computed from its findings, under the reviews that hold."""

from collections.abc import Iterable

from cypherfix.service.context import Context
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.remediations import Remediation
from triage.ranking import Groups
from triage.review.applying import apply_reviews


def store_ranking(context: Context, findings: Iterable[Finding]) -> list[Remediation]:
    store = context.store
    with store.transaction():
        reviews = store.reviews.all()
        in_merges = [key for one in reviews if one.merged for key in (one.id, *one.merged)]
        stored = {one.remediation.id: one for one in store.remediations.get(in_merges)}
        remediations = apply_reviews(Groups(context.project.id, findings), reviews, stored)
        holding = {one.id for one in remediations if one.reviewed_by}
        store.reviews.forget({review.id for review in reviews} - holding)
        store.remediations.replace_all(remediations)
    return remediations
