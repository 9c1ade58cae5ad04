import subprocess
import sys
from itertools import pairwise

import pytest
from msgspec.structs import replace

from codefix.publishing.api import Api
from codefix.publishing.pace import TURN_SECONDS, RateLimiter
from cypherfix.service.fixes.follow_up import follow_up, publishing_wait
from cypherfix_core.github.transport import LimitedError
from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.forges import Forge
from tests.github_stand_in import SLUG
from tests.repositories import FEED, blob, commit, git, make_repository


@pytest.fixture
def forge(github):
    github.add_pull("topic")
    return Forge(github.api_url, github.token)


def write(home, forge):
    """As a process would that has just started."""
    pace = RateLimiter(home, forge)
    pace.wait_to_write()
    Api(forge, SLUG, pace).write("PATCH", "/pulls/1", title="x")


def test_writes_past_an_hours_quota_wait_and_offend_no_limit(user, github, forge, clock):
    clock.on_sleep = lambda seconds: setattr(clock, "skipped", clock.skipped + 0.8)
    api = Api(forge, SLUG, RateLimiter(user.home, forge))
    for _ in range(500):
        api.write("PATCH", "/pulls/1", title="x")
    wait = RateLimiter(user.home, forge).wait()

    write(user.home, forge)

    assert wait.until.timestamp() == pytest.approx(github.writes[0] + 3600, abs=5)
    assert "500 writes an hour" in wait.reason
    assert (len(github.writes), github.offences) == (501, 0)
    assert min(later - earlier for earlier, later in pairwise(github.writes)) >= 1


def test_processes_that_share_a_credential_take_turns(user, github, forge):
    script = f"""
from pathlib import Path
from codefix.publishing.api import Api, Forge, RateLimiter
from cypherfix_core.home import Home
forge = Forge({forge.api_url!r}, {forge.token!r})
api = Api(forge, {SLUG!r}, RateLimiter(Home.at(Path({str(user.home.root)!r})), forge))
for _ in range(2):
    api.write("PATCH", "/pulls/1", title="x")
"""
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(2)]

    assert [process.wait() for process in processes] == [0, 0]
    assert [b - a >= 1 for a, b in pairwise(github.writes)] == [True] * 3


def test_writer_that_died_in_its_turn_holds_up_the_next_only_briefly(user, forge, clock):
    abandoned = RateLimiter(user.home, forge).turn()
    abandoned.__enter__()

    write(user.home, forge)

    assert TURN_SECONDS - 10 < clock.skipped < TURN_SECONDS + 2


@pytest.mark.parametrize(
    ("limits", "waits"),
    [(["retry-after"], [300]), (["reset"], [1800]), (["unsaid"] * 3, [60, 120, 240])],
)
def test_limit_is_waited_out_in_view_and_is_no_failure(user, github, shop, clock, limits, waits):
    github.limits, shown = list(limits), []

    def look(_):
        with user.context() as context:
            if wait := publishing_wait(context):
                shown.append(wait.until.timestamp() - clock.time())

    clock.on_sleep = look

    assert user.run(SLUG).outcomes == [Outcome.PR_CREATED]
    assert shown == pytest.approx(waits, abs=10)
    assert (len(github.pulls), github.offences) == (1, 0)


def test_imposed_wait_outlives_its_process_and_binds_only_its_credential(
    user, github, forge, clock
):
    github.limits = ["retry-after"]
    with pytest.raises(LimitedError):
        write(user.home, forge)

    assert RateLimiter(user.home, replace(forge, token="another")).wait() is None
    assert "asked for a pause" in RateLimiter(user.home, forge).waiting_for()
    write(user.home, forge)
    assert (len(github.writes), github.offences) == (1, 0)


def test_follow_up_neither_waits_for_a_limit_nor_calls_it_a_problem(user, github, shop, clock):
    user.run(SLUG)
    github.barred_until, before = clock.time() + 60, clock.skipped

    with user.context() as context:
        summaries = follow_up(context), follow_up(context)

    assert [(bool(one.wait), one.problems) for one in summaries] == [(True, {})] * 2
    assert (clock.skipped, github.offences) == (before, 1)


def test_missing_permission_is_a_failure_and_no_limit(user, github, shop, clock):
    github.forbidden = ["/pulls"]

    (fix,) = user.run(SLUG).values()

    assert (fix.outcome, clock.skipped) == (Outcome.FAILED, 0)
    assert "403 Resource not accessible" in fix.reason


def test_change_is_not_stacked_on_a_pull_request_that_was_merged_during_the_wait(
    user, github, tangled_shop, clock
):
    first, second = user.triage(SLUG)
    user.fix([first])
    github.barred_until = clock.time() + 60
    clock.on_sleep = lambda _: github.merge(github.pulls[0])

    assert set(user.fix([second]).outcomes) == {Outcome.SKIPPED}
    assert len(github.pulls) == 1

    with user.context() as context:
        ((options, ready),) = follow_up(context).ready.items()
    assert user.fix(ready, options.mode).outcomes == [Outcome.PR_CREATED]
    assert first.remediation.id not in github.pulls[1]["body"]


def move_base(github, shop):
    moved = commit(shop, {"feed.py": "# moved\n" + (shop / "feed.py").read_text()})
    git(shop, "push", "--quiet", str(github.bare), "main")
    return moved


@pytest.mark.parametrize("cause", ["a limit", "an outage"])
def test_all_that_waited_is_redone_on_a_base_that_moved_meanwhile(
    user, github, clock, tmp_path, cause
):
    github.host(shop := make_repository(tmp_path / "shop", {"feed.py": FEED, "other.py": FEED}))
    github.limits, github.is_down = ["retry-after"] * (cause == "a limit"), cause == "an outage"
    moved = []

    def meanwhile(_):
        github.is_down = False
        moved[:] = moved or [move_base(github, shop)]

    clock.on_sleep = meanwhile
    fixes = user.run(SLUG)

    assert (fixes.outcomes, len(github.pulls)) == ([Outcome.PR_CREATED] * 2, 2)
    assert [git(github.bare, "rev-parse", f"{fix.branch}^") for fix in fixes.values()] == moved * 2
    assert blob(github.bare, fixes.about("feed.py").branch, "feed.py").startswith(b"# moved")


def test_base_that_moves_in_every_wait_leaves_the_change_to_sync(user, github, shop, clock):
    github.limits = ["retry-after"] * 3
    clock.on_sleep = lambda seconds: seconds > 60 and move_base(github, shop)

    (fix,) = user.run(SLUG).values()

    assert (fix.waits, "`cypherfix sync`" in fix.reason, github.pulls) == (True, True, [])
    with user.context() as context:
        ((options, ready),) = follow_up(context).ready.items()
    assert user.fix(ready, options.mode).outcomes == [Outcome.PR_CREATED]
