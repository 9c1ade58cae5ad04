"""Adds `no-new-privileges` to Compose services that run no setuid program."""

import re
from collections.abc import Iterator
from posixpath import basename, dirname

from codefix.recipes.containers import images
from codefix.recipes.containers.compose import Compose
from codefix.recipes.containers.dockerfile import Dockerfile
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.yaml_source import Node
from codefix.source.folders import Folder
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_OPTION = "no-new-privileges:true"


def _find(compose: Compose) -> Iterator[Node]:
    for service in compose.services:
        if _is_whole(service) and "no-new-privileges" not in service["security_opt"].all_text:
            yield service


def _is_whole(service: Node) -> bool:
    """Otherwise it only adds to a service of another file."""
    return bool(service["image"] or service["build"])


def _rewrite(compose: Compose, service: Node) -> Rewrite:
    if "stack" in basename(compose.path):
        raise UnsureError("`docker stack` may ignore `security_opt`")
    if special := next(filter(service.__getitem__, ("privileged", "cap_add", "extends")), ""):
        raise UnsureError(f"the service has `{special}`, so it may need to gain privileges")
    commands = [service[name].all_text for name in ("command", "entrypoint", "healthcheck")]
    images.require_no_gain(" ".join(commands).replace("\n", " "), "the service")
    here = Folder(compose.tree, dirname(compose.path) or ".")
    for mount in re.findall(r"^\.[^:\n]*", service["volumes"].all_text, re.MULTILINE):
        images.require_no_gain_in_files(here, mount, " ".join([mount, *commands]))
    if path := compose.dockerfile_of(service):
        target, context = service["build"]["target"].text, compose.context_of(service)
        images.require_no_gain_in_build(Dockerfile(path, compose.tree), target, context)
    elif not images.is_official(image := service["image"].text):
        raise UnsureError(f"it is not known whether {images.name_of(image)} uses setuid programs")
    _require_no_other_file(compose, service)
    if options := service["security_opt"]:
        return Rewrite([compose.add_item(options, _OPTION)])
    return Rewrite([compose.add_entry(service, f"security_opt:\n\t- {_OPTION}")])


def _require_no_other_file(compose: Compose, service: Node) -> None:
    """Compose refuses a list with one option twice, so of files that it may merge, one gets it."""
    name = service.key.text if service.key else ""
    for other in compose.others(re.escape(name)):
        same = other.root["services"][name]
        if same and dirname(other.path) == dirname(compose.path):
            is_first = (len(other.path), other.path) < (len(compose.path), compose.path)
            if "no-new-privileges" in same["security_opt"].all_text or (
                is_first and _is_whole(same)
            ):
                raise UnsureError(f"this file may be merged with {other.path}; set it only there")


RECIPE = Rewriter(
    source=Compose,
    weakness=Weakness.PRIVILEGE_ESCALATION,
    looks_for="service whose programs may gain privileges",
    mentions="services",
    find=_find,
    rewrite=_rewrite,
    severity=Severity.LOW,
    keeps_behaviour=False,
    summary=(
        "Set `no-new-privileges`, so that setuid programs give nothing to an intruder. The "
        "service starts none; `sudo` no longer works in its container."
    ),
)
