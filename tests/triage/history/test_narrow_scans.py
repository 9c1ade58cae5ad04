"""Reports that leave findings out, triaged against a real repository. Bandit's are real."""

import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

import cypherfix as library
from cypherfix.service.context import Context
from cypherfix.service.setup.repositories import find
from cypherfix.service.triaging import uploads
from cypherfix.service.triaging.triage import run_triage
from cypherfix_core.home import Home
from cypherfix_core.records.repositories import Project
from tests.cli.terminal import answer, cypherfix
from tests.core.reports.host_samples import gvm_result, gvm_xml
from tests.repositories import ORDER, commit, git, make_repository
from triage.history.resolver import OpenReason

FILES = {
    "order.py": ORDER,
    "stock.py": "def take(left):\n    assert left > 0\n",
    "requirements.txt": "flask==1.0\nidna==3.6\n",
}
SAFE_ORDER = {"order.py": "def quantity(text):\n    return int(text)\n"}
SCANNED = ["order.py", "stock.py"]


class Shop:
    def __init__(self, folder):
        self.repository = make_repository(folder / "shop", FILES)
        self._paths = (folder / f"report-{number}.json" for number in count(1))
        self._times = (datetime.now(UTC) + timedelta(minutes=m) for m in count(-600))

    def context(self):
        return Context(Home.from_environment(), Project("default", "default"))

    def save(self, report):
        (path := next(self._paths)).write_text(json.dumps(report))
        return path

    def bandit(self, *options):
        command = [sys.executable, "-m", "bandit", "-qr", ".", "-f", "json", *options]
        done = subprocess.run(command, cwd=self.repository, capture_output=True)
        # It counts whole seconds, and a test is faster.
        return self.save(json.loads(done.stdout) | {"generated_at": next(self._times).isoformat()})

    def upload(self, name, report):
        with self.context() as context:
            content = report if isinstance(report, str) else json.dumps(report)
            return uploads.path_of(context, uploads.save(context, name, [content.encode()]).name)

    def triage(self, *paths, is_tied=True, complete=False):
        """How many findings were not seen, by reason."""
        with self.context() as context:
            named = find(context, str(self.repository)) if is_tied else None
            triaged = run_triage(context, paths, repository=named, complete=complete)
        return {one.reason: one.findings for one in triaged.not_seen}

    def open(self):
        with self.context() as context:
            return sorted(finding.rule for finding in context.store.findings.open())

    def backlog(self):
        with self.context() as context:
            return context.store.remediations.all()


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


def trivy(*packages, **more):
    facts = {"flask": ("1.0", "2.2.5", "HIGH"), "idna": ("3.6", "3.7", "MEDIUM")}
    keys = "InstalledVersion", "FixedVersion", "Severity"
    found = [
        {"VulnerabilityID": name, "PkgName": name, **dict(zip(keys, facts[name], strict=True))}
        for name in packages
    ]
    result = {"Target": "requirements.txt", "Class": "lang-pkgs", "Type": "pip"}
    results = [result | {"Vulnerabilities": found}]
    return {"SchemaVersion": 2, "ArtifactType": "filesystem", "Results": results, **more}


def semgrep(*paths):
    """As it writes without a login, quoting no code. `--baseline-commit` leaves no trace."""
    extra = {"message": "Flaw", "severity": "ERROR", "lines": "requires login"}
    span = {"start": {"line": 2, "col": 5}, "end": {"line": 2, "col": 20}}
    results = [{"check_id": path, "path": path, **span, "extra": extra} for path in paths]
    return {"results": results, "errors": [], "paths": {"scanned": SCANNED}}


def sarif(*paths, **run):
    results = [
        {
            "ruleId": path,
            "level": "error",
            "message": {"text": "Flaw"},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": path},
                        "region": {"startLine": 2},
                    }
                }
            ],
        }
        for path in paths
    ]
    driver = {"name": "lint", "rules": [{"id": path} for path in SCANNED]}
    return {"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results, **run}]}


def of_branch(name):
    return {
        "versionControlProvenance": [{"repositoryUri": "https://x.example/a/b", "branch": name}]
    }


@pytest.mark.parametrize(
    "options", [("-t", "B307"), ("-s", "B101"), ("-ll",), ("-x", "./stock.py")]
)
def test_filtered_bandit_resolves_what_was_fixed_and_nothing_else(shop, options):
    shop.triage(shop.bandit())

    assert sum(shop.triage(shop.bandit(*options)).values()) == 1
    assert shop.open() == ["B101", "B307"]

    commit(shop.repository, SAFE_ORDER)
    shop.triage(shop.bandit(*options))
    assert shop.open() == ["B101"]


@pytest.mark.parametrize(
    "files",
    [
        {"order.py": "# Orders\n\n" + ORDER},
        {"order.py": ORDER.replace("    ", "\t").replace("\n", "\r\n")},
        {"order.py": ORDER.replace("(text)\n", "(\n        text,\n    )\n")},
        {"order.py": ORDER.replace("(text)\n", "(text)  # in cartons\n")},
        {"order.py": "", "basket.py": ORDER},
    ],
    ids=["shifted", "reindented", "wrapped", "commented", "moved"],
)
def test_code_that_only_moved_is_not_taken_for_fixed(shop, files):
    shop.triage(shop.bandit())
    commit(shop.repository, files)

    assert shop.triage(shop.bandit("-t", "B101")) == {OpenReason.STILL_THERE: 1}
    assert shop.open() == ["B101", "B307"]

    shop.triage(shop.bandit())
    assert shop.open() == ["B101", "B307"]


def test_fix_on_a_branch_resolves_nothing_until_it_is_merged(shop):
    commit(shop.repository, {"other.py": "eval(input())\n"})
    shop.triage(shop.bandit())
    git(shop.repository, "switch", "--quiet", "--create", "fix")
    commit(shop.repository, SAFE_ORDER)

    assert shop.triage(shop.bandit()) == {OpenReason.STILL_THERE: 1}

    git(shop.repository, "branch", "--force", "main", "fix")
    assert shop.triage(shop.bandit()) == {}
    assert shop.open() == ["B101", "B307"]


def test_trivy_with_a_severity_filter_resolves_a_package_once_it_is_upgraded(shop):
    shop.triage(shop.save(trivy("flask", "idna")))

    assert shop.triage(shop.save(trivy("flask"))) == {OpenReason.STILL_THERE: 1}
    commit(shop.repository, {"requirements.txt": "flask==1.0\nidna==3.6.1\n"})
    assert shop.triage(shop.save(trivy("flask"))) == {OpenReason.STILL_THERE: 1}

    commit(shop.repository, {"requirements.txt": "flask==1.0\nidna==3.7\n"})
    assert shop.triage(shop.save(trivy("flask"))) == {}
    assert shop.open() == ["flask"]


@pytest.mark.parametrize("form", [semgrep, sarif])
def test_baseline_or_shard_resolves_only_code_that_changed(shop, form):
    shop.triage(shop.save(form("order.py", "stock.py")))

    assert shop.triage(shop.save(form())) == {OpenReason.STILL_THERE: 2}
    assert shop.triage(shop.save(form("stock.py"))) == {OpenReason.STILL_THERE: 1}

    commit(shop.repository, SAFE_ORDER)
    assert shop.triage(shop.save(form())) == {OpenReason.STILL_THERE: 1}
    assert shop.open() == ["stock.py"]


def test_report_that_shows_the_rule_ran_on_the_file_resolves_unchanged_code(shop):
    shop.triage(shop.save(sarif("order.py", "stock.py")))
    read = [{"location": {"uri": "order.py"}, "roles": ["analysisTarget"]}]

    assert shop.triage(shop.save(sarif(artifacts=read))) == {OpenReason.UNREAD: 1}
    assert shop.open() == ["stock.py"]


@pytest.mark.parametrize(
    "reports",
    [
        (sarif("stock.py"), sarif("order.py", **of_branch("refs/pull/7/merge"))),
        (trivy("idna"), trivy("flask", Metadata={"Branch": "upgrade"})),
    ],
    ids=["sarif", "trivy"],
)
def test_report_of_another_branch_changes_nothing_and_still_fails_a_gate(shop, reports):
    base, other = map(shop.save, reports)
    shop.triage(base)
    before = shop.backlog()
    command = "triage", other, "--repo", shop.repository, "--complete"

    shown = cypherfix(*command, "--fail-on", "high", status=1).stdout
    (result,) = json.loads(cypherfix(*command, "--format", "sarif").stdout)["runs"][0]["results"]

    assert shop.backlog() == before
    assert "not the base branch" in shown
    assert "physicalLocation" in result["locations"][0]


def test_report_that_names_the_base_branch_counts(shop):
    shop.triage(shop.save(sarif("stock.py", **of_branch("refs/heads/main"))))

    assert shop.open() == ["stock.py"]


def test_terminal_says_what_was_not_seen_and_complete_resolves_it(shop):
    shop.triage(shop.bandit())
    command = "triage", shop.bandit("-t", "B307"), "--repo", shop.repository

    (row,) = answer(*command)["notSeen"]
    assert (row["findings"], row["reason"]) == (1, OpenReason.STILL_THERE)
    assert answer(*command, "--complete")["changes"]["gone"] == row["remediationIds"]


@pytest.mark.parametrize(
    ("levels", "severity", "doubt"),
    [
        ("hml", "9.8", OpenReason.FILTERED),
        ("ch", "5.0", OpenReason.FILTERED),
        ("chml", "9.8", None),
    ],
)
def test_openvas_never_resolves_a_level_that_it_hides(shop, levels, severity, doubt):
    first = shop.upload("may.xml", gvm_xml(gvm_result(severity=severity)))
    text = gvm_xml(terms=f"levels={levels} rows=-1").replace("2024-05", "2024-06")
    later = shop.upload("june.xml", text)
    shop.triage(first, is_tied=False)

    assert shop.triage(later, is_tied=False) == {doubt or OpenReason.NOT_TESTED: 1}
    assert shop.triage(later, is_tied=False, complete=True) == ({doubt: 1} if doubt else {})
    assert len(shop.open()) == bool(doubt)


@pytest.mark.parametrize("is_upload", [True, False])
@pytest.mark.parametrize("form", [semgrep, sarif])
def test_old_report_does_not_reopen_and_the_note_names_the_new_one(shop, form, is_upload):
    keep = shop.upload if is_upload else lambda _, report: shop.save(report)
    shop.triage(old := keep("old.json", form("order.py")))
    commit(shop.repository, SAFE_ORDER)
    shop.triage(new := keep("new.json", form()), keep("other.json", trivy()))

    shop.triage(old)

    (tracked,) = shop.backlog()
    assert (shop.open(), tracked.status) == ([], "resolved")
    assert f"({new.name if is_upload else new}, " in tracked.notes


def test_newer_upload_with_no_repository_says_why_it_resolves_nothing(shop):
    shop.triage(shop.upload("scan.json", semgrep("order.py")), is_tied=False)
    newer = shop.upload("scan.json", semgrep())

    assert shop.triage(newer, is_tied=False) == {OpenReason.NO_REPOSITORY: 1}
    assert shop.triage(newer, is_tied=False, complete=True) == {}
    assert shop.open() == []


def test_python_api_lists_what_was_not_seen_and_takes_complete(shop):
    (key,) = library.triage(shop.save(sarif("order.py")), repo=shop.repository).new_ids
    empty = shop.save(sarif())

    assert library.triage(empty, repo=shop.repository).not_seen_ids == (key,)
    assert library.triage(empty, repo=shop.repository, complete=True).not_seen_ids == ()
    assert shop.open() == []
