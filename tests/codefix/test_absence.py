"""Code is said to have gone only if it was there."""

import json

import pytest

from codefix.git.checkout import Checkout
from codefix.session.absence import doubt
from cypherfix_core.records.campaigns import Outcome, Status
from cypherfix_core.records.findings import Finding, Kind, Location, Package, Severity
from tests.repositories import FEED, commit, git, make_repository

SAFE = FEED.replace("yaml.load(text, Loader=yaml.Loader)", "yaml.safe_load(text)")


@pytest.fixture
def report(tmp_path):
    region = {"startLine": 5, "snippet": {"text": FEED.splitlines()[4]}}
    place = {"physicalLocation": {"artifactLocation": {"uri": "feed.py"}, "region": region}}
    result = {"ruleId": "B506", "message": {"text": "Unsafe yaml load"}, "locations": [place]}
    run = {"tool": {"driver": {"name": "Bandit"}}, "results": [result]}
    (path := tmp_path / "scan.sarif").write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
    return path


@pytest.mark.parametrize("files", [{"feed.py": SAFE}, {"other.py": FEED}], ids=["code", "file"])
def test_what_only_another_branch_had_is_not_counted_as_safe(user, tmp_path, report, files):
    repository = make_repository(tmp_path / "shop", files)
    git(repository, "checkout", "-qb", "feature")
    commit(repository, {"feed.py": FEED})
    git(repository, "checkout", "-q", "main")

    (fix,) = user.run(repository, report).values()

    assert (fix.outcome, "no longer" in fix.reason) == (Outcome.SKIPPED, False)
    assert [one.status for one in user.store.remediations.all()] == [Status.PENDING]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_what_the_history_had_is_gone(user, tmp_path, report, is_deleted):
    repository = make_repository(tmp_path / "shop", {"feed.py": FEED, "twin.py": FEED})
    commit(repository, {"feed.py": SAFE})
    if is_deleted:
        (repository / "feed.py").unlink()
        commit(repository, {})

    assert user.run(repository, report).outcomes == [Outcome.NO_FIX]


@pytest.mark.parametrize("is_renamed", [False, True])
def test_code_that_went_to_another_file_is_not_gone(user, tmp_path, is_renamed):
    repository = make_repository(tmp_path / "shop", {"feed.py": FEED})
    user.triage(repository)
    (repository / "feed.py").unlink()
    commit(repository, {"news.py": FEED} | ({} if is_renamed else {"feed.py": "import news\n"}))

    (fix,) = user.fix().values()

    assert (fix.outcome, "news.py" in fix.reason) == (Outcome.SKIPPED, True)


@pytest.mark.parametrize(
    ("once", "is_gone"),
    [("Django_Filter==2.0\n", True), ("django-filters==2.0\n", False), ("flask==3.0\n", False)],
)
def test_package_is_gone_only_if_its_file_once_named_it(tmp_path, once, is_gone):
    repository = make_repository(tmp_path / "shop", {"requirements.txt": once})
    commit(repository, {"requirements.txt": "requests==2.32\n"})
    finding = Finding(
        **dict.fromkeys(["id", "tool", "scope", "rule", "title"], "any"),
        kind=Kind.DEPENDENCY,
        severity=Severity.HIGH,
        location=Location("requirements.txt"),
        package=Package("PyPI", "django-filter", "2.0"),
    )

    assert (doubt([finding], Checkout(repository), "main") is None) is is_gone
