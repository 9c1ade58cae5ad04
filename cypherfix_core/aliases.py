"""Works out which advisory ids in the reports are aliases of each other."""

from collections import defaultdict
from collections.abc import Iterable

Names = tuple[str, ...]

_MOST_CVES = 50  # a name that stands beside more is a vendor's bulletin, and no alias


class Aliases:
    """Names that any report gives together are joined, however many reports lie between.

    Two CVEs are never one advisory, so no chain of aliases leads through a CVE.
    """

    def __init__(self, reports: Iterable[Names]) -> None:
        self._parents: dict[str, str] = {}
        self._identities: dict[Names, Names] = {}
        beside: defaultdict[str, set[str]] = defaultdict(set)
        without_cve = []
        for names in set(filter(None, reports)):
            if cves := tuple(sorted({name for name in names if name.startswith("CVE-")})):
                self._identities[names] = cves
                for name in set(names).difference(cves):
                    beside[name].update(cves[: _MOST_CVES + 1])
            else:
                without_cve.append(names)
                self._join(names)
        reached: defaultdict[str, set[str]] = defaultdict(set)
        for name, stated in beside.items():
            reached[self._root(name)] |= stated
        known = {root: tuple(sorted(c)) for root, c in reached.items() if len(c) <= _MOST_CVES}
        for names in without_cve:
            root = self._root(names[0])
            self._identities[names] = known.get(root, (root,))

    def identity(self, names: Names) -> Names:
        """The same for every report of one advisory: its CVEs, or else the first of its ids."""
        return self._identities.get(names, ())

    def _join(self, names: Names) -> None:
        first, *others = sorted(set(map(self._root, names)))
        self._parents.update(dict.fromkeys(others, first))

    def _root(self, name: str) -> str:
        path = []
        while name in self._parents:
            path.append(name)
            name = self._parents[name]
        for passed in path:
            self._parents[passed] = name
        return name
