"""What becomes of a remediation as its findings go and return."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace
from sqlalchemy import Engine, event

from cypherfix.service.remediations import review
from cypherfix.service.triaging.history import BacklogChanges
from cypherfix_core.records.campaigns import Fix, Outcome, Stage, Status
from cypherfix_core.records.findings import Severity
from tests.samples import change
from tests.triage.history.project import FILES, Estate, code, day, dependency


def test_remediation_goes_and_returns_with_its_pull_request_and_edits():
    estate = Estate()
    (key,) = estate.triage("a.py", at=day(1)).new
    estate.store.remediations.record(Fix(key, Outcome.PR_CREATED, "", branch="b", pr_url="u"))
    estate.store.remediations.edit(key, {"title": "Ours"})

    assert estate.triage(at=day(2), path="clean.json") == BacklogChanges(gone=(key,))
    gone = estate.only()
    assert (gone.status, gone.pr_url, gone.remediation.title) == (Status.RESOLVED, "u", "Ours")
    assert gone.notes == f"no longer found by lint on acme/shop (clean.json, {day(2):%Y-%m-%d})"

    assert estate.triage("a.py", at=day(1)) == BacklogChanges()
    assert estate.triage("a.py", at=day(3)) == BacklogChanges(reopened=(key,))
    assert estate.only().status is Status.PR_CREATED


@pytest.mark.parametrize("stage", [Stage.AWAITING_REVIEW, Stage.ACCEPTED])
def test_checked_change_leaves_the_queue_with_its_remediation_and_returns_for_review(stage):
    estate = Estate()
    (key,) = estate.triage("a.py").new
    changes, checked = estate.store.changes, change(remediation_id=key)
    changes.save(checked, stage)

    estate.triage()
    assert (changes.all(), changes.of(checked.repository)) == ({}, {})
    assert changes.count(Stage.AWAITING_REVIEW) == 0

    estate.triage("a.py")
    assert [waiting.change for waiting in review.queue(estate.context)] == [checked]
    assert estate.only().status is Status.CODE_REVIEW


def test_remediation_is_ranked_on_the_findings_that_are_left():
    estate, mild = Estate(), code("a.py", 2, severity=Severity.LOW)
    (key,) = estate.triage(code("a.py"), mild).new

    assert estate.triage(mild) == BacklogChanges(unchanged=(key,))
    assert estate.only().remediation.severity is Severity.LOW


def test_resolution_is_undone_only_by_a_later_scan():
    estate = Estate()
    (key,) = estate.triage("a.py", at=day(1)).new
    estate.rule(Status.RESOLVED, "merged")

    estate.triage("a.py", at=day(2))
    assert estate.only().status is Status.RESOLVED
    assert estate.triage("a.py", at=datetime.now(UTC)) == BacklogChanges(reopened=(key,))


def test_same_undated_report_does_not_undo_a_resolution_and_a_fresh_one_does():
    estate = Estate()
    estate.triage("a.py")
    estate.rule(Status.RESOLVED)

    assert not estate.triage("a.py").reopened
    assert estate.triage("a.py", "b.py").reopened


def advisory(*names, tool="pip-audit"):
    return replace(dependency("jinja2", advisories=names, tool=tool), rule=names[0])


@pytest.mark.parametrize(
    ("first", "added", "is_news"),
    [
        (code("a.py"), code("a.py", 2), True),
        (code("a.py", weakness="eval"), code("a.py", weakness="eval", tool="other"), False),
        (advisory("CVE-2024-1001"), advisory("CVE-2025-2002"), True),
        (advisory("CVE-2024-1001"), advisory("PYSEC-2024-7", "CVE-2024-1001", tool="osv"), False),
    ],
)
def test_dismissal_ends_on_a_new_problem_but_not_on_a_second_opinion(first, added, is_news):
    estate = Estate()
    (key,) = estate.triage(first).new
    estate.rule(Status.DISMISSED)

    changes = estate.triage(first, added)

    assert len(estate.only().remediation.finding_ids) == 2
    assert changes.reopened == ((key,) if is_news else ())
    assert estate.only().status is (Status.PENDING if is_news else Status.DISMISSED)


def test_dismissal_outlasts_an_absence():
    estate = Estate()
    estate.triage("a.py")
    estate.rule(Status.DISMISSED, "test data")

    estate.triage()
    assert estate.only().status is Status.RESOLVED
    assert not estate.triage("a.py").reopened
    assert (estate.only().status, estate.only().notes) == (Status.DISMISSED, "test data")


@pytest.mark.parametrize("path", ["scan.json", "next-night.json"])
def test_finding_that_is_tied_later_is_not_doubled_and_stays_dismissed(path):
    estate, until = Estate(shop=FILES, fork=FILES), day(200)
    estate.triage("a.py", repo=None)
    estate.rule(Status.DISMISSED, "accepted", until)

    changes = estate.triage("a.py", path=path)
    estate.triage("a.py", path=path, repo=None)

    tied = estate.only()
    assert changes == BacklogChanges(unchanged=(tied.remediation.id,))
    assert (tied.remediation.repository, tied.notes) == ("acme/shop", "accepted")
    assert (tied.status, tied.dismissed_until) == (Status.DISMISSED, until)


def test_regrouping_never_dismisses_what_was_open():
    estate = Estate()
    estate.triage(code("a.py", weakness="one"))
    estate.rule(Status.DISMISSED)
    estate.triage(code("a.py", weakness="one"), code("a.py", 2, weakness="two"))

    changes = estate.triage(*(code("a.py", line, weakness="both") for line in (1, 2)))

    rows = estate.store.remediations.get(changes.unchanged)
    lines = {one.id: one.location.line for one in estate.store.findings.open()}
    held = {row.status: [lines[key] for key in row.remediation.finding_ids] for row in rows}
    assert held == {Status.DISMISSED: [1], Status.PENDING: [2]}
    assert (changes.new, changes.gone) == ((), ())


def test_dismissal_ends_without_a_triage():
    estate = Estate()
    estate.triage("a.py")
    estate.rule(Status.DISMISSED, "next sprint", datetime.now(UTC) - timedelta(seconds=1))

    assert estate.store.remediations.counts() == {(Severity.HIGH, Status.PENDING): 1}
    assert estate.only().notes == "its dismissal has ended: next sprint"
    assert [one[Severity.HIGH] for one in estate.store.remediations.backlog().values()][-1] == 1


@pytest.mark.parametrize("at", [None, day(1)], ids=["undated", "dated"])
def test_same_run_again_writes_only_the_days_count(at):
    estate, written = Estate(), []
    estate.triage(*FILES, at=at)

    def listen(statement, **_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")) and "backlog" not in statement:
            written.append(statement)

    event.listen(Engine, "before_cursor_execute", listen, named=True)
    try:
        changes = estate.triage(*FILES, at=at)
    finally:
        event.remove(Engine, "before_cursor_execute", listen)

    assert (written, len(changes.unchanged)) == ([], len(FILES))


@pytest.mark.parametrize("seed", range(8))
def test_finding_is_open_when_the_latest_scan_to_look_saw_it(seed):
    """In whatever order and batches the scans arrive, and however often."""
    chance, estate, truth, reports = random.Random(seed), Estate(), {}, []
    for number in range(8):
        tool, is_partial = chance.choice(["lint", "other"]), chance.random() < 0.2
        read = chance.choice([None, chance.sample(sorted(FILES), 3)])
        found = [path for path in read or FILES if chance.random() < 0.5]
        scan = {"tool": tool, "files": read, "is_partial": is_partial, "at": day(number)}
        reports.append(estate.report(*found, path=f"{chance.random()}.json", **scan))
        truth |= {(tool, path): path in found for path in (found if is_partial else read or FILES)}
    arrivals = chance.sample(reports * 2, len(reports) * 2)

    while arrivals:
        size = chance.randint(1, 4)
        estate.record(*arrivals[:size])
        del arrivals[:size]

    findings = estate.store.findings.open()
    assert {(one.tool, one.location.path) for one in findings} == {k for k in truth if truth[k]}
    pending = [one for one in estate.store.remediations.all() if not one.status.is_closed]
    held = [key for one in pending for key in one.remediation.finding_ids]
    assert sorted(held) == sorted(one.id for one in findings)
    again = estate.record(*reports)
    assert again == BacklogChanges(unchanged=again.unchanged)
