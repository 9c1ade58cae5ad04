"""What a command starts, and what goes on while one repository is slow."""

import json
import signal

from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Stage
from cypherfix_core.store import Store
from tests.cli.terminal import answer, cypherfix, start, until
from tests.repositories import FEED, FEED_TEST, ORDER, fix_branches, make_repository


def test_slow_set_ups_keep_no_other_repository_waiting(tmp_path, bubblewrap):
    urgent = {f"order{number}.py": ORDER for number in range(4)} | {"test_feed.py": FEED_TEST}
    for name in ("slow", "slower"):
        slow = make_repository(tmp_path / name, urgent | {"feed.py": FEED})
        cypherfix("repo", "add", slow, "--setup-command", "sleep 600")
        cypherfix("triage", "--repo", slow)
    quick = make_repository(tmp_path / "quick", {"a.py": FEED, "b.py": FEED})
    cypherfix("repo", "add", quick, "--test-command", "true")
    ids = {row["id"] for row in answer("triage", "--repo", quick)["remediations"]}
    changes = Store(Home.from_environment(), "default").changes

    with start("fix", "--all", "--concurrency", 4, "--json") as run:
        try:
            until(lambda: set(changes.ids(Stage.AWAITING_REVIEW)) == ids or run.poll() is not None)
        finally:
            run.send_signal(signal.SIGINT)
        output, complaints = run.communicate(timeout=60)

    assert run.returncode == 130, output + complaints
    listed = json.loads(output)
    outcomes = {fix["remediationId"]: fix["outcome"] for fix in listed["fixes"]}
    assert listed["state"] == "stopped"
    assert listed["error"].startswith("interrupted")
    assert [outcomes.pop(key) for key in ids] == ["awaiting_review"] * 2
    assert list(outcomes.values()) == ["stopped"] * 10
    assert fix_branches(quick) == []


def test_nothing_to_try_starts_no_ray(tmp_path):
    shop = make_repository(tmp_path / "shop", {"cart.py": "def load(code):\n    exec(code)\n"})

    done = cypherfix("run", "--repo", shop, "--sandbox", "none")

    assert "needs a model" in done.stdout
    assert "Ray" not in done.stderr
