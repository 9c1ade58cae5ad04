"""Findings that were stored when masking saw less stay the same findings."""

import pytest
from msgspec.structs import replace

from cypherfix_core.masking import detectors
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.findings import Kind
from cypherfix_core.reports.interface import Place
from tests.samples import stored_findings
from tests.trees import MemoryTree
from tests.triage.history.project import Estate, code

CASES = {
    "a flaw beside a password": ('get(url, auth=("me", "§"), verify=False)', {}),
    "two flaws that now look alike": ('get(auth=("me", "§"))\nget(auth=("me", "§2"))', {}),
    "a secret that its report gives": ("<password>§</password>", {"secret": "§"}),
    "a secret that its report hides": ("<password>§</password>", {"secret": None}),
    "a secret beside another": ('f("§", auth=("me", "§-2"))', {"secret": "§"}),
}


def report(estate, case, value):
    text, secret = case
    estate.trees["acme/shop"] = MemoryTree({"a.py": f"top\n{text}\nend\n".replace("§", value)})
    fields = {"kind": Kind.SECRET, "secret": secret["secret"] and value} if secret else {}
    places = (Place(path="a.py", line=n, end_line=n) for n in range(2, text.count("\n") + 3))
    return estate.report(*(replace(code("a.py", **fields), place=place) for place in places))


def dismissed_unmasked(case, monkeypatch):
    estate = Estate()
    with monkeypatch.context() as blind:
        blind.setattr(detectors, "_DETECTORS", ())
        estate.record(replace(report(estate, case, "hunter22"), secret_hashes={}))
    estate.rule(Status.DISMISSED, "test data")
    return estate


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_ids_and_dismissal_stay_and_the_secret_leaves_the_store(case, monkeypatch):
    estate = dismissed_unmasked(case, monkeypatch)
    before = estate.only().remediation

    for _ in range(2):
        changes = estate.record(report(estate, case, "hunter22"))
        after = estate.only()
        assert changes.unchanged == (before.id,)
        assert (after.status, after.notes) == (Status.DISMISSED, "test data")
        assert after.remediation.finding_ids == before.finding_ids
        assert "hunter22" not in repr([stored_findings(estate.store), after])


@pytest.mark.parametrize("name", [name for name, (_, secret) in CASES.items() if secret])
def test_such_a_secret_then_reopens_when_it_is_replaced(name, monkeypatch):
    estate = dismissed_unmasked(CASES[name], monkeypatch)
    estate.record(report(estate, CASES[name], "hunter22"))

    changes = estate.record(report(estate, CASES[name], "hunter23"))

    assert changes.reopened == (estate.only().remediation.id,)
    assert estate.only().status is Status.PENDING
