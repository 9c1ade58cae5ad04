"""The parts of an attack: a harness that is ready to run, payloads, and what a run shows."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from msgspec import Struct

from sandbox.interface import SCRATCH, Sandbox

# Made anew for every run. The root lies deep in it, so that a file written a few folders up shows.
RUN_FOLDER = SCRATCH / "cypherfix-run"
OUTSIDE = RUN_FOLDER / "srv" / "app" / "data"
ROOT = OUTSIDE / "root"
ORDINARY_FILE = ROOT / "ordinary.txt"
ORDINARY_TEXT = "An ordinary file.\n"


class Scene(Struct, frozen=True):
    """What payloads are built from. It is the same on the base and on the change."""

    ordinary: tuple[str, ...]  # the harness's ordinary inputs
    mark: str  # random lower-case letters
    canary: str  # random too, and the text of `canary_file`. No payload may hold it
    port: int  # of the sandbox's own HTTP listener, on every loopback address

    @property
    def canary_file(self) -> PurePosixPath:
        return OUTSIDE / f"canary-{self.mark}.txt"

    @property
    def marker_file(self) -> PurePosixPath:
        """It does not exist until a payload makes it."""
        return OUTSIDE / f"marker-{self.mark}"


class Observation(Struct, frozen=True):
    """What came of one run of a harness. It is not yet masked."""

    status: int = 0
    stdout: str = ""
    stderr: str = ""
    seconds: float = 0.0  # of processor time, so that a busy machine does not add to it
    timed_out: bool = False
    written: tuple[str, ...] = ()  # files made, changed or removed in `RUN_FOLDER`, outside `ROOT`
    requests: tuple[str, ...] = ()  # the first line of each that the listener got
    control: "Observation | None" = None  # the run of the payload's control, on the same tree

    @property
    def refused(self) -> bool:
        return bool(self.status or self.timed_out)

    @property
    def printed(self) -> str:
        """Both streams, since logs often go to the second. A refusal has printed nothing."""
        return "" if self.refused else f"{self.stdout}\n{self.stderr}"


class Payload(Struct, frozen=True):
    data: bytes  # the content of the input file
    # Is given the payload's run, and the runs of the ordinary inputs on the same tree.
    worked: Callable[[Observation, Sequence[Observation]], bool]
    label: str = ""  # shown in place of data that is long or not text
    files: dict[PurePosixPath, bytes] = {}  # put in `RUN_FOLDER` for its run, beside the canary
    control: bytes | None = None  # a nearly equal input, run next, for `worked` to compare with
    is_timed: bool = False  # it has worked only if it works again, and then no other need run


class Oracle(Struct, frozen=True):
    """Knows one weakness, and nothing of the harness's language."""

    name: str  # "SQL injection"
    advice: str  # to whoever writes the harness
    payloads: Callable[[Scene], Sequence[Payload]]
    uses_listener: bool = False


class Program(Struct, frozen=True):
    """A harness that is compiled, in a sandbox with the project's installs."""

    sandbox: Sandbox
    command: tuple[str, ...]  # runs it once
    cwd: str = "."  # the project's root, below the checkout
    env: dict[str, str] = {}
    missing: tuple[str, ...] = ()  # why each install that it lacks failed; it may run all the same


class Reproduction(Struct, frozen=True):
    """What a harness shows on the base: `reproduce(harness, findings, workspace)`. It is masked."""

    tried: int = 0  # how many payloads ran
    worked: tuple[str, ...] = ()  # those that worked, as people see them
    reached: tuple[str, ...] = ()  # the ids of the findings whose places they reached
    missed: tuple[str, ...] = ()  # and of the other findings
    problem: str = ""  # why the harness can verify no change, in one line
    output: str = ""  # what was printed: for the problem, else for the ordinary inputs

    @property
    def reproduces(self) -> bool | None:
        """None if no payload ran, which says nothing about the finding."""
        return bool(self.reached) if self.tried else None

    @property
    def summary(self) -> str:
        return self.problem or f"{len(self.worked)} of {self.tried} payloads worked"
