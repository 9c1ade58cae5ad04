"""How a triage that ran in the background ended."""

from typing import Any

from msgspec import Struct

from cypherfix_core.records.runs import State
from cypherfix_core.records.scans import NotSeen
from cypherfix_core.records.spending import Usage


class InputRead(Struct, frozen=True):
    path: str
    format: str
    results: int
    notes: tuple[str, ...]


class Changed(Struct, frozen=True):
    """A remediation, as it was called when the triage changed it."""

    id: str
    title: str
    repository: str | None


class TriageResult(Struct, frozen=True, kw_only=True):
    remediations: int
    by_severity: dict[str, int]
    open_by_severity: dict[str, int] | None = None  # 0.1.0 did not count them
    by_type: dict[str, int]
    inputs: tuple[InputRead, ...]
    changes: dict[str, int]  # how many remediations are new, reopened, gone and unchanged
    changed: dict[str, tuple[Changed, ...]] = {}  # the first that are new, reopened and gone
    set_aside: int = 0  # findings, by standing rules
    not_seen: tuple[NotSeen, ...] = ()
    notes: tuple[str, ...]  # the age of the threat data, and the files that were passed over
    review: dict[str, Any] | None  # the fields of a `ReviewSummary`
    usage: Usage


class TriageEnded(Struct, frozen=True, tag="triage_ended"):
    """The last in the log of a triage that ran in the background. No listener is given it."""

    state: State
    reason: str = ""
    result: TriageResult | None = None  # when it is done
