"""One small report in every format, and the public ones, for tests of what all readers share."""

import csv
import json
from pathlib import Path

import pytest

from tests.core.reports import dependency_samples
from tests.core.reports.code_samples import (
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
from tests.core.reports.samples import (
    at,
    audited,
    bandit,
    bandit_result,
    pip_audit,
    result,
    run,
    sarif,
    target,
)
from tests.github_alerts import code_alert, dependabot_alert

PUBLIC = Path(__file__).parents[4] / "shared" / "reports"
SHOP = target({"app.py": "eval('é')\n", "requirements.txt": "jinja2==2.10\n"})

needs_public = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public reports are not here")

CVE, GHSA = "CVE-2019-10906", "GHSA-462w-v97r-4m45"
VECTOR = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:C/C:H/I:N/A:N"
WHEN = "2025-03-04T05:06:07Z"
RULE = {
    "id": "R1",
    "messageStrings": {"m": {"text": "{0}"}},
    "properties": {"tags": ["secret", "CWE-798"], "security-severity": "7"},
}
DOCUMENTS = {
    "bandit": bandit(
        bandit_result(code="eval('é')", issue_cwe={"id": 78}),
        bandit_result("/ci/app.py", 2, "pw = 'abcd'", "B105", issue_text="Password: 'abcd'"),
        metrics={"_totals": {"nosec": 1}},
    ),
    "pip_audit": pip_audit(audited(description="é"), {"name": "mine", "skip_reason": "local"}),
    "sarif": sarif(
        run(
            result(
                ruleIndex=0,
                message={"id": "m", "arguments": ["é"]},
                locations=at(base="A", startLine=1, endLine=2, snippet={"text": "eval"}),
            ),
            result(
                "CVE-2020-1",
                "Package: jinja2\nInstalled Version: 2.10",
                locations=at("requirements.txt", startLine=2),
            ),
            rules=[RULE],
            originalUriBaseIds={"A": {"uri": "file:///src/"}},
            versionControlProvenance=[{"repositoryUri": "https://forge.example/acme/shop"}],
        )
    ),
    "trivy": {
        "SchemaVersion": 2,
        "CreatedAt": WHEN,
        "ArtifactName": "shop:1",
        "ArtifactType": "container_image",
        "Results": [
            {
                "Target": "shop:1 (debian 12)",
                "Class": "os-pkgs",
                "Type": "debian",
                "Vulnerabilities": [
                    {
                        "VulnerabilityID": CVE,
                        "PkgName": "zlib",
                        "InstalledVersion": "1:1.2-3",
                        "FixedVersion": "1:1.2-4",
                        "Severity": "HIGH",
                        "CVSS": {"nvd": {"V3Vector": VECTOR, "V3Score": 8.6}},
                    }
                ],
            },
            {
                "Target": "app.py",
                "Secrets": [{"RuleID": "key", "Title": "é", "StartLine": 1, "Match": "k=***"}],
                "Misconfigurations": [
                    {"ID": "DS002", "Status": "FAIL", "CauseMetadata": {"StartLine": 1}}
                ],
            },
        ],
    },
    "grype": {
        "matches": [
            {
                "vulnerability": {
                    "id": GHSA,
                    "severity": "High",
                    "cvss": [{"vector": VECTOR, "metrics": {"baseScore": 8.6}}],
                    "epss": [{"cve": CVE, "epss": 0.02}],
                    "fix": {"versions": ["2.10.1"], "state": "fixed"},
                },
                "relatedVulnerabilities": [{"id": CVE, "description": "é"}],
                "artifact": {
                    "name": "jinja2",
                    "version": "2.10",
                    "type": "python",
                    "locations": [{"path": "/requirements.txt"}],
                },
            }
        ],
        "source": {"type": "directory", "target": "."},
        "descriptor": {"name": "grype", "timestamp": WHEN},
    },
    "osv_scanner": {
        "results": [
            {
                "source": {"path": "/ci/requirements.txt", "type": "lockfile"},
                "packages": [
                    {
                        "package": {"name": "jinja2", "version": "2.10", "ecosystem": "PyPI"},
                        "vulnerabilities": [
                            {
                                "id": GHSA,
                                "aliases": [CVE],
                                "summary": "é",
                                "severity": [{"type": "CVSS_V3", "score": VECTOR}],
                                "affected": [
                                    {
                                        "package": {"name": "jinja2", "ecosystem": "PyPI"},
                                        "ranges": [
                                            {
                                                "type": "ECOSYSTEM",
                                                "events": [{"introduced": "0"}, {"fixed": "2.11"}],
                                            }
                                        ],
                                    }
                                ],
                            }
                        ],
                        "groups": [{"ids": [GHSA], "max_severity": "8.6"}],
                    }
                ],
            }
        ]
    },
    "npm_audit": {
        "auditReportVersion": 2,
        "vulnerabilities": {
            "pad": {
                "name": "pad",
                "via": [
                    {
                        "source": 1,
                        "name": "pad",
                        "title": "é",
                        "url": f"https://forge.example/advisories/{GHSA}",
                        "severity": "moderate",
                        "cwe": ["CWE-20"],
                        "cvss": {"score": 5.3, "vectorString": VECTOR},
                        "range": "<1.2.3",
                    },
                    "other",
                ],
                "nodes": ["node_modules/pad"],
                "fixAvailable": {"name": "pad", "version": "1.2.3", "isSemVerMajor": False},
            }
        },
    },
    **dependency_samples.DOCUMENTS,
    "dependabot": [dependabot_alert(1, "acme/shop", "jinja2")],
    "code_scanning": [code_alert(1, "acme/shop", "py/code-injection")],
    "semgrep": {
        "results": [
            {
                "check_id": "python.lang.eval",
                "path": "app.py",
                "start": {"line": 1, "col": 1},
                "end": {"line": 1, "col": 9},
                "extra": {
                    "message": "é",
                    "severity": "ERROR",
                    "lines": "eval('é')",
                    "metadata": {"cwe": ["CWE-95: Eval"]},
                },
            }
        ],
        "errors": [{"level": "warn", "type": "Timeout", "path": "big.py"}],
        "paths": {"scanned": ["app.py"]},
    },
    "gosec": gosec(gosec_issue(file="/ci/app.py", details="é"), gosec_issue(nosec=True)),
    "brakeman": brakeman(warning(message="é"), warning(46, "Gemfile.lock", OLD_RAILS)),
    "checkov": [checkov(check(check_name="é"), check("CKV_SECRET_6"))],
    "sonarqube": sonar_page(sonar_issue(message="é"), sonar_issue("b", message=OLD_JAR)),
    "gitlab": gitlab("sast", in_code(name="é"), in_package(), in_image(), in_commit()),
    "gitleaks": [
        {
            "RuleID": "generic-api-key",
            "Description": "é",
            "File": "app.py",
            "StartLine": 1,
            "EndLine": 1,
            "Match": "key = 'k3J9x2Qm7Zp4'",
            "Secret": "k3J9x2Qm7Zp4",
            "Commit": "0a1b2c3",
            "Entropy": 3.5,
        }
    ],
    "trufflehog": [
        {
            "SourceMetadata": {"Data": {"Git": {"file": "app.py", "line": line, "commit": "0a1"}}},
            "DetectorName": "URI",
            "Verified": line == 1,
            "Raw": "k3J9x2Qm7Zp4",
        }
        for line in (1, 2)
    ],
    "nuclei": [
        {
            "template-id": CVE,
            "info": {
                "name": "é",
                "severity": "high",
                "tags": ["cve"],
                "classification": {"cve-id": [CVE], "cvss-score": 8.6, "epss-score": 0.5},
            },
            "type": "http",
            "host": host,
            "matched-at": f"https://{host}:8443/a?b=1",
            "extracted-results": ["1.2"],
            "timestamp": WHEN,
        }
        for host in ("shop.example", "192.0.2.1")
    ],
    "zap": {
        "@version": "2.16.1",
        "@generated": "Tue, 4 Mar 2025 05:06:07",
        "site": [
            {
                "@name": "https://shop.example",
                "@host": "shop.example",
                "@port": "443",
                "alerts": [
                    {
                        "pluginid": "40012",
                        "alert": "Cross Site Scripting",
                        "riskcode": "3",
                        "confidence": "2",
                        "desc": "<p>é</p>",
                        "cweid": "79",
                        "instances": [{"uri": "https://shop.example/?q=1", "param": "q"}],
                    }
                ],
            }
        ],
    },
    "kev": {
        "catalogVersion": "2025.03.04",
        "dateReleased": WHEN,
        "count": 1,
        "vulnerabilities": [{"cveID": CVE, "vendorProject": "é", "dateAdded": "2025-03-04"}],
    },
}
AS_LINES = ("trufflehog", "nuclei", "govulncheck", "yarn_audit")
TEXTS = {
    **dependency_samples.TEXTS,
    "zap.xml": """<?xml version="1.0" encoding="UTF-8"?>
<OWASPZAPReport version="2.16.1" generated="Tue, 4 Mar 2025 05:06:07">
<site name="https://shop.example" host="shop.example" port="443" ssl="true"><alerts><alertitem>
<pluginid>40012</pluginid><alert>é</alert><riskcode>3</riskcode><confidence>2</confidence>
<cweid>79</cweid><instances><instance><uri>https://shop.example/?q=1</uri></instance></instances>
</alertitem></alerts></site></OWASPZAPReport>
""",
    "openvas_xml.xml": f"""<report id="1"><report id="1"><scan_run_status>Done</scan_run_status>
<results start="1" max="-1"><result id="2"><name>é</name><host>192.0.2.1</host><port>443/tcp</port>
<nvt oid="1.3.6.1.4.1.25623.1.0.1"><cvss_base>8.6</cvss_base><tags>summary=Old.</tags>
<refs><ref type="cve" id="{CVE}"/></refs></nvt><threat>High</threat><severity>8.6</severity>
<qod><value>80</value></qod></result></results><scan_end>{WHEN}</scan_end></report></report>
""",
    "openvas_csv.csv": f"""\
IP,Hostname,Port,Port Protocol,CVSS,Severity,QoD,NVT Name,Summary,NVT OID,CVEs,Timestamp
192.0.2.1,shop.example,443,tcp,8.6,High,80,é,"Two
lines",1.3.6.1.4.1.25623.1.0.1,{CVE},{WHEN}
""",
    "epss.csv": f"#model_version:v1,score_date:{WHEN}\ncve,epss,percentile\n{CVE},0.5,0.9\n",
}


def _written(name, document):
    if name in AS_LINES:
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in document)
    return json.dumps(document, ensure_ascii=False, indent=1)


# By file name, whose stem is the format's.
SAMPLES = {f"{name}.json": _written(name, one) for name, one in DOCUMENTS.items()} | TEXTS


def manifest():
    if not PUBLIC.is_dir():
        return []
    with (PUBLIC / "MANIFEST.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))
