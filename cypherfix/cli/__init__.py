"""The `cypherfix` command.

Its modules import the service inside each command, so that none pays for what another needs.
"""

import gc
import sys
from typing import Annotated

import typer

from cypherfix.cli import (
    browse,
    campaign,
    check,
    demo,
    dismiss,
    fix,
    machine,
    publishing,
    repo,
    review,
    rules,
    server,
    status,
    triage,
    webhook,
)
from cypherfix.cli.command import command, common_options_last
from cypherfix.cli.filters import as_declared
from cypherfix.cli.screen import guard_streams
from cypherfix_core.errors import CypherFixError

app = typer.Typer(
    help="Security findings in, checked pull requests out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "token_normalize_func": as_declared},
)
repositories = typer.Typer(help="Manage the project's repositories.", no_args_is_help=True)
standing = typer.Typer(help="Add, list and undo standing rules.", no_args_is_help=True)
campaigns = typer.Typer(help="Follow, pause, resume and stop campaigns.", no_args_is_help=True)
tokens = typer.Typer(help="Create, list and revoke the server's tokens.", no_args_is_help=True)
feeds = typer.Typer(help="Fetch KEV, EPSS and OSV, and say how old they are.", no_args_is_help=True)
webhooks = typer.Typer(help="Set, test and remove the Slack webhook.", no_args_is_help=True)
sandboxes = typer.Typer(help="Set up the Docker sandbox.", no_args_is_help=True)

app.command("demo")(command(demo.demo, default_project="demo"))
app.command("run")(command(fix.run))
app.command("triage")(command(triage.triage))
app.command("fix")(command(fix.fix))
app.command("check", cls=check.CheckCommand)(command(check.check))
app.command("status")(command(status.status))
app.command("list")(command(browse.list_remediations))
app.command("show")(command(browse.show))
app.command("dismiss")(command(dismiss.dismiss))
app.command("review")(command(review.review))
app.command("revise")(command(fix.revise))
app.command("sync")(command(publishing.sync))
app.command("pr-settings")(command(publishing.settings))
app.command("doctor")(command(machine.doctor))
app.command("backup")(command(machine.backup))
app.command("serve")(command(server.serve))
app.add_typer(repositories, name="repo")
repositories.command("add")(command(repo.add))
repositories.command("list")(command(repo.list_repositories))
repositories.command("remove")(command(repo.remove))
app.add_typer(standing, name="rules")
standing.command("add")(command(rules.add))
standing.command("list")(command(rules.list_rules))
standing.command("undo")(command(rules.undo))
app.add_typer(feeds, name="threats")
feeds.command("update")(command(triage.update_threats))
feeds.command("status")(command(triage.threats_status))
app.add_typer(campaigns, name="campaign")
campaigns.command("list")(command(campaign.list_campaigns))
for action in (campaign.show, campaign.pause, campaign.resume, campaign.stop, campaign.report):
    campaigns.command(action.__name__)(command(action))
app.add_typer(tokens, name="token")
tokens.command("create")(command(server.create_token, default_project=server.EVERY_PROJECT))
tokens.command("list")(command(server.list_tokens))
tokens.command("revoke")(command(server.revoke_token))
app.add_typer(webhooks, name="webhook")
webhooks.command("set")(command(webhook.set_webhook))
webhooks.command("test")(command(webhook.try_webhook))
webhooks.command("remove")(command(webhook.remove))
app.add_typer(sandboxes, name="sandbox")
sandboxes.command("build")(command(machine.build))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"cypherfix {version('cypherfix')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None: ...


def main() -> None:
    gc.set_threshold(100_000)  # imports and reports make many objects, and hardly any garbage
    guard_streams()
    try:
        app(common_options_last(sys.argv[1:]))
    except CypherFixError as error:  # from printing the help, the version or another error
        sys.exit(f"cypherfix: {error}")
