"""The built-in scan, and the reports of a real Bandit on the same code."""

import subprocess
import sys

import pytest

from codefix.recipes.detecting import Detectors
from cypherfix_core.errors import InputError
from cypherfix_core.masking import mask
from cypherfix_core.records.findings import Kind, Location, Signal
from cypherfix_core.reports.builtin import scan_tree
from cypherfix_core.reports.vocabulary.bandit_rules import CWES
from tests.core.reports.samples import bandit, bandit_result, read, read_report, target

APP = """\
import subprocess, yaml, requests
from os import system as shell

DB_PASSWORD = "hunter22"
TOKEN_FOR_CI = 'opensesame'
shell("mysqldump -phunter22 " + name)


def work(text, password=""):
    eval(text)
    eval(text)
    subprocess.run(
        text,
        check=True,
        cwd="/tmp",
        shell=True,
    )
    rows = db.execute(
        "SELECT * FROM users "
        f"WHERE name = '{text}'"
    )
    try:
        assert yaml.load(requests.get(text, verify=False).text)
    except Exception:
        pass
    exec(text)  # nosec
"""
FILES = {"shop/app.py": APP, "shop/old.py": "print 'hello'\n"}


def scanned(files, name="acme/shop"):
    shop = target(files, name)
    return scan_tree(shop, name, Detectors(shop.tree))


@pytest.fixture(scope="module")
def real_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    (folder / "shop").mkdir()
    for path, text in FILES.items():
        (folder / path).write_text(text)
    command = [sys.executable, "-m", "bandit", "-r", folder, "-f", "json", "-o", folder / "out"]
    subprocess.run(command, capture_output=True, check=False)
    return folder / "out"


def test_built_in_scan_agrees_with_a_real_report(real_report):
    def essence(report):
        return [(f.id, f.rule, f.severity, f.cwes, f.location, f.signals) for f in report.findings]

    ours, theirs = scanned(FILES), read_report(real_report, [target(FILES)])
    assert essence(ours) == essence(theirs)
    assert ours.results == theirs.results == len({f.id for f in ours.findings}) == 14
    assert ours.format == theirs.format == "bandit"
    assert ours.notes == ("shop/old.py: not scanned (syntax error at line 1)",)
    assert "old.py (syntax error" in theirs.notes[0]
    assert theirs.notes[1] == "2 results silenced by # nosec"


def test_location_covers_the_call_and_quotes_its_first_line():
    findings = {finding.rule: finding for finding in scanned(FILES).findings}
    assert findings["B602"].location == Location("shop/app.py", 12, 17, "subprocess.run(")
    assert findings["B506"].evidence.splitlines()[0] == "22     try:"
    for finding in findings.values():
        assert finding.location.code in (
            "",
            mask(APP.split("\n")[finding.location.line - 1].strip()),
        )


def test_ids_survive_moved_lines_and_differ_between_repositories(real_report):
    def ids(report):
        return [finding.id for finding in report.findings]

    moved = FILES | {"shop/app.py": "# new\n\n" + APP.replace("\n\n\n", "\n\n\n\n")}
    assert ids(scanned(moved)) == ids(scanned(FILES))
    assert ids(read_report(real_report, [target(moved)])) == ids(scanned(FILES))
    assert not set(ids(scanned(FILES, "acme/blog"))) & set(ids(scanned(FILES)))


def test_passwords_are_in_no_finding(real_report):
    for report in (scanned(FILES), read_report(real_report, [])):
        assert "hunter22" not in repr(report)
        assert "opensesame" not in repr(report)


@pytest.mark.parametrize(
    "source",
    [r'token_a = "zq81\\kfh2"', 'token_a = ("zq81"\n  "kfh2")', 'token_a = """zq81\nkfh2\n"""'],
)
def test_password_spelled_otherwise_in_the_source_is_withheld(source):
    report = scanned({"app.py": f"eval(a)\n{source}; eval(b)\n"})
    assert len(report.findings) == 3
    assert "zq81" not in repr(report)
    assert "kfh2" not in repr(report)


def test_id_does_not_depend_on_the_password():
    first, second = (scanned({"a.py": f"password = '{word}'"}) for word in ("admin", "hunter22"))
    assert first.findings[0].id == second.findings[0].id


def test_password_that_is_a_common_word_leaves_other_code_alone():
    report = scanned({"a.py": "password = 'admin'\neval(admin)\n", "b.py": "eval('admin')\n"})
    assert [f.location.code for f in report.findings] == [
        "password = '[MASKED]'",
        "eval(admin)",
        "eval('admin')",
    ]


@pytest.mark.parametrize(
    ("value", "is_exposed"),
    [
        ("hunter22", True),
        ("admin", True),
        ("", False),
        ("<password>", False),
        ("10.0.0.7", False),
        ("Enter a password.", False),
        ("https://login.example/oauth2/token", False),
    ],
)
def test_only_a_possible_credential_counts_as_exposed(value, is_exposed):
    (finding,) = scanned({"app.py": f"password = '{value}'\n"}).findings
    assert finding.kind is Kind.SECRET
    assert finding.signals == ((Signal.SECRET_EXPOSED,) if is_exposed else ())


def test_word_that_a_parser_calls_a_token_is_not_exposed():
    report = scanned({"app.py": "if token == 'collate':\n    token = 'zq81kfh2'\n"})
    assert [finding.signals for finding in report.findings] == [(), (Signal.SECRET_EXPOSED,)]


def test_other_peoples_code_and_asserts_in_tests_are_left_out_and_counted():
    skipped = ["py3/lib/a.py", "web/node_modules/a.py", "shop/_vendor/a.py"]
    files = dict.fromkeys(
        [*skipped, "tests/a.py", "shop/test_a.py", "contest.py"], "assert eval(x)"
    )
    report = scanned(files | {"py3/pyvenv.cfg": ""})
    assert [(f.location.path, f.rule) for f in report.findings] == [
        ("contest.py", "B101"),
        ("contest.py", "B307"),
        ("shop/test_a.py", "B307"),
        ("tests/a.py", "B307"),
    ]
    assert report.results == 6
    assert report.notes == (
        "3 files skipped as vendored or installed code: py3/, shop/_vendor/ and web/node_modules/",
        "2 results set aside (assert in a test file)",
    )


def test_repository_in_another_language_is_not_called_clean():
    assert "reads no other" in scanned({"app.rb": "eval(x)"}).notes[0]


def test_old_report_gets_its_cwe_from_the_rule(tmp_path):
    (finding,) = read(tmp_path, bandit(bandit_result(rule="B608"))).findings
    assert finding.cwes == ("CWE-89",)


def test_odd_metrics_or_a_missing_message_lose_no_result(tmp_path):
    content = bandit(bandit_result(issue_text=None), metrics={"_totals": {"nosec": "N/A"}})
    assert [finding.title for finding in read(tmp_path, content).findings] == ["B307"]


def test_every_rule_of_the_installed_bandit_has_its_cwe():
    from bandit.core.extension_loader import MANAGER

    assert MANAGER.plugins_by_id.keys() <= CWES.keys()
    for rule, entry in MANAGER.blacklist_by_id.items():
        assert CWES[rule] == f"CWE-{entry['cwe']}"


def test_report_of_a_scan_that_read_nothing_is_not_empty(tmp_path):
    errors = [{"filename": "./src", "reason": "No such file or directory"}]
    with pytest.raises(InputError, match=r"nothing was scanned.*\./src \(No such file"):
        read(tmp_path, bandit(errors=errors))
