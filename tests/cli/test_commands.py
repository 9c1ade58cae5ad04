"""Commands that need no cluster."""

import json
import os
import re
import shlex
import socket
import sqlite3
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest

from cypherfix.cli.screen import plain
from cypherfix.service.setup.repositories import identify
from cypherfix_core.errors import InputError
from cypherfix_core.records.forges import Forge
from tests.cli.terminal import answer, cypherfix
from tests.repositories import FEED, ORDER, make_repository
from tests.triage.history.project import Estate, code

REDAMON_FIELDS = """id projectId createdAt updatedAt title description severity remediationType
fixComplexity category priority estimatedFiles cvssScore affectedAssets cveIds cweIds capecIds
exploitAvailable cisaKev evidence attackChainPath solution targetRepo targetBranch status fixBranch
prUrl agentSessionId agentNotes prStatus fileChanges"""


@pytest.fixture
def shop(tmp_path):
    return make_repository(tmp_path / "shop", {"feed.py": FEED, "order.py": ORDER}, branch="trunk")


def imported_by(*arguments):
    done = cypherfix(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def dump():
    with sqlite3.connect(Path(os.environ["CYPHERFIX_HOME"], "cypherfix.db")) as connection:
        return list(connection.iterdump())


def test_triage_list_show_and_dismiss(shop):
    triaged = answer("triage", "--repo", shop)

    assert [(one["format"], one["results"]) for one in triaged["inputs"]] == [("bandit", 2)]
    assert answer("list") == {"remediations": triaged["remediations"]}
    row = triaged["remediations"][0]
    assert set(row) >= {*REDAMON_FIELDS.split(), "score", "signals", "findingIds"}
    assert (row["score"], row["priority"], row["signals"]) == (20, 5830, {"SEVERITY_WEIGHT": 20})
    assert (row["targetRepo"], row["targetBranch"]) == (str(shop), "trunk")
    assert "+20  SEVERITY_WEIGHT" in cypherfix("show", row["id"][:6].upper()).stdout

    cypherfix("dismiss", row["id"], "--reason", "ours alone")
    second = cypherfix("dismiss", row["id"], "--until", "30d", status=2).stderr
    assert "already dismissed by the operator (ours alone)" in second
    again = answer("triage")["remediations"][0]
    assert (again["id"], again["status"], again["agentNotes"]) == (
        row["id"],
        "dismissed",
        "ours alone",
    )
    assert answer("dismiss", row["id"], "--undo")["status"] == "pending"
    assert answer("--project", "other", "list") == {"remediations": []}


def test_dismissal_by_filter_asks_first_and_by_ids_does_not(shop):
    ids = [row["id"] for row in answer("triage", "--repo", shop)["remediations"]]
    by_filter = ("dismiss", "--scanner", "Bandit", "--repo", ".")

    def dismissed():
        return [row["id"] for row in answer("list", "--status", "Dismissed")["remediations"]]

    asked = cypherfix(*by_filter, status=2, cwd=shop, stdin=subprocess.DEVNULL)
    assert all(key in asked.stdout for key in ids)
    assert "add --yes" in asked.stderr
    assert "say what" in cypherfix("dismiss", "--yes", status=2).stderr
    assert "no such remediation" in cypherfix("dismiss", ids[0], "zzz", status=2).stderr
    assert dismissed() == []
    cypherfix(*by_filter, "--yes", cwd=shop)
    assert dismissed() == ids
    opened = answer("dismiss", *ids, "--undo")["remediations"]
    assert [row["status"] for row in opened] == ["pending", "pending"]
    assert answer("list", "--status", "CODE-REVIEW", "--tier", "act-now") == {"remediations": []}


def test_empty_selection_says_what_it_left_out(shop):
    cypherfix("triage", "--repo", shop)

    done = cypherfix("fix", "--severity", "CRITICAL", "--json")

    assert "Selected 0 of 2; left out 2 below critical" in done.stderr
    assert json.loads(done.stdout)["fixes"] == []


@pytest.mark.slow
def test_dry_run_shows_its_diff_and_little_of_what_it_did_not_try(tmp_path):
    asserting = {f"m{n}.py": "assert a\n" for n in range(8)}
    app = make_repository(tmp_path / "app", {"feed.py": FEED, **asserting})

    done = cypherfix("run", "--repo", app, "--sandbox", "none", "--dry-run")

    assert "+    return yaml.safe_load(text)" in done.stdout
    assert "1 dry run, 8 skipped" in done.stdout
    assert answer("review") == {"changes": []}
    assert (done.stdout + done.stderr).count("Check by assert in") == 5
    campaign_id = re.search(r"3 more skipped; see `cypherfix campaign show (\w+)`", done.stdout)[1]
    assert cypherfix("campaign", "show", campaign_id[:5]).stdout.count("Check by assert in") == 8


def test_campaign_is_found_by_the_start_of_its_id_and_names_each_fixs_repository(tmp_path):
    app = make_repository(tmp_path / "app", {"m.py": "assert a\n"})
    (row,) = answer("triage", "--repo", app)["remediations"]
    whole = answer("fix", "--tier", row["tier"], "--rule", "b101", "--sandbox", "none")

    assert [fix["repository"] for fix in whole["fixes"]] == [str(app)]
    assert answer("campaign", "show", whole["campaignId"][:4].upper()) == whole
    assert "no such campaign" in cypherfix("campaign", "stop", "", status=2).stderr


def test_deciding_on_an_empty_queue_answers_in_the_usual_shape():
    assert answer("review", "--accept", "--verified")["fixes"] == []
    assert answer("review", "--reject", "--all") == {"rejected": []}


def test_repository_keeps_its_settings_and_its_reports_are_read(shop, tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans" / "audit.json").write_text('{"dependencies": []}')
    (tmp_path / "scans" / "notes.txt").write_text("not a report")

    cypherfix("repo", "add", shop, "--test-command", "make check")
    cypherfix("repo", "add", ".", "--report", tmp_path / "scans", cwd=shop)

    (row,) = answer("repo", "list")["repositories"]
    assert (row["name"], row["branch"], row["testCommand"]) == (str(shop), "trunk", "make check")
    triaged = cypherfix("triage")
    assert "audit.json (pip_audit): 0 results" in triaged.stdout
    assert "notes.txt: not a report" in triaged.stderr
    assert answer("repo", "add", shop, "--report", "", "--venv", "") == row | {"reports": []}
    cypherfix("repo", "remove", shop)
    assert answer("repo", "list") == {"repositories": []}


def test_bad_input_gives_one_line_and_leaves_the_store_as_it_was(shop, tmp_path, monkeypatch):
    other = make_repository(tmp_path / "other", {"feed.py": FEED})
    (tmp_path / "good.json").write_text('{"dependencies": []}')
    (tmp_path / "cut.json").write_text('{"version": "2.1.0", "runs": [{"tool"')
    cypherfix("triage", "--repo", shop)
    before = dump()

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("NEO4J_URI", f"bolt://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("NEO4J_PASSWORD", "plainly-fake")
        for arguments, status, named in [
            (["triage", "good.json", "cut.json", "--repo", other], 2, "cut.json"),
            (["triage", "absent.json"], 2, "absent.json"),
            (["triage", "good.json", "--neo4j", "--repo", other], 1, "bolt://127.0.0.1"),
            (["repo", "add", other, "--branch", "nope"], 2, "no branch nope"),
            (["run", "--repo", tmp_path], 2, "not in a git repository"),
            (["fix"], 2, "say what to fix"),
            (["fix", "zzz"], 2, "no such remediation"),
            (["review", "--accept"], 2, "say which changes"),
        ]:
            done = cypherfix(*arguments, "--json", status=status, cwd=tmp_path)
            (line,) = [line for line in done.stderr.splitlines() if not line.startswith("Reading")]
            assert named in line
            assert named in json.loads(done.stdout)["error"]

    assert dump() == before


def test_campaign_without_a_working_sandbox_names_the_remedy(shop, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2\nexit 1\n")
    (tmp_path / "bin" / "bwrap").chmod(0o755)
    broken = os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}

    done = cypherfix("run", "--repo", shop, "--yes", status=1, env=broken)

    assert "--sandbox none" in done.stderr
    assert answer("list") == {"remediations": []}


def test_quick_commands_load_nothing_heavy(shop, tmp_path):
    (tmp_path / "audit.json").write_text('{"dependencies": []}')

    assert "ray" not in imported_by("triage", tmp_path / "audit.json", "--repo", shop)
    assert not imported_by("list") & {"ray", "pydantic", "alembic", "bandit"}
    assert not imported_by("--help") & {"ray", "pydantic", "sqlalchemy"}


def test_outside_text_cannot_drive_the_terminal():
    assert plain("[red]a\x1b[2J\rb\u202e\r\n").plain == "[red]a\\x1b[2J\\rb\\u202e\n"


@pytest.mark.parametrize(
    "text",
    [
        "example/shop",
        "https://github.com/example/shop",
        "https://github.com/example/shop.git/",
        "git@github.com:example/shop.git",
        "ssh://git@github.com/example/shop",
    ],
)
def test_every_spelling_of_a_github_repository_has_one_name(text):
    repository = identify(text, Forge("https://api.github.com"))

    assert repository.name == repository.slug == "example/shop"


def test_repository_on_another_host_gets_no_pull_requests():
    url = "https://github.com.example.com/example/shop"

    assert identify(url, Forge("https://api.github.com")).slug is None


@pytest.mark.parametrize(
    "text",
    ["ext::sh -c id", "--upload-pack=id", "ftp://example.com/a", "https://hunter2@example.com/a"],
)
def test_what_is_no_repository_is_refused(text):
    with pytest.raises(InputError) as refusal:
        identify(text, Forge("https://api.github.com"))

    assert "hunter2" not in str(refusal.value)


def test_version_is_the_installed_one():
    assert cypherfix("--version").stdout == f"cypherfix {version('cypherfix')}\n"


def test_rows_name_their_repository_once_the_project_has_two(shop, tmp_path):
    assert "shop)" not in cypherfix("triage", "--repo", shop).stdout.split("Remediation")[1]
    cypherfix("repo", "add", make_repository(tmp_path / "clean", {"empty.py": ""}))
    assert "shop)" in "".join(cypherfix("list").stdout.split())


def test_dismissal_names_another_scanner_s_finding_and_the_command_that_takes_it():
    estate, reason = Estate(), "it's a constant"
    rules = {"bandit": "B608", "semgrep": "tainted-sql"}
    seen = [code("a.py", tool=tool, rule=rule, weakness="sql") for tool, rule in rules.items()]
    (key,) = estate.triage(*seen).new

    said = cypherfix("dismiss", "--rule", "B608", "--reason", reason, "--project", "shop").stderr

    assert f"{key}: it also has semgrep's tainted-sql at a.py:1" in said
    assert not estate.only().status.is_closed
    cypherfix(*shlex.split(said.split("`")[1])[1:])
    assert (estate.only().status, estate.only().notes) == ("dismissed", reason)
