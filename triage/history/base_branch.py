"""Checks whether the base branch still has the code or package of a finding that a scan lacks."""

import posixpath
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache, cached_property
from itertools import accumulate

from msgspec import Struct

from cypherfix_core.file_roles import is_installed_code
from cypherfix_core.masking import MASK
from cypherfix_core.records.findings import Finding, Kind, Location, Package
from cypherfix_core.records.repositories import Tree
from cypherfix_core.reports.tying.pins import Fit, Pin, Pins
from cypherfix_core.reports.tying.sources import Sources
from cypherfix_core.reports.vocabulary.leaks import HISTORY
from cypherfix_core.versions import clears, later_fixes, parse_version

# What formatters change, and the control characters that evidence leaves out.
_LAYOUT = str.maketrans({"'": '"'} | dict.fromkeys([*map(chr, range(33)), *"\x7f\ufeff,"]))
_NUMBERED = re.compile(r"^(\d+) (.*)$", re.MULTILINE)
_HIDDEN = re.compile(rf"(?:{re.escape(MASK)}|…|\*{{3,}}|REDACTED)+")  # by us, or by the scanner
_COMMENT = re.compile(r"(?:#|//)(?!nosec|nosem)")  # a comment that silences no scanner
_DISTINCTIVE = 40  # characters; shorter code is often written twice


class Quote(Struct, frozen=True):
    """A finding's own lines and the line on each side, without their layout."""

    own: tuple[str, ...]
    before: str = ""
    after: str = ""

    @property
    def longest(self) -> str:
        """The longest stretch of it that is not hidden."""
        return max((part for line in self.own for part in _HIDDEN.split(line)), key=len)

    def distinctive_forms(self) -> list[Sequence[str]]:
        """The forms of the quote that are long enough to identify it in another file."""
        if sum(map(len, self.own)) >= _DISTINCTIVE:
            return [self.own]
        forms = (self.before, *self.own), (*self.own, self.after)
        return [form for form in forms if all(_HIDDEN.sub("", line) for line in form)]


def quote_of(finding: Finding) -> Quote | None:
    """None if it quotes no code, or nothing that can be searched for."""
    if not (place := finding.location) or not place.line:
        return None
    lines = {int(number): text for number, text in _NUMBERED.findall(finding.evidence)}
    if place.line not in lines:
        lines = {place.line: place.code}
    lines = {number: text.translate(_LAYOUT) for number, text in lines.items()}
    last = max(place.line, place.end_line)
    own = tuple(text for number, text in lines.items() if text and place.line <= number <= last)
    quote = Quote(own, lines.get(place.line - 1, ""), lines.get(last + 1, ""))
    return quote if own and quote.longest else None


class CompactFile:
    """One file without its layout, so that code is found however it is indented or wrapped."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.text = "\n".join(lines).translate(_LAYOUT)
        self._lines = lines

    def lines_of(self, wanted: Sequence[str]) -> set[int]:
        """The number of the first line of each place that has these whole lines."""
        first, *rest = _HIDDEN.split("".join(wanted))
        if not all(part in self.text for part in (first, *rest)):
            return set()
        return {
            number
            for start, number in self._starts.items()
            if self.text.startswith(first, start) and self._goes_on(start + len(first), rest)
        }

    def _goes_on(self, at: int, parts: Sequence[str]) -> bool:
        """Whether the parts follow, each after something that was hidden within one line."""
        if not parts:
            return at in self._starts or bool(_COMMENT.match(self.text, at))
        for part in parts:
            end_of_line = self._offsets[min(bisect(self._offsets, at), len(self._offsets) - 1)]
            if (found := self.text.find(part, at, end_of_line + len(part))) < 0:
                return False
            at = found + len(part)
        return True

    @cached_property
    def _offsets(self) -> list[int]:
        lengths = (len(line.translate(_LAYOUT)) for line in self._lines)
        return list(accumulate(lengths, initial=0))

    @cached_property
    def _starts(self) -> dict[int, int]:
        """The lines' numbers, by where they start in `text`."""
        return {start: number for number, start in enumerate(self._offsets, 1)}


class Presence(Enum):
    GONE = auto()  # the reported code changed or went, or the package's version did
    THERE = auto()
    UNKNOWN = auto()


class BaseBranch:
    """`reported` are its findings in this run's reports, and `stored` its earlier open ones."""

    def __init__(self, tree: Tree, reported: Iterable[Finding], stored: Iterable[Finding]) -> None:
        self._tree = tree
        self._reported = by_file(reported)
        self._earlier = by_file(stored)
        self._code = cache(lambda path: CompactFile(self._sources.lines(path)))
        self._lines_of = cache(lambda path, lines: self._code(path).lines_of(lines))
        self._of_type = cache(self._list)

    def presence(self, finding: Finding) -> Presence:
        # A host, an image or an old commit may hold what the branch no longer does.
        if not (place := finding.location) or finding.assets or finding.scope.endswith(HISTORY):
            return Presence.UNKNOWN
        is_deleted = place.path not in self._sources.paths
        is_installed = any(map(is_installed_code, place.path.split("/")[:-1]))
        if is_deleted and (finding.is_untracked or is_installed):
            return Presence.UNKNOWN
        if not is_deleted and self._code(place.path).text == "" and self._is_unreadable(place.path):
            return Presence.UNKNOWN
        if finding.kind is Kind.DEPENDENCY and finding.package:
            return self._package(finding, finding.package, place, is_deleted)
        if quote := quote_of(finding):
            return self._quote(finding, quote, place, is_deleted)
        name = posixpath.basename(place.path)
        has_namesake = any(posixpath.basename(one) == name for one in self._same_type(place.path))
        return Presence.GONE if is_deleted and not has_namesake else Presence.UNKNOWN

    def _quote(self, finding: Finding, quote: Quote, place: Location, is_deleted: bool) -> Presence:
        for path, lines in self._copies(quote, place.path, is_deleted):
            key = finding.scope, finding.rule, path
            reported = {one.id: one for one in self._reported.get(key, ())}
            others = () if path == place.path else self._earlier.get(key, ())
            known = {one.id: one for one in others} | reported
            known.pop(finding.id, None)  # an older report of this run may have it
            # A copy that another finding stands for is not this one's.
            owners = [one for one in known.values() if self._is_at(one, path, lines)]
            if len(lines) > len(owners):
                return Presence.THERE
        return Presence.GONE

    def _copies(self, quote: Quote, own: str, is_deleted: bool) -> Iterator[tuple[str, set[int]]]:
        """The files that have the code, each with the lines where it starts."""
        if lines := self._lines_of(own, quote.own):
            yield own, lines
            return
        forms, longest = quote.distinctive_forms() or [quote.own] * is_deleted, quote.longest
        for path in self._same_type(own):
            if longest in self._code(path).text and any(self._lines_of(path, f) for f in forms):
                yield path, self._lines_of(path, quote.own)

    def _is_at(self, finding: Finding, path: str, lines: set[int]) -> bool:
        quote = quote_of(finding)
        return quote is not None and not lines.isdisjoint(self._lines_of(path, quote.own))

    def _package(
        self, finding: Finding, package: Package, place: Location, is_deleted: bool
    ) -> Presence:
        if pin := self._pins.find_in(place.path, package):
            return _presence_of(pin, package)
        # It may have moved to another manifest, or the project to another package tool.
        is_gone = is_deleted or self._is_dropped(finding, package, place)
        for pin in self._pins.find(package):
            key = finding.scope, finding.rule, pin.path
            if key in self._earlier or _presence_of(pin, package) is Presence.GONE:
                continue
            if key not in self._reported:
                return Presence.THERE
            is_gone = True  # a new finding stands for it there
        return Presence.GONE if is_gone else Presence.UNKNOWN

    def _is_dropped(self, finding: Finding, package: Package, place: Location) -> bool:
        """Whether the line that named it went. Without a line, another package brought it in."""
        words = map(re.escape, re.split("[-_.]", package.name.rpartition(":")[2]))
        name = re.compile(rf"(?<![\w-]){'[-_.]'.join(words)}(?![\w-])", re.IGNORECASE)
        is_named = any(map(name.search, self._sources.lines(place.path)))
        return bool(name.search(finding.evidence)) and not is_named

    def _is_unreadable(self, path: str) -> bool:
        content = self._tree.read(path)
        return content is None or bool(content.strip())

    def _same_type(self, path: str) -> list[str]:
        return self._of_type(posixpath.splitext(path)[1])

    def _list(self, suffix: str) -> list[str]:
        return sorted(one for one in self._sources.paths if posixpath.splitext(one)[1] == suffix)

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self._tree)

    @cached_property
    def _pins(self) -> Pins:
        return Pins(self._sources)


def _presence_of(pin: Pin, package: Package) -> Presence:
    if not package.version or pin.fit is Fit.ALLOWED:
        return Presence.UNKNOWN
    if pin.fit is Fit.PINNED:
        return Presence.THERE
    now, fixes = parse_version(pin.version.lstrip("="), package.ecosystem), later_fixes(package)
    is_same = now and now == parse_version(package.version, package.ecosystem)
    return (
        Presence.THERE if is_same or (now and fixes and not clears(now, fixes)) else Presence.GONE
    )


def file_of(finding: Finding) -> tuple[str, str, str]:
    """The finding's scope, rule and path."""
    return finding.scope, finding.rule, finding.location.path if finding.location else ""


def by_file(findings: Iterable[Finding]) -> dict[tuple[str, str, str], list[Finding]]:
    grouped = defaultdict(list)
    for finding in findings:
        if finding.location:
            grouped[file_of(finding)].append(finding)
    return dict(grouped)
