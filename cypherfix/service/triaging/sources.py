"""Reads a triage's sources into findings: reports, graph exports, Neo4j and the built-in scan."""

import os
import stat
import sys
import tempfile
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from cypherfix.service.context import Context
from cypherfix.service.setup.report_patterns import repository_of
from cypherfix.service.setup.repositories import LazyTree
from cypherfix.service.triaging import uploads
from cypherfix_core.errors import InputError
from cypherfix_core.events import TriageListener, TriagePhase, ignore
from cypherfix_core.prose import set_aside_notes
from cypherfix_core.records.findings import Finding, fingerprint
from cypherfix_core.records.repositories import Project, Repository
from cypherfix_core.records.scans import Coverage
from cypherfix_core.reports.builtin import scan_tree
from cypherfix_core.reports.interface import (
    Report,
    Target,
    UnknownReportError,
    UnsupportedReportError,
)
from cypherfix_core.reports.parsing.unpacking import ZIP, printable, read_rest, unreadable
from cypherfix_core.reports.reading import ReadResult, read_bytes, read_file, reports_in
from cypherfix_core.settings import Settings
from cypherfix_core.waiting import waiting
from triage.graph.export import is_export, is_whole_export, load_export
from triage.graph.findings import read_graph
from triage.graph.queries import QUERY_NAMES, Row, check_connection
from triage.graph.sources import Neo4jServer

if TYPE_CHECKING:
    from actors.query import Queries

_EXPORT, _NEO4J = "redamon_export", "neo4j"
_PROGRESS = dict(zip(QUERY_NAMES, (5, 12, 19, 26, 33, 41, 48, 55, 62), strict=True))
STANDARD_INPUT = Path("-")


class SourceReader:
    """With `named`, the user says that these sources are about that repository."""

    def __init__(
        self, context: Context, named: Repository | None, on_event: TriageListener = ignore
    ) -> None:
        self.passed_over: list[str] = []  # one line for each file that is no report
        self._context = context
        self._on_event = on_event
        self._named = named
        self._known = context.store.repositories.all() | ({named.name: named} if named else {})
        self._results: dict[Hashable, list[ReadResult]] = {}  # by file, so that each is read once
        self._given: dict[int, Report] = {}  # by `id`

    def read(self, *paths: Path, about: Repository | None = None) -> list[Report]:
        """Reports, exports, folders or zips of them, or `-`. One error names every fault.

        With `about`, they are read as if that repository were named.
        """
        about = about or self._named
        results = [one for path in dict.fromkeys(paths) for one in self._read_named(path, about)]
        unknown = (str(one) for one in results if isinstance(one, UnknownReportError))
        self.passed_over = list(dict.fromkeys((*self.passed_over, *unknown)))
        reports = {id(one): one for one in reports_in(results) if id(one) not in self._given}
        self._given.update(reports)
        return list(reports.values())

    def neo4j(self) -> Report:
        server = neo4j_server(self._context.settings)
        check_connection(server)
        with self._queries() as queries, waiting("Neo4j"):
            rows = queries.collect(server, self._context.project, self._report_query)
        return self._graph(rows, self._context.project, server.uri, _NEO4J, self._named)

    def scan(self, about: Repository | None = None) -> list[Report]:
        from codefix.recipes.detecting import Detectors

        reports = []
        for target in self._targets(about or self._named):
            self._context.tell(f"Scanning {target.name} with the built-in scan")
            with waiting(f"the built-in scan of {target.name}"):
                reports.append(scan_tree(target, target.name, Detectors(target.tree)))
        return reports

    def _read_named(self, path: Path, about: Repository | None) -> list[ReadResult]:
        try:
            mode = stat.S_IFIFO if path == STANDARD_INPUT else path.stat().st_mode
        except FileNotFoundError:
            return [InputError(f"{printable(path)}: no such file or folder")]
        except OSError as error:
            return [unreadable(printable(path), error)]
        if stat.S_ISDIR(mode):
            return self._read_folder(path, about)
        if stat.S_ISREG(mode):
            results = self._read_file(path, about, is_named=True)
        else:
            results = self._read_pipe(path, about)
        if all(isinstance(result, UnknownReportError) for result in results):
            return [InputError(str(result)) for result in results]
        return results

    def _read_folder(self, folder: Path, about: Repository | None) -> list[ReadResult]:
        results: list[ReadResult] = []
        # Over the API, a link could lead out of the folders that the operator allowed.
        for found in _inputs_below(folder, follow_links=not self._context.is_server):
            results += self._read_file(found, about) if isinstance(found, Path) else [found]
        if all(isinstance(result, UnknownReportError) for result in results):
            cause = "holds no report or export that CypherFix knows"
            refusal = InputError(f"{printable(folder)}: {cause}; to scan a repository, use --repo")
            others = (one for one in results if isinstance(one, UnsupportedReportError))
            return [refusal, *(InputError(str(one)) for one in others)]
        return results

    def _read_file(
        self, path: Path, about: Repository | None, *, is_named: bool = False
    ) -> list[ReadResult]:
        repository = about or repository_of(path, self._known.values())
        key = (os.path.realpath(path), repository and repository.name)
        if key in self._results:
            return self._results[key]
        if is_whole_export(path):
            results = [self._export(path, repository)]
        else:
            results = read_file(path, self._targets(repository), is_named=is_named)
        results = [
            self._with_file_stamp(one, path) if isinstance(one, Report) else one for one in results
        ]
        # What is passed over in a folder may yet be read when it is named.
        if not all(isinstance(result, UnknownReportError) for result in results):
            self._results[key] = results
        return results

    def _with_file_stamp(self, report: Report, path: Path) -> Report:
        """Marks the report, so that a later run can tell that it has read this file before."""
        stamp = fingerprint(report.source, path.stat().st_mtime_ns)
        report = replace(report, coverage=tuple(replace(c, stamp=stamp) for c in report.coverage))
        is_upload = uploads.is_upload(self._context, path)
        return uploads.as_uploaded(report, path) if is_upload else report

    def _read_pipe(self, path: Path, about: Repository | None) -> list[ReadResult]:
        name = "standard input" if path == STANDARD_INPUT else printable(path)
        if self._context.is_server:
            return [InputError(f"{name}: a server reads regular files only; upload the report")]
        try:
            content = _read_piped(name, path)
        except InputError as error:
            return [error]
        if content.startswith(ZIP):
            copy = Path(tempfile.mkdtemp(dir=self._context.work), "piped.zip")
            copy.write_bytes(content)
            if is_whole_export(copy):
                return [self._export(copy, about)]
            copy.unlink()
        return read_bytes(name, content, self._targets(about))

    def _export(self, path: Path, repository: Repository | None) -> ReadResult:
        folder = Path(tempfile.mkdtemp(dir=self._context.work))
        with ExitStack() as stack:
            # The actors start while the export is masked and saved. A broken one starts none.
            queries = cache(lambda: stack.enter_context(self._queries()))
            try:
                export = load_export(path, folder, self._context.project, on_read=queries)
            except InputError as error:
                return error
            rows = queries().collect(export.source, export.project, self._report_query)
        return self._graph(rows, export.project, str(path), _EXPORT, repository)

    def _queries(self) -> "Queries":
        self._context.need_cluster()
        from actors.query import Queries

        return Queries()

    def _graph(
        self,
        rows: Mapping[str, list[Row]],
        tenant: Project,
        path: str,
        form: str,
        named: Repository | None,
    ) -> Report:
        counts = ", ".join(f"{name} {len(found)}" for name, found in rows.items())
        self._context.tell(f"Nine queries answered: {counts}")
        scope, repositories = f"graph of {tenant.id}", list(self._known.values())
        closed: list[tuple[Finding, str]] = []
        findings = read_graph(
            rows, scope=scope, repositories=repositories, named=named, closed=closed
        )
        results = sum(map(len, rows.values()))
        empty = f"nothing belongs to user {tenant.user} and project {tenant.id} (--user, --project)"
        tools = frozenset(one.tool for one in (*findings, *(finding for finding, _ in closed)))
        whole = Coverage(scope=scope, is_whole=True, tools=tools)
        notes, coverage = ((), (whole,)) if results else ((empty,), ())
        gaps = tuple(f"{path}: {note}" for note in notes)
        said = (*notes, *set_aside_notes("result", Counter(reason for _, reason in closed)))
        return Report(path, form, results, tuple(findings), said, None, coverage, path, gaps)

    def _report_query(self, query: str) -> None:
        description = f"Collecting {query.replace('_', ' ').replace('cve', 'CVE')}"
        self._on_event(TriagePhase(f"collecting_{query}", description, _PROGRESS[query]))

    def _targets(self, named: Repository | None) -> list[Target]:
        return [
            Target(one.name, one.slug, LazyTree(self._context, one), named=named is not None)
            for one in ([named] if named else self._known.values())
        ]


def graphs_among(context: Context, reports: Sequence[Report]) -> list[Neo4jServer | Path]:
    """The servers and the exports that these reports were read from."""
    return [
        neo4j_server(context.settings) if report.format == _NEO4J else Path(report.path)
        for report in reports
        if report.format in (_EXPORT, _NEO4J)
    ]


def neo4j_server(settings: Settings) -> Neo4jServer:
    if not settings.neo4j_uri or not settings.neo4j_password:
        raise InputError(
            "--neo4j needs NEO4J_URI and NEO4J_PASSWORD (and NEO4J_USER, if not neo4j)"
        )
    password = settings.neo4j_password.get_secret_value()
    return Neo4jServer(settings.usable(settings.neo4j_uri), settings.neo4j_user, password)


def _inputs_below(folder: Path, *, follow_links: bool) -> Iterator[Path | InputError]:
    """Regular files and unzipped exports, by name, and an error for whatever is skipped."""
    waiting = [folder]
    while waiting:
        path = waiting.pop()
        try:
            if path is not folder and (reason := _why_skipped(path, follow_links)):
                yield UnknownReportError(f"{printable(path)}: {reason}")
            elif path.is_dir() and not is_export(path):
                waiting += sorted(path.iterdir(), reverse=True)
            else:
                yield path
        except OSError as error:
            yield unreadable(printable(path), error)


def _read_piped(name: str, path: Path) -> bytes:
    try:
        if path == STANDARD_INPUT and sys.stdin is None:
            raise InputError(f"{name}: it is closed; pipe a report or name its file")
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
            if file.isatty():
                raise InputError(f"{name}: nothing is piped in; pipe a report or name its file")
            return read_rest(name, b"", file)
    except OSError as error:
        raise unreadable(name, error) from None


def _why_skipped(path: Path, follow_links: bool) -> str | None:
    if path.name.startswith("."):
        return "hidden, so it is read only when named"
    if path.is_symlink() and not (follow_links and path.is_file()):
        return "a link that is not followed"
    if not path.is_file() and not path.is_dir():
        return "not a regular file"  # to open a pipe is to wait for its writer
    return None
