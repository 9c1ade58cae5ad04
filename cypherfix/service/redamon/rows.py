"""A remediation as RedAmon's row, and what we read of one."""

import re

from msgspec import Struct, json

from cypherfix.service.redamon.webapp import Json
from cypherfix_core.records.findings import fingerprint

_CONTENT = (
    *("title", "severity", "remediationType", "fixComplexity", "category", "priority"),
    *("estimatedFiles", "cvssScore", "affectedAssets", "cveIds", "cweIds", "capecIds"),
    *("exploitAvailable", "cisaKev", "evidence", "attackChainPath", "solution"),
    *("targetRepo", "targetBranch"),
)
_PROGRESS = ("status", "agentSessionId", "agentNotes")
_PUBLISHED = ("fixBranch", "prUrl", "fileChanges")  # sent only when set, so theirs are not wiped
# By this a row is known for ours even when the answer that gave its id was lost.
_MARK = "\n\nCypherFix remediation {key} of project {project}"
_MARKED = re.compile(_MARK.format(key=r"(\w+)", project=r"(\S+)") + r"\Z")


class Mirrored(Struct, frozen=True):
    content: Json
    progress: Json

    @classmethod
    def of(cls, row: Json) -> "Mirrored":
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


def marked_id(theirs: Json, project_id: str) -> str | None:
    """Our id, if we made the row for this project and not for one that it was copied from."""
    mark = _MARKED.search(str(theirs.get("description")))
    return mark[1] if mark and mark[2] == project_id else None


def _without_nul(row: Json) -> Json:
    """RedAmon's database cannot hold one."""
    escaped = re.sub(rb"(\\\\)|\\u0000", rb"\1", json.encode(row))
    return json.decode(escaped, type=Json)
