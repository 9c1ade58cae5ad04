"""Reads a scanner's SARIF as hits, and as complaints about what it could not scan."""

from collections import defaultdict

from codefix.gate.rescan.scanners.interface import Complaint, ScanError, ScanResult
from cypherfix_core.errors import InputError
from cypherfix_core.masking import mask
from cypherfix_core.records.findings import Severity
from cypherfix_core.reports.formats import sarif
from cypherfix_core.reports.formats.sarif import runs as sarif_runs
from cypherfix_core.reports.formats.sarif.places import Places
from cypherfix_core.reports.formats.sarif.schema import Log
from cypherfix_core.reports.interface import Observation, Place
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.scan import Hit
from cypherfix_core.reports.tying.paths import plain_path
from cypherfix_core.weaknesses import classify
from sandbox.interface import CHECKOUT


def read_scan(content: bytes) -> ScanResult:
    document = Document(content)
    if not sarif.recognises(document):
        raise ScanError("wrote no SARIF to $SARIF or to standard output")
    try:
        return _read(document.parse(Log))
    except InputError as error:
        raise ScanError(f"wrote broken SARIF: {mask(str(error))}") from None


def _read(log: Log) -> ScanResult:
    if not log.runs:
        raise ScanError("wrote SARIF that holds no run")
    hits: defaultdict[str, list[Hit]] = defaultdict(list)
    complaints: list[Complaint] = []
    for run in log.runs:
        said = list(sarif_runs.complaints_in(run, Places(run)))
        errors = [_complaint(one) for one in said if one.is_error]
        general = [error.text for error in errors if not error.path]
        # ESLint calls a run failed for one file that it cannot parse, and has scanned the others.
        if sarif_runs.has_failed(run) and (general or not errors):
            raise ScanError(f"says that it failed ({general[0] if general else 'no cause given'})")
        complaints += map(_complaint, said)
        for seen in sarif.failures_in(run):
            if seen.place:
                hits[_path(seen.place.path)].append(_hit(seen, seen.place))
    return ScanResult(dict(hits), tuple(complaints))


def _complaint(said: sarif_runs.Complaint) -> Complaint:
    return Complaint(_path(said.path), _first_line(said.text).rstrip(":"))


def _hit(seen: Observation, place: Place) -> Hit:
    return Hit(
        rule=seen.rule,
        weakness=classify(seen.tool, seen.rule, seen.cwes),
        severity=seen.severity or Severity.MEDIUM,
        line=place.line,
        end_line=place.end_line,
        code="",
        message=_first_line(seen.title, *filter(None, [seen.secret])),
    )


def _path(written: str) -> str:
    path = plain_path(written)
    is_absolute = written.startswith(("/", "file:"))
    return path.removeprefix(f"{CHECKOUT.name}/") if is_absolute else path


def _first_line(text: str, *secrets: str) -> str:
    return mask(text, secrets).strip().partition("\n")[0]
