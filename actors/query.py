"""The graph's nine queries, each in an actor of its own, all at once."""

from collections.abc import Callable
from typing import Any, Self
from uuid import uuid4

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from actors.calls import Handle, explained, spawn, this_node
from actors.cluster import NAMESPACE, is_private
from cypherfix_core.records.repositories import Project
from triage.graph.queries import QUERY_NAMES, run_query
from triage.graph.sources import GraphSource

TRIAGES_AT_ONCE = 8

Rows = list[dict[str, Any]]


class QueryActor:
    def __init__(self, name: str) -> None:
        self._name = name

    def run(self, source: GraphSource, project: Project) -> Rows:
        return run_query(self._name, source, project)


class Queries:
    """The actors start in the background, so make this before the graph is ready."""

    def __init__(self) -> None:
        self._actors = {name: _actor(name) for name in QUERY_NAMES}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if is_private():  # a server's actors stay warm for the next triage
            for actor in self._actors.values():
                ray.kill(actor)

    def collect(
        self,
        source: GraphSource,
        project: Project,
        on_wait: Callable[[str], object] = lambda _: None,
    ) -> dict[str, Rows]:
        """Every query's rows. One that fails, fails them all: it must not read as no findings."""
        calls = {name: actor.run.remote(source, project) for name, actor in self._actors.items()}
        rows: dict[str, Rows] = {}
        for name, call in calls.items():
            on_wait(name)
            with explained(f"the {name} query"):
                rows[name] = ray.get(call)
        return rows


def _actor(name: str) -> Handle:
    if is_private():  # a new name, as another triage's actor may still have the last one
        own_name = f"query-{name}-{uuid4().hex[:4]}"
        return spawn(QueryActor, name, name=own_name, node_id=this_node())
    kind: Any = ray.remote(QueryActor)
    return kind.options(
        name=f"query-{name}",
        namespace=NAMESPACE,
        get_if_exists=True,
        lifetime="detached",
        num_cpus=0,
        max_concurrency=TRIAGES_AT_ONCE,
        # An export is a file on this node.
        scheduling_strategy=NodeAffinitySchedulingStrategy(this_node(), soft=False),
    ).remote(name)
