"""Recognises reports in forms that CypherFix does not read, to say which form to write instead."""

import re

from cypherfix_core.reports.parsing.document import Document

_END = 20_000  # characters of each end of a file that are searched

# A tool, how to get a report that is read, and the signs of its other forms.
_TOOLS = (
    (
        "Bandit",
        "use -f json",
        r"^Run started:\d|^filename,test_name,test_id|<testsuite name=.bandit"
        r"|<title>\s*+Bandit Report|^generated_at: .++\nmetrics:",
    ),
    (
        "gosec",
        "use -fmt json",
        r" - G\d{3} \((?:CWE|NoSec)|\(Rule:G\d{3}, |^ ++ruleid: G\d{3}|<title>Golang Security"
        r'|"engineId": "gosec"|\] - .{1,200} \(Confidence: \d|\.go,[\d-]++,.{1,200},(?:HIGH|LOW),',
    ),
    ("Semgrep", "use --json", r'│ \d++ Code Findings? │|name="semgrep results"'),
    ("Brakeman", "use -f json", r"== Brakeman Report ==|<title>Brakeman Report|BRAKEMAN REPORT"),
    ("Checkov", "use -o json", r'^\w++ scan results:|<testsuite [^>]{0,99}name="\w++ scan"'),
    ("gitleaks", "use -f json", r'^RuleID,Commit,File|name="gitleaks"|^Finding: .++\nSecret: '),
    ("TruffleHog", "use --json", r"^Detector Type: "),
    ("Trivy", "use -f json", r"^(?:Total|Failures): \d++ \([A-Z]++: |^Report Summary\n\n┌"),
    ("Grype", "use -o json", r"^NAME ++INSTALLED .{0,99}VULNERABILITY"),
    ("OSV-Scanner", "use --format json", r"[|│] OSV URL "),
    ("pip-audit", "use -f json", r"^Name[ |]++Version[ |]++ID[ |]++Fix Versions"),
    ("npm audit", "use --json", r"^# npm audit report|=== npm audit security report ==="),
    ("Snyk", "use --json-file-output=FILE", r"^Tested \d++ dependencies for known"),
    ("govulncheck", "use -format json", r"^Vulnerability #\d++: GO-"),
    ("cargo-audit", "use --json", r"^Crate: ++\S++\nVersion: "),
    ("Dependency-Check", "use --format JSON", r'<title>Dependency-Check|^"?Project"?,"?ScanDate'),
    ("Nuclei", "use -jsonl", r"^\[[\w:.-]++\] \[[a-z]++\] \[(?:info|low|medium|high|critical)\] "),
    ("ZAP", "use -J FILE", r"<title>ZAP .{0,20}Scanning Report"),
    ("ESLint", "use -f @microsoft/eslint-formatter-sarif", r'"filePath":.{1,500}\s*+"messages":'),
    ("Ruff", "use --output-format sarif", r'"noqa_row":'),
    ("zizmor", "use --format sarif", r'"determinations":'),
    ("Hadolint", "use -f sarif", r'"code": ?"DL\d{4}"'),
    ("tfsec", "use --format sarif", r'"long_id":'),
    ("KICS", "use --report-formats sarif", r'"kics_version":'),
    ("njsscan", "use --sarif", r'"njsscan_version":'),
    ("SpotBugs", "use -sarif=FILE", r"<BugCollection\b"),
    ("sonar-report", "save SonarQube's answer to api/issues/search", r'"sonarBaseURL":'),
    (
        "GitLab DAST or fuzzing",
        "scan the site with ZAP (-J FILE) or Nuclei (-jsonl)",
        r'"(?:type|category)":\s*+"(?:dast|\w++(?<=_fuzzing))"|"reason_phrase":|"scanned_resources":',
    ),
)


def advice_on(document: Document) -> str | None:
    text = document.text
    ends = f"{text[:_END]}\n{text[max(_END, len(text) - _END) :]}"
    ends = re.sub(r"\x1b\[[\d;]*+m", "", ends)  # a terminal's colours
    for tool, step, signs in _TOOLS:
        if re.search(signs, ends, re.MULTILINE):
            return f"{tool} output in a form that CypherFix does not read; {step}"
    return None
