"""A project, its repositories, and the files of one commit."""

from collections.abc import Collection
from enum import StrEnum
from typing import Protocol

from msgspec import Struct

from cypherfix_core.records.forges import PullPolicy


class Project(Struct, frozen=True):
    """The tenant that every query and every stored row belongs to."""

    id: str
    user: str


class Importance(StrEnum):
    """How much a repository matters to its owners."""

    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"
    CRITICAL = "critical"


class Repository(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str  # "owner/name" on the forge, else its URL or absolute path
    url: str  # what git fetches from and pushes to
    slug: str | None = None  # "owner/name", when pull requests can be opened on it
    public_only: bool = False  # a token that is limited to one project gave the URL
    branch: str | None = None  # the base branch; None means the repository's own default
    default_branch: str | None = None  # what that default was when last fetched
    branch_prefix: str = "cypherfix/"  # of the only branches that are ever pushed
    pull_policy: PullPolicy = PullPolicy()
    project_id: str = ""  # where the publisher looks up what became of earlier pull requests
    test_command: str | None = None
    venv: str | None = None  # the Python environment that its tests run in
    setup_command: str | None = None  # readies a checkout for its tests
    services: tuple[str, ...] = ()  # each "HOST:PORT": all that its tests may connect to
    image: str | None = None  # for the Docker sandbox
    runtime: str | None = None  # Docker's, such as gVisor's runsc
    scan_command: str | None = None  # writes SARIF, for `rescan`
    semgrep_rules: str | None = None
    reports: tuple[str, ...] = ()  # read by a triage that names no input
    importance: Importance = Importance.NORMAL


class Tree(Protocol):
    """The regular files of one state of a repository."""

    @property
    def paths(self) -> Collection[str]:
        """Relative, with forward slashes. Links and submodules are not among them."""

    @property
    def misnamed(self) -> Collection[str]:
        """The files that `paths` leaves out as their names are not UTF-8, with escapes."""

    def read(self, path: str) -> bytes | None:
        """A file's bytes, or None when it is absent, kept in LFS or too large to read."""
