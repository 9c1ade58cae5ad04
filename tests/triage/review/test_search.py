import json

import pytest

from cypherfix_core.llm.interface import ToolCall
from cypherfix_core.llm.tools import ToolError
from tests import tavily_stand_in
from tests.neo4j_server import free_port
from triage.review.search_tool import SearchTool

KNOWN = "quiet-harbour-lantern"


@pytest.fixture
def tavily():
    with tavily_stand_in.serving() as server:
        yield server


def search(url, key, query="CVE-2021-41773"):
    call = ToolCall("1", "web_search", json.dumps({"query": query}))
    return SearchTool(url, key, [KNOWN]).run(call)


def test_a_search_is_basic_and_gives_five_short_masked_results(tavily):
    tavily.pages = [f"{KNOWN} " + "word " * 500] * 9
    results = search(tavily.url, tavily.key)
    assert tavily.requests == [
        {"query": "CVE-2021-41773", "search_depth": "basic", "max_results": 5}
    ]
    assert [len(result["content"]) for result in results] == [500] * 5
    assert KNOWN not in str(results)


def test_no_secret_leaves_in_a_query(tavily):
    search(tavily.url, tavily.key, f"who uses {KNOWN} or ghp_{'a1B2' * 9}")
    assert tavily.requests[0]["query"] == "who uses [MASKED] or [MASKED]"


@pytest.mark.parametrize("query", [" ", "word " * 100])
def test_a_query_that_tavily_would_refuse_is_not_sent(tavily, query):
    with pytest.raises(ToolError, match="from 1 to 400"):
        search(tavily.url, tavily.key, query)
    assert not tavily.requests


@pytest.mark.parametrize(
    ("fault", "cause"),
    [((432, {}), "used up"), ((307, {}), "status 307"), ((200, "<html>"), "not a list of results")],
)
def test_a_failed_search_is_an_error_and_not_an_empty_result(tavily, fault, cause):
    tavily.fault = fault
    with pytest.raises(ToolError, match=cause):
        search(tavily.url, tavily.key)
    assert len(tavily.requests) == 1


@pytest.mark.parametrize("key", ["made-up", "made-up\nsecond line", "made-up\u2019"])
def test_a_wrong_key_is_not_shown(tavily, key):
    with pytest.raises(ToolError, match="Tavily failed") as caught:
        search(tavily.url, key)
    assert "made-up" not in str(caught.value)


def test_a_closed_port_is_an_error():
    with pytest.raises(ToolError, match="no answer"):
        search(f"http://127.0.0.1:{free_port()}", "made-up")
