"""Saves a graph for the embedded engine, and reads from it."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import kglite

from cypherfix_core.errors import CypherFixError
from triage.graph.sources import SavedGraph

# The engine invents a value for each of these when a node has none, where Neo4j gives null.
_BLANKS = dict.fromkeys(("id", "name", "title", "type"), "")

# It warns about every label and property that this graph happens to lack.
kglite.set_query_warning_policy("silent")


class Node(NamedTuple):
    labels: tuple[str, ...]
    properties: dict[str, Any]


class Edge(NamedTuple):
    start: int  # a position among the nodes
    type: str
    end: int


def save(nodes: Sequence[Node], edges: Iterable[Edge], path: Path) -> SavedGraph:
    """Labels, types and property names become part of a statement, so they must be our own."""
    by_label: defaultdict[str, dict[int, Node]] = defaultdict(dict)
    for position, node in enumerate(nodes):
        by_label[node.labels[0]][position] = node
    by_shape: defaultdict[tuple[str, str, str], list[list[int]]] = defaultdict(list)
    for start, kind, end in edges:
        by_shape[nodes[start].labels[0], kind, nodes[end].labels[0]].append([start, end])
    try:
        graph = kglite.KnowledgeGraph()
        for label, members in by_label.items():
            _create(graph, label, members)
        for (source, kind, target), pairs in by_shape.items():
            graph.cypher(
                f"UNWIND $pairs AS pair MATCH (a:{source} {{position: pair[0]}}) "
                f"MATCH (b:{target} {{position: pair[1]}}) CREATE (a)-[:{kind}]->(b)",
                params={"pairs": pairs},
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        with warnings.catch_warnings(action="ignore", category=kglite.MappedFallbackWarning):
            graph.save(str(path))
    except (kglite.KgError, OSError, OverflowError) as error:
        raise CypherFixError(f"{path}: could not save the graph: {_cause(error)}") from error
    return SavedGraph(path)


def _create(graph: kglite.KnowledgeGraph, label: str, nodes: dict[int, Node]) -> None:
    """From rows of a table, which the engine takes twice as fast as maps. It stores no null."""
    names = sorted(set(_BLANKS).union(*(node.properties for node in nodes.values())) - {"position"})
    blanks = [_BLANKS.get(name) for name in names]
    rows = [[at, *map(node.properties.get, names, blanks)] for at, node in nodes.items()]
    cells = ", ".join(f"`{name}`: row[{at}]" for at, name in enumerate(["position", *names]))
    graph.cypher(f"UNWIND $rows AS row CREATE (:{label} {{{cells}}})", params={"rows": rows})
    graph.create_index(label, "position")
    for other in {other for node in nodes.values() for other in node.labels[1:]}:
        graph.cypher(
            f"UNWIND $positions AS at MATCH (n:{label} {{position: at}}) SET n:{other}",
            params={"positions": [at for at, node in nodes.items() if other in node.labels]},
        )


def read(
    source: SavedGraph, name: str, text: str, parameters: dict[str, str], seconds: float
) -> list[Any]:
    try:
        graph = kglite.load(str(source.path))
        graph.read_only(True)
        result = graph.cypher(text, params=parameters, timeout_ms=round(seconds * 1000))
    except (kglite.KgError, OSError) as error:
        raise CypherFixError(f"{source.path}: the {name} query failed: {_cause(error)}") from error
    assert isinstance(result, kglite.ResultView)
    return result.column("row")


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0]
