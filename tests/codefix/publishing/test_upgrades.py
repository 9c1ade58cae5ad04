"""One project's upgrades: made together, tested once, and published only as they were tested."""

import asyncio
import json
import subprocess

import pytest
from msgspec.structs import replace

from codefix.workspace.factory import SandboxFactory
from cypherfix.service.fixes.activity import Activity
from cypherfix.service.remediations import review
from cypherfix_core.events import Phase, PhaseEntered
from cypherfix_core.records.campaigns import Outcome, Stage
from cypherfix_core.records.changes import Check, Result, Verdict
from cypherfix_core.records.options import Mode
from tests.codefix.campaigns import ThreadExecutor
from tests.codefix.publishing.test_branches import pinned
from tests.codefix.publishing.test_follow_up import sync
from tests.github_stand_in import SLUG
from tests.repositories import blob, commit, fix_branches, git, make_repository


class Watch:
    """Notes what each run of the gate saw, and fails a stack that holds all of `breaking`."""

    def __init__(self, *breaking):
        self.gates, self.made = [], []
        watch = self

        class Executor(ThreadExecutor):
            async def fix(self, job):
                result = await super().fix(job)
                own = [number(one.summary) for one in job.to_check] or [
                    number(job.remediation.title)
                ]
                state = {*own, *(number(one.summary) for one in job.beneath)}
                watch.made += [] if job.to_check else own
                if not job.defers_gate:
                    watch.gates.append(state)
                if job.to_check and breaking and state >= set(breaking):
                    failed = Check("tests", Result.FAILED, "broken")
                    return replace(result, verdict=Verdict((failed,), False, "broken"))
                return result

        self.executor = Executor


def number(text):
    return int(text.partition("pkg")[2][0])


def raised(repository, branch):
    lines = blob(repository, branch, "requirements.txt").decode().split()
    return {number(line) for line in lines if not line.endswith("==1.0")}


def accept(user, watch, *numbers):
    with user.context() as context:
        queue = review.queue(context)
        waiting = [one for one in queue if number(one.tracked.remediation.title) in numbers]
        (chosen,) = review.accept(context, waiting).values()
    return user.fix(chosen, Mode.PUBLISH_ACCEPTED, executor=watch.executor)


def with_a_major(folder):
    repository, report = pinned(folder, lines=3, vulnerable=[0, 1, 2])
    audit = json.loads(report.read_text())
    audit["dependencies"][1]["vulns"][0]["fix_versions"] = ["2.0"]
    report.write_text(json.dumps(audit))
    return repository, report


def test_upgrades_are_made_once_checked_once_and_keep_a_commit_each(user, tmp_path):
    repository, report = pinned(tmp_path, lines=9, vulnerable=[0, 1, 4, 8])
    watch = Watch()

    fixes = user.run(repository, report, executor=watch.executor)

    (branch,) = fix_branches(repository)
    assert (sorted(watch.made), watch.gates) == ([0, 1, 4, 8], [{0, 1, 4, 8}])
    assert raised(repository, branch) == {0, 1, 4, 8}
    assert git(repository, "rev-list", "--count", f"main..{branch}") == "4"
    assert [fix.diff.count("\n+pkg") for fix in fixes.values()] == [1] * 4
    user.run(repository, report, mode=Mode.REVIEW)
    assert len(git(repository, "reflog", branch).splitlines()) == 1


def test_major_upgrade_stands_alone_and_holds_up_no_other(user, tmp_path):
    repository, report = with_a_major(tmp_path)

    class SlowMajor(ThreadExecutor):
        async def fix(self, job):
            async with asyncio.timeout(60):
                while job.may_use_model and not fix_branches(repository):
                    await asyncio.sleep(0.05)
            return await super().fix(job)

    fixes = user.run(repository, report, executor=SlowMajor)

    assert raised(repository, fixes.about("pkg0").branch) == {0, 2}
    assert raised(repository, fixes.about("pkg1").branch) == {1}


@pytest.mark.parametrize(("first", "second"), [("pkg0", "pkg1"), ("pkg1", "pkg0")])
def test_sync_makes_and_tests_an_upgrade_again_once_the_other_is_merged(
    user, tmp_path, first, second
):
    repository, report = with_a_major(tmp_path)
    fixes = user.run(repository, report)
    git(repository, "merge", "--quiet", fixes.about(first).branch)

    ((options, ready),) = sync(user).ready.items()
    again = user.fix(ready, options.mode, executor=(watch := Watch()).executor).about(second)

    assert again.branch == fixes.about(second).branch
    assert raised(repository, again.branch) == {0, 1, 2}
    assert len(watch.gates) == 1
    assert sync(user).ready == {}


def test_sync_updates_the_pull_request_of_an_outdated_upgrade(user, github, clock, tmp_path):
    repository, report = with_a_major(tmp_path)
    github.host(repository)
    fixes = user.run(SLUG, report)
    git(github.bare, "update-ref", "refs/heads/main", fixes.about("pkg0").branch)
    github.merge(github.pulls[0])

    ((options, ready),) = sync(user).ready.items()
    (again,) = user.fix(ready, options.mode).values()

    assert again.pr_url == fixes.about("pkg1").pr_url
    assert raised(github.bare, again.branch) == {0, 1, 2}


def test_sync_leaves_alone_what_other_files_or_a_person_changed(user, tmp_path):
    repository, report = with_a_major(tmp_path)
    fixes = user.run(repository, report)
    commit(repository, {"README": "moved"})
    assert sync(user).ready == {}

    git(repository, "switch", "--quiet", fixes.about("pkg1").branch)
    commit(repository, {"app.py": "adapted = True\n"})
    git(repository, "switch", "--quiet", "main")
    git(repository, "branch", "--delete", "--force", fixes.about("pkg0").branch)
    commit(repository, {"requirements.txt": "pkg0==1.0\npkg1==1.0\npkg2==1.0\nnew==1.0\n"})

    assert sync(user).ready == {}


def test_partial_upgrade_makes_no_draft_of_the_others(user, tmp_path):
    repository, report = pinned(tmp_path, 3, range(3))
    audit = json.loads(report.read_text())
    audit["dependencies"][1]["vulns"] += [{"id": "PYSEC-0000-9", "fix_versions": []}]
    report.write_text(json.dumps(audit))

    fixes = user.run(repository, report)

    assert fixes.about("pkg1").left_open
    assert raised(repository, fixes.about("pkg1").branch) == {1}
    assert raised(repository, fixes.about("pkg0").branch) == {0, 2}


def test_progress_shows_the_one_session_that_is_at_work(user, tmp_path):
    user.run(*with_a_major(tmp_path), mode=Mode.REVIEW)

    activity, seen = Activity(), []
    for logged in user.store.events.read(user.store.campaigns.latest()[0].id):
        activity.follow(event := logged.event)
        if isinstance(event, PhaseEntered) and event.phase is not Phase.CHECKED:
            seen.append(event.phase)
            assert activity.sessions()[event.remediation_id] == event.description
            assert "1 session at work" in activity.summary()
    assert seen.count(Phase.CLONING_REPO) == 5  # three are made, two tested together, one alone


@pytest.mark.parametrize("major", range(3))
def test_upgrade_that_a_new_advisory_makes_major_leaves_the_shared_branch(user, tmp_path, major):
    repository, report = pinned(tmp_path, 3, range(3))
    shared = user.run(repository, report).about("pkg0").branch
    audit = json.loads(report.read_text())
    audit["dependencies"][major]["vulns"] += [{"id": "PYSEC-0000-9", "fix_versions": ["2.0"]}]
    report.write_text(json.dumps(audit))

    fixes = user.run(repository, report)

    assert raised(repository, shared) == {0, 1, 2} - {major}
    assert raised(repository, fixes.about(f"pkg{major}").branch) == {major}


def test_pull_requests_say_how_their_upgrades_were_made(user, github, clock, tmp_path):
    repository, report = with_a_major(tmp_path)
    github.host(repository)

    user.run(SLUG, report)

    shared, major = (pull["body"] for pull in github.pulls)
    assert "These 2 upgrades were made together" in shared
    for body in (shared, major):
        assert "If another change to requirements.txt is merged first, do not merge" in body


@pytest.mark.parametrize("culprit", [0, 3, 7])
def test_bisection_leaves_out_only_the_upgrade_that_fails(user, tmp_path, culprit):
    watch = Watch(culprit)

    user.run(*pinned(tmp_path, 8, range(8)), mode=Mode.REVIEW, executor=watch.executor)

    changes = [one.change for one in user.store.changes.all().values()]
    together = {number(one.summary) for one in changes if one.together}
    assert together == set(range(8)) - {culprit}
    assert together in watch.gates
    assert watch.gates[-1] == {culprit}
    assert len(watch.gates) <= 6


def test_accepting_them_all_checks_nothing_again(user, tmp_path):
    repository, report = pinned(tmp_path, 3, range(3))
    user.run(repository, report, mode=Mode.REVIEW)

    fixes = accept(user, watch := Watch(), 0, 1, 2)

    assert (watch.made, watch.gates) == ([], [])
    assert raised(repository, fixes.about("pkg0").branch) == {0, 1, 2}


@pytest.mark.parametrize("order", [([0], [1, 2]), ([1], [0], [2]), ([2], [0, 1]), ([0, 2], [1])])
def test_whatever_part_is_accepted_is_checked_as_it_is_published(user, tmp_path, order):
    repository, report = pinned(tmp_path, 3, range(3))
    watch, accepted = Watch(), set()
    user.run(repository, report, mode=Mode.REVIEW, executor=watch.executor)

    for numbers in order:
        accept(user, watch, *numbers)

        accepted |= set(numbers)
        (branch,) = fix_branches(repository)
        assert raised(repository, branch) == accepted
        assert accepted in watch.gates


def test_base_that_moved_after_the_review_costs_one_more_check(user, tmp_path):
    repository, report = pinned(tmp_path, 3, range(3))
    user.run(repository, report, mode=Mode.REVIEW)
    moved = commit(repository, {"README": "moved"})

    fix = accept(user, watch := Watch(), 0, 1, 2).about("pkg0")

    assert watch.gates == [{0, 1, 2}]
    assert git(repository, "rev-parse", f"{fix.branch}~3") == moved


def test_changes_that_an_earlier_release_stored_are_published_with_new_ones(user, tmp_path, prefer):
    repository, report = pinned(tmp_path, 3, range(3))
    user.triage(repository, report)
    prefer(pr_separate_upgrades=True)  # as then, they name no manifests and no others
    user.fix(user.tracked("pkg1"), Mode.REVIEW)
    prefer(pr_separate_upgrades=False)
    user.fix(user.tracked("pkg0", "pkg2"), Mode.REVIEW)

    accept(user, watch := Watch(), 0, 1, 2)

    (branch,) = fix_branches(repository)
    assert raised(repository, branch) == watch.gates[-1] == {0, 1, 2}
    assert len(user.store.changes.ids(Stage.PUBLISHED)) == 3


def test_upgrades_of_two_projects_in_a_repository_stay_apart(user, tmp_path):
    pins = {"api/requirements.txt": (0, 1), "web/requirements.txt": (2, 3)}
    files = {path: "".join(f"pkg{n}==1.0\n" for n in numbers) for path, numbers in pins.items()}
    repository = make_repository(tmp_path / "shop", files)
    found = {path: [(f"pkg{n}", "1.0", "1.1") for n in numbers] for path, numbers in pins.items()}

    fixes = user.run(repository, trivy(tmp_path, "pip", found))

    branches = [fixes.about(f"pkg{n}").branch for n in range(4)]
    assert branches[0] == branches[1] != branches[2] == branches[3]


def trivy(folder, kind, found):
    results = [
        {
            "Target": path,
            "Class": "lang-pkgs",
            "Type": kind,
            "Vulnerabilities": [
                {
                    "VulnerabilityID": f"ADVISORY-{name}",
                    "PkgName": name,
                    "InstalledVersion": old,
                    "FixedVersion": new,
                    "Severity": severity,
                }
                for (name, old, new), severity in zip(packages, SEVERITIES, strict=False)
            ],
        }
        for path, packages in found.items()
    ]
    document = {"SchemaVersion": 2, "ArtifactName": ".", "ArtifactType": "filesystem"}
    (report := folder / "trivy.json").write_text(json.dumps(document | {"Results": results}))
    return report


SEVERITIES = "CRITICAL", "HIGH", "MEDIUM", "LOW"
# The first brings the last with it: mkdirp 0.5.2 no longer pins minimist 0.0.8.
PACKAGES = [
    ("mkdirp", "0.5.1", "0.5.6"),
    ("ini", "1.3.5", "1.3.6"),
    ("y18n", "4.0.0", "4.0.1"),
    ("minimist", "0.0.8", "0.2.4"),
]


def node_project(folder, test, packages=PACKAGES):
    folder.mkdir()
    versions = {name: old for name, old, _ in packages[:3]}
    manifest = {"name": "shop", "scripts": {"test": "node test.js"}, "dependencies": versions}
    (folder / "package.json").write_text(json.dumps(manifest))
    (folder / "test.js").write_text(test)
    subprocess.run(["npm", "install", "--package-lock-only", "--no-audit"], cwd=folder, check=True)
    files = {path.name: path.read_text() for path in folder.iterdir()}
    repository = make_repository(folder.with_name("shop"), files)
    return repository, trivy(folder, "npm", {"package-lock.json": packages})


@pytest.mark.slow
def test_major_upgrades_of_one_family_share_a_branch(user, tmp_path, bubblewrap):
    family = [("react", "16.14.0", "17.0.1"), ("react-dom", "16.14.0", "17.0.2")]
    repository, report = node_project(tmp_path / "source", "require('react-dom');", family)

    fixes = user.run(repository, report, sandbox=bubblewrap)

    (branch,) = fix_branches(repository)
    assert [(one.branch, one.verified) for one in fixes.values()] == [(branch, True)] * 2
    manifest = json.loads(blob(repository, branch, "package.json"))
    assert manifest["dependencies"] == {"react": "17.0.2", "react-dom": "17.0.2"}


@pytest.mark.slow
def test_real_upgrade_that_breaks_the_tests_fails_alone(user, tmp_path, bubblewrap):
    test = "require('assert').equal(require('ini/package.json').version, '1.3.5');"
    repository, report = node_project(tmp_path / "source", test)

    fixes = user.run(repository, report, sandbox=bubblewrap)

    (branch,) = fix_branches(repository)
    (failed,) = [fix for fix in fixes.values() if fix.outcome is Outcome.FAILED]
    assert "1.3.6" in failed.diff
    assert failed.verdict.failure.name == "tests"
    assert [fix.verified for fix in fixes.values() if fix.branch == branch] == [True] * 3
    assert fixes.about("minimist").diff == ""
    assert git(repository, "rev-list", "--count", f"main..{branch}") == "3"
    assert json.loads(blob(repository, branch, "package.json"))["dependencies"] == {
        "mkdirp": "0.5.6",
        "ini": "1.3.5",
        "y18n": "4.0.1",
    }


@pytest.mark.slow
def test_suite_that_cannot_run_on_the_base_is_tried_once(user, tmp_path, bubblewrap, monkeypatch):
    repository, report = node_project(tmp_path / "source", "process.exit(3);")
    for_suite, tried = SandboxFactory.for_suite, []

    def noting(factory, suite, patches=()):
        tried.append(list(patches))
        return for_suite(factory, suite, patches)

    monkeypatch.setattr(SandboxFactory, "for_suite", noting)

    fixes = user.run(repository, report, sandbox=bubblewrap)

    assert fixes.outcomes == [Outcome.BRANCH_CREATED] * 4
    assert all("cannot run on the base" in fix.reason for fix in fixes.values())
    assert tried == [[]]
