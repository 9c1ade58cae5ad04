import pytest

from codefix.git.command import GitError
from codefix.git.refs import require_source_of_actions
from codefix.recipes.catalog import propose
from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository
from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.fixing import finding
from tests.github_stand_in import SLUG
from tests.repositories import git, make_repository
from tests.trees import MemoryTree

PATH = ".github/workflows/ci.yml"
A, B = "a1" * 20, "b2" * 20
REFS = {
    "refs/tags/v1": A,
    "refs/tags/v1.2": A,
    "refs/tags/v1.2.3": A,
    "refs/tags/v1.3.0": B,
    "refs/heads/main": B,
    "refs/heads/both": A,
    "refs/tags/both": B,
}


def workflow(*uses):
    steps = "".join(f"      - uses: {one}\n" for one in uses)
    return f"on: push\npermissions: {{}}\njobs:\n  a:\n    steps:\n{steps}"


def pinned(uses):
    findings = [finding(Weakness.UNPINNED_ACTION, 6, path=PATH)]
    return propose(findings, MemoryTree({PATH: workflow(uses)}), lambda _: REFS)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("acme/lint@v1", f"acme/lint@{A} # v1.2.3"),
        ("'Acme/lint/sub@v1.3.0'  # why", f"'Acme/lint/sub@{B}' # v1.3.0  # why"),
        ("acme/lint@main", f"acme/lint@{B} # main"),
    ],
)
def test_an_action_is_pinned_with_its_most_exact_version_beside_it(before, after):
    [edit] = pinned(before).edits
    assert edit.after.decode() == workflow(after)


@pytest.mark.parametrize(
    ("uses", "reason"),
    [
        ("acme/lint@v9", "no tag or branch"),
        ("acme/lint@both", "both a tag and a branch"),
        ("dtolnay/rust-toolchain@main", "called by the name"),
        ("acme/..@v1", "has no action"),
        ("docker://alpine:3", "has no action"),
    ],
)
def test_an_action_that_has_no_one_commit_is_declined(uses, reason):
    [declined] = pinned(uses).declined
    assert reason in declined.reason
    assert declined.needs_person


@pytest.mark.parametrize(
    ("forge", "slug"),
    [
        (Forge("https://api.github.com"), None),
        (Forge("https://code.example/api/v3", "token"), None),
        (Forge("https://gitea.example/api/v1", "token"), SLUG),
    ],
)
def test_a_forge_that_the_runner_may_not_take_actions_from_is_not_asked(forge, slug):
    with pytest.raises(GitError):
        require_source_of_actions(forge, Repository(name="shop", url="/shop", slug=slug))


@pytest.fixture
def lint(tmp_path, github):
    """The commit of an action's annotated tag. The shop uses it, and an action that is gone."""
    action = make_repository(tmp_path / "lint", {"action.yml": "name: lint\n"})
    git(action, "-c", "user.name=a", "-c", "user.email=a@example.com", "tag", "-am", "one", "v1")
    git(github.folder, "clone", "--quiet", "--bare", str(action), "acme/lint.git")
    files = {PATH: workflow("acme/lint@v1", "acme/lint/sub@v1", "acme/gone@v1")}
    github.host(make_repository(tmp_path / "shop", files))
    return git(action, "rev-parse", "HEAD").strip()


def test_a_pull_request_pins_the_commit_that_an_annotated_tag_names(user, github, lint):
    (fix,) = user.run(SLUG).values()

    assert fix.outcome is Outcome.PR_CREATED
    expected = workflow(f"acme/lint@{lint} # v1", f"acme/lint/sub@{lint} # v1", "acme/gone@v1")
    assert git(github.bare, "show", f"{fix.branch}:{PATH}").strip() == expected.strip()
    assert "the forge could not be asked" in github.pulls[0]["body"]
    assert github.listings.count("/acme/lint.git") == 1


def test_a_push_without_the_workflow_permission_says_which_to_add(user, github, lint):
    github.refuse_workflows()

    (fix,) = user.run(SLUG).values()

    assert "`workflow` scope" in fix.reason
    assert "Workflows: Read and write" in fix.reason
    assert not github.pulls
