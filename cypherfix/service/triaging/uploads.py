"""Reports that were sent to the server. Each project has a folder of them in the home."""

import filecmp
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from cypherfix.service.context import Context
from cypherfix_core.errors import ConflictError, CypherFixError, InputError, NotFoundError
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.runs import State
from cypherfix_core.reports.interface import Report
from cypherfix_core.reports.reading import read_file, reports_in
from triage.graph.export import is_whole_export, read_export

MAX_REPORTS = 200
MAX_BYTES = 2 * 2**30  # of a project's reports together

_NAME_BYTES = 240  # which leaves room for a number in the 255 that disks allow


class Upload(Struct, frozen=True):
    name: str
    size: int
    uploaded_at: datetime
    triaged_at: datetime | None = None  # none while it is new
    repository: str | None = None  # the one that it was then said to be about


def save(
    context: Context, given_name: str, chunks: Iterable[bytes], *, takes_name: bool = True
) -> Upload:
    """Keeps a report, if it is whole and can be read.

    With `takes_name` it replaces the report of that name, which is kept under a number unless a
    triage has read it. Otherwise it is the new one that gets a number.
    """
    folder, name = _folder(context), _safe_name(given_name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            arriving = Path(scratch, name)
            with arriving.open("wb") as file:
                file.writelines(chunks)
            _require_readable(context, arriving)
            with context.store.transaction():  # as a lock: two of one name may arrive together
                return _keep(context, arriving, takes_name)
    except OSError as error:
        raise CypherFixError(f"{name}: cannot be stored ({error.strerror})") from error


def listed(context: Context) -> list[Upload]:
    """The uploads, each with the time and repository of the latest triage that read it."""
    folder = _folder(context)
    uploads = {path.name: _upload(path) for path in sorted(folder.glob("*")) if path.is_file()}
    for run in reversed(context.store.triages.latest()):
        for given in run.request.inputs if run.state is State.DONE else ():
            path = Path(given)  # in a home that may have moved since
            upload = uploads.get(path.name) if path.parent.name == folder.name else None
            if upload and upload.uploaded_at <= run.created_at:
                about = run.request.repository_of.get(given, run.request.repository)
                uploads[path.name] = replace(upload, triaged_at=run.created_at, repository=about)
    return list(uploads.values())


def path_of(context: Context, name: str) -> Path:
    path = _folder(context) / name
    if path.name != name or path not in _folder(context).glob("*") or not path.is_file():
        raise NotFoundError(f"{name}: no such report in project {context.project.id}; upload it")
    return path


def is_upload(context: Context, path: Path) -> bool:
    return path.parent == _folder(context)


def as_uploaded(report: Report, path: Path) -> Report:
    """Dates an undated scan by its upload. The name of an upload does not identify its scan."""
    at = path.stat().st_mtime
    coverage = tuple(replace(one, at=one.at or at) for one in report.coverage)
    return replace(report, source="", coverage=coverage)


def remove(context: Context, name: str) -> None:
    path_of(context, name).unlink(missing_ok=True)


def remove_all(context: Context) -> None:
    shutil.rmtree(_folder(context), ignore_errors=True)


def by_name(context: Context, text: str) -> str:
    """`text`, with each report called what its sender calls it and not by its path."""
    return text.replace(f"{_folder(context)}/", "")


def _folder(context: Context) -> Path:
    # Some disks take two ids that differ in case for one.
    return context.home.root / "uploads" / fingerprint(context.project.id)


def _safe_name(name: str) -> str:
    """Without folders, and without what a page or a log would not show as it is."""
    last = re.split(r"[/\\]", name)[-1]
    shown = "".join(letter if letter.isprintable() else " " for letter in last)
    return shown.encode()[-_NAME_BYTES:].decode(errors="ignore").lstrip(". ").rstrip() or "report"


def _keep(context: Context, arriving: Path, takes_name: bool) -> Upload:
    path, kept = _folder(context) / arriving.name, listed(context)
    earlier = next((one for one in kept if takes_name and one.name == path.name), None)
    replaces = earlier and (earlier.triaged_at or filecmp.cmp(path, arriving, shallow=False))
    others = [one.size for one in kept if not (replaces and one is earlier)]
    if len(others) >= MAX_REPORTS or sum(others) + arriving.stat().st_size > MAX_BYTES:
        raise ConflictError(
            f"{path.name}: a project keeps at most {MAX_REPORTS} reports and"
            f" {MAX_BYTES >> 30} GiB; delete some"
        )
    if not earlier:
        path = _unused_path(path)
    elif not replaces:
        path.rename(_unused_path(path))
    os.utime(arriving, (now := time.time(), now))  # by the clock that dates the triages
    return _upload(arriving.replace(path))


def _unused_path(path: Path) -> Path:
    """`scan.json.gz`, else `scan-2.json.gz`, and so on."""
    stem, dot, suffixes = path.name.partition(".")
    numbered = (path.with_name(f"{stem}-{number}{dot}{suffixes}") for number in count(2))
    return next(one for one in chain([path], numbered) if not one.exists())


def _require_readable(context: Context, path: Path) -> None:
    try:
        if is_whole_export(path):
            read_export(path, context.project)
        elif not reports_in(outcomes := read_file(path, [])):
            raise InputError(str(outcomes[0]))
    except InputError as error:
        raise InputError(str(error).replace(f"{path.parent}/", "")) from None


def _upload(path: Path) -> Upload:
    facts = path.stat()
    return Upload(path.name, facts.st_size, datetime.fromtimestamp(facts.st_mtime, UTC))
