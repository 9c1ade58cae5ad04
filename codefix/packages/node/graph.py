"""What a lockfile says, whichever tool wrote it: the copies of packages, and who needs each."""

from msgspec import Struct


class Copy(Struct, frozen=True):
    name: str  # the package's own, whatever its alias
    version: str
    key: str = ""  # the lockfile's own, where one version can have several copies
    is_bundled: bool = False  # it comes inside another package's archive

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Place(Struct, frozen=True):
    """A value in one of the repository's own files."""

    path: str
    keys: tuple[str, ...]


class Declared(Struct, frozen=True):
    place: Place  # for a `catalog:` dependency, the catalog's entry
    folder: str  # of the package that has it, from the workspace's root
    alias: str
    spec: str


class Need(Struct, frozen=True):
    holder: Copy | Place
    alias: str  # the name that the holder loads it by
    spec: str | None  # None where only the registry knows
    copy: Copy


class Graph(Struct, frozen=True):
    copies: tuple[Copy, ...]
    needs: tuple[Need, ...]

    def needing(self, copy: Copy) -> list[Need]:
        return [need for need in self.needs if need.copy == copy]


class Pin(Struct, frozen=True):
    """A need to be locked at one version.

    A tool takes the highest version that a range admits, but keeps what is locked. So it is first
    asked for `exact`, and then for `spec`.
    """

    need: Need
    version: str
    exact: str
    spec: str
    overrules: Copy | None = None  # the parent whose range a new override sets aside
