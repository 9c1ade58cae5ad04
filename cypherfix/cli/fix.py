"""`fix` and `run`."""

from collections.abc import Sequence
from typing import Annotated

from typer import Option

from codefix.options import FixOptions, Mode
from cypherfix.cli import options
from cypherfix.cli.screen import Screen
from cypherfix.cli.triage import show_inputs
from cypherfix.service.context import Context
from cypherfix.service.selection import Filter, by_ids, select
from cypherfix_core.errors import InputError
from cypherfix_core.records.campaigns import Tracked
from sandbox.interface import SandboxChoice


def fix(
    context: Context,
    screen: Screen,
    ids: options.Ids = None,
    severity: options.Level = None,
    everything: Annotated[bool, Option("--all", help="Every open remediation.")] = False,
    kev: Annotated[bool, Option("--kev", help="Only those in CISA's KEV catalog.")] = False,
    cwe: Annotated[str | None, Option(metavar="N", help="Only those with this CWE.")] = None,
    top: Annotated[int | None, Option(min=1, metavar="N", help="Only the most urgent.")] = None,
    repo: options.Repo = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    concurrency: options.Concurrency = None,
    test_command: options.TestCommand = None,
    sandbox: options.Sandbox = SandboxChoice.AUTO,
) -> None:
    """Fix remediations in parallel, and check every change."""
    from cypherfix.service.repositories import find

    if not (ids or severity or everything or kev or cwe or top):
        raise InputError("say what to fix: ID..., --severity LEVEL or --all")
    name = find(context, repo).name if repo else None
    wanted = Filter(severity=severity, kev=kev, cwe=_cwe(cwe), repository=name, top=top)
    candidates = by_ids(context, ids) if ids else context.store.remediations.all()
    how = FixOptions(_mode(yes, dry_run), concurrency, test_command, sandbox)
    _fix(context, screen, candidates, wanted, how)


def run(
    context: Context,
    screen: Screen,
    repo: Annotated[str, Option("--repo", metavar="REPO", help=options.REPO_HELP)],
    inputs: options.Inputs = None,
    neo4j: options.Neo4j = False,
    severity: options.Level = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    concurrency: options.Concurrency = None,
    test_command: options.TestCommand = None,
    sandbox: options.Sandbox = SandboxChoice.AUTO,
) -> None:
    """Triage one repository's findings, then fix them."""
    from cypherfix.service.fixing import prove_sandbox
    from cypherfix.service.repositories import find
    from cypherfix.service.triage import read_sources, store_triage

    repository = find(context, repo)
    sandbox = prove_sandbox(context, sandbox)  # before the scan, which may take minutes
    reports = read_sources(context, inputs or [], neo4j=neo4j, repository=repository)
    remediations = store_triage(context, reports, repository)
    show_inputs(screen, reports)
    how = FixOptions(_mode(yes, dry_run), concurrency, test_command, sandbox)
    _fix(context, screen, remediations, Filter(severity=severity), how)


def _fix(
    context: Context,
    screen: Screen,
    candidates: Sequence[Tracked],
    wanted: Filter,
    how: FixOptions,
) -> None:
    from cypherfix.cli.campaign import conclude, watch

    selection = select(candidates, wanted)
    screen.tell(selection.summary)
    conclude(context, screen, [watch(context, screen, selection.chosen, how)])


def _mode(yes: bool, dry_run: bool) -> Mode:
    return Mode.DRY_RUN if dry_run else Mode.PUBLISH if yes else Mode.REVIEW


def _cwe(text: str | None) -> str | None:
    if text is None:
        return None
    if not (number := text.upper().removeprefix("CWE-")).isdecimal():
        raise InputError(f"--cwe {text}: not a CWE's number, such as 89")
    return f"CWE-{int(number)}"
