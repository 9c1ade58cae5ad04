"""`demo`."""

import os
import shlex
import shutil
import sys

from cypherfix.cli import options
from cypherfix.cli.browse import show_ranked
from cypherfix.cli.screen import Screen, plain
from cypherfix.cli.triage import show_inputs
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.options import FixOptions, Mode
from sandbox.interface import SandboxChoice


def demo(context: Context, screen: Screen, sandbox: options.Sandbox = SandboxChoice.AUTO) -> None:
    """Triage and fix a small vulnerable web shop, through the real pipeline."""
    from cypherfix.cli.progress import watch
    from cypherfix.service.demo import triage_bookshop
    from cypherfix.service.fixes.fixing import begin
    from cypherfix.service.fixes.planning import prove_sandbox

    how = FixOptions(Mode.PUBLISH, sandbox=prove_sandbox(context, sandbox))

    screen.show(plain("Triage: an attack-surface graph, and a scan of the code", "bold"))
    repository, triaged = triage_bookshop(context)
    remediations = triaged.remediations
    show_inputs(screen, triaged.reports)
    screen.show("")
    show_ranked(context, screen, remediations)

    screen.show(plain("\nFixing: an actor, a checkout and a sandbox for each", "bold"))
    still_open = [tracked for tracked in remediations if not tracked.status.is_closed]
    finished = watch(context, screen, begin(context, still_open, how))
    screen.answer(rows.campaign_row(context, finished))

    program = "cypherfix" if shutil.which("cypherfix") else os.path.relpath(sys.argv[0])
    show = f"{program} show --project {shlex.quote(context.project.id)}"
    stopped = [fix.remediation_id for fix in finished.fixes if fix.outcome is Outcome.FAILED]
    steps = [
        ("The branches", f"git -C {shlex.quote(repository.url)} log --patch --all --not main"),
        *(("Why the gate stopped a fix", f"{show} {key}") for key in stopped),
        ("Why the first one ranks first", f"{show} {remediations[0].remediation.id}"),
        ("Your own repository", f"{program} run --repo PATH --dry-run"),
    ]
    for heading, command in steps:
        screen.show(plain(f"\n{heading}", "bold"), f"  {command}")
