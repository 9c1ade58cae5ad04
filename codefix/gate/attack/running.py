"""Runs a harness on many inputs in one sandbox command, and observes each run."""

import math
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from codefix.gate.attack.interface import (
    ORDINARY_FILE,
    ORDINARY_TEXT,
    ROOT,
    RUN_FOLDER,
    Observation,
    Payload,
    Program,
    Scene,
)
from sandbox.folders import write_below
from sandbox.interface import CHECKOUT, SCRATCH, CommandResult

# Where traces and the listener leave word of a run.
SEEN = SCRATCH / "cypherfix-seen"
TRACE_TEXT = re.compile(r"cypherfix(reached\d+)x")  # a template's trace, which is printed

FIRST_SECONDS = 90  # for an ordinary input, before it is known how long one takes
# Later runs get this long, plus this many times what an ordinary one took.
GRACE_SECONDS, GRACE_CPU_SECONDS, SLOWDOWN = 6, 2, 4
TIMED_CPU_SECONDS = 0.5  # the grace of a run that is timed: by then it has shown that it is slow
BUSY = 20  # a run that is timed may wait this many times as long as it computes

_SCRIPTS = Path(__file__).with_name("scripts")
_OWN = SCRATCH / "cypherfix-attack"
RERUN = _OWN / "rerun.sh"
_INPUT = SCRATCH / "cypherfix-input" / "input"
_KILLED = (128 + 9, 128 + 24)  # by either time limit
_TIME = re.compile(rb"(\d+)m *([\d.]+)s")


class Input(Struct, frozen=True):
    data: bytes
    files: dict[PurePosixPath, bytes] = {}


class Trial(Struct, frozen=True):
    """One input's run."""

    seen: Observation
    traces: frozenset[str] = frozenset()  # those that it passed
    lost: str = ""  # why what came of it is not known
    sent: bytes = b""


class HarnessRunner:
    """Every run starts from the same checkout. Call `run_ordinary` first: it sets the limits."""

    def __init__(self, program: Program, scene: Scene, *, listens: bool) -> None:
        self._program = program
        self._scene = scene
        self._port = scene.port if listens else 0
        self._seconds = self._cpu_seconds = self._timed_cpu_seconds = FIRST_SECONDS
        self.ordinary = [Input(text.encode(errors="replace")) for text in scene.ordinary]
        for script in _SCRIPTS.glob("*.*"):
            self._write(_OWN / script.name, script.read_bytes())

    def run_ordinary(self) -> list[Trial]:
        trials, ran = self._run(self.ordinary, FIRST_SECONDS, self._cpu_seconds)
        cpu_seconds = max((trial.seen.seconds for trial in trials), default=0)
        self._seconds = math.ceil(GRACE_SECONDS + SLOWDOWN * ran.seconds / max(len(trials), 1))
        self._cpu_seconds = math.ceil(GRACE_CPU_SECONDS + SLOWDOWN * cpu_seconds)
        self._timed_cpu_seconds = math.ceil(TIMED_CPU_SECONDS + SLOWDOWN * cpu_seconds)
        return trials

    def run(self, inputs: Sequence[Input], *, is_timed: bool = False) -> list[Trial]:
        seconds = max(self._seconds, BUSY * self._cpu_seconds if is_timed else 0)
        cpu_seconds = self._timed_cpu_seconds if is_timed else self._cpu_seconds
        return self._run(inputs, seconds, cpu_seconds)[0] if inputs else []

    def attack(self, payloads: Sequence[Payload]) -> list[Trial]:
        inputs = (Input(d, p.files) for p in payloads for d in (p.data, p.control) if d is not None)
        runs = iter(self.run(list(inputs), is_timed=any(p.is_timed for p in payloads)))
        trials = []
        for payload in payloads:
            trial = next(runs)
            if payload.control is not None:
                control = next(runs)
                seen = replace(trial.seen, control=control.seen)
                trial = replace(trial, seen=seen, lost=trial.lost or control.lost)
            trials.append(trial)
        return trials

    def _run(
        self, inputs: Sequence[Input], seconds: int, cpu_seconds: int
    ) -> tuple[list[Trial], CommandResult]:
        program = self._program
        folder = Path(tempfile.mkdtemp(prefix="cypherfix-jobs-", dir=program.sandbox.scratch))
        jobs = [SCRATCH / folder.name / str(number) for number in range(len(inputs))]
        for job, one in zip(jobs, inputs, strict=True):
            for path, content in self._files(one).items():
                self._write(_in_job(job, path), content)
        arguments = (SCRATCH / folder.name, CHECKOUT, seconds, cpu_seconds, self._port)
        ran = program.sandbox.run(
            ["sh", str(_OWN / "run.sh"), *map(str, arguments), *program.command],
            cwd=program.cwd,
            env=program.env | {"ATTACK_INPUT": str(_INPUT), "ATTACK_ROOT": str(ROOT)},
            seconds=FIRST_SECONDS + seconds * len(inputs),
        )
        return [self._read(job, one, ran) for job, one in zip(jobs, inputs, strict=True)], ran

    def _files(self, one: Input) -> dict[PurePosixPath, bytes]:
        return {
            _INPUT: one.data,
            SEEN / "requests": b"",
            ORDINARY_FILE: ORDINARY_TEXT.encode(),
            self._scene.canary_file: self._scene.canary.encode(),
            **one.files,
        }

    def _read(self, job: PurePosixPath, one: Input, ran: CommandResult) -> Trial:
        collect = self._program.sandbox.collect
        ending = (collect(job / "ending") or b"").splitlines()
        stdout, stderr = collect(job / "stdout"), collect(job / "stderr")
        if len(ending) != 3 or not ending[0].isdigit():
            limit = f"the sandbox stopped at its {ran.exceeded} limit"
            return Trial(Observation(1), lost=limit if ran.exceeded else ran.output.strip() or "?")
        status = int(ending[0])
        streams = [(stream or b"").decode(errors="replace") for stream in (stdout, stderr)]
        requests = collect(_in_job(job, SEEN / "requests")) or b""
        seen = Observation(
            status,
            TRACE_TEXT.sub("", streams[0]),
            TRACE_TEXT.sub("", streams[1]),
            sum(60 * int(m) + float(s) for m, s in _TIME.findall(ending[2])),
            status in _KILLED,
            self._written(job, one),
            tuple(requests.decode(errors="replace").splitlines()),
        )
        traces = {path.name for path in self._listing(job, SEEN)}
        traces.update(TRACE_TEXT.findall("".join(streams)))
        lost = "it printed too much to read" if stdout is None or stderr is None else ""
        return Trial(seen, frozenset(traces), lost, one.data)

    def _written(self, job: PurePosixPath, one: Input) -> tuple[str, ...]:
        planted = {p: data for p, data in self._files(one).items() if p.is_relative_to(RUN_FOLDER)}
        collect = self._program.sandbox.collect
        folders = {folder for path in planted for folder in path.parents}
        made = set(self._listing(job, RUN_FOLDER)) - planted.keys() - folders
        changed = {path for path, data in planted.items() if collect(_in_job(job, path)) != data}
        return tuple(sorted(str(path) for path in made | changed if not path.is_relative_to(ROOT)))

    def _listing(self, job: PurePosixPath, folder: PurePosixPath) -> Iterator[PurePosixPath]:
        """What a run left in one of its folders, but not in the root. No link is followed."""
        top = self._program.sandbox.scratch.resolve() / _in_job(job, folder).relative_to(SCRATCH)
        if os.path.realpath(top) != str(top):
            return
        for parent, folders, files in os.walk(top):
            inside = folder / Path(parent).relative_to(top)
            yield from (inside / name for name in (*folders, *files))
            if len(inside.parts) >= len(ROOT.parts):
                folders.clear()

    def _write(self, path: PurePosixPath, content: bytes) -> None:
        write_below(self._program.sandbox.scratch, path.relative_to(SCRATCH), content)


def _in_job(job: PurePosixPath, path: PurePosixPath) -> PurePosixPath:
    """Where a run's file is kept before and after the run."""
    return job / path.relative_to(SCRATCH)
