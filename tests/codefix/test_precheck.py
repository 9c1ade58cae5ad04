"""What can be decided from a checkout is decided before a session starts, as the session would."""

import asyncio
import json

import pytest

from codefix.campaign.campaign import Campaign
from codefix.campaign.precheck import Prechecked, Prechecker
from cypherfix.service.context import Context
from cypherfix.service.fixes import fixing, planning
from cypherfix_core.records.campaigns import Outcome, SessionOutcome
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode
from cypherfix_core.records.repositories import Project
from cypherfix_core.records.runs import State
from sandbox.interface import SandboxChoice
from tests.codefix.campaigns import ThreadExecutor
from tests.repositories import FEED, commit, make_repository

HOPELESS = {
    "gone.py": FEED,
    "cart.py": "def load(code):\n    exec(code)\n",
    "declined.py": "def total(text, names):\n    return eval(text, names)\n",
    "requirements.txt": "unfixed==1.0\n",
    "Gemfile.lock": "GEM\n  specs:\n    rack (1.0)\n",
}
REVIEW = FixOptions(Mode.REVIEW, sandbox="none")


def advisory(path, kind, package, fixed):
    found = {"VulnerabilityID": "CVE-2024-1000", "PkgName": package, "Severity": "HIGH"}
    found |= {"InstalledVersion": "1.0", "FixedVersion": fixed}
    return {"Target": path, "Class": "lang-pkgs", "Type": kind, "Vulnerabilities": [found]}


@pytest.fixture
def shop(user, tmp_path):
    """Five remediations for which no session could make a change without a model."""
    repository = make_repository(tmp_path / "shop", HOPELESS)
    results = [
        advisory("requirements.txt", "pip", "unfixed", ""),
        advisory("Gemfile.lock", "bundler", "rack", "1.1"),
    ]
    report = {"SchemaVersion": 2, "ArtifactName": ".", "ArtifactType": "filesystem"}
    (tmp_path / "trivy.json").write_text(json.dumps(report | {"Results": results}))
    user.triage(repository, tmp_path / "trivy.json")
    user.triage(repository)
    commit(repository, {"gone.py": ""})
    return repository


def test_fixes_end_as_their_sessions_would_end_them(user, shop, monkeypatch):
    started = []

    class Noting(ThreadExecutor):
        async def fix(self, job):
            started.append(job)
            return await super().fix(job)

    prechecked = user.fix(mode=Mode.DRY_RUN, executor=Noting)
    assert started == []

    monkeypatch.setattr(Prechecker, "check", lambda _, base, __: Prechecked(base, [], []))
    assert user.fix(mode=Mode.DRY_RUN, executor=Noting) == prechecked
    assert len(started) == 5
    assert prechecked.outcomes == [Outcome.NO_FIX, *[Outcome.SKIPPED] * 4]


def test_campaign_with_nothing_to_try_starts_no_cluster(user, shop, monkeypatch):
    monkeypatch.setattr(Context, "need_cluster", lambda _: pytest.fail("it asked for a cluster"))

    with user.context() as context:
        begun = fixing.begin(context, user.store.remediations.all(), REVIEW)
        ended = fixing.see_through(context, begun)

    assert (ended.run.state, len(ended.fixes)) == (State.DONE, 5)
    assert not any(one.campaign_id for one in user.store.remediations.all())


def test_estimate_counts_only_what_can_be_tried(user, shop, monkeypatch):
    commit(shop, {"feed.py": FEED})
    chosen = {one.remediation.id: one for one in user.store.remediations.all()}
    chosen = [*(chosen | {one.remediation.id: one for one in user.triage(shop)}).values()]

    def counts(context, model=None):
        ahead = planning.estimate(context, chosen, FixOptions(Mode.REVIEW, model=model))
        assert sum(ahead.not_tried_why.values()) == ahead.not_tried
        return ahead.by_recipe, ahead.by_model, ahead.not_tried

    with user.context() as context:
        assert counts(context) == (1, 0, 5)
        assert counts(context, "claude-opus-4-6") == (1, 3, 2)
    shop.rename(shop.with_name("out-of-reach"))
    with Context(user.home, Project("default", "default"), caller="Ada") as server:
        assert counts(server) == (1, 0, 5)


@pytest.mark.parametrize("is_asked", [False, True])
def test_model_is_spent_on_the_track_tier_only_when_asked(user, tmp_path, is_asked):
    request = "import requests\n\n\ndef get(url):\n    return requests.get(url)\n"
    files = {"run.py": "import subprocess\n", "cart.py": HOPELESS["cart.py"], "docs/a.py": request}
    chosen = user.triage(make_repository(tmp_path / "shop", files))
    options = FixOptions(Mode.DRY_RUN, model="claude-opus-4-6", spares_track=not is_asked)
    jobs = []

    class Noting(ThreadExecutor):
        async def fix(self, job):
            jobs.append((*job.remediation.files, job.may_use_model))
            return SessionOutcome(Outcome.NO_FIX, "noted")

    with user.context() as context:
        ahead = planning.estimate(context, chosen, options)
        plan = planning.plan_campaign(context, "one", chosen, options)
        context.store.campaigns.create(plan.id, CampaignRequest(plan.remediation_ids, options), "")
        executor = Noting(context, SandboxChoice.NONE, None, None)
        asyncio.run(Campaign(plan, context.store, executor).run())

    assert (ahead.by_recipe, ahead.by_model, ahead.spared) == ((1, 2, 0) if is_asked else (1, 1, 2))
    tracked = [("run.py", True)] * is_asked
    assert sorted(jobs) == [("cart.py", True), ("docs/a.py", is_asked), *tracked]
