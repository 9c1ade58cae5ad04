"""SARIF 2.1.0, from any tool."""

import re
from collections import Counter

from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.masking import find_secrets
from cypherfix_core.records.findings import Kind
from cypherfix_core.reports.bandit_rules import CWES, split_message
from cypherfix_core.reports.document import Document
from cypherfix_core.reports.formats.sarif_packages import ADVISORY, find_package
from cypherfix_core.reports.formats.sarif_places import Places
from cypherfix_core.reports.formats.sarif_rules import (
    Described,
    Rules,
    find_cwes,
    find_score,
    find_severity,
    plain,
    render,
)
from cypherfix_core.reports.formats.sarif_schema import Log, Result, Run, Version
from cypherfix_core.reports.interface import Observation, Reading
from cypherfix_core.reports.notes import note
from cypherfix_core.weaknesses import Weakness, classify

NAME = "sarif"
LABEL = "SARIF"
MARKS: tuple[str, ...] = ('"runs"', "sarif-2.1", "sarif-schema")

_EDITIONS = ("bandit", "codeql", "semgrep")  # "Semgrep OSS" and "Semgrep PRO" are one tool
_SECRET_SCANNERS = ("gitleaks", "trufflehog", "detect-secrets", "ggshield")  # snippet = value
_REDACTED = re.compile(r"REDACTED|.*\*{4}.*|.*\.\.\.")


def recognises(document: Document) -> bool:
    keys = document.keys
    return "runs" in keys and bool(keys & {"version", "$schema"} or '"driver"' in document.text)


def read(document: Document) -> Reading:
    if not document.parse(Version).version.startswith("2.1"):
        raise InputError("its version is not 2.1.0; have the scanner write that version")
    runs = document.parse(Log).runs
    if runs is None:
        raise InputError("`runs` is null, so the scan failed; run the scanner again")
    results = sum(len(run.results or ()) for run in runs)
    observations, notes = [], []
    set_aside = Counter[str]()
    for run in runs:
        tool, rules, places = _tool(run), Rules(run), Places(run)
        errors = _errors(run, places)
        if has_failed(run):
            cause = f" ({errors[0]})" if errors else ""
            if not results:
                raise InputError(f"the {tool} scan failed{cause}; run the scanner again")
            notes.append(f"the {tool} scan failed{cause}, so its results may be incomplete")
        else:
            notes += note("error", f"from {tool}", errors)
        for result in run.results or ():
            if reason := _why_set_aside(result):
                set_aside[reason] += 1
            else:
                observations.append(_observe(result, tool, rules.find(result), places))
    for reason, count in set_aside.items():
        notes += note("result", f"set aside ({reason})", count)
    return Reading(results, observations, notes)


def failures_in(run: Run) -> list[Observation]:
    """The suppressed ones too."""
    tool, rules, places = _tool(run), Rules(run), Places(run)
    results = (one for one in run.results or () if _why_set_aside(one) in (None, "suppressed"))
    return [_observe(result, tool, rules.find(result), places) for result in results]


def _tool(run: Run) -> str:
    name = run.tool.driver.name.strip().lower() or NAME
    return next((tool for tool in _EDITIONS if name.startswith(tool)), name)


def has_failed(run: Run) -> bool:
    """The standard gives an empty list for a clean scan, and no list for one that never ran."""
    outcomes = [invocation.execution_successful for invocation in run.invocations or ()]
    return False in outcomes or (run.results is None and True not in outcomes)


def _errors(run: Run, places: Places) -> list[str]:
    errors = []
    for invocation in run.invocations or ():
        for notification in (
            *(invocation.tool_execution_notifications or ()),
            *(invocation.tool_configuration_notifications or ()),
        ):
            if notification.level == "error":
                place, _ = places.find(notification.locations)
                text = plain(notification.message).partition("\n")[0]
                errors.append(f"{place.path}: {text}" if place else text)
    return errors


def _why_set_aside(result: Result) -> str | None:
    if (result.kind or "fail").lower() != "fail":
        return "not a failure"
    if result.baseline_state == "absent":
        return "gone since the baseline"
    if any(entry.status in (None, "accepted") for entry in result.suppressions or ()):
        return "suppressed"
    return None


def _observe(result: Result, tool: str, described: Described, places: Places) -> Observation:
    rule = described.rule
    rule_id = result.rule_id or rule.id or "unnamed"
    message, secret = split_message(rule_id, render(result.message, described))
    place, origin = places.find(result.locations)
    cwes = tuple(dict.fromkeys(described.cwes + find_cwes(result.properties, result.taxa or ())))
    if not cwes and tool == "bandit" and rule_id in CWES:
        cwes = (CWES[rule_id],)
    summary = plain(rule.short_description)
    observation = Observation(
        kind=Kind.CODE,
        tool=tool,
        rule=rule_id,
        title=summary if summary and not summary.endswith(rule_id) else message or rule_id,
        severity=find_severity(result, described),
        place=place,
        origin=origin,
        description=message or plain(rule.full_description),
        cwes=cwes,
    )
    package = find_package(message, plain(rule.help), place.path if place else "")
    if package or ADVISORY.match(rule_id):
        # Only the message's own names: a description mentions related advisories too.
        names = ADVISORY.findall(f"{rule_id} {message if package else ''}") or [rule_id]
        is_trivy = tool == "trivy"  # it makes a security-severity up when it has no CVSS
        return replace(
            observation,
            kind=Kind.DEPENDENCY if package else Kind.CODE,
            place=None if rule.name == "OsPackageVulnerability" else place,
            package=package,
            description=plain(rule.full_description) or message,
            advisories=tuple(dict.fromkeys(names)),
            cvss=find_score(
                "cvssv3_baseScore" if is_trivy else "security-severity", rule.properties
            ),
        )
    if tool in _SECRET_SCANNERS:
        return _with_matched_secret(observation)
    if _is_about_a_secret(observation, described):
        if secret is None and place and place.fragment:
            secret = next(iter(find_secrets(place.fragment)), place.fragment.strip("\"'"))
        return replace(observation, kind=Kind.SECRET, secret=secret)
    return observation


def _is_about_a_secret(observation: Observation, described: Described) -> bool:
    return (
        not described.tags.isdisjoint(("secret", "secrets"))
        or ".secrets." in observation.rule
        or classify(observation.tool, observation.rule, observation.cwes)
        == Weakness.HARDCODED_SECRET
    )


def _with_matched_secret(observation: Observation) -> Observation:
    if not (place := observation.place):
        return replace(observation, kind=Kind.SECRET)
    value = place.fragment or "\n".join(place.snippet.values())
    secret = value if value and not _REDACTED.fullmatch(value) else None
    place = replace(place, snippet={}, fragment=secret or "")
    return replace(observation, kind=Kind.SECRET, place=place, secret=secret)
