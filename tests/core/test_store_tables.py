"""The tables that the server added, and what the store promises of either database."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.events import CampaignEnded, CampaignStarted
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.filters import Filter
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.forges import Turns
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode
from cypherfix_core.records.runs import State
from cypherfix_core.store import Store, schema
from cypherfix_core.store.database import Database, open_database
from cypherfix_core.store.events import AllProjectsLog
from cypherfix_core.store.listing import RemediationQuery, Sort
from cypherfix_core.store.paces import PaceRow
from cypherfix_core.store.projects import project_ids
from cypherfix_core.store.tokens import Tokens
from tests.postgresql_server import PASSWORD
from tests.samples import remediation

EVENT = CampaignEnded(State.DONE, "")


def test_event_is_never_seen_before_one_with_a_lower_number(home, store):
    second = threading.Thread(target=store.events.append, args=("second", EVENT))
    with store.transaction():
        store.events.append("first", EVENT)
        second.start()
        second.join(0.3)
        with ThreadPoolExecutor(1) as reader:
            assert reader.submit(AllProjectsLog(home).page, 0).result() == []
    second.join()

    assert [entry.run_id for entry in AllProjectsLog(home).page(0)] == ["first", "second"]


def test_writers_do_not_lose_one_anothers_changes(store):
    def count_one(_):
        with store.transaction():
            notes = store.remediations.all()[0].notes
            store.remediations.set_status("a", Status.PENDING, notes + "x")

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(count_one, range(24)))

    assert store.remediations.all()[0].notes == "x" * 24


def test_nul_is_kept_in_a_record_and_breaks_nothing_elsewhere(store):
    odd = [remediation(id=key, title="a\0b", repository="c\0d") for key in "ab"]
    store.remediations.replace_all(odd)
    store.remediations.set_status("a", Status.DISMISSED, "before\0after")
    store.events.append("run", CampaignStarted(("\0",)), EVENT)

    assert [one.remediation for one in store.remediations.all()] == odd
    assert store.remediations.all()[0].notes.endswith("after")
    assert store.remediations.get(["a\0"]) == []
    assert store.events.read("run")[0].event == CampaignStarted(("\0",))


def test_pages_are_filtered_sorted_and_counted(store):
    low = remediation(id="b", title="100% Übel", severity=Severity.LOW)
    store.remediations.replace_all([remediation(id="a"), low])
    store.remediations.claim("b", "campaign", 60)

    def page(**query):
        found, total = store.remediations.page(RemediationQuery(**query))
        return [one.remediation.id for one in found], total

    assert all(page(sort=sort)[1] == 2 for sort in Sort)
    assert page(sort=Sort.SEVERITY, descending=True, limit=1) == (["b"], 2)
    assert page(filter=Filter.parse(search="0% ÜBEL")) == (["b"], 1)
    assert page(filter=Filter(statuses=(Status.IN_PROGRESS,))) == (["b"], 1)
    assert page(offset=2**40) == ([], 2)
    assert store.remediations.counts() == {
        (Severity.HIGH, Status.PENDING): 1,
        (Severity.LOW, Status.IN_PROGRESS): 1,
    }
    assert store.redamon_rows.stamp()[::2] == (2, 1)


def test_run_is_live_until_it_ends_and_is_reopened_once(home, store):
    store.campaigns.create(
        "c", request := CampaignRequest(("a",), FixOptions(mode=Mode.PUBLISH)), "someone"
    )

    assert AllProjectsLog(home).live_runs() == {("shop", "c")}
    assert store.campaigns.ask("c", State.PAUSING, "why")
    assert store.campaigns.wish("c") == (State.PAUSING, "why")
    store.campaigns.end("c", State.PAUSED)
    assert [store.campaigns.reopen("c", request) for _ in range(2)] == [True, False]
    assert (store.campaigns.count(), len(store.campaigns.latest(1))) == (1, 1)
    assert store.campaigns.latest(1, 2**40) == store.events.read("c", after=2**40) == []


def test_token_name_is_given_once(home):
    tokens = Tokens(home)
    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(lambda digest: tokens.add("ci", None, digest), "abcd")) == 1

    assert tokens.find(tokens.all()[0].digest).name == "ci"
    assert [tokens.remove("ci"), tokens.remove("ci")] == [True, False]


def test_pace_counts_every_request(home):
    def refused(_):
        PaceRow(home, "digest").change(lambda turns: Turns(refusals=turns.refusals + 1))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(refused, range(8)))

    assert PaceRow(home, "digest").get().refusals == 8


def test_erased_project_leaves_no_row_in_any_table(home, store):
    tables = [table for table in schema.metadata.tables.values() if "project_id" in table.c]
    with open_database(home).writing() as connection:
        for table in tables:
            for number, project in enumerate(("gone", "kept")):
                row = {column.name: column.type.python_type(number + 7) for column in table.c}
                connection.execute(table.insert(), row | {"project_id": project})

    Store(home, "gone").profile.erase_project()

    assert project_ids(home) == ["kept", "shop"]
    with open_database(home).reading() as connection:
        for table in tables:
            assert {row.project_id for row in connection.execute(table.select())} - {"shop"} == {
                "kept"
            }


def on(url, folder):
    return replace(Home.at(folder), database_url=url)


def test_machines_may_all_be_first_to_open_the_store(postgresql, tmp_path):
    url = postgresql.new_database().replace("postgresql:", "postgres:")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(Database, [on(url, tmp_path / machine) for machine in "abcd"]))

    assert Store(on(url, tmp_path), "shop").remediations.all() == []


def test_connection_that_the_server_dropped_is_replaced(postgresql, tmp_path):
    store = Store(on(url := postgresql.new_database(), tmp_path), "shop")
    ours = f"pg_stat_activity WHERE datname = '{url.rpartition('/')[2]}'"
    postgresql.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM {ours}")

    store.events.append("run", EVENT)

    assert len(store.events.read("run")) == 1


def test_refused_password_is_not_shown(postgresql, tmp_path):
    url = postgresql.new_database()
    for wrong in (url.replace(PASSWORD, "hunter2"), f"{url}?password=hunter2"):
        with pytest.raises(CypherFixError, match="authentication failed") as refusal:
            Store(on(wrong, tmp_path), "shop")

        assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        "postgres://me:hunter2",
        "postgres://me:a@hunter2@127.0.0.1/x",
        "mysql://me:hunter2@/x",
        "hunter2",
    ],
)
def test_unusable_address_is_refused_and_not_quoted(url, tmp_path):
    with pytest.raises(InputError, match="DATABASE_URL") as refusal:
        Store(on(url, tmp_path), "shop")

    assert "hunter2" not in str(refusal.value)
