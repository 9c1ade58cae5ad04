"""What standing rules set aside, and how it returns."""

import json
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

import cypherfix as library
from cypherfix.service.remediations import review, standing_rules
from cypherfix_core.errors import ConflictError, InputError
from cypherfix_core.records.campaigns import Fix, Outcome, Stage, Status
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.repositories import Repository
from tests.cli.terminal import cypherfix
from tests.samples import change
from tests.triage.history.project import FILES, Estate, code, day

MILD = code("a.py", 2, rule="R2", severity=Severity.LOW, weakness="eval")
GRAVE = code("a.py", 1, weakness="eval")


def add(estate, **given):
    plain = {"rules": (), "paths": (), "repository": None, "reason": "noise", "until": None}
    return standing_rules.add(estate.context, **plain | given).rule


def statuses(estate):
    return {one.remediation.files[0]: one.status for one in estate.store.remediations.all()}


def test_rule_takes_present_and_future_findings_and_resolves_none():
    estate = Estate()
    estate.triage("a.py", "api/views/d.py")
    rule = add(estate, rules=["r1"], paths=["views/"])

    changes = estate.triage("a.py", "api/views/d.py", "api/views/e.py")

    aside = dict.fromkeys(("api/views/d.py", "api/views/e.py"), Status.DISMISSED)
    assert statuses(estate) == {"a.py": Status.PENDING, **aside}
    assert (changes.gone, len(estate.open())) == ((), 3)
    assert estate.store.remediations.counts()[Severity.HIGH, Status.DISMISSED] == 2
    assert list(estate.store.remediations.backlog().values())[-1][Severity.HIGH] == 1
    assert sum(rule.id in one.notes for one in estate.store.remediations.all()) == 2

    assert standing_rules.undo(estate.context, rule.id).findings == 2
    assert set(statuses(estate).values()) == {Status.PENDING}


def test_rule_for_one_repository_leaves_the_others():
    estate = Estate(shop=FILES, blog=FILES)
    estate.triage("a.py")
    estate.triage("b.py", repo="blog")

    estate.store.repositories.save(Repository(name="acme/blog", url="/blog"))
    add(estate, rules=["R1"], repository="blog")

    assert statuses(estate) == {"a.py": Status.PENDING, "b.py": Status.DISMISSED}


def test_remediation_keeps_its_other_findings_and_regains_all_at_the_end_date():
    estate = Estate()
    estate.triage(GRAVE, MILD)
    whole = estate.only().remediation
    rule = add(estate, rules=["R1"], until="30d")

    rest = estate.only()
    assert (rest.status, rest.remediation.severity) == (Status.PENDING, Severity.LOW)
    assert [part.rule for part in rest.remediation.set_aside] == [rule]

    estate.store.standing_rules.add(replace(rule, until=datetime.now(UTC)))
    later = Estate()
    assert later.only().remediation == whole
    assert standing_rules.listed(later.context) == []


def test_merged_fix_does_not_resolve_what_a_rule_held_back():
    estate = Estate()
    estate.triage(GRAVE, MILD, at=day(1))
    rule = add(estate, rules=["R1"])
    estate.rule(Status.RESOLVED, "merged")

    standing_rules.undo(estate.context, rule.id)

    assert estate.only().status is Status.PENDING


@pytest.mark.parametrize("is_first", [True, False])
def test_persons_dismissal_outlives_the_rule(is_first):
    estate = Estate()
    estate.triage("a.py")
    if is_first:
        estate.rule(Status.DISMISSED, "mine")
    rule = add(estate, paths=["a.py"])
    estate.rule(Status.DISMISSED, "mine")

    standing_rules.undo(estate.context, rule.id)

    assert (estate.only().status, estate.only().notes) == (Status.DISMISSED, "mine")


def test_only_the_last_rule_to_end_returns_a_finding():
    estate = Estate()
    estate.triage("a.py")
    first, second = add(estate, paths=["a.py"]), add(estate, rules=["R1"])

    standing_rules.undo(estate.context, first.id)

    assert second.id in estate.only().notes
    with pytest.raises(ConflictError, match=second.id):
        estate.rule(Status.PENDING)


def test_ended_rule_leaves_no_trace_on_what_was_resolved_meanwhile():
    estate = Estate()
    estate.triage("a.py")
    rule = add(estate, rules=["R1"])
    assert estate.triage().gone

    standing_rules.undo(estate.context, rule.id)
    assert estate.only().status is Status.RESOLVED
    estate.rule(Status.PENDING)

    assert estate.only().status is Status.PENDING


def test_checked_change_waits_out_the_rule():
    estate = Estate()
    (key,) = estate.triage("a.py").new
    estate.store.changes.save(change(remediation_id=key), Stage.AWAITING_REVIEW)
    estate.store.remediations.record(Fix(key, Outcome.AWAITING_REVIEW, ""))

    rule = add(estate, rules=["R1"])
    assert review.queue(estate.context) == []

    standing_rules.undo(estate.context, rule.id)
    assert [one.tracked.status for one in review.queue(estate.context)] == [Status.CODE_REVIEW]


@pytest.mark.parametrize(
    "given", [{}, {"rules": [" "]}, {"paths": ["../x"]}, {"rules": ["R1"], "reason": " "}]
)
def test_rule_without_a_subject_or_a_reason_is_refused(given):
    estate = Estate()

    with pytest.raises(InputError):
        add(estate, **given)
    assert standing_rules.listed(estate.context) == []


def test_commands_set_aside_what_would_fail_the_gate_or_be_fixed():
    shop = ("--project", "shop")
    Estate().triage("a.py")

    said = cypherfix("rules", "add", "--rule", "R1", "--reason", "noise", "--json", *shop)

    cypherfix("list", "--fail-on", "low", *shop, status=0)
    assert json.loads(cypherfix("fix", "--all", "--json", *shop).stdout)["fixes"] == []
    cypherfix("rules", "undo", json.loads(said.stdout)["id"], *shop)
    assert Estate().only().status is Status.PENDING


def test_python_api_adds_lists_and_undoes_a_rule():
    Estate().triage("a.py")

    rule = library.add_standing_rule(paths="a.py", reason="noise", project="shop", user="dana")

    assert (rule.author, rule.findings) == ("dana", 1)
    assert library.list_standing_rules(project="shop") == (rule,)
    assert library.list_remediations(project="shop")[0].standing_rule_ids == (rule.id,)
    library.undo_standing_rule(rule, project="shop")
    assert Estate().only().status is Status.PENDING
