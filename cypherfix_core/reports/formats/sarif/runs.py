"""What a SARIF run says of itself: its tool, what it covered, and whether it went well."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from cypherfix_core.reports.formats.sarif.places import Places
from cypherfix_core.reports.formats.sarif.rules import plain
from cypherfix_core.reports.formats.sarif.schema import Run
from cypherfix_core.reports.interface import Observation, Scan
from cypherfix_core.reports.vocabulary.ecosystems import image_name
from cypherfix_core.reports.vocabulary.leaks import HISTORY, origin_of
from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp

_EDITIONS = ("bandit", "codeql", "semgrep")  # "Semgrep OSS" and "Semgrep PRO" are one tool
_OTHER_NAMES = {"zaproxy": "zap", "owasp zap": "zap", "defsec": "tfsec"}
_UNTOLD_SUBJECT = ("gitleaks", "trufflehog", "grype")  # only their results show what was scanned
_CHANGES_ALONE = re.compile(r"--(?:baseline|diff|since|changed|staged|log-opts)")


class Complaint(Struct, frozen=True):
    path: str
    text: str
    is_error: bool

    def __str__(self) -> str:
        return f"{self.path}: {self.text}" if self.path else self.text


def tool_of(run: Run) -> str:
    name = run.tool.driver.name.strip().lower() or "sarif"
    return next((tool for tool in _EDITIONS if name.startswith(tool)), _OTHER_NAMES.get(name, name))


def has_failed(run: Run) -> bool:
    """The standard gives an empty list for a clean scan, and no list for one that never ran."""
    outcomes = [invocation.execution_successful for invocation in run.invocations or ()]
    if run.results and tool_of(run) == "nuclei":
        return False  # older versions never set the outcome
    return False in outcomes or (run.results is None and True not in outcomes)


def image_of(run: Run) -> str:
    """Trivy names the image that it scanned."""
    name, tags = ((run.properties or {}).get(key) for key in ("imageName", "repoTags"))
    tags = list(map(str, tags)) if isinstance(tags, list) else []
    return image_name(name, tags) if name and isinstance(name, str) else ""


def subject_of(run: Run) -> str:
    """What follows the last slash of an automation id names one run, and not its category."""
    automation = run.automation_details and run.automation_details.id
    return image_of(run) or (automation or "").rpartition("/")[0] or _language(run)


def complaints_in(run: Run, places: Places) -> Iterator[Complaint]:
    for invocation in run.invocations or ():
        for notification in (
            *(invocation.tool_execution_notifications or ()),
            *(invocation.tool_configuration_notifications or ()),
        ):
            if (level := notification.level or "warning") in ("warning", "error"):
                place, _ = places.find(notification.locations)
                text = plain(notification.message).strip().partition("\n")[0]
                yield Complaint(place.path if place else "", text, level == "error")


def scans_of(run: Run, places: Places, observations: Sequence[Observation]) -> list[Scan]:
    tool, complaints = tool_of(run), list(complaints_in(run, places))
    # Nuclei and ZAP list neither the addresses nor the checks that gave nothing.
    is_partial = (
        tool in ("nuclei", "zap")
        or has_failed(run)
        or run.results is None
        or (tool in _UNTOLD_SUBJECT and not observations and not subject_of(run))
        or _is_incremental(run)
        or any(not complaint.path for complaint in complaints if complaint.is_error)
        # Semgrep names the file that it gave up on in its message alone.
        or (tool == "semgrep" and any(not complaint.path for complaint in complaints))
    )
    times = (
        parse_timestamp(one.start_time_utc or one.end_time_utc) for one in run.invocations or ()
    )
    at = min(filter(None, times), default=None)
    files = _analysed(run, places)
    unread = {complaint.path for complaint in complaints if complaint.path}
    declared = [(subject_of(run), origin) for origin in places.origins]
    seen = [(one.subject, one.origin) for one in observations]
    # The results of a scan of an image or a site do not show that any source was read.
    if seen and not set(declared) & set(seen) and len(declared) == 1:
        declared = []
    return [
        Scan(
            tool=tool,
            subject=subject,
            origin=origin,
            branch=_branch(run, origin),
            at=at,
            is_partial=is_partial or subject == HISTORY,
            has_failed=any(one.is_error and not one.path for one in complaints),
            rules=_rules_run(run),
            files=files,
            unread=unread,
        )
        for subject, origin in dict.fromkeys(declared + seen)
    ]


def _branch(run: Run, origin: str) -> str:
    sources = run.version_control_provenance or ()
    its = (one for one in sources if len(sources) == 1 or origin_of(one.repository_uri) == origin)
    return next((one.branch for one in its if one.branch), "")


def _rules_run(run: Run) -> set[str]:
    """The rules that the run lists and does not switch off."""
    overridden = [
        override.descriptor
        for invocation in run.invocations or ()
        for override in invocation.rule_configuration_overrides or ()
        if override.configuration.enabled is False
    ]
    if not all(reference.id for reference in overridden):
        return set()
    return {
        rule.id
        for component in (run.tool.driver, *(run.tool.extensions or ()))
        for rule in component.rules or ()
        if not (rule.default_configuration and rule.default_configuration.enabled is False)
    } - {reference.id for reference in overridden}


def _language(run: Run) -> str:
    """CodeQL analyses one language a run, and starts its rules' ids with it."""
    if tool_of(run) != "codeql":
        return ""
    components = (run.tool.driver, *(run.tool.extensions or ()))
    ids = (rule.id for component in components for rule in component.rules or ())
    return min((name.partition("/")[0] for name in ids if "/" in name), default="")


def _is_incremental(run: Run) -> bool:
    states = {result.baseline_state for result in run.results or ()}
    commands = (
        f"{one.command_line} {' '.join(one.arguments or ())}" for one in run.invocations or ()
    )
    return (
        "diff-informed" in str((run.properties or {}).get("incrementalMode"))  # CodeQL
        or (bool(states - {None}) and "unchanged" not in states)
        or any(map(_CHANGES_ALONE.search, commands))
    )


def _analysed(run: Run, places: Places) -> set[str] | None:
    """Most tools list only the files that their results mention. ESLint lists all that it read."""
    lists_all = tool_of(run) == "eslint"
    targets = (
        one for one in run.artifacts or () if lists_all or "analysisTarget" in (one.roles or ())
    )
    paths = {places.path_of(target.location) for target in targets}
    # A target may be a folder, which says nothing of its files.
    return paths if paths and not any(path.endswith("/") for path in paths) else None
