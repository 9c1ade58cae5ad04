"""Copies one tenant's part of a graph, masked. No query can return what the copy does not hold."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from cypherfix_core.records.repositories import Project
from triage.graph import embedded
from triage.graph.export import Node, Relationship, read_export
from triage.graph.queries import QUERY_SECONDS
from triage.graph.redaction import SECRET_PROPERTIES, Redactor, flat
from triage.graph.sources import SHARED_LABELS, Neo4jServer, SavedGraph
from triage.review.schema import PROPERTIES, RELATIONSHIPS

# A shorter secret, such as "admin", is masked in prose but may also be the name of a host.
_UNMISTAKABLE_LENGTH = 8

_OWNED = "|".join(sorted(PROPERTIES.keys() - SHARED_LABELS | {"MultiscannerFinding"}))
_NAMES = sorted({*SECRET_PROPERTIES, "user_id", "project_id"}.union(*PROPERTIES.values()))
_EVERYTHING = f"""
CALL {{
  MATCH (n:{_OWNED} {{user_id: $userId, project_id: $projectId}}) RETURN n
  UNION
  MATCH (:{_OWNED} {{user_id: $userId, project_id: $projectId}})-->(c:CVE)
  WITH DISTINCT c MATCH (c)-[:HAS_CWE|HAS_CAPEC*0..2]->(n) RETURN n
}}
RETURN [
  elementId(n), labels(n), [name IN keys(n) WHERE name IN {_NAMES} | [name, n[name]]],
  [(n)-[r]->(m) | [type(r), elementId(m)]]
]
"""


def copy_subgraph(
    graphs: Sequence[Neo4jServer | Path], project: Project, known: Sequence[str], path: Path
) -> SavedGraph:
    """Each graph is a server or an export. `known` are secrets beside those that it holds."""
    copied: list[embedded.Node] = []
    edges: list[embedded.Edge] = []
    for graph in graphs:
        nodes, links, tenant = (
            read_export(graph, project) if isinstance(graph, Path) else _download(graph, project)
        )
        links = [link for link in links if link.type in RELATIONSHIPS]
        visible = _visible(nodes, links, tenant)
        positions = {node.id: at for at, node in enumerate(visible, len(copied))}
        secrets = [node.properties.get(name) for node in nodes for name in SECRET_PROPERTIES]
        copied += _masked(visible, [*secrets, *known], project)
        edges += (
            embedded.Edge(positions[link.start], link.type, positions[link.end])
            for link in links
            if link.start in positions and link.end in positions
        )
    return embedded.save(copied, dict.fromkeys(edges), path)


def _download(
    source: Neo4jServer, tenant: Project
) -> tuple[list[Node], list[Relationship], Project]:
    from triage.graph import server  # slow to import

    parameters = {"userId": tenant.user, "projectId": tenant.id}
    rows = server.read_unmasked(source, "copying the graph", _EVERYTHING, parameters, QUERY_SECONDS)
    nodes = [Node(labels, dict(properties), key) for key, labels, properties, _ in rows]
    links = [Relationship(kind, key, end) for key, _, _, ends in rows for kind, end in ends]
    return nodes, links, tenant


def _visible(nodes: Sequence[Node], links: Sequence[Relationship], tenant: Project) -> list[Node]:
    """The tenant's nodes and the shared ones that they lead to: other CVEs are other people's."""
    visible: list[Node] = []
    shared: dict[str | int, Node] = {}
    for node in nodes:
        labels = PROPERTIES.keys() & node.labels
        owner = node.properties.get("project_id"), node.properties.get("user_id")
        if not labels or "Muted" in node.labels:
            continue
        if labels <= SHARED_LABELS:
            shared[node.id] = node
        elif owner == (tenant.id, tenant.user):
            visible.append(node)
    ends: defaultdict[str | int, list[str | int]] = defaultdict(list)
    for link in links:
        ends[link.start].append(link.end)
    for node in visible:  # it grows as it is walked
        visible += (shared.pop(end) for end in ends[node.id] if end in shared)
    return visible


def _masked(nodes: Sequence[Node], secrets: list[Any], project: Project) -> Iterable[embedded.Node]:
    values = [
        one for secret in secrets for one in (secret if isinstance(secret, list) else [secret])
    ]
    in_prose = Redactor(values)
    anywhere = Redactor(value for value in values if len(str(value)) >= _UNMISTAKABLE_LENGTH)
    for node in nodes:
        labels = sorted(PROPERTIES.keys() & node.labels)
        properties = {
            name: in_prose.redact(anywhere.redact(flat(value), "evidence"), name)
            for label in labels
            for name in PROPERTIES[label]
            if (value := node.properties.get(name)) is not None
        }
        # On shared nodes too, so that a query which filters by tenant loses nothing.
        tenant = {"user_id": project.user, "project_id": project.id}
        yield embedded.Node(tuple(labels), properties | tenant)
