"""Runs `go` in one module of a checkout, and reads its go.mod and go.sum."""

import re
from posixpath import normpath

from codefix.packages.go.archives import in_module_cache
from codefix.packages.go.toolchain import first_release
from codefix.packages.interface import PackageError, Workdir, failure
from cypherfix_core.lockfiles.go_mod import GoMod
from sandbox.interface import CHECKOUT, CommandResult

_TOO_OLD = re.compile(r"requires go ?>= ?(1\.[\w.]+) \(running go ")
_MOST_TOOLCHAINS = 3


class Module:
    def __init__(self, workdir: Workdir, folder: str | None = None) -> None:
        self.workdir = workdir
        self.folder = folder or workdir.manifests.root
        self.go_mod, self.go_sum = (normpath(f"{self.folder}/{n}") for n in ("go.mod", "go.sum"))

    def go(self, *arguments: str, workspace: bool = False) -> str:
        """Returns what the command printed. Raises `PackageError` when it fails."""
        ran = self.attempt(*arguments, workspace=workspace)
        if ran.failed:
            raise failure("go", ran)
        return ran.output

    def attempt(self, *arguments: str, workspace: bool = False) -> CommandResult:
        return self._run(str(CHECKOUT / self.folder), arguments, workspace)

    def look_up(self, *arguments: str) -> CommandResult:
        """`go list -m`, away from the `replace` lines that make any version seem to exist."""
        return self._run(str(self.workdir.store), ("list", "-m", *arguments), workspace=False)

    def read(self) -> GoMod:
        module = parse(self.workdir.read(self.go_mod))
        if not module.single("module"):
            raise PackageError(f"{self.go_mod} names no module: mend it, so that `go` can read it")
        return module

    def contents(self) -> dict[str, bytes]:
        return {path: self.workdir.read(path) or b"" for path in (self.go_mod, self.go_sum)}

    def _run(self, folder: str, arguments: tuple[str, ...], workspace: bool) -> CommandResult:
        """Takes the lowest toolchain that will do. `auto` would obey any `toolchain` line."""
        env = {
            "GOMODCACHE": str(self.workdir.store / "modules"),
            "GOFLAGS": "-modcacherw",
            "GOTOOLCHAIN": "local",
            "GOWORK": "" if workspace else "off",
        }
        line = 'cd "$0" && exec go "$@"'
        for _ in range(_MOST_TOOLCHAINS):
            ran = self.workdir.attempt("sh", "-c", line, folder, *arguments, env=env)
            if not (ran.failed and (needed := _TOO_OLD.search(ran.output))):
                break
            env["GOTOOLCHAIN"] = f"go{first_release(needed[1])}"
        return ran


def share_downloads(workdir: Workdir) -> None:
    sums = (workdir.read(path) or b"" for path in workdir.manifests.files if path.endswith(".sum"))
    workdir.share(workdir.store / "modules", in_module_cache(b"\n".join(sums)))


def parse(content: bytes | None) -> GoMod:
    return GoMod((content or b"").decode("utf-8-sig", errors="replace"))


def checksummed_versions(sums: bytes, module: str) -> list[str]:
    """The versions whose code go.sum has a checksum of, and not only their go.mod."""
    lines = (line.split() for line in sums.decode(errors="replace").split("\n"))
    return [
        line[1] for line in lines if len(line) == 3 and line[0] == module and "/" not in line[1]
    ]
