"""Runs an image as a user that is not root, where all that it does is known to allow that."""

import re
from collections.abc import Iterator

from codefix.recipes.containers import images
from codefix.recipes.containers.compose import all_services
from codefix.recipes.containers.dockerfile import Dockerfile, Instruction, Stage
from codefix.recipes.containers.programs import require_no_need_of_root
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.snapshot import Snapshot
from codefix.recipes.splicing import Splice
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

FIRST_OPEN_PORT = 1024

_ROOT = re.compile(r"(root|0)(:.*)?")
_ONLY_FOR_ROOT = re.compile(
    r"/root\b|~/|\$\{?HOME|--user\b|\bumask\b|\bchmod[ =]+(-\w+ +)*(0?\d\d0\b|[goa]+-|u\+)"
    r"|\b(poetry|pipx|pdm|uv|nvm|corepack|rustup|playwright|puppeteer|mkdir|touch|chown)\b"
    r"|^(VOLUME|ONBUILD)",
    re.MULTILINE,
)
_RUN_DIFFERENTLY = (
    "volumes",
    "secrets",
    "devices",
    "command",
    "entrypoint",
    "cap_add",
    "privileged",
    "network_mode",
)


def _find(dockerfile: Dockerfile) -> Iterator[Instruction]:
    """The instruction that starts the program, or else the `FROM`."""
    if any(one.name == "FROM" for one in dockerfile.instructions):
        stage = dockerfile.stage()
        user = stage.last("USER")
        if _ROOT.fullmatch(user.text) if user else "nonroot" not in stage.image:
            yield next((one for one in stage.own[::-1] if _starts(one)), stage.own[0])


def _starts(instruction: Instruction) -> bool:
    return instruction.name in ("CMD", "ENTRYPOINT")


def _related(dockerfile: Dockerfile, _: Instruction) -> list[Instruction]:
    """Scanners point at the file's top or at the last stage. An earlier stage is another image."""
    return [Instruction("", "", 0, 0, 1), dockerfile.instructions[0], *dockerfile.stage().own]


def _rewrite(dockerfile: Dockerfile, start: Instruction) -> Rewrite:
    stage = dockerfile.stage()
    if stage.last("USER"):
        raise UnsureError("the Dockerfile chooses root itself")
    user = _user_of(stage.image)
    if not _starts(start):
        raise UnsureError("its last stage does not say what it runs")
    # Below every step of the build, which still runs as root.
    first = stage.own.index(start)
    while _starts(stage.own[first - 1]):
        first -= 1
    if any(one.name in ("RUN", "WORKDIR") for one in stage.own[first:]):
        raise UnsureError("the build goes on after the command is given")
    at = stage.own[first].start
    comments = re.search(r"(^#.*\n)*\Z", dockerfile.text[max(at - 2000, 0) : at], re.MULTILINE)
    at -= len(comments[0]) if comments else 0
    splice = Splice(at, at, f"USER {user}{dockerfile.newline}")
    try:
        _require_no_need_of_root(dockerfile, stage)
    except UnsureError as reason:
        return Rewrite([splice], doubt=str(reason))
    return Rewrite([splice])


def _user_of(image: str) -> str:
    """One that the image has. By number where that is fixed, as Kubernetes checks only numbers."""
    name = images.name_of(image)
    if not images.RUNTIMES.fullmatch(name) or "onbuild" in image or "windows" in image:
        raise UnsureError(f"it is not known which users {name} has, or what it starts as root")
    return "node" if name == "node" else "65532:65532" if "distroless" in name else "65534:65534"


def _require_no_need_of_root(dockerfile: Dockerfile, stage: Stage) -> None:
    steps = re.sub(r"--mount=\S+", "", stage.text)
    if workdir := stage.last("WORKDIR"):  # many make it by hand
        steps = re.sub(rf"mkdir( -p)? {re.escape(workdir.text)}/?(?!\S)", "", steps)
    if found := _ONLY_FOR_ROOT.search(steps):
        raise UnsureError(f"it has `{found[0]}`, so it may use files that only root can")
    context, ports = dockerfile.folder, [word for one in stage.all("EXPOSE") for word in one.words]
    for compose, service in all_services(dockerfile.tree):
        if compose.dockerfile_of(service) == dockerfile.path:
            context = compose.context_of(service)
            ports += ((one["target"] or one).text for one in service["ports"].items)
            if setting := next(filter(service.__getitem__, _RUN_DIFFERENTLY), ""):
                raise UnsureError(f"{compose.path} gives it `{setting}`, which may need root")
    numbers = [stage.expanded(one).rpartition(":")[2].partition("/")[0] for one in ports]
    if not numbers or not all(one.isdecimal() and int(one) >= FIRST_OPEN_PORT for one in numbers):
        raise UnsureError(f"nothing shows that it listens only on ports from {FIRST_OPEN_PORT}")
    if paths := Snapshot.of(dockerfile.tree).matching("volumeMounts:", (".yml", ".yaml")):
        raise UnsureError(f"{paths[0]} mounts volumes, which may belong to root")
    require_no_need_of_root(stage, context)


RECIPE = Rewriter(
    source=Dockerfile,
    weakness=Weakness.ROOT_USER,
    looks_for="last stage that runs as root",
    find=_find,
    rewrite=_rewrite,
    related=_related,
    severity=Severity.LOW,
    keeps_behaviour=False,
    summary=(
        "Ran the container as a user that is not root. It listens on no privileged port, and "
        "neither its code nor its known dependencies write files. The image was not built or run: "
        "check any volume that is mounted from outside this repository."
    ),
)
