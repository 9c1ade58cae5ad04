"""Fetches uv and Poetry, and runs them so that no package's build script runs while resolving."""

import re
from collections.abc import Sequence

from msgspec import Struct

from codefix.packages.interface import PackageError, Prefetch, Workdir, failure
from codefix.packages.python.options import needs_of
from sandbox.interface import CHECKOUT, SCRATCH, CommandResult

FETCH_UV = """
python3 -m pip --version || { python3 -m venv /tmp/pip && PATH="/tmp/pip/bin:$PATH"; }
python3 -m pip install --quiet --no-cache-dir --no-compile --only-binary :all: \
  --target "$STORE" 'uv>=0.13.15,<0.14'
"""
UV_CACHE = SCRATCH / "uv"
UV_ENV = {
    "UV_CACHE_DIR": str(UV_CACHE),
    "UV_PYTHON_DOWNLOADS": "never",
    "UV_LINK_MODE": "copy",
    "NO_COLOR": "1",
    "COLUMNS": "999",
}

# uv's own --no-build passes silently over each release without a wheel for this Python, so the
# version chosen would not be the lowest. Instead, builds get a Python that only answers uv's
# questions about itself, which come with -I. Metadata that is written out can still be read.
_MAKE_IDLE_PYTHON = """
test -d "$1" && exit
uv venv --quiet --no-config --no-project --python python3 "$1"
cd "$1"/lib/*/site-packages
echo 'import os, sys; sys.flags.isolated or os._exit(1)' > idle.pth
"""
_UNBUILT = re.compile(
    r"Failed to (?:(?:download and )?build |generate package metadata for )`([\w.-]+)(?:==([^`]+))?"
)
_NO_WHEEL = re.compile(r"Distribution `([\w.-]+)==(\S+) @ [^`]+` can't be installed .*`--no-build`")


class UnsatisfiableError(PackageError):
    """No versions satisfy all that was asked for."""


class NeedsBuild(Struct, frozen=True):
    """A release whose requirements only its build script could tell."""

    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    def error(self) -> PackageError:
        return PackageError(
            f"only building {self} from source would tell what it requires, and no build script "
            "is run while resolving; make this upgrade by hand",
            is_final=True,
        )


def fetch_poetry(version: str) -> str:
    """Importing it once leaves bytecode for the part that is used."""
    return f"""{FETCH_UV}
"$STORE/bin/uv" venv --quiet --no-config --python python3 "$STORE/poetry"
"$STORE/bin/uv" pip install --quiet --no-config --link-mode copy \
  --python "$STORE/poetry" 'poetry=={version}'
"$STORE/poetry/bin/python" -Ic 'import poetry.console.application, poetry.installation.installer'
printf '#!/bin/sh\\nexec %s/poetry/bin/python "$@"\\n' "$STORE" > "$STORE/bin/poetry-python"
chmod +x "$STORE/bin/poetry-python"
"""


def work_file(workdir: Workdir, name: str, content: str | bytes) -> str:
    """Leaves a file for a command, and gives its path in the sandbox. No change includes it."""
    raw = content.encode(errors="replace") if isinstance(content, str) else content
    workdir.write(f".cypherfix/{name}", raw)
    return f"{CHECKOUT}/.cypherfix/{name}"


def list_option(workdir: Workdir, name: str, lines: Sequence[str]) -> str:
    path = work_file(workdir, f"{name}.txt", "\n".join(lines))
    return f"--{name}={path}"


def without_builds(workdir: Workdir) -> tuple[str, ...]:
    """The options with which uv runs no package's build script."""
    python = str(workdir.store / "idle")
    workdir.run("sh", "-ec", _MAKE_IDLE_PYTHON, "sh", python, env=UV_ENV)
    return "--python", python, "--no-build-isolation"


def resolve_with_uv(workdir: Workdir, *arguments: str) -> CommandResult:
    # uv asks again about a page as soon as the index says that it may have changed.
    workdir.seed(UV_CACHE, Prefetch(_fetch_metadata))
    return workdir.attempt("uv", *arguments, *without_builds(workdir), env=UV_ENV)


def _fetch_metadata(workdir: Workdir) -> None:
    """It may stop at a release that only a build could describe. What it has by then is of use."""
    needs = needs_of(workdir.manifests)
    wanted = work_file(workdir, "wanted.txt", "")
    if needs.sync is not None:
        locked = ("--frozen", "--all-packages", "--no-emit-local", "--no-hashes", *needs.sync)
        resolve_with_uv(workdir, "export", "--quiet", *locked, f"--output-file={wanted}")
    others = work_file(workdir, "others.txt", "\n".join(needs.requirements))
    limits = list_option(workdir, "constraints", needs.constraints)
    resolve_with_uv(workdir, "pip", "compile", "--no-config", wanted, others, limits)


def run_uv(workdir: Workdir, *arguments: str, **env: str) -> None:
    ran = workdir.attempt("uv", *arguments, env=UV_ENV | env)
    if ran.failed:
        raise uv_failure(ran)


def needs_build_in(ran: CommandResult) -> NeedsBuild | None:
    is_refused = "build backend returned an error" in ran.output
    found = (_UNBUILT if is_refused else _NO_WHEEL).search(ran.output)
    return NeedsBuild(found[1], found[2] or "") if found else None


def uv_failure(ran: CommandResult) -> PackageError:
    """uv gives the cause below the error's own line."""
    plain = failure("uv", ran)
    found = re.search(r"^error: (.*?)(?:\n\n|\Z)", plain.output, re.MULTILINE | re.DOTALL)
    if ran.exceeded or not found or not str(plain).startswith("uv failed"):
        return plain
    said = " ".join(found[1].split()).replace(" cause: ", ": ")[:500]
    kind = UnsatisfiableError if "No solution found" in said else PackageError
    return kind(f"uv failed: {said}", plain.output)
