"""The actor that hosts one fix session at a time."""

import ray

from actors.calls import Handle, explained, this_node
from codefix.gate.interface import BaseTests, Suite
from codefix.git.mirror import Base
from codefix.jobs import Job, Workshop
from codefix.session import Session
from cypherfix_core.events import Event
from cypherfix_core.records.campaigns import Fix
from cypherfix_core.records.changes import Change
from cypherfix_core.reports.scan import FileScan
from sandbox.toolchain import Toolchain


class FixActor:
    def __init__(self, workshop: Workshop, owner: Handle) -> None:
        self._workshop = workshop
        self._owner = owner

    def node_id(self) -> str:
        return this_node()

    def run(self, job: Job, node: Handle) -> Change | Fix:
        reports = []

        def report(event: Event) -> None:
            reports.append(self._owner.report.remote(event))

        try:
            return Session(job, self._workshop, RemoteNode(node), report).run()
        finally:
            ray.get(reports)  # so that the log has them before the session's outcome


class RemoteNode:
    def __init__(self, actor: Handle) -> None:
        self._actor = actor

    def prepare(self, base: Base) -> Toolchain:
        with explained("the node's actor"):
            toolchain: Toolchain = ray.get(self._actor.prepare.remote(base))
        return toolchain

    def base_scan(self, path: str, content: bytes) -> FileScan:
        with explained("the scan of the base"):
            scan: FileScan = ray.get(self._actor.base_scan.remote(path, content))
        return scan

    def base_tests(self, base: Base, suite: Suite) -> BaseTests:
        with explained("the test run on the base"):
            tests: BaseTests = ray.get(self._actor.base_tests.remote(base, suite))
        return tests
