"""Applies reviews to the computed remediations. Members and scores still come from our code."""

import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import asdict, replace

from cypherfix_core.records.campaigns import Status, Tracked
from cypherfix_core.records.findings import Finding, fingerprint
from cypherfix_core.records.remediations import Category, Remediation, RemediationType, Review
from triage.ranking import Groups

_BOOKKEEPING = (
    *("secret_digest", "reported_id", "remediation_id", "is_untracked", "suggestion"),
    *("confidence", "is_development"),
)


def apply_reviews(
    groups: Groups, reviews: Iterable[Review], stored: Mapping[str, Tracked]
) -> list[Remediation]:
    """The most urgent first. A review that no longer holds is passed over, as a whole."""
    left = {key: groups.remediation(key) for key in groups.ids}
    reviewed = []
    for review in reviews:
        ids = (review.id, *review.merged)
        if len(left.keys() & ids) < len(ids) or review.basis != _basis(groups, ids):
            continue
        if review.merged and not _may_stay_merged(review, [left[key] for key in ids], stored):
            continue
        for key in ids:
            del left[key]
        computed = groups.remediation(*ids)
        reviewed.append(
            replace(
                computed,
                title=review.title or computed.title,
                description=review.description or computed.description,
                solution=review.solution or computed.solution,
                noise=review.noise,
                merged=review.merged,
                reviewed_by=review.model,
            )
        )
    return sorted([*left.values(), *reviewed], key=lambda remediation: remediation.order)


def with_basis(review: Review, groups: Groups, model: str) -> Review:
    """Records which model wrote the review, and which findings it saw."""
    return replace(review, model=model, basis=_basis(groups, (review.id, *review.merged)))


def _basis(groups: Groups, ids: Sequence[str]) -> str:
    """Changes with the findings, and when another source proves something new about them."""
    signals = [earned.signal.value for earned in groups.remediation(*ids).points]
    return fingerprint(*signals, *sorted(map(_stable_text, groups.findings(*ids))))


def is_untouched(tracked: Tracked) -> bool:
    acted_on = tracked.last_fix or tracked.notes or tracked.is_edited
    return tracked.status is Status.PENDING and not acted_on


def merge_key(remediation: Remediation) -> tuple[object, ...]:
    """Remediations can be merged only if this key is the same for all."""
    # One that is tied to none of the project's repositories may still name somebody else's.
    named = {asset.name for asset in remediation.assets if asset.type == "repository"}
    # A secret has to be revoked, and no change to the code does that.
    is_secret = remediation.type is RemediationType.SECRET_ROTATION
    own_steps = remediation.category if remediation.category in tuple(Category) else ""
    return remediation.repository or frozenset(named), is_secret, own_steps


def _may_stay_merged(
    review: Review, members: Sequence[Remediation], stored: Mapping[str, Tracked]
) -> bool:
    """A person may have acted on one of them while the model was thinking."""
    rows = [stored[member.id] for member in members if member.id in stored]
    if [(row.remediation.id, row.remediation.merged) for row in rows] == [
        (review.id, review.merged)
    ]:
        return True  # it is merged already, so whoever acted since saw the whole
    return len(set(map(merge_key, members))) == 1 and all(map(is_untouched, rows))


def _stable_text(finding: Finding) -> str:
    """A finding without what a rescan alone changes: line numbers, times and today's EPSS."""
    place = finding.location and replace(finding.location, line=0, end_line=0)
    evidence = re.sub(r"[\d\s]+", "", finding.evidence)
    fields = asdict(replace(finding, scope="", epss=None, location=place, evidence=evidence))
    # Stored reviews hold a hash of this text, so a new field must leave it as it is.
    said = (f"{name}={value!r}" for name, value in fields.items() if name not in _BOOKKEEPING)
    return f"Finding({', '.join(said)}){finding.secret_digest}"
