"""A program that answers one query, having first given up the right to open a file or a socket.

It reads a request on standard input, and writes the rows or the engine's error on standard output.
"""

import datetime  # noqa: F401 (the engine imports it for a date, when that is no longer possible)
import json
import resource
import sys
from typing import Any

import kglite


def answer(
    path: str, cypher: str, parameters: dict[str, str], seconds: int, rows: int, characters: int
) -> dict[str, Any]:
    kglite.set_query_warning_policy("silent")
    graph = kglite.load(path)
    graph.read_only(True)
    for limit in (resource.RLIMIT_NOFILE, resource.RLIMIT_FSIZE, resource.RLIMIT_CORE):
        resource.setrlimit(limit, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (2 * seconds,) * 2)  # in case the parent has died
    try:
        result = graph.cypher(cypher, params=parameters, row_limit=rows + 1)
    except Exception as error:  # the engine raises several of Python's own kinds too
        return {"error": str(error)[:characters]}
    if not isinstance(result, kglite.ResultView):
        return {"error": "Leave out FORMAT: the rows come as JSON."}
    found = result.to_list()
    shown = []
    for row in found[:rows]:
        characters -= len(json.dumps(row, default=str)) + 2
        if characters < 0:
            break
        shown.append(row)
    return {"rows": shown, "more_rows_left_out": len(shown) < len(found)}


if __name__ == "__main__":
    print(json.dumps(answer(**json.load(sys.stdin)), default=str))
