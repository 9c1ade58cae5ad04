"""Projects and their settings."""

from cypherfix_core.home import Home
from cypherfix_core.store import Store


def owner_of(home: Home, project_id: str) -> str:
    """The user whose nodes a triage reads in Neo4j."""
    return Store(home, project_id).profile.get().owner
