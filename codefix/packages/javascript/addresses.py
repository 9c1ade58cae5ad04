"""Gives a lockfile's new entries the registry addresses that its other entries have."""

import re
from collections import Counter, defaultdict

from cypherfix_core.lockfiles.javascript.ranges import NAME

_ARCHIVE = re.compile(rf"(https?://[^\s\"',]*?/)({NAME})/-/(?:@[\w.~-]+/)?([^\s\"'/,#]+\.tgz)")


class Addresses:
    """This host may download from a mirror, which means nothing to the repository's users."""

    def __init__(self, lockfile: str) -> None:
        self._registries: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._known = set()
        for found in _ARCHIVE.finditer(lockfile):
            self._known.add(found[0])
            for kin in _name_and_scope(found[2]):
                self._registries[kin][found[1]] += 1

    def like(self, address: str) -> str | None:
        """None if the lockfile records no registry for such a package."""
        found = _ARCHIVE.match(address)
        if not found or found[0] in self._known:
            return address
        counts = (self._registries[kin] for kin in (*_name_and_scope(found[2]), ""))
        if (usual := next(filter(None, counts), None)) is None:
            return None
        registry, name = usual.most_common(1)[0][0], found[2]
        if registry == found[1]:
            return address
        return f"{registry}{name}/-/{found[3]}{address[found.end() :]}"


def _name_and_scope(name: str) -> tuple[str, str]:
    """The package itself, and then its scope."""
    return name, name.rpartition("/")[0]
