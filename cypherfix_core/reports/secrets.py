"""The secrets that a report points at, so that none of its findings repeats them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from cypherfix_core.masking import MASK, can_be_credential, find_secrets, mask
from cypherfix_core.records.findings import Kind, fingerprint
from cypherfix_core.reports.tying import Tied
from cypherfix_core.reports.tying.sources import LONGEST_LINE
from cypherfix_core.reports.vocabulary.leaks import mark_of

_PREFIX = 8
_LONG = 20
_MAX_LINES = 200
_CONTROL = re.compile(r"\x1b\[[\d;]*+m|[\x00-\x08\x0e-\x1f\x7f]")
_STARRED = re.compile(r"\*{4}|REDACTED")  # by the scanner
_WORDS = re.compile(r"[A-Za-z_ .-]++")
_TOKEN_LIKE = re.compile(r"(?<![\w+/-])(?=[\w+/-]*?\d)[\w+/-]{12,}+")
# The strings of a line, but for the keys of a mapping.
_STRING = re.compile(r""""([^"\n]*+)"(?!:)|'([^'\n]*+)'(?!:)|["'][^"'\n]*+["']""")
_LITERAL = re.compile(r"""(?=(?:"([^"]*+)"|'([^']*+)'))""")


class Secrets:
    """A distinctive value is hidden everywhere. One that could be a word ("admin") is hidden where
    it is a string in its own file. Where the value is not known, its lines are withheld."""

    def __init__(self, results: Iterable[Tied]) -> None:
        self._distinctive: set[str] = set()
        self._lengths: dict[str, set[int]] = defaultdict(set)  # of the values with each prefix
        self._words: dict[str, set[str]] = defaultdict(set)
        self._withheld: set[tuple[str, int]] = set()
        self.mask = lru_cache(maxsize=4096)(mask)
        self._distinctive_in = lru_cache(maxsize=4096)(self._search)
        for tied in results:
            if tied.observation.kind is Kind.SECRET:
                self._add(tied)

    def hide(self, text: str, tied: Tied | None = None) -> str:
        """Also drops control characters, which may join the halves of a secret."""
        text = self._masked(text, tied)
        if text.isprintable() or not _CONTROL.search(text):
            return text
        return self._masked(_CONTROL.sub("", text), tied)

    def line(self, tied: Tied, number: int) -> str:
        """A line of the excerpt, unless it holds a secret that `hide` would miss."""
        return MASK if self.withholds(tied.path, number) else tied.excerpt[number]

    def withholds(self, path: str, number: int) -> bool:
        return (path, number) in self._withheld

    def _masked(self, text: str, tied: Tied | None) -> str:
        if not text:
            return text
        known = self._distinctive_in(text) if self._distinctive else ()
        if tied and (words := self._words.get(tied.path)):
            known += tuple(words.intersection(_literals(text)))
        if tied and (own := tied.observation.secret) and can_be_credential(own):
            known += (own,)
        return self.mask(text, known + tied.nearby_secrets if tied else known)

    def _add(self, tied: Tied) -> None:
        value, code = tied.observation.secret, _code(tied)
        if value is not None and not can_be_credential(value):
            return
        if value is None:
            values = find_secrets(code)
            # What the detectors see may be another secret than the one that was reported.
            is_missed = not values or bool(_TOKEN_LIKE.search(mask(code)))
        else:
            values = [value]
            # Source may spell a value with escapes, or in pieces.
            lines = _short(tied.excerpt.values()).split("\n")
            is_missed = bool(tied.excerpt) and not any(value in line for line in lines)
        if is_missed:
            last = min(tied.end_line, tied.line + _MAX_LINES)
            self._withheld.update((tied.path, number) for number in range(tied.line, last + 1))
        for piece in (line.strip() for value in values for line in value.splitlines()):
            if piece.startswith("-----"):
                continue
            if len(piece) >= _LONG or (len(piece) >= _PREFIX and not _WORDS.fullmatch(piece)):
                self._distinctive.add(piece)
                self._lengths[piece[:_PREFIX]].add(len(piece))
            else:
                self._words[tied.path].add(piece)

    def _search(self, text: str) -> tuple[str, ...]:
        lengths = self._lengths
        starts = [i for i in range(len(text)) if text[i : i + _PREFIX] in lengths]
        pieces = (text[i : i + length] for i in starts for length in lengths[text[i : i + _PREFIX]])
        return tuple(self._distinctive.intersection(pieces))


def secret_in(match: str) -> str | None:
    """The values in the code that a rule about secrets matched, one to a line."""
    strings = (double or single for double, single in _STRING.findall(match))
    bare = _TOKEN_LIKE.findall(_STRING.sub(" ", match))
    values = dict.fromkeys(filter(None, (*find_secrets(match), *strings, *bare))) or [match.strip()]
    return "\n".join(filter(can_be_credential, values)) or next(iter(values)) or None


def marks_of(tied: Tied) -> list[str]:
    """Partial hashes that tell apart secret findings which look the same when masked."""
    values = find_secrets(_code(tied)) or [tied.observation.secret or ""]
    return list(filter(None, map(mark_of, values)))


def value_hash(tied: Tied) -> str:
    """Of a secret finding's value, or else of its code. Guesses can be tried against it."""
    if (value := tied.observation.secret) and not _STARRED.search(value):
        return f"value:{fingerprint(value, length=64)}"
    code = _code(tied)
    return (
        f"code:{fingerprint(*code.split(), length=64)}"
        if code and not _STARRED.search(code)
        else ""
    )


def is_exposed(tied: Tied) -> bool:
    """Whether a secret finding's match can be a credential."""
    code = _code(tied)
    if (value := tied.observation.secret) is not None:
        # Machines make tokens, so a word that is called one belongs to a parser.
        is_syntax = _WORDS.fullmatch(value) and len(value) < _LONG and "token" in code.lower()
        return can_be_credential(value) and (not is_syntax or bool(find_secrets(code)))
    return bool(find_secrets(code)) or all(map(can_be_credential, _literals(code)[-1:]))


def _code(tied: Tied) -> str:
    own = (text for number, text in tied.excerpt.items() if tied.line <= number <= tied.end_line)
    return _short(own)


def _short(lines: Iterable[str]) -> str:
    return "\n".join(line for line in lines if len(line) <= LONGEST_LINE)


def _literals(text: str) -> list[str]:
    return [double or single for double, single in _LITERAL.findall(text)]
