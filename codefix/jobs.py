"""What a fix session is asked to do, and where."""

from pathlib import Path

from msgspec import Struct

from codefix.git.mirror import Base
from cypherfix_core.records.changes import Change
from cypherfix_core.records.findings import Finding, Location
from cypherfix_core.records.remediations import Remediation
from sandbox.interface import SandboxChoice


class Workshop(Struct, frozen=True):
    """What all the sessions of a campaign have in common."""

    mirrors: Path
    work: Path
    sandbox: SandboxChoice  # never `auto`
    secrets: tuple[str, ...] = ()  # known values, to be masked

    def __repr__(self) -> str:
        return f"Workshop({self.work})"


class Rival(Struct, frozen=True):
    """An open pull request that is not ours, and may make the same upgrade."""

    url: str
    commit: str
    words: str  # its branch, title and text, in lower case

    def mentions(self, package: str) -> bool:
        return package.lower().rpartition(":")[2] in self.words


class Job(Struct, frozen=True):
    remediation: Remediation
    findings: tuple[Finding, ...]
    base: Base
    secrets_at: tuple[Location, ...]  # where the repository holds reported secrets
    beneath: tuple[Change, ...] = ()  # changes that it must be redone on top of
    earlier: Change | None = None  # a model's, to be used again rather than paid for again
    rivals: tuple[Rival, ...] = ()
    may_use_model: bool = False
    asks_each_edit: bool = False
