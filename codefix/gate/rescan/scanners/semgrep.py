"""Semgrep, with rules from the repository's base or from the host."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from posixpath import normpath

from msgspec import Struct

from codefix.gate.rescan.scanners.interface import ScanError
from codefix.packages.installs import Installs
from codefix.packages.interface import Manifests
from cypherfix_core.records.repositories import Tree
from sandbox.folders import write_below
from sandbox.interface import CHECKOUT, SCRATCH, Sandbox, SandboxSetup

VERSION = "1.190.0"

# Under this name, the wheel's native program is the whole command line. It starts in a fifteenth
# of the time that the Python one takes, and needs none of that one's sixty dependencies.
_FETCH = f"""
python3 -m pip --version || {{ python3 -m venv /tmp/pip && PATH="/tmp/pip/bin:$PATH"; }}
python3 -m pip install --quiet --disable-pip-version-check --no-cache-dir --no-compile --no-deps \
    --only-binary :all: --target "$STORE/lib" semgrep=={VERSION}
mkdir "$STORE/bin"
ln -s ../lib/semgrep/bin/semgrep-core "$STORE/bin/osemgrep"
"""
_OPTIONS = (
    *("--experimental", "--metrics=off", "--disable-version-check", "--sarif", "--quiet"),
    *("--no-rewrite-rule-ids", "--max-target-bytes=0", "--jobs=1"),
)
_RULE_FILES = (".yml", ".yaml", ".json")
_REMEDY = "name a YAML file or a folder of them with --semgrep-rules"


class Semgrep(Struct, frozen=True):
    rules: str  # a file or a folder: in the repository, or absolute on the host

    name = "Semgrep"
    runs_repository_code = False

    def is_configuration(self, path: str) -> bool:
        below = PurePosixPath(path).is_relative_to(normpath(self.rules))
        return below and path.endswith(_RULE_FILES)

    def targets(self, paths: Sequence[str]) -> tuple[str, ...]:
        """Semgrep reads each file alone, and scans a named one even if an ignore list has it."""
        return tuple(sorted(paths))

    def setup(self, installs: Installs, tree: Tree) -> SandboxSetup:
        if not (self.rules.startswith("/") or any(map(self.is_configuration, tree.paths))):
            raise ScanError(f"has no rules: the base has none at {self.rules}; {_REMEDY}")
        return installs.tool_itself(Manifests("pip", ".", (), fetch=_FETCH))

    def command(self, sandbox: Sandbox, targets: Sequence[str]) -> Sequence[str]:
        rules = self._copy_into(sandbox) if self.rules.startswith("/") else CHECKOUT / self.rules
        return ["osemgrep", "scan", *_OPTIONS, f"--config={rules}", "--", *targets]

    def _copy_into(self, sandbox: Sandbox) -> PurePosixPath:
        """Copies the host's rules in, since a mount would also show what lies beside them."""
        given = Path(self.rules)
        try:
            files = [given] if given.is_file() else sorted(filter(_is_plain, given.rglob("*")))
            files = [file for file in files if file.name.endswith(_RULE_FILES)]
            for file in files:
                copy = PurePosixPath("rules", file.relative_to(given.parent))
                write_below(sandbox.scratch, copy, file.read_bytes())
        except OSError as error:
            raise ScanError(f"cannot read {given} ({error.strerror}); {_REMEDY}") from None
        if not files:
            raise ScanError(f"has no rules: this node has none at {given}; {_REMEDY}")
        return SCRATCH / "rules" / given.name


def _is_plain(file: Path) -> bool:
    return file.is_file() and not file.is_symlink()
