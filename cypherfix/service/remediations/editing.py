"""Remediations that people write, change and delete. A later triage keeps what they wrote."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import convert

from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.remediations import review
from cypherfix.service.remediations.fields import Content, Fields
from cypherfix.service.remediations.selection import by_id
from cypherfix_core.errors import ConflictError
from cypherfix_core.events import RULINGS, Ruled
from cypherfix_core.masking import mask
from cypherfix_core.records.campaigns import Status, Tracked
from cypherfix_core.records.filters import Filter
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.store.listing import RemediationQuery

_ID_LENGTH = 12
# Only ever shown. Publishing rewrites a remediation's branch, so a client must not choose it.
_REMARKS = ("agentSessionId", "fixBranch", "prStatus", "fileChanges")
_ANNOTATIONS = ("agentNotes", "prUrl", *_REMARKS)


def create(context: Context, fields: Mapping[str, object]) -> Tracked:
    """From RedAmon's fields, of which those that we compute or do not know are passed over."""
    parsed = Fields.parse(fields)
    with context.store.transaction():
        key = _add(context, parsed)
        _note_progress(context, by_id(context, key), parsed)
    return by_id(context, key)


def replace_pending(context: Context, batch: Sequence[Content]) -> list[Tracked]:
    """In place of the pending ones that people wrote. Those with findings or a fix stay."""
    remediations = context.store.remediations
    with context.store.transaction():
        pending, _ = remediations.page(RemediationQuery(filter=Filter(statuses=(Status.PENDING,))))
        written = {one.remediation.id for one in pending if not one.remediation.finding_ids}
        remediations.remove(written - context.store.changes.all().keys())
        keys = [_add(context, content) for content in batch]
        made = {tracked.remediation.id: tracked for tracked in remediations.get(keys)}
    return [made[key] for key in keys]


def update(context: Context, remediation_id: str, fields: Mapping[str, object]) -> Tracked:
    """A field that is sent back as it was read is not an edit, and goes on following triage."""
    with context.store.transaction():
        tracked = by_id(context, remediation_id)
        (row,) = rows.remediation_rows(context, [tracked])
        as_sent = {name: list(v) if isinstance(v, tuple) else v for name, v in row.items()}
        parsed = Fields.parse({name: v for name, v in fields.items() if v != as_sent.get(name)})
        changes = _content(context, parsed, parsed.model_fields_set)
        if "repository" in changes and changes["repository"] != tracked.remediation.repository:
            _require_no_work(context, tracked, "moved to another repository")
        if changes:
            context.store.remediations.edit(remediation_id, changes)
        _note_progress(context, tracked, parsed)
    return by_id(context, remediation_id)


def delete(context: Context, remediation_id: str) -> None:
    """One that triage made comes back with the next triage."""
    store = context.store
    with store.transaction():
        _require_no_work(context, by_id(context, remediation_id), "deleted")
        store.remediations.remove([remediation_id])
        store.events.append(RULINGS, Ruled(remediation_id, "deleted", "", context.who))


def _require_no_work(context: Context, tracked: Tracked, done: str) -> None:
    """Its commit may share a branch with others, which is rebuilt from the stored changes."""
    key = tracked.remediation.id
    if tracked.campaign_id or key in context.store.changes.all():
        raise ConflictError(f"{key}: has a fix, so it cannot be {done}; dismiss it instead")


def _add(context: Context, content: Content) -> str:
    key = uuid.uuid4().hex[:_ID_LENGTH]
    fields = _content(context, content, set(Content.model_fields))
    fields |= {"id": key, "key": key, "points": (), "finding_ids": ()}
    context.store.remediations.add(convert(fields, Remediation))
    return key


def _content(context: Context, content: Content, names: set[str]) -> dict[str, Any]:
    fields = content.model_dump(mode="json", include=names & Content.model_fields.keys())
    for name, value in fields.items():
        if name == "repository":
            fields[name] = _repository(context, value)
        elif name not in ("severity", "type", "complexity"):
            fields[name] = _masked(value, context.settings.secrets)
    return fields


def _repository(context: Context, name: str) -> str | None:
    """A row selects one of the project's repositories, and never adds one."""
    known = context.store.repositories.all().values()
    for wanted in (name, context.preferences.default_repo):
        for repository in known:
            if wanted in (repository.name, repository.url):
                return repository.name
    return None


def _note_progress(context: Context, tracked: Tracked, fields: Fields) -> None:
    sent = fields.model_dump(by_alias=True, exclude_unset=True)
    given = {
        name: _masked(sent[name], context.settings.secrets) for name in _ANNOTATIONS if name in sent
    }
    if given:
        context.store.remediations.annotate(
            tracked.remediation.id,
            notes=given.get("agentNotes", tracked.notes),
            pr_url=given.get("prUrl", tracked.pr_url) or None,
            remarks=tracked.remarks | {name: given[name] for name in _REMARKS if name in given},
        )
    if "status" in sent and fields.status is not tracked.status:
        review.set_status(context, tracked, fields.status, given.get("agentNotes", tracked.notes))


def _masked(value: Any, secrets: Sequence[str]) -> Any:
    match value:
        case str():
            return mask(value, secrets)
        case list():
            return [_masked(item, secrets) for item in value]
        case dict():
            return {mask(name, secrets): _masked(item, secrets) for name, item in value.items()}
    return value
