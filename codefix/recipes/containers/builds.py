"""Which Dockerfile each of a repository's images is built from."""

import re
from collections.abc import Iterator
from contextlib import suppress
from posixpath import dirname

from msgspec import Struct

from codefix.recipes.actions.workflow import EXPRESSION, Workflow, action_of
from codefix.recipes.containers.compose import Compose
from codefix.recipes.containers.images import name_of
from codefix.recipes.interface import UnsureError
from codefix.recipes.snapshot import Snapshot
from codefix.recipes.yaml_source import YamlSource
from codefix.source.folders import Folder
from cypherfix_core.records.repositories import Tree


class Build(Struct, frozen=True):
    dockerfile: str
    context: Folder
    target: str


def builds_by_image(tree: Tree) -> dict[str, Build]:
    """As Compose files, Skaffold and workflows say."""
    return Snapshot.of(tree).parsed(_all_builds, ".")  # once for all manifests


def _all_builds(_: str, tree: Tree) -> dict[str, Build]:
    found: dict[str, Build] = {}
    for path in sorted(tree.paths):
        with suppress(UnsureError):  # it then ties no image to a Dockerfile
            found |= {name_of(image): build for image, build in _builds_in(path, tree)}
    return found


def _builds_in(path: str, tree: Tree) -> Iterator[tuple[str, Build]]:
    if Workflow.reads(path):
        yield from _of_workflow(Workflow(path, tree))
    elif Compose.reads(path):
        compose = Compose(path, tree)
        for service in compose.services:
            if dockerfile := compose.dockerfile_of(service):
                target = service["build"]["target"].text
                yield service["image"].text, Build(dockerfile, compose.context_of(service), target)
    elif path.endswith("skaffold.yaml"):
        for document in YamlSource(path, tree).documents:
            for one in document["build"]["artifacts"].items:
                context = Folder(tree, Folder(tree, dirname(path) or ".") / one["context"].text)
                dockerfile = context / (one["docker"]["dockerfile"].text or "Dockerfile")
                yield one["image"].text, Build(dockerfile, context, one["docker"]["target"].text)


def _of_workflow(workflow: Workflow) -> Iterator[tuple[str, Build]]:
    root = Folder(workflow.tree, ".")
    for step, job in workflow.steps.items():
        if action_of(step) == "docker/build-push-action":
            inputs = step["with"]
            tags = inputs["tags"].text
            for other in job["steps"].items:  # such as docker/metadata-action
                if f"steps.{other['id'].text}.outputs.tags" in tags:
                    tags = other["with"]["images"].text
            context = Folder(workflow.tree, root / inputs["context"].text)
            dockerfile = root / inputs["file"].text if inputs["file"] else context / "Dockerfile"
            for image in re.findall(r"[^\s,]+", EXPRESSION.sub("$", tags)):
                yield image, Build(dockerfile, context, inputs["target"].text)
