"""`webhook set`, `test` and `remove`."""

import sys
from getpass import getpass

from cypherfix.cli import views
from cypherfix.cli.screen import Screen, plain
from cypherfix.service.context import Context
from cypherfix_core.errors import InputError
from cypherfix_core.prose import visible


def set_webhook(context: Context, screen: Screen) -> None:
    """Name the project's Slack webhook. Its URL is a secret, so it is read from standard input."""
    from cypherfix.service import notifications

    try:
        given = getpass("Webhook URL: ") if sys.stdin.isatty() else sys.stdin.read()
    except (EOFError, UnicodeError):
        given = ""
    if not (url := visible(given).strip()):
        raise InputError("webhook: no URL was given; paste it, or pipe it in")
    notifications.set_webhook(context, url)
    screen.answer({"isSet": True})
    screen.show(plain(f"The webhook is set. To try it, run {views.hint(context, 'webhook test')}."))


def try_webhook(context: Context, screen: Screen) -> None:
    """Send the webhook a test message."""
    from cypherfix.service import notifications

    detail = notifications.try_webhook(context)
    screen.answer({"works": True, "detail": detail})
    screen.show(plain(f"{detail}."))


def remove(context: Context, screen: Screen) -> None:
    """Stop sending notifications."""
    from cypherfix.service import notifications

    notifications.set_webhook(context, "")
    screen.answer({"isSet": False})
    screen.show("The project has no webhook now.")
