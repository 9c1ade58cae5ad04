"""What secret scanners find, read one way so that their findings can be compared."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.masking import MASK
from cypherfix_core.prose import note
from cypherfix_core.records.findings import Asset, Confidence, Kind, Severity, fingerprint
from cypherfix_core.reports.interface import Observation, Place, Scan

HISTORY = "history"  # the subject of a scan of commits

_REDACTED = re.compile(r"REDACTED|.*\*{4}.*|.*\.\.\.")
_URL_PASSWORD = re.compile(r"[\w+.:-]{1,40}://[^\s/:]*+:([^\s/]+)@")
_REMOTE = re.compile(
    r"(?!file:)(?:(\w++://)(?:[^/]*@)?|(?=(?:[\w.-]++@)?\w[\w-]*+\.[\w.-]++[:/]))([^?#\s]++)"
)
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_UNGUESSABLE = 20  # characters


class Leak(Struct, frozen=True, kw_only=True):
    rule: str
    value: str | None  # None where the report hides it
    other_parts: tuple[str, ...] = ()  # of the same credential
    path: str = ""
    line: int = 0
    end_line: int = 0
    commit: str = ""
    date: str = ""  # of the commit, starting as ISO 8601 does
    origin: str = ""
    asset: Asset | None = None  # where it is, if not in a repository
    is_verified: bool = False


def value_of(text: str | None) -> str | None:
    """The secret itself: one scanner gives a password, and another the URL that holds it."""
    text = (text or "").strip()
    if url := _URL_PASSWORD.match(text):
        text = url[1]
    return text if text and not _REDACTED.fullmatch(text) else None


def origin_of(url: str | None) -> str:
    """A remote's address without its credentials; nothing for a local clone."""
    remote = _REMOTE.match(url or "")
    return (remote[1] or "") + remote[2] if remote else ""


def observe(tool: str, leaks: Iterable[Leak]) -> tuple[list[Observation], list[str]]:
    """One observation for each secret at each place, and a note of the repeats."""
    lines: defaultdict[object, list[Leak]] = defaultdict(list)
    for leak in leaks:
        lines[leak.origin, leak.asset, leak.path, leak.line].append(leak)
    observations = [one for its in lines.values() for one in _on_one_line(tool, its)]
    repeats = sum(map(len, lines.values())) - len(observations)
    return observations, note("result", "set aside (the same secret at the same place)", repeats)


def scans_of(tool: str, observations: Sequence[Observation], is_partial: bool) -> list[Scan]:
    """Only results show that files were scanned, and nothing shows which commits or pages."""
    seen = dict.fromkeys((one.subject, one.origin) for one in observations)
    return [
        Scan(tool=tool, subject=subject, origin=origin, is_partial=is_partial or bool(subject))
        for subject, origin in seen
    ]


def _on_one_line(tool: str, leaks: list[Leak]) -> Iterator[Observation]:
    earliest: dict[tuple[str, str], Leak] = {}
    for leak in sorted(leaks, key=lambda leak: (leak.date, leak.commit)):
        # Hidden values cannot be compared, so each counts as another secret.
        key = (leak.value or f"\0{leak.commit} {len(earliest)}", leak.rule)
        first = earliest.setdefault(key, leak)
        if leak.is_verified and not first.is_verified:
            earliest[key] = replace(first, is_verified=True)
    order = {value: n for n, value in enumerate(sorted({value for value, _ in earliest}), 1)}
    for (value, _), leak in sorted(earliest.items()):
        yield observe_one(tool, leak, order[value] if len(order) > 1 else None)


def observe_one(tool: str, leak: Leak, order: int | None = None) -> Observation:
    """`order` is its number among the secrets of its line, if there are several."""
    commit = leak.commit[:12] if _COMMIT.fullmatch(leak.commit) else ""
    sentences = [f"The {tool} rule {leak.rule} matched."]
    if leak.is_verified:
        sentences.append("The provider accepted the secret when the scanner tried it.")
    if commit:
        sentences.append(f"It is in commit {commit}, even if the file no longer holds it.")
    if leak.asset:
        subject, place = f"{leak.asset.type} {leak.asset.name}", None
        sentences.append(f"It is in {subject}{f', at {leak.path}' if leak.path else ''}.")
    else:
        subject, place = HISTORY if commit else "", _place(leak) if leak.path else None
    return Observation(
        kind=Kind.SECRET,
        tool=tool,
        rule=leak.rule,
        title=f"Leaked secret: {leak.rule}",
        severity=Severity.CRITICAL if leak.is_verified else None,
        confidence=Confidence.CONFIRMED if leak.is_verified else None,
        place=place,
        origin=leak.origin,
        subject=subject,
        secret=leak.value and "\n".join((leak.value, *leak.other_parts)),
        secret_mark=mark_of(leak.value) or (f"#{order}" if order else ""),
        description=" ".join(sentences),
        cwes=("CWE-798",),
        assets=(leak.asset,) if leak.asset else (),
        detail=f"{leak.path} {commit}".strip() if leak.asset else commit,
    )


def mark_of(value: str | None) -> str:
    """Part of a hash. A password gets none, since guesses could be tried against it."""
    if not value or len(value) < _UNGUESSABLE or not any(map(str.isdigit, value)):
        return ""
    return fingerprint("".join(value.replace("\\n", "").split()), length=6)


def _place(leak: Leak) -> Place:
    """Code is quoted only from a line that holds the fragment: an old commit had other lines."""
    line = max(leak.line, 0)
    end_line = line and max(leak.end_line, line + (leak.value or "").count("\n"))
    return Place(path=leak.path, line=line, end_line=end_line, fragment=leak.value or MASK)
