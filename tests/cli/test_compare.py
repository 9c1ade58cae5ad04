"""`triage --compare`: what counts as new on a branch, and that nothing is stored."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

import cypherfix as library
from cypherfix.service.context import Context
from cypherfix.service.remediations import review, standing_rules
from cypherfix.service.setup.repositories import find
from cypherfix.service.triaging.comparing import compare
from cypherfix.service.triaging.triage import run_triage
from cypherfix_core.errors import InputError
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.repositories import Project
from tests.cli.terminal import answer, cypherfix
from tests.repositories import commit, git, make_repository

FLAW = "def total(text):\n    return eval(text)\n"
COPY = "def other(text):\n    return eval(text)\n\n\n"
BASE = {"app.py": FLAW, "lib.py": "x = 1\n"}


def opened():
    return Context(Home.from_environment(), Project("default", "alice"))


def scan(folder, only="*.py"):
    """A report that quotes no code, so that each line has to be read from the right files."""
    results = [
        {
            "ruleId": "no-eval",
            "level": "error",
            "message": {"text": "eval"},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": str(file.relative_to(folder))},
                        "region": {"startLine": number},
                    }
                }
            ],
        }
        for file in folder.rglob(only)
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if "eval(" in line
    ]
    run = {"tool": {"driver": {"name": "lint"}}, "results": results}
    report = folder.with_suffix(".sarif")
    report.write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
    return report


def triage(shop):
    with opened() as context:
        repository = find(context, str(shop))
        return run_triage(context, [scan(shop)], repository=repository, complete=True)


@pytest.fixture
def shop(tmp_path):
    triage(folder := make_repository(tmp_path / "shop", BASE))
    return folder


@pytest.fixture
def clone(shop, tmp_path, monkeypatch):
    git(tmp_path, "clone", "--quiet", shop, "clone")
    monkeypatch.chdir(tmp_path / "clone")
    return tmp_path / "clone"


def new_in(clone, files, only="*.py"):
    """None deletes a file."""
    for path, text in files.items():
        (clone / path).unlink() if text is None else (clone / path).write_text(text)
    with opened() as context:
        return sorted(str(one.location) for one in compare(context, [scan(clone, only)], None).new)


def content():
    with closing(sqlite3.connect(Home.from_environment().root / "cypherfix.db")) as database:
        return list(database.iterdump())


def add_rule(path):
    given = {"rules": (), "repository": None, "reason": "noise", "until": None}
    return standing_rules.add(opened(), paths=[path], **given).rule


@pytest.mark.parametrize(
    ("files", "new"),
    [
        ({"app.py": "import os\n\n\n" + FLAW}, []),
        ({"app.py": FLAW.replace("(text)\n", "( text )\n")}, []),
        ({"app.py": None, "main.py": "# renamed\n" + FLAW}, []),
        ({"app.py": "y = 2\n", "lib.py": FLAW}, []),
        ({"app.py": COPY + FLAW}, ["app.py:2"]),
        ({"app.py": FLAW + COPY}, ["app.py:4"]),
        ({"lib.py": FLAW}, ["lib.py:2"]),
        ({"app.py": None, "main.py": FLAW, "lib.py": COPY}, ["lib.py:2"]),
        ({"app.py": FLAW.replace("eval(text)", "eval(input())")}, ["app.py:2"]),
    ],
)
def test_moved_flaw_is_not_new_and_a_copy_is(clone, files, new):
    assert new_in(clone, files) == new


def test_copy_is_new_in_a_scan_of_the_changed_files_alone(clone):
    assert new_in(clone, {"lib.py": FLAW}, only="lib.py") == ["lib.py:2"]


@pytest.mark.parametrize("is_dismissed", [False, True])
def test_flaw_that_comes_back_is_new_unless_it_was_dismissed(shop, clone, is_dismissed):
    if is_dismissed:
        review.set_status(opened(), *opened().store.remediations.all(), Status.DISMISSED)
    commit(shop, {"app.py": "y = 2\n"})
    assert triage(shop).changes.gone

    assert new_in(clone, {}) == ([] if is_dismissed else ["app.py:2"])


def test_dismissal_follows_a_rename_and_does_not_cover_a_copy(clone):
    review.set_status(opened(), *opened().store.remediations.all(), Status.DISMISSED)

    assert new_in(clone, {"app.py": None, "main.py": FLAW + COPY}) == ["main.py:4"]


def test_standing_rule_holds_but_not_for_what_moves_out_from_under_it(clone):
    add_rule("app.py")

    assert new_in(clone, {"app.py": FLAW + COPY}) == []
    assert new_in(clone, {"app.py": None, "main.py": FLAW}) == ["main.py:2"]


def test_built_in_scan_tells_a_moved_password_from_another(shop, clone):
    commit(shop, {"db.py": 'password = "k8Zr2mQx7v"\n'})
    with opened() as context:
        run_triage(context, [], repository=find(context, str(shop)))

    for value, new in ("k8Zr2mQx7v", []), ("w3Yt9bNc4d", ["store.py:2"]):
        (clone / "store.py").write_text(f'\npassword = "{value}"\n')
        with opened() as context:
            assert [str(one.location) for one in compare(context, [], None).new] == new


def test_gate_fails_only_on_what_is_new_or_unread_and_stores_nothing(clone):
    store, now = opened().store, datetime.now(UTC)
    store.standing_rules.add(replace(add_rule("lib.py"), until=now))
    store.remediations.set_status(
        store.remediations.all()[0].remediation.id, Status.DISMISSED, "", now
    )
    before, gate = content(), ("triage", "--compare", "--fail-on", "high")

    assert "0 new findings; 1 already in the backlog" in cypherfix(*gate, scan(clone)).stdout
    (empty := clone.with_name("crashed.json")).touch()
    assert "crashed.json" in cypherfix(*gate, scan(clone), empty, status=1).stderr
    commit(clone, {"lib.py": FLAW})
    (run,) = json.loads(cypherfix(*gate, scan(clone), "--format=sarif", status=1).stdout)["runs"]

    (result,) = run["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "lib.py"
    assert content() == before


def test_empty_backlog_and_unknown_repository_are_said(shop, tmp_path):
    other = make_repository(tmp_path / "other", BASE)

    said = answer("triage", "--compare", scan(other), cwd=other)
    found = library.triage(scan(other), repo=other, compare=True, project="fresh")

    assert f"has no repository {other}" in said["notes"][0]
    assert "is empty" in found.notes[0]
    assert len(said["newFindings"]) == len(found.remediations) == 1


def test_comparison_needs_the_checkout(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(shop)

    with pytest.raises(InputError, match="checkout of acme/blog"), opened() as context:
        compare(context, [scan(shop)], "acme/blog")
