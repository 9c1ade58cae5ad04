"""What every language of harnesses offers, and what it is given to work with."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from msgspec import Struct

from codefix.gate.interface import Failure
from codefix.packages.interface import Manifests
from codefix.source.folders import Folder
from cypherfix_core.masking import mask
from cypherfix_core.records.changes import Harness
from cypherfix_core.records.findings import fingerprint
from sandbox.folders import write_below
from sandbox.interface import CHECKOUT, SCRATCH, CommandResult, Sandbox

FOLDER = SCRATCH / "cypherfix-harness"

_KEPT_CHARACTERS = 4000
_COLOR = re.compile(r"\x1b\[[\d;]*m")
# From the most telling kind of line to the least.
_COMPILER_LINES = (
    re.compile(r"^(?!.*warning)\S.*\.(?:go|java|[cm]?[jt]sx?):\[?\d+.*[:\]] \S.*$", re.MULTILINE),
    re.compile(r"^.*error\b.*$", re.IGNORECASE | re.MULTILINE),
    re.compile(r"^.*\S.*$", re.MULTILINE),
)


class BuildError(Exception):
    def __init__(self, reason: str, output: str = "") -> None:
        self.failure = Failure(mask(reason), output)


class Project(Struct, frozen=True):
    """A harness, and the part of a repository that it is for."""

    harness: Harness
    root: Folder
    reported: str | None  # the file that the harness is about, relative to the repository's root

    @property
    def inside(self) -> PurePosixPath:
        """The root, as a sandbox sees it."""
        return CHECKOUT / self.root.path

    @property
    def stem(self) -> str:
        """A name for the harness that no file or module of the project has."""
        return f"harness_{fingerprint(self.harness.source)}"


class Build:
    """Compiles in a sandbox, from the project's root. The harness later runs with its `env`."""

    def __init__(self, project: Project, sandbox: Sandbox) -> None:
        self.project = project
        self.sandbox = sandbox
        self.env: dict[str, str] = {}

    def write(self, name: str, text: str) -> str:
        """Writes a file outside the checkout, and returns its path in the sandbox."""
        path = FOLDER / name
        write_below(self.sandbox.scratch, path.relative_to(SCRATCH), text.encode(errors="replace"))
        return str(path)

    def place(self, suffix: str, source: str, *check: str) -> CommandResult:
        """Puts the harness in the project's root, and runs the command `check` on that file."""
        name = self.project.stem + suffix
        line = 'rm -rf "$0" && cp "$1" "$0" && chmod +x "$0" && shift && exec "$@" "$0"'
        return self.attempt("sh", "-c", line, name, self.write(name, source), *check)

    def attempt(self, *command: str) -> CommandResult:
        return self.sandbox.run(command, cwd=self.project.root.path, env=self.env)

    def fetched(self, name: str) -> str:
        """The path of a file that one of the language's `tools` left in its `bin`, or nothing."""
        line = 'IFS=:; for bin in $PATH; do [ -e "$bin/$0" ] && exec readlink -f "$bin/$0"; done'
        return self.attempt("sh", "-c", line, name).output.strip()

    def require(self, ran: CommandResult, subject: str = "the harness") -> None:
        """Raises `BuildError`, with the compiler's own line, if a command failed."""
        if not ran.failed:
            return
        name = PurePosixPath(self.project.harness.name).name
        output = _COLOR.sub("", ran.output[: 25 * _KEPT_CHARACTERS])
        output = re.sub(
            rf"(?<![^\s\"])[^\s\"]*{self.project.stem}(_test)?\.\w+", lambda _: name, output
        )
        output = mask(output.replace(f"{CHECKOUT}/", ""))[:_KEPT_CHARACTERS]
        if ran.exceeded:
            cause = f"it passed the sandbox's {ran.exceeded} limit"
        else:
            lines = (found[0] for kind in _COMPILER_LINES if (found := kind.search(output)))
            cause = next(lines, f"exit status {ran.status}").strip()[:300]
        raise BuildError(f"{subject} does not compile: {cause}", output)


class Language(Struct, frozen=True):
    suffixes: tuple[str, ...]  # of its harnesses
    # Compiles the harness, and returns the command that runs it.
    compile: Callable[[Build], tuple[str, ...]]
    sources: tuple[str, ...] = ()  # the languages of its projects' files, as `language_of` has them
    manifests: tuple[str, ...] = ()  # the files that mark a project's root
    # Makes the project's code usable, also by a harness in another language that starts it.
    prepare: Callable[[Build], None] = lambda build: None
    tools: Callable[[Project], Sequence[Manifests]] = lambda project: ()  # for the engine to fetch
    advice: str = ""  # what a harness's author cannot guess
