from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import CampaignEnded, CampaignStarted
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Fix, Outcome, Stage, Staged, Status
from cypherfix_core.records.runs import State
from cypherfix_core.store import Store, schema
from cypherfix_core.store.database import open_database
from tests.samples import add_findings, change, finding, remediation, stored_findings


def status_of(store):
    return store.remediations.all()[0].status


def test_migrations_build_exactly_todays_schema(home, store):
    with open_database(home).reading() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": "cypherfix_version"}
        )

        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []


def test_migrations_give_the_schemas_primary_keys(home, store):
    """Alembic does not compare them."""
    with open_database(home).reading() as connection:
        keys = inspect(connection).get_multi_pk_constraint()

    for name, table in schema.metadata.tables.items():
        assert keys[None, name]["constrained_columns"] == table.primary_key.columns.keys()


def test_store_of_a_newer_release_is_refused_and_left_as_it_is(home, store):
    with (database := open_database(home)).writing() as connection:
        connection.exec_driver_sql("UPDATE cypherfix_version SET version_num = '9999'")

    open_database.cache_clear()  # as in a new process
    with pytest.raises(
        CypherFixError, match=r"was written by a newer CypherFix; upgrade this one$"
    ):
        Store(home, "shop")
    with pytest.raises(CypherFixError, match="newer CypherFix"):  # by one that was running already
        store.remediations.remove(["a"])
    assert status_of(store) is Status.PENDING
    with database.reading() as connection:
        assert connection.exec_driver_sql("SELECT * FROM cypherfix_version").all() == [("9999",)]


@pytest.mark.parametrize("url", ["sqlite:///store.db", "sqlite://", "sqlite:///:memory:"])
def test_store_that_another_process_would_not_find_is_refused(tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)

    with pytest.raises(CypherFixError, match="ABSOLUTE"):
        Store(Home(tmp_path, tmp_path, url), "shop")


def test_what_was_just_stored_is_tracked_as_if_it_were_read_back(store):
    fresh = {key: remediation(id=key, title="new") for key in "ab"}
    store.remediations.edit("a", {"title": "mine"})
    store.remediations.replace_all(list(fresh.values()))

    edited, plain = store.remediations.track(fresh)

    assert [edited, plain] == store.remediations.get(fresh)
    assert edited.remediation.title == "mine"
    assert plain.remediation is fresh["b"]


def test_file_that_is_no_database_is_named(tmp_path):
    home = Home.at(tmp_path)
    (home.root / "cypherfix.db").write_text("not a database" * 100)

    with pytest.raises(CypherFixError, match="not a database"):
        Store(home, "shop")


def test_another_project_sees_and_changes_nothing(home, store):
    add_findings(store, [finding()])
    store.changes.save(change(), Stage.ACCEPTED)
    store.events.append("campaign", CampaignEnded(State.DONE, ""))
    other = Store(home, "other")

    other.remediations.set_status("a", Status.DISMISSED, "")
    other.remediations.replace_all([])

    assert (stored_findings(other), other.changes.all(), other.events.read("campaign")) == (
        {},
        {},
        [],
    )
    assert status_of(store) is Status.PENDING
    assert store.changes.all() == {"sample": Staged(change(), Stage.ACCEPTED)}


def test_failed_transaction_stores_nothing(store):
    def write_then_fail():
        with store.transaction():
            add_findings(store, [finding()])
            store.remediations.replace_all([])
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_then_fail()

    assert stored_findings(store) == {}
    assert len(store.remediations.all()) == 1


def test_triage_again_keeps_what_was_done(store):
    store.remediations.record(Fix("a", Outcome.PR_CREATED, "", branch="b", pr_url="u"))
    (before,) = store.remediations.all()

    store.remediations.replace_all([remediation(id="a", title="Sharper")])

    (after,) = store.remediations.all()
    assert after.remediation.title == "Sharper"
    assert (after.status, after.pr_url) == (Status.PR_CREATED, "u")
    assert after.created_at == before.created_at


def test_failed_second_try_leaves_the_pull_request_on_record(store):
    store.remediations.record(Fix("a", Outcome.PR_CREATED, "", branch="b", pr_url="u"))
    store.remediations.record(Fix("a", Outcome.FAILED, "why"))

    (tracked,) = store.remediations.all()
    assert (tracked.status, tracked.pr_url, tracked.notes) == (Status.PR_CREATED, "u", "why")


def test_dismissal_outlasts_a_fix_that_ends_after_it(store):
    store.remediations.set_status("a", Status.DISMISSED, "")
    store.remediations.record(Fix("a", Outcome.AWAITING_REVIEW, ""))

    assert status_of(store) is Status.DISMISSED


def test_dismissal_that_ended_while_its_findings_were_gone_is_over(store):
    store.remediations.record(Fix("a", Outcome.PR_CREATED, "", branch="b", pr_url="u"))
    store.remediations.set_status("a", Status.DISMISSED, "", datetime(2001, 1, 1, tzinfo=UTC))
    store.remediations.resolve(["a"], "gone")
    assert status_of(store) is Status.RESOLVED

    store.remediations.reopen(["a"])

    (tracked,) = store.remediations.all()
    assert (tracked.status, tracked.notes) == (Status.PR_CREATED, "its dismissal has ended")


def test_one_of_many_campaigns_gets_the_claim(home, store):
    def claim(number):
        return Store(home, "shop").remediations.claim("a", str(number), seconds=60)

    with ThreadPoolExecutor(8) as threads:
        assert sum(threads.map(claim, range(8))) == 1
    assert status_of(store) is Status.IN_PROGRESS


def test_claim_of_a_dead_campaign_expires(store):
    store.remediations.claim("a", "dead", seconds=-1)

    assert status_of(store) is Status.PENDING
    assert store.remediations.claim("a", "next", seconds=60)


def test_reader_of_the_log_gets_what_it_missed_in_order(store):
    events = [CampaignStarted((str(number),)) for number in range(12)]
    for event in events:
        store.events.append("mine", event)
        store.events.append("theirs", event)

    seen = store.events.read("mine")[2].number

    assert [logged.event for logged in store.events.read("mine", after=seen)] == events[3:]
