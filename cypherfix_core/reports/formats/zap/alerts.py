"""Observations from a ZAP alert: one for each place attacked, or one for the whole site."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from msgspec.structs import replace

from cypherfix_core.addresses import parse_address
from cypherfix_core.host_checks import HostCheck, cves_in, issue_of, named_weakness
from cypherfix_core.records.findings import Kind, Package, Severity
from cypherfix_core.reports.formats.zap.schema import Alert
from cypherfix_core.reports.interface import Observation
from cypherfix_core.reports.vocabulary.hosts import asset_of, paragraphs, signals_of
from cypherfix_core.reports.vocabulary.ratings import cwes_in

TOOL = "zap"

_PLACES_SHOWN = 10
_LONGEST_NAME = 200
_RISKS = {"0": Severity.INFO, "1": Severity.LOW, "2": Severity.MEDIUM, "3": Severity.HIGH}
_LIBRARY_RULE = "10003"
_LIBRARY = re.compile(r"identified library (\S{1,100}), version (\S{1,50}) is vulnerable")
# These rules also report a header that is present and malformed, under another title and number.
_HEADERS = {
    "10016": "X-XSS-Protection",
    "10020": "X-Frame-Options",
    "10021": "X-Content-Type-Options",
    "10035": "Strict-Transport-Security",
    "10038": "Content-Security-Policy",
    "10063": "Permissions-Policy",
}
_ABSENT = re.compile(r"^Missing Anti|(?:Header Missing|Not Set|Not Enabled)$", re.IGNORECASE)
# Only the tags that ZAP adds are removed: its advice also quotes `<script>` and `<meta>`.
_BREAK = re.compile(r"</?p>|<br ?/?>", re.IGNORECASE)


def attacks_on(origin: str) -> str:
    """The subject of the active scan, of which a baseline scan of the site says nothing."""
    return f"{origin} (active scan)"


def observe(alert: Alert, origin: str) -> Iterator[Observation]:
    places = {
        (each.method or "", parse_address(each.uri or origin), each.param or "")
        for each in alert.seen
    }
    is_attack = any(instance.attack for instance in alert.seen)
    library = _library(alert)
    cves = _cves(alert)
    check = _check(alert, is_attack, bool(cves), library is not None)
    problem = issue_of(check)
    asset = asset_of(problem, parse_address(origin))
    names = sorted(f"{m} {at.url}{name and f' ({name})'}".strip() for m, at, name in places)
    more = f"\nand {len(names) - _PLACES_SHOWN} more" if len(names) > _PLACES_SHOWN else ""
    on_site = Observation(
        kind=problem.kind,
        tool=TOOL,
        rule=str(alert.reference or alert.pluginid or _slug(alert.title)),
        title=alert.title,
        severity=_RISKS.get(str(alert.riskcode)),
        subject=attacks_on(origin) if is_attack else origin,
        package=library if problem.kind is Kind.TECHNOLOGY else None,
        description=_plain(alert.desc),
        solution=_plain(alert.solution),
        advisories=cves,
        cwes=check.cwes,
        weakness=problem.weakness,
        assets=(asset,),
        detail=library.version if library else "",
        evidence="\n".join(f"Seen at {name}" for name in islice(names, _PLACES_SHOWN)) + more,
        signals=signals_of(problem, asset),
    )
    if problem.kind is not Kind.ENDPOINT:
        yield on_site
        return
    injected = issue_of(replace(check, is_injectable=is_attack and bool(check.tags[0])))
    for method, address, parameter in sorted(places, key=str):
        asset = asset_of(problem, address, method=method)
        yield replace(
            on_site,
            assets=(asset,),
            detail=f"{asset.name} {parameter}",
            evidence=f"Seen at {asset.name}" + (parameter and f"\nParameter: {parameter}"),
            signals=signals_of(injected if parameter else problem, asset),
        )


def _check(alert: Alert, is_attack: bool, has_cves: bool, has_library: bool) -> HostCheck:
    plugin, title = str(alert.pluginid), alert.title
    is_info = str(alert.riskcode) == "0"
    is_absent = alert.reference == f"{plugin}-1" or _ABSENT.search(title)
    weakness = "" if is_info else named_weakness(title)
    return HostCheck(
        source=TOOL,
        rule=_slug(f"{plugin} {title}"),  # one plugin reports different problems
        tags=(weakness,),
        cwes=tuple(cwe for cwe in cwes_in(alert.cweid) if cwe != "CWE-0"),
        missing_header=_HEADERS.get(plugin, "") if is_absent else "",
        has_cves=has_cves,
        has_technology=has_library,
        is_at_url=True,
        is_info=is_info,
        # What a passive rule sees on one page it sees on most, and one change clears them all.
        is_setting=not (is_attack or is_info or weakness or has_cves),
        is_dast=is_attack and not is_info,
    )


def _slug(text: str) -> str:
    return "-".join(re.findall(r"\w+", text[:_LONGEST_NAME].lower()))


def _library(alert: Alert) -> Package | None:
    match = str(alert.pluginid) == _LIBRARY_RULE and _LIBRARY.search(
        f"{alert.desc} {alert.otherinfo}"
    )
    return Package("", match[1], match[2]) if match else None


def _cves(alert: Alert) -> tuple[str, ...]:
    listed = alert.otherinfo if str(alert.pluginid) == _LIBRARY_RULE else ""
    return cves_in(paragraphs(alert.title, listed, *(tag.tag for tag in alert.tags or ())))


@lru_cache(1024)
def _plain(text: str | None) -> str:
    return html.unescape(paragraphs(*_BREAK.split(text or "")))
