"""SARIF 2.1.0, from any tool."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.prose import note, set_aside_notes
from cypherfix_core.records.findings import Kind
from cypherfix_core.reports.formats.sarif import sites
from cypherfix_core.reports.formats.sarif.advisories import as_advisories, is_about_a_licence
from cypherfix_core.reports.formats.sarif.fixes import fix_in
from cypherfix_core.reports.formats.sarif.packages import Clues
from cypherfix_core.reports.formats.sarif.places import Places
from cypherfix_core.reports.formats.sarif.rules import (
    Described,
    Rules,
    find_cwes,
    find_severity,
    plain,
    render,
)
from cypherfix_core.reports.formats.sarif.runs import (
    complaints_in,
    has_failed,
    image_of,
    scans_of,
    subject_of,
    tool_of,
)
from cypherfix_core.reports.formats.sarif.schema import Log, Result, Run, Version
from cypherfix_core.reports.interface import Gap, Observation, Reading
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.secrets import secret_in
from cypherfix_core.reports.vocabulary import leaks
from cypherfix_core.reports.vocabulary.bandit_rules import CWES, TITLES, split_message
from cypherfix_core.weaknesses import is_about_a_secret

NAME = "sarif"
LABEL = "SARIF"
MARKS: tuple[str, ...] = ('"runs"', "sarif-2.1", "sarif-schema")

_OURSELVES = "cypherfix"
_SECRET_SCANNERS = ("gitleaks", "trufflehog", "detect-secrets", "ggshield")  # snippet = value


def recognises(document: Document) -> bool:
    keys = document.keys
    is_sarif = "runs" in keys and (keys & {"version", "$schema"} or '"driver"' in document.text)
    return bool(is_sarif) and not _is_our_own(document)


def read(document: Document) -> Reading:
    if not document.parse(Version).version.startswith("2.1"):
        raise InputError("its version is not 2.1.0; have the scanner write that version")
    runs = document.parse(Log).runs
    if runs is None:
        raise InputError("`runs` is null, so the scan failed; run the scanner again")
    runs = [run for run in runs if tool_of(run) != _OURSELVES]
    results = sum(len(run.results or ()) for run in runs)
    observations, notes, scans, gaps = [], [], [], []
    set_aside = Counter[str]()
    for run in runs:
        tool, observer = tool_of(run), _Observer(run)
        errors = [str(one) for one in complaints_in(run, observer.places) if one.is_error]
        if has_failed(run):
            cause = f" ({errors[0]})" if errors else ""
            if not results:
                raise InputError(f"the {tool} scan failed{cause}; run the scanner again")
            gaps.append(Gap(f"the {tool} scan failed{cause}, so its results may be incomplete"))
        else:
            notes += note("error", f"from {tool}", errors)
        reasons = [(observer.why_set_aside(result), result) for result in run.results or ()]
        set_aside.update(reason for reason, _ in reasons if reason)
        seen = observer.observe(result for reason, result in reasons if not reason)
        observations += seen
        scans += scans_of(run, observer.places, seen)
    notes += set_aside_notes("result", set_aside)
    return Reading(results, observations, notes, scans, gaps=gaps)


def failures_in(run: Run) -> list[Observation]:
    """The suppressed ones too."""
    observer = _Observer(run)
    results = (
        one for one in run.results or () if observer.why_set_aside(one) in (None, "suppressed")
    )
    return observer.observe(results)


def _is_our_own(document: Document) -> bool:
    """A folder of reports may hold the last triage's output, which no scanner saw."""
    if '"CypherFix"' not in document.text:
        return False
    try:
        runs = document.parse(Log).runs or ()
    except InputError:
        return False  # `read` says what is wrong
    return {tool_of(run) for run in runs} == {_OURSELVES}


def _why_set_aside(result: Result, tool: str) -> str | None:
    # Nuclei takes "open" to mean not yet fixed; the standard means undecided.
    if (result.kind or "fail").lower() != "fail" and (tool, result.kind) != ("nuclei", "open"):
        return "not a failure"
    if result.baseline_state == "absent":
        return "gone since the baseline"
    if any(entry.status in (None, "accepted") for entry in result.suppressions or ()):
        return "suppressed"
    return None


class _Observer:
    """Reads the results of one run."""

    def __init__(self, run: Run) -> None:
        self.places = Places(run)
        self._run = run
        self._rules = Rules(run)
        self._tool, self._subject, self._image = tool_of(run), subject_of(run), image_of(run)
        self._file_properties = {
            self.places.path_of(one.location): one.properties
            for one in run.artifacts or ()
            if one.properties
        }

    def why_set_aside(self, result: Result) -> str | None:
        if is_about_a_licence(self._rules.find(result)):
            return "about a licence"
        return _why_set_aside(result, self._tool)

    def observe(self, results: Iterable[Result]) -> list[Observation]:
        in_files, on_sites = [], []
        for result in results:
            described = self._rules.find(result)
            message = render(result.message, described)
            seen = self._as_written(result, described, message)
            if address := sites.address_of(result, seen):
                on_sites.append(sites.Sighting(address, seen, result, described))
            else:
                path = seen.place.path if seen.place else ""
                properties = self._file_properties.get(path, {})
                clues = Clues(result, described.rule, message, path, properties)
                advisories = as_advisories(seen, clues, self._image)
                in_files += advisories or [_in_code(seen, result, described)]
        return [*in_files, *sites.observe(self._tool, on_sites)]

    def _as_written(self, result: Result, described: Described, message: str) -> Observation:
        tool, rule = self._tool, described.rule
        rule_id = result.rule_id or rule.id or "unnamed"
        message, secret = split_message(rule_id, message)
        place, origin = self.places.find(result.locations)
        cwes = described.cwes + find_cwes(result.properties, result.taxa or ())
        if not cwes and tool == "bandit" and rule_id in CWES:
            cwes = (CWES[rule_id],)
        summary = (tool == "bandit" and TITLES.get(rule_id)) or plain(rule.short_description)
        return Observation(
            kind=Kind.CODE,
            tool=tool,
            rule=rule_id,
            title=summary if summary and not summary.endswith(rule_id) else message or rule_id,
            severity=find_severity(result, described),
            place=place,
            origin=origin,
            subject=self._subject,
            secret=secret,
            description=message or plain(rule.full_description),
            fix=fix_in(result, place, self._run, tool, self.places),
            cwes=tuple(dict.fromkeys(cwes)),
            confidence=described.confidence,
        )


def _in_code(seen: Observation, result: Result, described: Described) -> Observation:
    if seen.tool in _SECRET_SCANNERS:
        return _as_leak(seen, result)
    is_tagged = not described.tags.isdisjoint(("secret", "secrets"))
    if is_tagged or is_about_a_secret(seen.tool, seen.rule, seen.cwes):
        return _as_secret(seen, described)
    return seen


def _as_secret(seen: Observation, described: Described) -> Observation:
    secret = seen.secret
    if secret is None and seen.place and seen.place.fragment:
        secret = secret_in(seen.place.fragment)
    if seen.tool == "semgrep":  # it may have put the value into its message
        name = seen.rule.rpartition(".")[2]
        description = plain(described.rule.full_description)
        seen = replace(seen, title=f"Leaked secret: {name}", description=description)
    return replace(seen, kind=Kind.SECRET, secret=secret)


def _as_leak(seen: Observation, result: Result) -> Observation:
    if not (place := seen.place):
        return replace(seen, kind=Kind.SECRET)
    leak = leaks.Leak(
        rule=seen.rule,
        value=leaks.value_of(place.fragment or "\n".join(place.snippet.values())),
        path=place.path,
        line=place.line,
        end_line=place.end_line,
        commit=str((result.partial_fingerprints or {}).get("commitSha", "")),
        origin=seen.origin,
    )
    found = leaks.observe_one(seen.tool, leak)
    return replace(found, severity=seen.severity, subject=found.subject or seen.subject)
