"""A finding quotes the code around it, which may hold a secret that no scanner reported."""

import pytest

from cypherfix_core.records.findings import Kind, Severity
from cypherfix_core.reports.interface import Observation, Place, Reading, Target
from cypherfix_core.reports.normalising import make_report
from tests.core.test_masking import PLACES
from tests.trees import MemoryTree


@pytest.mark.parametrize("place", PLACES)
def test_no_finding_quotes_a_secret_whichever_line_it_is_on(place):
    text = "top\n" * 4 + place.replace("§", "hunter22") + "\nend" * 4
    flaw = {"kind": Kind.CODE, "tool": "lint", "rule": "R1", "severity": Severity.LOW}
    seen = [
        Observation(title="Flaw", place=Place(path="a", line=line, end_line=line), **flaw)
        for line in range(1, text.count("\n") + 2)
    ]
    target = Target("shop", None, MemoryTree({"a": text}), named=True)

    said = repr(make_report("r", "sarif", "r", Reading(len(seen), seen), [target]))

    assert "[MASKED]" in said
    assert "hunter22" not in said
