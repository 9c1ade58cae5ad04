"""Turns the user's choice of sandbox into one that is known to work here."""

import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from sandbox import remedies
from sandbox.bubblewrap import Bubblewrap
from sandbox.cgroups import usable_parents
from sandbox.folders import remove_tree
from sandbox.interface import (
    BARE,
    DEFAULT_LIMITS,
    Fittings,
    Limits,
    Sandbox,
    SandboxChoice,
    SandboxError,
)
from sandbox.toolchain import Toolchain

_TRIAL_SECONDS = 30


def choose(choice: SandboxChoice, folder: Path) -> SandboxChoice:
    """Resolves `auto`, and proves the sandbox by running a command in one below `folder`.

    The answer is `none` only when that was the choice.
    """
    if choice == SandboxChoice.NONE:
        return SandboxChoice.NONE
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _try_out(choice, Path(tempfile.mkdtemp(prefix="trial-", dir=folder)))
    except OSError as error:
        raise remedies.refusal(
            f"none could be set up in {folder} ({error})",
            "mend that or set CYPHERFIX_HOME to a folder that you can write to",
        ) from error
    return SandboxChoice.BUBBLEWRAP


def open_sandbox(
    choice: SandboxChoice,
    checkout: Path,
    toolchain: Toolchain,
    limits: Limits = DEFAULT_LIMITS,
    fittings: Fittings = BARE,
) -> AbstractContextManager[Sandbox]:
    if choice == SandboxChoice.NONE:
        raise SandboxError("`--sandbox none` runs no repository code; choose a sandbox to run it")
    if choice == SandboxChoice.DOCKER:
        raise remedies.refusal("this version has no Docker sandbox", "pass `--sandbox bubblewrap`")
    return Bubblewrap(checkout, toolchain, limits, fittings)


def limits_enforced_by() -> str:
    """What holds a sandbox to its memory and process limits here, in words."""
    parents = usable_parents()
    return f"cgroups v{parents.version}" if parents else "a watchdog"


def _try_out(choice: SandboxChoice, trial: Path) -> None:
    try:
        (checkout := trial / "checkout").mkdir()
        with open_sandbox(choice, checkout, Toolchain()) as sandbox:
            ran = sandbox.run(["touch", "proof"], seconds=_TRIAL_SECONDS)
        if not (checkout / "proof").exists():
            raise remedies.would_not_start(ran.output or f"exit status {ran.status}")
    finally:
        remove_tree(trial)
