"""A repository, and what five scanners would say of it, at any size."""

import json
from collections.abc import Iterator
from pathlib import Path

from tests.repositories import git

LINES_PER_FILE = 10
ADVISORIES_PER_PACKAGE = 5
TEMPLATES = 50
# A line of code, its CWE, and the rule that Bandit, Semgrep and CodeQL each have for it.
FLAWS = (
    (
        'db.execute("DELETE FROM t{n} WHERE a=%s" % key)',
        89,
        "B608",
        "sqli",
        "py/sql-injection",
    ),
    ('os.system("convert{n} " + key)', 78, "B605", "system-call", "py/command-line-injection"),
    ("value{n} = pickle.loads(key)", 502, "B301", "avoid-pickle", "py/unsafe-deserialization"),
)


def write_inputs(root: Path, findings: int) -> tuple[Path, Path]:
    """The repository and the folder of reports. Each scanner gives a fifth of the findings."""
    repository, folder, share = root / "repository", root / "reports", findings // 5
    folder.mkdir(parents=True)
    _write_repository(repository, share)
    for write in (_bandit, _semgrep, _codeql, _trivy):
        (folder / f"{write.__name__[1:]}.json").write_text(json.dumps(write(share), indent=2))
    (folder / "nuclei.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in _nuclei(share)))
    return repository, folder


def _lines(count: int) -> Iterator[tuple[str, int, str, tuple]]:
    for number in range(count):
        file, line = divmod(number, LINES_PER_FILE)
        flaw = FLAWS[number % len(FLAWS)]
        yield f"app/part{file // 100}/m{file}.py", line + 1, flaw[0].format(n=number), flaw


def _write_repository(root: Path, count: int) -> None:
    files: dict[str, list[str]] = {}
    for path, _, code, _ in _lines(count):
        files.setdefault(path, []).append(code)
    packages = range(count // ADVISORIES_PER_PACKAGE)
    files["requirements.txt"] = [f"package{number}==1.0.0" for number in packages]
    for path, lines in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text("\n".join(lines) + "\n")
    git(root, "init", "-q", "-b", "main")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Start")


def _prose(subject: object) -> str:
    return f"Input reaches {subject} unchecked, which lets a remote user alter what it does. " * 4


def _bandit(count: int) -> dict:
    results = [
        {
            "test_id": rule,
            "filename": f"./{path}",
            "line_number": line,
            "line_range": [line],
            "code": f"{line} {code}\n",
            "issue_text": f"Possible flaw of kind {cwe}.",
            "issue_severity": "MEDIUM",
            "issue_confidence": "HIGH",
            "issue_cwe": {"id": cwe},
        }
        for path, line, code, (_, cwe, rule, _, _) in _lines(count)
    ]
    return {"errors": [], "generated_at": "2026-01-01T00:00:00Z", "metrics": {}, "results": results}


def _semgrep(count: int) -> dict:
    results = [
        {
            "check_id": f"python.lang.security.{rule}",
            "path": path,
            "start": {"line": line, "col": 1, "offset": 0},
            "end": {"line": line, "col": len(code), "offset": 0},
            "extra": {
                "message": _prose(rule),
                "severity": "ERROR",
                "lines": "requires login",
                "metadata": {"cwe": [f"CWE-{cwe}: A weakness"], "category": "security"},
            },
        }
        for path, line, code, (_, cwe, _, rule, _) in _lines(count)
    ]
    scanned = sorted({result["path"] for result in results})
    return {"version": "1.100.0", "results": results, "errors": [], "paths": {"scanned": scanned}}


def _codeql(count: int) -> dict:
    rules = [
        {
            "id": rule,
            "properties": {"security-severity": "8.8", "tags": [f"CWE-{cwe}"]},
        }
        for _, cwe, _, _, rule in FLAWS
    ]
    results = [
        {
            "ruleId": flaw[-1],
            "message": {"text": "This depends on a value that a user provides."},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": path},
                        "region": {"startLine": line},
                    }
                }
            ],
        }
        for path, line, _, flaw in _lines(count)
    ]
    tool = {"driver": {"name": "CodeQL", "rules": rules}}
    return {"version": "2.1.0", "runs": [{"tool": tool, "results": results}]}


def _trivy(count: int) -> dict:
    vulnerabilities = [
        {
            "VulnerabilityID": f"CVE-2099-{10000 + number}",
            "PkgName": f"package{number // ADVISORIES_PER_PACKAGE}",
            "InstalledVersion": "1.0.0",
            "FixedVersion": f"1.0.{number % ADVISORIES_PER_PACKAGE + 1}",
            "Severity": ("LOW", "MEDIUM", "HIGH", "CRITICAL")[number % 4],
            "Title": f"A flaw in parser {number}",
            "Description": _prose(f"parser {number}"),
            "CVSS": {"nvd": {"V3Score": number % 100 / 10}},
        }
        for number in range(count)
    ]
    result = {"Target": "requirements.txt", "Class": "lang-pkgs", "Type": "pip"}
    return {
        "SchemaVersion": 2,
        "ArtifactName": ".",
        "ArtifactType": "filesystem",
        "Results": [result | {"Vulnerabilities": vulnerabilities}],
    }


def _nuclei(count: int) -> Iterator[dict]:
    for number in range(count):
        host, template = divmod(number, TEMPLATES)
        yield {
            "template-id": f"exposed-panel-{template}",
            "info": {
                "name": f"Exposed panel {template}",
                "severity": "medium",
                "description": _prose(f"panel {template}"),
                "tags": ["exposure"],
            },
            "type": "http",
            "host": f"https://host{host}.example",
            "matched-at": f"https://host{host}.example/panel{template}",
        }
