import gzip
import json
import zipfile

import pytest
from typer.testing import CliRunner

from cypherfix.cli import app
from cypherfix.service.triaging.threats import load, update
from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Signal
from tests.core.reports.samples import audited, pip_audit
from tests.samples import add_findings
from tests.threats_stand_in import CVE, GHSA, PYSEC, TRICKLE, days_ago, epss, kev, record, reviewed
from tests.triage.threats.test_enrichment import bare
from triage.threats import limits
from triage.threats.fetching import fetch


def cypherfix(*arguments, status=0):
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return json.loads(done.stdout)


def written(path, content):
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def test_update_ranks_the_project_again_and_triage_never_fetches(publishers, tmp_path):
    publishers.records = [record(PYSEC, CVE), record(CVE, GHSA), reviewed()]
    audit = pip_audit(audited("PyYAML", "5.3", id=PYSEC, aliases=[], fix_versions=[]))
    report = written(tmp_path / "audit.json", audit)
    (before,) = cypherfix("triage", report)["remediations"]
    assert publishers.requests == []

    assert cypherfix("threats", "update")["findingsChanged"] == 1
    (after,) = cypherfix("list")["remediations"]
    assert after["id"] == before["id"]
    assert after["signals"] == {"CISA_KEV": 800, "CVSS_SCORE": 98, "SEVERITY_WEIGHT": 50}
    asked = [path for path in publishers.requests if path.startswith("/v1")]
    assert asked == [f"/v1/vulns/{name}" for name in (PYSEC, CVE, GHSA)]

    publishers.requests.clear()
    assert cypherfix("triage", report)["remediations"][0]["signals"] == after["signals"]
    held = cypherfix("threats", "status")["threats"]
    assert [held[kind]["entries"] for kind in ("kev", "epss", "osv")] == [1, 1, 3]
    assert publishers.requests == []


def test_only_advisory_ids_go_to_osv(publishers, context):
    add_findings(context.store, [bare(advisories=(CVE, "../admin", "A-1?x=y", "acme shop"))])
    publishers.records = [record(CVE, "../../kev.json")]
    assert update(context, []).failures == []
    others = {"/kev.json", "/current.csv.gz", "/dated.csv.gz"}
    assert set(publishers.requests) - others == {f"/v1/vulns/{CVE}"}


def test_aliases_named_in_a_404_are_followed(publishers):
    publishers.records = [reviewed()]
    gathered = fetch(publishers.urls, [CVE, "CVE-2020-0001"])
    assert {one.id: one.cvss for one in gathered.advisories if one.modified} == {GHSA: 9.8}
    assert gathered.failures == []


@pytest.mark.parametrize(
    "fault",
    [(403, b""), (200, b"<html>Sign in</html>"), (200, kev()), (200, epss({CVE: 1}))],
    ids=["refused", "portal", "empty", "another feed"],
)
def test_answer_that_is_not_the_feed_is_a_failure(publishers, fault):
    publishers.faults["/kev.json"] = [fault]
    gathered = fetch(publishers.urls, [])
    assert [feed.name for feed in gathered.feeds] == ["epss"]
    assert gathered.failures[0].startswith("CISA KEV: the ")


def test_failed_feed_keeps_the_old_data_and_stops_no_other(publishers, context, tmp_path):
    update(context, [written(tmp_path / "kev.json", kev(CVE, age=3))])
    publishers.faults["/kev.json"] = [(503, b"")] * limits.ATTEMPTS
    answer = cypherfix("threats", "update", status=1)
    assert [line.partition(":")[0] for line in answer["failed"]] == ["CISA KEV"]
    assert [answer["threats"][kind]["ageDays"] for kind in ("kev", "epss")] == [3, 0]


def test_passing_failures_are_tried_again(publishers):
    publishers.faults = {"/kev.json": [(503, b""), (429, b"")], f"/v1/vulns/{CVE}": [(500, b"")]}
    gathered = fetch(publishers.urls, [CVE])
    assert (len(gathered.feeds), len(gathered.advisories), gathered.failures) == (2, 1, [])


def test_wrong_address_for_osv_is_a_failure_and_is_soon_given_up(publishers):
    names = [f"CVE-2020-{1000 + n}" for n in range(500)]
    gathered = fetch(publishers.urls | {"osv": f"{publishers.urls['osv']}/wrong"}, names)
    assert gathered.advisories == []
    assert "for 500 of 500 ids" in gathered.failures[0]
    assert len(publishers.requests) < 40


def test_answers_that_never_end_or_are_too_large_are_cut_off(publishers, monkeypatch):
    for name, value in {"ATTEMPTS": 1, "RECORD_SECONDS": 0.1, "FEED_BYTES": 1000}.items():
        monkeypatch.setattr(limits, name, value)
    publishers.faults = {"/kev.json": [(200, b" " * 2000)], f"/v1/vulns/{CVE}": [(200, TRICKLE)]}
    too_large, too_slow = fetch(publishers.urls, [CVE]).failures
    assert "larger than" in too_large
    assert "no answer within 0.1 s" in too_slow


def test_address_that_is_no_web_address_is_refused(publishers):
    with pytest.raises(InputError, match="CYPHERFIX_KEV_URL: not a web address"):
        fetch(publishers.urls | {"kev": "kev.json"}, [])


def test_files_stand_in_for_the_network(publishers, context, tmp_path):
    paths = [
        written(tmp_path / "a", kev(CVE, age=2)),
        written(tmp_path / "b", gzip.compress(epss({CVE: 0.25}))),
        written(tmp_path / "c", json.dumps(record(PYSEC, CVE), indent=2).encode("utf-16")),
        zipped(tmp_path / "all.zip", {f"{GHSA}.json": json.dumps(reviewed())}),
    ]
    update(context, paths)
    (one,) = load(context).enrich([bare()])
    assert (one.signals, one.epss, one.cvss) == ((Signal.CISA_KEV,), 0.25, 9.8)
    assert publishers.requests == []
    older = update(context, [written(tmp_path / "a", kev(CVE, age=5))])
    assert older.notes == [f"CISA KEV of {days_ago(5)}: left out, as newer data is held"]


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"hello", "not threat data"),
        (json.dumps(pip_audit(audited())).encode(), "not threat data"),
        (kev(), "the feed is empty"),
        (b'{"id": "GO-1", "modified": "never"}', "OSV records"),
        ({"a.json": "{}"}, "'a.json' is not an OSV record"),
        ({"a.json": " " * 1_000_000}, "unpacks to far more"),
    ],
    ids=["text", "report", "empty", "record", "member", "bomb"],
)
def test_one_bad_file_is_named_and_nothing_is_cached(context, tmp_path, content, fault):
    bad = (zipped if isinstance(content, dict) else written)(tmp_path / "bad", content)
    with pytest.raises(InputError, match=f"bad: {fault}"):
        update(context, [written(tmp_path / "good", kev(CVE)), bad])
    assert not context.home.threats.exists()
