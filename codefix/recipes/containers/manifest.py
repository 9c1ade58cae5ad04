"""A file of Kubernetes objects."""

import re
from functools import cached_property

from codefix.recipes.containers.compose import Compose
from codefix.recipes.yaml_source import Node, YamlSource

_WORKLOAD = re.compile(
    r"(Cron)?Job|(Daemon|Replica|Stateful)Set|Deployment(Config)?|Pod|ReplicationController|Rollout"
)


class Manifest(YamlSource):
    @classmethod
    def reads(cls, path: str) -> bool:
        return super().reads(path) and not Compose.reads(path)

    @cached_property
    def containers(self) -> dict[Node, Node]:
        """Each with its pod's `spec`. One without an image is only a patch to another."""
        found: dict[Node, Node] = {}
        for document in self.documents:
            if _WORKLOAD.fullmatch(document["kind"].text):
                workload = document["spec"]["jobTemplate"] or document
                pod = (workload["spec"]["template"] or workload)["spec"]
                listed = (*pod["initContainers"].items, *pod["containers"].items)
                found |= {container: pod for container in listed if container["image"]}
        return found

    def document_of(self, node: Node) -> Node:
        return next(one for one in reversed(self.documents) if one.start <= node.start)
