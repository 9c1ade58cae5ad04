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
    """Labels and types become part of a statement, so they must be our own words."""
    by_labels: defaultdict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    for position, node in enumerate(nodes):
        by_labels[node.labels].append({**_BLANKS, **node.properties, "position": position})
    by_shape: defaultdict[tuple[str, str, str], list[list[int]]] = defaultdict(list)
    for start, kind, end in edges:
        by_shape[nodes[start].labels[0], kind, nodes[end].labels[0]].append([start, end])
    try:
        graph = kglite.KnowledgeGraph()
        for labels, rows in by_labels.items():
            create = f"UNWIND $rows AS row CREATE (n:{':'.join(labels)}) SET n = row"
            graph.cypher(create, params={"rows": rows})
        for label in {labels[0] for labels in by_labels}:
            graph.create_index(label, "position")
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
