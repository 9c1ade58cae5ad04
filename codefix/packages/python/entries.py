"""Reads and changes a resolved requirements file, entry by entry, in the style that it has."""

import re
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from packaging.utils import canonicalize_name

from codefix.packages.python import ranges
from cypherfix_core.lockfiles.requirements import lines_of

_COMMENTS = re.compile(r"[^\r\n]*(?:\r?\n[ \t]+#[^\r\n]*)*")
_HASH = r"--hash[= ](\w+:\w+)"
_HASHES = re.compile(rf"(?P<gap>[\s\\]+){_HASH}(?:[\s\\]+{_HASH})*")
_VIA = re.compile(r"# via\b(?P<first>[^\r\n]*)(?P<more>(?:\r?\n[ \t]+#   [^\r\n]*)*)")
_ALIGNED = re.compile(r"^(\S+) {2,}(?=# via)")
_VIA_COLUMN = 24


class PinnedRelease(Struct, frozen=True):
    """One release, as a requirements file or a lockfile pins it."""

    name: str
    version: str
    extras: frozenset[str] = frozenset()
    marker: str = ""
    hashes: tuple[str, ...] = ()
    via: frozenset[str] = frozenset()  # packages, and sources such as "-r requirements.in"
    written: str = ""
    start: int = 0

    def requirement(self, versions: str) -> str:
        extras = f"[{','.join(sorted(self.extras))}]" if self.extras else ""
        return f"{self.name}{extras}{versions}" + (f" ; {self.marker}" if self.marker else "")


def entries_in(text: str) -> Iterator[PinnedRelease]:
    for line in lines_of(text):
        requirement = line.requirement
        if requirement and (version := ranges.exact(str(requirement.specifier))):
            comments = _COMMENTS.match(text, line.start + len(line.written))
            written = line.written + (comments[0] if comments else "")
            via = _VIA.search(written)
            named = [*via["first"].split(","), *via["more"].split("#")] if via else []
            yield PinnedRelease(
                canonicalize_name(requirement.name),
                version,
                frozenset(requirement.extras),
                str(requirement.marker or "").replace('"', "'"),
                tuple(re.findall(_HASH, line.written)),
                frozenset(filter(None, map(str.strip, named))),
                written,
                line.start,
            )


class Style:
    """How the entries of one file are written."""

    def __init__(self, entries: Sequence[PinnedRelease], newline: str) -> None:
        self._newline = newline
        texts = [entry.written for entry in entries]
        gaps = (found["gap"] for text in texts if (found := _HASHES.search(text)))
        self._hash_gap = next(gaps, None)
        self._is_annotated = any(entry.via for entry in entries)
        self._is_inline = any(re.search(r"\S +# via|# via .*,", text) for text in texts)

    def moved(self, written: str, old: PinnedRelease, new: PinnedRelease) -> str:
        version = rf"(==[\s\\]*){re.escape(old.version)}"
        text = re.sub(version, lambda found: found[1] + new.version, written, count=1)
        text = _HASHES.sub(lambda found: _hashes(new, found["gap"]), text, count=1)
        return _ALIGNED.sub(lambda found: f"{found[1]:{_VIA_COLUMN}}  ", text)

    def with_via(self, written: str, via: Collection[str]) -> str:
        return _VIA.sub(lambda _: self._via(via), written, count=1)

    def added(self, entry: PinnedRelease, via: Collection[str]) -> str:
        text = entry.requirement(f"=={entry.version}")
        if self._hash_gap:
            text += _hashes(entry, self._hash_gap)
        if not self._is_annotated:
            return text
        if self._is_inline and not self._hash_gap:
            return f"{text:{_VIA_COLUMN}}  {self._via(via)}"
        return f"{text}{self._newline}    {self._via(via)}"

    def _via(self, via: Collection[str]) -> str:
        if self._is_inline or len(via) == 1:
            return "# via " + ", ".join(sorted(via))
        return f"{self._newline}    #   ".join(["# via", *sorted(via)])


def _hashes(entry: PinnedRelease, gap: str) -> str:
    return "".join(f"{gap}--hash={one}" for one in entry.hashes)
