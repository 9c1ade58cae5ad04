"""What the web app's first run and settings need: the demo, an organisation and threat data."""

from cypherfix_core.records.repositories import Repository
from tests import threats_stand_in
from tests.api.rest import SHOP, create, got, refused, shop
from tests.repositories import FEED, make_repository


def test_demo_is_not_mixed_with_a_projects_own_work(api, home):
    create(api, projectId="rows")
    shop(home).repositories.save(Repository(name="sample", url="sample"))

    for project in (SHOP, "/api/projects/rows"):
        assert "empty project" in refused(api.post(f"{project}/triages/demo"), 409)
        assert got(api.get(f"{project}/triages")) == []


def test_setting_stays_when_left_out_and_is_cleared_when_empty(api, tmp_path, monkeypatch):
    monkeypatch.setenv("CYPHERFIX_ALLOWED_FOLDERS", str(tmp_path))
    folder = str(make_repository(tmp_path / "shop", {"feed.py": FEED, "pyvenv.cfg": ""}))
    settings = {"venv": folder, "reports": [folder], "services": ["db:5432"], "image": "own"}
    empty = {"venv": "", "reports": [], "services": [], "image": ""}

    def after(change):
        got(api.post(f"{SHOP}/repositories", json={"repository": folder, **change}), 201)
        (row,) = got(api.get(f"{SHOP}/repositories"))
        return {name: row[name] for name in settings}

    assert after(settings) == after({"testCommand": "make check"}) == settings
    assert not any(after(empty).values())


def test_organisation_joins_without_what_is_excluded(api, github):
    for name in ("kept", "old"):
        github.add_repository(f"example/{name}", size=1)
    asked = {"owner": "example", "match": ["kept", "old"], "exclude": ["old"]}

    joined = got(api.post(f"{SHOP}/repositories/organisation", json=asked), 201)

    assert (joined["added"], joined["leftOut"]["excluded"]) == (["example/kept"], ["example/old"])
    assert [one["name"] for one in got(api.get(f"{SHOP}/repositories"))] == ["example/kept"]


def test_threat_data_is_updated_and_a_feed_that_fails_is_named(api, monkeypatch):
    assert got(api.get(f"{SHOP}/threats")) == {"kev": None, "epss": None, "osv": None}
    with threats_stand_in.serving() as publishers:
        for name, url in publishers.urls.items():
            monkeypatch.setenv(f"CYPHERFIX_{name.upper()}_URL", url)
        publishers.faults["/current.csv.gz"] = [(404, b"")]
        (failure,) = got(api.post(f"{SHOP}/threats/update"))["failures"]

    held = got(api.get(f"{SHOP}/threats"))
    assert "404" in failure
    assert (held["kev"]["entries"], held["kev"]["stale"], held["epss"]) == (1, False, None)
