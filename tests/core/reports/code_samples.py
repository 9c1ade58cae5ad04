"""Small reports of gosec, Brakeman, Checkov, SonarQube and GitLab."""

OLD_RAILS = "Rails 5.0.1 has a flaw (CVE-2017-0001). Upgrade to Rails 5.0.7.2 or i18n 0.9.1"
OLD_JAR = "Filename: jwt-core-9.2.jar | References: CVE-2023-0001 (7.5), CVE-2023-0002 (5.0)"
KEY = "k3J9x2Qm7Zp4Lw8Tn5Vb"


def gosec_issue(**fields):
    return {
        "severity": "HIGH",
        "cwe": {"id": "295"},
        "rule_id": "G402",
        "details": "TLS is not verified",
        "file": "/ci/shop/main.go",
        "code": "1: package main\n2: \tskip := true\n",
        "line": "2",
    } | fields


def gosec(*issues, errors=None, files=1):
    return {"Golang errors": errors or {}, "Issues": list(issues), "Stats": {"files": files}}


def warning(number=0, file="app/user.rb", message="Possible SQL injection", **fields):
    described = {"warning_code": number, "message": message, "confidence": "Weak"}
    return described | {"file": file, "line": 1, "code": None} | fields


def brakeman(*warnings, **fields):
    info = {"app_path": "/app", "start_time": "2025-03-04 05:06:07 -0700"}
    return {"scan_info": info, "warnings": list(warnings), "errors": []} | fields


def check(rule="CKV_DOCKER_3", **fields):
    return {
        "check_id": rule,
        "check_name": "Make a user",
        "code_block": [[1, "FROM debian\n"]],
        "file_path": "/Dockerfile",
        "repo_file_path": "/web/Dockerfile",
        "file_line_range": [1, 1],
        "resource": "/Dockerfile.",
        "severity": None,
    } | fields


def checkov(*failed, **results):
    results = {"failed_checks": list(failed)} | results
    return {"check_type": "dockerfile", "results": results, "summary": {"parsing_errors": 0}}


def sonar_issue(key="a", **fields):
    return {
        "key": key,
        "rule": "python:S4830",
        "severity": "CRITICAL",
        "type": "VULNERABILITY",
        "component": "acme:shop:app.py",
        "project": "acme:shop",
        "textRange": {"startLine": 1, "endLine": 1},
        "status": "OPEN",
        "message": "Check the certificate.",
    } | fields


def sonar_page(*found, total=None, of="issues"):
    return {"paging": {"pageIndex": 1, "total": total or len(found)}, of: list(found)}


def identified(location, **identifiers):
    listed = [{"type": kind, "name": value, "value": value} for kind, value in identifiers.items()]
    return {"severity": "High", "location": location, "identifiers": listed}


def in_code(rule="B602", **fields):
    names = {"semgrep_id": f"bandit.{rule}", "cwe": "78", "bandit_test_id": rule}
    return identified({"file": "app.py", "start_line": 1}, **names) | fields


def in_package(file="pom.xml", name="org.acme/core"):
    location = {"file": file, "dependency": {"package": {"name": name}, "version": "1.0"}}
    found = identified(location, gemnasium="0a-1b", cve="CVE-2024-0001", ghsa="GHSA-2222-3333-4444")
    return found | {"solution": "Upgrade to versions 1.0.3, 2.1 or above."}


def in_image():
    dependency = {"package": {"name": "zlib"}, "version": "1:1.2-3"}
    location = {"image": "shop:1", "operating_system": "debian:12", "dependency": dependency}
    solution = {"solution": "Upgrade zlib from 1:1.2-3 to 1:1.2-4"}
    return identified(location, cve="CVE-2024-0002") | solution


def in_commit(sha="0000000"):
    location = {"file": "app.py", "start_line": 1, "commit": {"sha": sha}}
    return identified(location, gitleaks_rule_id="Acme key") | {"raw_source_code_extract": KEY}


def gitlab(kind, *found, scanner="semgrep", **scan):
    scan = {"type": kind, "scanner": {"id": scanner}, "status": "success"} | scan
    return {"version": "15.1.4", "remediations": [], "vulnerabilities": list(found), "scan": scan}
