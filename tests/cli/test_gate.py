"""`--fail-on` passes only on what was read."""

import gzip
import io
import json
import os
import zipfile
from pathlib import Path

import pytest

from tests.cli.terminal import cypherfix
from tests.repositories import make_repository

CLEAN = {"SchemaVersion": 2, "ArtifactName": ".", "ArtifactType": "filesystem", "Results": []}
NOTE = {"ruleId": "A", "level": "note", "message": {"text": "Minor"}}
FAILED_RUN = {
    "tool": {"driver": {"name": "linter"}},
    "invocations": [{"executionSuccessful": False}],
    "results": [NOTE],
}
ADVISORY = {"id": 1, "module_name": "ini", "severity": "low", "title": "Minor"}
# Each file, and what is said of it.
UNREAD = {
    "nuclei.jsonl": (b"", "write [] into the file"),
    "blank.json.gz": (gzip.compress(b"\n"), "empty"),
    "notes.txt": (b"2 critical findings", "not a report"),
    "eslint.json": ([{"filePath": "a.js", "messages": []}], "eslint-formatter-sarif"),
    "npm.json": (b"# npm audit report\n", "use --json"),
    "failed.sarif": ({"version": "2.1.0", "runs": [FAILED_RUN]}, "scan failed"),
    "yarn.jsonl": ({"type": "auditAdvisory", "data": {"advisory": ADVISORY}}, "cut off"),
}
FILES = {
    name: content if isinstance(content, bytes) else json.dumps(content).encode()
    for name, content in {"trivy.json": CLEAN, **{n: c for n, (c, _) in UNREAD.items()}}.items()
}


@pytest.fixture(autouse=True)
def reports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ci").mkdir()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in FILES.items():
            Path("ci", name).write_bytes(content)
            archive.writestr(name, content)
    Path("ci.zip").write_bytes(packed.getvalue())


def blamed(*arguments, **options):
    """What the gate says of each file that it fails on."""
    done = cypherfix("triage", *arguments, "--fail-on", "high", status=1, **options)
    _, _, failure = done.stderr.partition("Failing:")
    return dict(line.strip().split(": ", 1) for line in failure.splitlines() if line[:2] == "  ")


@pytest.mark.parametrize(
    ("given", "folder"), [("ci", "ci"), ("ci.zip", "ci.zip"), ("-", "standard input")]
)
def test_gate_names_each_file_that_it_did_not_read(given, folder):
    with Path("ci.zip").open("rb") as piped:
        reasons = blamed(given, stdin=piped)

    assert reasons.keys() == {f"{folder}/{name}" for name in UNREAD}
    for name, (_, advice) in UNREAD.items():
        assert advice in reasons[f"{folder}/{name}"]


def test_empty_input_fails_until_it_says_that_nothing_was_found():
    assert list(blamed("ci/nuclei.jsonl")) == ["ci/nuclei.jsonl"]
    assert list(blamed("-", input="")) == ["standard input"]

    cypherfix("triage", "-", "ci/trivy.json", "--fail-on", "info", input="[]")


def test_only_the_files_that_a_pattern_fits_are_exempt():
    some = ["--allow-unread=*.json*", "--allow-unread=notes.txt", "--allow-unread=iled.sarif"]
    assert list(blamed("ci", *some)) == ["ci/failed.sarif"]

    cypherfix("triage", "ci", "--fail-on", "high", *some, "--allow-unread=ci/failed.sarif")


def test_without_a_gate_they_are_only_listed():
    assert len(json.loads(cypherfix("triage", "ci", "--json").stdout)["unread"]) == len(UNREAD)


def test_folder_of_unsupported_reports_is_refused_with_the_advice():
    for name in FILES.keys() - {"eslint.json", "npm.json"}:
        Path("ci", name).unlink()

    said = cypherfix("triage", "ci", status=2).stderr

    assert "ci/eslint.json: ESLint" in said
    assert "ci/npm.json: npm audit" in said


def test_built_in_scan_names_every_file_that_it_could_not_read(tmp_path):
    old = {f"old{number}.py": "print 1\n" for number in range(6)}
    files = {"fine.py": "", os.fsdecode(b"caf\xe9.py"): "eval(input())\n", **old}

    reasons = blamed("--repo", make_repository(tmp_path / "shop", files))

    assert reasons.keys() == {f"{tmp_path}/shop/{name}" for name in (r"caf\xe9.py", *old)}
    assert "not UTF-8" in reasons[rf"{tmp_path}/shop/caf\xe9.py"]


def test_built_in_scan_of_another_language_is_no_pass(tmp_path):
    repository = make_repository(tmp_path / "app", {"a.rb": "eval(x)"})

    assert "reads no other" in blamed("--repo", repository)[str(repository)]
