"""ZAP's traditional reports, in JSON and XML, with or without requests and responses."""

from datetime import datetime
from email.utils import parsedate_to_datetime

from cypherfix_core.addresses import parse_address
from cypherfix_core.prose import note
from cypherfix_core.reports.formats.zap.alerts import TOOL, attacks_on, observe
from cypherfix_core.reports.formats.zap.schema import ROOT, Report, parse
from cypherfix_core.reports.interface import Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.hosts import merged
from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp

NAME = "zap"
LABEL = "ZAP"
MARKS: tuple[str, ...] = (f"<{ROOT}", '"@generated"', '"riskdesc"')

_FALSE_POSITIVE = "0"  # a confidence


def recognises(document: Document) -> bool:
    if document.tag:
        return document.tag == ROOT
    keys = document.keys
    return "site" in keys and ("@generated" in keys or "@version" in keys)


def read(document: Document) -> Reading:
    report = parse(document)
    results, dismissed = 0, []
    observations: list[Observation] = []
    subjects = set()
    for site in report.sites:
        address = parse_address(site.name or site.host or "")
        origin = address.origin or address.host
        subjects.add(origin)
        for alert in site.alerts or ():
            results += 1
            # Only an attack in the report shows that this was more than a baseline scan.
            if any(instance.attack for instance in alert.seen):
                subjects.add(attacks_on(origin))
            if str(alert.confidence).strip() == _FALSE_POSITIVE:
                dismissed.append(alert.title)
            else:
                observations += observe(alert, origin)
    at = _moment(report)
    scans = [Scan(tool=TOOL, subject=subject, at=at) for subject in sorted(subjects) if subject]
    notes = note("alert", "set aside, marked as a false positive", dismissed)
    return Reading(results, merged(observations), notes, scans)


def _moment(report: Report) -> datetime | None:
    """`generated` is in the scanning machine's language and has no time zone."""
    try:
        return parse_timestamp(
            report.created or parsedate_to_datetime(report.generated or "").isoformat()
        )
    except (ValueError, OverflowError):
        return None
