import json
import random

import pytest

from codefix.git.mirror import Mirror
from codefix.publishing.branches import Branches
from cypherfix.service.remediations import review
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.options import Mode
from cypherfix_core.records.repositories import Repository
from tests.repositories import CLIENT, FEED, blob, commit, fix_branches, git, make_repository


def pinned(folder, lines, vulnerable):
    """A repository that pins pkg0, pkg1, ..., and a pip-audit report against some of them."""
    pins = "".join(f"pkg{number}==1.0\n" for number in range(lines))
    repository = make_repository(folder / "shop", {"requirements.txt": pins})
    dependencies = [
        {
            "name": f"pkg{number}",
            "version": "1.0",
            "vulns": [{"id": f"PYSEC-0000-{number}", "fix_versions": ["1.1"], "description": ""}],
        }
        for number in vulnerable
    ]
    (folder / "audit.json").write_text(json.dumps({"dependencies": dependencies}))
    return repository, folder / "audit.json"


def merge_all(repository, order):
    git(repository, "switch", "--quiet", "--detach", "main")
    for branch in order:
        git(repository, "merge", "--quiet", "--no-edit", branch)
    return (repository / "requirements.txt").read_text().split()


def test_conflicting_changes_share_a_branch_a_commit_each(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"client.py": CLIENT})

    first, second = user.run(repository).values()

    assert [first.branch] == [second.branch] == fix_branches(repository)
    assert git(repository, "rev-list", "--count", f"main..{first.branch}") == "2"
    fixed = blob(repository, first.branch, "client.py")
    assert b"timeout=" in fixed
    assert b"verify=False" not in fixed


def test_separate_upgrades_share_a_branch_only_on_neighbouring_lines(user, tmp_path, prefer):
    prefer(pr_separate_upgrades=True)

    fixes = user.run(*pinned(tmp_path, lines=4, vulnerable=[0, 1, 3]))

    assert fixes.about("pkg0").branch == fixes.about("pkg1").branch != fixes.about("pkg3").branch


@pytest.mark.parametrize("seed", range(3))
def test_branches_merge_in_any_order_however_they_were_accepted(user, tmp_path, prefer, seed):
    prefer(pr_separate_upgrades=seed > 0)
    chance = random.Random(seed)
    vulnerable = chance.sample(range(9), 6)
    repository, report = pinned(tmp_path, 9, vulnerable)
    user.run(repository, report, mode=Mode.REVIEW)

    for number in vulnerable:
        with user.context() as context:
            title = f"pkg{number}"
            waiting = [w for w in review.queue(context) if title in w.tracked.remediation.title]
            (chosen,) = review.accept(context, waiting).values()
        assert (
            user.fix(chosen, Mode.PUBLISH_ACCEPTED).about(title).outcome is Outcome.BRANCH_CREATED
        )

    branches = fix_branches(repository)
    for _ in range(3):
        assert merge_all(repository, chance.sample(branches, len(branches))) == [
            f"pkg{number}=={'1.1' if number in vulnerable else '1.0'}" for number in range(9)
        ]


def test_later_change_joins_the_branch_that_it_conflicts_with(user, tmp_path):
    repository, report = pinned(tmp_path, lines=2, vulnerable=[0, 1])
    user.triage(repository, report)
    earlier = user.fix(user.tracked("pkg0")).about("pkg0")

    later = user.fix(user.tracked("pkg1")).about("pkg1")

    assert later.branch == earlier.branch
    assert merge_all(repository, [later.branch]) == ["pkg0==1.1", "pkg1==1.1"]


def test_change_between_two_open_branches_waits_for_them(user, tmp_path, prefer):
    prefer(pr_separate_upgrades=True)
    repository, report = pinned(tmp_path, lines=3, vulnerable=[0, 1, 2])
    user.triage(repository, report)
    user.fix(user.tracked("pkg0", "pkg2"))

    (between,) = user.fix(user.tracked("pkg1")).values()

    assert between.outcome is Outcome.SKIPPED
    assert all(branch in between.reason for branch in fix_branches(repository))
    for branch in fix_branches(repository):
        git(repository, "merge", "--quiet", "--no-edit", branch)
    after = user.fix(user.tracked("pkg1")).about("pkg1")
    assert merge_all(repository, [after.branch]) == ["pkg0==1.1", "pkg1==1.1", "pkg2==1.1"]


def test_second_run_leaves_an_unchanged_branch_as_it_is(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"client.py": CLIENT})
    user.run(repository)
    (branch,) = fix_branches(repository)

    assert user.run(repository, mode=Mode.REVIEW).outcomes == [Outcome.BRANCH_CREATED] * 2
    assert len(git(repository, "reflog", branch).splitlines()) == 1


def test_second_run_moves_its_branch_onto_the_new_base_even_from_an_empty_store(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"feed.py": FEED})
    (first,) = user.run(repository).values()
    base = commit(repository, {"feed.py": "# moved\n" + FEED})

    (second,) = type(user)(tmp_path / "another machine").run(repository).values()

    assert second.branch == first.branch
    assert git(repository, "rev-parse", f"{first.branch}^") == base


@pytest.mark.parametrize("how", [("--message=Mine",), ("--amend", "--no-edit")])
def test_commit_that_someone_else_pushed_is_never_overwritten(user, tmp_path, how):
    repository = make_repository(tmp_path / "shop", {"feed.py": FEED})
    (first,) = user.run(repository).values()
    git(repository, "switch", "--quiet", first.branch)
    (repository / "feed.py").write_text("my own way\n")
    git(repository, "commit", "--quiet", "--all", *how)
    git(repository, "switch", "--quiet", "main")
    commit(repository, {"README": "the base moves"})

    (second,) = user.run(repository).values()

    assert second.outcome is Outcome.SKIPPED
    assert "someone else has pushed" in second.reason
    assert blob(repository, first.branch, "feed.py") == b"my own way\n"


@pytest.fixture
def branches(tmp_path):
    folder = make_repository(tmp_path / "shop", {"feed.py": FEED})
    mirror = Mirror(tmp_path / "mirrors", Repository(name="shop", url=str(folder)))
    forge = Forge("http://127.0.0.1:9/api/v3")
    return Branches(mirror, mirror.update(forge), forge)


def test_commit_pushed_while_we_were_working_is_not_overwritten(branches, tmp_path):
    git(tmp_path / "shop", "switch", "--quiet", "--create", "cypherfix/raced")
    theirs = commit(tmp_path / "shop", {"README": "theirs"})
    git(tmp_path / "shop", "switch", "--quiet", "main")

    with pytest.raises(CypherFixError, match="someone else has pushed"):
        branches.push("cypherfix/raced", [])

    assert git(tmp_path / "shop", "rev-parse", "cypherfix/raced") == theirs


@pytest.mark.parametrize("name", ["main", "master", "release", "cypherfix-not"])
def test_only_our_own_branches_are_pushed(branches, name):
    with pytest.raises(CypherFixError, match="pushes only to cypherfix"):
        branches.push(name, [])
