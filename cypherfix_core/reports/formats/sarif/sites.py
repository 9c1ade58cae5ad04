"""SARIF results that were seen at an address, and not in a file.

ZAP's and Nuclei's are put back into those tools' own form, so that each means the same in both.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.addresses import parse_address
from cypherfix_core.host_checks import HostCheck, cves_in, issue_of, named_weakness
from cypherfix_core.records.findings import Severity
from cypherfix_core.reports.formats import nuclei, zap
from cypherfix_core.reports.formats.sarif.rules import Described, plain
from cypherfix_core.reports.formats.sarif.schema import Result
from cypherfix_core.reports.interface import Observation
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.hosts import asset_of, merged, signals_of

_URL = re.compile(r"https?://", re.IGNORECASE)
_FOUND_ON = re.compile(r" found on (\S++)")
_ZAP_RISKS = {Severity.INFO: "0", Severity.LOW: "1", Severity.MEDIUM: "2", Severity.HIGH: "3"}


class Sighting(Struct, frozen=True):
    address: str
    seen: Observation  # as if it were in a file
    result: Result
    described: Described

    @property
    def method(self) -> str:
        return (self.result.web_request and self.result.web_request.method) or ""


def address_of(result: Result, seen: Observation) -> str:
    """Empty for a result in a file, even one that is linked by its URL."""
    if seen.tool == nuclei.NAME:  # its location is the template's file, or a path without a host
        notes = (plain(location.message) for location in result.locations or ())
        named = _FOUND_ON.findall(seen.description)
        return next(filter(None, (_text(result.properties, "target"), *notes, *named)), "")
    if result.web_request and result.web_request.target:
        return result.web_request.target
    place = seen.place
    is_site = place and _URL.match(place.path) and (seen.tool == zap.NAME or not place.line)
    return place.path if place and is_site and not place.root else ""


def observe(tool: str, sightings: Sequence[Sighting]) -> Sequence[Observation]:
    if not sightings:
        return ()
    if tool == nuclei.NAME:
        return nuclei.read(_document(list(map(_as_nuclei, sightings)))).observations
    if tool == zap.NAME:
        return zap.read(_document(_as_zap(sightings))).observations
    return merged(map(_observe, sightings))


def _observe(sighting: Sighting) -> Observation:
    seen, address = sighting.seen, parse_address(sighting.address)
    cves = cves_in(seen.rule)
    problem = issue_of(
        HostCheck(
            source=seen.tool,
            rule=seen.rule,
            tags=(named_weakness(seen.title),),
            cwes=seen.cwes,
            has_cves=bool(cves),
            is_at_url=True,
            is_info=seen.severity is Severity.INFO,
        )
    )
    asset = asset_of(problem, address, method=sighting.method)
    return replace(
        seen,
        kind=problem.kind,
        place=None,
        subject=address.origin or address.host,
        advisories=cves,
        weakness=problem.weakness,
        assets=(asset,),
        detail=asset.name,
        evidence=f"Seen at {address.url}",
        signals=signals_of(problem, asset),
    )


def _as_nuclei(sighting: Sighting) -> dict[str, object]:
    seen, result, rule = sighting.seen, sighting.result, sighting.described.rule
    info = {
        "name": rule.name or plain(rule.short_description),
        "severity": Severity.INFO if result.level == "none" else seen.severity,
        "tags": sorted(sighting.described.tags),
        "description": plain(rule.full_description),
        "classification": {"cwe-id": seen.cwes},
    }
    return {
        "template-id": seen.rule,
        "matcher-name": _text(result.properties, "matcher"),
        "matched-at": sighting.address,
        "host": parse_address(sighting.address).origin,
        "info": info,
    }


def _as_zap(sightings: Sequence[Sighting]) -> dict[str, object]:
    alike = defaultdict(list)
    for one in sightings:
        alike[parse_address(one.address).origin, one.seen.rule, one.seen.title].append(one)
    sites = defaultdict(list)
    for (origin, rule, title), its in alike.items():
        seen, described = its[0].seen, its[0].described
        alert = {
            "pluginid": rule,
            "alert": title,
            "riskcode": _ZAP_RISKS.get(seen.severity or Severity.MEDIUM, "3"),
            "desc": plain(described.rule.full_description),
            "solution": _text((described.rule.properties or {}).get("solution"), "text"),
            "cweid": next(iter(seen.cwes), "").removeprefix("CWE-"),
            "instances": list(map(_as_instance, its)),
        }
        sites[origin].append(alert)
    return {"site": [{"@name": origin, "alerts": alerts} for origin, alerts in sites.items()]}


def _as_instance(sighting: Sighting) -> dict[str, str]:
    attacks = (_text(location.properties, "attack") for location in sighting.result.locations or ())
    return {"uri": sighting.address, "method": sighting.method, "attack": "".join(attacks)}


def _document(report: object) -> Document:
    return Document(msgspec.json.encode(report))


def _text(properties: object, key: str) -> str:
    value = properties.get(key) if isinstance(properties, dict) else None
    return value if isinstance(value, str) else ""
