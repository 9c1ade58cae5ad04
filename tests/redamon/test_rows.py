"""RedAmon's rows mirror our remediations, in both generations of its API."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from cypherfix.service import redamon
from cypherfix.service.remediations import review
from cypherfix.service.server.upkeep import RedAmonPusher
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import RULINGS
from cypherfix_core.records.campaigns import Fix, Outcome, Status
from cypherfix_core.records.findings import Asset, Severity
from cypherfix_core.records.remediations import Complexity, Remediation, RemediationType
from tests.cli.terminal import answer, cypherfix
from tests.repositories import FEED, make_repository


def remediation(number):
    return Remediation(
        id=f"r{number}",
        key=str(number),
        repository="example/shop",
        title=f"Flaw {number}",
        description="It is unsafe.",
        evidence="a\0b, and the text \\u0000",
        solution="",
        severity=Severity.HIGH,
        type=RemediationType.CODE_FIX,
        category="sqli",
        complexity=Complexity.LOW,
        points=(),
        finding_ids=(f"f{number}",),
        assets=(Asset("host", "shop.example", port=443),),
    )


@pytest.fixture
def triage(anew, webapp):
    """Stores these remediations as a triage does, between a pull and a push."""

    def run(*remediations):
        redamon.pull(context := anew())
        context.store.remediations.replace_all(remediations)
        redamon.push(context)
        return context

    return run


def statuses(context):
    return {one.remediation.title: one.status for one in context.store.remediations.all()}


@pytest.mark.parametrize("webapp", [True], indirect=True)  # whose batch takes only 200
def test_500_rows_synced_twice_lose_nothing(webapp, triage):
    own = dict(webapp.add_row(title="Their own", description="Pending, and not ours."))
    ours = list(map(remediation, range(500)))
    triage(*ours)
    first, writes = {key: dict(row) for key, row in webapp.rows.items()}, len(webapp.writes)

    context = triage(*ours)

    assert (len(first), writes) == (501, 500)
    assert (webapp.rows, len(webapp.writes)) == (first, writes)
    assert webapp.rows[own["id"]] == own
    assert len(statuses(context)) == 501
    row = webapp.row("Flaw 499")
    assert row["affectedAssets"] == [{"type": "host", "name": "shop.example", "port": 443}]
    assert row["evidence"] == "ab, and the text \\u0000"
    assert redamon.local_id(context, row["id"]) == redamon.local_id(context, "r499") == "r499"


def test_rows_follow_a_later_triage(webapp, triage):
    triage(remediation(1), remediation(2))

    triage(replace(remediation(1), title="Reworded"), remediation(3))

    assert sorted(row["title"] for row in webapp.rows.values()) == ["Flaw 3", "Reworded"]


def test_row_that_is_being_fixed_keeps_its_id_when_it_is_reworded(webapp, triage):
    triage(remediation(1)).store.remediations.claim("r1", "campaign-1", 60)
    (their_id,) = webapp.rows

    triage(replace(remediation(1), title="Reworded"))

    assert {key: row["status"] for key, row in webapp.rows.items()} == {their_id: "in_progress"}


def test_dismissing_and_reopening_there_is_read_back_and_logged(webapp, triage, anew):
    context = triage(remediation(1))
    for status in ("dismissed", "pending", "resolved"):
        webapp.row("Flaw 1")["status"] = status
        redamon.pull(anew())
        assert statuses(context) == {"Flaw 1": status}

    assert {logged.event.by for logged in context.store.events.read(RULINGS)} == {"redamon"}


def test_dismissal_during_a_fix_is_not_written_over(webapp, triage):
    context = triage(remediation(1))
    webapp.row("Flaw 1")["status"] = "dismissed"
    context.store.remediations.record(Fix("r1", Outcome.NO_FIX, "nothing to change"))

    redamon.push(context, ["r1"])

    assert webapp.row("Flaw 1")["status"] == statuses(context)["Flaw 1"] == "dismissed"


def test_our_dismissal_is_not_undone_by_a_pull(webapp, triage):
    context = triage(remediation(1))
    review.set_status(context, *context.store.remediations.all(), Status.DISMISSED, "accepted risk")

    triage(remediation(1))

    row = webapp.row("Flaw 1")
    assert (row["status"], row["agentNotes"]) == ("dismissed", "accepted risk")


def test_change_in_review_stays_so_where_redamon_has_no_such_status(webapp, triage):
    context = triage(remediation(1))
    context.store.remediations.record(Fix("r1", Outcome.AWAITING_REVIEW, "waits for review"))
    triage(remediation(1))
    writes = len(webapp.writes)

    triage(remediation(1))

    assert webapp.row("Flaw 1")["status"] == ("pending" if webapp.is_later else "code_review")
    assert (statuses(context), len(webapp.writes)) == ({"Flaw 1": "code_review"}, writes)


def test_their_own_row_becomes_a_remediation_whose_content_is_never_rewritten(webapp, triage):
    row = webapp.add_row(title="Theirs", description="D", targetRepo="somebody/else")
    row |= {"remediationType": "dependency_upgrade", "affectedAssets": ["shop.example"]}
    before = dict(row)
    triage()
    webapp.project["cypherfixDefaultRepo"] = "example/shop"
    context = triage()
    (tracked,) = context.store.remediations.all()
    key, url = tracked.remediation.id, "https://forge.example/pull/1"

    context.store.remediations.record(Fix(key, Outcome.PR_CREATED, "", branch="b", pr_url=url))
    redamon.push(context, [key])

    assert redamon.local_id(context, row["id"]) == key
    assert [tracked.remediation.repository] == list(context.store.repositories.all())
    assert row == before | {
        "status": "pr_created",
        "prUrl": url,
        "prStatus": "open",
        "fixBranch": "b",
    }


def test_their_row_that_cannot_be_read_is_named_and_left_alone(webapp, anew):
    row, told = webapp.add_row(title="Odd", description="D", severity="dire"), []

    redamon.pull(context := anew(tell=told.append))
    redamon.push(context)

    assert row["id"] in told[0]
    assert (list(webapp.rows), webapp.writes) == ([row["id"]], [])


def test_redamons_own_batch_replaces_its_rows_and_ours_come_back(webapp, triage):
    webapp.add_row(title="Old", description="D")
    triage(remediation(1))
    batch = {"remediations": [{"title": "New", "description": "D"}]}
    webapp.answer("POST", "/api/remediations/batch", {}, batch)

    context = triage(remediation(1))

    assert {row["title"] for row in webapp.rows.values()} == {"New", "Flaw 1"}
    assert statuses(context) == {"New": "pending", "Flaw 1": "pending", "Old": "dismissed"}


def test_outage_in_the_middle_loses_and_doubles_nothing(webapp, triage):
    ours = list(map(remediation, range(10)))
    webapp.answers_left = 9
    with pytest.raises(CypherFixError, match=r"^RedAmon at \S+ no answer; .* sent later\)$"):
        triage(*ours)
    assert 0 < len(webapp.rows) < 10

    webapp.answers_left = float("inf")
    context = triage(*ours)

    assert len(webapp.rows) == len(statuses(context)) == 10


def test_pushes_at_the_same_time_make_each_row_once(webapp, triage, anew):
    triage().store.remediations.replace_all(list(map(remediation, range(20))))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(redamon.push, [anew() for _ in range(4)]))

    assert len(webapp.rows) == 20


def test_new_store_finds_its_rows_again(webapp, triage, monkeypatch, tmp_path):
    triage(remediation(1))
    webapp.row("Flaw 1")["status"] = "dismissed"
    monkeypatch.setenv("CYPHERFIX_HOME", str(tmp_path / "another"))

    context = triage(remediation(1))

    assert (statuses(context), len(webapp.rows)) == ({"Flaw 1": "dismissed"}, 1)


def test_pusher_carries_each_change_and_complains_once_of_an_outage(webapp, triage, caplog):
    context = triage(remediation(1))
    pusher = RedAmonPusher()
    pusher.push(context)
    context.store.remediations.claim("r1", "campaign-1", 60)
    webapp.is_down = True
    pusher.push(context)
    pusher.push(context)
    webapp.is_down = False

    pusher.push(context)

    row = webapp.row("Flaw 1")
    assert (row["status"], row["agentSessionId"]) == ("in_progress", "campaign-1")
    assert [one.levelname for one in caplog.records if "upkeep" in one.name] == ["WARNING"]
    context.store.remediations.release("campaign-1")
    pusher.push(context)
    assert (row["status"], row["agentSessionId"]) == ("pending", "")


@pytest.mark.parametrize("webapp", [False], indirect=True)
def test_commands_mirror_too(webapp, tmp_path):
    repository = make_repository(tmp_path / "shop", {"feed.py": FEED})
    (row,) = answer("triage", "--repo", repository, "--project", "project-1")["remediations"]
    webapp.row(row["title"])["status"] = "dismissed"

    assert answer("fix", "--all", "--project", "project-1")["fixes"] == []

    webapp.is_down = True
    (line,) = cypherfix("fix", "--all", "--project", "project-1", status=1).stderr.splitlines()
    assert f"RedAmon at {webapp.url}: no answer" in line
