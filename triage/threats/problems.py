"""Finds the records that OSV ties together as aliases."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from datetime import date

from msgspec import Struct

from cypherfix_core.records.threats import Advisory
from triage.threats import limits
from triage.threats.cache import Cache


class Problem(Struct, frozen=True):
    names: Sequence[str]
    records: Sequence[Advisory]
    as_of: date


def problems_named(names: Set[str], cache: Cache) -> dict[str, Problem]:
    """By each of their names. Aliases hold in both directions, and through one another."""
    records: dict[str, Advisory] = {}
    asked, wanted = set[str](), set(names)
    for _ in range(limits.MOST_NAMES):
        asked |= wanted
        found = cache.advisories(wanted)
        records |= {one.id: one for one in found}
        if not (wanted := {name for one in found for name in (one.id, *one.aliases)} - asked):
            break
    naming = defaultdict[str, list[Advisory]](list)
    for record in records.values():
        for name in (record.id, *record.aliases):
            naming[name].append(record)
    problems: dict[str, Problem] = {}
    for name in naming:
        if name not in problems:
            problems |= _tied_to(name, naming)
    return problems


def _tied_to(name: str, naming: Mapping[str, Sequence[Advisory]]) -> dict[str, Problem]:
    names, waiting, records = {name}, [name], {}
    while waiting:
        for record in naming[waiting.pop()]:
            if record.id not in records:
                records[record.id] = record
                waiting += (new := {record.id, *record.aliases} - names)
                names |= new
    as_of = max(record.as_of for record in records.values())
    if len(names) > limits.MOST_NAMES:
        return {one: Problem((), [records[one]] if one in records else (), as_of) for one in names}
    return dict.fromkeys(names, Problem(sorted(names), list(records.values()), as_of))
