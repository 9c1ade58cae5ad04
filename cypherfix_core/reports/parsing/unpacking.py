"""Opens a file, a gzip or a zip into the documents that it holds, in memory and within limits."""

import gzip
import zipfile
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import PurePosixPath
from typing import IO, cast

from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.reports.interface import UnknownReportError

MAX_BYTES = 500_000_000  # of one file, unpacked
MAX_UNPACKED = 2_000_000_000  # of all that one archive holds
MAX_MEMBERS = 10_000
MAX_LAYERS = 3  # such as a gzip in a zip in a zip

REPORT_SUFFIXES = frozenset({".json", ".jsonl", ".ndjson", ".sarif", ".xml", ".csv"})
ZIP = (b"PK\x03\x04", b"PK\x05\x06")
UNKNOWN = "not a report that CypherFix knows; docs/inputs.md lists the formats"

_GZIP = b"\x1f\x8b"
_HEAD = 2**18
_PIECE = 2**23
_UNPACK = "unpack it and give the folder"
_DAMAGE = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, ValueError, OverflowError)


class Entry(Struct, frozen=True):
    name: str
    content: bytes
    is_named: bool  # by the user, and not just found in a folder or a zip


class _ArchiveLimitError(InputError):
    """It ends the reading of the whole archive, and not just of one member."""


def suffix_of(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def read_rest(name: str, head: bytes, file: IO[bytes]) -> bytes:
    content = BytesIO(head)
    content.seek(len(head))
    while piece := file.read(_PIECE):
        _check_size(name, content.tell() + len(piece))
        content.write(piece)
    return content.getvalue()


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name}: larger than {MAX_BYTES // 10**6} MB; scan less at a time")


class Unpacker:
    """Unpacks one input. A long file is read whole only if its start `looks_like_report`."""

    def __init__(self, name: str, looks_like_report: Callable[[bytes], bool]) -> None:
        self._name = name
        self._looks_like_report = looks_like_report
        self._bytes = self._members = 0

    def entries(self, file: IO[bytes], size: int, is_named: bool) -> Iterator[Entry | InputError]:
        try:
            yield from self._guarded(
                self._name, "file", self._open(self._name, file, size, is_named)
            )
        except _ArchiveLimitError as error:
            yield InputError(f"{self._name}: {error}; {_UNPACK}")

    def _open(
        self, name: str, file: IO[bytes], size: int, is_named: bool, layers: int = 0
    ) -> Iterator[Entry | InputError]:
        head = file.read(_HEAD)
        is_gzip = head.startswith(_GZIP)
        # A jar, a wheel and a spreadsheet are zips too.
        is_zip = head.startswith(ZIP) and (
            is_named or suffix_of(name) in {"", ".zip", *REPORT_SUFFIXES}
        )
        if (is_gzip or is_zip) and layers == MAX_LAYERS:
            raise _ArchiveLimitError(f"archives are nested more than {MAX_LAYERS} deep")
        if is_gzip:
            file.seek(0)
            yield from self._guarded(name, "gzip", self._gunzip(name, file, is_named, layers + 1))
        elif is_zip:
            # Going back in a compressed stream unpacks it again from its start.
            whole = BytesIO(read_rest(name, head, file)) if layers else file
            yield from self._guarded(name, "zip", self._unzip(name, whole, layers + 1))
        elif len(head) < _HEAD or self._looks_like_report(head):
            _check_size(name, size)
            yield Entry(name, read_rest(name, head, file), is_named)
        else:
            raise UnknownReportError(f"{name}: {UNKNOWN}")

    def _gunzip(
        self, name: str, file: IO[bytes], is_named: bool, layers: int
    ) -> Iterator[Entry | InputError]:
        with gzip.open(file) as inner:
            try:
                yield from self._open(name, cast(IO[bytes], inner), 0, is_named, layers)
            finally:
                self._count(inner.tell())

    def _unzip(self, name: str, file: IO[bytes], layers: int) -> Iterator[Entry | InputError]:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            # `zipfile` reads no further than the size that a member states.
            self._count(sum(member.file_size for member in members), len(members))
            for member in sorted(members, key=lambda member: member.filename):
                path = member.filename.replace("\\", "/")  # as PowerShell 5 writes them
                if not path.endswith("/"):
                    inner = f"{name}/{printable(path)}"
                    yield from self._guarded(
                        inner, "zip", self._member(inner, archive, member, layers)
                    )

    def _member(
        self, name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo, layers: int
    ) -> Iterator[Entry | InputError]:
        # With the other methods, `zipfile` cannot bound what one read unpacks.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _ArchiveLimitError("the zip has an unusual compression")
        if member.flag_bits & 1:
            raise _ArchiveLimitError("the zip has a password")
        with archive.open(member) as file:
            yield from self._open(name, file, member.file_size, False, layers)

    def _guarded(
        self, name: str, container: str, entries: Iterator[Entry | InputError]
    ) -> Iterator[Entry | InputError]:
        try:
            yield from entries
        except _ArchiveLimitError:
            raise
        except InputError as error:
            yield error
        except (*_DAMAGE, NotImplementedError):
            yield InputError(f"{name}: the {container} is damaged or cut short; get it again")
        except OSError as error:
            yield unreadable(name, error)

    def _count(self, size: int, members: int = 0) -> None:
        self._bytes += size
        self._members += members
        if self._members > MAX_MEMBERS:
            raise _ArchiveLimitError(f"holds more than {MAX_MEMBERS:,} files")
        if self._bytes > MAX_UNPACKED:
            raise _ArchiveLimitError(f"unpacks to more than {MAX_UNPACKED // 10**6:,} MB")


def printable(name: object) -> str:
    """A file's name may hold a line break, a terminal's codes or bytes that are not text."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(name))


def unreadable(name: str, error: OSError) -> InputError:
    return InputError(f"{name}: cannot be read ({error.strerror or error}); check the path")
