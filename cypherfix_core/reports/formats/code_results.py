"""What the readers of code scanners share."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from cypherfix_core.prose import set_aside_notes
from cypherfix_core.records.findings import Kind
from cypherfix_core.reports.interface import Observation, Place, Reading, Scan
from cypherfix_core.reports.secrets import secret_in
from cypherfix_core.weaknesses import Weakness, is_about_a_secret

Outcome = Observation | str  # of one result: what was seen, or why it is set aside


def place_at(
    path: str, line: int | None, end_line: int | None = 0, snippet: Mapping[int, str] | None = None
) -> Place:
    line = max(line or 0, 0)
    return Place(
        path=path, line=line, end_line=line and max(line, end_line or 0), snippet=snippet or {}
    )


def reading_of(
    outcomes: Iterable[Outcome], scans: Sequence[Scan], notes: Sequence[str] = ()
) -> Reading:
    observations, set_aside = [], Counter[str]()
    for outcome in outcomes:
        if isinstance(outcome, str):
            set_aside[outcome] += 1
        else:
            observations.append(_as_secret(outcome) if _is_secret(outcome) else outcome)
    notes = [*notes, *set_aside_notes("result", set_aside)]
    return Reading(len(observations) + set_aside.total(), observations, notes, scans)


def _is_secret(seen: Observation) -> bool:
    if seen.weakness:
        return seen.kind is Kind.CODE and seen.weakness == Weakness.HARDCODED_SECRET
    return seen.kind is Kind.CODE and is_about_a_secret(seen.tool, seen.rule, seen.cwes)


def _as_secret(seen: Observation) -> Observation:
    fragment = seen.place.fragment if seen.place else ""
    return replace(seen, kind=Kind.SECRET, secret=secret_in(fragment) if fragment else None)
