"""Reads threat data from files, for machines with no network."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.records.threats import Advisory, Feed, today
from cypherfix_core.reports.interface import UnknownReportError
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.reading import read_content
from triage.threats import limits, osv

_AGAIN = "download it again"
_NOT_THREATS = "not threat data; give CISA KEV, EPSS scores, or OSV's records or all.zip"


class ThreatRecords(Struct, frozen=True):
    feeds: list[Feed]
    advisories: list[Advisory]
    failures: list[str] = []


def read_files(paths: Iterable[Path]) -> ThreatRecords:
    gathered = ThreatRecords([], [])
    for path in paths:
        try:
            found = _read(path)
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None
        if isinstance(found, Feed):
            gathered.feeds.append(found)
        elif found:
            # A file is no older than the last change in it, and may be no newer.
            as_of = min(max(record.modified.date() for record in found if record.modified), today())
            gathered.advisories.extend(replace(one, as_of=as_of) for one in found)
        else:
            raise InputError(f"{path}: {_NOT_THREATS}")
    return gathered


def _read(path: Path) -> Feed | list[Advisory]:
    if zipfile.is_zipfile(path):
        return [_advisory(path, record) for record in _zipped(path)]
    with path.open("rb") as file:
        content = file.read(limits.FILE_BYTES + 1)
    if len(content) > limits.FILE_BYTES:
        raise InputError(f"{path}: larger than {limits.FILE_BYTES // 1_000_000} MB; split it")
    if {"id", "modified"} <= (document := Document(content)).first_record:
        try:
            records = document.parse_records(osv.Record)
        except InputError as error:
            raise InputError(f"{path}: OSV records: {error}") from None
        return [_advisory(path, record) for record in records]
    try:
        feed = read_content(str(path), content, ()).feed
    except UnknownReportError:
        return []
    if feed and not feed.scores:
        raise InputError(f"{path}: the feed is empty; {_AGAIN}")
    return feed or []


def _advisory(path: Path, record: osv.Record) -> Advisory:
    if not osv.is_id(record.id):
        raise InputError(f"{path}: {record.id[:40]!r} is not an advisory's id; {_AGAIN}")
    return osv.advisory_of(record, today())


def _zipped(path: Path) -> Iterator[osv.Record]:
    """One at a time: an ecosystem's all.zip unpacks to more than any report may."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [one for one in archive.infolist() if one.filename.endswith(".json")]
            _check_sizes(path, members)
            for member in members:
                with archive.open(member) as file:
                    content = file.read(member.file_size + 1)  # bounded even if the size is a lie
                try:
                    yield json.decode(content, type=osv.Record)
                except (DecodeError, UnicodeDecodeError, RecursionError) as error:
                    cause = f"{member.filename!r} is not an OSV record ({error})"
                    raise InputError(f"{path}: {cause}; {_AGAIN}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        raise InputError(f"{path}: the zip is damaged or has a password; {_AGAIN}") from None


def _check_sizes(path: Path, members: list[zipfile.ZipInfo]) -> None:
    sizes = [member.file_size for member in members]
    most = min(limits.UNZIPPED_BYTES, path.stat().st_size * limits.UNZIPPED_RATIO)
    if max(sizes, default=0) > limits.RECORD_BYTES or sum(sizes) > most:
        raise InputError(f"{path}: unpacks to far more than OSV's records do; {_AGAIN}")
    # The other methods unpack without a bound.
    if any(one.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for one in members):
        raise InputError(f"{path}: has an unusual compression; zip it again with deflate")
