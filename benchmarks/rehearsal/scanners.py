"""A checkout's reports: Bandit's own, and the others in each scanner's shape."""

import json
import sys
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from benchmarks.rehearsal.advisories import Match, matches
from benchmarks.rehearsal.repositories import Repository
from benchmarks.rehearsal.stacks import Copies, Stack, run

BANDIT = Path(sys.executable).with_name("bandit")


class Scan(NamedTuple):
    url: str
    folder: Path
    stack: Stack
    copies: Copies
    found: list[Match]
    at: str


def trivy(scan: Scan) -> object:
    vulnerabilities = [
        {
            "VulnerabilityID": one.cve,
            "PkgName": one.package,
            "InstalledVersion": version,
            "FixedVersion": one.fixed,
            "Severity": one.severity.upper(),
        }
        for one, version in scan.found
    ]
    result = {"Target": scan.stack.lockfile, "Class": "lang-pkgs", "Type": scan.stack.kind}
    return {
        "SchemaVersion": 2,
        "CreatedAt": scan.at,
        "ArtifactName": ".",
        "ArtifactType": "filesystem",
        "Results": [result | ({"Vulnerabilities": vulnerabilities} if vulnerabilities else {})],
    }


def grype(scan: Scan) -> object:
    kind = {"PyPI": "python", "npm": "npm", "Go": "go-module"}[scan.stack.ecosystem]
    place = {"type": kind, "locations": [{"path": f"/{scan.stack.lockfile}"}]}
    found = [
        {
            "vulnerability": {
                "id": one.ghsa,
                "severity": one.severity.title(),
                "fix": {"versions": [one.fixed], "state": "fixed"},
            },
            "relatedVulnerabilities": [{"id": one.cve}],
            "artifact": {"name": one.package, "version": version, **place},
        }
        for one, version in scan.found
    ]
    return {
        "matches": found,
        "source": {"type": "directory", "target": "."},
        "descriptor": {"name": "grype", "timestamp": scan.at},
    }


def osv_scanner(scan: Scan) -> object:
    packages = []
    for (name, version), its in groupby(scan.found, lambda it: (it.advisory.package, it.version)):
        named = {"name": name, "ecosystem": scan.stack.ecosystem}
        records = [
            {
                "id": one.ghsa,
                "aliases": [one.cve],
                "affected": [
                    {
                        "package": named,
                        "ranges": [{"type": "ECOSYSTEM", "events": [{"fixed": one.fixed}]}],
                    }
                ],
                "database_specific": {"severity": _githubs(one.severity).upper()},
            }
            for one, _ in its
        ]
        package = named | {"version": version.removeprefix("v")}
        packages.append({"package": package, "vulnerabilities": records})
    source = {"path": str(scan.folder / scan.stack.lockfile), "type": "lockfile"}
    results = [{"source": source, "packages": packages}] if packages else []
    return {"results": results, "experimental_config": {}}


def npm_audit(scan: Scan) -> object:
    vulnerabilities = {}
    for one, _ in scan.found:
        entry = {"name": one.package, "severity": _githubs(one.severity), "range": f"<{one.fixed}"}
        via = entry | {"url": f"https://github.com/advisories/{one.ghsa}"}
        vulnerabilities.setdefault(one.package, entry | {"via": []})["via"].append(via)
    return {"auditReportVersion": 2, "vulnerabilities": vulnerabilities}


def pip_audit(scan: Scan) -> object:
    vulns = {name: [] for name, _ in scan.copies}
    for one, _ in scan.found:
        entry = {"id": one.ghsa, "fix_versions": [one.fixed], "aliases": [one.cve]}
        vulns[one.package].append(entry)
    listed = [{"name": name, "version": at, "vulns": vulns[name]} for name, at in scan.copies]
    return {"dependencies": listed, "fixes": []}


def dependabot(scan: Scan) -> object:
    """The open alerts."""
    ecosystem = {"PyPI": "pip", "npm": "npm", "Go": "go"}[scan.stack.ecosystem]
    return [
        {
            "number": number,
            "state": "open",
            "html_url": f"{scan.url}/security/dependabot/{number}",
            "dependency": {
                "package": {"ecosystem": ecosystem, "name": one.package},
                "manifest_path": scan.stack.lockfile,
            },
            "security_advisory": {"ghsa_id": one.ghsa, "cve_id": one.cve, "severity": one.severity},
            "security_vulnerability": {
                "vulnerable_version_range": f"< {one.fixed}",
                "first_patched_version": {"identifier": one.fixed},
            },
        }
        for number, (one, _) in enumerate(scan.found, 1)
    ]


def _githubs(severity: str) -> str:
    return "moderate" if severity == "medium" else severity


SHAPES = {it.__name__: it for it in (trivy, grype, osv_scanner, npm_audit, pip_audit, dependabot)}


def write_reports(repository: Repository, url: str, checkout: Path, folder: Path) -> int:
    """Returns how many things there are to fix: vulnerable packages, and Bandit's results."""
    stack, copies = repository.stack, repository.stack.resolved(checkout)
    found = matches(stack.ecosystem, copies)
    scan = Scan(url, checkout, stack, copies, found, datetime.now(UTC).isoformat())
    faults = len({one.package for one, _ in found})
    folder.mkdir(parents=True, exist_ok=True)
    for name in repository.scanners.split():
        path = folder / f"{name}.json"
        if name == "bandit":
            run(checkout, BANDIT, "-r", ".", "-f", "json", "-o", path, "--exit-zero")
            faults += len(json.loads(path.read_text())["results"])
        else:
            path.write_text(json.dumps(SHAPES[name](scan), indent=2))
    return faults
