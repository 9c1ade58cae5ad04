"""`check` judges anyone's fix, from the terminal, over REST and from Python."""

import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from msgspec.structs import replace

import cypherfix as library
from cypherfix.api.app import create_app
from cypherfix.api.routes.checks import NewCheck, _check
from cypherfix.cli.check import one_value_each
from cypherfix.service.context import Context
from cypherfix.service.fixes.checking import MAX_HARNESS_BYTES, read_harness
from cypherfix.service.setup.projects import tenant
from cypherfix_core.errors import ConflictError, InputError
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Stage
from cypherfix_core.records.changes import Harness
from cypherfix_core.store import Store
from tests.api.rest import got, only, refused
from tests.cli.terminal import answer, cypherfix, until
from tests.codefix.test_session_worker import running
from tests.repositories import commit, git, make_repository
from tests.samples import change

QUERY = """f"SELECT title FROM books WHERE title = '{words}'")"""
CATALOG = f"def search(db, words):\n    return db.execute({QUERY}.fetchall()\n"
RIGHT = CATALOG.replace(QUERY, '"SELECT title FROM books WHERE title = ?", [words])')
EMPTY = "def search(db, words):\n    return []\n"
HARNESS = """import os, sqlite3
import catalog
db = sqlite3.connect(":memory:")
db.execute("CREATE TABLE books AS SELECT 'Emma' AS title UNION SELECT '-1\\n2'")
print(catalog.search(db, open(os.environ["CYPHERFIX_INPUT"]).read()))
"""
WITH_HARNESS = ("--harness", "harness.py", "--ordinary", "Emma", "-1\n2")


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "harness.py").write_text(HARNESS)
    shop = make_repository(tmp_path / "shop", {"catalog.py": CATALOG})
    for branch, text in (("right", RIGHT), ("empty", EMPTY)):
        git(shop, "switch", "--quiet", "--create", branch, "main")
        commit(shop, {"catalog.py": text})
    return shop


@pytest.fixture
def key(shop):
    return answer("triage", "--repo", shop)["remediations"][0]["id"]


@pytest.mark.slow
def test_a_right_fix_is_verified_a_wrong_one_fails_and_only_the_rank_changes(shop, key):
    def state():
        return answer("show", key), git(shop, "for-each-ref"), git(shop, "status", "--short")

    before, patch = state(), git(shop, "diff", "main", "right")

    alone = answer("check", key, *WITH_HARNESS)["reproduction"]
    (right,) = answer("check", key, "--patch", "-", *WITH_HARNESS, input=patch)["fixes"]
    wrong = cypherfix("check", key, *WITH_HARNESS, "--branch", "empty", status=1).stdout

    assert alone["reproduces"]
    assert 0 < len(alone["worked"]) <= alone["tried"]
    assert (right["verified"], right["checks"]["attack"]["result"]) == (True, "passed")
    assert "attack check failed" in wrong
    assert "+    return []" in wrong
    (row, *repository), (earlier, *untouched) = state(), before
    assert repository == untouched
    assert {name for name in row if row[name] != earlier[name]} == {"tier", "risk", "rankReason"}
    assert row["rankReason"].startswith("A harness reproduced it")
    assert (
        "give a patch or a branch"
        in cypherfix("check", key, "--patch", "harness.py", "--branch", "right", status=2).stderr
    )


@pytest.mark.slow
def test_rest_and_python_use_the_stored_harness_and_leave_its_change(shop, key):
    home = Home.from_environment()
    store, route = Store(home, "default"), "/api/projects/default/checks"
    harnesses = (Harness("harness.py", HARNESS, ("Emma",)),)
    store.changes.save(replace(change(remediation_id=key), harnesses=harnesses), Stage.ACCEPTED)
    before, body = store.changes.all(), {"remediationId": key, "branch": "right"}
    too_long = {"name": "a.py", "source": "#" * (MAX_HARNESS_BYTES + 1), "ordinary": ["a"]}

    with TestClient(create_app(home), headers=only(home, "default")) as api:
        assert got(api.post(route, json=body))["fixes"][0]["verified"]
        refused(api.post(route, json=body, headers=only(home, "other")), 404)
        assert "source" in refused(api.post(route, json=body | {"harness": too_long}))
        assert "no branch" in refused(api.post(route, json=body | {"branch": "absent"}))
    unrun = library.check(key, branch="right", sandbox="none")

    assert {one.name: one.result for one in unrun.checks}["attack"] == "skipped"
    assert not unrun.verified
    assert store.changes.all() == before


@pytest.mark.usefixtures("bubblewrap")
def test_a_harness_that_crashes_says_nothing_about_the_finding(key, tmp_path):
    (tmp_path / "harness.py").write_text("import absent")

    said = json.loads(cypherfix("check", key, "--json", *WITH_HARNESS, status=1).stdout)

    assert said["reproduction"]["reproduces"] is None
    assert "absent" in said["fixes"][0]["checks"]["attack"]["output"]


@pytest.mark.usefixtures("bubblewrap")
def test_hanging_up_ends_the_tests_on_the_base(key):
    home, hung_up, mark = Home.from_environment(), threading.Event(), uuid.uuid4().hex
    body = NewCheck(remediationId=key, branch="right", testCommand=f"sleep 60; : {mark}")

    with Context(home, tenant(home, "default")) as context, ThreadPoolExecutor() as threads:
        ending = threads.submit(_check, context, body, hung_up)
        until(lambda: running(mark))
        hung_up.set()

        assert isinstance(ending.exception(), ConflictError)
        until(lambda: not running(mark), 10)


def test_ordinary_inputs_end_at_the_next_option_even_a_misspelt_one():
    given = "id --ordinary a -5 --all --json b --ordinary=--json c --sanbox none"
    expected = (
        "id --ordinary=a --ordinary=-5 --ordinary=--all --json b --ordinary=--json --ordinary=c"
        " --sanbox none"
    )
    names = ["--ordinary", "--json", "--sandbox"]
    assert list(one_value_each(given.split(), names)) == expected.split()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_harness_is_read_as_windows_saves_it(encoding):
    read = read_harness("../try.sh", "echo é\r\n".encode(encoding), ["a"])
    assert read == Harness("try.sh", "echo é\n", ("a",))


@pytest.mark.parametrize(
    ("name", "content", "ordinary", "cause"),
    [
        ("a.rb", b"puts 1", ["a"], "must end in"),
        ("a.py", b"pass", [], "ordinary"),
        ("a.py", b"\n", ["a"], "empty"),
        ("a.py", b"# caf\xe9\n", ["a"], "UTF-8"),
        ("a.py", b"pass", ["\udce9"], "UTF-8"),
    ],
)
def test_a_harness_that_cannot_be_used_says_why(name, content, ordinary, cause):
    with pytest.raises(InputError, match=cause):
        read_harness(name, content, ordinary)
