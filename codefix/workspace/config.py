"""Where a campaign works on one node, and with which sandbox."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec import Struct

from codefix.git.base import Base
from codefix.git.checkout import Checkout, check_out, edits_in
from codefix.git.mirror import Mirror
from cypherfix_core.records.changes import Edit
from sandbox.interface import SandboxChoice


class NodeConfig(Struct, frozen=True):
    mirrors: Path
    work: Path
    sandbox: SandboxChoice  # never `auto`
    secrets: tuple[str, ...] = ()  # known values, to be masked

    def __repr__(self) -> str:
        return f"NodeConfig({self.work})"

    def check_out(
        self, base: Base, patches: Sequence[bytes] = ()
    ) -> AbstractContextManager[Checkout]:
        return check_out(Mirror(self.mirrors, base.repository), base.commit, self.work, patches)

    def edits_in(self, patch: bytes, base: Base) -> tuple[Edit, ...]:
        return edits_in(patch, Mirror(self.mirrors, base.repository), base.commit, self.work)
