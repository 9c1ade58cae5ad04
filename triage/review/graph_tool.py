"""`query_graph`: the model's own Cypher, run on a copy of the graph in a process of its own."""

import json
import re
import subprocess
import sys
import threading
import time
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import kglite
import psutil
from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.errors import CypherFixError
from cypherfix_core.llm.interface import ToolCall
from cypherfix_core.llm.tools import ToolError, describe, read_arguments
from cypherfix_core.records.repositories import Project
from triage.graph.sources import SavedGraph
from triage.review import limits, schema

_LOADING = re.compile(r"load.*csv|\\u", re.DOTALL)
_WATCH_SECONDS = 0.02


class QueryGraph(Struct):
    """Run one read-only Cypher query on this project's attack-surface graph, and get JSON rows.

    The graph holds this project alone, so no tenant filter is needed. APOC is not available.
    Long results are cut: return the properties that you need, or count. The schema:
    """

    cypher: str


class GraphTool:
    def __init__(self, copy: Callable[[], SavedGraph], project: Project) -> None:
        """`copy` is called once, at the first query: many reviews make none."""
        spec = describe("query_graph", QueryGraph)
        self.spec = replace(spec, description=f"{spec.description}\n\n{schema.DESCRIPTION}")
        self._project = project
        self._copy = copy
        self._copied: SavedGraph | CypherFixError | None = None
        self._lock = threading.Lock()

    def run(self, call: ToolCall) -> object:
        cypher = read_arguments(call, QueryGraph).cypher
        if len(cypher) > limits.CYPHER_CHARS:
            raise ToolError(f"A query may have {limits.CYPHER_CHARS} characters at most.")
        if _LOADING.search(_letters(cypher)):
            raise ToolError(
                "Nothing can be loaded from a file or a URL. Write the query without `load`"
                " before `csv`, even in a string, and without \\u escapes."
            )
        return run_confined(self._graph(), cypher, self._project)

    def _graph(self) -> SavedGraph:
        with self._lock:
            if self._copied is None:
                try:
                    self._copied = self._copy()
                except CypherFixError as error:
                    self._copied = error
            if isinstance(self._copied, CypherFixError):
                raise ToolError(f"The graph is out of reach, so go on without it. {self._copied}")
            return self._copied


def run_confined(graph: SavedGraph, cypher: str, project: Project) -> dict[str, Any]:
    request = {
        "path": str(graph.path),
        "cypher": cypher,
        "parameters": {"userId": project.user, "projectId": project.id},
        "seconds": limits.QUERY_SECONDS,
        "rows": limits.QUERY_ROWS,
        "characters": limits.QUERY_RESULT_CHARS,
    }
    with subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("confined.py")],
        env={"PYTHONPATH": str(Path(kglite.__file__).parents[1])},  # and none of our keys
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            output = _watch(process, json.dumps(request).encode())
        finally:
            process.kill()
    if process.returncode:
        raise ToolError("The engine stopped on this query. Try a simpler one.")
    answer: dict[str, Any] = json.loads(output)
    if "error" in answer:
        raise ToolError(f"The query failed: {answer['error']}")
    return answer


def _watch(process: subprocess.Popen[bytes], request: bytes | None) -> bytes:
    """The engine looks at its own deadline only now and then, and has no limit on memory."""
    deadline = time.monotonic() + limits.QUERY_SECONDS
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(request, _WATCH_SECONDS)[0]
        request = None
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(process.pid).memory_info().rss > limits.QUERY_BYTES:
                raise ToolError("The query needed too much memory. Make it narrower.")
    raise ToolError(f"The query took more than {limits.QUERY_SECONDS} s. Make it narrower.")


def _letters(cypher: str) -> str:
    """Strings and comments stay in, so nothing depends on reading them as the engine does."""
    folded = unicodedata.normalize("NFKD", cypher).casefold()
    return "".join(each for each in folded if unicodedata.category(each) not in ("Cf", "Mn"))
