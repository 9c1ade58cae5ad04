"""`triage --model`, on a real cluster."""

import json
import os

import pytest

from cypherfix.demo import EXPORT
from cypherfix.service.remediations.selection import select
from cypherfix.service.triaging.triage import run_triage
from cypherfix_core.events import TriagePhase
from cypherfix_core.records.filters import Filter
from tests import tavily_stand_in
from tests.cli.terminal import answer, cypherfix
from tests.core.reports.samples import bandit, bandit_result
from tests.providers import Fault, Turn, serving
from tests.providers.local import config_for
from tests.triage.review.project import Shop, shown
from triage.graph.queries import QUERY_NAMES
from triage.review import limits


@pytest.fixture
def report(tmp_path):
    results = [bandit_result(f"{name}.py") for name in "abc"]
    (path := tmp_path / "bandit.json").write_text(json.dumps(bandit(*results)))
    return path


def imported(done):
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.slow
def test_a_review_is_shown_paid_for_once_and_can_be_undone(report):
    ids = {row["files"][0]: row["id"] for row in answer("triage", report)["remediations"]}
    a, b, c = (ids[f"{name}.py"] for name in "abc")
    said = [{"id": a, "title": "Twin evals", "duplicates": [b]}, {"id": c, "noise": "A constant"}]
    profiled = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}

    with serving([Turn(json.dumps(said))]) as server:
        command = "triage", report, "--model", server.model
        first = answer(*command, env=os.environ | server.environment)
        again = cypherfix(*command, env=profiled | server.environment)
    plain = cypherfix("triage", report, "--json", env=profiled)

    counts = {"reviewed": 3, "reviewedEarlier": 0, "reworded": 1, "merged": 1, "likelyNoise": 1}
    assert first["review"] == {"model": server.model, "notReviewed": [], **counts}
    assert first["usage"]["inputTokens"] > 0
    rows = {row["id"]: row for row in first["remediations"]}
    assert (rows[a]["mergedIds"], len(rows[a]["findingIds"])) == ([b], 2)
    assert rows[c]["likelyNoise"] == "A constant"
    assert [seen.tools for seen in server.seen] == [[]]
    assert "2 reviewed earlier" in again.stdout
    assert json.loads(plain.stdout)["remediations"] == first["remediations"]
    for done in (again, plain):
        assert imported(done).isdisjoint({"ray", "pydantic_ai", "openai", "anthropic", "kglite"})

    assert "Twin evals (no repository) (+1 merged)" in again.stdout
    assert "(likely noise)" in cypherfix("list").stdout
    assert "A constant" in cypherfix("show", c).stdout
    assert f"merged it into {a}" in cypherfix("show", b, status=2).stderr
    assert len(select(Shop("default").context, Filter()).chosen) == 2
    undone = answer("triage", report, "--forget-reviews")["remediations"]
    assert {row["id"]: row["reviewedBy"] for row in undone} == {a: "", b: "", c: ""}


@pytest.mark.slow
def test_when_the_model_is_out_of_reach_the_computed_result_stands(report):
    with serving([]) as server:
        wrong = {name: "made-up" for name in server.environment if name.endswith("KEY")}
        environment = os.environ | server.environment | wrong
        done = cypherfix("triage", report, "--model", server.model, env=environment)
    assert "3 not reviewed" in done.stdout
    assert "_API_KEY" in done.stdout
    assert len(answer("list")["remediations"]) == 3


@pytest.mark.parametrize(
    ("options", "problem"),
    [(["--model", "claude-opus-4-6"], "ANTHROPIC_API_KEY"), (["--budget-usd", "1"], "--model")],
)
def test_bad_usage_is_refused_before_anything_is_read(options, problem):
    assert problem in cypherfix("triage", "missing.json", *options, status=2).stderr


@pytest.mark.slow
def test_a_graph_is_triaged_with_both_tools_and_reports_its_phases(monkeypatch):
    monkeypatch.setattr(limits, "REMEDIATIONS", 3)
    monkeypatch.setattr(limits, "BATCH_SIZE", 2)
    shop, events, stored_before = Shop(), [], []
    calls = [
        ("query_graph", {"cypher": "MATCH (v:Vulnerability) RETURN count(v) > 0 AS some"}),
        ("web_search", {"query": "CVE-2021-41773"}),
    ]

    def script(seen):
        stored_before.append(len(shop.store.remediations.all()))
        if len(shown(seen.first)[1]) == 1:
            return Fault(400, "Out of order")
        return Turn("[]") if seen.turn else Turn(calls=calls)

    with serving(script) as server, tavily_stand_in.serving() as tavily, shop.context as context:
        for name, value in tavily.environment.items():
            monkeypatch.setenv(name, value)
        model = config_for(server)
        triaged = run_triage(context, [EXPORT], model=model, on_event=events.append)

    assert [(one.phase, one.progress) for one in events if isinstance(one, TriagePhase)] == [
        ("collecting_vulnerabilities", 0),
        *zip(
            [f"collecting_{name}" for name in QUERY_NAMES],
            [5, 12, 19, 26, 33, 41, 48, 55, 62],
            strict=True,
        ),
        ("correlating", 70),
        ("saving", 95),
    ]
    ((rows, pages),) = (seen.results for seen in server.seen if seen.turn)
    assert '"some": true' in rows
    assert "2.4.51" in pages
    ids = tuple(tracked.remediation.id for tracked in triaged.remediations)
    assert set(stored_before) == {len(ids)}
    failed, past = triaged.review.unreviewed
    assert (triaged.review.reviewed, failed.ids, past.ids) == (2, ids[2:3], ids[3:])
    assert "Out of order" in failed.reason
    assert "triage again" in past.reason
