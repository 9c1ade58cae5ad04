"""Threat data for a triage, which never fetches it, and the update that does."""

from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from msgspec import Struct

from cypherfix.service.context import Context
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.threats import EPSS, KEV, LABELS, OSV, Feed
from cypherfix_core.waiting import waiting
from triage.threats.cache import ThreatCache
from triage.threats.osv import is_id
from triage.threats.view import Threats as Threats


class Updated(Struct, frozen=True):
    threats: Threats
    changed: int  # findings
    notes: list[str]
    failures: list[str]


def load(context: Context, feeds: Sequence[Feed] = ()) -> Threats:
    """`feeds` were among the inputs. An upload is not cached: the cache serves every project."""
    cache = ThreatCache(context.home.threats)
    given = _oldest_first(feed for feed in feeds if feed.scores)
    for feed in () if context.is_server or context.is_read_only else given:
        held = cache.held().get(feed.name)
        if not held or _newness(feed.as_of, len(feed.scores)) > _newness(held.as_of, held.entries):
            cache.save_feed(feed)
    return Threats(cache, given)


def update(context: Context, paths: Sequence[Path]) -> Updated:
    """From the files, or else from the network. Then the project is ranked again."""
    from cypherfix.service import notifications, redamon
    from cypherfix.service.triaging import history
    from triage.threats.fetching import fetch
    from triage.threats.files import read_files

    cache = ThreatCache(context.home.threats)
    if paths:
        gathered = read_files(paths)
    else:
        names = _to_ask_about(context, cache)
        context.tell(f"Fetching KEV, EPSS and OSV's records (advisory ids: {len(names):,})")
        settings = context.environment
        urls = {
            KEV: settings.cypherfix_kev_url,
            EPSS: settings.cypherfix_epss_url,
            OSV: settings.cypherfix_osv_url,
        }
        with waiting("the threat data"):
            gathered = fetch(urls, names)
    saved, notes = [], []
    for feed in _oldest_first(gathered.feeds):
        if cache.save_feed(feed):
            saved.append(feed)
        else:
            notes.append(f"{LABELS[feed.name]} of {feed.as_of}: left out, as newer data is held")
    cache.save_advisories(gathered.advisories)

    threats, changed = Threats(cache, saved), 0

    def prepare(findings: list[Finding]) -> list[Finding]:
        nonlocal changed
        enriched = threats.enrich(findings)
        changed = sum(old != new for old, new in zip(findings, enriched, strict=True))
        return enriched

    redamon.pull(context)
    history.record(context, [], prepare)
    notifications.notify_in_background(context)
    redamon.push(context)
    return Updated(threats, changed, notes, gathered.failures)


def _to_ask_about(context: Context, cache: ThreatCache) -> list[str]:
    """Advisory ids, the least recently fetched first, so that a timed-out update continues."""
    findings = context.store.findings.open()
    names = set(filter(is_id, {name for one in findings for name in one.advisories}))
    asked = {one.id: one.as_of for one in cache.advisories(names)}
    return sorted(names, key=lambda name: (asked.get(name, date.min), name))


def _oldest_first(feeds: Iterable[Feed]) -> list[Feed]:
    """One without a date is taken for the newest. The order in which they came decides nothing."""
    return sorted(
        feeds,
        key=lambda one: (one.as_of or date.max, len(one.scores), sum(one.scores.values())),
    )


def _newness(as_of: date | None, entries: int) -> tuple[date, int]:
    return as_of or date.min, entries
