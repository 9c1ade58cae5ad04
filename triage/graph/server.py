"""Reads from a Neo4j server, in sessions that cannot write."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from neo4j import READ_ACCESS, GraphDatabase, Query, Session
from neo4j.exceptions import AuthError, ConfigurationError, DriverError, Neo4jError

from cypherfix_core.errors import CypherFixError
from triage.graph.redaction import SECRET_PROPERTIES, Redactor
from triage.graph.sources import Neo4jServer

CONNECT_SECONDS = 5

_NOT_BOLT = "not a Bolt address; set NEO4J_URI to something like bolt://localhost:7687"

# A password that one node records is often quoted in the evidence of another.
_SECRET_VALUES = """
MATCH (n:ChainFinding|GithubSecret|Secret|TrufflehogFinding|MultiscannerFinding
  {user_id: $userId, project_id: $projectId})
UNWIND [name IN $names WHERE n[name] IS NOT NULL | n[name]] AS value
RETURN DISTINCT value
"""

# The driver logs each failure before it raises it, which would print it twice.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


def read(
    server: Neo4jServer, name: str, text: str, parameters: dict[str, str], seconds: float
) -> list[Any]:
    with _session(server, f"the {name} query") as session:
        rows = session.run(Query(text, timeout=seconds), dict(parameters)).value()
        secrets = session.run(
            Query(_SECRET_VALUES, timeout=seconds), {**parameters, "names": SECRET_PROPERTIES}
        )
        return list(map(Redactor(secrets.value()).redact, rows))


def read_unmasked(
    server: Neo4jServer, task: str, text: str, parameters: dict[str, str], seconds: float
) -> list[Any]:
    with _session(server, task) as session:
        return session.run(Query(text, timeout=seconds), dict(parameters)).value()


def check(server: Neo4jServer) -> None:
    with _session(server, "a test query") as session:
        session.run(Query("RETURN 1", timeout=CONNECT_SECONDS)).consume()


@contextmanager
def _session(server: Neo4jServer, task: str) -> Iterator[Session]:
    where = "Neo4j at " + re.sub(r"^([\w+]+://)?.*@", r"\1", server.uri)
    # The driver would try an http address too, through a preview of another protocol.
    if not server.uri.startswith(("bolt", "neo4j")):
        raise CypherFixError(f"{where}: {_NOT_BOLT}")
    try:
        with (
            GraphDatabase.driver(
                server.uri,
                auth=(server.user, server.password),
                connection_timeout=CONNECT_SECONDS,
                connection_acquisition_timeout=CONNECT_SECONDS,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            ) as driver,
            driver.session(default_access_mode=READ_ACCESS) as session,
        ):
            yield session
    except AuthError:
        problem = f"refused the user {server.user!r}; check NEO4J_USER and NEO4J_PASSWORD"
    except Neo4jError as error:
        problem = f"{task} failed: {(error.message or str(error)).splitlines()[0]}"
    except ConfigurationError:
        problem = _NOT_BOLT
    except (DriverError, OSError, ValueError):
        problem = "no answer over Bolt; check NEO4J_URI and that the server is running"
    else:
        return
    raise CypherFixError(f"{where}: {problem}")
