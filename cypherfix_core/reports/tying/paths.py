"""Turn the paths that a scanner wrote into the paths of one repository.

A scan sees the repository under some other folder, or from inside one of its own. That mount is
the same for all of a report's files, so they are resolved together: each file votes for the mounts
under which it exists, and a file that merely shares a name with another is left alone.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from unicodedata import normalize
from urllib.parse import unquote

from msgspec import Struct

from cypherfix_core.file_roles import is_installed_code
from cypherfix_core.reports.interface import Place, Target
from cypherfix_core.reports.tying.sources import Sources

_Parts = tuple[str, ...]

_WINDOWS = re.compile(r"\\|^(?:file:)?/*+[A-Za-z](?::|%3[Aa])/")
_OUTSIDE = ("/", "..")
_MAX_DEPTH = 64


class _Mount(Struct, frozen=True):
    """The scanner's folder `root` is the repository's folder `base`."""

    root: _Parts
    base: _Parts


def plain_path(path: str) -> str:
    """A scanner's path as a relative one that cannot leave the folder it is joined to."""
    return "/".join(part for part in _split(path) if part not in _OUTSIDE)


def own_path(place: Place) -> str:
    """As `plain_path`, but from the folder that was scanned, whose own name may change."""
    root, parts = _split(place.root), _split(place.path)
    is_within = parts[: len(root)] == root and len(parts) > len(root)
    return normalize("NFC", plain_path("/".join(parts[len(root) :]) if is_within else place.path))


def ending_in(path: str, paths: Collection[str]) -> str | None:
    """The repository's file that an absolute path ends in: a hint, which needs confirming."""
    parts = _split(path)
    endings = ("/".join(parts[cut:]) for cut in range(max(1, len(parts) - _MAX_DEPTH), len(parts)))
    return next((one for one in endings if one in paths), None) if parts[:1] == ("/",) else None


def folder_in(root: str, paths: Collection[str]) -> str:
    """The repository's folder that a scanner's `root` ends in; empty for the whole repository."""
    parts = _split(root)[-_MAX_DEPTH:]
    endings = ("/".join(parts[cut:]) for cut in range(len(parts)))
    return next((one for one in endings if any(p.startswith(f"{one}/") for p in paths)), "")


def resolve(places: Mapping[str, Place], target: Target, sources: Sources) -> dict[str, str]:
    """The repository's path for each scanner path that has one.

    For a named target, that includes files which no longer exist.
    """
    if all(path in sources.paths for path in places):
        return {path: path for path in places}
    return _Resolver(places, target, sources).resolve()


class _Resolver:
    def __init__(self, places: Mapping[str, Place], target: Target, sources: Sources) -> None:
        self._places, self._target, self._sources = places, target, sources
        self._ignores_case = any(map(_WINDOWS.search, places))
        self._paths = {
            path: parts for path in places if 0 < len(parts := self._key(path)) <= _MAX_DEPTH
        }
        names = {parts[-1] for parts in self._paths.values()}
        self._files: dict[_Parts, str] = {}
        self._bases: dict[_Parts, _Parts | None] = {}  # by a path's ending; None when ambiguous
        for file in sorted(sources.paths):
            parts = tuple(self._folded(file).split("/"))
            if parts[-1] in names:
                self._files[parts] = file
                for cut in range(1, len(parts)):
                    self._bases[parts[cut:]] = None if parts[cut:] in self._bases else parts[:cut]

    def resolve(self) -> dict[str, str]:
        mounts = self._mounts()
        found: dict[str, str] = {}
        missing: dict[str, str] = {}
        for path, parts in self._paths.items():
            root = min(_roots(parts, mounts), key=lambda root: mounts[root][0], default=None)
            base = () if root is None else mounts[root][1]
            cut = self._declared_cut(path) if root is None else len(root)
            written = "/".join(base + _split(path)[cut:])
            if root is not None and (file := self._files.get(base + parts[cut:])):
                found[path] = written if written in self._sources.paths else file
            elif cut < len(parts) and parts[cut] not in _OUTSIDE:
                missing[path] = written
        if self._target.named:
            return found | missing
        if 2 * len(found) >= len(self._paths):
            return found
        # The report is mostly about something else, and every project has a setup.py.
        return {p: file for p, file in found.items() if self._has_code(p, file) is not False}

    def _mounts(self) -> dict[_Parts, tuple[int, _Parts]]:
        """The rank and base of each accepted root. No root lies within a better one."""
        votes = defaultdict(list)
        for path, parts in self._paths.items():
            for mount in self._candidates(parts):
                votes[mount].append(path)
        ranked = sorted(votes, key=lambda m: (-len(votes[m]), len(m.base), len(m.root), m.root))
        accepted: dict[_Parts, tuple[int, _Parts]] = {}
        for mount in ranked:
            if not _roots((*mount.root, ""), accepted) and self._is_credible(mount, votes[mount]):
                accepted[mount.root] = (len(accepted), mount.base)
        if not accepted and self._target.named:
            # The user vouches for the report, so one file under a foreign folder is enough.
            for mount in ranked:
                if not mount.base and mount.root[0] in _OUTSIDE:
                    return {mount.root: (0, ())}
        return accepted

    def _candidates(self, parts: _Parts) -> list[_Mount]:
        mounts: list[_Mount] = []
        for cut in range(len(parts)):
            if parts[cut:] in self._files:
                mounts.append(_Mount(parts[:cut], ()))
            elif not mounts and (base := self._bases.get(parts[cut:])):
                mounts.append(_Mount(parts[:cut], base))
            if is_installed_code(parts[cut]):
                break
        return mounts

    def _is_credible(self, mount: _Mount, voters: list[str]) -> bool:
        path = voters[0]
        rest = self._paths[path][len(mount.root) :]
        if len(voters) > 1 or self._has_code(path, self._files[mount.base + rest]):
            return True
        if mount.base:
            return not mount.root and len(rest) > 1
        own_name = posixpath.basename(self._target.name).removesuffix(".git").lower()
        return (
            mount.root in ((), ("/",))
            or len(rest) > 1
            or mount.root[-1].lower() == own_name
            or len(mount.root) == self._declared_cut(path)
        )

    def _has_code(self, path: str, file: str) -> bool | None:
        """Whether the file holds the reported line; None when the report does not show it."""
        place = self._places[path]
        code = place.snippet.get(place.line, "").strip()
        return bool(self._sources.numbers_of(file, code)) if code else None

    def _declared_cut(self, path: str) -> int:
        root = self._key(self._places[path].root)
        return len(root) if self._paths[path][: len(root)] == root else 0

    def _key(self, path: str) -> _Parts:
        return tuple(map(self._folded, _split(path)))

    def _folded(self, name: str) -> str:
        """macOS spells an accent as two characters, where git has one."""
        return normalize("NFC", name.lower() if self._ignores_case else name)


def _roots(parts: _Parts, mounts: Mapping[_Parts, object]) -> list[_Parts]:
    """The accepted roots that a path lies within."""
    return [
        parts[:cut]
        for cut in range(len(parts))
        if parts[:cut] in mounts and parts[cut] not in _OUTSIDE
    ]


def _split(path: str) -> _Parts:
    """The first part of an absolute path is "/", and only the first parts can be ".."."""
    if path.startswith("file:"):
        path = unquote(path.removeprefix("file:"))
    path = re.sub(r"^/*[A-Za-z]:/", "/", path.replace("\\", "/"))
    parts = tuple(part for part in posixpath.normpath(path).split("/") if part not in ("", "."))
    return ("/", *parts) if path.startswith("/") else parts
