"""`web_search`, through Tavily."""

from collections.abc import Sequence

import requests
from msgspec import DecodeError, Struct, json
from msgspec.structs import asdict

from cypherfix_core.llm.interface import ToolCall
from cypherfix_core.llm.tools import ToolError, describe, read_arguments
from cypherfix_core.masking import mask
from cypherfix_core.prose import cut
from triage.review import limits

_CAUSES = {
    401: "it refused TAVILY_API_KEY",
    429: "it limits how often we may ask",
    432: "the plan's searches are used up",
    433: "the plan's searches are used up",
}


class WebSearch(Struct):
    """Search the web for public facts: an advisory, a fixed version, whether an exploit exists.

    The query goes to a third party, so put none of the project's hosts, paths or code in it.
    """

    query: str


class _Result(Struct):
    title: str | None = None
    url: str | None = None
    content: str | None = None


class _Response(Struct):
    results: list[_Result]


class SearchTool:
    spec = describe("web_search", WebSearch)

    def __init__(self, api_url: str, key: str, known: Sequence[str]) -> None:
        self._url = f"{api_url.rstrip('/')}/search"
        self._key = key
        self._known = known

    def run(self, call: ToolCall) -> object:
        query = mask(read_arguments(call, WebSearch).query, self._known).strip()
        if not 0 < len(query) <= limits.SEARCH_CHARS:
            raise ToolError(f"A query has from 1 to {limits.SEARCH_CHARS} characters.")
        return [
            {
                name: cut(mask(text or "", self._known), limits.SEARCH_RESULT_CHARS)
                for name, text in asdict(result).items()
            }
            for result in self._search(query)[: limits.SEARCH_RESULTS]
        ]

    def _search(self, query: str) -> list[_Result]:
        try:
            response = requests.post(
                self._url,
                json={
                    "query": query,
                    "search_depth": "basic",
                    "max_results": limits.SEARCH_RESULTS,
                },
                auth=self._sign,  # a plain header would give way to the user's .netrc
                timeout=limits.SEARCH_SECONDS,
                allow_redirects=False,
            )
            if (status := response.status_code) == 200:
                return json.decode(response.content, type=_Response).results
            cause = _CAUSES.get(status, f"it answered with status {status}")
        except DecodeError:
            cause = "its answer was not a list of results"
        except (requests.RequestException, ValueError) as error:  # their text may hold the key
            cause = f"no answer ({type(error).__name__})"
        raise ToolError(f"The search at Tavily failed: {cause}. Go on without it.")

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._key}"
        return request
