"""`serve`, and the commands for its tokens: `token create`, `token list` and `token revoke`."""

import signal
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cypherfix.cli.screen import Screen
from cypherfix.service.context import Context

FIRST_TOKEN = "admin"
EVERY_PROJECT = "*"

Name = Annotated[str, Argument(metavar="NAME", help="Whose it is. The log shows this name.")]


def serve(
    context: Context,
    screen: Screen,
    host: Annotated[str, Option(metavar="HOST", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, metavar="PORT", help="Its port.")] = 8090,
    folders: Annotated[
        list[Path] | None,
        Option(
            "--allow-folder",
            metavar="PATH",
            help="Let the web app and the API use local repositories below it.",
        ),
    ] = None,
) -> None:
    """Serve the web app, the REST API and the WebSockets, for every project."""
    from cypherfix.service.server import serving, tokens

    home = context.home
    screen.tell("Starting the server")
    with serving.serving(home, host, port, folders or (), screen.tell) as server:
        from actors.dashboard import directions

        secret = None if tokens.listed(home) else tokens.create(home, FIRST_TOKEN)
        link = secret and tokens.sign_in_link(server.url, secret)
        dashboard = server.cluster.dashboard_url
        try:
            screen.answer(
                {"url": server.url, "token": secret, "signInUrl": link, "dashboardUrl": dashboard}
            )
            screen.show(
                f"Sign in at {link}\n  That token, named {FIRST_TOKEN}, is shown only now."
                if link
                else "For a link that signs in, run `cypherfix token create NAME`.",
                directions() or "Ray's dashboard did not start.",
                f"CypherFix is serving at {server.url}. Ctrl-C stops it.",
            )
            while True:
                signal.pause()
        except KeyboardInterrupt:
            screen.tell("Stopping. Campaigns that were running can be resumed.")


def create_token(context: Context, screen: Screen, name: Name) -> None:
    """Make a token for the server: for every project, or only for the one that --project names."""
    from cypherfix.service.server import presence, tokens

    project_id = None if context.project.id == EVERY_PROJECT else context.project.id
    secret = tokens.create(context.home, name, project_id)
    server = presence.running_server(context.home)
    link = tokens.sign_in_link(server.url, secret) if server else None
    screen.answer({"name": name, "projectId": project_id, "token": secret, "signInUrl": link})
    screen.show(secret)
    screen.tell(f"It is valid in {_scope(project_id)}." + (f" Sign in at {link}" if link else ""))


def list_tokens(context: Context, screen: Screen) -> None:
    """List the server's tokens."""
    from cypherfix.service.server import tokens

    listed = tokens.listed(context.home)
    rows = [{"name": t.name, "projectId": t.project_id, "createdAt": t.created_at} for t in listed]
    screen.answer({"tokens": rows})
    screen.show(*(f"{t.name:<20} {t.created_at:%Y-%m-%d}  {_scope(t.project_id)}" for t in listed))
    if not listed:
        screen.show("No tokens yet; make one with `cypherfix token create NAME`.")


def revoke_token(context: Context, screen: Screen, name: Name) -> None:
    """Revoke a token. Its browsers are signed out, and its sockets closed."""
    from cypherfix.service.server import tokens

    tokens.revoke(context.home, name)
    screen.answer({"revoked": name})
    screen.show(f"Revoked {name}.")


def _scope(project_id: str | None) -> str:
    return f"project {project_id}" if project_id else "every project"
