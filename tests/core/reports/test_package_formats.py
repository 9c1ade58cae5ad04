import json

import pytest

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Asset, Kind, Package, Severity, Signal
from cypherfix_core.reports.formats import grype, npm_audit, osv_scanner, pip_audit, trivy
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.reading import read_content
from cypherfix_core.reports.vocabulary.ecosystems import image_name, package_of
from cypherfix_core.reports.vocabulary.ratings import (
    cvss_of,
    cwes_in,
    severity_named,
    severity_of_cvss,
)
from tests.core.reports import package_samples as written
from tests.core.reports import samples
from tests.core.reports.package_samples import (
    GHSA,
    affected,
    match,
    npm_package,
    reading,
    trivy_result,
    vulnerability,
)
from tests.core.reports.samples import read, target
from triage.reconciling import with_common_names

VECTOR = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:N/I:N/A:H"
OLD_ADVISORY = {
    "id": 7,
    "module_name": "qs",
    "findings": [{"version": "6.5.1"}, {"version": "6.4.0"}],
    "cves": ["CVE-2030-1"],
    "patched_versions": ">=6.4.1 <6.5.0 || >= 6.5.3",
    "severity": "high",
    "cwe": "CWE-471",
}


def test_ratings_are_read_or_left_unknown():
    given = [VECTOR, "AV:N/AC:L/Au:N/C:N/I:N/A:P", "9.8", 0, 11, "nan", True, "AV:Q", [1], 10**400]
    assert list(map(cvss_of, given)) == [7.5, 5.0, 9.8, *[None] * 7]
    assert [severity_of_cvss(n) for n in (9, 8.9, 4, 0.1)] == ["critical", "high", "medium", "low"]
    assert [severity_named(word) for word in ("Moderate", "UNKNOWN")] == ["medium", None]
    assert cwes_in([79, "0", -1, "external/cwe/cwe-089", "NVD-CWE-Other"]) == ("CWE-79", "CWE-89")


def test_packages_and_images_have_one_spelling():
    assert package_of("gomod", "a/B", "v1.0.0", ["v1.0.1, 1.0.1"]) == Package(
        "Go", "a/B", "1.0.0", ("1.0.1",)
    )
    assert package_of("bundler", "r", "1", ["~> 5.2.4, >= 6.0"]).fixed_versions == ("5.2.4", "6.0")
    assert image_name("library/redis:6") == "redis"
    assert image_name("host.example:5000/shop@sha256:12") == "host.example:5000/shop"
    assert image_name("out/image.tar", ["shop:1"]) == "shop"


@pytest.mark.parametrize(
    "content",
    [
        {"name": "shop", "dependencies": {"qs": "1"}},
        {"lockfileVersion": 3, "packages": {}},
        {"bomFormat": "CycloneDX", "metadata": {}, "vulnerabilities": []},
        {"artifacts": [], "source": {}, "distro": {}, "descriptor": {"name": "syft"}},
        {"results": [], "errors": []},
        {"results": [{"name": "a test"}]},
        {"matches": ["*.js"]},
        {"error": {"code": 404}, "message": "Not Found"},
        {"ClusterName": "shop", "NodeCount": 3},
        {"type": "chart", "data": {}},
        [{"Target": "x86"}],
    ],
)
def test_other_files_are_not_claimed(content):
    document = Document(json.dumps(content).encode())
    assert not any(one.recognises(document) for one in (trivy, grype, osv_scanner, npm_audit))


def test_trivy_image_keeps_its_ids_under_a_new_tag(tmp_path):
    def findings(tag):
        system = {"Class": "os-pkgs", "target": f"shop:{tag} (debian 12.{tag})", "type": "debian"}
        found = vulnerability("zlib1g", "1:1.2", "1:1.3", VendorIDs=["DSA-1-1"])
        content = written.trivy(
            trivy_result(found, **system), name=f"shop:{tag}", type="container_image"
        )
        return read(tmp_path, content).findings

    (first,), (second,) = findings(1), findings(2)
    assert first.id == second.id
    assert (first.kind, first.location, first.assets) == (
        Kind.IMAGE,
        None,
        (Asset("image", "shop"),),
    )
    assert first.package == Package("Debian", "zlib1g", "1:1.2", ("1:1.3",))
    assert first.advisories == ("CVE-2030-1",)


def test_trivy_counts_and_sets_aside_what_is_not_open():
    checks = [{"ID": "DS002", "Status": status} for status in ("FAIL", "PASS", "EXCEPTION")]
    packages = trivy_result(
        vulnerability(Status="not_affected"), ExperimentalModifiedFindings=[{"Status": "ignored"}]
    )
    config = {"Target": "Dockerfile", "Class": "config", "Misconfigurations": checks}
    got = reading(trivy, written.trivy(packages, config))
    assert (got.results, [one.rule for one in got.observations]) == (5, ["DS002"])
    assert "2 results set aside (suppressed)" in got.notes


def test_each_of_trivys_scanners_covers_only_its_own_results():
    config = {"Target": "Dockerfile", "Class": "config", "Misconfigurations": [{"ID": "DS002"}]}
    got = reading(
        trivy, written.trivy(trivy_result(), config, CreatedAt="2030-01-02T03:04:05.123456789Z")
    )
    assert {scan.subject: scan.files for scan in got.scans} == {
        "": {"requirements.txt"},
        got.observations[0].subject: {"Dockerfile"},
    }
    assert got.scans[0].at.year == 2030


@pytest.mark.parametrize("above", ["FROM scratch", "FROM other"])
def test_trivy_secret_is_not_copied_from_the_repository(tmp_path, above):
    lines = [{"Number": 1, "Content": "FROM scratch"}, {"Number": 2, "Content": "RUN go *******"}]
    lines.append({"Number": 3, "Content": ""})  # after the file's last line break
    secret = {"RuleID": "own", "StartLine": 2, "EndLine": 2, "Code": {"Lines": lines}}
    content = written.trivy({"Target": "Dockerfile", "Class": "secret", "Secrets": [secret]})
    repository = target({"Dockerfile": f"{above}\nRUN go zq81kfw\n"}, named=True)
    (finding,) = read(tmp_path, content, repository).findings
    assert (finding.kind, str(finding.location)) == (Kind.SECRET, "Dockerfile:2")
    assert finding.signals == (Signal.SECRET_EXPOSED,)
    assert "zq81kfw" not in repr(finding)
    assert ("\n2 " in finding.evidence) == (above == "FROM scratch")


@pytest.mark.parametrize("key", ["Resources", "Findings", "Misconfigurations"])
def test_cluster_with_a_failed_resource_is_partial(key):
    result = {"Target": "Pod/web", "Class": "config", "Misconfigurations": [{"ID": "KSV001"}]}
    web = {"Namespace": "shop", "Kind": "Pod", "Name": "web", "Results": [result]}
    failed = {"Kind": "Pod", "Name": "db", "Error": "no such image"}
    got = reading(trivy, {"ClusterName": "prod", key: [web, failed]})
    ((seen,), (scan,)) = got.observations, got.scans
    assert (seen.kind, seen.place, seen.assets[0].name) == (
        Kind.CONFIGURATION,
        None,
        "shop/Pod/web",
    )
    assert (scan.subject, scan.is_partial) == (seen.subject, True)
    with pytest.raises(InputError, match="no such image"):
        reading(trivy, {"ClusterName": "prod", key: [failed]})


def test_grype_takes_what_an_advisory_lacks_from_its_related_ones():
    scores = [{"version": "2.0", "metrics": {"baseScore": 9}}, {"version": "3.1", "vector": VECTOR}]
    related = {"id": "CVE-2030-1", "severity": "Low", "description": "Bad.", "cvss": scores}
    one = match(
        "core",
        type="java-archive",
        purl="pkg:maven/org.a/core@2.10",
        severity="Unknown",
        related=[related],
        epss=[{"epss": 0.5}, {"epss": 7}],
        knownExploited=[{"cve": "CVE-2030-1"}],
    )
    got = reading(grype, written.grype(one, ignoredMatches=[match()]))
    (seen,) = got.observations
    assert (got.results, list(got.notes)) == (2, ["1 result set aside (ignored)"])
    assert (seen.severity, seen.cvss, seen.epss, seen.description) == ("low", 7.5, 0.5, "Bad.")
    assert (seen.advisories, seen.signals) == ((GHSA, "CVE-2030-1"), (Signal.CISA_KEV,))
    assert seen.package == Package("Maven", "org.a:core", "2.10", ("2.10.1",))


@pytest.mark.parametrize(
    ("source", "subject", "kinds"),
    [
        ({"type": "image", "target": {"userInput": "shop:1"}}, "shop", ["dependency", "image"]),
        ({"type": "directory", "target": "/home/ci/shop"}, "", ["dependency", "dependency"]),
        ({"type": "sbom-file", "target": "bom-1.json"}, "sbom", ["dependency", "dependency"]),
    ],
)
def test_grype_subject_is_what_was_scanned(source, subject, kinds):
    got = reading(grype, written.grype(match(), match("nginx", type="binary"), **source))
    assert {one.subject for one in (*got.observations, *got.scans)} == {subject}
    assert [one.kind for one in got.observations] == kinds


def test_filtered_grype_run_is_partial():
    content = written.grype(descriptor={"configuration": {"only-fixed": True}})
    assert reading(grype, content).scans[0].is_partial


def test_osv_records_share_their_groups_names_and_take_only_their_packages_fixes():
    ranges = [
        affected("Jinja2", "PyPI", "2.10.1", "3.0.1"),
        affected("jinja2", "PyPI", "0a1b2c3", type="GIT"),
        affected("flask", "PyPI", "9.0"),
    ]
    records = [
        {"id": "PYSEC-2030-1", "affected": ranges},
        {"id": GHSA, "aliases": ["CVE-2030-1"], "database_specific": {"severity": "MODERATE"}},
        {"id": "PYSEC-2030-2", "withdrawn": "2030-01-01T00:00:00Z"},
    ]
    group = {"ids": ["PYSEC-2030-1", GHSA], "aliases": ["CVE-2030-1"], "max_severity": "8.6"}
    got = reading(osv_scanner, written.osv(*records, groups=[group]))
    first, second = got.observations
    assert got.results == 3
    assert first.package.fixed_versions == ("2.10.1", "3.0.1")
    assert set(first.advisories) == set(second.advisories) == {"PYSEC-2030-1", GHSA, "CVE-2030-1"}
    assert (first.severity, second.severity) == (Severity.HIGH, Severity.MEDIUM)


def test_malicious_package_is_assumed_critical_and_to_be_removed():
    content = json.dumps(written.osv({"id": "MAL-2030-1"})).encode()
    (found,) = read_content("osv.json", content, ()).findings
    assert (found.severity, found.severity_assumed) == (Severity.CRITICAL, True)
    assert found.cwes == ("CWE-506",)
    assert found.solution.startswith("Remove the package")


def test_bulletin_does_not_join_the_problems_that_it_takes_up(tmp_path):
    first, second = "CVE-2030-1", "CVE-2030-2"
    records = [
        {"id": "DSA-1", "upstream": [first, second, f"DEBIAN-{first}"]},
        {"id": f"DEBIAN-{first}", "upstream": [first]},
        {"id": f"DEBIAN-{second}", "upstream": [second]},
        {"id": "DSA-2", "upstream": [GHSA, "PYSEC-2030-1"]},
        {"id": GHSA},
    ]
    group = {"ids": [record["id"] for record in records[:3]], "aliases": [first, second]}
    package = ("zlib", "1.2-1", "Debian:12")
    report = read(tmp_path, written.osv(*records, package=package, type="os", groups=[group]))
    named = with_common_names(report.findings)
    assert (report.results, len({finding.id for finding in named})) == (5, 6)
    assert {(f.rule, f.advisories[0], f.cves) for f in named} == {
        ("DSA-1", first, (first,)),
        ("DSA-1", second, (second,)),
        (f"DEBIAN-{first}", first, (first,)),
        (f"DEBIAN-{second}", second, (second,)),
        ("DSA-2", "DSA-2", ()),
        (GHSA, GHSA, ()),
    }


def test_osv_score_of_an_affected_package_counts_as_in_the_database():
    scored = affected("jinja2", "PyPI", "3.0") | {
        "severity": [{"type": "CVSS_V3", "score": VECTOR}]
    }
    (seen,) = reading(osv_scanner, written.osv({"id": GHSA, "affected": [scored]})).observations
    assert (seen.cvss, seen.severity) == (7.5, Severity.HIGH)


def test_osv_image_has_its_own_releases_fix_and_resolves_nothing():
    ranges = [affected("zlib", "Debian:11", "1.1-9"), affected("zlib", "Debian:12", "1.2-2")]
    record = {"id": "DEBIAN-CVE-2030-1", "upstream": ["CVE-2030-1"], "affected": ranges}
    package = ("zlib", "1.2-1", "Debian:12")
    content = written.osv(record, package=package, type="os", image_metadata={"os": "Debian 12"})
    got = reading(osv_scanner, content)
    (seen,) = got.observations
    assert (seen.kind, seen.place, seen.package.fixed_versions) == (Kind.IMAGE, None, ("1.2-2",))
    assert "CVE-2030-1" in seen.advisories
    assert got.scans[0].is_partial


@pytest.mark.parametrize(
    ("vulnerable", "among", "fixes"),
    [
        ("<1.2.3 || >= 2.0.0 < 2.2.1", "<=2.2.0", ("1.2.3", "2.2.1")),
        (">=3.0.0-beta.1 <3.0.0-beta.9", "3.0.0-beta.1 - 3.0.0-beta.8", ("3.0.0-beta.9",)),
        ("<=5.28.2", "<=5.28.2", ("5.28.3",)),
        ("<=2.88.2", "*", ()),
        ("*", "*", ()),
    ],
)
def test_npm_fix_is_where_the_vulnerable_range_ends(vulnerable, among, fixes):
    parent = {"name": "express", "via": ["qs"]}
    got = reading(npm_audit, written.npm_audit(npm_package("qs", vulnerable, among), parent))
    (seen,) = got.observations
    assert (seen.rule, seen.package) == (GHSA, Package("npm", "qs", "", fixes))


def test_npm_6_gives_an_observation_for_each_installed_version():
    got = reading(npm_audit, {"actions": [], "advisories": {"7": OLD_ADVISORY}, "metadata": {}})
    assert got.results == 1
    assert [one.package for one in got.observations] == [
        Package("npm", "qs", version, ("6.4.1", "6.5.3")) for version in ("6.5.1", "6.4.0")
    ]
    assert got.observations[0].advisories == ("NPM-7", "CVE-2030-1")


@pytest.mark.parametrize("is_whole", [True, False])
def test_yarn_audit_is_partial_without_its_summary(is_whole):
    lines = [{"type": "warning", "data": "No license field"}]
    lines += [{"type": "auditAdvisory", "data": {"advisory": OLD_ADVISORY}}] * 2
    lines += [{"type": "auditSummary", "data": {"dependencies": 3}}] * is_whole
    got = reading(npm_audit, "\n".join(map(json.dumps, lines)).encode())
    assert (got.results, got.scans[0].is_partial) == (1, not is_whole)


@pytest.mark.parametrize(
    "content",
    [
        {"error": {"code": "ENOLOCK", "summary": "It went wrong.", "detail": ""}},
        {"message": "It went wrong", "statusCode": 405, "error": {"summary": "", "detail": ""}},
        {"error": {"code": "ERR_PNPM_AUDIT_NO_LOCKFILE", "message": "It went wrong"}},
    ],
)
def test_failed_npm_audit_is_no_empty_result(tmp_path, content):
    with pytest.raises(InputError, match=r"the audit failed \(It went wrong\)"):
        read(tmp_path, content)


def test_pip_audit_covers_the_packages_that_it_did_not_skip():
    clean, skipped = {"name": "A_b", "version": "1", "vulns": []}, {"name": "c", "skip_reason": "x"}
    (scan,) = reading(pip_audit, samples.pip_audit(samples.audited(), clean, skipped)).scans
    assert [package.name for package in scan.packages] == ["jinja2", "a-b"]
