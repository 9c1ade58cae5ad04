"""Sets `allowPrivilegeEscalation: false` on Kubernetes containers that run no setuid program."""

from collections.abc import Iterator

from codefix.recipes.containers import images
from codefix.recipes.containers.builds import builds_by_image
from codefix.recipes.containers.dockerfile import Dockerfile
from codefix.recipes.containers.manifest import Manifest
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.yaml_source import Node
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_SETTING = "allowPrivilegeEscalation"


def _find(manifest: Manifest) -> Iterator[Node]:
    for container in manifest.containers:
        if container["securityContext"][_SETTING].text.lower() != "false":
            yield container


def _rewrite(manifest: Manifest, container: Node) -> Rewrite:
    context, pod = container["securityContext"], manifest.containers[container]
    if context[_SETTING]:
        raise UnsureError(f"the container asks for `{_SETTING}` itself")
    added = {one.text for one in context["capabilities"]["add"].items}
    if added or context["privileged"].text.lower() not in ("", "false"):
        raise UnsureError("the container is privileged or adds capabilities")
    if "windows" in (pod["os"].all_text + pod["nodeSelector"].all_text).lower():
        raise UnsureError("Windows has no such setting")
    images.require_no_gain(container.all_text.replace("\n", " "), "the container")
    for document in manifest.documents:  # a ConfigMap may hold its script
        images.require_no_gain(document["data"].all_text, manifest.path)
    if not images.is_official(image := container["image"].text):
        if not (build := builds_by_image(manifest.tree).get(name := images.name_of(image))):
            raise UnsureError(f"it is not known whether {name} uses setuid programs")
        dockerfile = Dockerfile(build.dockerfile, manifest.tree)
        images.require_no_gain_in_build(dockerfile, build.target, build.context)
    entry = f"{_SETTING}: false"
    return Rewrite([manifest.add_within(container, "securityContext", entry, container["image"])])


RECIPE = Rewriter(
    source=Manifest,
    weakness=Weakness.PRIVILEGE_ESCALATION,
    looks_for="container whose programs may gain privileges",
    mentions=r"(?m)^ *containers:",
    find=_find,
    rewrite=_rewrite,
    related=lambda manifest, container: [manifest.document_of(container)],
    severity=Severity.LOW,
    keeps_behaviour=False,
    summary=(
        f"Set `{_SETTING}: false`, so that setuid programs give nothing to an intruder. The "
        "container starts none; `sudo` no longer works in it."
    ),
)
