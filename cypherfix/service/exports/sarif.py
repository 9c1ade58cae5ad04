"""Remediations as SARIF 2.1.0: a run for each repository, a rule and a result for each one."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from urllib.parse import quote

from cypherfix.service.context import Context
from cypherfix.service.rows import Json
from cypherfix_core.records.campaigns import Status, Tracked
from cypherfix_core.records.findings import Finding, Location, Severity
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.records.repositories import Repository

_PLACES = 10
# The level, and a score in the middle of the band that GitHub shows under the same name.
_RATINGS = {
    Severity.CRITICAL: ("error", "9.5"),
    Severity.HIGH: ("error", "8.0"),
    Severity.MEDIUM: ("warning", "5.5"),
    Severity.LOW: ("note", "2.0"),
    Severity.INFO: ("note", "0.0"),
}


def sarif_log(
    context: Context,
    remediations: Sequence[Tracked],
    unstored: Sequence[Finding] = (),
    *,
    with_resolved: bool = False,
) -> Json:
    """Resolved ones must be asked for: their absence is how a consumer learns that they went."""
    by_repository = defaultdict(list)
    for tracked in remediations:
        if with_resolved or tracked.status is not Status.RESOLVED:
            by_repository[tracked.remediation.repository or ""].append(tracked)
    ids = [key for tracked in remediations for key in tracked.remediation.finding_ids]
    findings = {finding.id: finding for finding in (*context.store.findings.get(ids), *unstored)}
    known = context.store.repositories.all()
    runs = [_run(known.get(name), its, findings) for name, its in sorted(by_repository.items())]
    return {"version": "2.1.0", "runs": runs or [_run(None, [], {})]}


def _run(
    repository: Repository | None, remediations: Sequence[Tracked], findings: Mapping[str, Finding]
) -> Json:
    rules = [_rule(tracked.remediation) for tracked in remediations]
    run = {
        "tool": {"driver": {"name": "CypherFix", "version": version("cypherfix"), "rules": rules}},
        "results": [_result(tracked, findings) for tracked in remediations],
    }
    if repository and repository.slug:
        run["automationDetails"] = {"id": f"cypherfix/{repository.slug}/"}
    if repository and "://" in repository.url:
        run["versionControlProvenance"] = [{"repositoryUri": repository.url}]
    return run


def _rule(remediation: Remediation) -> Json:
    tags = ["security", *(f"external/cwe/{cwe.lower()}" for cwe in remediation.cwes[:_PLACES])]
    return {
        "id": remediation.id,
        "shortDescription": _message(remediation.title),
        "fullDescription": _message(remediation.description or remediation.title),
        "help": _message(remediation.solution or remediation.title),
        "properties": {"security-severity": _RATINGS[remediation.severity][1], "tags": tags},
    }


def _result(tracked: Tracked, findings: Mapping[str, Finding]) -> Json:
    remediation = tracked.remediation
    places = (findings[key].location for key in remediation.finding_ids if key in findings)
    locations = [_in_file(place) for place in dict.fromkeys(places) if place] or [
        {"logicalLocations": [{"name": asset.name, "kind": asset.type}]}
        for asset in remediation.assets
    ]
    result = {
        "ruleId": remediation.id,
        "level": _RATINGS[remediation.severity][0],
        "message": _message(remediation.title),
        "rank": remediation.risk,
        "locations": locations[:1],
        "relatedLocations": [
            {"id": number, **place} for number, place in enumerate(locations[1:_PLACES], 1)
        ],
        "partialFingerprints": {"cypherfixRemediation/v1": remediation.id},
        "properties": {
            "tier": remediation.tier,
            "score": remediation.score,
            "cves": remediation.cves,
            "owners": remediation.owners,
        },
    }
    if tracked.status is Status.DISMISSED:
        result["suppressions"] = [{"kind": "external", "justification": tracked.notes}]
    elif tracked.status is Status.RESOLVED:
        result |= {"kind": "pass", "level": "none"}
        del result["rank"]  # only a failure may have one
    return result


def _in_file(place: Location) -> Json:
    line = max(place.line, 1)
    region = {"startLine": line, "endLine": max(place.end_line, line)}
    return {"physicalLocation": {"artifactLocation": {"uri": quote(place.path)}, "region": region}}


def _message(text: str) -> Json:
    """Even in plain text, SARIF takes brackets for links and braces for placeholders."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")}
