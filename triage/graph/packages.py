"""Findings from the advisories against the packages that a repository or a site depends on."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from cypherfix_core.records.findings import Asset, Finding, Kind, Location, Severity, fingerprint
from cypherfix_core.reports.formats.packages import names_of, title_of
from cypherfix_core.reports.tying.paths import plain_path
from cypherfix_core.reports.vocabulary.ecosystems import package_of
from cypherfix_core.reports.vocabulary.ratings import cvss_of
from triage.graph.hosts import Hosts
from triage.graph.rows import Dependency, Vulnerability, cve_names, rated


def from_advisory(
    row: Vulnerability, hosts: Hosts, scope: str, by_slug: Mapping[str, str], named: str | None
) -> Iterator[Finding]:
    """One for each repository that has the package, and one for its sites and SBOMs together."""
    for node in row.packages:
        finding = _finding(row, node, scope)
        slugs = [one.name for one in node.users if "GithubRepository" in one.labels]
        # All who use a version share its node, which keeps only the last path that was seen.
        is_own = len(node.users) == 1 and node.source_path == plain_path(node.source_path)
        for slug in slugs:
            yield replace(
                finding,
                id=fingerprint(finding.id, slug.lower()),
                repository=by_slug.get(slug.lower()),
                location=Location(node.source_path) if is_own and node.source_path else None,
                assets=(Asset("repository", slug),),
            )
        if not slugs or len(slugs) < len(node.users):
            sites = hosts.at(node.users)
            yield replace(
                finding, repository=named, assets=sites, signals=hosts.reachability(sites)
            )


def _finding(row: Vulnerability, node: Dependency, scope: str) -> Finding:
    advisory, version = row.advisory_id or row.id, node.version or row.package_version
    package = package_of(node.ecosystem, node.name or node.purl, version, [row.fixed_version])
    finding = Finding(
        id=fingerprint("package", node.purl or package.name, version, advisory),
        kind=Kind.DEPENDENCY,
        tool=row.source.lower(),
        scope=scope,
        rule=advisory,
        title=title_of(advisory, package, None if row.name == advisory else row.name),
        severity=Severity.MEDIUM,
        package=package,
        description=row.description,
        advisories=names_of(advisory, cve_names(row.cve_ids, row.aliases)),
        cvss=row.cvss or cvss_of(row.cvss_metrics),
    )
    # RedAmon calls an advisory that nobody has rated "info".
    return rated(finding, "" if row.severity == "info" else row.severity, row.linked_cves)
