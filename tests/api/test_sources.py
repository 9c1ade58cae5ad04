"""Repositories and uploaded reports."""

import io
import random
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from cypherfix.api import middleware
from cypherfix.service.context import Context
from cypherfix.service.triaging import uploads
from tests.api.rest import ROWS, SHOP, got, listed, refused, sarif
from tests.repositories import FEED, make_repository

REPOSITORIES, REPORTS = f"{SHOP}/repositories", f"{SHOP}/reports"


@pytest.fixture
def allowed(tmp_path, monkeypatch):
    monkeypatch.setenv("CYPHERFIX_ALLOWED_FOLDERS", str(tmp_path / "allowed"))
    return make_repository(tmp_path / "allowed/shop", {"feed.py": FEED}, "trunk")


def add(api, repository, **fields):
    return api.post(REPOSITORIES, json={"repository": str(repository), **fields})


def upload(api, name, content, **options):
    return api.post(REPORTS, params={"name": name, **options}, content=content)


def contents(home):
    return {path.name: path.read_bytes() for path in (home.root / "uploads").glob("*/*")}


@pytest.fixture
def triage(api, monkeypatch):
    """Runs one to its end in this process."""
    monkeypatch.setattr(Context, "need_cluster", lambda _: None)
    monkeypatch.setattr("actors.runs.detach", lambda _, work: work())

    def run(*reports, **fields):
        ended = got(api.post(f"{SHOP}/triages", json={"reports": reports, **fields}), 202)
        assert ended["state"] == "done", ended["reason"]
        return ended["result"]

    return run


def stored(home):
    return [path.name for path in (home.root / "uploads").glob("*/*")]


def test_repository_is_added_changed_and_removed(api, allowed):
    assert got(add(api, allowed), 201)["branch"] == "trunk"
    changed = got(add(api, allowed.as_uri(), testCommand="make check"), 201)

    assert (changed["name"], changed["testCommand"]) == (str(allowed), "make check")
    assert got(api.get(REPOSITORIES)) == [changed]
    got(api.delete(REPOSITORIES, params={"name": str(allowed)}), 204)
    refused(api.delete(REPOSITORIES, params={"name": str(allowed)}), 404)


def test_path_outside_is_refused_alike_whether_or_not_it_exists(api, allowed, tmp_path):
    private = make_repository(tmp_path / "allowed-not", {"pyvenv.cfg": ""})
    (allowed / "link").symlink_to(private)
    messages = set()
    for path in (private, tmp_path / "absent", allowed / "link", f"{allowed}/../../allowed-not"):
        for answer in (
            add(api, path),
            add(api, f"file://{path}"),
            add(api, allowed, venv=str(path)),
            add(api, allowed, reports=[str(path)]),
            api.post(f"{SHOP}/triages", json={"repository": str(path)}),
        ):
            messages.add(refused(answer).removeprefix(str(path)))

    (message,) = messages
    assert "--allow-folder" in message
    assert got(api.get(REPOSITORIES)) == []


def test_servers_own_folder_is_not_looked_in(api, allowed, monkeypatch):
    monkeypatch.chdir(allowed.parent)

    assert "--allow-folder" in refused(add(api, "./shop"))
    assert refused(add(api, "shop")) == refused(add(api, "none")).replace("none", "shop")


def test_repository_around_an_allowed_folder_is_out_of_reach(api, allowed, monkeypatch):
    (allowed / "inner").mkdir()
    monkeypatch.setenv("CYPHERFIX_ALLOWED_FOLDERS", str(allowed / "inner"))

    assert "not in a git repository" in refused(add(api, allowed / "inner"))
    assert "not in a git repository" in refused(add(api, allowed / "inner" / ("n" * 300)))


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("../../scan.json", "scan.json"),
        ("C:\\My scan (1) #2?", "My scan (1) #2?"),
        ("..", "report"),
        ("報告.json", "報告.json"),
        ("two\nlines\u202e.json", "two lines .json"),
        ("監" * 200 + ".json", "監" * 78 + ".json"),
    ],
)
def test_report_is_kept_under_a_safe_name_in_its_project(api, home, name, kept):
    report = got(upload(api, name, sarif()), 201)

    assert (report["name"], report["size"], stored(home)) == (kept, len(sarif()), [kept])
    assert got(api.get(REPORTS)) == [report]
    assert got(api.get("/api/projects/other/reports")) == []
    refused(api.post("/api/projects/other/triages", json={"reports": [kept]}), 404)
    got(api.delete(f"{REPORTS}/{quote(kept)}"), 204)
    assert not stored(home)


def test_second_report_of_a_name_loses_none_that_is_unread(api, home, triage):
    first, second, third, fourth = (sarif(f"{number}.py") for number in range(4))
    got(upload(api, "scan.sarif.json", first), 201)

    beside = got(upload(api, "scan.sarif.json", second, replace=False), 201)
    instead = got(upload(api, "scan.sarif.json", third), 201)

    assert (beside["name"], instead["name"]) == ("scan-2.sarif.json", "scan.sarif.json")
    kept = {"scan.sarif.json": third, "scan-2.sarif.json": second, "scan-3.sarif.json": first}
    assert contents(home) == kept

    triage("scan.sarif.json")
    got(upload(api, "scan.sarif.json", fourth), 201)

    assert contents(home) == kept | {"scan.sarif.json": fourth}
    assert [one["triagedAt"] for one in got(api.get(REPORTS))] == [None] * 3


def test_reports_that_arrive_together_are_all_kept_whatever_their_names(api, home):
    chance, letters = random.Random(7), ["a", "A", "-2", ".", " ", "/", "*", "報", "\u202e"]
    sent = [
        ("".join(chance.choices(letters, k=2)), sarif(f"{number}.py"), chance.random() < 0.5)
        for number in range(60)
    ]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda one: got(upload(api, one[0], one[1], replace=one[2]), 201), sent))

    assert sorted(contents(home).values()) == sorted(content for _, content, _ in sent)
    for report in got(api.get(REPORTS)):
        got(api.delete(f"{REPORTS}/{quote(report['name'])}"), 204)


def test_each_report_keeps_its_own_repository(api, allowed, triage):
    shop, till = str(allowed), str(make_repository(allowed.with_name("till"), {"feed.py": FEED}))
    for name, repository in (("shop.json", shop), ("till.json", till)):
        got(add(api, repository), 201)
        got(upload(api, name, sarif()), 201)
    triage("shop.json", repository=shop)

    both = triage("shop.json", "till.json", repositoryOf={"till.json": till})

    assert (both["changes"]["new"], both["changes"]["unchanged"]) == (1, 1)
    assert [one["repository"] for one in got(api.get(REPORTS))] == [shop, till]
    assert sorted(row["targetRepo"] for row in listed(api)) == [shop, till]
    for about, status in (({"shop.json": "absent"}, 404), ({"till.json": till}, 400)):
        asked = {"reports": ["shop.json"], "repositoryOf": about}
        refused(api.post(f"{SHOP}/triages", json=asked), status)


def test_run_counts_the_open_remediations_apart_and_names_what_it_changed(api, allowed, triage):
    shop = got(add(api, allowed), 201)["name"]
    got(upload(api, "scan.json", sarif()), 201)
    first = triage("scan.json")
    (row,) = listed(api)
    named = [{"id": row["id"], "title": row["title"], "repository": shop}]
    assert first["changed"] == {"new": named, "reopened": [], "gone": []}
    assert first["openBySeverity"] == first["bySeverity"] == {row["severity"]: 1}

    got(api.post(f"{SHOP}/dismissals", json={"ids": [row["id"]]}))
    again = triage("scan.json")
    assert (again["remediations"], again["openBySeverity"]) == (1, {})

    got(upload(api, "scan.json", sarif(rule="another")), 201)
    assert triage("scan.json", complete=True)["changed"]["gone"] == named


def test_report_without_a_time_is_as_old_as_its_upload(api, allowed, triage):
    got(add(api, allowed), 201)
    got(upload(api, "old.json", sarif()), 201)
    triage("old.json")
    got(api.put(f"{ROWS}/{listed(api)[0]['id']}", json={"status": "resolved"}))

    assert triage("old.json")["changes"]["reopened"] == 0
    got(upload(api, "new.json", sarif()), 201)
    assert triage("new.json")["changes"]["reopened"] == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (sarif()[:-9], "cut short"),
        (b"hello", "not a report"),
        (b"PK\x03\x04", "zip is damaged"),
    ],
)
def test_broken_report_says_why_and_leaves_the_earlier_one(api, home, content, cause):
    earlier = got(upload(api, "scan.json", sarif()), 201)

    message = refused(upload(api, "scan.json", content))

    assert message.startswith("scan.json: ")
    assert cause in message
    assert (got(api.get(REPORTS)), stored(home)) == ([earlier], ["scan.json"])


def test_broken_reports_of_one_zip_are_told_apart_and_the_rest_counted(api):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number in range(30):
            archive.writestr(f"{number}.sarif", sarif()[:-9])

    *faults, rest = refused(upload(api, "scans.zip", packed.getvalue())).split(" | ")

    assert len({fault.partition(".sarif")[2] for fault in faults}) == 1
    assert rest == f"and {30 - len(faults)} more"


def test_limits_are_stated_and_leave_nothing_behind(api, home, monkeypatch):
    monkeypatch.setattr(middleware, "UPLOAD_BYTES", 2**20)
    monkeypatch.setattr(uploads, "MAX_REPORTS", 1)

    assert "1 MiB" in refused(upload(api, "endless", iter([b" " * 2**20] * 2)), 413)
    for _ in range(2):
        got(upload(api, "first", sarif()), 201)
    assert "delete some" in refused(upload(api, "second", sarif()), 409)
    assert stored(home) == ["first"]


def test_triage_takes_no_path_for_a_report(api, home):
    got(upload(api, "scan.json", sarif()), 201)

    for name in ("../../cypherfix.db", "..", "x" * 999, str(home.root / "cypherfix.db")):
        refused(api.post(f"{SHOP}/triages", json={"reports": [name]}), 404)


def test_triage_that_cannot_work_is_refused_at_once(api):
    assert "NEO4J_URI" in refused(api.post(f"{SHOP}/triages", json={"neo4j": True}))
    assert "ANTHROPIC_API_KEY" in refused(api.post(f"{SHOP}/triages", json={"model": "claude-x"}))
    assert got(api.get(f"{SHOP}/triages")) == []


def test_reports_go_with_their_project(api, home):
    got(api.post("/api/projects", json={"id": "shop"}), 201)
    got(upload(api, "scan.json", sarif()), 201)

    got(api.delete(SHOP), 204)

    assert not stored(home)


def test_triage_counts_what_it_did_not_see_until_it_is_declared_complete(api, triage):
    got(upload(api, "old.sarif", sarif("a.py")), 201)
    triage("old.sarif")
    got(upload(api, "new.sarif", sarif("b.py")), 201)

    (not_seen,) = triage("new.sarif")["notSeen"]
    whole = triage("new.sarif", complete=True)

    assert not_seen["findings"] == 1
    assert (whole["notSeen"], whole["changes"]["gone"]) == ([], 1)
