"""Turns the user's choice of sandbox into one that is known to work here."""

import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path

from cypherfix_core.records.repositories import Repository
from sandbox.bubblewrap import remedies as bubblewrap_remedies
from sandbox.bubblewrap.backend import Bubblewrap
from sandbox.bubblewrap.cgroups import usable_parents
from sandbox.docker import DEFAULT_IMAGE, may_have_engine
from sandbox.docker import remedies as docker_remedies
from sandbox.folders import remove_tree
from sandbox.interface import (
    CHECKOUT,
    DEFAULT_LIMITS,
    NO_SETUP,
    Limits,
    Network,
    Sandbox,
    SandboxChoice,
    SandboxError,
    SandboxSetup,
    refusal,
)
from sandbox.toolchain import PROGRAM_NAMES, Toolchain, find_toolchain

_BackEnd = Callable[[Path, Toolchain, Limits, SandboxSetup], AbstractContextManager[Sandbox]]

_TRIAL_SECONDS = 30
_ANY_REPOSITORY = Repository(name="", url="")


def choose(
    choice: SandboxChoice, folder: Path, repositories: Collection[Repository] = ()
) -> SandboxChoice:
    """Tests each sandbox that these repositories get, by running a command below `folder`.

    The answer is `auto` only when they get different ones, and `none` only by choice.
    """
    if choice == SandboxChoice.NONE:
        return SandboxChoice.NONE
    by_need = {(one.image, one.runtime): one for one in repositories or [_ANY_REPOSITORY]}
    chosen = set()
    for repository in by_need.values():
        if image := _image_for(choice, repository):
            _ready_engine()
        chosen.add(back_end := SandboxChoice.DOCKER if image else SandboxChoice.BUBBLEWRAP)
        _try_out(back_end, image or Toolchain(), folder)
    return chosen.pop() if len(chosen) == 1 else SandboxChoice.AUTO


def toolchain_for(choice: SandboxChoice, repository: Repository = _ANY_REPOSITORY) -> Toolchain:
    """Returns the repository's image under Docker, and otherwise the host's tools."""
    venv = Path(repository.venv) if repository.venv else None
    return _image_for(choice, repository) or find_toolchain(venv)


def open_sandbox(
    choice: SandboxChoice,
    checkout: Path,
    toolchain: Toolchain,
    limits: Limits = DEFAULT_LIMITS,
    setup: SandboxSetup = NO_SETUP,
) -> AbstractContextManager[Sandbox]:
    back_end = _back_end(choice, toolchain)
    if setup.network == Network():
        return back_end(checkout, toolchain, limits, setup)
    from sandbox.network.wrapper import connected

    with_setup = partial(back_end, checkout, toolchain.without_caches(), limits)
    return connected(with_setup, checkout, setup)


def limits_enforced_by(choice: SandboxChoice = SandboxChoice.BUBBLEWRAP) -> str:
    """What holds a sandbox to its memory and process limits here, in words."""
    if choice == SandboxChoice.DOCKER:
        return "the engine's cgroups"
    parents = usable_parents()
    return f"cgroups v{parents.version}" if parents else "a watchdog"


def programs_in_sandbox(choice: SandboxChoice, folder: Path) -> list[str]:
    """Those of the usual compilers and interpreters that commands will find."""
    toolchain = toolchain_for(choice)
    if not toolchain.image:
        return list(toolchain.programs)
    script = 'for name; do command -v "$name" >/dev/null && echo "$name"; done'
    with _trial(choice, toolchain, folder) as sandbox:
        return sandbox.run(["/bin/sh", "-c", script, "sh", *PROGRAM_NAMES]).output.split()


def _image_for(choice: SandboxChoice, repository: Repository) -> Toolchain | None:
    """None for the host's tools. A repository that names an image or a runtime never gets them."""
    if choice == SandboxChoice.NONE:
        return None
    if choice == SandboxChoice.BUBBLEWRAP:
        for setting, value in (("runtime", repository.runtime), ("image", repository.image)):
            if value:
                raise docker_remedies.only_in_docker(repository.name, setting, value)
        return None
    if choice == SandboxChoice.DOCKER or repository.image or repository.runtime:
        return _image(repository)
    if may_have_engine():
        with suppress(SandboxError):
            return _image(repository)
    return None


def _image(repository: Repository) -> Toolchain:
    from sandbox.docker.engine import find_image

    return find_image(repository.image or DEFAULT_IMAGE, repository.runtime)


def _ready_engine() -> None:
    from sandbox.docker.engine import check_capabilities, connected, translated_errors
    from sandbox.docker.reaper import reap

    with connected() as api, translated_errors():
        check_capabilities(api)
        reap(api)


def _back_end(choice: SandboxChoice, toolchain: Toolchain) -> _BackEnd:
    if choice == SandboxChoice.NONE:
        raise SandboxError("`--sandbox none` runs no repository code; choose a sandbox to run it")
    if choice == (SandboxChoice.BUBBLEWRAP if toolchain.image else SandboxChoice.DOCKER):
        raise ValueError(f"this toolchain is not one for {choice}")
    if not toolchain.image:
        return Bubblewrap
    from sandbox.docker.backend import Docker

    return Docker


def _try_out(choice: SandboxChoice, toolchain: Toolchain, folder: Path) -> None:
    with _trial(choice, toolchain, folder) as sandbox:
        ran = sandbox.run(["/bin/sh", "-c", "echo >proof"], seconds=_TRIAL_SECONDS)
        if not sandbox.collect(CHECKOUT / "proof"):
            complaint = ran.output or f"exit status {ran.status}"
            if toolchain.image:
                raise docker_remedies.would_not_run(complaint)
            raise bubblewrap_remedies.would_not_start(complaint)


@contextmanager
def _trial(choice: SandboxChoice, toolchain: Toolchain, folder: Path) -> Iterator[Sandbox]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        trial = Path(tempfile.mkdtemp(prefix="trial-", dir=folder))
        try:
            (checkout := trial / "checkout").mkdir()
            with open_sandbox(choice, checkout, toolchain) as sandbox:
                yield sandbox
        finally:
            remove_tree(trial)
    except OSError as error:
        raise refusal(
            f"none could be set up in {folder} ({error})",
            "mend that or set CYPHERFIX_HOME to a folder that you can write to",
        ) from error
