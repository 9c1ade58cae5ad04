"""The nine queries. One set of Cypher texts runs on Neo4j and on the embedded engine."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cypherfix_core.records.repositories import Project
from triage.graph.sources import GraphSource, Neo4jServer

QUERY_NAMES = (
    "vulnerabilities",
    "cve_chains",
    "secrets",
    "exploits",
    "assets",
    "chain_findings",
    "attack_chains",
    "certificates",
    "security_checks",
)
QUERY_SECONDS = 120

Row = dict[str, Any]
_NESTED = (dict, list)


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pauses the cycle collector: reading a graph makes millions of objects, none in a cycle."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def query_text(name: str) -> str:
    return (Path(__file__).parent / "cypher" / f"{name}.cypher").read_text(encoding="utf-8")


@gc_paused()
def run_query(name: str, source: GraphSource, project: Project) -> list[Row]:
    """Plain, masked rows, which are equal on both engines for the same graph."""
    text, tenant = query_text(name), {"userId": project.user, "projectId": project.id}
    # Each engine is slow to import, and an actor needs only one.
    if isinstance(source, Neo4jServer):
        from triage.graph import server

        rows = server.read(source, name, text, tenant, QUERY_SECONDS)
    else:
        from triage.graph import embedded

        rows = embedded.read(source, name, text, tenant, QUERY_SECONDS)
    return sorted(map(_canonical, rows), key=repr)


def check_connection(server: Neo4jServer) -> None:
    """Raises `CypherFixError` unless the server answers a query from this user."""
    from triage.graph.server import check

    check(server)


def _canonical(value: Any) -> Any:
    """Removes what is accidental: order, the repeats that parallel edges cause, and blanks."""
    if isinstance(value, dict):
        entries = {}
        for key in sorted([key for key, entry in value.items() if entry is not None]):
            entry = value[key]
            if isinstance(entry, _NESTED):
                entry = _canonical(entry)
            if entry or entry not in ("", []):
                entries[key] = entry
        return entries
    if isinstance(value, list):
        items = [_canonical(item) for item in value if item not in (None, "")]
        if len(items) < 2:
            return items
        by_text = {repr(item): item for item in items}
        return [by_text[text] for text in sorted(by_text)]
    return value
