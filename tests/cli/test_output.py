import csv
import io
import json

import pytest
from markdown_it import MarkdownIt

from cypherfix.service.context import Context
from cypherfix.service.exports.backlog import write_backlog
from cypherfix.service.exports.formats import Format
from cypherfix.service.remediations.review import set_status
from cypherfix.service.triaging.triage import run_triage
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.repositories import Project
from tests.cli.terminal import cypherfix

HOSTILE = "=cmd|x <img src=x> [click](http://evil.example) {0} é"


def result(rule, level, path, text):
    place = {"artifactLocation": {"uri": path}, "region": {"startLine": 3}}
    return {
        "ruleId": rule,
        "level": level,
        "message": {"text": text},
        "locations": [{"physicalLocation": place}],
    }


REPORT = json.dumps(
    {
        "version": "2.1.0",
        "runs": [
            {
                "tool": {"driver": {"name": "linter"}},
                "results": [
                    result("A", "error", "a%20b.py", HOSTILE.replace("[", "\\[")),
                    result("B", "note", "b.py", "Minor"),
                ],
            }
        ],
    }
)


@pytest.fixture
def written(tmp_path):
    """Each format's text, with the low one dismissed."""
    (tmp_path / "scan.sarif").write_text(REPORT)
    with Context(Home.from_environment(), Project("default", "default")) as context:
        _, low = run_triage(context, [tmp_path / "scan.sarif"]).remediations
        set_status(context, low, Status.DISMISSED, "only in tests")
        stored = context.store.remediations.all()
        return {form: write_backlog(context, stored, form) for form in Format}


def test_a_spreadsheet_gets_no_formula(written):
    high, low = csv.DictReader(io.StringIO(written[Format.CSV]))

    assert high["title"].startswith("'=cmd|x")
    assert (high["severity"], high["score"], high["files"]) == ("high", "40", "a b.py")
    assert low["status"] == "dismissed"


def test_markdown_keeps_a_title_as_text_in_its_cell(written):
    page = MarkdownIt().enable("table").render(written[Format.MARKDOWN])

    assert "Open: 1 high." in page
    assert page.count("<td") == 16
    assert "<img" not in page
    assert "<a " not in page


def test_sarif_has_places_ratings_and_dismissals(written):
    (run,) = json.loads(written[Format.SARIF])["runs"]
    high, low = run["results"]

    rules = run["tool"]["driver"]["rules"]
    assert [rule["id"] for rule in rules] == [high["ruleId"], low["ruleId"]]
    assert high["level"] == "error"
    assert high["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b.py"},
        "region": {"startLine": 3, "endLine": 3},
    }
    assert r"\[click\]" in high["message"]["text"]
    assert "{{0}}" in high["message"]["text"]
    assert "suppressions" not in high
    assert low["suppressions"] == [{"kind": "external", "justification": "only in tests"}]


def test_a_pipeline_gets_its_document_and_fails_only_on_what_is_open(tmp_path):
    done = cypherfix("triage", "-", "--format", "json", "--fail-on", "HIGH", input=REPORT, status=1)
    document = json.loads(done.stdout)
    high, low = (row["id"] for row in document["remediations"])
    assert document["changes"] == {"new": [high, low], "reopened": [], "gone": [], "unchanged": []}
    assert "1 open remediation of high or above" in done.stderr

    cypherfix("dismiss", high, "--reason", "accepted")
    done = cypherfix("triage", "-", "--format", "csv", "--fail-on", "medium", input=REPORT)
    assert [row["id"] for row in csv.DictReader(io.StringIO(done.stdout))] == [high, low]
    assert "0 new, 2 unchanged, 0 gone" in done.stderr

    cypherfix("list", "-o", tmp_path / "list.sarif", "--fail-on", "low", status=1)
    assert len(json.loads((tmp_path / "list.sarif").read_text())["runs"][0]["results"]) == 2


def test_a_file_that_cannot_be_written_is_refused_before_the_work(tmp_path):
    done = cypherfix("triage", "-", "-o", tmp_path / "absent" / "out.csv", input=REPORT, status=2)

    assert "not a file in a folder that exists" in done.stderr
    assert "has no remediations" in cypherfix("list").stdout
