"""RedAmon's remediation routes."""

import pytest

from cypherfix_core.events import BlockDecided, BlockProposed, FixEnded
from cypherfix_core.records.blocks import Block
from cypherfix_core.records.campaigns import Fix, Outcome, Stage
from cypherfix_core.records.repositories import Repository
from tests.api.rest import ROWS, SHOP, create, got, listed, only, refused, shop
from tests.samples import change, remediation

TOKEN = "ghp_" + "a1B2" * 9


def put(api, key, **fields):
    return api.put(f"{ROWS}/{key}", json=fields)


def triaged(home, *ids, **fields):
    shop(home).remediations.replace_all(
        [remediation(id=key, finding_ids=("f",), **fields) for key in ids]
    )


def test_new_row_has_redamons_defaults(api):
    row = create(api)

    defaults = {
        "severity": "medium",
        "remediationType": "code_fix",
        "fixComplexity": "medium",
        "category": "vulnerability",
        "priority": 0,
        "estimatedFiles": 0,
        "cvssScore": None,
        "status": "pending",
        "prStatus": "none",
        "targetBranch": "main",
        "cisaKev": False,
        **{name: [] for name in ("affectedAssets", "cveIds", "cweIds", "capecIds", "fileChanges")},
        **dict.fromkeys(["evidence", "targetRepo", "prUrl", "agentSessionId", "agentNotes"], ""),
    }
    assert {name: row[name] for name in defaults} == defaults
    assert got(api.get(f"{ROWS}/{row['id']}")) == row
    assert listed(api) == [row]


def test_every_field_comes_back_as_it_was_sent(api):
    fields = {
        "severity": "critical",
        "remediationType": "config_change",
        "fixComplexity": "low",
        "priority": 7,
        "estimatedFiles": 2,
        "cvssScore": 9.8,
        "cveIds": ["CVE-2024-1"],
        "exploitAvailable": True,
        "cisaKev": True,
        "attackChainPath": "a → b",
        "status": "pr_created",
        "prUrl": "https://example.com/pull/1",
        "prStatus": "merged",
        "fixBranch": "by-hand",
        "agentNotes": "Done",
        "agentSessionId": "s1",
        "affectedAssets": [{"type": "host", "name": "shop", "port": 443}],
    }
    for row in (create(api, **fields), got(put(api, create(api)["id"], **fields))):
        assert {name: row[name] for name in fields} == fields
        assert row in listed(api)


@pytest.mark.parametrize("missing", ["projectId", "title", "description"])
def test_missing_field_is_named(api, missing):
    body = {"projectId": "shop", "title": "t", "description": "d"}
    del body[missing]

    assert missing in refused(api.post(ROWS, json=body))
    assert "projectId" in refused(api.get(ROWS))


def test_edits_and_written_rows_survive_a_triage_and_the_rest_follows_it(api, home):
    triaged(home, "a", "b")
    written = create(api)
    whole_row = got(api.get(f"{ROWS}/a"))
    got(put(api, "a", **whole_row | {"title": "Mine", "priority": 1}))

    triaged(home, "a", title="Theirs", solution="Newer")

    rows = {row["id"]: row for row in listed(api)}
    assert rows.keys() == {"a", written["id"]}
    assert [rows["a"][name] for name in ("title", "priority", "solution")] == ["Mine", 1, "Newer"]
    assert [row["id"] for row in listed(api, q="mine")] == ["a"]


def test_row_sent_back_unchanged_is_no_edit(api, home):
    triaged(home, "a", cvss=7.0, cves=("CVE-1",))
    shop(home).remediations.claim("a", "campaign", 60)
    got(put(api, "a", **got(api.get(f"{ROWS}/a"))))
    shop(home).remediations.release("campaign")

    (tracked,) = shop(home).remediations.all()
    assert (tracked.is_edited, tracked.status, tracked.remarks) == (False, "pending", {})


def test_batch_replaces_only_pending_rows_without_findings_or_a_fix(api, home):
    triaged(home, "a")
    create(api, title="Replaced")
    create(api, title="Kept", status="dismissed")
    fixed = create(api, title="Fixed")["id"]
    shop(home).changes.save(change(remediation_id=fixed), Stage.ACCEPTED)
    batch = [{"title": "Second", "priority": 2, "status": "resolved"}, {"title": "First"}]

    made = got(api.post(f"{ROWS}/batch", json={"projectId": "shop", "remediations": batch}), 201)

    assert [(row["title"], row["status"]) for row in made] == [
        ("Second", "pending"),
        ("First", "pending"),
    ]
    assert {row["title"] for row in listed(api)} == {"sample", "Kept", "Fixed", "First", "Second"}


@pytest.mark.parametrize("batch", [[], [{"title": "Fine"}, {"title": "Not", "severity": "dire"}]])
def test_bad_batch_changes_nothing(api, batch):
    before = [create(api)]

    refused(api.post(f"{ROWS}/batch", json={"projectId": "shop", "remediations": batch}))

    assert listed(api) == before


def test_id_of_another_project_is_not_found(api, home):
    key = create(api)["id"]
    for how in ({"headers": only(home, "other")}, {"params": {"projectId": "other"}}):
        answers = [
            api.get(f"{ROWS}/{key}", **how),
            api.put(f"{ROWS}/{key}", json={"status": "dismissed"}, **how),
            api.put(f"{ROWS}/{key}/blocks", json={"fileChanges": []}, **how),
            api.delete(f"{ROWS}/{key}", **how),
            api.get(f"/api/projects/other/remediations/{key}", **how),
            api.post("/api/projects/other/dismissals", json={"ids": [key]}, **how),
        ]
        assert {answer.status_code for answer in answers} == {404}
    assert listed(api)[0]["status"] == "pending"


def test_row_selects_a_repository_and_never_adds_one(api, home):
    shop(home).repositories.save(Repository(name="acme/shop", url="u", default_branch="trunk"))

    ours, theirs = (create(api, targetRepo=name) for name in ("acme/shop", "other/shop"))

    assert (ours["targetRepo"], ours["targetBranch"]) == ("acme/shop", "trunk")
    assert theirs["targetRepo"] == ""
    assert list(shop(home).repositories.all()) == ["acme/shop"]


def test_client_cannot_choose_the_branch_that_is_pushed(api, home):
    create(api, fixBranch="main")

    assert shop(home).remediations.all()[0].branch is None


def test_secrets_are_masked_on_the_way_in(api, monkeypatch):
    monkeypatch.setenv("NEO4J_PASSWORD", "correct-horse")
    text = f"{TOKEN} and correct-horse"
    assets, blocks = [{"name": text}], [{"blocks": [{"oldCode": text}]}]

    row = create(api, title=text, agentNotes=text, affectedAssets=assets, fileChanges=blocks)

    assert str(row).count("[MASKED] and [MASKED]") == 4


def test_file_changes_are_the_latest_sessions_blocks_until_replaced(api, home):
    def proposed(block_id):
        texts = ["file_path", "language", "old_code", "new_code", "context_before", "context_after"]
        fields = dict.fromkeys(texts, "") | {"start_line": 1, "end_line": 1}
        return BlockProposed("a", Block(block_id=block_id, **fields))

    triaged(home, "a")
    store, stopped = shop(home), Fix("a", Outcome.STOPPED, "")
    store.events.append("c", proposed("old"), FixEnded(stopped), proposed("1"), proposed("2"))
    store.events.append("c", BlockDecided("a", "1", False, "", "tester"))
    blocks = listed(api)[0]["fileChanges"]
    assert [(one["block_id"], one["status"]) for one in blocks] == [
        ("1", "rejected"),
        ("2", "pending"),
    ]

    theirs = {"fileChanges": [{"filePath": "x"}]}
    assert theirs.items() <= got(api.put(f"{ROWS}/a/blocks", json=theirs)).items()
    refused(api.put(f"{ROWS}/a/blocks", json={}))
    store.remediations.record(stopped)
    assert listed(api)[0]["fileChanges"] == blocks


def test_unknown_field_is_refused_and_nothing_changes(api):
    row = create(api)

    refused(put(api, row["id"], title="New", colour="red"))

    assert listed(api) == [row]


def test_deleting_is_logged_and_refused_once_there_is_a_fix(api, home):
    triaged(home, "a", "b")
    shop(home).changes.save(change(remediation_id="b"), Stage.PUBLISHED)

    assert got(api.delete(f"{ROWS}/a")) == {"success": True}
    refused(api.delete(f"{ROWS}/a"), 404)
    assert "dismiss" in refused(api.delete(f"{ROWS}/b"), 409)
    assert "moved" in refused(put(api, "b", targetRepo="elsewhere"), 409)
    assert [one["event"]["ruling"] for one in got(api.get(f"{SHOP}/rulings"))] == ["deleted"]


def test_second_dismissal_leaves_the_first_and_says_whose_it_is(api, home):
    triaged(home, "a", "b")
    first = {"ids": ["a"], "reason": "next release", "until": "2099-03-04"}
    (row,) = got(api.post(f"{SHOP}/dismissals", json=first))

    for other in ({"reason": "noise"}, {"until": None}, {"ids": ["b", "a"], "until": "30d"}):
        said = refused(api.post(f"{SHOP}/dismissals", json=first | other), 409)

    assert got(api.post(f"{SHOP}/dismissals", json=first)) == [row]
    (ruling,) = got(api.get(f"{SHOP}/rulings"))
    assert f"by {ruling['event']['by']} until 2099-03-04 (next release)" in said
    assert got(api.get(f"{ROWS}/b"))["status"] == "pending"


def test_dismissals_are_counted_logged_and_undone(api, home):
    triaged(home, "a", "b", "c")
    refused(api.post(f"{SHOP}/dismissals", json={"ids": ["c", "nothing"]}), 404)
    got(api.post(f"{SHOP}/dismissals", json={"ids": ["a"], "reason": "a test file"}))
    got(put(api, "b", status="dismissed"))

    counts = got(api.get(f"{SHOP}/counts"))
    assert (counts["total"], counts["byStatus"]["dismissed"]) == (3, 2)
    assert (counts["bySeverity"]["high"], counts["openBySeverity"]["high"]) == (3, 1)
    first, second = got(api.get(f"{SHOP}/rulings"))
    assert (first["event"]["by"], first["event"]["reason"]) == ("tester", "a test file")
    assert got(api.get(f"{SHOP}/rulings", params={"after": first["number"]})) == [second]

    opened = got(api.post(f"{SHOP}/dismissals", json={"ids": ["a", "b"], "undo": True}))
    assert {row["status"] for row in opened} == {"pending"}


def test_health_is_as_redamon_expects(api):
    assert got(api.get("/api/cypherfix/health")) == {"status": "healthy"}
