"""What the publish queue needs of the campaign that runs it."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from codefix.git.base import Base
from codefix.publishing.grouping import ChangeExtent
from codefix.publishing.text import BranchChange
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import Event
from cypherfix_core.records.campaigns import Fix
from cypherfix_core.records.changes import Change, Check, Verdict
from cypherfix_core.records.options import Mode
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.records.repositories import Repository


class Published(Struct, frozen=True):
    pr_url: str | None
    note: str = ""
    pr_title: str | None = None


class NotPublished(Struct, frozen=True):
    """Nothing went wrong, but a person must act first."""

    reason: str
    waits: bool = False  # its changes stay accepted, and a follow-up will find them ready
    base_has_moved: bool = False  # so they can be made again at once


def could_not_publish(error: CypherFixError) -> str:
    return f"could not publish: {error}; the change is kept, and `cypherfix sync` tries again"


class AsyncPublisher(Protocol):
    """A `Publisher`, which on a cluster is in another process."""

    async def group(
        self, base: Base, changes: Sequence[Change], published_on: Mapping[str, str]
    ) -> list[list[ChangeExtent]]: ...

    async def publish(
        self, base: Base, branch: str, entries: Sequence[BranchChange]
    ) -> Published | NotPublished: ...

    async def merge(self, base: Base, branches: Sequence[str]) -> bytes | Check: ...


class Sessions(Protocol):
    """Runs one repository's sessions."""

    repository: Repository

    async def refresh(self) -> Base: ...

    async def redo(
        self, remediation: Remediation, base: Base, change: Change, beneath: tuple[Change, ...]
    ) -> Change | Fix: ...

    async def upgrade(
        self, remediation: Remediation, base: Base, beneath: tuple[Change, ...]
    ) -> Change | Fix:
        """Makes an upgrade, and leaves the gate to `check_together`."""

    async def check_together(
        self,
        stack: Sequence[BranchChange],
        base: Base,
        beneath: tuple[Change, ...],
        *,
        confirms: bool,
    ) -> Verdict | None:
        """None if the session broke down."""

    async def try_merged(self, branches: Sequence[str]) -> Check: ...


class Recorder(Protocol):
    """Records how fixes end, and knows what has been stopped."""

    mode: Mode
    to_stop: set[str]
    push_lock: asyncio.Lock

    def may_push(self) -> bool: ...

    def is_unfinished(self, remediation_id: str) -> bool: ...

    def log(self, event: Event) -> None: ...

    def end(self, fix: Fix) -> None: ...

    def withdraw(self, fix: Fix) -> None: ...
