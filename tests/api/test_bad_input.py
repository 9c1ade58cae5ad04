"""Whatever is sent to a route, the answer is one that OpenAPI describes, and never a 500."""

import json
import os
import re
import socket

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from codefix.git import mirror
from codefix.git.command import GitError
from cypherfix.service.context import Context
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import CampaignStarted, FixEnded
from cypherfix_core.records.campaigns import Fix, Outcome, Stage
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode, TriageRequest
from cypherfix_core.records.repositories import Repository
from tests.api.rest import ROWS, SHOP, got, refused, shop
from tests.samples import add_findings, change, finding, remediation

EXAMPLES = int(os.environ.get("API_EXAMPLES", "8"))  # for each route
AS_JSON = {"Content-Type": "application/json"}
KNOWN = {"projectId": "shop", "id": "a"}
HOSTILE = {
    "string": ['"\\u0000"', '"\\ud800"', json.dumps("/" + "n" * 900)],
    "integer": ["9" * 30, "9" * 5000],
    "number": ["1e999", "NaN"],
    "array": ['["\\u0000"]', '[{"name": "\\ud800"}]', '[{"a":' * 200 + "1" + "}]" * 200],
}


@pytest.fixture(autouse=True)
def _cut_off(monkeypatch):
    """Generated addresses must lead nowhere: no name is looked up, and nothing connects."""

    def refusing(error):
        def refuse(*_, **__):
            raise error("out of reach in this test")

        return refuse

    for owner, name in [(socket, "getaddrinfo"), (socket, "gethostbyname")] + [
        (socket.socket, name) for name in ("connect", "connect_ex")
    ]:
        monkeypatch.setattr(owner, name, refusing(ConnectionRefusedError))
    monkeypatch.setattr(mirror, "git_remote", refusing(GitError))
    monkeypatch.setattr(Context, "need_cluster", refusing(CypherFixError))
    monkeypatch.setattr("cypherfix.service.fixes.fixing.prove_sandbox", lambda *_: None)
    monkeypatch.setattr("triage.threats.limits.FIRST_PAUSE_SECONDS", 0)


def furnish(home):
    """One of everything, called `a`, so that requests get past the look-up."""
    store, waiting = shop(home), change(remediation_id="a", sandbox="none")
    store.repositories.save(Repository(name="sample", url="sample"))
    if not store.findings.get(["sample"]):
        add_findings(store, [finding()])
    store.remediations.replace_all([remediation(id="a", finding_ids=("sample",))])
    store.changes.save(waiting, Stage.AWAITING_REVIEW)
    if not store.campaigns.get("a"):
        fix = Fix("a", Outcome.AWAITING_REVIEW, "", waiting.verdict)
        store.remediations.record(fix)
        store.campaigns.create("a", CampaignRequest(("a",), FixOptions(Mode.REVIEW)), "tester")
        store.events.append("a", CampaignStarted(("a",)), FixEnded(fix))
    if not store.triages.get("a"):
        store.triages.create("a", TriageRequest(), "tester")


@pytest.fixture
def document(api):
    return got(api.get("/openapi.json"))


def operations(document):
    return [result.ok() for result in schemathesis.openapi.from_dict(document).get_all_operations()]


@pytest.mark.slow
def test_generated_requests_get_described_answers(api, home, document):
    for operation in operations(document):
        furnish(home)
        modes = schemathesis.GenerationMode
        cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in modes)

        @settings(
            max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        @given(cases, st.integers(0, 3))
        def check(case, as_generated):
            for part in (case.path_parameters, case.query, case.body):
                if isinstance(part, dict) and as_generated != 3:
                    part.update({name: KNOWN[name] for name in KNOWN.keys() & part.keys()})
            request = case.as_transport_kwargs(base_url=str(api.base_url))
            if isinstance(request.get("data"), bytes | str):
                request["content"] = request.pop("data")
            request["headers"].pop("Authorization", None)
            request.pop("cookies", None)
            answer = api.request(**request)
            assert answer.status_code < 500 or answer.status_code == 502
            case.validate_response(answer, checks=[schemathesis.checks.response_schema_conformance])

        check()


VALID = {
    ("post", ROWS): {"projectId": "shop", "title": "t", "description": "d"},
    ("post", f"{ROWS}/batch"): {"projectId": "shop", "remediations": [{"title": "t"}]},
    ("post", f"{SHOP}/repositories"): {"repository": "sample"},
    ("post", f"{SHOP}/campaigns"): {"ids": ["a"]},
    ("post", f"{SHOP}/campaigns/estimate"): {"ids": ["a"]},
    ("post", f"{SHOP}/dismissals"): {"ids": ["a"]},
}


def json_bodies(document):
    """The method, the address and the fields of each route that takes JSON."""
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            if name := re.search(r"schemas/(\w+)", str(operation.get("requestBody"))):
                fields = document["components"]["schemas"][name[1]]["properties"]
                yield method, path.format_map(KNOWN), fields


def test_no_field_takes_what_cannot_be_stored(api, home, document):
    furnish(home)
    for method, url, fields in json_bodies(document):
        for field, schema in fields.items():
            body = json.dumps(VALID.get((method, url), {}) | {field: "HOSTILE"})
            for value in HOSTILE.get(schema.get("anyOf", [schema])[0].get("type"), []):
                content = body.replace('"HOSTILE"', value)
                answer = api.request(method, url, content=content, headers=AS_JSON)
                assert answer.status_code < 500 or answer.status_code == 502
    got(api.get(ROWS, params=KNOWN))


@pytest.mark.parametrize("body", [b"{", b"\xff", b"[" * 100_000, b"[]", b""])
def test_body_that_is_no_json_object_is_refused(api, body):
    assert "body" in refused(api.post(ROWS, content=body, headers=AS_JSON))


@pytest.mark.parametrize(
    ("field", "text", "advice"),
    [
        ("neo4jUri", "localhost:7687", "like bolt://HOST:7687"),
        ("githubApiUrl", "github.example", "like https://HOST/PATH"),
        ("openaiApiKey", "two words", "copy it again"),
        ("githubAppId", "my app", "number or client ID"),
        ("name", "a\tb", "control character"),
    ],
)
def test_text_of_the_wrong_form_is_refused_in_words_and_not_by_a_pattern(api, field, text, advice):
    line = refused(api.post("/api/projects", json={field: text}))

    assert line.startswith(f"body.{field}: ")
    assert advice in line
