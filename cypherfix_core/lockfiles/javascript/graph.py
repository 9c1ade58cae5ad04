"""What a lockfile says, whichever tool wrote it: the copies of packages, and who needs each."""

from msgspec import Struct


class Copy(Struct, frozen=True):
    name: str  # the package's own, whatever its alias
    version: str
    key: str = ""  # the lockfile's own, where one version can have several copies
    is_bundled: bool = False  # it comes inside another package's archive

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class ManifestKey(Struct, frozen=True):
    """A value in one of the repository's own files."""

    path: str
    keys: tuple[str, ...]


class Declared(Struct, frozen=True):
    place: ManifestKey  # for a `catalog:` dependency, the catalog's entry
    folder: str  # of the package that has it, from the workspace's root
    alias: str
    spec: str


class Need(Struct, frozen=True):
    holder: Copy | ManifestKey
    alias: str  # the name that the holder loads it by
    spec: str | None  # None where only the registry knows
    copy: Copy
    is_peer: bool = False


class DependencyGraph(Struct, frozen=True):
    copies: tuple[Copy, ...]
    needs: tuple[Need, ...]
    # The ranges of each copy's peers, by name. None if the lockfile does not record them.
    peers: dict[Copy, dict[str, str]] | None = None

    @property
    def direct(self) -> list[Need]:
        return [need for need in self.needs if isinstance(need.holder, ManifestKey)]

    def needing(self, copy: Copy) -> list[Need]:
        return [need for need in self.needs if need.copy == copy]

    def bringing(self, copy: Copy) -> list[Need]:
        """The needs that choose its version. Peers do so only where nothing else needs it."""
        needs = self.needing(copy)
        return [need for need in needs if not need.is_peer] or needs

    def added_to(self, other: "DependencyGraph") -> list[Copy]:
        """The copies of releases that the other lacks."""
        known = {(copy.name, copy.version) for copy in other.copies}
        return [copy for copy in self.copies if (copy.name, copy.version) not in known]


class PlannedPin(Struct, frozen=True):
    """A need to be locked at one version.

    A tool takes the highest version that a range admits, but keeps what is locked. So it is first
    asked for `exact`, and then for `spec`.
    """

    need: Need
    version: str
    exact: str
    spec: str
    overrules: Copy | None = None  # the parent whose range a new override sets aside
    beside: Copy | None = None  # the peer or the member of its family that it rises with
    is_lowering: bool = False  # it takes back what the tool chose
