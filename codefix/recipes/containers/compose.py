"""A Compose file, and the Dockerfiles that its services are built from."""

import re
from collections.abc import Iterator
from posixpath import dirname

from codefix.recipes.snapshot import Snapshot
from codefix.recipes.yaml_source import Node, YamlSource
from codefix.source.folders import Folder
from cypherfix_core.records.repositories import Tree

_PATH = re.compile(r"(compose|(^|/)(docker-)?stack)[^/]*\.ya?ml$")


class Compose(YamlSource):
    @classmethod
    def reads(cls, path: str) -> bool:
        return bool(_PATH.search(path))

    @property
    def services(self) -> list[Node]:
        return list(self.root["services"].entries.values())

    def context_of(self, service: Node) -> Folder:
        build, here = service["build"], Folder(self.tree, dirname(self.path) or ".")
        return Folder(self.tree, here / (build.text or build["context"].text or "."))

    def dockerfile_of(self, service: Node) -> str:
        """Its path in the repository, or nothing for a service that is not built."""
        name = service["build"]["dockerfile"].text or "Dockerfile"
        return self.context_of(service) / name if service["build"] else ""


def all_services(tree: Tree) -> Iterator[tuple[Compose, Node]]:
    snapshot = Snapshot.of(tree)
    for path in snapshot.matching("services", Compose.reads):
        compose = snapshot.parsed(Compose, path)
        yield from ((compose, service) for service in compose.services)
