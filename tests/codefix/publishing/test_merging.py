"""The promise that a campaign's branches merge in any order, checked on real git."""

import asyncio
import random
import re

import pytest

from cypherfix.service.fixes import campaigns
from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.changes import Result
from tests.codefix.campaigns import ThreadExecutor
from tests.codefix.publishing.test_branches import merge_all, pinned
from tests.repositories import (
    FEED,
    MAIN,
    PIN,
    PIN_TEST,
    commit,
    fix_branches,
    git,
    make_repository,
)

# Each has a recipe. Some add an import, and two weaknesses share the line of the request.
LINES = [
    "yaml.load(a, Loader=yaml.Loader)",
    "requests.get('https://api.example.com/' + a, verify=False)",
    "eval(a)",
    "random.choice(a)",
    "len(a)",
    "str(a)",
]


def random_module(chance):
    body = "".join(f"    b = {line}\n" for line in chance.sample(LINES, chance.randint(2, 6)))
    return (
        f"import random\n\nimport requests\nimport yaml\n\n\ndef handle(a):\n{body}    return b\n"
        + MAIN.format("handle('1')")
    )


def merges_of(user):
    with user.context() as context:
        return campaigns.standing(context, user.store.campaigns.latest()[0].id).merges


@pytest.mark.parametrize("seed", range(4))
def test_branches_merge_in_any_order_whenever_their_sessions_finish(user, tmp_path, seed):
    chance = random.Random(seed)

    class Uneven(ThreadExecutor):
        async def fix(self, job):
            await asyncio.sleep(chance.random() * 0.3)
            return await super().fix(job)

    files = {f"part{n}.py": random_module(chance) for n in range(3)}
    repository = make_repository(tmp_path / "shop", files)

    assert set(user.run(repository, executor=Uneven).outcomes) == {Outcome.BRANCH_CREATED}

    branches, trees = fix_branches(repository), set()
    for _ in range(3):
        git(repository, "switch", "--quiet", "--detach", "main")
        for branch in chance.sample(branches, len(branches)):
            git(repository, "merge", "--quiet", "--no-edit", branch)
        trees.add(git(repository, "rev-parse", "HEAD^{tree}"))
    merged = "".join((repository / path).read_text() for path in files)
    assert len(trees) == 1
    assert not re.search(r"yaml\.Loader|verify=False| eval\(|random\.choice", merged)
    assert merged.count("timeout=") == merged.count("requests.get")


def test_finished_change_is_published_while_others_are_still_at_work(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"a.py": FEED, "b.py": FEED})

    class Slow(ThreadExecutor):
        async def fix(self, job):
            async with asyncio.timeout(60):
                while job.remediation.files == ("b.py",) and not fix_branches(repository):
                    await asyncio.sleep(0.05)
            return await super().fix(job)

    assert user.run(repository, executor=Slow).outcomes == [Outcome.BRANCH_CREATED] * 2


def test_change_that_fails_on_a_shared_branch_is_left_out_alone(user, tmp_path, bubblewrap):
    lines = "yaml.load(a, Loader=yaml.Loader)", "random.choice(a)", "eval(a)"
    source = "import ast\nimport random\n\nimport yaml\n\n\ndef handle(a):\n"
    source += "".join(f"    b = {line}\n" for line in lines) + "    return b\n"
    source += MAIN.format("handle('1')")
    repository = make_repository(tmp_path / "shop", {"a.py": source})
    user.triage(repository, test_command="grep -q yaml.Loader a.py || grep -q random.choice a.py")

    fixes = user.fix(sandbox=bubblewrap)

    assert fixes.about("random").verdict.failure.name == "tests"
    (branch,) = fix_branches(repository)
    assert git(repository, "rev-list", "--count", f"main..{branch}") == "2"


@pytest.mark.parametrize(
    ("command", "result"),
    [("python a.py", Result.PASSED), ("grep -q yaml.Loader a.py b.py", Result.FAILED)],
)
def test_tests_run_on_everything_merged(user, tmp_path, bubblewrap, command, result):
    user.triage(
        make_repository(tmp_path / "shop", {"a.py": FEED, "b.py": FEED}), test_command=command
    )

    assert user.fix(sandbox=bubblewrap).outcomes == [Outcome.BRANCH_CREATED] * 2

    (tried,) = merges_of(user)
    assert (tried.branches, tried.check.result) == (2, result)


@pytest.mark.parametrize("breaks", [False, True])
def test_base_that_moved_meanwhile_gets_the_change_checked_again(
    user, tmp_path, bubblewrap, breaks
):
    repository = make_repository(tmp_path / "shop", {"pin.py": PIN, "test_pin.py": PIN_TEST})
    repeats = "draws = lambda: pin.random.seed(1) or [pin.digit() for _ in range(20)]\n"
    needs_seed = PIN_TEST.replace("pin.digit().isdigit()", "draws() == draws()") + repeats
    moved = []

    class Overtaken(ThreadExecutor):
        async def fix(self, job):
            if not moved:
                files = {"test_pin.py": needs_seed} if breaks else {"pin.py": f"# new\n{PIN}"}
                moved.append(commit(repository, files))
            return await super().fix(job)

    (fix,) = user.run(repository, executor=Overtaken, sandbox=bubblewrap).values()

    if breaks:
        assert (fix.verdict.failure.name, fix_branches(repository)) == ("tests", [])
    else:
        assert (fix.verified, git(repository, "rev-parse", f"{fix.branch}^")) == (True, moved[0])


def test_change_that_joins_a_branch_does_not_have_the_others_redone(user, tmp_path):
    repository, report = pinned(tmp_path, lines=3, vulnerable=[0, 1, 2])
    user.triage(repository, report)
    user.fix(user.tracked("pkg0", "pkg1"))
    sessions = []

    class Counting(ThreadExecutor):
        async def fix(self, job):
            sessions.append(job.remediation.title)
            return await super().fix(job)

    fix = user.fix(user.tracked("pkg2"), executor=Counting).about("pkg2")

    assert all("pkg2" in title for title in sessions)
    assert merge_all(repository, [fix.branch]) == ["pkg0==1.1", "pkg1==1.1", "pkg2==1.1"]
