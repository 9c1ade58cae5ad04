"""Runs the tests on all of a repository's fix branches merged, which no single gate has seen."""

from codefix.gate.interface import Candidate
from codefix.gate.regressions import check_tests
from codefix.gate.verdict import presentable
from codefix.git.base import Base
from codefix.workspace.config import NodeConfig
from codefix.workspace.node import SharedWork
from codefix.workspace.workspace import open_workspace
from cypherfix_core.records.changes import Check, Origin, Result
from cypherfix_core.records.findings import Location
from cypherfix_core.reported_secrets import secrets_at
from sandbox.interface import SandboxChoice


def try_merged(
    base: Base, patch: bytes, reported: tuple[Location, ...], config: NodeConfig, node: SharedWork
) -> Check:
    if config.sandbox is SandboxChoice.NONE:
        return Check("tests", Result.SKIPPED, "without a sandbox, no repository code is run")
    with open_workspace(base, config, node) as workspace:
        merged = Candidate(config.edits_in(patch, base), (), Origin.REWRITE)
        check = check_tests(merged, workspace).check
        return presentable(check, config.secrets + secrets_at(reported, workspace.tree))
