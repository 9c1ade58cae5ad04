"""Reads a triage's sources into findings: reports, graph exports, Neo4j and the built-in scan."""

import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from cypherfix.service.context import Context
from cypherfix.service.repositories import tree
from cypherfix_core.errors import InputError
from cypherfix_core.records.repositories import Project, Repository
from cypherfix_core.reports.builtin import scan_tree
from cypherfix_core.reports.interface import Report, Target, UnknownReportError
from cypherfix_core.reports.reading import read_report
from cypherfix_core.settings import Settings
from cypherfix_core.triage_events import Listener, TriagePhase, ignore
from triage.graph.export import is_export, load_export
from triage.graph.findings import read_graph
from triage.graph.queries import QUERY_NAMES, check_connection
from triage.graph.sources import GraphSource, Neo4jServer

_EXPORT, _NEO4J = "redamon_export", "neo4j"
_PROGRESS = dict(zip(QUERY_NAMES, (5, 12, 19, 26, 33, 41, 48, 55, 62), strict=True))


class Sources:
    """With `named`, the user says that these sources are about that repository."""

    def __init__(
        self, context: Context, named: Repository | None, on_event: Listener = ignore
    ) -> None:
        self._context = context
        self._on_event = on_event
        self._named = named
        self._known = context.store.repositories.all() | ({named.name: named} if named else {})

    def read(self, path: Path) -> list[Report]:
        """A report, an export, or all of them below a folder."""
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        reports = self._read_below(path) if path.is_dir() else [self._read_file(path)]
        if not reports:
            hint = "; to scan a repository, use --repo" if (path / ".git").exists() else ""
            raise InputError(f"{path}: holds no report or export that CypherFix knows{hint}")
        return reports

    def neo4j(self) -> Report:
        server = neo4j_server(self._context.settings)
        check_connection(server)
        return self._graph(server, self._context.project, server.uri, _NEO4J)

    def scan(self) -> list[Report]:
        reports = []
        for target in self._targets:
            self._context.tell(f"Scanning {target.name} with Bandit")
            reports.append(scan_tree(target, target.name))
        return reports

    def _read_below(self, folder: Path) -> list[Report]:
        if is_export(folder):
            return [self._read_file(folder)]
        reports = []
        for path in sorted(folder.iterdir()):
            # Over the API, a link could lead out of the folders that the operator allowed.
            is_unsafe = path.is_symlink() and (path.is_dir() or self._context.is_server)
            if path.name.startswith(".") or is_unsafe:
                continue
            try:
                reports += self._read_below(path) if path.is_dir() else [self._read_file(path)]
            except UnknownReportError as error:
                self._context.tell(f"Passed over {error}")
        return reports

    def _read_file(self, path: Path) -> Report:
        if not is_export(path):
            return read_report(path, self._targets)
        folder = Path(tempfile.mkdtemp(dir=self._context.work))
        export = load_export(path, folder, self._context.project)
        return self._graph(export.source, export.project, str(path), _EXPORT)

    def _graph(self, source: GraphSource, tenant: Project, path: str, form: str) -> Report:
        self._context.need_cluster()
        from actors.query import collect

        rows = collect(source, tenant, self._announce)
        counts = ", ".join(f"{name} {len(found)}" for name, found in rows.items())
        self._context.tell(f"Nine queries answered: {counts}")
        findings = read_graph(
            rows,
            scope=f"graph of {tenant.id}",
            repositories=list(self._known.values()),
            named=self._named,
        )
        results = sum(map(len, rows.values()))
        empty = f"nothing belongs to user {tenant.user} and project {tenant.id} (--user, --project)"
        return Report(path, form, results, tuple(findings), () if results else (empty,))

    def _announce(self, query: str) -> None:
        description = f"Collecting {query.replace('_', ' ').replace('cve', 'CVE')}"
        self._on_event(TriagePhase(f"collecting_{query}", description, _PROGRESS[query]))

    @cached_property
    def _targets(self) -> list[Target]:
        repositories = [self._named] if self._named else self._known.values()
        return [
            Target(one.name, one.slug, tree(self._context, one), named=self._named is not None)
            for one in repositories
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
    return Neo4jServer(settings.neo4j_uri, settings.neo4j_user, password)
