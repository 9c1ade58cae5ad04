import asyncio
import json
import subprocess
import sys

import pytest

from codefix.git.checkout import MAX_FILE_BYTES
from codefix.workspace import node
from cypherfix.service.remediations import review
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.campaigns import Outcome, Status
from cypherfix_core.records.changes import Result
from cypherfix_core.records.options import Mode
from cypherfix_core.records.runs import State
from tests.codefix.campaigns import ThreadExecutor
from tests.repositories import (
    CLIENT,
    FEED,
    FEED_TEST,
    ORDER,
    ORDER_TEST,
    blob,
    commit,
    fix_branches,
    git,
    make_repository,
)
from tests.samples import stored_findings

TESTED = {
    "feed.py": FEED,
    "test_feed.py": FEED_TEST,
    "order.py": ORDER,
    "test_order.py": ORDER_TEST,
}


def sarif(folder, *paths):
    results = [
        {
            "ruleId": "B506",
            "message": {"text": "Unsafe yaml load"},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": path},
                        "region": {"startLine": 1},
                    }
                }
            ],
        }
        for path in paths
    ]
    run = {"tool": {"driver": {"name": "Bandit"}}, "results": results}
    (folder / "scan.sarif").write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
    return folder / "scan.sarif"


def test_tested_fix_is_published_and_one_that_breaks_a_test_is_not(user, tmp_path, bubblewrap):
    repository = make_repository(tmp_path / "shop", TESTED)

    fixes = user.run(repository, sandbox=bubblewrap)

    good, bad = fixes.about("feed.py"), fixes.about("order.py")
    assert good.outcome is Outcome.BRANCH_CREATED
    assert (bad.outcome, bad.verdict.failure.name) == (Outcome.FAILED, "tests")
    assert fix_branches(repository) == [good.branch]
    assert git(repository, "diff", "--name-only", "main", good.branch) == "feed.py"


def test_tests_verify_only_a_rewrite_that_keeps_behaviour(user, tmp_path, bubblewrap):
    files = {
        "feed.py": FEED,
        "test_feed.py": FEED_TEST,
        "coupon.py": "import random\n\n\ndef token(text):\n    return random.choice(text)\n",
        "test_coupon.py": "import coupon\n\n\ndef test_it():\n    assert coupon.token('a')\n",
    }

    fixes = user.run(make_repository(tmp_path / "shop", files), sandbox=bubblewrap)

    assert (fixes.about("coupon.py").verified, fixes.about("feed.py").verified) == (True, False)


def test_base_is_tested_and_scanned_once_for_all_fixes(user, tmp_path, bubblewrap, monkeypatch):
    calls = []
    for name in ("run_base_tests", "scan_file"):
        real = getattr(node, name)
        monkeypatch.setattr(node, name, lambda *a, real=real: calls.append(a) or real(*a))
    files = {"feed.py": FEED, "test_feed.py": FEED_TEST, "client.py": CLIENT}

    fixes = user.run(
        make_repository(tmp_path / "shop", files), sandbox=bubblewrap, mode=Mode.REVIEW
    )

    assert len(fixes) == 3
    assert [suite.runner for suite, other in calls if callable(other)] == ["unittest"]
    assert [calls.count((path, files[path].encode())) for path in ("client.py", "feed.py")] == [
        1,
        1,
    ]


def test_without_a_sandbox_no_repository_code_runs(user, tmp_path):
    planted = f"open({str(tmp_path / 'ran')!r}, 'w')  # nosec\n"
    files = {"feed.py": FEED, "test_feed.py": planted + FEED_TEST, "conftest.py": planted}

    fix = user.run(make_repository(tmp_path / "shop", files)).about("feed.py")

    assert not (tmp_path / "ran").exists()
    assert not fix.verified
    assert {check.name: check.result for check in fix.verdict.checks}["tests"] is Result.SKIPPED


def test_working_tree_is_neither_read_nor_touched(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"feed.py": FEED})
    git(repository, "switch", "--quiet", "--create", "experiment")
    commit(repository, {"order.py": ORDER})
    (repository / "feed.py").write_text("unsaved work")

    (fix,) = user.run(repository).values()

    assert git(repository, "rev-parse", f"{fix.branch}^") == git(repository, "rev-parse", "main")
    assert (repository / "feed.py").read_text() == "unsaved work"
    assert git(repository, "branch", "--show-current") == "experiment"


def test_line_endings_encoding_and_mode_survive_to_the_branch(user, tmp_path):
    source = ("# coding: latin-1\n# café\n" + FEED).replace("\n", "\r\n").encode("latin-1")
    repository = make_repository(tmp_path / "shop", {"späti dir/feed.py": source})
    (repository / "späti dir/feed.py").chmod(0o755)
    commit(repository, {})
    (repository / ".gitattributes").write_text("* text=auto eol=lf ident\n")
    git(repository, "add", ".gitattributes")
    git(repository, "commit", "--quiet", "--message=Attributes")

    (fix,) = user.run(repository).values()

    published = blob(repository, fix.branch, "späti dir/feed.py").split(b"\r\n")
    assert [
        old for old, new in zip(source.split(b"\r\n"), published, strict=True) if old != new
    ] == [b"    return yaml.load(text, Loader=yaml.Loader)"]
    assert git(repository, "ls-tree", "-r", fix.branch, "späti dir").startswith("100755")


def test_no_hook_runs(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"feed.py": FEED})
    for name in ("pre-receive", "update", "post-receive", "post-update", "reference-transaction"):
        hook = repository / ".git" / "hooks" / name
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
        hook.chmod(0o755)

    assert user.run(repository).outcomes == [Outcome.BRANCH_CREATED]
    assert not (tmp_path / "ran").exists()


def test_code_that_moved_is_fixed_and_code_that_went_needs_no_fix(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"feed.py": FEED, "order.py": ORDER})
    user.triage(repository)
    commit(repository, {"feed.py": "# moved\n" * 9 + FEED, "order.py": "def quantity(text): ...\n"})

    fixes = user.fix()

    assert b"yaml.Loader" not in blob(repository, fixes.about("feed.py").branch, "feed.py")
    assert fixes.about("order.py").outcome is Outcome.NO_FIX


def test_submodule_lfs_link_and_huge_file_are_skipped_by_name(user, tmp_path):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    files = {"stored.py": pointer, "huge.py": "x = 1\n" * (MAX_FILE_BYTES // 5)}
    repository = make_repository(tmp_path / "shop", files)
    (repository / "link.py").symlink_to(tmp_path / "outside.py")
    head = commit(repository, {})
    git(repository, "update-index", "--add", "--cacheinfo", f"160000,{head},lib")
    git(repository, "commit", "--quiet", "--message=Submodule")

    fixes = user.run(repository, sarif(tmp_path, *files, "link.py", "lib/feed.py"))

    assert fixes.outcomes == [Outcome.SKIPPED] * 4
    assert "Git LFS" in fixes.about("stored.py").reason
    assert "larger than" in fixes.about("huge.py").reason
    assert "symbolic link" in fixes.about("link.py").reason
    assert "lib is a submodule" in fixes.about("lib/feed.py").reason


def test_what_no_recipe_fixes_needs_a_model(user, tmp_path):
    files = {"cart.py": "def load(pickle_bytes):\n    exec(pickle_bytes)\n"}

    (fix,) = user.run(make_repository(tmp_path / "shop", files)).values()

    assert fix.outcome is Outcome.SKIPPED
    assert fix.reason.startswith("needs a model")


def test_secrets_beside_a_fix_are_masked_everywhere_but_in_the_commit(user, tmp_path):
    secret = "wk93" + "hfPq0zLm"
    source = FEED.replace("    return", f"    login(token={secret!r})\n    return")
    repository = make_repository(tmp_path / "shop", {"feed.py": source})

    fixes = user.run(repository)

    (fix,) = [fix for fix in fixes.values() if fix.branch]
    assert "login(token=" in fix.diff
    assert secret.encode() in blob(repository, fix.branch, "feed.py")
    assert secret not in repr([fixes, stored_findings(user.store), user.store.remediations.all()])


def test_dry_run_publishes_nothing_and_changes_no_status(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"feed.py": FEED})
    before = user.triage(repository)

    (fix,) = user.fix(mode=Mode.DRY_RUN).values()

    assert "-    return yaml.load(text, Loader=yaml.Loader)" in fix.diff
    assert fix_branches(repository) == []
    assert user.store.remediations.all() == before
    assert user.store.changes.all() == {}


def test_only_accepted_changes_are_published(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"a.py": FEED, "b.py": FEED, "c.py": FEED})
    assert user.run(repository, mode=Mode.REVIEW).outcomes == [Outcome.AWAITING_REVIEW] * 3
    assert fix_branches(repository) == []

    with user.context() as context:
        accepted, rejected, undecided = review.queue(context)
        review.reject(context, [rejected], "not now")
        (chosen,) = review.accept(context, [accepted]).values()
        assert review.queue(context) == [undecided]
    (fix,) = user.fix(chosen, mode=Mode.PUBLISH_ACCEPTED).values()

    assert fix.diff == accepted.change.diff
    assert fix_branches(repository) == [fix.branch]
    (reopened,) = user.store.remediations.get([rejected.change.remediation_id])
    assert (reopened.status, reopened.notes) == (Status.PENDING, "rejected in review: not now")


def test_decision_does_not_count_for_a_change_made_since(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"feed.py": FEED})
    user.run(repository, mode=Mode.REVIEW)
    with user.context() as context:
        shown = review.queue(context)
        commit(repository, {"feed.py": FEED + FEED.replace("titles", "authors")})
        user.run(repository, mode=Mode.REVIEW)

        with pytest.raises(CypherFixError, match="changed since it was shown"):
            review.accept(context, shown)


def test_session_that_breaks_down_disturbs_no_other(user, tmp_path):
    class Unlucky(ThreadExecutor):
        async def fix(self, job):
            if job.remediation.files == ("a.py",):
                raise CypherFixError("the fix session died")
            return await super().fix(job)

    repository = make_repository(tmp_path / "shop", {"a.py": FEED, "b.py": FEED})

    fixes = user.run(repository, executor=Unlucky)

    assert fixes.about("a.py").reason == "the fix session died"
    assert fixes.about("b.py").outcome is Outcome.BRANCH_CREATED


def test_stopped_campaign_leaves_nothing_in_progress(user, tmp_path):
    statuses = []

    class Stopping(ThreadExecutor):
        async def fix(self, job):
            statuses.extend(tracked.status for tracked in user.store.remediations.all())
            (run,) = user.store.campaigns.live()
            user.store.campaigns.ask(run.id, State.STOPPING, "a test")
            await asyncio.sleep(60)

    user.run(make_repository(tmp_path / "shop", {"feed.py": FEED}), executor=Stopping)

    (tracked,) = user.store.remediations.all()
    assert statuses == [Status.IN_PROGRESS]
    assert (tracked.status, tracked.last_fix.outcome) == (Status.PENDING, Outcome.STOPPED)


def test_remediation_that_another_campaign_holds_is_left_to_it(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"feed.py": FEED})
    (tracked,) = user.triage(repository)
    user.store.remediations.claim(tracked.remediation.id, "other", seconds=60)

    (fix,) = user.fix().values()

    assert (fix.outcome, fix.reason) == (Outcome.SKIPPED, "another campaign is fixing it")
    assert user.store.remediations.all()[0].campaign_id == "other"


def test_unreachable_repository_fails_only_its_own_fixes(user, tmp_path):
    user.triage(make_repository(tmp_path / "shop", {"a.py": FEED}))
    user.triage(make_repository(tmp_path / "gone", {"b.py": FEED}))
    (tmp_path / "gone").rename(tmp_path / "moved")

    fixes = user.fix()

    assert fixes.about("a.py").outcome is Outcome.BRANCH_CREATED
    assert fixes.about("b.py").outcome is Outcome.FAILED


def test_shallow_clone_gets_its_branch(user, tmp_path):
    origin = make_repository(tmp_path / "origin", {"README": ""})
    commit(origin, {"feed.py": FEED})
    git(tmp_path, "clone", "--quiet", "--depth=1", f"file://{origin}", "shop")

    (fix,) = user.run(tmp_path / "shop").values()

    assert fix_branches(tmp_path / "shop") == [fix.branch]


def test_report_and_built_in_scan_agree_on_the_remediation(user, tmp_path):
    repository = make_repository(tmp_path / "shop", {"app/feed.py": FEED})
    bandit = [sys.executable, "-m", "bandit", "-qr", repository, "-f", "json", "-o", "bandit.json"]
    subprocess.run(bandit, cwd=tmp_path)
    (scanned,) = user.triage(repository)
    user.store.remediations.set_status(scanned.remediation.id, Status.DISMISSED, "ours alone")

    (reported,) = user.triage(repository, tmp_path / "bandit.json")

    assert reported.remediation.id == scanned.remediation.id
    assert reported.remediation.finding_ids == scanned.remediation.finding_ids
    assert reported.status is Status.DISMISSED


def test_secret_is_masked_in_a_diff_that_starts_below_its_name(user, tmp_path):
    setting = '    login(auth=("me",\n        "hunter22"))\n    print(1)\n    print(2)\n'
    source = FEED.replace("    return", f"{setting}    return")
    repository = make_repository(tmp_path / "shop", {"feed.py": source})
    user.triage(repository)

    (fix,) = user.run(repository).values()

    assert '"[MASKED]")' in fix.diff
    assert "auth=" not in fix.diff
    assert "hunter22" not in fix.diff


def test_secret_that_only_its_scanner_knows_is_masked_in_the_diff(user, tmp_path):
    secret = "wk93" + "hfPq0zLm"
    source = FEED.replace("    return", f"    login({secret!r})\n    return")
    repository = make_repository(tmp_path / "shop", {"feed.py": source})
    region = {"startLine": 5, "snippet": {"text": secret}}
    place = {"physicalLocation": {"artifactLocation": {"uri": "feed.py"}, "region": region}}
    leak = {"ruleId": "shop-key", "message": {"text": "A key"}, "locations": [place]}
    run = {"tool": {"driver": {"name": "gitleaks"}}, "results": [leak]}
    (tmp_path / "leaks.sarif").write_text(json.dumps({"version": "2.1.0", "runs": [run]}))
    user.triage(repository, tmp_path / "leaks.sarif")

    (fix,) = user.run(repository).values()

    assert "login('[MASKED]')" in fix.diff
    assert secret not in repr([stored_findings(user.store), user.store.remediations.all()])
