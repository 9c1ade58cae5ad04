"""A project in a real store, with repositories in memory and scans that a test makes up."""

from datetime import UTC, datetime, timedelta

from cypherfix.service.context import Context
from cypherfix.service.remediations import review
from cypherfix.service.triaging import history
from cypherfix_core.home import Home
from cypherfix_core.records.findings import Kind, Package, Severity
from cypherfix_core.records.repositories import Project
from cypherfix_core.reports.interface import Observation, Place, Reading, Scan, Target
from cypherfix_core.reports.normalising import make_report
from tests.trees import MemoryTree

START = datetime.now(UTC) - timedelta(days=100)
PATHS = "a.py", "b.py", "c.py", "api/views/d.py", "api/views/e.py"
FILES = {path: f"x = {number}\ny\n" for number, path in enumerate(PATHS)}


def day(number):
    return START + timedelta(days=number)


def code(path, line=1, **fields):
    plain = {"kind": Kind.CODE, "tool": "lint", "rule": "R1", "severity": Severity.HIGH}
    return Observation(title="Flaw", place=Place(path=path, line=line), **plain | fields)


def dependency(name, version="1.0", **fields):
    plain = {"kind": Kind.DEPENDENCY, "tool": "pip-audit", "severity": None}
    plain["package"] = Package("PyPI", name, version)
    return Observation(rule=f"PYSEC-{name}", title=name, **plain | fields)


class Estate:
    def __init__(self, project="shop", **repositories):
        self.context = Context(Home.from_environment(), Project(project, "alice"))
        self.store = self.context.store
        self.trees = self.context.trees
        for name, files in (repositories or {"shop": FILES}).items():
            self.trees[f"acme/{name}"] = MemoryTree(files)

    def report(self, *seen, path="scan.json", repo="shop", tool="lint", **scan):
        """Strings are files with a flaw. With `repo=None`, the user names no repository.

        It ran every rule on the files that it lists. If it lists nothing, it is whole.
        """
        lists = scan.get("files") is not None or "packages" in scan
        scan = {"is_whole": not lists, "rules": {"R1"}} | scan
        names = [f"acme/{repo}"] if repo else self.trees
        targets = [Target(name, name, self.trees[name], named=bool(repo)) for name in names]
        whose = {"tool": tool, **{key: scan[key] for key in ("subject", "origin") if key in scan}}
        observations = [code(one, **whose) if isinstance(one, str) else one for one in seen]
        reading = Reading(len(seen), observations, scans=[Scan(tool=tool, **scan)])
        return make_report(path, "sarif", path, reading, targets)

    def record(self, *reports, complete=False):
        return history.record(self.context, reports, complete=complete).changes

    def triage(self, *seen, **scan):
        return self.record(self.report(*seen, **scan))

    def open(self):
        """The packages, or else the files, of the open findings."""
        findings = self.store.findings.open()
        return sorted(
            one.package.name if one.package else one.location.path if one.location else one.rule
            for one in findings
        )

    def only(self):
        (tracked,) = self.store.remediations.all()
        return tracked

    def rule(self, status, reason="", until=None):
        review.set_status(self.context, self.only(), status, reason, until)
