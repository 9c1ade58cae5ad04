import csv
import json

import pytest
from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Asset, Kind, Package, Severity, Signal
from cypherfix_core.reports.reading import read_content
from cypherfix_core.reports.vocabulary.package_urls import package_at
from tests.core.reports.dependency_samples import (
    CPE,
    CVE,
    FILES,
    GHSA,
    URL,
    bom,
    bom_entry,
    checked,
    dependency_check,
    go_finding,
    govulncheck,
    snyk,
    snyk_issue,
)
from tests.core.reports.every_format import PUBLIC, SAMPLES
from tests.core.reports.package_samples import trivy, trivy_result, vulnerability
from tests.core.reports.samples import at, result, run, sarif, target
from tests.samples import rank
from triage.history.findings import FindingHistory

FLEET = [target(FILES), target(dict.fromkeys(FILES, ""), "acme/other")]
IN_MAVEN = Package("Maven", "org.acme:parser", "1.2.0", ("1.2.5",))
IN_GO = Package("Go", "acme.example/parser", "1.2.0", ("1.2.5",))
MORE = PUBLIC.with_name("more-reports")


def read(content, targets=FLEET):
    text = content if isinstance(content, str) else json.dumps(content)
    return read_content("report", text.encode(), targets)


def only(content, targets=FLEET):
    (finding,) = read(content, targets).findings
    return finding


@pytest.mark.parametrize(
    ("name", "package", "place", "set_aside"),
    [
        ("snyk.json", IN_MAVEN, "pom.xml:2", "about a licence"),
        ("cyclonedx.json", IN_MAVEN, "pom.xml:2", "a false positive"),
        ("cyclonedx.xml", IN_MAVEN, "pom.xml:2", "not affected"),
        ("dependency_check.json", IN_MAVEN, "pom.xml:2", "suppressed"),
        ("dependency_check.xml", IN_MAVEN, "pom.xml:2", "suppressed"),
        ("govulncheck.json", IN_GO, "go.mod:5", None),
        (
            "cargo_audit.json",
            Package("crates.io", "parser", "1.2.0", ("1.2.5",)),
            "Cargo.lock:2",
            "yanked",
        ),
        (
            "yarn_audit.json",
            Package("npm", "parser", "1.2.0", ("1.2.5",)),
            "yarn.lock:4",
            "deprecated",
        ),
    ],
)
def test_package_is_tied_to_its_manifest_with_its_fix(name, package, place, set_aside):
    report = read(SAMPLES[name])
    (finding,) = report.findings
    assert (finding.repository, str(finding.location)) == ("acme/shop", place)
    assert (finding.kind, finding.package) == (Kind.DEPENDENCY, package)
    assert finding.severity is Severity.HIGH
    assert {CVE, GHSA} & set(finding.advisories)
    assert [f"({set_aside})" in note for note in report.notes] == [True] * bool(set_aside)
    assert not any(one.is_whole for one in report.coverage)


def test_scanners_of_one_package_give_one_remediation():
    seen = vulnerability("org.acme:parser", "1.2.0", "1.2.5", VulnerabilityID=CVE)
    reports = [SAMPLES[f"{name}.json"] for name in ("snyk", "cyclonedx", "dependency_check")]
    reports.append(trivy(trivy_result(seen, target="pom.xml", type="pom")))
    assert len(rank("shop", [only(report) for report in reports])) == 1


@pytest.mark.parametrize(
    ("url", "package"),
    [
        ("pkg:npm/%40acme/core@1.0.0%2B1", Package("npm", "@acme/core", "1.0.0+1")),
        ("pkg:npm/@acme/core", Package("npm", "@acme/core")),
        ("pkg:pypi/Ruamel_Yaml@1?repository_url=u:p@host", Package("PyPI", "ruamel-yaml", "1")),
        ("pkg:golang/acme.example/a/v2@v2.1.0#sub", Package("Go", "acme.example/a/v2", "2.1.0")),
        ("pkg:deb/debian/zlib1g@1%3A1.2?arch=amd64", Package("Debian", "zlib1g", "1:1.2")),
        ("pkg:javascript/jquery@1.8.0", Package("", "jquery", "1.8.0")),
        ("pkg:npm/@1", None),
        ("cpe:2.3:a:acme:parser", None),
    ],
)
def test_package_url_is_spelled_as_other_scanners_spell_it(url, package):
    assert package_at(url) == package


def test_snyk_image_holds_its_system_and_its_applications():
    issue = snyk_issue("zlib", packageManager="debian:12") | {"name": "zlib/zlib1g"}
    image = snyk(
        issue, manager="deb", file=None, applications=[snyk(snyk_issue(), file="/app/a.jar")]
    )
    for names in ({"projectName": "docker-image|acme/shop"}, {"path": "acme/shop:1/shop"}):
        system, application = read(image | names).findings
        assert (system.kind, system.package.name) == (Kind.IMAGE, "zlib1g")
        assert (application.package, application.location.path) == (IN_MAVEN, "pom.xml")
        assert system.assets == application.assets == (Asset("image", "acme/shop"),)


def test_snyk_go_package_belongs_to_its_module_at_the_same_version():
    def package(**fields):
        issue = snyk_issue("acme.example/parser/text", **fields)
        return only(snyk(issue, manager="gomodules", file="go.mod"), FLEET[:1]).package

    assert package(version="v1.2.0") == IN_GO
    assert package(version="v0.3.0").name == "acme.example/parser/text"


def test_snyk_covers_its_manifests_above_its_threshold():
    its = read(snyk(snyk_issue(), severityThreshold="high")).coverage[0]
    assert its.files == {"pom.xml"}
    assert its.hidden == {Severity.INFO, Severity.LOW, Severity.MEDIUM}


def test_snyk_issue_without_a_known_word_is_rated_by_its_score():
    assert only(snyk(snyk_issue(severity="unknown", cvssScore=9.1))).severity is Severity.CRITICAL


def test_failed_snyk_test_is_no_clean_scan():
    failure = {"ok": False, "error": "Missing node_modules.", "path": "web"}
    with pytest.raises(InputError, match=r"the test failed \(Missing node_modules\)"):
        read(failure)
    assert "web failed" in read([failure, snyk(snyk_issue())]).gaps[0]


@pytest.mark.parametrize("entries", [[], None])
def test_sbom_without_vulnerabilities_is_no_clean_scan(entries):
    report = read(bom() | {"vulnerabilities": entries})
    assert (len(report.gaps), report.coverage) == (1, ())
    assert not read(bom(metadata={"tools": [{"name": "grype"}]})).gaps


@pytest.mark.parametrize("state", ["exploitable", "in_triage", "unheard_of"])
def test_vex_state_that_closes_nothing_keeps_the_finding(state):
    assert only(bom(bom_entry(analysis={"state": state}))).package == IN_MAVEN


def test_unaffected_version_is_a_fix_unless_it_is_the_one_in_use():
    def with_unaffected(version):
        versions = [{"version": version, "status": "unaffected"}]
        return bom(bom_entry(recommendation=None, affects=[{"ref": "c1", "versions": versions}]))

    assert only(with_unaffected("1.2.5")).package == IN_MAVEN
    assert not read(with_unaffected("1.2.0")).findings


def test_component_of_another_document_is_known_by_its_url_or_not_lost():
    assert only(bom(bom_entry(f"urn:cdx:1234/1#{URL}"))).package == IN_MAVEN
    assert only(bom(bom_entry("c9"))).title == f"{GHSA} in an unlisted component"


def test_sbom_of_an_image_gives_its_system_to_the_image():
    metadata = {"component": {"type": "container", "name": "acme/shop:1"}}
    finding = only(bom(bom_entry(), url="pkg:apk/alpine/zlib@1.2.0", metadata=metadata))
    assert (finding.kind, finding.assets) == (Kind.IMAGE, (Asset("image", "acme/shop"),))


def test_dependency_check_names_the_lockfile_and_npm_s_range():
    entry = checked(
        "/ci/yarn.lock?parser",
        "pkg:npm/parser@1.2.0",
        vulnerableSoftware=[{"software": {"id": r"cpe:2.3:a:*:parser:\>\=1.0.0\<1.2.5:*:*"}}],
        knownExploitedVulnerability={"Name": "Parser"},
    )
    finding = only(dependency_check(entry))
    assert (str(finding.location), finding.package.fixed_versions) == ("yarn.lock:4", ("1.2.5",))
    assert finding.signals == (Signal.CISA_KEV,)


@pytest.mark.parametrize(
    ("artifact", "end", "fixes"),
    [
        ("log4j/log4j@1.2.17", "2.13.2", ()),
        ("org.apache.logging.log4j/log4j-core@2.12.1", "2.13.2", ("2.13.2",)),
        ("commons-collections/commons-collections@3.2.1", "3.2.2", ("3.2.2",)),
        ("org.yaml/snakeyaml@1.33", "2.0", ("2.0",)),
    ],
)
def test_product_s_fix_is_not_given_to_an_artifact_that_ended_before_it(artifact, end, fixes):
    matched = {"id": CPE, "vulnerabilityIdMatched": "true", "versionEndExcluding": end}
    entry = checked(url=f"pkg:maven/{artifact}", vulnerableSoftware=[{"software": matched}])
    assert only(dependency_check(entry)).package.fixed_versions == fixes


def test_dependency_check_with_errors_is_no_clean_scan():
    assert read(dependency_check(scanInfo={"analysisExceptions": [{"exception": {}}]})).gaps


@pytest.mark.parametrize(
    ("frame", "level", "severity"),
    [({}, "symbol", "low"), ({"package": "p"}, "symbol", "medium"), ({}, "module", "medium")],
)
def test_govulncheck_rates_by_how_near_the_code_comes(frame, level, severity):
    finding = only(govulncheck(go_finding(**frame), level=level))
    assert (finding.severity, finding.severity_assumed) == (severity, level == "module")


def test_standard_library_goes_with_the_report_s_modules_and_never_alone():
    standard = go_finding("stdlib", "v1.22.1", "GO-2030-2")
    both = read(govulncheck(standard, go_finding())).findings
    assert [one.repository for one in both] == ["acme/shop"] * 2
    assert only(govulncheck(standard), FLEET[:1]).repository is None


def test_govulncheck_that_stopped_early_is_no_clean_scan():
    fetching, checking = (
        {"progress": {"message": f"{verb} ..."}} for verb in ("Fetching", "Checking")
    )
    for messages in ([], [fetching]):
        with pytest.raises(InputError, match="stopped before"):
            read(govulncheck(*messages))
    assert read(govulncheck(fetching, checking)).results == 0


def test_secret_in_a_report_is_masked():
    token = "ghp_" + "k3J9x2Qm7Zp4" * 3
    for content in (
        snyk(snyk_issue(title=token, description=token)),
        [snyk(), {"ok": False, "error": token, "path": "."}],
        bom(bom_entry(token, recommendation=token), bom_entry(), url=f"{URL}?download_url={token}"),
        dependency_check(checked(f"/ci/{token}/parser.jar")),
    ):
        assert token not in repr(read(content))


JAR = "file:///ci/.m2/parser-1.2.0.jar"
FIXED = {"fixed_version": "1.2.5"}


@pytest.mark.parametrize(
    ("fields", "rule", "more"),
    [
        (
            {"locations": [at(JAR)[0] | {"logicalLocations": [{"fullyQualifiedName": URL}]}]},
            FIXED,
            {},
        ),
        (
            {"locations": at(JAR)},
            FIXED,
            {"artifacts": [{"location": {"uri": JAR}, "properties": {"id1": URL}}]},
        ),
        ({"properties": {"purl": URL, "fixedVersions": ["1.2.5"]}}, {}, {}),
        ({"message": {"text": f"Package : {URL}\nFixed version : 1.2.5"}}, {}, {}),
        ({"message": {"text": f"A flaw in {URL}. Upgrade to 1.2.5."}}, {}, {}),
        ({"locations": at(URL)}, {"purls": [URL]} | FIXED, {}),
        (
            {"locations": at("pom.xml")},
            {"packageName": "org.acme:parser", "version": "1.2.0"} | FIXED,
            {},
        ),
    ],
)
def test_sarif_of_an_unknown_tool_names_a_package_anywhere(fields, rule, more):
    rules = [{"id": "ACME-1", "properties": {"tags": [CVE]} | rule}]
    finding = only(sarif(run(result("ACME-1", locations=[]) | fields, rules=rules, **more)))
    assert (finding.kind, finding.package, finding.cves) == (Kind.DEPENDENCY, IN_MAVEN, (CVE,))
    assert str(finding.location) == "pom.xml:2"


def test_flaw_at_a_line_of_code_stays_code_though_it_names_its_package():
    found = result(locations=at(startLine=7), properties={"purl": URL})
    assert only(sarif(run(found))).kind is Kind.CODE


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (
            "Your code calls",
            {"stacks": [{"frames": [{"module": "a@"}, {"module": "acme.example/parser@v1.2.0"}]}]},
        ),
        (
            "Your code imports 2 packages (acme.example/parser/a and acme.example/parser/b)",
            {},
        ),
        ("Your code depends on 1 vulnerable module (acme.example/parser), but", {}),
    ],
)
def test_govulncheck_sarif_names_the_module_at_its_version(text, fields):
    found = result("GO-2030-1", text, locations=at("go.mod", startLine=1), **fields)
    rules = [{"id": "GO-2030-1", "properties": {"tags": [CVE]}}]
    finding = only(sarif(run(found, tool="govulncheck", rules=rules)), FLEET[:1])
    assert (finding.package, finding.cves) == (Package("Go", IN_GO.name, "1.2.0"), (CVE,))
    assert str(finding.location) == "go.mod:5"


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_scan_in_two_forms_keeps_the_fix_that_one_of_them_names(names):
    found = result("GO-2030-1", "Your code depends on (acme.example/parser)", locations=[])
    forms = (govulncheck(go_finding()), sarif(run(found, tool="govulncheck")))
    reports = [replace(read(form), path=name) for form, name in zip(forms, names, strict=True)]
    history = FindingHistory({}, {}, {}, now=0)
    history.add(reports, {})
    assert [one.package for one in history.open()] == [IN_GO]


def test_snyk_sarif_gives_its_fix_and_sets_licences_aside():
    rule = {
        "id": "SNYK-JAVA-ORGACME-1",
        "fullDescription": {"text": f"({CVE}) org.acme:parser@1.2.0"},
        "help": {"text": "", "markdown": "Upgrade `org.acme:parser` to version 1.2.5 or higher."},
        "properties": {"tags": ["security", "gradle"]},
    }
    results = (result(name, locations=at("build.gradle")) for name in (rule["id"], "snyk:lic:a"))
    report = read(sarif(run(*results, tool="Snyk Open Source", rules=[rule])))
    assert [one.package for one in report.findings] == [IN_MAVEN]
    assert "1 result set aside (about a licence)" in report.notes


@pytest.mark.skipif(not MORE.is_dir(), reason="the public reports are not here")
def test_public_reports_give_their_counts_and_only_packages():
    formats = (
        "sarif",
        "snyk",
        "cyclonedx",
        "dependency_check",
        "govulncheck",
        "cargo_audit",
        "yarn_audit",
    )
    with (MORE / "MANIFEST.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["format"] in formats]
    assert {row["format"] for row in rows} == set(formats)
    for row in rows:
        report = read((MORE / row["path"]).read_text(encoding="utf-8"), [])
        assert (report.format, report.results) == (row["format"], int(row["raw_results"]))
        assert {(one.kind, bool(one.package)) for one in report.findings} == {("dependency", True)}
