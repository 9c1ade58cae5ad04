"""Choosing remediations by filter, in either database."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from cypherfix.service.context import Context
from cypherfix.service.remediations.dismissal import choose, dismiss
from cypherfix.service.remediations.selection import matching, select
from cypherfix_core.errors import ConflictError, InputError
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.filters import Filter, at_least
from cypherfix_core.records.findings import Kind, Location, Package, Severity
from cypherfix_core.records.remediations import Tier
from cypherfix_core.records.repositories import Project
from cypherfix_core.records.scans import LastSeen
from tests.samples import finding, rank


def code(name, tool, rule, path, **more):
    return finding(id=name, tool=tool, rule=rule, weakness=rule, location=Location(path, 3), **more)


def advisory(name, *names):
    return finding(
        id=name,
        kind=Kind.DEPENDENCY,
        tool="pip-audit",
        rule=names[0],
        advisories=names,
        repository="acme/till",
        location=Location("requirements.txt"),
        package=Package("PyPI", "aiohttp", "3.6.0", ("3.8.0",)),
    )


FINDINGS = [
    code("sql", "bandit", "B608", "src/Übel.py", repository="acme/shop", cwes=("CWE-89",)),
    code(
        "check", "bandit", "B101", "api/tests/a.py", repository="acme/shop", severity=Severity.LOW
    ),
    code("pickle", "semgrep", "python.lang.avoid-pickle", "tests/[b] 100%.py"),
    advisory("upgrade", "PYSEC-2021-76", "CVE-2021-21330"),
    advisory("upgrade too", "PYSEC-2023-120"),
]


@pytest.fixture
def context(home):
    with Context(home, Project("shop", "alice")) as context:
        store = context.store
        made = {min(one.finding_ids): one for one in rank("shop", FINDINGS)}
        tiers = dict.fromkeys(made, Tier.PLAN) | {"sql": Tier.ACT_NOW, "check": Tier.TRACK}
        store.findings.add((one, LastSeen("scan", 0, None)) for one in FINDINGS)
        store.remediations.replace_all(
            [replace(one, id=name, risk=tiers[name].least_risk) for name, one in made.items()]
        )
        store.remediations.backdate({"pickle": datetime.now(UTC) - timedelta(days=40)})
        yield context


def names(remediations):
    return " ".join(sorted(one.remediation.id for one in remediations))


def test_listing_and_fixing_take_what_each_filter_names(context):
    for typed, wanted in [
        ({}, "check pickle sql upgrade"),
        ({"repository": ["SHOP"]}, "check sql"),
        ({"repository": ["", "acme/till"]}, "pickle upgrade"),
        ({"rule": ["b608", "avoid-pickle"]}, "pickle sql"),
        ({"rule": ["cve-2021-*"]}, "upgrade"),
        ({"path": ["tests/"]}, "check pickle"),
        ({"path": ["./tests/[b] 100%.py", "src/übel.*"]}, "pickle sql"),
        ({"path": ["tests"], "scanner": ["Bandit"]}, "check"),
        ({"tier": ["Act-Now", "track"]}, "check sql"),
        ({"tier": ["soon"]}, ""),
        ({"status": ["code review"]}, ""),
        ({"severity": at_least("MEDIUM")}, "pickle sql upgrade"),
        ({"cwe": "089"}, "sql"),
        ({"cwe": "8"}, ""),
        ({"kev": True}, ""),
        ({"older_than": "30d"}, "pickle"),
        ({"newer_than": "1w", "older_than": "2999-01-01"}, "check sql upgrade"),
        ({"search": "B608"}, "sql"),
        ({"search": "\u200bPYSEC-2021-76 "}, "upgrade"),
        ({"search": "bandit tests"}, "check"),
    ]:
        parsed = Filter.parse(**typed)
        selection = select(context, parsed)
        assert names(matching(context, parsed)) == names(selection.chosen) == wanted, typed
        assert len(selection.chosen) + selection.left_out.total() == 4


def test_mistyped_value_is_named_with_what_there_is(context):
    for typed, said in [
        ({"repository": ["acme/shpo"]}, "acme/shpo.*acme/shop"),
        ({"scanner": ["bandt"]}, "bandt.*bandit"),
        ({"rule": ["B608", "B6O8"]}, "B6O8.*b608"),
        ({"path": ["test/"]}, "test/"),
        ({"path": [" "]}, "path.*empty"),
        ({"tier": ["urgent"]}, "urgent.*act_now"),
        ({"older_than": "03/04/2025"}, "YYYY-MM-DD"),
        ({"cwe": "sqli"}, "such as 89"),
    ]:
        with pytest.raises(InputError, match=said):
            matching(context, Filter.parse(**typed))


def test_dismissal_takes_nothing_that_its_filter_does_not_name(context):
    with pytest.raises(InputError, match="say what"):
        choose(context, Filter.parse(search=" "), None)

    one = choose(context, Filter(rules=("PYSEC-2021-76",)), None)

    assert (one.chosen, "1 with other findings" in one.summary) == ([], True)
    assert names(choose(context, Filter(rules=("PYSEC-*",)), None).chosen) == "upgrade"


def test_dismissal_is_all_or_nothing_and_undone_by_the_same_filter(context):
    stored, wanted = context.store.remediations, Filter(scanners=("bandit",))
    shown = choose(context, wanted, None).chosen
    stored.set_status("check", Status.DISMISSED, "meanwhile")

    with pytest.raises(ConflictError):
        dismiss(context, shown, "noise", None)
    assert stored.get(["sql"])[0].status is Status.PENDING

    stored.set_status("sql", Status.RESOLVED, "")
    again = dismiss(context, choose(context, wanted, None, undo=True).chosen, "", None, undo=True)
    assert [(one.remediation.id, one.status) for one in again] == [("check", Status.PENDING)]
