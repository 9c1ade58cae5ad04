"""The XML report of OpenVAS (Greenbone), as downloaded or as GMP's `get_reports` answers."""

import re
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.prose import note
from cypherfix_core.records.findings import Severity
from cypherfix_core.reports.formats.openvas_results import TOOL, Result, number_of, reading
from cypherfix_core.reports.interface import Gap, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp

NAME = "openvas_xml"
LABEL = "OpenVAS XML"
MARKS: tuple[str, ...] = ("<scan_run_status>", "<nvt oid=")

_ANSWERS = ("get_reports_response", "get_results_response")
_PORT = re.compile(r"(\d{1,5})/(\w++)")  # "443/tcp", or once "https (443/tcp)"
_DEFAULT_QOD = 70
_CRITICAL = 9
_LEVELS = dict(zip("glmhc", Severity, strict=True))  # g is for Log
# The words of a filter that order or decorate the results. Any other may hide some.
_HARMLESS = {"apply_overrides", "autofp", "notes", "overrides", "result_hosts_only", "timezone"}
_HARMLESS |= {"sort", "sort-reverse", "rows", "first", "levels", "min_qod", "delta_states"}
_HARMLESS |= {"ignore_pagination", "details", "notes_details", "overrides_details"}


def recognises(document: Document) -> bool:
    tag = document.tag
    return tag in _ANSWERS or (tag == "report" and any(mark in document.text for mark in MARKS))


def read(document: Document) -> Reading:
    root = document.parse_xml()
    if not root.get("status", "200").startswith("2"):
        raise InputError(f"the server answered {root.get('status_text')!r}; ask for it again")
    results: list[Result] = []
    scans: list[Scan] = []
    gone, notes, gaps = [], [], []
    for report in _reports(root):
        # Not `iter`: a result holds others, in its detection, notes and overrides.
        entries = report.findall("results/result") + report.findall("result")
        gone += [_text(entry, "name") for entry in entries if _text(entry, "delta") == "gone"]
        own = [_result(entry) for entry in entries if _text(entry, "delta") != "gone"]
        gap = _gap(report, len(entries))
        is_unfinished = _text(report, "scan_run_status") not in ("", "Done")
        if is_unfinished and not entries:
            raise InputError(f"{gap}, and has no results; run it again")
        if is_unfinished or _matching(report) > len(entries):
            gaps.append(Gap(f"{gap}, so this report resolves nothing"))
        elif gap:
            notes.append(gap)
        results += own
        scans += _scans(report, own, bool(gap))
    whole = reading(results, scans, notes + note("result", "set aside, gone since", gone))
    return replace(whole, results=whole.results + len(gone), gaps=gaps)


def _reports(root: Element) -> list[Element]:
    """A download wraps the report in another `report`, and GMP wraps that once more."""
    return [report for report in root.iter("report") if report.find("results") is not None] or [
        next(reversed(root.findall("report")), root)
    ]


def _matching(report: Element) -> float:
    return number_of(_text(report, "result_count/filtered")) or 0


def _gap(report: Element, listed: int) -> str:
    """Why a finding could be absent from this report without being fixed."""
    if (status := _text(report, "scan_run_status")) != "Done":
        return f"the scan's status is {status or 'not given'}"
    if report.get("type") == "delta" or report.find("delta") is not None:
        return "it compares two scans"
    if (matching := _matching(report)) > listed:
        return f"it holds {listed} of {matching:.0f} results (export it with rows=-1)"
    terms = _terms(report)
    is_strict = (number_of(terms.get("min_qod")) or 0) > _DEFAULT_QOD
    if terms.keys() - _HARMLESS or is_strict:
        return "its filter hides results"
    return ""


def _terms(report: Element) -> dict[str, str]:
    filters = _text(report, "filters/term") or _text(report, "filters")
    return dict(word.partition("=")[::2] for word in filters.split())


def _hidden(report: Element, results: list[Result]) -> set[Severity]:
    """Since 2025 `h` ends below a score of 9. Only a result above that shows an older server."""
    if not (levels := _terms(report).get("levels")):
        return set()
    if "h" in levels and any((result.score or 0) >= _CRITICAL for result in results):
        levels += "c"
    return {severity for letter, severity in _LEVELS.items() if letter not in levels}


def _scans(report: Element, results: list[Result], is_partial: bool) -> Iterator[Scan]:
    at = parse_timestamp(_text(report, "scan_end") or _text(report, "scan_start"))
    subjects = {result.subject for result in results}
    if not any(result.oid.startswith("CVE-") for result in results):
        subjects |= {_text(host, "ip") for host in report.findall("host")}
    troubled = {_text(error, "host") for error in report.findall("errors/error")}
    troubled |= {result.subject for result in results if result.threat == "Error"}
    hidden = _hidden(report, results)
    for subject in sorted(subjects - {""}):
        has_failed = subject in troubled
        yield Scan(
            tool=TOOL,
            subject=subject,
            at=at,
            is_partial=is_partial or has_failed,
            has_failed=has_failed,
            hidden=hidden,
        )


def _result(entry: Element) -> Result:
    nvt, host = _child(entry, "nvt"), _child(entry, "host")
    tags, solution = _tags(nvt.findtext("tags") or ""), _child(nvt, "solution")
    port = _PORT.search(_text(entry, "port"))
    threat, score = _rating(entry, nvt)
    cves = [ref.get("id", "") for ref in nvt.iter("ref") if ref.get("type", "").lower() == "cve"]
    return Result(
        ip=(host.text or "").strip(),
        hostname=_text(host, "hostname"),
        port=int(port[1]) if port else None,
        protocol=port[2] if port else "",
        oid=nvt.get("oid", ""),
        name=" ".join((_text(nvt, "name") or _text(entry, "name")).split()),
        threat=threat,
        score=score,
        quality=number_of(_text(_child(entry, "qod"), "value")) or 0,
        cves=" ".join((*cves, _text(nvt, "cve"))),
        product=_product(entry, nvt),
        summary=tags.get("summary", ""),
        impact=tags.get("impact", ""),
        solution=_unwrapped(solution.text or "") or tags.get("solution", ""),
        solution_type=solution.get("type") or tags.get("solution_type", ""),
        output=_text(entry, "description"),
    )


def _rating(entry: Element, nvt: Element) -> tuple[str, float | None]:
    """An active override counts even if the report was exported without applying it."""
    threat, score = _text(entry, "threat"), _text(entry, "severity")
    is_applied = _text(entry, "original_severity") not in ("", score)
    for override in () if is_applied else _child(entry, "overrides"):
        new_threat, new_score = _text(override, "new_threat"), _text(override, "new_severity")
        if _text(override, "active") != "0" and (new_threat or new_score):
            return new_threat, number_of(new_score)
    return threat, number_of(score if score or threat else _text(nvt, "cvss_base"))


def _product(entry: Element, nvt: Element) -> str:
    for detail in _child(entry, "detection").iter("detail"):
        if _text(detail, "name") == "product":
            return _text(detail, "value")
    return _child(nvt, "cpe").get("id", "")


@lru_cache(4096)
def _tags(text: str) -> dict[str, str]:
    pairs = (tag.partition("=") for tag in text.split("|"))
    return {name.strip(): _unwrapped(value) for name, _, value in pairs}


def _unwrapped(text: str) -> str:
    """The feed's texts are wrapped and indented as source code."""
    return "\n\n".join(" ".join(part.split()) for part in re.split(r"\n[ \t]*+\n", text.strip()))


def _child(element: Element, name: str) -> Element:
    child = element.find(name)
    return Element(name) if child is None else child


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()
