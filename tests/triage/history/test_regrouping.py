"""Remediations that a release stored by rule, when today's triage puts them into one."""

import pytest
from msgspec.structs import replace

from cypherfix.service.remediations import review
from cypherfix_core.records.campaigns import Fix, Outcome, Status
from tests.triage.history.project import Estate, code
from triage.grouping import code as grouping

FLAGS = "no-secure", "no-httponly", "no-domain", "no-path"


def cookie(*flags):
    return [code("a.py", tool="semgrep", rule=f"js.express-cookie-session-{one}") for one in flags]


def missing_user():
    return code("a.py", 0, tool="trivy", rule="DS002"), code(
        "a.py", tool="semgrep", rule="missing-user"
    )


@pytest.fixture
def stored(monkeypatch):
    """As 0.1.0 did, which knew these rules by no weakness and no family."""

    def store(seen):
        estate = Estate()
        with monkeypatch.context() as patch:
            patch.setattr(grouping, "family_of", str)
            estate.triage(*(replace(one, weakness=f"{one.tool}:{one.rule}") for one in seen))
        rows = estate.store.remediations.all()
        return estate, [next(r for r in rows if r.remediation.key.endswith(o.rule)) for o in seen]

    return store


def backlog(estate):
    rows = estate.store.remediations.all()
    return {r.remediation.id: (r.status, len(r.remediation.finding_ids), r.pr_url) for r in rows}


def open_pull(estate, row):
    fix = Fix(row.remediation.id, Outcome.PR_CREATED, "", branch="b", pr_url="u")
    estate.store.remediations.record(fix)


@pytest.mark.parametrize("seen", [cookie(*FLAGS), missing_user()], ids=["cookie", "user"])
def test_untouched_remediations_become_one_under_a_stored_id(stored, seen):
    estate, rows = stored(seen)

    changes = estate.triage(*seen)

    (key,) = changes.unchanged
    assert key in {one.remediation.id for one in rows}
    assert (changes.new, changes.gone) == ((), ())
    assert backlog(estate) == {key: (Status.PENDING, len(seen), None)}
    assert estate.triage(*seen).unchanged == (key,)


def test_dismissal_and_pull_request_keep_their_ids_and_their_own_findings(stored):
    estate, (pull, dismissed, first, _) = stored(cookie(*FLAGS))
    open_pull(estate, pull)
    review.set_status(estate.context, dismissed, Status.DISMISSED, "a script reads it", None)

    for _ in range(2):
        changes = estate.triage(*cookie(*FLAGS, "no-expires"))

        assert (changes.new, changes.gone) == ((), ())
        assert backlog(estate) == {
            pull.remediation.id: (Status.PR_CREATED, 1, "u"),
            dismissed.remediation.id: (Status.DISMISSED, 1, None),
            first.remediation.id: (Status.PENDING, 3, None),
        }


def test_pull_request_stays_with_a_rule_that_is_now_known_by_its_weakness(stored):
    estate, (row,) = stored(missing_user()[:1])
    open_pull(estate, row)

    estate.triage(*missing_user())

    assert backlog(estate) == {row.remediation.id: (Status.PR_CREATED, 2, "u")}


def test_dismissal_of_one_flag_hides_no_other(stored):
    estate, (row,) = stored(cookie("no-path"))
    estate.rule(Status.DISMISSED)

    (new,) = estate.triage(*cookie("no-path", "no-secure")).new

    assert backlog(estate) == {
        row.remediation.id: (Status.DISMISSED, 1, None),
        new: (Status.PENDING, 1, None),
    }


def test_group_that_returns_does_not_take_the_id_that_went_with_its_findings():
    estate = Estate()
    (key,) = estate.triage(code("a.py", weakness="one")).new
    estate.triage(code("a.py", weakness="two"))

    (new,) = estate.triage(code("a.py", weakness="two"), code("a.py", 2, weakness="one")).new

    assert backlog(estate).keys() == {key, new}
    assert key != new
