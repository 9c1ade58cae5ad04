"""Any shell line that writes SARIF, run at the repository's root with its installs."""

import re
from collections.abc import Sequence
from posixpath import normpath

from msgspec import Struct

from codefix.gate.scope.configuration import looks_like_configuration
from codefix.packages.catalog import manifests_above
from codefix.packages.installs import Installs
from codefix.packages.interface import PackageError
from cypherfix_core.records.repositories import Tree
from sandbox.interface import CHECKOUT, NO_SETUP, Sandbox, SandboxSetup

_WORD = re.compile(r"""[^\s'"`;&|<>()=,:]+""")


class ScanCommand(Struct, frozen=True):
    line: str

    name = "the scan command"
    runs_repository_code = True

    def is_configuration(self, path: str) -> bool:
        # The line may have entered a folder before it names a file.
        is_named = any(f"/{path}".endswith(f"/{name}") for name in self._names())
        return is_named or looks_like_configuration(path)

    def targets(self, paths: Sequence[str]) -> tuple[str, ...]:
        return ()

    def setup(self, installs: Installs, tree: Tree) -> SandboxSetup:
        """Mounts the installs of the root, and of each folder that the line names."""
        folders = [n for n in self._names() if any(p.startswith(f"{n}/") for p in tree.paths)]
        needed = [one for folder in (".", *folders) for one in manifests_above(tree, folder)]
        setup, failures = NO_SETUP, []
        for manifests in dict.fromkeys(needed):
            # A linter for one language can do without the packages of another.
            try:
                setup += installs.setup(tree, manifests)
            except PackageError as error:
                failures.append(error)
        if failures and setup == NO_SETUP:
            raise failures[0]
        # As in an npm script.
        programs = (CHECKOUT / one.root / "node_modules/.bin" for one in needed)
        return setup + SandboxSetup(path=tuple(programs))

    def command(self, sandbox: Sandbox, targets: Sequence[str]) -> Sequence[str]:
        return ["sh", "-c", self.line]

    def _names(self) -> list[str]:
        return [normpath(word.removeprefix(f"{CHECKOUT}/")) for word in _WORD.findall(self.line)]
