"""What a scan covered, and when each finding was last seen."""

from msgspec import Struct

from cypherfix_core.prose import counted
from cypherfix_core.records.findings import Severity

NO_REPOSITORY = "no repository"


def scope_of(tool: str, repository: str | None, subject: str) -> str:
    """Only scans of one scope are compared."""
    return f"{tool} on {repository or NO_REPOSITORY}{f', {subject}' if subject else ''}"


def has_subject(scope: str) -> bool:
    return ", " in scope


def tied_scope(scope: str, repository: str) -> str:
    """What a scope is called once its repository is known."""
    return scope.replace(f" on {NO_REPOSITORY}", f" on {repository}", 1)


class Coverage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where one scan looked. Its paths are spelt as those of its findings."""

    scope: str
    repository: str | None = None
    branch: str = ""  # the one that it was made of, if the report says
    at: float | None = None  # seconds since the epoch, if the report says
    stamp: str = ""  # tells its report's file from another, or from the same one rewritten
    is_whole: bool = False  # it looked for every finding of its scope, or the user says so
    is_partial: bool = False
    has_failed: bool = False
    hidden: frozenset[Severity] = frozenset()  # by a filter that the report shows
    tools: frozenset[str] | None = None  # a graph is whole only for those that it has results of
    rules: frozenset[str] = frozenset()  # those that it is known to have run on all its `files`
    is_certain: bool = True  # of its repository; else it counts only for reports at its path
    is_stray: bool = False  # it found nothing, and nothing says which repository it is of
    files: frozenset[str] | None = None  # all that it read, if it says
    folders: frozenset[str] = frozenset()  # where it ran, if that was below the repository's root
    unread: frozenset[str] = frozenset()
    unsure: frozenset[tuple[str, str]] = frozenset()  # a rule and a file where it did not decide
    packages: frozenset[str] | None = None  # all that it met, as "NAME VERSION", if it says
    manifests: frozenset[str] = frozenset()  # those in which it found a vulnerable package


class StoredScan(Struct, frozen=True):
    """A scan, as the store remembers it."""

    source: str  # its report's path; empty where there is none
    digest: str  # of what it found
    coverage: Coverage
    name: str = ""  # of its report, as the user gave it


class LastSeen(Struct, frozen=True, gc=False):
    """When and where a finding was last seen, and whether a scan has missed it since."""

    source: str
    seen_at: float
    gone_at: float | None = None


class NotSeen(Struct, frozen=True):
    """The findings that newer scans lack, and that stay open for one reason."""

    reason: str  # a clause, such as "the reported code is still on the base branch"
    findings: int
    remediation_ids: tuple[str, ...]

    def __str__(self) -> str:
        return f"{counted(self.findings, 'finding')} not seen, and still open: {self.reason}"
