"""What a scan covered, and when each finding was last seen."""

from msgspec import Struct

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
    at: float | None = None  # seconds since the epoch, if the report says
    is_partial: bool = False
    is_certain: bool = True  # of its repository; else it speaks only for its own report's path
    is_stray: bool = False  # it found nothing, and nothing says which repository it is of
    files: frozenset[str] | None = None  # all that it read, if it says
    folders: frozenset[str] = frozenset()  # where it ran, if that was below the repository's root
    unread: frozenset[str] = frozenset()
    packages: frozenset[str] | None = None  # all that it audited, if it says
    manifests: frozenset[str] = frozenset()  # those in which it found a vulnerable package


class Imported(Struct, frozen=True):
    """A scan, as the store remembers it."""

    source: str  # its report's path; empty where there is none
    digest: str  # of what it found
    coverage: Coverage


class Trail(Struct, frozen=True, gc=False):
    """When and where a finding was last seen, and whether a scan has missed it since."""

    source: str
    seen_at: float
    gone_at: float | None = None
