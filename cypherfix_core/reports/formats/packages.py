"""What the readers of package scanners share."""

import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from cypherfix_core.records.findings import Asset, Kind, Package
from cypherfix_core.reports.interface import Observation, Place
from cypherfix_core.reports.vocabulary.ecosystems import image_name

# A subject. One SBOM cannot be told from another of the same repository, so its scan is partial.
SBOM = "sbom"
ADVISORY = re.compile(
    r"\b(?:CVE-\d{4}-\d++|GHSA(?:-\w{4}){3}|(?:PYSEC|GO|RUSTSEC|MAL|OSV)-\d{4}-\d++)", re.ASCII
)
_UPGRADE = re.compile(
    r"\bUp(?:grade|date) (?P<names>(?:(?!to )\S{1,200}+ ){0,2}+)to (?:versions? )?"
    r"(?P<versions>v?\d[\w.:+~-]*+(?:, v?\d[\w.:+~-]*+)*+)"
)


def title_of(advisory: str, package: Package, summary: str | None = None) -> str:
    if summary:
        return f"{advisory} in {package.name}: {summary}"
    return f"{advisory} in {package.name} {package.version}".rstrip()


def names_of(advisory: str, aliases: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (advisory, *aliases))))


def advised_versions(advice: str, name: str) -> list[str]:
    """From "Upgrade `qs` to version 6.2.4, 6.3.3 or higher", unless that is of another package."""
    own = {name.lower(), name.partition("/")[0].lower()}  # Snyk's "source/binary", in a system
    return [
        match["versions"].rstrip(".")
        for match in _UPGRADE.finditer(advice)
        if not match["names"] or own.intersection(match["names"].lower().replace("`", "").split())
    ]


def in_image(seen: Observation, image: str, *, is_of_system: bool) -> Observation:
    """`image` is the one that the report names, if any. A system's package is always in one."""
    if is_of_system:
        seen = replace(seen, kind=Kind.IMAGE, place=None, assets=(Asset("image", image_name("")),))
    return replace(seen, subject=image, assets=(Asset("image", image),)) if image else seen


@lru_cache(1024)
def place_in(scanned: str, path: str) -> Place:
    """A file, named from the folder that was scanned. `scanned` may be that very file."""
    root, path = (posixpath.normpath(one.replace("\\", "/")) for one in (scanned, path))
    path = path.lstrip("/")
    if f"/{root}".endswith(f"/{path}"):
        return Place(path=root, root=posixpath.dirname(root))
    return Place(path=path) if root in (".", "/") else Place(path=f"{root}/{path}", root=root)
