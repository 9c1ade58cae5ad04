"""Tries what CypherFix needs on this machine, and what the gate can check in a repository."""

import platform
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from codefix.gate.attack.languages import LANGUAGES
from codefix.gate.interface import InstallReport, Suite
from codefix.gate.rescan.scanners.running import scanners_of
from codefix.gate.suites.detection import detect_suites
from codefix.git.base import Base
from codefix.git.command import git
from codefix.source.languages import language_of
from codefix.workspace.config import NodeConfig
from codefix.workspace.node import Node
from cypherfix.service.context import Context
from cypherfix.service.server.presence import running_server
from cypherfix.service.setup.repositories import fetch, for_testing, tree
from cypherfix.service.triaging.sources import neo4j_server
from cypherfix_core.errors import CypherFixError
from cypherfix_core.prose import counted, listed
from cypherfix_core.records.repositories import Repository
from cypherfix_core.reports.scan import can_scan
from sandbox.interface import SandboxChoice
from sandbox.selection import choose, limits_enforced_by, programs_in_sandbox
from triage.graph.queries import check_connection


class Health(StrEnum):
    WORKS = "works"
    ABSENT = "absent"  # CypherFix does less without it
    BROKEN = "broken"


class Diagnosis(Struct, frozen=True):
    part: str
    health: Health
    detail: str


class _AbsentError(CypherFixError):
    pass


def examine_machine(context: Context) -> Iterator[Diagnosis]:
    for part, probe in _PROBES.items():
        try:
            yield Diagnosis(part, Health.WORKS, probe(context))
        except CypherFixError as error:
            health = Health.ABSENT if isinstance(error, _AbsentError) else Health.BROKEN
            yield Diagnosis(part, health, str(error))


def examine_repository(context: Context, repository: Repository) -> Iterator[Diagnosis]:
    base = fetch(context, for_testing(repository))
    yield Diagnosis("base", Health.WORKS, f"{repository.name} at {base.branch} ({base.commit[:8]})")
    if not repository.url.startswith("/"):
        yield _push(context, base)
    files = tree(context, repository)
    languages = Counter(filter(None, map(language_of, files.paths)))
    scannable = sum(map(can_scan, files.paths))
    suites = detect_suites(files, (), repository.test_command)

    def check(name: str, can_run: object, how: str, why_not: str) -> Diagnosis:
        health = Health.WORKS if can_run else Health.ABSENT
        return Diagnosis(f"{name} check", health, how if can_run else why_not)

    yield Diagnosis("scope check", Health.WORKS, "runs on every change")
    counts = ", ".join(f"{name} {count}" for name, count in languages.most_common())
    yield check("syntax", languages, f"files by language: {counts}", "no file has a grammar")
    no_python = "only upgrades; for code, set --semgrep-rules or --scan-command"
    if scannable or not scanners_of(repository):
        yield check("rescan", scannable, f"Bandit reads {scannable} files", no_python)
    if not suites:
        yield Diagnosis("tests check", Health.ABSENT, "no tests found; set --test-command")
    try:
        sandbox = choose(SandboxChoice.AUTO, context.work, [repository])
    except CypherFixError as error:
        yield Diagnosis("tests check", Health.ABSENT, f"tests run only in a {error}")
        yield Diagnosis("attack check", Health.ABSENT, "harnesses run only in a sandbox")
        return
    config = NodeConfig(context.home.mirrors, context.work, sandbox, context.settings.secrets)
    node = Node(config, context.settings.forge)
    for scanner in scanners_of(repository):
        sample = sorted(filter(language_of, files.paths))[:1]
        problem = node.base_scan(base, scanner, scanner.targets(sample)).problem
        yield check("rescan", not problem, f"{scanner.name} runs", f"{scanner.name} {problem}")
    for suite in suites:
        tests = node.base_tests(base, suite)
        yield from _installs(suite, tests.installs)
        summary = f"{suite.description}: {tests.summary}"
        yield check("tests", not tests.problem, summary, summary)
    reachable = [name for name in languages if any(name in one.sources for one in LANGUAGES)]
    how = f"a harness can call the code in {listed(reachable)}"
    yield check("attack", reachable, how, "only with a .sh harness that starts the program")


def _push(context: Context, base: Base) -> Diagnosis:
    from codefix.publishing.access import check_access  # PyGithub is slow to import

    prefix, settings = context.preferences.branch_prefix, context.settings
    ours = replace(base, repository=replace(base.repository, branch_prefix=prefix))
    try:
        check_access(context.home, settings.forge, settings.signing_key, ours)
    except CypherFixError as error:
        return Diagnosis("push", Health.BROKEN, str(error))
    return Diagnosis("push", Health.WORKS, f"may push, and no readable rule stops {prefix}*")


def _installs(suite: Suite, installs: InstallReport) -> Iterator[Diagnosis]:
    if installs.installed:
        files = listed(sorted(installs.installed, key=lambda path: (path.count("/"), path)))
        yield Diagnosis("install", Health.WORKS, f"{suite.description}: from {files}")
    for failure in installs.failures.values():
        yield Diagnosis("install", Health.ABSENT, f"{suite.description}: {failure.reason}")


def _git(_: Context) -> str:
    return git(Path.cwd(), "version").decode().strip()


def _store(context: Context) -> str:
    count = context.store.remediations.counts().total()
    kind = "SQLite" if context.home.database_url.startswith("sqlite") else "PostgreSQL"
    return f"{counted(count, 'remediation')} in {kind}; state in {context.home.root}"


def _sandbox(context: Context) -> str:
    sandbox = choose(SandboxChoice.AUTO, context.work)
    return f"{sandbox}, limited by {limits_enforced_by(sandbox)}"


def _toolchain(context: Context) -> str:
    return f"sandboxes have {', '.join(programs_in_sandbox(SandboxChoice.AUTO, context.work))}"


def _ripgrep(_: Context) -> str:
    if path := shutil.which("rg"):
        return path
    raise _AbsentError("not installed; your system's package is called ripgrep")


def _ray(context: Context) -> str:
    from actors import existing

    context.need_cluster()
    if existing.is_named():
        return "the cluster that RAY_ADDRESS names answers"
    if server := running_server(context.home):
        return f"the cluster of the server at {server.url} answers"
    return "a local cluster starts, on loopback"


def _neo4j(context: Context) -> str:
    if not context.settings.neo4j_uri:
        raise _AbsentError("NEO4J_URI is not set; reports and exports work without it")
    check_connection(server := neo4j_server(context.settings))
    return f"{server.uri} answers"


def _forge(context: Context) -> str:
    forge = context.settings.forge
    if not forge.has_credentials:
        raise _AbsentError("GITHUB_TOKEN is not set; fixes become branches, not pull requests")
    credential = f"GitHub App {forge.app.id}" if forge.app else "a token"
    return f"{credential} is set for {forge.api_url} (`--repo` tries it)"


def _signing(context: Context) -> str:
    if not (key := context.settings.signing_key):
        raise _AbsentError("CYPHERFIX_SIGNING_KEY is not set; commits are not signed")
    from codefix.publishing.signing import Signer  # PyGithub is slow to import
    from cypherfix_core.github.transport import LimitedError

    signer = Signer(key, context.home, context.settings.forge, is_hosted=True)
    try:
        return f"commits are signed with {signer.key.fingerprint}, as {signer.email}"
    except LimitedError:
        raise CypherFixError("the forge asks for a pause; try again later") from None


_PROBES: dict[str, Callable[[Context], str]] = {
    "python": lambda _: platform.python_version(),
    "git": _git,
    "store": _store,
    "sandbox": _sandbox,
    "toolchain": _toolchain,
    "ripgrep": _ripgrep,
    "ray": _ray,
    "neo4j": _neo4j,
    "github": _forge,
    "signing": _signing,
}
