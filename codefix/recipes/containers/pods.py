"""Confines the Kubernetes containers that are shown to need no more than any process has."""

from collections.abc import Iterator

from msgspec.structs import replace

from codefix.recipes.containers import images
from codefix.recipes.containers.builds import builds_by_image
from codefix.recipes.containers.dockerfile import Dockerfile
from codefix.recipes.containers.manifest import Manifest
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.yaml_source import Node
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_ESCALATION = "allowPrivilegeEscalation"
_PROFILE = "seccompProfile"


def _may_escalate(manifest: Manifest) -> Iterator[Node]:
    for container in manifest.containers:
        if container["securityContext"][_ESCALATION].text.lower() != "false":
            yield container


def _forbid_escalation(manifest: Manifest, container: Node) -> Rewrite:
    if container["securityContext"][_ESCALATION]:
        raise UnsureError(f"the container asks for `{_ESCALATION}` itself")
    return _confined(manifest, container, f"{_ESCALATION}: false")


def _unfiltered(manifest: Manifest) -> Iterator[Node]:
    for container in manifest.containers:
        if _profile(manifest, container)["type"].text not in ("RuntimeDefault", "Localhost"):
            yield container


def _filter_calls(manifest: Manifest, container: Node) -> Rewrite:
    if _profile(manifest, container):
        raise UnsureError("the container asks to be unconfined")
    return _confined(manifest, container, f"{_PROFILE}:\n\ttype: RuntimeDefault")


def _profile(manifest: Manifest, container: Node) -> Node:
    pod = manifest.containers[container]
    return container["securityContext"][_PROFILE] or pod["securityContext"][_PROFILE]


def _confined(manifest: Manifest, container: Node, entry: str) -> Rewrite:
    context, pod = container["securityContext"], manifest.containers[container]
    is_privileged = context["privileged"].text.lower() not in ("", "false")
    if is_privileged or context["capabilities"]["add"].items:
        raise UnsureError("the container is privileged or adds capabilities")
    if "windows" in (pod["os"].all_text + pod["nodeSelector"].all_text).lower():
        raise UnsureError("Windows has no such setting")
    images.require_no_gain(container.all_text.replace("\n", " "), "the container")
    for document in manifest.documents:  # a ConfigMap may hold its script
        images.require_no_gain(document["data"].all_text, manifest.path)
    if not images.is_official(image := container["image"].text):
        if not (build := builds_by_image(manifest.tree).get(name := images.name_of(image))):
            raise UnsureError(f"it is not known what privileges {name} needs")
        dockerfile = Dockerfile(build.dockerfile, manifest.tree)
        images.require_no_gain_in_build(dockerfile, build.target, build.context)
    return Rewrite([manifest.add_within(container, "securityContext", entry, container["image"])])


PRIVILEGES = Rewriter(
    source=Manifest,
    weakness=Weakness.PRIVILEGE_ESCALATION,
    looks_for="container whose programs may gain privileges",
    mentions=r"(?m)^ *containers:",
    find=_may_escalate,
    rewrite=_forbid_escalation,
    related=lambda manifest, container: [manifest.document_of(container)],
    severity=Severity.LOW,
    keeps_behaviour=False,
    summary=(
        f"Set `{_ESCALATION}: false`, so that setuid programs give nothing to an intruder. The "
        "container starts none; `sudo` no longer works in it."
    ),
)
SECCOMP = replace(
    PRIVILEGES,
    weakness=Weakness.NO_SECCOMP,
    looks_for="container without a seccomp profile",
    find=_unfiltered,
    rewrite=_filter_calls,
    summary=(
        "Gave the container the runtime's default seccomp profile, which Docker applies to every "
        "container. It can no longer make namespaces, mount or load kernel modules."
    ),
)
