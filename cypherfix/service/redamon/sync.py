"""Keeps RedAmon's rows like our remediations, and takes over what people did to them there.

Rows go one at a time: RedAmon's batch route would delete every pending row that is not in it.
"""

import re
from collections.abc import Collection
from contextlib import suppress

from msgspec import Struct, json
from msgspec.structs import replace

from cypherfix.service.context import Context
from cypherfix.service.redamon.webapp import AbsentError, Json, RejectedFieldError, Webapp
from cypherfix.service.remediations import editing, review
from cypherfix.service.rows import remediation_rows
from cypherfix_core.errors import InputError
from cypherfix_core.records.campaigns import Status, Tracked
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.projects import RedAmonRow

_ROWS = "remediations"
_CONTENT = (
    *("title", "severity", "remediationType", "fixComplexity", "category", "priority"),
    *("estimatedFiles", "cvssScore", "affectedAssets", "cveIds", "cweIds", "capecIds"),
    *("exploitAvailable", "cisaKev", "evidence", "attackChainPath", "solution"),
    *("targetRepo", "targetBranch"),
)
_PROGRESS = ("status", "agentSessionId", "agentNotes")
_PUBLISHED = ("fixBranch", "prUrl", "fileChanges")  # sent only when set, so theirs are not wiped
# This marks a row as ours, even when the answer that gave its id was lost.
_MARK = "\n\nCypherFix remediation {key} of project {project}"
_MARKED = re.compile(_MARK.format(key=r"(\w+)", project=r"(\S+)") + r"\Z")


class _OutgoingRow(Struct, frozen=True):
    content: Json
    progress: Json

    @classmethod
    def of(cls, row: Json) -> "_OutgoingRow":
        """From our own row."""
        row = _without_nul(row)
        mark = _MARK.format(key=row["id"], project=row["projectId"])
        content = {name: row[name] for name in _CONTENT}
        progress = {name: row[name] for name in _PROGRESS}
        progress |= {name: row[name] for name in _PUBLISHED if row[name]}
        if row["prUrl"]:
            progress["prStatus"] = row["prStatus"]
        return cls(content | {"description": row["description"] + mark}, progress)

    @property
    def fingerprints(self) -> dict[str, str]:
        return {
            "content": fingerprint(json.encode(self.content)),
            "progress": fingerprint(json.encode(self.progress)),
        }


class RowSync:
    """One sync. It reads RedAmon's rows first, so that it overwrites nobody's decision."""

    def __init__(self, context: Context, webapp: Webapp) -> None:
        self._context = context
        self._store = context.store
        self._webapp = webapp
        listed = webapp.call("GET", _ROWS, gives=list[Json], projectId=context.project.id)
        self._theirs = {row["id"]: row for row in listed}
        with self._store.transaction():
            self._ours = {one.remediation.id: one for one in self._store.remediations.all()}
            self._links = self._store.redamon_rows.all()
            self._pair()
            for key, link in self._links.items():
                if key in self._ours:
                    self._take_status(self._ours[key], link)

    def adopt(self) -> None:
        """Makes remediations of the rows that RedAmon's own triage, or a person, made there."""
        default = self._context.preferences.default_repo
        paired = {link.their_id: key for key, link in self._links.items() if key in self._ours}
        with self._store.transaction():
            for their_id, row in self._theirs.items():
                if key := paired.get(their_id):
                    is_loose = not self._ours[key].remediation.repository
                    if default and is_loose and self._links[key].is_theirs:
                        self._store.remediations.edit(key, {"repository": default})
                elif not _marked_id(row, self._context.project.id):
                    self._adopt(row)

    def write(self, ids: Collection[str] | None) -> None:
        remediations = self._store.remediations
        chosen = remediations.all() if ids is None else remediations.get(ids)
        for row in remediation_rows(self._context, chosen):
            self._write(row["id"], _OutgoingRow.of(row))
        if ids is None:
            for key in self._links.keys() - {one.remediation.id for one in chosen}:
                if not self._links[key].is_theirs:
                    self._delete(self._links[key])
                self._store.redamon_rows.forget([key])

    def _pair(self) -> None:
        for their_id, row in self._theirs.items():
            key = _marked_id(row, self._context.project.id)
            link = self._links.get(key or "")
            if key and key in self._ours and not (link and link.their_id in self._theirs):
                self._keep(key, RedAmonRow(their_id=their_id, status=Status.PENDING))

    def _take_status(self, ours: Tracked, link: RedAmonRow) -> None:
        row = self._theirs.get(link.their_id)
        if row is None:
            if link.is_theirs and ours.status is Status.PENDING:
                review.set_status(self._context, ours, Status.DISMISSED, "deleted in RedAmon")
        elif row["status"] != link.status:
            status = _status_after(row["status"], ours)
            # Only the end of a standing rule opens what it set aside.
            if status is not ours.status and (status.is_closed or not ours.is_set_aside):
                review.set_status(self._context, ours, status, row.get("agentNotes") or "")
            self._keep(ours.remediation.id, replace(link, status=row["status"], progress=""))

    def _adopt(self, row: Json) -> None:
        fields = {name: value for name, value in row.items() if value is not None}
        if row["status"] == Status.IN_PROGRESS:  # left so by an agent that we replaced
            fields |= {"status": Status.PENDING, "agentSessionId": ""}
        try:
            tracked = editing.create(self._context, fields)
        except InputError as error:
            self._context.tell(f"Left RedAmon's row {row['id']} alone: {error}")
        else:
            link = RedAmonRow(their_id=row["id"], status=row["status"], is_theirs=True)
            self._keep(tracked.remediation.id, link)

    def _write(self, key: str, wanted: _OutgoingRow) -> None:
        link, prints = self._links.get(key), wanted.fingerprints
        is_there = link is not None and link.their_id in self._theirs
        if link and link.is_theirs:
            prints["content"] = link.content
            if not is_there:
                return
        if not link or not is_there:
            self._create(key, wanted)
            return
        is_stale = link.content != prints["content"] and not self._rewrite(link, wanted.content)
        # Later releases let nobody rewrite a row. One that is being worked on must keep its id.
        if is_stale and wanted.progress["status"] == Status.PENDING:
            self._delete(link)
            self._create(key, wanted)
        elif link != replace(link, **prints):
            row = self._send_progress(link, wanted.progress)
            self._keep(key, replace(link, status=row["status"], **prints))

    def _create(self, key: str, wanted: _OutgoingRow) -> None:
        body = {"projectId": self._context.project.id} | wanted.content | wanted.progress
        row = self._webapp.call("POST", _ROWS, gives=Json, body=body)
        link = RedAmonRow(their_id=row["id"], status=row["status"])
        self._keep(key, replace(link, **wanted.fingerprints))

    def _rewrite(self, link: RedAmonRow, content: Json) -> bool:
        with suppress(RejectedFieldError):
            self._put(link, content)
            return True
        return False

    def _send_progress(self, link: RedAmonRow, progress: Json) -> Json:
        if (row := self._theirs[link.their_id]) == row | progress:
            return row
        try:
            return self._put(link, progress)
        except RejectedFieldError:
            if progress["status"] != Status.CODE_REVIEW:  # which later releases do not have
                raise
            return self._put(link, progress | {"status": Status.PENDING})

    def _put(self, link: RedAmonRow, fields: Json) -> Json:
        return self._webapp.call("PUT", _ROWS, link.their_id, gives=Json, body=fields)

    def _delete(self, link: RedAmonRow) -> None:
        with suppress(AbsentError):
            self._webapp.call("DELETE", _ROWS, link.their_id, gives=Json)

    def _keep(self, key: str, link: RedAmonRow) -> None:
        self._links[key] = link
        self._store.redamon_rows.save(key, link)


def _status_after(theirs: str, ours: Tracked) -> Status:
    """What becomes of our status when RedAmon's has changed to this."""
    if theirs in (Status.DISMISSED, Status.RESOLVED):
        return Status(theirs)
    if theirs == Status.PENDING and ours.status is not Status.IN_PROGRESS:
        return ours.open_status
    if theirs in (Status.NO_FIX, Status.PR_CREATED) and ours.status is Status.PENDING:
        return Status(theirs)
    return ours.status


def _marked_id(theirs: Json, project_id: str) -> str | None:
    """Our id, if we made the row for this project and not for one that it was copied from."""
    mark = _MARKED.search(str(theirs.get("description")))
    return mark[1] if mark and mark[2] == project_id else None


def _without_nul(row: Json) -> Json:
    """RedAmon's database cannot hold one."""
    escaped = re.sub(rb"(\\\\)|\\u0000", rb"\1", json.encode(row))
    return json.decode(escaped, type=Json)
