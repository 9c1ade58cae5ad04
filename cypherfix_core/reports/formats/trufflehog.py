"""TruffleHog's JSON Lines, of versions 2 and 3."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.masking import mask
from cypherfix_core.prose import note
from cypherfix_core.records.findings import Asset
from cypherfix_core.reports.interface import Gap, Reading
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import image_name
from cypherfix_core.reports.vocabulary.leaks import Leak, observe, origin_of, scans_of, value_of

NAME = "trufflehog"
LABEL = "TruffleHog"
MARKS: tuple[str, ...] = ('"SourceMetadata"', '"stringsFound"')

# With `2>&1` the file holds the log too, as JSON or as text.
_LOG_LINE = re.compile(
    r'^(?:\{"level": ?"([\w-]++)",[^\n]{0,80}?"logger": ?"trufflehog|\S++\t([\w-]++)\ttrufflehog)',
    re.MULTILINE,
)
_FINISHED = re.compile(r'(?:"msg": ?"|\ttrufflehog\t)finished scanning["\t]')
_NUMBER = re.compile(r"[0-9]{1,9}")  # protobuf's JSON puts a 64-bit one in quotes
_START = 4096  # characters, in which a log has begun

_REPOSITORIES = ("filesystem", "git", "github", "gitlab", "bitbucket", "azurerepos", "gerrit")
# What the other sources call the thing that was scanned, and the part of it that has the secret.
_WHOLES = (
    *("image", "bucket", "container", "package", "repository", "repo", "space", "channel_name"),
    *("pipeline", "project_name", "workspace_name", "index", "hostname", "host"),
)
_PARTS = ("file", "filename", "path", "page", "issue", "document_id", "request_name", "link")
_MAX_NESTING = 3


class _Metadata(Struct, frozen=True, rename="pascal"):
    data: dict[str, dict[str, Any] | None] | None = None


class _Result(Struct, frozen=True, rename="pascal"):
    source_metadata: _Metadata | None
    detector_name: str | None = None
    detector_type: int = 0
    verified: bool | None = None
    raw: str | None = None
    raw_v2: str | None = None


class _OldResult(Struct, frozen=True, rename="camel"):
    strings_found: list[str] | None
    path: str | None = None
    reason: str | None = None
    commit_hash: str | None = None
    date: str | None = None


def recognises(document: Document) -> bool:
    keys = document.first_record
    if keys and "msg" not in keys:
        return keys >= {"SourceMetadata", "Verified"} or keys >= {"stringsFound", "reason"}
    return bool(_LOG_LINE.search(document.text, 0, _START))


def read(document: Document) -> Reading:
    if "stringsFound" in document.first_record:
        old = document.parse_records(_OldResult)
        count, leaks = len(old), [leak for result in old for leak in _old_leaks(result)]
    else:
        is_only_a_log = "msg" in document.first_record
        leaks = [] if is_only_a_log else list(map(_leak, document.parse_records(_Result)))
        count = len(leaks)
    # The log's words are not repeated: they may quote what was scanned.
    levels = [in_json or in_text for in_json, in_text in _LOG_LINE.findall(document.text)]
    is_cut_short = bool(levels) and not _FINISHED.search(document.text)
    if is_cut_short and not count:
        raise InputError("its log shows that the scan did not finish; run the scanner again")
    observations, notes = observe(NAME, leaks)
    notes += note("error", "in TruffleHog's log", levels.count("error"))
    gaps = [Gap("the scan did not finish, so its results may be incomplete")] * is_cut_short
    may_be_filtered = bool(leaks) and all(leak.is_verified for leak in leaks)  # --only-verified
    is_partial = is_cut_short or may_be_filtered or "error" in levels
    return Reading(count, observations, notes, scans_of(NAME, observations, is_partial), gaps=gaps)


def _old_leaks(result: _OldResult) -> Iterator[Leak]:
    for text in result.strings_found or [""]:
        yield Leak(
            rule=result.reason or "unnamed",
            value=value_of(text),
            path=result.path or "",
            commit=result.commit_hash or "",
            date=result.date or "",
        )


def _leak(result: _Result) -> Leak:
    source, fields = _source(result.source_metadata)
    # A secret in an issue or a comment has a repository and no file.
    is_in_repository = source in _REPOSITORIES and _text(fields, "file")
    line, value = str(fields.get("line")), value_of(result.raw)
    return Leak(
        rule=result.detector_name or f"detector {result.detector_type}",
        value=value or value_of(result.raw_v2),
        other_parts=_other_parts(value, result.raw_v2),
        path=_text(fields, *_PARTS),
        line=int(line) if _NUMBER.fullmatch(line) else 0,
        commit=_text(fields, "commit"),
        date=_text(fields, "timestamp"),
        origin=origin_of(_text(fields, "repository")) if source in _REPOSITORIES else "",
        asset=None if is_in_repository else _asset(source, fields),
        is_verified=bool(result.verified),
    )


def _other_parts(value: str | None, whole: str | None) -> tuple[str, ...]:
    """`RawV2` joins the parts of a credential, of which `Raw` is one: often only its id."""
    if not value or not whole or value_of(whole) == value:
        return ()
    return tuple(filter(None, (part.strip(":;,/ ") for part in whole.split(value, 1))))


def _source(metadata: _Metadata | None) -> tuple[str, Mapping[str, Any]]:
    """The one member of `Data`. Some sources wrap another in the same way."""
    name, fields = "unknown", (metadata and metadata.data) or {}
    for _ in range(_MAX_NESTING):
        if len(fields) == 1 and isinstance(inner := next(iter(fields.values())), dict):
            name, fields = next(iter(fields)).lower(), inner
    return name, fields


def _asset(source: str, fields: Mapping[str, Any]) -> Asset:
    name = _text(fields, *_WHOLES) or "source"
    if _text(fields, "image"):
        return Asset("image", image_name(name))
    return Asset(source, mask(origin_of(name) or name))


def _text(fields: Mapping[str, Any], *keys: str) -> str:
    return next((text for key in keys if (text := fields.get(key)) and type(text) is str), "")
