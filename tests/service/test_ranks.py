"""What ranks stored remediations again without a scan, and what a later scan then leaves."""

import json

import pytest
from msgspec.structs import replace

from cypherfix.service.remediations import editing
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Check, Result, Verdict
from cypherfix_core.records.remediations import Tier
from cypherfix_core.records.repositories import Importance
from cypherfix_core.store.listing import RemediationQuery
from tests.cli.terminal import answer, cypherfix
from tests.codefix.campaigns import User
from tests.repositories import make_repository
from tests.samples import remediation

FILES = {"app.js": "eval(req.query.x)\n", "docs/openapi.yml": "openapi: 3\ntoken: x\n"}


def semgrep(folder, **metadata):
    extra = {"severity": "WARNING", "metadata": {"cwe": ["CWE-95"], **metadata}}
    result = {"check_id": "concat", "path": "app.js", "start": {"line": 1}, "extra": extra}
    (folder / "semgrep.json").write_text(json.dumps({"errors": [], "results": [result]}))
    return folder / "semgrep.json"


@pytest.fixture
def user(tmp_path):
    return User(tmp_path / "own-home")


@pytest.fixture
def scan(user, tmp_path):
    """Triages the same report again, and gives its one remediation."""
    shop = make_repository(tmp_path / "shop", FILES)
    return lambda: user.triage(shop, semgrep(tmp_path))[0].remediation


def stored(user):
    return user.store.remediations.all()[0].remediation


def test_importance_ranks_again_at_once_and_a_scan_agrees(user, scan):
    before, (shop,) = scan(), user.store.repositories.all().values()

    user.store.repositories.save(replace(shop, importance=Importance.CRITICAL))
    after = stored(user)

    assert after.risk > before.risk
    assert scan() == after
    user.store.repositories.remove(shop.name)
    assert stored(user) == before


def test_a_passed_attack_shows_the_flaw_to_be_real_for_good(user, scan):
    before = scan()

    def end(result):
        verdict = Verdict((Check("attack", result, ""),), verified=False, reason="")
        user.store.remediations.record(Fix(before.id, Outcome.AWAITING_REVIEW, "", verdict))
        return stored(user)

    assert end(Result.SKIPPED) == before
    after = end(Result.PASSED)
    assert (before.tier, after.tier) == (Tier.SOON, Tier.ACT_NOW)
    assert after.rank_reason.startswith("A harness reproduced it")
    assert scan() == after


def test_what_a_person_sets_or_writes_is_ranked_too(user, scan):
    before = scan()
    with user.context() as context:
        lowered = editing.update(context, before.id, {"severity": "low"}).remediation
        fields = {"title": "T", "description": "D", "severity": "high"}
        written = editing.create(context, fields | {"cweIds": ["CWE-89"]}).remediation

    assert lowered.risk < before.risk < written.risk
    assert scan() == lowered


def test_ties_fall_to_epss_then_age_then_the_number_of_findings(user):
    store = user.store.remediations
    old = remediation(id="y")
    store.replace_all([old])
    many, likely = remediation(id="x", finding_ids=("1", "2")), remediation(id="z", epss=0.1)
    store.replace_all([old, many, likely, remediation(id="w")])

    for order in (store.all(), store.page(RemediationQuery())[0]):
        assert [one.remediation.id for one in order] == ["z", "y", "x", "w"]


def test_terminal_lists_by_risk_explains_it_and_can_sort_by_score(tmp_path):
    shop = make_repository(tmp_path / "shop", FILES)
    leak = {"RuleID": "jwt", "File": "docs/openapi.yml", "StartLine": 2, "Secret": "REDACTED"}
    (tmp_path / "leaks.json").write_text(json.dumps([leak | {"Match": "REDACTED"}]))
    reports = semgrep(tmp_path, confidence="HIGH"), tmp_path / "leaks.json"

    flaw, example = answer("triage", *reports, "--repo", shop)["remediations"]

    assert (flaw["files"], flaw["tier"], example["tier"]) == (["app.js"], "act_now", "plan")
    assert answer("list", "--sort", "score")["remediations"] == [example, flaw]
    assert answer("repo", "add", shop, "--importance", "LOW")["importance"] == "low"
    shown = " ".join(cypherfix("show", flaw["id"]).stdout.split())
    assert "Soon, at a risk of 12.5 in 100 The scanner's confidence is high (85%)" in shown
    assert "in a repository of low importance" in shown
