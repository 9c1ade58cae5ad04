"""Where a graph is. These records are small, and travel to the actors that query it."""

from dataclasses import dataclass, field
from pathlib import Path

# These nodes carry the tenant of whichever project wrote them.
SHARED_LABELS = frozenset({"CVE", "MitreData", "Capec"})


@dataclass(frozen=True)
class Neo4jServer:
    uri: str
    user: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class SavedGraph:
    """A file of the embedded engine, made from an export."""

    path: Path


GraphSource = Neo4jServer | SavedGraph
