"""gosec, Brakeman, Checkov, SonarQube and GitLab."""

import csv
import json

import msgspec
import pytest

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Package
from cypherfix_core.reports.interface import UnknownReportError, UnsupportedReportError
from cypherfix_core.reports.reading import read_content
from tests.core.reports.code_samples import (
    KEY,
    OLD_JAR,
    OLD_RAILS,
    brakeman,
    check,
    checkov,
    gitlab,
    gosec,
    gosec_issue,
    in_code,
    in_commit,
    in_image,
    in_package,
    sonar_issue,
    sonar_page,
    warning,
)
from tests.core.reports.every_format import PUBLIC
from tests.core.reports.samples import at, result, run, sarif, target

MORE = PUBLIC.with_name("more-reports")
SHOP = target(
    {
        "app.py": f"connect('{KEY}')\n",
        "main.go": "package main\n\tskip := true\n",
        "web/Dockerfile": "FROM debian\n",
    },
    named=True,
)


def read(*pages):
    return read_content("scan.json", "\n".join(map(json.dumps, pages)).encode(), [SHOP])


def essence(report):
    return [(f.id, f.scope, f.weakness, f.severity, f.location) for f in report.findings]


def test_gosec_gives_the_findings_of_its_sarif():
    place = at("main.go", startLine=2, snippet={"text": "skip := true"})
    rules = [{"id": "G402", "properties": {"tags": ["security", "HIGH"]}}]
    as_sarif = read(sarif(run(result("G402", locations=place), tool="gosec", rules=rules)))
    report = read(gosec(gosec_issue()))
    assert essence(report) == essence(as_sarif)
    assert report.findings[0].weakness == "tls-unverified"


def test_checkov_gives_the_findings_of_its_sarif():
    place = at("web/Dockerfile", startLine=1, snippet={"text": "FROM debian\n"})
    as_sarif = read(sarif(run(result("CKV_DOCKER_3", locations=place), tool="Checkov")))
    report = read(checkov(check()))
    assert essence(report) == essence(as_sarif) == essence(read([checkov(), checkov(check())]))
    assert report.findings[0].weakness == "root-user"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (gosec(gosec_issue(nosec=True)), "suppressed"),
        (gosec(gosec_issue(suppressions=[{"kind": "inSource"}])), "suppressed"),
        (brakeman(ignored_warnings=[warning()]), "suppressed"),
        (checkov(skipped_checks=[check()]), "suppressed"),
        (checkov(check(vulnerability_details={"package_name": "a"})), "about a licence"),
        (sonar_page(sonar_issue(resolution="FALSE-POSITIVE")), "suppressed"),
        (sonar_page(sonar_issue(issueStatus="ACCEPTED")), "suppressed"),
        (sonar_page(sonar_issue(status="CLOSED")), "closed"),
        (sonar_page(sonar_issue(type="CODE_SMELL")), "not about security"),
        (sonar_page(sonar_issue(resolution="SAFE"), of="hotspots"), "reviewed as safe"),
    ],
)
def test_what_the_tool_sets_aside_is_counted_and_gives_no_finding(content, reason):
    report = read(content)
    assert (report.results, report.findings) == (1, ())
    assert report.notes == (f"1 result set aside ({reason})",)


@pytest.mark.parametrize(
    "content",
    [
        gosec(gosec_issue(rule_id="G101", cwe={"id": "798"}, code=f'2: a := "{KEY}"\n')),
        gosec(gosec_issue(rule_id="G101", cwe={"id": "798"}, code=f'a := "{KEY}"')),
        brakeman(warning(101, "app.py", code=KEY)),
        checkov(check("CKV_SECRET_6", repo_file_path="/app.py", code_block=[[1, "k3J9x*****"]])),
        sonar_page(sonar_issue(rule="secrets:S6290")),
        sonar_page(sonar_issue(rule="python:S2068"), of="hotspots"),
        gitlab("secret_detection", in_commit()),
        gitlab("sast", in_code("B105")),
    ],
)
def test_secret_is_a_secret_and_no_part_of_it_is_kept(content):
    report = read(content)
    assert [finding.kind for finding in report.findings] == ["secret"]
    assert KEY[:5] not in msgspec.json.encode(report).decode()


@pytest.mark.parametrize(
    ("content", "is_partial"),
    [
        (gosec(), False),
        (gosec(errors={"/ci/shop/main.go": [{"error": "undefined: x"}]}), True),
        (brakeman(), False),
        (brakeman(errors=[{"error": "parse error"}]), True),
        (checkov(), False),
        (checkov() | {"summary": {"parsing_errors": 1}}, True),
        (sonar_page(), False),
        (gitlab("sast"), False),
        (gitlab("sast", partial_scan={"mode": "differential"}), True),
        (gitlab("secret_detection", in_commit()), True),
    ],
)
def test_no_scan_is_whole_by_itself(content, is_partial):
    covered = {(one.is_whole, one.rules, one.is_partial) for one in read(content).coverage}
    assert covered == {(False, frozenset(), is_partial)}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gosec(files=0), "no file was scanned"),
        (gitlab("sast", status="failure"), "the scan failed"),
        (sonar_page(sonar_issue(), sonar_issue(project="other")), "several projects"),
    ],
)
def test_report_that_would_mislead_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_sonarqube_is_incomplete_until_the_file_has_every_page():
    first, second = (sonar_page(sonar_issue(key), total=2) for key in "ab")
    for lacking in (read(first), read(first, first)):
        assert "holds 1 of 2 issues" in lacking.gaps[0]
        assert all(one.has_failed for one in lacking.coverage)
    whole = read(first, second)
    assert (len(whole.findings), whole.gaps) == (2, ())


def test_sonarqube_rates_by_the_impact_on_security_and_keeps_hotspots_apart():
    impacts = [{"softwareQuality": "SECURITY", "severity": "BLOCKER"}]
    hotspot = sonar_issue(rule="", ruleKey="py:S1", securityCategory="sql-injection")
    report = read(
        sonar_page(sonar_issue(type="BUG", impacts=impacts)),
        sonar_page(hotspot | {"vulnerabilityProbability": "LOW"}, of="hotspots"),
    )
    assert {(f.weakness, f.severity, f.location.path, f.scope) for f in report.findings} == {
        ("tls-unverified", "critical", "app.py", "sonarqube on acme/shop"),
        ("sql-injection", "low", "app.py", "sonarqube on acme/shop, hotspots"),
    }


@pytest.mark.parametrize(
    ("content", "kind", "package", "cves"),
    [
        (
            brakeman(warning(46, "Gemfile.lock", OLD_RAILS)),
            "dependency",
            Package("RubyGems", "rails", "5.0.1", ("5.0.7.2",)),
            {"CVE-2017-0001"},
        ),
        (
            sonar_page(sonar_issue(message=OLD_JAR, component="acme:shop")),
            "dependency",
            Package("Maven", "jwt-core", "9.2"),
            {"CVE-2023-0001", "CVE-2023-0002"},
        ),
        (
            gitlab("dependency_scanning", in_package()),
            "dependency",
            Package("Maven", "org.acme:core", "1.0", ("1.0.3", "2.1")),
            {"CVE-2024-0001"},
        ),
        (
            gitlab("container_scanning", in_image()),
            "image",
            Package("Debian", "zlib", "1:1.2-3", ("1:1.2-4",)),
            {"CVE-2024-0002"},
        ),
    ],
)
def test_result_about_a_package_names_it_and_its_fix(content, kind, package, cves):
    findings = read(content).findings
    assert {(one.kind, one.package) for one in findings} == {(kind, package)}
    assert {cve for one in findings for cve in one.cves} == cves


def test_gitlab_puts_a_package_of_a_language_in_the_image_that_was_scanned():
    library = in_image()
    library["location"]["image"] = "Node.js"
    findings = read(gitlab("container_scanning", library, in_image())).findings
    assert {(f.kind, f.package.ecosystem, f.assets[0].name) for f in findings} == {
        ("dependency", "npm", "shop"),
        ("image", "Debian", "shop"),
    }


def test_gitlab_goes_by_the_rule_that_it_ported_before_the_cwe():
    report = read(gitlab("sast", in_code("B602"), in_code("B404")))
    assert {one.weakness for one in report.findings} == {"shell-injection", "bandit:B404"}


def test_gitlab_analyzers_do_not_speak_for_each_other():
    reports = (read(gitlab("sast", scanner=name)) for name in ("semgrep", "spotbugs"))
    assert len({report.coverage[0].scope for report in reports}) == 2
    assert read(gitlab("container_scanning")).coverage == ()


@pytest.mark.parametrize(
    ("name", "text", "advice"),
    [
        ("trivy.json", "go.mod (gomod)\n=====\nTotal: 1 (HIGH: 1)\n", "Trivy .* -f json"),
        ("out.txt", "\x1b[95mRun started:2025-03-04\x1b[0m\n", "Bandit .* -f json"),
        ("out.csv", "RuleID,Commit,File,Secret\n", "gitleaks .* -f json"),
        ("out.html", "<html><title>Dependency-Check Report</title>", "Dependency-Check .* JSON"),
        ("out.xml", '<BugCollection version="4"/>', "SpotBugs .* -sarif"),
        ("out.json", '[{"filePath": "a.js",\n "messages": []}]', "ESLint .*sarif"),
        ("out.json", json.dumps(gitlab("dast")), "GitLab DAST .* ZAP"),
    ],
)
def test_other_form_of_a_known_tool_is_refused_with_the_option_to_use(name, text, advice):
    with pytest.raises(UnsupportedReportError, match=advice):
        read_content(name, text.encode(), [])


def test_manual_that_quotes_a_tool_is_not_taken_for_its_output():
    with pytest.raises(UnknownReportError, match="not a report"):
        read_content("README.md", b"It prints:\n\n# npm audit report\n", [])


@pytest.mark.skipif(not MORE.is_dir(), reason="the public reports are not here")
def test_public_reports_give_a_finding_for_each_result_about_security():
    not_security = {"gitlab": 0, "sonarqube": 2, "gosec": 0, "checkov": 0, "brakeman": 0}
    with (MORE / "MANIFEST.tsv").open(encoding="utf-8") as file:
        rows = [r for r in csv.DictReader(file, delimiter="\t") if r["format"] in not_security]
    assert {row["format"] for row in rows} == not_security.keys()
    for row in rows:
        report = read_content("report", (MORE / row["path"]).read_bytes(), [])
        assert (report.format, report.results) == (row["format"], int(row["raw_results"]))
        assert len({f.id for f in report.findings}) == report.results - not_security[report.format]
