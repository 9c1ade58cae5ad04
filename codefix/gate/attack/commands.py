"""Finds out whether the shell command behind an injection does its job in the sandbox.

Payloads work even where its program is missing. Ordinary inputs then print the same before and
after any change, since nothing came of them.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from codefix.gate.attack.interface import Scene
from codefix.gate.attack.oracles import shell
from codefix.gate.attack.oracles.fields import Field, fields
from codefix.gate.attack.running import RERUN, HarnessRunner, Input, Trial
from cypherfix_core.prose import listed

_NOT_FOUND = re.compile(r"sh: (?:(?:line )?\d+: )?(?:\S*/)?([\w.+-]+): (?:command )?not found")
_MISSING = "missing-"
_SO = "so ordinary inputs cannot show that the change keeps its behaviour"


def command_problem(
    runner: HarnessRunner, scene: Scene, worked: Collection[bytes], ordinary: Sequence[Trial]
) -> str | None:
    """`worked` are the shell payloads that did. Why the ordinary runs show nothing, if so."""
    probes = list(_probes(scene, worked))
    left = _rerun(runner, probes)
    names = (name for one in left for name in one)
    missing = {name.removeprefix(_MISSING) for name in names if name.startswith(_MISSING)}
    missing.update(name for trial in ordinary for name in _NOT_FOUND.findall(trial.seen.printed))
    if missing:
        return (
            f"the code runs {listed(sorted(missing))}, which the sandbox lacks, {_SO}; "
            "install it there or, if it is found on PATH, let the harness stand in for it"
        )
    exact = [(end, one) for (_, end), one in zip(probes, left, strict=True) if _is_exact(end)]
    if not exact or not all("failed" in one for _, one in exact):
        return None
    # Payloads are built around only the first ordinary input of each kind.
    others = (
        field for text in scene.ordinary[1:] for field in fields(replace(scene, ordinary=(text,)))
    )
    if any("succeeded" in one for one in _rerun(runner, [(f, exact[0][0]) for f in others])):
        return None
    return (
        f"the code's shell command fails in the sandbox for every ordinary input, {_SO}; "
        "give one for which it succeeds, or let the harness stand in for its program"
    )


def _probes(scene: Scene, worked: Collection[bytes]) -> Iterator[tuple[Field, str]]:
    """For each field, the ending of a payload that worked, made to call the script."""
    pairs = zip(shell.endings(scene), shell.endings(scene, str(RERUN)), strict=True)
    forms = sorted(
        (pair for pair in pairs if pair[0] != pair[1]), key=lambda p: not _is_exact(p[1])
    )
    for field in fields(scene):
        usable = (new for old, new in forms if field.holding(field.value + old) in worked)
        if ending := next(usable, None):
            yield field, ending


def _is_exact(ending: str) -> bool:
    """Whether the command is still just the ordinary one, as it is with an empty substitution."""
    return ending.startswith(("$(", "'$(", "`"))


def _rerun(runner: HarnessRunner, probes: Sequence[tuple[Field, str]]) -> list[set[str]]:
    """The names of the files that the script leaves in each run."""
    trials = runner.run([Input(field.holding(field.value + ending)) for field, ending in probes])
    return [{PurePosixPath(path).name for path in trial.seen.written} for trial in trials]
