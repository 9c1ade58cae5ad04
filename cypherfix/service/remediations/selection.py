"""Picks the remediations that a command is about, and says what it left out."""

from collections import Counter
from collections.abc import Collection, Sequence

from msgspec import Struct

from cypherfix.service.context import Context
from cypherfix_core.errors import InputError, NotFoundError
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.findings import Severity


class Filter(Struct, frozen=True, kw_only=True):
    severity: Severity | None = None  # that, and above
    kev: bool = False
    cwe: str | None = None  # "CWE-89"
    repository: str | None = None
    top: int | None = None

    def why_left_out(self, tracked: Tracked) -> str | None:
        remediation = tracked.remediation
        if tracked.status.is_closed:
            return tracked.status
        if self.repository and remediation.repository != self.repository:
            return "of another repository" if remediation.repository else "tied to no repository"
        if self.severity and remediation.severity.rank < self.severity.rank:
            return f"below {self.severity}"
        if self.kev and not remediation.is_in_kev:
            return "not in CISA KEV"
        if self.cwe and self.cwe not in remediation.cwes:
            return f"without {self.cwe}"
        return None


class Selection(Struct, frozen=True):
    chosen: list[Tracked]
    left_out: Counter[str]

    @property
    def summary(self) -> str:
        total = len(self.chosen) + self.left_out.total()
        if not total:
            return "There are no remediations to fix."
        reasons = ", ".join(f"{count} {reason}" for reason, count in self.left_out.items())
        return f"Selected {len(self.chosen)} of {total}{'; left out ' if reasons else ''}{reasons}."


def select(candidates: Sequence[Tracked], wanted: Filter) -> Selection:
    chosen: list[Tracked] = []
    left_out: Counter[str] = Counter()
    for tracked in candidates:
        if why_left_out := wanted.why_left_out(tracked):
            left_out[why_left_out] += 1
        elif len(chosen) == wanted.top:
            left_out[f"past the top {wanted.top}"] += 1
        else:
            chosen.append(tracked)
    return Selection(chosen, left_out)


def by_ids(context: Context, ids: Sequence[str]) -> list[Tracked]:
    """An id may be shortened for as long as it names one remediation."""
    everything = context.store.remediations.all()
    found = set()
    for text in ids:
        prefix = text.strip().lower().removeprefix("cypherfix/")
        matches = [
            one.remediation.id for one in everything if one.remediation.id.startswith(prefix)
        ]
        targets = [one.remediation.id for one in everything if prefix in one.remediation.merged]
        if targets:
            raise InputError(f"{text}: a model's review merged it into {targets[0]}; use that id")
        if not matches or not prefix:
            raise NotFoundError(
                f"{text}: no such remediation in project {context.project.id}; see `cypherfix list`"
            )
        if len(matches) > 1:
            raise InputError(f"{text}: {len(matches)} remediations start so; give more of the id")
        found.add(matches[0])
    return [tracked for tracked in everything if tracked.remediation.id in found]


def by_whole_ids(context: Context, ids: Collection[str]) -> list[Tracked]:
    """For programs, which do not shorten ids."""
    found = context.store.remediations.get(ids)
    if missing := set(ids) - {tracked.remediation.id for tracked in found}:
        raise NotFoundError(f"{min(missing)}: no such remediation in project {context.project.id}")
    return found


def by_id(context: Context, remediation_id: str) -> Tracked:
    return by_whole_ids(context, [remediation_id])[0]
