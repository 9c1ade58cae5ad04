"""Today's code opens a home that release 0.1.0 wrote, which `history.py` describes."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from alembic import command, config
from msgspec import json
from msgspec.structs import replace
from sqlalchemy import MetaData

from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.exports.campaign import write_report
from cypherfix.service.exports.formats import Format
from cypherfix.service.fixes import campaigns
from cypherfix.service.remediations import review, selection
from cypherfix.service.remediations.status import status_report
from cypherfix.service.server import tokens
from cypherfix.service.triaging import threats, triage_runs, uploads
from cypherfix.service.triaging.ranking import store_ranking
from cypherfix_core.events import RULINGS
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.filters import Filter
from cypherfix_core.records.repositories import Project
from cypherfix_core.store.database import open_database
from cypherfix_core.store.engines import engine_for
from cypherfix_core.store.events import AllProjectsLog
from cypherfix_core.store.paces import PaceRow
from cypherfix_core.store.projects import project_ids
from tests.releases.surface import RECORDS
from tests.samples import stored_findings

KEPT = Path(__file__).with_name("0.1.0")
REVISION = "0001"
SECRET = "only-for-this-test"


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def home(request, tmp_path_factory):
    return restored(request, tmp_path_factory.mktemp("kept"))


def restored(request, folder, edit=lambda dump: dump):
    home = Home.at(shutil.copytree(KEPT, folder / "home"))
    for name in ("cypherfix", "threats"):
        with closing(sqlite3.connect(home.root / f"{name}.db")) as database:
            database.executescript(edit((KEPT / f"{name}.sql").read_text()))
    if request.param == "sqlite":
        return home
    url = request.getfixturevalue("postgresql").new_database()
    copy_rows(engine_for(home.database_url), engine_for(url))
    return replace(home, database_url=url)


def copy_rows(source, target):
    """Into the tables as that release made them."""
    setup, tables = config.Config(), MetaData()
    setup.set_main_option("script_location", "cypherfix_core.store:migrations")
    with source.connect() as old, target.begin() as new:
        setup.attributes["connection"] = new
        command.upgrade(setup, REVISION)
        tables.reflect(old, only=lambda name, _: name != "cypherfix_version")
        for table in tables.sorted_tables:
            new.execute(table.insert(), old.execute(table.select()).mappings().all())
        new.exec_driver_sql("SELECT setval('events_number_seq', max(number)) FROM events")
    source.dispose()
    target.dispose()


@pytest.fixture
def context(home):
    with Context(home, Project("default", "default")) as context:
        yield context


def about(context, words):
    (tracked,) = [t for t in context.store.remediations.all() if words in t.remediation.title]
    return tracked


def holds(now, stored):
    """Fields may have been added since."""
    if isinstance(stored, dict):
        return all(name in now and holds(now[name], value) for name, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return now == stored


@pytest.mark.parametrize("table", RECORDS)
def test_every_record_is_read_with_nothing_dropped(home, table):
    with open_database(home).reading() as connection:
        records = connection.exec_driver_sql(f"SELECT record FROM {table}").scalars().all()

    assert records
    for record in records:
        again = json.encode(json.decode(record, type=RECORDS[table]))
        assert holds(json.decode(again), json.decode(record)), record


def test_each_remediation_is_found_by_its_findings_without_a_triage(context):
    stored = context.store.remediations.all()
    pairs = [(t, f) for t in stored for f in context.store.findings.get(t.remediation.finding_ids)]

    assert any(found.location for _, found in pairs)
    for tracked, found in pairs:
        wanted = Filter.parse(
            rule=[found.rule],
            scanner=[found.tool],
            path=[found.location.path] if found.location else [],
            search=" ".join([found.tool, found.rule, *found.advisories]),
        )
        assert tracked in selection.matching(context, wanted)


def test_remediations_keep_their_ids_statuses_and_edits_when_ranked_again(context):
    before = context.store.remediations.all()

    store_ranking(context.store, context.store.findings.open())

    after = context.store.remediations.all()
    assert {t.remediation.id: t.status for t in after} == {
        t.remediation.id: t.status for t in before
    }
    assert {tracked.status for tracked in after} == set(Status)
    upgrade = about(context, "Upgrade PyYAML").remediation
    assert (upgrade.priority, upgrade.is_in_kev, upgrade.epss) == (1, True, 0.25)
    image = about(context, "base image")
    assert (image.notes, image.dismissed_until) == (
        "it is not loaded",
        datetime(2999, 1, 1, tzinfo=UTC),
    )
    assert about(context, "by hand").remarks == {"fixBranch": "theirs"}
    assert about(context, "SQL injection").remediation.solution == "Bind the term."


def test_remediations_open_with_the_rank_that_a_triage_gives_them(context):
    def ranks():
        stored = (tracked.remediation for tracked in context.store.remediations.all())
        return {one.id: (one.tier, one.risk, one.rank_reason) for one in stored}

    opened = ranks()
    store_ranking(context.store, context.store.findings.open())

    assert opened == ranks()
    assert all(reason for _, _, reason in opened.values())
    assert about(context, "Upgrade PyYAML").remediation.tier == "act_now"


def test_findings_of_every_kind_are_shown_with_their_remediations(context):
    store = context.store
    details = [rows.detail_row(context, tracked) for tracked in store.remediations.all()]
    findings = stored_findings(store)

    assert {finding.kind for finding in findings.values()} == {
        *("code", "dependency", "image", "secret", "technology", "endpoint", "configuration"),
        *("certificate", "host"),
    }
    still_open = {finding.id for finding in store.findings.open()}
    assert {one["id"] for row in details for one in row["findings"]} >= still_open
    (gone,) = (findings[key] for key in findings.keys() - still_open)
    assert gone.package.name == "libssl3"
    assert len(store.scans.of([gone.scope])[gone.scope]) == 2
    assert next(iter(store.remediations.backlog().values()))["critical"] == 3


def test_status_dates_what_was_closed_by_what_that_release_recorded(context):
    closed = {one.id: one.closed_at for one in context.store.remediations.lifetimes()}
    merged, dismissed = about(context, "feed.py"), about(context, "base image")
    ruled = context.store.events.read(RULINGS, about=dismissed.remediation.id)[-1]

    total = status_report(context, "2020-01-01").total

    assert closed[merged.remediation.id] == pytest.approx(merged.resolved_at.timestamp(), abs=1e-3)
    assert closed[dismissed.remediation.id] == pytest.approx(ruled.at.timestamp(), abs=1e-3)
    assert (total.resolved, total.dismissed, total.open) == (1, 1, len(closed) - 2)


def test_campaign_report_says_what_has_since_been_merged(context):
    first = campaigns.standing(context, context.store.campaigns.latest()[-1].id)

    assert "- Now: 1 merged, 2 in pull request\n" in write_report(context, first, Format.MARKDOWN)


def test_changes_wait_or_are_published_as_they_were(context):
    changes = context.store.changes.all()
    (waiting,) = review.queue(context)
    merged, timeout = about(context, "feed.py"), about(context, "timeout")

    assert b"+    return ast.literal_eval(text)" in waiting.change.patch
    stages = Counter(staged.stage for staged in changes.values())
    assert stages == {"published": 3, "accepted": 1, "awaiting_review": 1}
    assert (merged.pr_status, merged.ci_status) == ("merged", "passed")
    assert merged.resolved_at
    assert timeout.pr_url == about(context, "TLS").pr_url != merged.pr_url
    assert b"timeout=" in changes[timeout.remediation.id].placement.redone.patch


def test_campaigns_and_triages_are_read_back_from_the_log(context):
    store = context.store
    by_edit, *_, first = (campaigns.standing(context, run.id) for run in store.campaigns.latest())
    reviewed = triage_runs.status(context, store.triages.latest()[-1].id).result

    assert [fix.outcome for fix in first.fixes] == ["pr_created"] * 3
    assert [fix.verified for fix in first.fixes].count(True) == 1
    assert [tried.check.result for tried in first.merges] == ["passed"]
    assert (by_edit.run.state, by_edit.run.request.options.mode) == ("done", "each_edit")
    assert by_edit.usage.output_tokens > 0
    ((block,),) = store.remediations.blocks(by_edit.run.request.remediation_ids).values()
    assert (block.file_path, block.status) == ("carts.py", "accepted")
    assert [read.format for read in reviewed.inputs] == ["pip_audit", "redamon_export", "trivy"]
    rulings = [one.event.ruling for one in store.events.read(RULINGS)]
    assert rulings == ["accepted", "resolved", "dismissed"]


def test_log_holds_every_kind_of_event_and_goes_on(home, context):
    log, entries = AllProjectsLog(home), []
    while page := log.page(entries[-1].number if entries else 0):
        entries += page

    context.store.events.append("later", entries[-1].event)

    promised = (KEPT / "surface.txt").read_text().split("stored events[")[1:]
    kinds = {entry.event.__struct_config__.tag for entry in entries}
    assert kinds == {line.partition("]")[0] for line in promised}
    assert log.end() == entries[-1].number + 1


def test_settings_and_sealed_secrets_open_with_the_homes_key(home, context):
    mirrored = Context(home, Project("project-1", "user-1"))

    assert project_ids(home) == ["default", "project-1"]
    assert context.settings.neo4j_password.get_secret_value() == SECRET
    assert (context.preferences.default_repo, context.preferences.pull_policy.labels) == (
        "example/shop",
        ("security",),
    )
    assert context.store.repositories.all()["example/shop"].test_command == "python -m unittest"
    assert mirrored.model_config("custom/own").credentials.secrets == (SECRET,)
    assert [twin.is_theirs for twin in mirrored.store.redamon_rows.all().values()] == [True]


def test_tokens_paces_uploads_and_threat_data_still_serve(home, context):
    with open_database(home).reading() as connection:
        digest = connection.exec_driver_sql("SELECT digest FROM paces").scalar_one()
    advisory = next(one for one in context.store.findings.open() if one.kind == "dependency")

    token = tokens.recognise(home, "cfx_" + "0" * 48)
    assert (token.name, token.project_id) == ("ci", "default")
    assert len(PaceRow(home, digest).get().writes) == 6
    assert [upload.name for upload in uploads.listed(context)] == ["audit.json"]
    (enriched,) = threats.load(context).enrich(
        [replace(advisory, epss=None, cvss=None, signals=())]
    )
    assert (enriched.epss, enriched.cvss, enriched.signals) == (0.25, 9.8, ("CISA_KEV",))
